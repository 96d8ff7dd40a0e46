"""Whether a fast ADC's spec suits a mixer, and that mixer's search and words."""

import math
from dataclasses import replace

import numpy as np

from ...fixed.cordic import Cordic
from ...signals.converter import sample_range
from ...spec import AskedToneSpec, FftSpec, Goal, PhaseSpec
from ...spec.asked import Choices
from ...spec.sections import OutputKeys
from ..fft.planner import FRAMES as FFT_FRAMES
from ..fft.sizing import design_fft
from ..fields.readouts import MEAN_BITS, Readouts
from ..frames.combiner import Combiner
from ..mixer import MAX_BLOCK_TURNS, SEARCH_DEVIATIONS, Mixer
from ..sizing.fit import ANGLE_SPARE_BITS
from ..sizing.layout import SEARCH_SNR, Candidate, Layout, overlapping_period
from ..sizing.readouts import size_droop, trend
from ..sizing.residuals import DB_PER_BIT, wants_noise
from ..sizing.thresholds import RAIL

# The search keeps the band this many bins from DC and Nyquist.
SEARCH_CLEARANCE_BINS = 2.4
# Its clocks for each sample and each stage, and for each sample besides. They are empirical.
STAGE_CLOCKS, SAMPLE_CLOCKS = 24, 100
# Its error is this many times the bound, with a bias of this many bins near DC.
SEARCH_OVER_BOUND, SEARCH_BIAS_BINS = 2.2, 0.02
# The sequencer's clocks for each block, at most.
BLOCK_CLOCKS = 600
# Fewer blocks would lose too much with the one that is dropped. More would need long sums.
MIN_BLOCKS, MAX_BLOCKS = 24, 256
# A bit of the oscillator is worth 6 dB, and it has this many more than the SNR has.
OSCILLATOR_SPARE_BITS, MIN_OSCILLATOR_BITS = 1, 4
# A block's noise is at least this many steps of its sum.
NOISE_STEPS = 6
# The tuning has this many bits more than a block's length has.
TUNING_SPARE_BITS = 8


def mixer_layout(spec: AskedToneSpec, longest: int) -> Layout | None:
    """Its frames are the blocks. None unless a mixer can serve."""
    core, signal, port = spec.core, spec.signal, spec.input
    if port.is_stream or port.packets or core.optimize == "area" or core.combine == "mean":
        return None
    if signal.is_complex or signal.decay_s or port.channels > 1 or overlapping_period(spec):
        return None
    if core.decimation not in (None, 1) or core.search:
        return None
    wanted = max(BLOCK_CLOCKS, -(-longest // MAX_BLOCKS))
    blocks = core.frames or longest // (core.frame or wanted)
    if not MIN_BLOCKS <= blocks <= MAX_BLOCKS:
        return None
    frame = core.frame or longest // blocks
    layout = Layout(spec, frame, 1, blocks - 1, is_mixed=True)
    fits = frame >= BLOCK_CLOCKS and frame * blocks <= longest
    return layout if fits and _search_size(layout) else None


def _search_size(layout: Layout) -> int:
    """The shortest that tunes the mixer nearly enough, or 0 if that is not done in time."""
    # A result ends two results' time after the snapshot that tuned it.
    swept = 2 * layout.drift * layout.samples if layout.sweeps else 0
    for size in FFT_FRAMES:
        search = replace(layout, frame=size, frames=1, is_mixed=False)
        if size * (SAMPLE_CLOCKS + STAGE_CLOCKS * math.log2(size)) > layout.samples + layout.frame:
            break
        is_clear = search.clearance_bins >= SEARCH_CLEARANCE_BINS and search.frame_snr >= SEARCH_SNR
        if is_clear and (_search_error(search) + swept) * layout.frame <= MAX_BLOCK_TURNS:
            return size
    return 0


def _search_error(search: Layout) -> float:
    """In cycles per sample, at most."""
    noise = SEARCH_OVER_BOUND * search.framing.bound(search.spec.signal.snr_db[0])
    return SEARCH_DEVIATIONS * noise + SEARCH_BIAS_BINS / search.frame


def design_mixer(layout: Layout) -> Candidate:
    spec = PhaseSpec.of(layout.spec, **layout.choices, optimize="speed")
    signal, length, span = spec.signal, layout.frame, sample_range(spec.input)
    # An error bar does not see the oscillator's spurs, so with one they are always below the noise.
    resolved_db = signal.snr_db[1] if wants_noise(layout) else signal.clean_snr_db
    bits = max(math.ceil(resolved_db / DB_PER_BIT) + OSCILLATOR_SPARE_BITS, MIN_OSCILLATOR_BITS)
    peak, steps = (1 << bits - 1) - 1, 2 << bits
    cosines = np.rint(peak * np.cos(math.tau * (np.arange(steps) + 0.5) / steps)).astype(int)
    weakest = signal.amplitudes[0] * -span[0] * peak / 2 * length**2
    phase_noise = 1 / math.sqrt(10 ** (resolved_db / 10) * length)
    mixer = Mixer(
        frame=length,
        result_bits=max(length.bit_length() + TUNING_SPARE_BITS, bits + 1),
        sample_span=span,
        clip_level=min(int(RAIL * span[1]), span[1] - 1),
        cosines=tuple(cosines.tolist()),
        dropped_bits=max(math.floor(math.log2(weakest * phase_noise / NOISE_STEPS)), 0),
        cordic=Cordic.with_phase(math.ceil(-math.log2(phase_noise)) + ANGLE_SPARE_BITS),
    )
    return Candidate(spec, layout.decimator(), mixer)


def snapshot_search(layout: Layout) -> Candidate:
    spec, size = layout.spec, _search_size(layout)
    signal = spec.signal.changed(
        snr_db=(spec.signal.snr_db[0], spec.signal.clear_snr_db), drift_hz_per_s=None
    )
    plain = spec.changed(signal=signal, output=OutputKeys(), goal=Goal(), core=Choices())
    search = FftSpec.of(plain, frame=size, decimation=1, frames=1)
    return Candidate(search, *design_fft(search))


def mixer_readouts(layout: Layout, mixer: Mixer, combiner: Combiner) -> Readouts:
    reach, bits = 2 * MAX_BLOCK_TURNS / layout.frame, mixer.phase_bits
    droop, left = size_droop(
        lambda offset: np.sinc(offset * layout.frame) ** 2, (-reach, reach), combiner.result_bits
    )
    return trend(layout, combiner.unwrapping, bits, 0).changed(
        amplitude_scale=left / (mixer.cordic.gain * mixer.full_scale * layout.frames),
        droop=droop,
        # The CORDIC's angles are a quarter turn short.
        phase_offset=1 << bits + MEAN_BITS - 2,
    )

"""Whether a fast ADC's spec suits a mixer core, and that core's words and thresholds."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Ints
from ...blocks.cic import CicDecimator
from ...core.interface import InputLayout
from ...fixed.cordic import Cordic
from ...fixed.kernel import Kernel
from ...fixed.limits import ProportionalLimit
from ...fixed.numpy_backend import evaluate
from ...fixed.spans import product_span
from ...signals.converter import sample_range
from ...signals.seeds import Purpose, generator
from ...spec import AskedToneSpec, FftSpec, Goal, PhaseSpec
from ...spec.asked import Choices
from ...spec.sections import OutputKeys
from ..assembly import complete
from ..checks.guard import Guard
from ..checks.residuals import ResidualLimit
from ..design import ToneDesign
from ..fft.planner import FRAMES as FFT_FRAMES
from ..fft.sizing import design_fft
from ..fields.noise import DB_PER_STEP, NoiseScale
from ..fields.readouts import MEAN_BITS, Readouts
from ..phase.planner import SEARCH_SNR
from ..sizing.combiner import offset_combiner
from ..sizing.fit import ANGLE_SPARE_BITS
from ..sizing.layout import Layout, overlapping_period, with_its_drift
from ..sizing.readouts import READOUTS, size_droop, trend
from ..sizing.residuals import DB_PER_BIT, beyond, curve_for, from_drift, wants_noise
from ..sizing.thresholds import FULL_MARGIN_ERRORS, MAX_SPREAD_TURNS
from .estimator import MixerDesign, Oscillator

# The search keeps the band this many bins from DC and Nyquist.
SEARCH_CLEARANCE_BINS = 2.4
# Its clocks for each sample and each stage, and for each sample besides. They are empirical.
STAGE_CLOCKS, SAMPLE_CLOCKS = 24, 100
# Its error is this many times the bound, with a bias of this many bins near DC.
SEARCH_OVER_BOUND, SEARCH_BIAS_BINS = 2.2, 0.02
# It is this many deviations off at most. From block to block that may turn the phase this far.
SEARCH_DEVIATIONS, MAX_BLOCK_TURNS = 4.5, 0.4
# The sequencer's clocks for each block, at most.
BLOCK_CLOCKS = 600
# Fewer blocks would lose too much with the one that is dropped. More would need long sums.
MIN_BLOCKS, MAX_BLOCKS = 24, 256
# A bit of the oscillator is worth 6 dB, and it has this many more than the SNR has.
OSCILLATOR_SPARE_BITS, MIN_OSCILLATOR_BITS = 1, 4
# A block's noise is at least this many steps of its sum.
NOISE_STEPS = 6
TRIAL_RESULTS = 2000
# A tone that the blocks hold less than this share of is not the one that the search found.
MIN_AMPLITUDE_SHARE = 0.4
# Tighter limits than the worst noise needs would flag too many on top of the search's own.
DEVIATIONS = {"wander": 2.6, "bow": 3.8}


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
    layout = Layout(spec, core.frame or longest // blocks, 1, blocks)
    return (
        layout
        if layout.frame >= BLOCK_CLOCKS and layout.samples <= longest and _search_size(layout)
        else None
    )


def _search_size(layout: Layout) -> int | None:
    """The shortest that tunes the mixer nearly enough, if it is done in time."""
    # A result ends two results' time after the snapshot that tuned it.
    swept = 2 * layout.drift * layout.samples if layout.sweeps else 0
    for size in FFT_FRAMES:
        search = replace(layout, frame=size, frames=1)
        if size * (SAMPLE_CLOCKS + STAGE_CLOCKS * math.log2(size)) > layout.samples:
            break
        is_clear = search.clearance_bins >= SEARCH_CLEARANCE_BINS and search.frame_snr >= SEARCH_SNR
        if is_clear and (_search_error(search) + swept) * layout.frame <= MAX_BLOCK_TURNS:
            return size
    return None


def _search_error(search: Layout) -> float:
    """In cycles per sample, at most."""
    noise = SEARCH_OVER_BOUND * search.framing.bound(search.spec.signal.snr_db[0])
    return SEARCH_DEVIATIONS * noise + SEARCH_BIAS_BINS / search.frame


def design_mixer(asked: AskedToneSpec, layout: Layout) -> tuple[PhaseSpec, MixerDesign]:
    spec = with_its_drift(PhaseSpec.of(asked, **layout.choices, optimize="speed"))
    signal = asked.signal
    search, (worst, best) = _search(asked, _search_size(layout) or 0), signal.snr_db
    length = layout.frame
    # An error bar does not see the oscillator's spurs, so with one they are always below the noise.
    resolved_db = best if wants_noise(layout) else signal.clean_snr_db
    bits = max(math.ceil(resolved_db / DB_PER_BIT) + OSCILLATOR_SPARE_BITS, MIN_OSCILLATOR_BITS)
    peak, steps = (1 << bits - 1) - 1, 2 << bits
    cosines = np.rint(peak * np.cos(math.tau * (np.arange(steps) + 0.5) / steps)).astype(int)
    turn_bits = max(search.combiner.result_bits, bits + 1)
    span = product_span(sample_range(spec.input), (-peak, peak))
    weakest = signal.amplitudes[0] * -sample_range(spec.input)[0] * peak / 2 * length**2
    phase_noise = 1 / math.sqrt(10 ** (resolved_db / 10) * length)
    shift = -max(math.floor(math.log2(weakest * phase_noise / NOISE_STEPS)), 0)
    cordic = Cordic.with_phase(math.ceil(-math.log2(phase_noise)) + ANGLE_SPARE_BITS)
    blocks = replace(layout, spec=spec, frames=layout.frames - 1)
    combiner = offset_combiner(blocks, cordic.phase_bits, turn_bits)
    unit = 2**combiner.result_bits
    margin = FULL_MARGIN_ERRORS * blocks.framing.bound(worst)
    low, high = signal.relative_band
    design = MixerDesign(
        input=InputLayout.of(spec),
        settling_results=1,
        sweeps=bool(layout.sweeps),
        fields=spec.output.fields,
        search=search,
        oscillator=Oscillator(turn_bits=turn_bits, cosines=tuple(cosines.tolist())),
        decimator=CicDecimator(input_span=span, decimation=length, order=2, shift=shift),
        cordic=cordic,
        combiner=combiner,
        guard=Guard(
            curve=curve_for(blocks),
            min_amplitude=int(
                MIN_AMPLITUDE_SHARE * cordic.limit(round(weakest * 2**shift)) * blocks.frames
            ),
            max_spread=int(MAX_SPREAD_TURNS * 2**cordic.phase_bits),
            band=(math.floor((low - margin) * unit), math.ceil((high + margin) * unit)),
        ),
    )
    if layout.wants(*READOUTS):
        full_scale = cordic.gain * weakest * 2**shift / signal.amplitudes[0]
        design = design.changed(
            readouts=_readouts(design, blocks, full_scale / peak * _peak(cosines))
        )
    return spec, _with_limits(design, blocks, weakest * 2**shift)


def _peak(cosines: Ints) -> float:
    """Of the sinusoid in a table, when each entry is held for its whole step."""
    steps = len(cosines)
    return float(abs(np.fft.rfft(cosines)[1]) * 2 / steps * np.sinc(1 / steps))


def _readouts(design: MixerDesign, blocks: Layout, full_scale: float) -> Readouts:
    reach, bits = 2 * MAX_BLOCK_TURNS / blocks.frame, design.cordic.phase_bits
    droop, left = size_droop(
        lambda offset: design.decimator.gain(offset * blocks.frame),
        (-reach, reach),
        design.combiner.result_bits,
    )
    return trend(blocks, design.combiner.unwrapping, bits, 0).changed(
        amplitude_scale=left / (full_scale * blocks.frames),
        droop=droop,
        # The CORDIC's angles are a quarter turn short.
        phase_offset=1 << bits + MEAN_BITS - 2,
    )


def _search(asked: AskedToneSpec, size: int) -> ToneDesign:
    signal = asked.signal.changed(
        snr_db=(asked.signal.snr_db[0], asked.signal.clear_snr_db), drift_hz_per_s=None
    )
    plain = asked.changed(signal=signal, output=OutputKeys(), goal=Goal(), core=Choices())
    spec = FftSpec.of(plain, frame=size, decimation=1, frames=1)
    return complete(spec, *design_fft(spec), may_fit=False)


def _with_limits(design: MixerDesign, blocks: Layout, amplitude: float) -> MixerDesign:
    """From blocks drawn directly, at the worst SNR: whole results would take too long."""
    signal, rng = blocks.spec.signal, generator(blocks.spec.seed, Purpose.SIZING)
    shape = TRIAL_RESULTS, blocks.frames + 1
    runs = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    # Neighbouring triangles share a run. Each keeps 2/3 of the noise, and 1/6 is in common.
    noise = (runs[:, 1:] + (2 - math.sqrt(3)) * runs[:, :-1]) * math.sqrt((2 + math.sqrt(3)) / 6)
    turning = np.exp(
        1j
        * math.tau
        * (
            rng.random((TRIAL_RESULTS, 1))
            + rng.normal(0, MAX_BLOCK_TURNS / SEARCH_DEVIATIONS, (TRIAL_RESULTS, 1))
            * np.arange(blocks.frames)
        )
    )
    vectors = (amplitude * turning * (1 + noise / math.sqrt(blocks.frame_snr))).ravel()
    inputs = {"real": vectors.real, "imaginary": vectors.imag, "coarse": 0 * vectors.real}
    k = Kernel(blocks.frames)
    residuals = design.analyse(k).residuals
    jitter, *found = evaluate(
        k,
        [residuals.noise, *residuals.statistics.values()],
        {name: np.rint(v).astype(np.int64) for name, v in inputs.items()},
    )
    drifting, limits = from_drift(blocks, design.cordic.phase_bits, None), {}
    for name, values in zip(residuals.statistics, found, strict=True):
        # A result may be this far from its own snapshot's frequency.
        allowance = int(MAX_BLOCK_TURNS * 2 * 2**design.combiner.result_bits / blocks.frame)
        if name in DEVIATIONS:
            allowance = math.ceil(beyond(values, DEVIATIONS[name]) + drifting[name])
        limits[name] = ResidualLimit(highest=ProportionalLimit.constant(allowance))
    worst, usual = signal.snr_db[0], float(jitter.mean())
    scale = NoiseScale(
        level_shift=0,
        ratio_bits=0,
        hertz_per_step=blocks.framing.bound(worst) * signal.sample_rate / usual,
        snr_offset=round((worst + 20 * math.log10(usual)) / DB_PER_STEP),
    )
    guard = design.guard.changed(max_residuals=limits)
    return design.changed(guard=guard, noise_scale=scale if wants_noise(blocks) else None)

"""The FFT's word lengths, by what each costs in error."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...arrays import Floats, rms
from ...blocks.cic import CicDecimator
from ...fixed.cordic import Cordic
from ...plan.cost import UNSTATED_CLOCK_HZ
from ...signals.converter import largest_dc
from ...signals.seeds import Purpose, generator
from ...spec import FftSpec
from ...spec.values import Interpolation, Window
from ..sizing.layout import Layout
from ..sizing.trial import Trial, draw_trial
from .estimator import MAIN_LOBE_BINS, Fft, Side

# Together the word lengths may move a result by this share of the estimator's own error, which
# raises that error by 2%. However poor the estimator, they move it no further than MAX_BINS.
SHARE_OF_ERROR = 0.2
MAX_BINS = 0.001
# The four or five word lengths add in power, so each may take about half of what is allowed.
SHARE_OF_EACH = 1 / 2
# The search transforms its tones some twenty times, so it keeps only this many samples of them,
TRIAL_TONES, TRIAL_SAMPLES = 2000, 60_000
# but never fewer tones than give an RMS to about 10%.
MIN_TONES = 60
# The largest errors are left out: near a tie, any rounding at all picks the other bin.
TYPICAL_SHARE = 0.99

# DC reaches bin 1 through the Hann window, and a peak's lower neighbour is read too. So DC is
# harmless to a band that starts at this bin, and with no window at the one below.
CLEAR_OF_DC_BIN, UNWINDOWED_CLEAR_OF_DC_BIN = 3, 2
# The windowed mean holds almost nothing of a tone from bin 2 up, but half of one on bin 1.
WINDOWED_MEAN_BIN = 1.5
# In a band of fewer bins, too many tones would lie in a harmonic's ratio by chance.
MIN_PLACING_BINS = 48


@dataclass(frozen=True)
class WordLengths:
    """The defaults are long enough to stand for exact arithmetic, and the search starts there."""

    word_bits: int = 26
    twiddle_bits: int = 20
    magnitude_steps: int = 12
    fraction_bits: int = 20
    phase_steps: int = 14


# The search's lower ends.
SHORTEST = WordLengths(
    word_bits=8, twiddle_bits=5, magnitude_steps=3, fraction_bits=5, phase_steps=5
)


def design_fft(spec: FftSpec) -> tuple[CicDecimator, Fft]:
    layout, generous = Layout.of(spec), WordLengths()
    decimator = make_fft(spec, generous)[0]
    rng = generator(spec.seed, Purpose.SIZING)
    snr_db, level_dbfs = spec.signal.snr_db[1], spec.signal.level_dbfs[0]
    tones, frames = draw_trial(layout, decimator, rng, snr_db, level_dbfs, TRIAL_TONES)
    kept = max(TRIAL_SAMPLES * len(tones) // frames.size, MIN_TONES)
    tones, frames = tones[:kept], frames[: kept * len(frames) // len(tones)]

    # The peak alone hides rounding except near ties, so it is sized as if it were interpolated.
    sized = spec
    if spec.core.interpolation == "peak":
        sized = spec.with_core(interpolation="barycentric")

    def errors(lengths: WordLengths) -> Floats:
        shorter = frames >> (generous.word_bits - lengths.word_bits)
        return Trial(layout, *make_fft(sized, lengths), tones, shorter).errors

    exact = errors(generous)
    allowed = SHARE_OF_ERROR * _typical(exact)
    if not layout.coherent:
        # The default has no bias to hide behind, so its own error is nearly limit enough.
        is_default = (spec.core.window, spec.core.interpolation) == ("hann", "barycentric")
        allowed = min(allowed, MAX_BINS * (1 + is_default) / (layout.frame * layout.decimation))

    def is_enough(key: str, length: int) -> bool:
        moved = errors(replace(generous, **{key: length})) - exact
        return _typical(moved) <= SHARE_OF_EACH * allowed

    chosen = {}
    for key, high in vars(generous).items():
        low = getattr(SHORTEST, key)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if is_enough(key, middle) else (middle + 1, high)
        chosen[key] = high
    return make_fft(spec, WordLengths(**chosen))


def _typical(errors: Floats) -> float:
    """RMS without the largest errors."""
    return rms(np.sort(np.abs(errors))[: int(TYPICAL_SHARE * len(errors))])


def make_fft(spec: FftSpec, lengths: WordLengths) -> tuple[CicDecimator, Fft]:
    layout, core = Layout.of(spec), spec.core
    decimator = layout.decimator()
    shift = lengths.word_bits - 1 - math.ceil(math.log2(decimator.full_scale))
    decimator = decimator.model_copy(update={"shift": shift})
    return decimator, fft_for(layout, decimator, lengths, core.window, core.interpolation)


def fft_for(
    layout: Layout,
    decimator: CicDecimator,
    lengths: WordLengths,
    window: Window,
    interpolation: Interpolation,
) -> Fft:
    frame = layout.frame
    lowest = 1 - frame // 2 if decimator.is_complex else 1
    low, high = (edge * frame for edge in layout.band)
    first, last = np.clip([math.floor(low), math.ceil(high)], lowest, frame // 2 - 1).tolist()
    is_fine = layout.spans_an_octave and last - first >= MIN_PLACING_BINS
    # At a sample on every clock, placing other tones would take a hundred cells more.
    is_fine &= (layout.spec.input.clock_hz or UNSTATED_CLOCK_HZ) >= 2 * layout.spec.transfer_rate
    sides: tuple[Side, ...] = ("lower", "upper") if is_fine or decimator.is_complex else ("lower",)
    one = 1 << lengths.twiddle_bits
    quarter = np.rint(one * np.cos(2 * np.pi * np.arange(1, frame // 4 + 1) / frame))
    return Fft(
        frame=frame,
        result_bits=frame.bit_length() - 1 + lengths.fraction_bits,
        sample_limit=-decimator.span[0],
        twiddle_bits=lengths.twiddle_bits,
        cosines=(one, *np.minimum(quarter, one - 1).astype(int).tolist()),
        window=window,
        dc_removal=_dc_removal(layout, window, low),
        bins=(first, last),
        magnitudes=Cordic(steps=lengths.magnitude_steps),
        phases=Cordic.with_phase(lengths.phase_steps) if layout.coherent else None,
        interpolation=interpolation,
        sides=sides if layout.spans_an_octave and last - first > MAIN_LOBE_BINS else (),
        places_them=is_fine,
        is_complex=decimator.is_complex,
    )


def _dc_removal(
    layout: Layout, window: Window, lowest_bin: float
) -> Literal["none", "mean", "windowed mean"]:
    signal = layout.spec.signal
    if signal.is_complex:
        is_near = signal.spans_zero or layout.clearance_bins < CLEAR_OF_DC_BIN
        return "mean" if signal.dc and is_near else "none"
    if layout.mirrored or lowest_bin >= CLEAR_OF_DC_BIN:
        return "none"
    if window == "none":
        is_near = lowest_bin < UNWINDOWED_CLEAR_OF_DC_BIN
        return "mean" if is_near and largest_dc(layout.spec) > 0 else "none"
    return "windowed mean" if lowest_bin >= WINDOWED_MEAN_BIN else "mean"

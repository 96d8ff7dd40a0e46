"""The FFT's frame, and its word lengths by what each costs in error."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...arrays import Floats, rms
from ...errors import BadInput
from ...fixed.cordic import Cordic
from ...signals.converter import largest_dc
from ...signals.seeds import Purpose, generator
from ...spec import Spec
from ..decimator import CicDecimator
from ..layout import Layout, Planner
from ..trial import Trial, draw_trial
from .estimator import Fft

FRAMES = [1 << stages for stages in range(3, 11)]

# Together the word lengths may move a result by this share of the estimator's own error, which
# raises that error by 2%. However poor the estimator, they move it no further than MAX_BINS.
SHARE_OF_ERROR = 0.2
MAX_BINS = 0.001


class FftPlanner(Planner):
    def check(self) -> None:
        frame = self.spec.core.frame
        if frame not in (None, *FRAMES):
            raise BadInput(f"core.frame = {frame}: the FFT needs a power of two from 8 to 1024")

    def is_asked_for(self) -> bool:
        core = self.spec.core
        return (core.window, core.interpolation) != ("hann", "barycentric")

    def worth_trying(self, longest: int, by_choice: bool) -> list[Spec]:
        best_of_each: dict[int, Layout] = {}
        for layout in sorted(self.layouts(FRAMES, longest), key=_predicted_error):
            best_of_each.setdefault(layout.frame, layout)
        ranked = list(best_of_each.values())
        near = [one for one in ranked if _predicted_error(one) < 2 * _predicted_error(ranked[0])]
        return [layout.chosen("fft") for layout in sorted(near[:4], key=lambda one: one.frame)]

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        if frame is None:
            sizes = [spec.core.frame for spec in self.worth_trying(longest, by_choice=True)]
        else:
            sizes = [*sorted(FRAMES, key=lambda size: abs(math.log(size / (1.5 * frame))))[:3]]
        return [{"frame": size} for size in sizes]


def _predicted_error(layout: Layout) -> float:
    window = 1.3 if layout.coherent else 2
    image = 1 + (1.3 / layout.clearance_bins) ** 4
    # Of two that are nearly as good, the shorter frame and the greater decimation are less work.
    work = (layout.frame**3 / layout.decimation) ** 0.005
    return layout.bound(0) * window * image * layout.lost_frames * work


@dataclass(frozen=True)
class WordLengths:
    word_bits: int = 26
    twiddle_bits: int = 20
    magnitude_steps: int = 12
    fraction_bits: int = 20
    phase_steps: int = 14


SHORTEST = WordLengths(
    word_bits=8, twiddle_bits=5, magnitude_steps=3, fraction_bits=5, phase_steps=5
)


def design_fft(spec: Spec) -> tuple[CicDecimator, Fft]:
    layout, generous = Layout.of(spec), WordLengths()
    decimator = make_fft(layout, generous)[0]
    rng = generator(spec.seed, Purpose.SIZING)
    snr_db, level_dbfs = spec.signal.snr_db[1], spec.signal.level_dbfs[0]
    tones, frames = draw_trial(layout, decimator, rng, snr_db, level_dbfs, most=2000)
    kept = max(60_000 * len(tones) // frames.size, 60)
    tones, frames = tones[:kept], frames[: kept * len(frames) // len(tones)]

    # The peak alone hides rounding except near ties, so it is sized as if it were interpolated.
    sized = layout
    if spec.core.interpolation == "peak":
        sized = replace(layout, spec=spec.with_core(interpolation="barycentric"))

    def errors(lengths: WordLengths) -> Floats:
        shorter = frames >> (generous.word_bits - lengths.word_bits)
        return Trial(layout, make_fft(sized, lengths)[1], tones, shorter).errors

    exact = errors(generous)
    allowed = SHARE_OF_ERROR * _typical(exact)
    if not layout.coherent:
        # The default has no bias to hide behind, so its own error is nearly limit enough.
        is_default = (spec.core.window, spec.core.interpolation) == ("hann", "barycentric")
        allowed = min(allowed, MAX_BINS * (1 + is_default) / (layout.frame * layout.decimation))

    chosen = {}
    for key, most in vars(generous).items():
        least = getattr(SHORTEST, key)
        while least < most:
            middle = (least + most) // 2
            moved = errors(replace(generous, **{key: middle})) - exact
            least, most = (least, middle) if _typical(moved) <= allowed / 2 else (middle + 1, most)
        chosen[key] = most
    return make_fft(layout, WordLengths(**chosen))


def _typical(errors: Floats) -> float:
    """RMS without the largest hundredth: near a tie, any rounding at all picks the other bin."""
    return rms(np.sort(np.abs(errors))[: int(0.99 * len(errors))])


def make_fft(layout: Layout, lengths: WordLengths) -> tuple[CicDecimator, Fft]:
    frame, core = layout.frame, layout.spec.core
    decimator = layout.decimator()
    shift = lengths.word_bits - 1 - math.ceil(math.log2(decimator.full_scale))
    decimator = decimator.model_copy(update={"shift": shift})
    low, high = (edge * frame for edge in layout.band)
    first, last = np.clip([math.floor(low), math.ceil(high)], 1, frame // 2 - 1).tolist()
    one = 1 << lengths.twiddle_bits
    quarter = np.rint(one * np.cos(2 * np.pi * np.arange(1, frame // 4 + 1) / frame))
    return decimator, Fft(
        frame=frame,
        result_bits=frame.bit_length() - 1 + lengths.fraction_bits,
        sample_limit=-decimator.span[0],
        twiddle_bits=lengths.twiddle_bits,
        cosines=(one, *np.minimum(quarter, one - 1).astype(int).tolist()),
        window=core.window,
        dc_removal=_dc_removal(layout, low),
        bins=(first, last),
        magnitudes=Cordic(steps=lengths.magnitude_steps),
        phases=Cordic.with_phase(lengths.phase_steps) if layout.coherent else None,
        interpolation=core.interpolation,
    )


def _dc_removal(layout: Layout, lowest_bin: float) -> Literal["none", "mean", "windowed mean"]:
    if layout.mirrored or lowest_bin >= 3:
        return "none"
    if layout.spec.core.window == "none":
        return "mean" if lowest_bin < 2 and largest_dc(layout.spec) > 0 else "none"
    # The windowed mean holds almost nothing of a tone from bin 2 up, but half of one on bin 1.
    return "windowed mean" if lowest_bin >= 1.5 else "mean"

"""The FFT's frame."""

import math
from typing import Any

from ...errors import BadInput
from ...spec import FftSpec
from ..sizing.footprint import FFT_STEPS, FFT_WORDS, Footprint
from ..sizing.layout import Candidate, Layout, Planner
from .sizing import WordLengths, design_fft, make_fft

# The transform is radix 2, and its memory grows with the frame.
FRAMES = [1 << stages for stages in range(3, 11)]
USUAL_LENGTHS = WordLengths(14, 9, 4, 9, 9)
# Sizing a layout takes many trials. So only the best few are tried, and only those whose
# predicted error is within this factor of the lowest.
MAX_TRIED, MAX_PREDICTED_RATIO = 4, 2
# Variants try this many frames, nearest to this multiple of the spec's: an FFT is further from the
# bound than a network is.
VARIANT_FRAMES, VARIANT_STRETCH = 3, 1.5

# An empirical model, used only to rank layouts. The window and the interpolation leave an error
# this many times the bound, and less where the phases give the result.
WINDOW_LOSS, COHERENT_WINDOW_LOSS = 2, 1.3
# The image doubles the error at this many bins from DC or Nyquist, and fades by this power.
IMAGE_BINS, IMAGE_EXPONENT = 1.3, 4
# Work is counted as frame**FRAME_EXPONENT / decimation. Its slight power only breaks near ties.
FRAME_EXPONENT, WORK_EXPONENT = 3, 0.005


class FftPlanner(Planner):
    def check(self) -> None:
        super().check()
        frame = self.spec.core.frame
        if frame not in (None, *FRAMES):
            raise BadInput(
                f"core.frame = {frame}: the FFT needs a power of two "
                f"from {FRAMES[0]} to {FRAMES[-1]}"
            )

    def is_asked_for(self) -> bool:
        core = self.spec.core
        return (core.window, core.interpolation) != ("hann", "barycentric")

    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        best_of_each: dict[int, Layout] = {}
        for layout in sorted(self.layouts(FRAMES, longest), key=_predicted_error):
            best_of_each.setdefault(layout.frame, layout)
        ranked = list(best_of_each.values())
        near = [
            one
            for one in ranked
            if _predicted_error(one) < MAX_PREDICTED_RATIO * _predicted_error(ranked[0])
        ]
        return sorted(near[:MAX_TRIED], key=lambda one: one.frame)

    def footprint(self, layout: Layout) -> Footprint:
        return Footprint(FFT_STEPS, layout.frame * 5 // 4 + FFT_WORDS)

    def design(self, layout: Layout) -> Candidate:
        spec = FftSpec.of(self.spec, **layout.choices)
        return Candidate(spec, *design_fft(spec))

    def sketch(self, layout: Layout) -> Candidate:
        spec = FftSpec.of(self.spec, **layout.choices)
        return Candidate(spec, *make_fft(spec, USUAL_LENGTHS))

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        if frame is None:
            sizes = [one.frame for one in self.worth_trying(longest, by_choice=True)]
        else:
            wanted = VARIANT_STRETCH * frame
            sizes = sorted(FRAMES, key=lambda size: abs(math.log(size / wanted)))[:VARIANT_FRAMES]
        return [{"frame": size} for size in sizes]


def _predicted_error(layout: Layout) -> float:
    window = COHERENT_WINDOW_LOSS if layout.coherent else WINDOW_LOSS
    image = 1 + (IMAGE_BINS / layout.clearance_bins) ** IMAGE_EXPONENT
    # Of two that are nearly as good, the shorter frame and the greater decimation are less work.
    work = (layout.frame**FRAME_EXPONENT / layout.decimation) ** WORK_EXPONENT
    return (
        layout.framing.bound(0)
        * (1 + layout.sweep_bins**2)
        * window
        * image
        * layout.lost_frames
        * work
    )

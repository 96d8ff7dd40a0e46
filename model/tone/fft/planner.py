"""The FFT's frame."""

import math
from typing import Any

from ...errors import BadInput
from ...spec import FftSpec
from ..layout import Candidate, Layout, Planner
from .sizing import design_fft

FRAMES = [1 << stages for stages in range(3, 11)]


class FftPlanner(Planner):
    def check(self) -> None:
        frame = self.spec.core.frame
        if frame not in (None, *FRAMES):
            raise BadInput(f"core.frame = {frame}: the FFT needs a power of two from 8 to 1024")

    def is_asked_for(self) -> bool:
        core = self.spec.core
        return (core.window, core.interpolation) != ("hann", "barycentric")

    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        best_of_each: dict[int, Layout] = {}
        for layout in sorted(self.layouts(FRAMES, longest), key=_predicted_error):
            best_of_each.setdefault(layout.frame, layout)
        ranked = list(best_of_each.values())
        near = [one for one in ranked if _predicted_error(one) < 2 * _predicted_error(ranked[0])]
        return sorted(near[:4], key=lambda one: one.frame)

    def design(self, layout: Layout) -> Candidate:
        spec = FftSpec.of(self.spec, **layout.choices)
        return Candidate(spec, *design_fft(spec))

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        if frame is None:
            sizes = [one.frame for one in self.worth_trying(longest, by_choice=True)]
        else:
            sizes = [*sorted(FRAMES, key=lambda size: abs(math.log(size / (1.5 * frame))))[:3]]
        return [{"frame": size} for size in sizes]


def _predicted_error(layout: Layout) -> float:
    window = 1.3 if layout.coherent else 2
    image = 1 + (1.3 / layout.clearance_bins) ** 4
    # Of two that are nearly as good, the shorter frame and the greater decimation are less work.
    work = (layout.frame**3 / layout.decimation) ** 0.005
    return layout.framing.bound(0) * window * image * layout.lost_frames * work

"""The network's frame and layer sizes."""

import math
from typing import Any

from ...errors import BadInput
from ...spec import MlpSpec
from ..layout import Candidate, Layout, Planner

MAX_FRAME = 256
MAX_FIRST_LAYER = 1280
FRAMES = range(6, 65)
# The band's width in bins of one frame, up to which each size of network is near the bound.
SIZES = ((0.35, (3, 3)), (0.9, (5, 5)), (math.inf, (8, 8)))
WIDEST_UNASKED = 2.5


class MlpPlanner(Planner):
    @property
    def max_order(self) -> int:
        """A ramp between weights is two stages."""
        return 2 if self.spec.input.is_stream else super().max_order

    def check(self) -> None:
        frame, hidden = self.spec.core.frame, self.spec.core.hidden
        if frame is not None and frame > MAX_FRAME:
            raise BadInput(f"core.frame = {frame}: an MLP's frame is at most {MAX_FRAME}")
        if frame is not None and hidden is not None and frame * hidden[0] > MAX_FIRST_LAYER:
            raise BadInput(
                f"core.frame = {frame} and core.hidden = {list(hidden)} make {frame * hidden[0]} "
                f"weights in the first layer: the limit is {MAX_FIRST_LAYER}"
            )

    def is_asked_for(self) -> bool:
        core = self.spec.core
        sized = core.hidden or core.weight_bits or core.activation_bits
        return bool(sized or core.weights != "multibit" or core.recipe == "paper")

    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        layout = min(self.layouts(FRAMES, longest), key=_predicted_error, default=None)
        if layout is None or not (by_choice or layout.width_bins <= WIDEST_UNASKED):
            return []
        return [layout]

    def design(self, layout: Layout) -> Candidate:
        # Only a build that trains should wait for torch.
        from .training.designer import design_mlp

        # Unwrapping needs only a coarse answer.
        width = layout.width_bins / (2 if layout.coherent else 1)
        first, second = next(size for widest, size in SIZES if width <= widest)
        hidden = self.spec.core.hidden or (min(first, MAX_FIRST_LAYER // layout.frame), second)
        spec = MlpSpec.of(self.spec, **layout.choices, hidden=hidden)
        return Candidate(spec, *design_mlp(spec))

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        frames = [frame] if frame else [one.frame for one in self.worth_trying(longest, True)]
        return [
            {"frame": max(round(stretch * near), 4), "hidden": (units, units), "weight_bits": bits}
            for near in filter(None, frames)
            for stretch in (0.75, 1, 1.5)
            for units, bits in ((2, None), (3, 3), (3, 4), (3, None), (5, None))
        ]


def _predicted_error(layout: Layout) -> float:
    width = layout.width_bins
    network = 1 + (0.03 if layout.coherent else 0.1) * width**2
    image = 1 + (0.9 / layout.clearance_bins) ** 4
    size = 1 + 0.003 * layout.frame + 0.1 * width
    return layout.framing.bound(0) * network * image * layout.lost_frames * size

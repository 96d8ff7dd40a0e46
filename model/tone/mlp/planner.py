"""The network's frame and layer sizes."""

import math
from typing import Any

from ...errors import BadInput
from ...spec import MlpSpec
from ..sizing.footprint import MLP_STEPS, MLP_WORDS, WEIGHT_STEPS, Footprint
from ..sizing.layout import Candidate, Layout, Planner
from ..sizing.residuals import needs_fit
from .sizing import BINS_PER_PROBE

# The first layer holds most of the weights, and training time grows as their cube.
MAX_FRAME = 256
MAX_FIRST_LAYER = 1280
# Tried where the spec gives no frame. A longer observation is cheaper as several frames.
FRAMES = range(6, 65)
# The shortest `core.frame` that a spec accepts.
MIN_FRAME = 4
# The band's width in bins of one frame, up to which each size of network is near the bound.
SIZES = ((0.35, (3, 3)), (0.9, (5, 5)), (math.inf, (8, 8)))
# On a band of more bins than this, or nearer than this to DC or Nyquist, a network is trained only
# if no other method will be tried.
WIDEST_UNASKED, NEAREST_UNASKED = 2.5, 0.7
# Nor for a longer frame than this, whose program is as long as a fit's and which is slow to train.
LONGEST_UNASKED = 32
# Unwrapping needs only a coarse answer, so a network serves a band this many times as wide.
COHERENT_WIDENING = 2

# Variants try frames around the planned one, and (units, weight bits) around the smallest size.
VARIANT_STRETCHES = (0.75, 1, 1.5)
VARIANT_SIZES = ((2, None), (3, 3), (3, 4), (3, None), (5, None))

# An empirical model, used only to rank layouts. A network's error exceeds the bound by this share
# for each squared bin of band, and by less where the phases give the result.
WIDTH_LOSS, COHERENT_WIDTH_LOSS = 0.1, 0.03
# The image doubles the error at this many bins from DC or Nyquist, and fades by this power.
IMAGE_BINS, IMAGE_EXPONENT = 0.9, 4
# Area counts as this share of error for each sample of the frame, and for each bin of band.
COST_PER_SAMPLE, COST_PER_BIN = 0.003, 0.1
# A frame counts as one cycle long to within this share of a cycle.
WHOLE_CYCLE = 0.02


class MlpPlanner(Planner):
    @property
    def max_order(self) -> int:
        """A ramp between weights is two stages."""
        return 2 if self.spec.input.is_stream else super().max_order

    def check(self) -> None:
        super().check()
        if self.spec.signal.spans_zero and self.spec.signal.dc:
            raise BadInput("an MLP cannot tell signal.dc from a tone in a band through zero")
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
        ranked = sorted(self.layouts(FRAMES, longest), key=_predicted_error)
        if by_choice or not ranked:
            return ranked[:1]
        # The frames' own phases check a result far more cheaply than a fit does.
        lined = [one for one in ranked if not needs_fit(one)]
        # Probes can null the harmonics where a frame holds a whole number of cycles.
        whole = [one for one in ranked if abs(sum(one.band) / 2 * one.frame - 1) < WHOLE_CYCLE]
        wanted = dict.fromkeys([*(lined or ranked)[:1], *whole[:1]])
        return [
            one
            for one in wanted
            if one.frame <= LONGEST_UNASKED
            and one.width_bins <= WIDEST_UNASKED
            and one.clearance_bins >= NEAREST_UNASKED
        ]

    def _hidden(self, layout: Layout) -> tuple[int, int]:
        width = layout.width_bins / (COHERENT_WIDENING if layout.coherent else 1)
        first, second = next(size for widest, size in SIZES if width <= widest)
        return self.spec.core.hidden or (
            min(first, MAX_FIRST_LAYER // (layout.frame << self.spec.signal.is_complex)),
            second,
        )

    def footprint(self, layout: Layout) -> Footprint:
        first, second = self._hidden(layout)
        probes = 2 * math.ceil(layout.width_bins / BINS_PER_PROBE)
        weights = (
            layout.frame * (1 + self.spec.signal.is_complex) * (first + probes) + first * second
        )
        return Footprint(MLP_STEPS + WEIGHT_STEPS * weights, layout.frame + MLP_WORDS)

    def design(self, layout: Layout) -> Candidate:
        # Only a build that trains should wait for torch.
        from .training.designer import design_mlp

        spec = MlpSpec.of(self.spec, **layout.choices, hidden=self._hidden(layout))
        return Candidate(spec, *design_mlp(spec))

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        frames = [frame] if frame else [one.frame for one in self.worth_trying(longest, True)]
        return [
            {
                "frame": max(round(stretch * near), MIN_FRAME),
                "hidden": (units, units),
                "weight_bits": bits,
            }
            for near in filter(None, frames)
            for stretch in VARIANT_STRETCHES
            for units, bits in VARIANT_SIZES
        ]


def _predicted_error(layout: Layout) -> float:
    width = layout.width_bins
    network = 1 + (COHERENT_WIDTH_LOSS if layout.coherent else WIDTH_LOSS) * width**2
    image = 1 + (IMAGE_BINS / layout.clearance_bins) ** IMAGE_EXPONENT
    size = 1 + COST_PER_SAMPLE * layout.frame + COST_PER_BIN * width
    return (
        layout.framing.bound(0)
        * (1 + layout.sweep_bins**2)
        * network
        * image
        * layout.lost_frames
        * size
    )

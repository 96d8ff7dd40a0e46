"""One Gauss–Newton step of the sine fit: from the blocks' sums to corrections of the tone."""

import itertools
from typing import NamedTuple

from ...fixed import operations as op
from ...fixed.cordic import Cordic
from ...fixed.frozen import Frozen
from ...fixed.gains import Gains
from ...fixed.kernel import Kernel
from ...fixed.spans import radius_of
from ...fixed.stages import stage
from ...fixed.values import Value, weighted_sum
from .moments import moments_of

# More take fewer steps as a loop.
MAX_UNROLLED_BLOCKS = 14


class Correction(NamedTuple):
    steps: list[Value]
    """Of the phase at the fit's instant, of the frequency, and perhaps of the sweep."""
    lengths: list[Value]
    """Of the tone's vector at each node, times the CORDIC's gain."""


class Solver(Frozen):
    """Fits a line or a parabola through the blocks, and reads it at two or three nodes.

    Added to the tone found so far, that gives the tone's vector at each node. Their angles, unlike
    the line's own coefficients, stay true for an error of most of a turn. A ring-down's weights
    depend on its decay, so each gain may be a table, with an entry for each setting.
    """

    moments: tuple[tuple[int, ...], ...]
    """Rows of weights for the blocks."""
    nodes: tuple[Gains, ...]
    """From the moments to each node's vector."""
    vector_shift: int
    """The vectors are the amplitude times 2**vector_shift."""
    max_vector: int | None
    """Their parts saturate here, where tables would leave them far too long."""
    cordic: Cordic
    turn_bits: int
    steps: tuple[Gains, ...]
    """From the angles between the nodes to each step."""

    @stage("fit: correction")
    def correction(
        self, k: Kernel, amplitude: Value, blocks: list[list[Value]], setting: Value
    ) -> Correction:
        """`blocks` are those in phase with the tone, and those in quadrature."""
        real, imaginary = (
            moments_of(k, rail, self.moments)
            if len(rail) > MAX_UNROLLED_BLOCKS
            else [weighted_sum(zip(row, rail, strict=True)) for row in self.moments]
            for rail in blocks
        )
        vectors = [
            [node.of(real, setting) + (amplitude << self.vector_shift), node.of(imaginary, setting)]
            for node in self.nodes
        ]
        lengths, angles = self._in_polar_form(k, vectors)
        bits = self.cordic.phase_bits
        tilts = [op.wrapped(late - early, bits) for early, late in itertools.pairwise(angles)]
        steps = [gains.of(tilts, setting) for gains in self.steps]
        # The CORDIC's angles are a quarter turn short.
        steps[0] += angles[0] + (1 << bits - 2) << self.turn_bits - bits
        return Correction(steps, lengths)

    def _in_polar_form(
        self, k: Kernel, vectors: list[list[Value]]
    ) -> tuple[list[Value], list[Value]]:
        count, limit = len(vectors), self.max_vector
        radius = max(radius_of(real.span, imaginary.span) for real, imaginary in vectors)
        radius = radius_of((0, limit), (0, limit)) if limit else radius

        def shifted_in(*values: Value) -> list[Value]:
            real, imaginary = (op.clip(v, -limit, limit) if limit else v for v in values[-2:])
            return [*values[2:-2], *op.polar(self.cordic, real, imaginary, radius)]

        empty = [(0, (0, self.cordic.limit(radius))), (0, self.cordic.angle_span)]
        found = k.scan(shifted_in, empty * count, vectors)
        return found[::2], found[1::2]

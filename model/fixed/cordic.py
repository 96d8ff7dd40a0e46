"""Rectangular to polar form, by CORDIC in vectoring mode."""

import math

import numpy as np

from ..arrays import Ints
from .frozen import Frozen
from .integers import fold, with_sign_of
from .spans import Span

# The product of sqrt(1 + 4**-n) over all steps, rounded up.
GAIN = 1.647


class Cordic(Frozen):
    """A vector's length, and perhaps its angle, by shifts and additions (Volder's CORDIC).

    Step n turns the vector towards the real axis by atan(2**-n), and so adds about a bit to the
    angle. The length comes out times `GAIN`. Angles are in units of 2**-phase_bits turns.
    """

    steps: int
    phase_bits: int = 0
    angles: tuple[int, ...] = ()
    lead: int = 0
    """Ones' complement loses half a unit of angle a step, on average. This makes up for it."""

    @classmethod
    def with_phase(cls, steps: int) -> "Cordic":
        """The last step turns by just over 2**-(steps + 2) turns, so three more bits hold it."""
        bits = steps + 3
        turns = (math.atan(2.0**-step) / math.tau for step in range(steps))
        angles = tuple(int(turn * 2**bits) for turn in turns)
        return cls(steps=steps, phase_bits=bits, angles=angles, lead=steps // 2)

    @property
    def first_angle(self) -> int:
        return self.lead - (1 << self.phase_bits >> 2)

    @property
    def growing_steps(self) -> int:
        """Later steps would add too little to the length to change the angle."""
        return min(self.steps // 2 + 2, self.steps) if self.angles else self.steps

    @property
    def gain(self) -> float:
        return math.prod(math.hypot(1, 2.0**-step) for step in range(self.steps))

    def limit(self, radius: int) -> int:
        """The most that the length reaches. Each step's rounding adds under 2 to it."""
        return math.ceil(GAIN * (radius + 2 * self.steps))

    @property
    def angle_span(self) -> Span:
        """The steps can turn a little further than a quarter."""
        reach = (1 << self.phase_bits >> 2) + sum(self.angles) + len(self.angles)
        return -reach, reach

    def polar(self, real: Ints, imaginary: Ints) -> tuple[Ints, Ints]:
        """About 1.647 times the length, and the angle less a quarter turn.

        The length is short by at most a share of 2**(1 - 2 growing_steps). What is left across
        the axis doubles at each step, so none of its bits are lost.
        """
        along, across, angle = fold(real), imaginary, np.zeros_like(real)
        for step in range(self.steps):
            size = fold(across)
            rest = 2 * (size - along)
            if step < self.growing_steps:
                along = along + (size >> 2 * step)
            if self.angles:
                angle += with_sign_of(across, np.int64(self.angles[step]))
                rest = with_sign_of(across, rest)
            across = rest
        if self.angles:
            angle = with_sign_of(real, angle + self.first_angle)
        return along, angle

"""What every method provides, and the integer steps that methods share."""

import abc
import math
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from ..arrays import Ints, fold, shift_left, signed_bits, with_sign_of


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Linear(Frozen):
    """floor(weights @ inputs / 2**shift), exactly: nothing inside the sum is rounded."""

    weights: tuple[tuple[int, ...], ...]
    shift: int

    def sums(self, inputs: Ints) -> Ints:
        return shift_left(inputs @ np.array(self.weights).T, -self.shift)

    def spans(self, span: tuple[int, int]) -> list[tuple[int, int]]:
        """The least and greatest of each sum, for inputs within `span`."""
        products = np.array(self.weights)[:, :, None] * np.array(span)
        ends = [
            shift_left(pick(products, axis=2).sum(axis=1), -self.shift) for pick in (np.min, np.max)
        ]
        return list(zip(ends[0].tolist(), ends[1].tolist(), strict=True))

    @property
    def weight_bits(self) -> int:
        return signed_bits(int(np.min(self.weights)), int(np.max(self.weights)))


class Look(NamedTuple):
    """What an estimator sees in each frame."""

    frequency: Ints
    """From 0 to just under half a cycle for each of the frame's samples."""
    amplitude: Ints
    """Of the tone in the band, in any unit."""
    phase: Ints
    """At the frame's centre, give or take a constant and whole turns. Zero if not wanted."""
    detuning: Ints
    """Over the amplitude, it grows with distance from the band's centre. Zero if not wanted."""


class Estimator(Frozen, abc.ABC):
    method: str
    frame: int
    result_bits: int
    """Frequencies are in units of 2**-result_bits cycles per sample."""

    @property
    @abc.abstractmethod
    def phase_bits(self) -> int:
        """Phases are in units of 2**-phase_bits turns."""

    @abc.abstractmethod
    def look(self, frames: Ints) -> Look:
        """One entry for each row."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The estimator in a few words, for tables."""

    @property
    def on_samples(self) -> Linear | None:
        """Weights that meet the input first, and so can work on a stream."""
        return None

    @property
    def sees_detuning(self) -> bool:
        return False

    @property
    def needs_known_level(self) -> bool:
        """Whether a tone stronger than the spec's makes it wrong."""
        return False


class Cordic(Frozen):
    """A vector's length, and perhaps its angle, by shifts and additions."""

    steps: int
    phase_bits: int = 0
    angles: tuple[int, ...] = ()

    @classmethod
    def with_phase(cls, steps: int) -> "Cordic":
        bits = steps + 3
        turns = (math.atan(2.0**-step) / math.tau for step in range(steps))
        return cls(steps=steps, phase_bits=bits, angles=tuple(int(t * 2**bits) for t in turns))

    @property
    def growing_steps(self) -> int:
        """Later steps would add too little to the length to change the angle."""
        return min(self.steps // 2 + 2, self.steps) if self.angles else self.steps

    def limit(self, radius: int) -> int:
        """The most that the length reaches. Each step's rounding adds under 2 to it."""
        return math.ceil(1.647 * (radius + 2 * self.steps))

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
            angle = with_sign_of(real, angle - (1 << (self.phase_bits - 2)))
        return along, angle


def proper_fraction(numerator: Ints | int, denominator: Ints, bits: int) -> Ints:
    """numerator / denominator to `bits` places, saturating just under 1. Neither is negative.

    The 1 added below keeps 0 / 0 at 0.
    """
    return (np.minimum(numerator, denominator) << bits) // (denominator + 1)


def times_fraction(values: Ints, factor: Ints, bits: int) -> Ints:
    """values * factor / 2**bits, to the nearest."""
    return (values * factor + (1 << (bits - 1))) >> bits

"""What every method provides, and the integer steps that methods share."""

import abc

import numpy as np
from pydantic import BaseModel, ConfigDict

from ..arrays import Ints, fold


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Estimator(Frozen, abc.ABC):
    """Turns one frame into one frequency."""

    method: str
    frame: int
    result_bits: int
    """Frequencies are in units of 2**-result_bits cycles per sample."""

    @property
    def sample_shift(self) -> int:
        """Samples are multiplied by 2**sample_shift, rounding down, before anything else."""
        return 0

    @abc.abstractmethod
    def estimate(self, frames: Ints) -> Ints:
        """One frequency for each row, from 0 to just under half a cycle per sample."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The estimator in a few words, for tables."""


def cordic_magnitude(real: Ints, imaginary: Ints, steps: int) -> Ints:
    """About 1.647 times |real + j imaginary|, short by at most a share of 2**(1 - 2 steps)."""
    along, across = fold(real), imaginary
    for step in range(steps):
        across = fold(across)
        along, across = along + (across >> step), across - (along >> step)
    return along


def proper_fraction(numerator: Ints, denominator: Ints, bits: int) -> Ints:
    """numerator / denominator to `bits` places, saturating just under 1. Neither is negative.

    The 1 added below keeps 0 / 0 at 0.
    """
    return (np.minimum(numerator, denominator) << bits) // (denominator + 1)

"""What every tone method provides."""

import abc
from typing import NamedTuple

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.linear import Linear


class FrameEstimate(NamedTuple):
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
    def estimate(self, frames: Ints) -> FrameEstimate:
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

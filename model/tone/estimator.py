"""What every tone method provides."""

import abc
from typing import Generic, NamedTuple, TypeVar

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.kernel import Kernel
from ..fixed.linear import Linear
from ..fixed.numpy_backend import evaluate
from ..fixed.spans import Span
from ..fixed.values import Value

Number = TypeVar("Number")


class FrameEstimate(NamedTuple, Generic[Number]):
    """What an estimator finds in each frame. What a core does not want is zero."""

    frequency: Number
    """From 0 to just under half a cycle for each of the frame's samples."""
    amplitude: Number
    """Of the tone in the band, in any unit."""
    phase: Number
    """At the frame's centre, give or take a constant and whole turns."""
    detuning: Number
    """Over the amplitude, it grows with distance from the band's centre."""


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
    def measure(self, frames: Ints) -> dict[str, Ints]:
        """The part that each engine does in its own way: the kernel's inputs for each row."""

    @abc.abstractmethod
    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate[Value]:
        """The part that is written once."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The estimator in a few words, for tables."""

    def estimates(self, frames: Ints, sample_span: Span) -> FrameEstimate[Ints]:
        """Both parts, for each row."""
        k = Kernel()
        found = evaluate(k, self.estimate(k, sample_span), self.measure(frames))
        return FrameEstimate(*(each.ravel() for each in found))

    @property
    def twice_centre(self) -> int:
        """Twice the index of the sample that a frame's estimate is for."""
        return self.frame - 1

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

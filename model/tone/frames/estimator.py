"""What every tone method provides."""

import abc
import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from ...arrays import Ints
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel, sample_inputs
from ...fixed.linear import Linear
from ...fixed.numpy_backend import evaluate
from ...fixed.spans import Span
from ...fixed.values import Value, as_value
from ..fit.sine import Fitted, SineFit


class Tuned(NamedTuple):
    """For a result whose samples were mixed down. Frequencies are in 2**-bits cycles per sample."""

    tuning: Value
    found: Value
    """By the search of this result's own first samples."""
    flags: Value
    """Of that search."""
    clipped: Value
    """A count of the result's samples that are at the rails."""
    bits: int


class FrameEstimate(NamedTuple):
    """What an estimator finds in each frame. What a core does not want is zero."""

    frequency: Value
    """Under half a cycle for each of the frame's samples. Only for I/Q may it be negative."""
    amplitude: Value
    """Of the tone in the band, in any unit."""
    phase: Value
    """At the frame's centre, give or take a constant and whole turns."""
    detuning: Value
    """Over the amplitude, it grows with distance from the band's centre."""
    fitted: Fitted | None = None
    """Where the estimator is itself a fit."""
    beside: Mapping[str, Value] = {}
    """The amplitudes of other tones in the band, as statistics."""
    tuned: Tuned | None = None

    def tuning(self, bits: int) -> Value:
        """What the samples were mixed down by, in 2**-bits cycles per sample."""
        return self.tuned.tuning << bits - self.tuned.bits if self.tuned else as_value(0)


def below_nyquist(frequency: Value, bits: int, is_signed: bool) -> Value:
    return op.clip(frequency, -is_signed << bits - 1, (1 << bits - 1) - 1)


class FrameNumbers(NamedTuple):
    """A `FrameEstimate`, worked out for many frames."""

    frequency: Ints
    amplitude: Ints
    phase: Ints
    detuning: Ints


class Estimator(Frozen, abc.ABC):
    is_mixed: ClassVar[bool] = False
    """Whether its frames give only phases, behind a mixer that one more frame goes to fill."""
    method: str
    frame: int
    result_bits: int
    """Frequencies are in units of 2**-result_bits cycles per sample."""

    @property
    @abc.abstractmethod
    def phase_bits(self) -> int:
        """Phases are in units of 2**-phase_bits turns."""

    def measure(self, frames: Ints) -> dict[str, Ints]:
        """The part that each engine does in its own way: the kernel's inputs for each row."""
        return {}

    @abc.abstractmethod
    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        """The part that is written once."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The estimator in a few words, for tables."""

    def estimates(self, frames: Ints, sample_span: Span) -> FrameNumbers:
        """Both parts, for each row."""
        k = Kernel(frame=self.frame)
        found = evaluate(
            k, self.estimate(k, sample_span)[:4], sample_inputs(frames) | self.measure(frames)
        )
        return FrameNumbers(*(each.ravel() for each in found))

    @property
    def twice_centre(self) -> int:
        """Twice the index of the sample that a frame's estimate is for."""
        return self.frame - 1

    @property
    def measurement(self) -> Any:
        """The estimator whose `measure` this one runs, if any."""
        return self

    @property
    def own_fit(self) -> SineFit | None:
        return None

    @property
    def on_samples(self) -> Linear | None:
        """Weights that meet the input first, and so can work on a stream."""
        return None

    @property
    def parts_octaves_from(self) -> float:
        """From so many cycles per sample up, its search sees a tone at half the frequency too."""
        return math.inf

    @property
    def sees_detuning(self) -> bool:
        return False

    @property
    def needs_known_level(self) -> bool:
        """Whether a tone stronger than the spec's makes it wrong."""
        return False

"""The coarse stage of a spectral core: from a frame's lags to the mixer's tuning and gain."""

from collections.abc import Iterable
from typing import NamedTuple

from ...checks.check import Check, raise_flags
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.spans import Span
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from ..autocorr import LagEstimator, Vectors
from .stages import PhaseLags

# Counts of samples lose all but this many bits.
COUNT_BITS = 6
NARROWNESS_BITS = 5


class Tuning(NamedTuple):
    """The tuner's words, in their order."""

    frequency: Value
    gain: Value
    coherence: Value
    narrowness: Value
    """The last lag over the first, which tells how slow the symbols are."""


class Tuner(Frozen):
    """It also raises the flags that the lags can judge, from these statistics:

    level       the mean of the samples' logarithms
    first lag   its length
    last lag    its length
    lag miss    how far the last lag's angle is from what the first foretells
    tilt        the first lag's imaginary part
    clipped     a count of the samples at the rails
    steep       a count of those whose Q is larger than their I
    falling     a count of those whose I and Q differ in sign
    uneven rails, linked rails
                how far each of those two counts is from a half

    `Flag.COARSE` here means that the lags are not those of any listed PSK or QAM.
    """

    frame: int
    lags: PhaseLags
    estimator: LagEstimator
    max_level: int
    usual_level: int
    """The gain brings the frame's mean level to this."""
    is_steep: tuple[int, ...]
    """For each cell of the polar tables."""
    clamp: tuple[tuple[int, ...], tuple[int, ...]]
    """The least and the greatest tuning, by coherence."""

    @property
    def whole(self) -> float:
        """The length of lag 0, which for a signal with no amplitude is a constant."""
        return self.estimator.cordic.gain * self.lags.peak * self.frame / 2**self.lags.shift

    @property
    def count_shift(self) -> int:
        return self.frame.bit_length() - 1 - COUNT_BITS

    @property
    def word_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs, in the order in which they come."""
        limit, counted = self.lags.limit(self.frame), (0, 1 << COUNT_BITS)
        sums = {f"{rail}_{lag}": (-limit, limit) for lag in self.lags.lags for rail in ("re", "im")}
        return sums | {
            "level": (0, self.max_level),
            **dict.fromkeys(("clipped", "steep", "falling"), counted),
        }

    def vectors(self, k: Kernel) -> Vectors:
        cordic, radius = self.estimator.cordic, self.lags.limit(self.frame)
        parts = [k.input(*each) for each in self.word_spans.items()][: 2 * len(self.lags.lags)]

        def shifted_in(*values: Value) -> list[Value]:
            return [*values[2:-2], *op.polar(cordic, values[-2], values[-1], radius)]

        empty = [(0, (0, cordic.limit(radius))), (0, cordic.angle_span)] * len(self.lags.lags)
        found = [
            k.last(v)
            for v in k.scan(shifted_in, empty, [*zip(parts[::2], parts[1::2], strict=True)])
        ]
        whole = as_value(round(self.whole))
        return Vectors([whole, *found[::2]], [as_value(-1 << cordic.phase_bits - 2), *found[1::2]])

    @stage("tuner")
    def kernel(self, checks: Iterable[Check], rolled: bool = False) -> Kernel:
        k, estimator = Kernel(frame=1, rolled=rolled), self.estimator
        lengths, angles = vectors = self.vectors(k)
        found = {name: k.last(k.input(name, span)) for name, span in self.word_spans.items()}
        frequency, _, coherence, *_ = estimator.read(vectors)
        foretold = estimator.lags[-1] * (angles[1] - angles[0])
        miss = op.wrapped(angles[-1] - angles[0] - foretold, estimator.cordic.phase_bits)
        found |= {"first lag": lengths[1], "last lag": lengths[-1], "lag miss": op.fold(miss)}
        for name, count in (("uneven rails", "steep"), ("linked rails", "falling")):
            found[name] = op.fold(found[count] - (1 << COUNT_BITS - 1))
        raise_flags(k, checks, found | {"tilt": op.fold(found["im_1"])})
        narrowness = op.proper_fraction(lengths[-1], lengths[1], NARROWNESS_BITS)
        frequency = op.clip(frequency, *(op.lookup(ends, coherence) for ends in self.clamp))
        for name, value in (
            Tuning(frequency, self.usual_level - found["level"], coherence, narrowness)
            ._asdict()
            .items()
        ):
            k.give(name, value, scale=1)
        return k

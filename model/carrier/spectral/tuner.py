"""The coarse stage of a spectral core: from a frame's lags to the mixer's tuning and gain."""

from typing import NamedTuple

from ...core.flags import Flag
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
    """It also raises the flags that the lags can judge.

    `Flag.COARSE` here means that the lags are not those of any listed PSK or QAM, so that a line is
    not to be believed unless the envelope is constant.
    """

    frame: int
    lags: PhaseLags
    estimator: LagEstimator
    max_level: int
    usual_level: int
    """The gain brings the frame's mean level to this."""
    min_level: int
    min_evidence: int
    """Lag 1 of white noise is shorter."""
    max_narrowness: int
    """Only noise behind a narrow filter, or a constant envelope, has a last lag that is longer."""
    keeps_its_sign: bool
    """Whether that lag is shorter than any symbol."""
    max_clipped: int
    max_on_an_axis: int
    """With I or Q dead, or one equal to the other, every sample is."""
    clamp: tuple[tuple[int, ...], tuple[int, ...]]
    """The least and the greatest tuning, by coherence."""

    @property
    def count_shift(self) -> int:
        return self.frame.bit_length() - 1 - COUNT_BITS

    @property
    def word_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs, in the order in which they come."""
        limit, counted = self.lags.limit(self.frame), (0, 1 << COUNT_BITS)
        sums = {f"{rail}_{lag}": (-limit, limit) for lag in self.lags.lags for rail in ("re", "im")}
        return sums | {"level": (0, self.max_level), "clipped": counted, "on_an_axis": counted}

    def vectors(self, k: Kernel) -> Vectors:
        """Lag 0 of a signal with no amplitude is a constant."""
        cordic, radius = self.estimator.cordic, self.lags.limit(self.frame)
        parts = [k.input(*each) for each in self.word_spans.items()][: 2 * len(self.lags.lags)]

        def shifted_in(*values: Value) -> list[Value]:
            return [*values[2:-2], *op.polar(cordic, values[-2], values[-1], radius)]

        empty = [(0, (0, cordic.limit(radius))), (0, cordic.angle_span)] * len(self.lags.lags)
        found = [
            k.last(v)
            for v in k.scan(shifted_in, empty, [*zip(parts[::2], parts[1::2], strict=True)])
        ]
        whole = as_value(round(cordic.gain * self.lags.peak * self.frame / 2**self.lags.shift))
        return Vectors([whole, *found[::2]], [as_value(-1 << cordic.phase_bits - 2), *found[1::2]])

    @stage("tuner")
    def kernel(self, rolled: bool = False) -> Kernel:
        k, estimator = Kernel(frame=1, rolled=rolled), self.estimator
        lengths, angles = vectors = self.vectors(k)
        level, clipped, on_an_axis = (
            k.last(k.input(*each)) for each in [*self.word_spans.items()][-3:]
        )
        frequency, _, coherence, *_ = estimator.read(vectors)
        k.flag_if(level < self.min_level, Flag.NO_SIGNAL)
        k.flag_if(lengths[1] < self.min_evidence, Flag.NO_SIGNAL)
        # A mirrored spectrum also makes lag 1 real. A carrier at an eighth of the rate does not.
        tilt = op.fold(k.last(k.input("im_1", self.word_spans["im_1"]))) - self.min_evidence
        k.flag_if(op.maximum(self.max_on_an_axis - on_an_axis, tilt) < 0, Flag.NO_SIGNAL)
        k.flag_if(clipped > self.max_clipped, Flag.CLIPPED)
        k.flag_if(lengths[-1] > self.max_narrowness, Flag.COARSE)
        # A mirrored spectrum has two humps, which shorten lag 1 and can turn the last round.
        k.flag_if(lengths[-1] > lengths[1] + (lengths[1] >> 2), Flag.COARSE)
        if self.keeps_its_sign:
            foretold = estimator.lags[-1] * (angles[1] - angles[0])
            miss = op.wrapped(angles[-1] - angles[0] - foretold, estimator.cordic.phase_bits)
            k.flag_if(op.fold(miss) > estimator.half_turn // 2, Flag.COARSE)
        narrowness = op.proper_fraction(lengths[-1], lengths[1], NARROWNESS_BITS)
        frequency = op.clip(frequency, *(op.lookup(ends, coherence) for ends in self.clamp))
        for name, value in (
            Tuning(frequency, self.usual_level - level, coherence, narrowness)._asdict().items()
        ):
            k.give(name, value, scale=1)
        return k

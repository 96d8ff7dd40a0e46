"""The flags of a tone core: whether a result can be believed."""

from typing import NamedTuple

from pydantic import Field

from ...core.flags import Flag
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.limits import ProportionalLimit
from ...fixed.stages import stage
from ...fixed.values import Value
from ..fit.sine import SineFit
from ..frames.combiner import Combined
from .residuals import Curve, ResidualLimit, Residuals, Statistic

# Results are flagged within this share of the part of the band that DC hides.
BLIND_SHARE = 0.9


class Readings(NamedTuple):
    """Totals over a result."""

    amplitude: Value
    detuning: Value
    deviation: Value
    """Of each sample's distance from its frame's mean."""
    excess: Value
    """Of how far each sample goes beyond the clipping level."""


class SampleMeter(Frozen):
    """What the guard measures on the samples themselves, whatever the estimator."""

    mean_factor: int
    """A frame's mean is its sum times mean_factor / 2**mean_shift. 0 where DC is slight."""
    mean_shift: int
    size_shift: int
    """Bits dropped from each distance, to keep a long sum short."""
    clip_level: int

    @stage("level meter")
    def read(self, k: Kernel, rails: list[Value]) -> list[Value]:
        """The deviation and the excess."""
        distances, excesses = [], []
        for sample in rails:
            size = distance = op.fold(sample)
            if self.mean_factor:
                mean = k.frame_sum(sample) * self.mean_factor >> self.mean_shift
                distance = op.fold(sample - mean)
            distances.append(distance >> self.size_shift)
            excesses.append(op.maximum(size - self.clip_level, 0))
        return [k.total(sum(some[1:], some[0])) for some in (distances, excesses)]


class Instruments(Frozen):
    """How the guard measures."""

    meter: SampleMeter | None = None
    """None for a mixer, whose search looks at the samples."""
    fit: SineFit | None = None
    """For the residuals, where the estimator has no fit of its own. It starts from the estimate."""
    curve: Curve = Curve()


class Guard(Instruments):
    """Each limit lies just beyond what signals within the spec reach. None is no limit."""

    min_amplitude: int
    max_amplitude: int | None = None
    max_deviation: ProportionalLimit | None = None
    """Noise, and any tone outside the band, move the samples more than the amplitude explains."""
    max_detuning: ProportionalLimit | None = None
    max_excess: int = 0
    max_spread: int | None
    """Between the highest and the lowest of the combiner's terms."""
    max_curvature: int | None = None
    band: tuple[int, int]
    """The lowest and highest unflagged result."""
    max_residuals: dict[Statistic, ResidualLimit] = Field(default_factory=dict)
    min_offset: int = 0
    """Nearer to zero than this, a tone cannot be told from DC."""

    @stage("flags")
    def check(
        self, k: Kernel, readings: Readings, combined: Combined, residuals: Residuals
    ) -> None:
        amplitude, frequency = readings.amplitude, combined.frequency
        k.flag_if(amplitude < self.min_amplitude, Flag.NO_SIGNAL)
        for name, limit in self.max_residuals.items():
            k.flag_if(residuals.statistics[name] > limit.of(residuals, name), Flag.NO_SIGNAL)
        if self.max_deviation is not None:
            k.flag_if(readings.deviation > self.max_deviation.of(amplitude), Flag.NO_SIGNAL)
        if self.max_amplitude is not None:
            k.flag_if(amplitude > self.max_amplitude, Flag.NO_SIGNAL)
        if self.max_spread is not None:
            spread = k.highest(combined.term) - k.lowest(combined.term)
            k.flag_if(spread > self.max_spread, Flag.NO_SIGNAL)
        if self.max_curvature is not None:
            k.flag_if(op.fold(combined.curvature) > self.max_curvature, Flag.NO_SIGNAL)
        if self.max_detuning is not None:
            k.flag_if(readings.detuning > self.max_detuning.of(amplitude), Flag.OUT_OF_BAND)
        k.flag_if(frequency < self.band[0], Flag.OUT_OF_BAND)
        k.flag_if(frequency > self.band[1], Flag.OUT_OF_BAND)
        k.flag_if(op.fold(frequency) < self.min_offset, Flag.OUT_OF_BAND)
        k.flag_if(readings.excess > self.max_excess, Flag.CLIPPED)

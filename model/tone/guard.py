"""The flags: whether a result can be believed."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..core.flags import Flag
from ..fixed.frozen import Frozen
from ..fixed.integers import fold
from ..fixed.limits import ProportionalLimit
from .combiner import Combiner
from .estimator import FrameEstimate


class Readings(NamedTuple):
    """Totals over each result's frames."""

    amplitude: Ints
    detuning: Ints
    deviation: Ints
    excess: Ints


class SampleMeter(Frozen):
    """What the guard measures on the samples themselves, whatever the estimator."""

    first_sample: int
    mean_factor: int
    """A frame's mean is its sum times mean_factor / 2**mean_shift. 0 where DC is slight."""
    mean_shift: int
    size_shift: int
    """Bits dropped from each distance, to keep a long sum short."""
    clip_level: int

    def read(self, frames: Ints, estimate: FrameEstimate, frames_per_result: int) -> Readings:
        """The deviation sums each sample's distance from the mean; the excess, from the rails."""
        samples = frames[:, self.first_sample :]
        sizes = fold(samples)
        excess = np.maximum(sizes - self.clip_level, 0)
        if self.mean_factor:
            mean = (samples.sum(axis=1) * self.mean_factor) >> self.mean_shift
            sizes = fold(samples - mean[:, None])
        length = samples.shape[1] * frames_per_result
        return Readings(
            estimate.amplitude.reshape(-1, frames_per_result).sum(axis=1),
            estimate.detuning.reshape(-1, frames_per_result).sum(axis=1),
            (sizes >> self.size_shift).reshape(-1, length) @ np.ones(length, np.int64),
            excess.reshape(-1, length) @ np.ones(length, np.int64),
        )


class Guard(Frozen):
    meter: SampleMeter
    min_amplitude: int
    max_amplitude: int | None
    max_deviation: ProportionalLimit
    """Noise, and any tone outside the band, swing far more than their amplitude in it explains."""
    max_detuning: ProportionalLimit | None
    max_excess: int
    max_spread: int | None
    """Between the highest and the lowest of the combiner's terms."""
    max_curvature: int | None
    band: tuple[int, int]
    """The lowest and highest unflagged result."""

    def flags(self, readings: Readings, combiner: Combiner, terms: Ints, result: Ints) -> Ints:
        amplitude, detuning, deviation, excess = readings
        no_signal = amplitude < self.min_amplitude
        no_signal |= deviation > self.max_deviation.of(amplitude)
        if self.max_amplitude is not None:
            no_signal |= amplitude > self.max_amplitude
        if self.max_spread is not None:
            no_signal |= np.ptp(terms, axis=1) > self.max_spread
        if self.max_curvature is not None:
            no_signal |= fold(combiner.curvature(terms)) > self.max_curvature
        outside = (result < self.band[0]) | (result > self.band[1])
        if self.max_detuning is not None:
            outside |= detuning > self.max_detuning.of(amplitude)
        return (
            no_signal * Flag.NO_SIGNAL.value
            + outside * Flag.OUT_OF_BAND.value
            + (excess > self.max_excess) * Flag.CLIPPED.value
        )

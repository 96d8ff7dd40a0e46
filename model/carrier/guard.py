"""The flags of a carrier core."""

import numpy as np

from ..arrays import Ints
from ..core.flags import Flag
from ..fixed.frozen import Frozen
from ..fixed.integers import fold
from ..fixed.limits import Share
from .autocorr import Reading


class CarrierGuard(Frozen):
    """Flags from the lags, which see the whole spectrum. Tables are by `Reading.coherence`."""

    least_power: int
    least_evidence: Share
    """Of the power."""
    most_clipped: int
    band: tuple[int, int]
    margins: tuple[int, ...]
    """How far beyond the band the lags may read with no flag."""
    reaches: tuple[int, ...]
    """How far beyond the band a result may lie. In much noise, the edge is the better guess."""
    doubts: tuple[int, ...] = ()
    """How far a network's result may be from that of the lags."""

    def flags(self, reading: Reading, clipped: Ints, estimate: Ints) -> Ints:
        frequency, power, coherence, evidence = reading
        no_signal = (power < self.least_power) | (evidence < self.least_evidence.of(power))
        if self.doubts:
            no_signal |= fold(estimate - frequency) > np.array(self.doubts)[coherence]
        outside = frequency != self._within(frequency, self.margins, coherence)
        return (
            no_signal * Flag.NO_SIGNAL.value
            + outside * Flag.OUT_OF_BAND.value
            + (clipped > self.most_clipped) * Flag.CLIPPED.value
        )

    def result(self, reading: Reading, estimate: Ints) -> Ints:
        return self._within(estimate, self.reaches, reading.coherence)

    def _within(self, values: Ints, beyond: tuple[int, ...], coherence: Ints) -> Ints:
        extra = np.array(beyond)[coherence]
        return np.clip(values, self.band[0] - extra, self.band[1] + extra)

"""The flags of a carrier core."""

import numpy as np

from ..arrays import Ints
from ..core.flags import Flag
from ..fixed.frozen import Frozen
from ..fixed.integers import fold
from ..fixed.limits import ProportionalLimit
from .autocorr import Reading


class CarrierGuard(Frozen):
    """Flags from the lags, which see the whole spectrum. Tables are by `Reading.coherence`."""

    min_power: int
    min_evidence: ProportionalLimit
    """Of the power."""
    max_clipped: int
    band: tuple[int, int]
    margins: tuple[int, ...]
    """How far beyond the band the lags may read with no flag."""
    clamp_margins: tuple[int, ...]
    """How far beyond the band a result may lie. In much noise, the edge is the better guess."""
    max_disagreement: tuple[int, ...] = ()
    """How far a network's result may be from that of the lags."""

    def flags(self, reading: Reading, clipped: Ints, estimate: Ints) -> Ints:
        frequency, power, coherence, evidence = reading
        no_signal = (power < self.min_power) | (evidence < self.min_evidence.of(power))
        if self.max_disagreement:
            no_signal |= fold(estimate - frequency) > np.array(self.max_disagreement)[coherence]
        outside = frequency != self._within(frequency, self.margins, coherence)
        return (
            no_signal * Flag.NO_SIGNAL.value
            + outside * Flag.OUT_OF_BAND.value
            + (clipped > self.max_clipped) * Flag.CLIPPED.value
        )

    def result(self, reading: Reading, estimate: Ints) -> Ints:
        return self._within(estimate, self.clamp_margins, reading.coherence)

    def _within(self, values: Ints, beyond: tuple[int, ...], coherence: Ints) -> Ints:
        extra = np.array(beyond)[coherence]
        return np.clip(values, self.band[0] - extra, self.band[1] + extra)

"""The flags of a carrier core."""

from ..core.flags import Flag
from ..fixed import operations as op
from ..fixed.frozen import Frozen
from ..fixed.kernel import Kernel
from ..fixed.limits import ProportionalLimit
from ..fixed.values import Value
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

    def check(self, k: Kernel, reading: Reading, clipped: Value, estimate: Value) -> None:
        frequency, power, coherence, evidence, _ = reading
        k.flag_if(power < self.min_power, Flag.NO_SIGNAL)
        k.flag_if(evidence < self.min_evidence.of(power), Flag.NO_SIGNAL)
        if self.max_disagreement:
            allowed = op.lookup(self.max_disagreement, coherence)
            k.flag_if(op.fold(estimate - frequency) > allowed, Flag.NO_SIGNAL)
        margin = op.lookup(self.margins, coherence)
        k.flag_if(frequency + margin < self.band[0], Flag.OUT_OF_BAND)
        k.flag_if(frequency - margin > self.band[1], Flag.OUT_OF_BAND)
        k.flag_if(clipped > self.max_clipped, Flag.CLIPPED)

    def clamped(self, estimate: Value, coherence: Value, half_turn: int, extra: int) -> Value:
        """`estimate` has `extra` bits more than the band."""
        lows = [max(self.band[0] - margin, -half_turn) << extra for margin in self.clamp_margins]
        highs = [
            min(self.band[1] + margin, half_turn - 1) << extra for margin in self.clamp_margins
        ]
        return op.clip(estimate, op.lookup(lows, coherence), op.lookup(highs, coherence))

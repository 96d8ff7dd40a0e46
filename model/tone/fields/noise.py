"""A result's own error bar and SNR."""

import math

from ...checks.check import Statistics, Term
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.gains import Gain
from ...fixed.kernel import WORD_BITS
from ...fixed.stages import stage
from ...fixed.values import Value, as_value

# A logarithm is read from a table of this many bits, in steps of 2**-LOG_BITS octaves.
MANTISSA_BITS, LOG_BITS = 6, 5
DB_PER_STEP = 20 * math.log10(2) / 2**LOG_BITS


class NoiseScale(Frozen):
    """From the residuals' noise to the result's standard error, and to the SNR."""

    level_shift: int
    ratio_bits: int
    """Within frames, the noise is divided by the level times 2**level_shift, to this many bits."""
    hertz_per_step: float = 1
    floor: int = 0
    """The estimator's own bias, which no noise shows."""
    snr_offset: int = 0
    by_decay: Gain | None = None
    """How the error grows with each setting of a ring-down's envelope."""
    wander: Term | None = None
    """Where the phase may wander, or another tone pull it: what that adds to the noise, if any."""

    def relative(self, found: Statistics) -> Value:
        if "residual" not in found:
            return found["noise"]
        return op.proper_fraction(
            found["noise"], found["level"] << self.level_shift, self.ratio_bits
        )

    @stage("error bar and SNR")
    def words(
        self, found: Statistics, setting: Value | None = None
    ) -> dict[str, tuple[Value, float]]:
        """Each field's word and scale."""
        most = (1 << WORD_BITS - 1) - 2
        noise = whole = op.minimum(self.relative(found), most)
        if self.wander and "block cusum" in found:
            more = op.maximum(self.wander.of(found), 0)
            whole = op.minimum(self.relative({**found, "noise": found["noise"] + more}), most)
        elif self.wander:
            more = op.maximum(self.wander.of({**found, "noise": noise}), 0)
            whole = op.minimum(noise + more, most)
        error = self.by_decay.of(whole, setting) if self.by_decay and setting else whole
        error = error.known_within(0, whole.span[1] + 1)
        return {
            "uncertainty_hz": (op.maximum(error, max(self.floor, 1)), self.hertz_per_step),
            "snr_db": (self.snr_offset - logarithm(noise), DB_PER_STEP),
        }


def logarithm(value: Value) -> Value:
    """2**LOG_BITS log2(value + 1/2), by shifting it into a table's range in halving steps."""
    octaves, surplus = as_value(0), max(value.span[1].bit_length() - MANTISSA_BITS, 0)
    for places in (1 << n for n in reversed(range(surplus.bit_length()))):
        limit = (1 << MANTISSA_BITS + places - 1) - 1
        is_large = value > limit
        octaves += op.select(is_large, places << LOG_BITS, 0)
        value = op.select(is_large, value >> places, value).known_within(0, limit)
    table = [round(2**LOG_BITS * math.log2(n + 0.5)) for n in range(1 << MANTISSA_BITS)]
    return octaves + op.lookup(table, value)

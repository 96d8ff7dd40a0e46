"""The part of the sine fit that follows a tone's decay."""

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.gains import Gain, Gains
from ...fixed.kernel import Kernel
from ...fixed.values import Value, as_value

WEIGHT_BITS = 5
"""Weights so coarse lose about 1%, and are nothing after four time constants."""


class Envelope(Frozen):
    """exp(-decay n), from a table that a ramp runs down.

    Least squares weighs each sample by the envelope, so a tail that is sunk in noise counts for
    nothing. A slight swell or fade is taken off the samples too, but is not worth weighing by.
    """

    table: tuple[int, ...]
    """Fractions of `bits` bits. A ramp that passes the end stays there."""
    bits: int
    low_bits: int
    """A decay is in 2**-low_bits entries for each sample."""
    interpolation_bits: int
    start: int
    """The ramp at the first sample, which leaves room for a tone that grows."""
    limits: tuple[int, int]
    first_guess: int
    slope_bits: int
    step: Gains
    """From the fall of the nodes' lengths, as a share of their sum, to a step of the decay."""
    max_loss: float = 1
    """How many times the fastest decay raises the bound."""
    evening: Gain | None = None
    """Makes the noise of the weighted blocks the same for each setting."""
    knee: int = 0
    setting_bits: int = 0
    """The solver's tables are for each value of decay / (decay + knee), to this many bits."""

    def at_each_sample(self, k: Kernel, decay: Value) -> Value:
        end = self.start + self.limits[1] * k.frame
        bits = max(end.bit_length(), self.low_bits + 1)
        index, fraction = k.ramp(as_value(self.start), decay, bits, self.low_bits)
        return self._read(index, fraction)

    def at(self, decay: Value, twice_time: int) -> Value:
        place = op.maximum((decay * twice_time >> 1) + self.start, 0)
        return self._read(*op.split(place, self.low_bits))

    def _read(self, index: Value, fraction: Value) -> Value:
        index, bits = op.minimum(index, len(self.table) - 2), self.interpolation_bits
        return op.interpolated(self.table, index, fraction >> self.low_bits - bits, bits)

    def weighed(self, residual: Value, envelope: Value) -> Value:
        if not self.setting_bits:
            return residual
        return op.times_fraction(residual, envelope >> self.bits - WEIGHT_BITS, WEIGHT_BITS)

    def setting(self, decay: Value) -> Value:
        if not self.setting_bits:
            return as_value(0)
        setting = op.proper_fraction(decay, decay + self.knee, self.setting_bits)
        return setting.known_within(0, len(self.step.terms[0].factors) - 1)

    def following(self, decay: Value, lengths: list[Value], setting: Value) -> Value:
        """It may lie beyond `limits`."""
        fall = op.signed_fraction(
            lengths[0] - lengths[-1], sum(lengths[1:], lengths[0]), self.slope_bits
        )
        return decay + self.step.of([fall], setting)

"""Multiplying by a real constant."""

import math

from .frozen import Frozen
from .values import Value, weighted_sum


class Scaling(Frozen):
    """floor(value * factor / 2**shift)."""

    factor: int
    shift: int

    @classmethod
    def near(cls, gain: float, bits: int) -> "Scaling":
        """With the fewest bits that keep it within a share of 2**-bits."""
        shift = -math.floor(math.log2(gain)) if gain else 0
        while abs(round(gain * 2.0**shift) - gain * 2.0**shift) > gain * 2.0 ** (shift - bits):
            shift += 1
        return cls(factor=round(gain * 2.0**shift), shift=shift)

    def of(self, value: Value) -> Value:
        return weighted_sum([(self.factor, value)], self.shift)

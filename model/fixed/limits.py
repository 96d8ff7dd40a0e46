"""Thresholds that follow a measured level."""

import math

from .frozen import Frozen
from .integers import signed_digits
from .values import Value

# A factor has this many significant bits at most.
FACTOR_BITS = 7


class ProportionalLimit(Frozen):
    """floor(level * factor / 2**shift) + allowance."""

    factor: int
    shift: int
    allowance: int = 0

    @classmethod
    def constant(cls, limit: float) -> "ProportionalLimit":
        """The same at every level, rounded up."""
        return cls(factor=0, shift=0, allowance=math.ceil(limit))

    @classmethod
    def between(cls, low: float, high: float, allowance: int = 0) -> "ProportionalLimit":
        """Of the ratios from `low` to `high`, the one that needs the fewest adders."""
        places = FACTOR_BITS - 1 - math.floor(math.log2(low or 1))
        shift, step = max(places, 0), 1 << max(-places, 0)
        exact = (low + high) / 2 * 2**shift
        near = range(math.ceil(low * 2**shift / step) * step, math.floor(high * 2**shift) + 1, step)
        factor = min(near, key=lambda f: (len(signed_digits(f)), abs(f - exact)), default=0)
        return cls(factor=factor, shift=shift, allowance=allowance)

    def of(self, level: Value) -> Value:
        return (level * self.factor >> self.shift) + self.allowance

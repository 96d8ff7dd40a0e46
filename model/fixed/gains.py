"""Multiplying by real constants that may depend on a setting, found while a core runs."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from . import operations as op
from .frozen import Frozen
from .scaling import Scaling
from .values import Value, as_value, weighted_sum

# A weight this far below the greatest of its row is rounding noise of the sizing.
NEGLIGIBLE = 1e-9


class Gain(Frozen):
    """value * factors[setting] / 2**shift."""

    factors: tuple[int, ...]
    shift: int

    @classmethod
    def near(cls, gains: Floats, bits: int) -> "Gain":
        """The greatest keeps `bits` bits."""
        if len(gains) == 1:
            one = Scaling.near(abs(gains[0]), bits)
            return cls(factors=(one.factor * int(np.sign(gains[0])),), shift=one.shift)
        shift = bits - math.ceil(math.log2(np.abs(gains).max() or 1))
        return cls(factors=np.rint(gains * 2.0**shift).astype(int).tolist(), shift=shift)

    def of(self, value: Value, setting: Value) -> Value:
        # The multiplier has no sign, so a table of both signs is lifted by a power of two.
        sign = -1 if max(self.factors) <= 0 else 1
        sizes = sign * np.array(self.factors)
        lift = 0 if sizes.min() >= 0 else 1 << int(-sizes.min()).bit_length()
        bits = max(int(sizes.max() + lift).bit_length(), 1)
        value = value + (1 << self.shift - bits >> 1) if self.shift > bits else value
        value >>= self.shift - bits
        product = op.times_fraction(value, op.lookup((sizes + lift).tolist(), setting), bits)
        return sign * (product - (value * lift >> bits))


class Gains(Frozen):
    """A weighted sum, with a `Gain` for each term."""

    terms: tuple[Gain, ...]

    @classmethod
    def near(cls, rows: Floats, bits: int) -> "Gains":
        """From a row of weights for each setting."""
        rows = np.where(np.abs(rows) > NEGLIGIBLE * np.abs(rows).max(), rows, 0)
        return cls(terms=tuple(Gain.near(column, bits) for column in rows.T))

    def of(self, values: Sequence[Value], setting: Value) -> Value:
        pairs = list(zip(self.terms, values, strict=True))
        if len(self.terms[0].factors) > 1:
            return sum((gain.of(value, setting) for gain, value in pairs), as_value(0))
        shift = max(gain.shift for gain in self.terms)
        terms = [(gain.factors[0] << shift - gain.shift, value) for gain, value in pairs]
        return weighted_sum([*terms, (1, 1 << shift - 1 if shift > 0 else 0)], shift)

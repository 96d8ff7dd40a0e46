"""A constant integer matrix times a vector."""

import numpy as np

from ..arrays import Ints
from .frozen import Frozen
from .integers import shift_left, signed_bits


class Linear(Frozen):
    """floor(weights @ inputs / 2**shift), exactly: nothing inside the sum is rounded."""

    weights: tuple[tuple[int, ...], ...]
    shift: int

    def sums(self, inputs: Ints) -> Ints:
        """For each row of `inputs`, a row of sums."""
        return shift_left(inputs @ np.array(self.weights).T, -self.shift)

    def spans(self, span: tuple[int, int]) -> list[tuple[int, int]]:
        """The minimum and maximum of each sum, for inputs within `span`."""
        products = np.array(self.weights)[:, :, None] * np.array(span)
        ends = [
            shift_left(pick(products, axis=2).sum(axis=1), -self.shift) for pick in (np.min, np.max)
        ]
        return list(zip(ends[0].tolist(), ends[1].tolist(), strict=True))

    @property
    def weight_bits(self) -> int:
        return signed_bits(int(np.min(self.weights)), int(np.max(self.weights)))

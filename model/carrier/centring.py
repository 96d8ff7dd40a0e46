"""The first step of every carrier core: each frame of I/Q loses its own mean."""

import numpy as np

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.integers import fold

# I or Q counts as clipped within 2**-RAIL_BITS of full scale.
RAIL_BITS = 4


class Centring(Frozen):
    """DC removal by blocks: y = (x - mean(x)) * 2**fraction_bits, over each frame of I and of Q.

    x is the input less its `dropped_bits`, and the mean is rounded down. No sample of a frame is
    known until its last has arrived. Without `removes_dc`, y is x.
    """

    frame: int
    """A power of two."""
    dropped_bits: int
    """Low bits of the input that even the weakest signal does not need."""
    kept_bits: int
    fraction_bits: int
    """Of the mean, so that what rounding leaves of DC is slight beside the weakest signal."""
    removes_dc: bool

    @property
    def bits(self) -> int:
        """Of a centred I or Q, signed."""
        return self.kept_bits + self.fraction_bits + 1

    @property
    def mean_shift(self) -> int:
        return self.frame.bit_length() - 1 - self.fraction_bits

    @property
    def rail_bits(self) -> int:
        return min(RAIL_BITS, self.kept_bits - 1)

    def apply(self, samples: Ints) -> Ints:
        """From rows of I and Q, to frames of them."""
        kept = (samples >> self.dropped_bits).reshape(-1, self.frame, 2)
        if not self.removes_dc:
            return kept
        sums = np.einsum("fnp->fp", kept)[:, None]
        return (kept << self.fraction_bits) - (sums >> self.mean_shift)

    def clipped(self, samples: Ints) -> Ints:
        """1 for each sample whose I or Q is near a rail, else 0."""
        bits = self.rail_bits
        top = fold(samples) >> (self.dropped_bits + self.kept_bits - 1 - bits)
        return (np.maximum(top[:, 0], top[:, 1]) + 1) >> bits

"""A few lags of a carrier's autocorrelation, with no multiplier."""

from typing import ClassVar

import numpy as np

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.integers import fold

# Samples that share a shift.
BLOCK = 32


class Correlator(Frozen):
    """A relay (hybrid-sign) correlator. For each lag k, over the samples of one result:

        R[k] = floor(sum of s[n] conj(t[n - k]) / 2**sum_shift)

    The short sample s is the input, shifted down block by block and saturated to `size_bits` and a
    sign. The ternary sample t is the sign of each of its components, or 0 below a quarter of their
    range. A carrier at f cycles per sample gives R[k] an angle near 2 pi k f.
    """

    block: ClassVar[int] = BLOCK
    lags: tuple[int, ...]
    """Zero and one first."""
    size_bits: int
    """Of a short sample, beside its sign."""
    shifts: tuple[int, int]
    """The smallest and the largest shift down."""
    first_shift: int
    """For a result's first block. Each later one goes by the levels of those before it."""
    frame: int
    """A frame's first block sets the shift, and only one of over twice its level raises it:
    a gain that flickered would add noise."""
    sum_shift: int
    watches_rails: bool = False
    """For a dead or a doubled one: see `has_two_rails`."""
    dithers: bool = False
    """Shortening I and Q apart distorts by four times the angle. That is a bias where four times
    the offset is a multiple of the symbol rate. Dithering turns the middle half of each frame by
    45°, which reverses it, and steps the ternary threshold through its range, block by block."""

    @property
    def dither_bits(self) -> int:
        return min(self.size_bits, 3)

    @property
    def largest(self) -> int:
        return (1 << self.size_bits) - 1

    @property
    def level_shift(self) -> int:
        """A block's level, shifted by this, has as many bits as its samples must lose."""
        return BLOCK.bit_length() - 1 + self.size_bits

    def span(self, length: int) -> tuple[int, int]:
        limit = 2 * self.largest * length
        return -limit >> self.sum_shift, limit >> self.sum_shift

    def radius(self, length: int) -> int:
        """No sum is a longer vector: its terms are no longer than its span, and it is rounded."""
        return self.span(length)[1] + 2

    def shortened(self, centred: Ints) -> tuple[Ints, Ints]:
        """The short and the ternary samples. `centred` has a row of I/Q for each result."""
        count, min_shift, max_shift = len(centred), *self.shifts
        place, threshold = np.arange(centred.shape[1])[:, None], 1 << self.size_bits - 2
        if self.dithers:
            turned = centred @ np.array([[1, 1], [-1, 1]])
            is_turned = (4 * place // self.frame + 1) % 4 >= 2
            centred = np.where(is_turned, turned - (turned >> 2), centred)
            threshold = (
                place // BLOCK % 2**self.dither_bits + 1 << self.size_bits - self.dither_bits
            )
        sizes = fold(centred).reshape(count, -1, 2 * BLOCK) >> min_shift
        levels = (sizes[..., ::2] | sizes[..., 1::2]).sum(axis=2) >> self.level_shift
        levels = levels.reshape(-1, self.frame // BLOCK)
        levels[:, 1:] >>= 1
        peaks = np.maximum.accumulate(levels, axis=1)
        shifts = np.roll(
            np.minimum(np.frexp(peaks)[1], max_shift - min_shift).reshape(count, -1), 1, axis=1
        )
        shifts[:, 0] = self.first_shift - min_shift
        short = np.minimum(sizes >> shifts[..., None], self.largest).reshape(centred.shape)
        signs = (centred >> 63) | 1
        return signs * short, signs * (short >= threshold)

    def has_two_rails(self, short: Ints) -> Ints:
        """1 for each result in which I and Q both reach a quarter of their range, and differ.

        A frame's first block has the gain of the frame before, and does not count. Nor does a block
        that is turned.
        """
        quarter = 4 * (place := np.arange(short.shape[1]) % self.frame) // self.frame
        counts = (place >= BLOCK) & ~(self.dithers & (quarter % 3 > 0))
        sizes = np.abs(short[:, counts])
        are_alive = sizes.max(axis=1).min(axis=1) >= 1 << self.size_bits - 2
        return (are_alive & (np.abs(sizes[..., 0] - sizes[..., 1]) > 1).any(axis=1)).astype(
            np.int64
        )

    def sums(self, short: Ints, ternary: Ints) -> Ints:
        """The real and imaginary part at each lag, for each result."""
        # Doubles hold these integers exactly, and multiply much faster.
        latest, earlier = (
            iq.astype(np.float64).view(np.complex128)[..., 0] for iq in (short, ternary)
        )
        length = latest.shape[1]
        sums = np.stack([np.vecdot(earlier[:, : length - k], latest[:, k:]) for k in self.lags], 1)
        return np.stack([sums.real, sums.imag], axis=2).astype(np.int64) >> self.sum_shift

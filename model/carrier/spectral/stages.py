"""A spectral core's work on samples, a frame at a time."""

import functools
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...fixed.frozen import Frozen
from ...fixed.integers import fold
from .polar import (
    ANGLE_BITS,
    LENGTHS,
    QUADRANT_ANGLES,
    SIZE_BITS,
    TURN,
    as_pairs,
    rectangular,
    saturated_polar,
)

Number = TypeVar("Number")


def delayed(values: Ints, samples: int) -> Ints:
    """Along each frame, from zeros."""
    return np.concatenate([np.zeros_like(values[:, :samples]), values[:, :-samples]], axis=1)


class PhaseLags(Frozen):
    """R[k], the sum of exp(j (angle[n] - angle[n - k])), over a frame. It needs no gain control."""

    lags: tuple[int, ...]
    peak: int
    """Of each term."""
    shift: int

    @property
    def table(self) -> Ints:
        """For each difference of angles, less its lowest bit."""
        return rectangular(np.array([self.peak]), TURN // 2, lead=0.25)

    def limit(self, frame: int) -> int:
        return ((self.peak + 1) * frame >> self.shift) + 2

    def sums(self, angle: Ints) -> list[Ints]:
        """Each lag's real and imaginary part in turn. Angles before the frame count as 0."""
        steps = [(angle - delayed(angle, lag)) % TURN >> 1 for lag in self.lags]
        return [
            rail.take(each).sum(axis=1) >> self.shift for each in steps for rail in self.table.T
        ]


class Baseband(Frozen):
    """Gain control, the mixer and a moving sum. Mixing adds to the angle, and gain to the level."""

    tuning_bits: int
    lengths: tuple[float, ...]
    """For each level that counts, after the gain."""
    taps: int
    shift: int

    @property
    def table(self) -> Ints:
        # The oscillator's phase is rounded down, as the angle was.
        return rectangular(np.array(self.lengths), TURN, lead=0)

    def mixed(self, level: Ints, angle: Ints, gain: Ints, tuning: Ints) -> Ints:
        phase = tuning[:, None] * np.arange(level.shape[1]) >> self.tuning_bits - ANGLE_BITS
        row = np.clip(level + gain[:, None], 0, len(self.lengths) - 1)
        return np.take(self.table, row << ANGLE_BITS | (angle - phase) % TURN, axis=0)

    def filtered(self, mixed: Ints) -> tuple[Ints, Ints]:
        """Its length and angle."""
        total = np.cumsum(mixed, axis=1)
        return saturated_polar(total - delayed(total, self.taps), self.shift)


def roughness(mixed: Ints) -> dict[str, Ints]:
    """A second difference leaves little of the signal, and so shows the noise beside it."""
    rough = mixed - 2 * delayed(mixed, 1) + delayed(mixed, 2)
    return {"rough": fold(rough).sum(axis=(1, 2)), "size": fold(mixed).sum(axis=(1, 2))}


USUAL_LENGTH = 7
SQUARES: Ints = np.minimum((np.arange(1 << SIZE_BITS) - USUAL_LENGTH) ** 2, 63)


def envelope(length: Ints) -> dict[str, Ints]:
    """The sums that say whether it is constant."""
    return {"length": length.sum(axis=1), "squares": SQUARES[length].sum(axis=1)}


def advances(angle: Ints, lag: int) -> Ints:
    """Of the phase, over `lag` samples. They are signed."""
    return (angle - delayed(angle, lag) + TURN // 2) % TURN - TURN // 2


def strong_advance(length: Ints, advance: Ints, lag: int) -> Ints:
    """The sum of the advances around samples of the usual length or more.

    It says what is left of the offset. Most of the lags' error comes from where the signal passes
    near zero, by one side or the other, and this leaves those samples out.
    """
    return (advance * (delayed(length, (lag + 1) // 2) >= USUAL_LENGTH)).sum(axis=1)


class TwoTones(Frozen):
    """FSK's two clusters of phase advance, from the samples that are clear of a change of tone."""

    gap: int
    """An advance counts if those so far before it and after it have its sign."""

    def sums(self, advance: Ints) -> dict[str, Ints]:
        middle, earliest = delayed(advance, self.gap), delayed(advance, 2 * self.gap)
        lower = (advance < 0) & (middle < 0) & (earliest < 0)
        upper = (advance >= 0) & (middle >= 0) & (earliest >= 0)
        found = {
            "lower_sum": fold(middle) * lower,
            "lower_count": lower,
            "upper_sum": middle * upper,
            "upper_count": upper,
        }
        return {name: each.sum(axis=1) for name, each in found.items()}


class Power(Frozen):
    """The angle times `order`, which takes the symbols off it, with a weight for each length."""

    order: int
    weights: tuple[float, ...]

    @property
    def angle_bits(self) -> int:
        """Those of the angle that are left."""
        return ANGLE_BITS - (self.order.bit_length() - 1)

    @property
    def table(self) -> Ints:
        """The polar table's square grid favours some angles at each length, which would put a line
        at the tuning itself. So each length's entries lose their mean over its cells."""
        steps = 1 << self.angle_bits
        turning = np.exp(2j * np.pi * (np.arange(steps) + 0.5) / steps)
        angles = [QUADRANT_ANGLES ^ mirror for mirror in (0, TURN // 2 - 1, TURN - 1, TURN // 2)]
        leaning = np.bincount(LENGTHS, turning[np.array(angles) % steps].real.mean(axis=0))
        entries = turning - (leaning / np.bincount(LENGTHS))[:, None]
        return as_pairs(np.array(self.weights)[:, None] * entries)

    def raised(self, length: Ints, angle: Ints) -> Ints:
        cell = length << self.angle_bits | angle % (1 << self.angle_bits)
        return np.take(self.table, cell, axis=0)


class Line(NamedTuple, Generic[Number]):
    """The strongest within reach, in one power's spectrum."""

    position: Number
    """The number of its bin, from the first that is scanned."""
    below: Number
    peak: Number
    above: Number
    near: Number
    """The sum of the bins within `SKIRT` of it, and of itself."""
    rival: Number
    """The highest other local maximum."""
    total: Number


SKIRT = 16
TWIDDLE_BITS = 4


class LineSearch(Frozen):
    """A DFT of block sums, at every half bin, and its strongest line near zero.

    Each term is a block's length times a cosine of 2**TWIDDLE_BITS phases, from a small table.
    """

    block: int
    blocks: int
    block_shift: int
    reach: int
    """In half bins, either side of zero. The scan goes `SKIRT` further."""
    shift: int
    """Bits that the DFT's sums lose."""

    @property
    def bins(self) -> int:
        return 2 * (self.reach + SKIRT) + 1

    @property
    def phase_bits(self) -> int:
        return max(self.blocks.bit_length(), ANGLE_BITS)

    @property
    def phase_step(self) -> int:
        """From each block to the next, for each half bin."""
        return (1 << self.phase_bits) // (2 * self.blocks)

    @property
    def table(self) -> Ints:
        return rectangular(np.arange(1 << SIZE_BITS) + 0.49, 1 << TWIDDLE_BITS)

    @property
    def max_height(self) -> int:
        return (self.blocks * 17 >> self.shift) * 9 // 8

    def heights(self, raised: Ints) -> Ints:
        sums = raised.reshape(-1, self.blocks, self.block, 2).sum(axis=2)
        length, angle = saturated_polar(sums, self.block_shift)
        steps = _twiddles(self)
        # Each block picks a row of terms, one for each bin. Both rails go through in one word.
        packed = (self.table @ [1, 1 << 16]).astype(np.int32)
        rows, total = (
            (length << TWIDDLE_BITS).astype(np.uint8),
            np.zeros((len(sums), self.bins), np.int32),
        )
        for block in range(self.blocks):
            total += packed.take(steps[angle[:, block], block] | rows[:, block, None])
        real = total.astype(np.int16).astype(np.int64)
        sizes = fold(real) >> self.shift, fold(total - real >> 16) >> self.shift
        larger, smaller = np.maximum(*sizes), np.minimum(*sizes)
        # The length, to within 3%.
        return np.maximum(larger, larger - (larger >> 3) + (smaller >> 1))

    def strongest(self, heights: Ints) -> Line[Ints]:
        rows, middle = np.arange(len(heights)), heights[:, 1:-1]
        tops = np.pad(
            middle * ((middle > heights[:, :-2]) & (middle >= heights[:, 2:])), ((0, 0), (1, 1))
        )
        tops[:, :SKIRT] = tops[:, -SKIRT:] = 0
        place = SKIRT + tops[:, SKIRT:-SKIRT].argmax(axis=1)
        peak, tops[rows, place] = tops[rows, place], 0
        near = heights[rows[:, None], place[:, None] + np.arange(-SKIRT, SKIRT + 1)].sum(axis=1)
        below, above = (heights[rows, place + side] for side in (-1, 1))
        return Line(place, below, peak, above, near, tops.max(axis=1), heights.sum(axis=1))


@functools.lru_cache(maxsize=2)
def _twiddles(search: LineSearch) -> NDArray[np.uint8]:
    """The step of the table for each angle, block and bin."""
    bits, bins = search.phase_bits, np.arange(search.bins) - search.reach - SKIRT
    turning = search.phase_step * np.outer(np.arange(search.blocks), bins)
    phases = (np.arange(TURN)[:, None, None] << bits - ANGLE_BITS) - turning
    return (phases >> bits - TWIDDLE_BITS & (1 << TWIDDLE_BITS) - 1).astype(np.uint8)

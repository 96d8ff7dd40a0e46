"""A spectral core's work on samples, a frame at a time."""

import functools
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.integers import fold
from ...fixed.kernel import Kernel
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from .polar import (
    ANGLE_BITS,
    LENGTHS,
    QUADRANT_ANGLES,
    SIZE_BITS,
    TURN,
    as_pairs,
    looked_up,
    rectangular,
    saturated_polar,
)

Number = TypeVar("Number")


def advance_of(k: Kernel, angle: Value, lag: int) -> Value:
    """Of the phase, over `lag` samples. It is signed, and angles before the frame count as 0."""
    return op.wrapped(angle - k.delayed(angle, lag), ANGLE_BITS)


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

    def emit_sums(self, k: Kernel, angle: Value) -> None:
        for lag in self.lags:
            terms = looked_up(self.table, (advance_of(k, angle, lag) & TURN - 1) >> 1)
            for rail, term in zip(("re", "im"), terms, strict=True):
                k.emit(f"{rail}_{lag}", k.frame_sum(term), self.shift)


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

    @stage("mixer")
    def mixed(self, k: Kernel, level: Value, angle: Value, tuning: Value) -> list[Value]:
        """I and Q. `level` has had its gain."""
        bits = self.tuning_bits
        phase = k.ramp(as_value(0), tuning & (1 << bits) - 1, bits, bits - ANGLE_BITS)[0]
        row = op.clip(level, 0, len(self.lengths) - 1)
        return looked_up(self.table, (row << ANGLE_BITS) + (angle - phase & TURN - 1))

    @stage("filter")
    def filtered(self, k: Kernel, mixed: list[Value]) -> tuple[Value, Value]:
        """Its length and angle."""
        return saturated_polar([k.moving_sum(rail, self.taps) for rail in mixed], self.shift)


def roughness(k: Kernel, mixed: list[Value]) -> dict[str, Value]:
    """A second difference leaves little of the signal, and so shows the noise beside it."""
    steps = (rail - k.delayed(rail, 1) for rail in mixed)
    rough = [step - k.delayed(step, 1) for step in steps]
    return {
        "rough": op.fold(rough[0]) + op.fold(rough[1]),
        "size": op.fold(mixed[0]) + op.fold(mixed[1]),
    }


USUAL_LENGTH = 7
SQUARES = tuple(min((length - USUAL_LENGTH) ** 2, 63) for length in range(1 << SIZE_BITS))
"""Their sum and that of the lengths say whether the envelope is constant."""


def strong_advance(k: Kernel, length: Value, advance: Value, lag: int) -> Value:
    """The advances around samples of the usual length or more.

    Their sum says what is left of the offset. Most of the lags' error comes from where the signal
    passes near zero, by one side or the other, and this leaves those samples out.
    """
    is_strong = op.select(length < USUAL_LENGTH, 0, -1)
    return k.delayed(is_strong, (lag + 1) // 2) & advance


class TwoTones(Frozen):
    """FSK's two clusters of phase advance, from the samples that are clear of a change of tone."""

    gap: int
    """An advance counts if those so far before it and after it have its sign."""
    warm_up: int = 0
    """None counts among a frame's first samples, while the filter and the delays fill."""
    square_bits: int = 0
    """The sum of the advances' squares, which saturate at this, shows how wide the clusters are."""

    def terms(self, k: Kernel, advance: Value) -> dict[str, Value]:
        middle = k.delayed(advance, self.gap)
        signs = [one >> ANGLE_BITS - 1 for one in (advance, middle)]
        earliest = k.delayed(signs[1], self.gap)
        lower, upper = signs[0] & signs[1] & earliest, (signs[0] | signs[1] | earliest) ^ -1
        if self.warm_up:
            is_warm = k.delayed(signs[0] | -1, self.warm_up)
            lower, upper = lower & is_warm, upper & is_warm
        terms = {
            "lower_sum": lower & (middle ^ -1) & TURN // 2 - 1,
            "lower_count": lower & 1,
            "upper_sum": upper & middle & TURN // 2 - 1,
            "upper_count": upper & 1,
        }
        if self.square_bits:
            squares = [min(size**2, 2**self.square_bits - 1) for size in range(TURN // 2)]
            table = [0] * TURN + squares + squares[::-1]
            terms["advance_squares"] = op.lookup(table, (lower | upper) & TURN | middle & TURN - 1)
        return terms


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

    def raised(self, length: Value, angle: Value) -> list[Value]:
        bits = self.angle_bits
        return looked_up(self.table, (length << bits) + (angle & (1 << bits) - 1))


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

    def heights(self, length: Ints, angle: Ints) -> Ints:
        """From each frame's blocks in polar form."""
        steps = _twiddles(self)
        # Each block picks a row of terms, one for each bin. Both rails go through in one word.
        packed = (self.table @ [1, 1 << 16]).astype(np.int32)
        rows, total = (
            (length << TWIDDLE_BITS).astype(np.uint8),
            np.zeros((len(length), self.bins), np.int32),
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

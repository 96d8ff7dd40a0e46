"""What a loop over a frame's samples carries along: phase accumulators and sums of blocks."""

import itertools

from ...model.fixed.spans import sum_span, union
from ...model.fixed.values import BlockSums, Ramp
from . import routines
from .assembler import Assembler
from .cells import Cell


class PhaseAccumulator:
    """A `Ramp` in two words, so that reading its upper part takes no shift."""

    def __init__(self, p: Assembler, ramp: Ramp, *operands: Cell) -> None:
        self._p, self._limits = p, (1 << ramp.bits - ramp.low_bits, 1 << ramp.low_bits)
        # Each is a step behind, so that it holds the first sample's value after advancing.
        behind, half = [operands[-1]], 1 << ramp.bits - 1
        for value in operands[-2::-1]:
            routines.wrapped(p.load(value).subtract(behind[0]).subtract(half), ramp.bits)
            behind.insert(0, p.add(half).keep())
        self._words = [self._split(value, ramp.low_bits) for value in behind]

    def _split(self, value: Cell, low_bits: int) -> list[Cell]:
        p, words = self._p, [self._p.variable(0, 2 * limit - 1) for limit in self._limits]
        upper, lower = self._reduced(words)
        p.load(value).halve(low_bits).store(upper)
        routines.weighted_sum(p, [(1, value), (-1 << low_bits, upper)]).store_known(lower)
        return words

    def _reduced(self, words: list[Cell]) -> list[Cell]:
        return [word.known_within(0, n - 1) for word, n in zip(words, self._limits, strict=True)]

    def advance(self) -> list[Cell]:
        """The upper and lower parts."""
        p, limits = self._p, self._limits
        for words, following in itertools.pairwise(self._words):
            (upper, lower), reduced, steps = words, self._reduced(words), self._reduced(following)
            if has_fraction := limits[1] > 1:
                p.load(reduced[1]).add(steps[1]).store(lower)
                p.subtract(limits[1]).complement().fold().store_if_folded(lower)
            p.load(reduced[0]).add(steps[0]).store(upper)
            if has_fraction:
                p.add(1).store_if_folded(upper)
            p.load(upper).subtract(limits[0]).complement().fold().store_if_folded(upper)
        return self._reduced(self._words[0])


class BlockAccumulator:
    """`BlockSums`, as an array that is filled a run at a time."""

    def __init__(self, p: Assembler, sums: BlockSums, runs: int) -> None:
        self._p, self._sums, self._runs = p, sums, runs
        self._term = union(sums.operands[0].span, (0, 0))
        self._span = union(sums.span, (0, 0))
        self._array = p.variable(*self._span, runs)
        self._plain = p.variable(*sum_span([(sums.length, self._term)]))
        if sums.order == 2:
            self._falling, self._rising = p.variable(*self._span), p.variable(*self._span)
            p.load(0).store(self._rising)

    def block(self, number: int) -> Cell:
        return self._array[number + self._sums.order - 1]

    def start_run(self) -> None:
        self._p.load(0).store(self._plain)
        if self._sums.order == 2:
            self._p.store(self._falling)

    def add(self) -> None:
        """The accumulator's value. Summing the sum weighs a run's first sample the most."""
        self._p.add(self._plain).store_known(self._plain)
        if self._sums.order == 2:
            self._p.add(self._falling).store_known(self._falling)

    def end_run(self, counter: Cell) -> None:
        p = self._p
        slot = self._array.via(p.load(counter).add(self._array.address + self._runs).keep())
        if self._sums.order == 1:
            p.load(self._plain).store(slot)
            return
        p.load(self._falling).add(self._rising).store_known(slot)
        routines.weighted_sum(p, [(self._sums.length, self._plain), (-1, self._falling)])
        p.store_known(self._rising)

"""A kernel's work on samples, as a pipeline that goes over one frame at a sample a clock."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from amaranth import Mux, Signal

from ...model.arrays import Ints
from ...model.fixed.graph import with_operands
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import RAILS
from ...model.fixed.spans import Span, sum_span, union
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    Angle,
    BlockSums,
    Claim,
    Constant,
    Input,
    Lookup,
    Product,
    Ramp,
    RampFraction,
    Rate,
    Sum,
    Value,
)
from . import arithmetic as a
from .booth import times_table
from .operations import operation
from .schedule import FOREVER, Schedule, Timed

# What follows from an index of up to so many values may become one table.
LONGEST_MERGED_TABLE = 512

Reader = Callable[[int], Sequence[Timed]]
"""Gives a stream for each rail, of the samples that count, from about the time that it is told."""


class Loop:
    """Oscillators, tables, products and sums for `count` samples on consecutive clocks.

    `given` finds the frame's own values that go in, such as a frequency. The samples are read
    only once all that does not depend on them is under way, so that they wait in no registers.
    """

    def __init__(
        self, s: Schedule, count: int, given: Callable[[Value], Timed], read: Reader
    ) -> None:
        self._s, self._count, self._given, self._read = s, count, given, read
        self._built: dict[Value, list[Timed]] = {}
        self._tables: dict[Value, tuple[Value, Ints]] = {}
        self._multiples: dict[Value, tuple[Value, Value | None, Ints]] = {}
        """Those that are exactly another value times a column, with the column's index if any."""
        self._ready = 0

    def sums(self, totals: Sequence[Value]) -> dict[Value, list[Timed]]:
        """Each `FrameSum` as one value, and each `BlockSums` as one for each block."""
        terms, count = self.terms(totals), self._count
        shapes = [(t.length, t.order) if isinstance(t, BlockSums) else (count, 1) for t in totals]
        first = min(term.start for term in terms)
        ends = {length: self._s.every(length, first) for length, _ in shapes}
        found = {}
        for total, term, (length, order) in zip(totals, terms, shapes, strict=True):
            with stage(total.stage):
                found[total] = self._blocks(term, total.span, length, order, ends[length])
        return found

    def terms(self, totals: Sequence[Value]) -> list[Timed]:
        """What each total adds up, as a stream."""
        order = with_operands([t.operands[0] for t in totals], lambda v: v.rate == Rate.SAMPLE)
        heard: dict[Value, None] = {}
        for value in order:
            if value.rate != Rate.SAMPLE:
                is_constant = isinstance(value, Constant)
                timed = Timed.constant(value.span[0]) if is_constant else self._given(value)
                self._built[value], self._ready = [timed], max(self._ready, timed.start)
            elif isinstance(value, Input) or not heard.keys().isdisjoint(value.operands):
                heard[value] = None
                self._note_multiple(value)
            else:
                self._tabulate(value)
        met = (one for v in heard if v not in self._multiples for one in v.operands)
        unheard = [self._timed(one) for one in met if one not in heard]
        rails = self._read(max((one.start for one in unheard), default=0))
        for value in heard:
            if isinstance(value, Input):
                self._built[value] = [rails[RAILS.index(value.name)].known_within(*value.span)]
        return [self._streamed(self._timed(t.operands[0]), rails[0].start) for t in totals]

    def _tabulate(self, value: Value) -> None:
        """Note a value that follows from an oscillator's index alone, with all that it can be."""
        known = [self._tables.get(operand) for operand in value.operands]
        columns = [one[1] for one in known if one]
        if isinstance(value, Ramp) and value.span[1] < LONGEST_MERGED_TABLE:
            self._tables[value] = value, np.arange(value.span[1] + 1)
        elif known and known[0] and all(one and one[0] is known[0][0] for one in known):
            if isinstance(value, Sum):
                column = np.array(value.weights) @ columns + value.constant >> value.shift
            elif isinstance(value, Lookup | Claim):
                column = (
                    np.take(value.table, columns[0], mode="clip")
                    if isinstance(value, Lookup)
                    else columns[0]
                )
            else:
                return
            self._tables[value] = known[0][0], column

    def _note_multiple(self, value: Value) -> None:
        """A mixer's product is written so that a sequencer can do it. Here it is one multiplier."""
        if (
            isinstance(value, Sum)
            and len(value.operands) == 1
            and not (value.shift or value.constant)
        ):
            base, index, column = self._multiple(value.operands[0])
            self._multiples[value] = base, index, column * value.weights[0]
        elif isinstance(value, Product) and value.operands[1] in self._tables:
            base, index, column = self._multiple(value.operands[0])
            if index is None and not column % (1 << value.bits):
                index, factors = self._tables[value.operands[1]]
                self._multiples[value] = base, index, factors * column >> value.bits

    def _multiple(self, value: Value) -> tuple[Value, Value | None, Ints]:
        return self._multiples.get(value, (value, None, np.ones(1, np.int64)))

    def _mixed(self, value: Sum) -> list[tuple[int, Timed]] | None:
        """Its terms, with all that are multiples of one value merged, if any has a table."""
        merged: dict[Value, tuple[Value | None, Ints]] = {}
        for weight, operand in value.terms:
            base, index, column = self._multiple(operand)
            so_far = merged.get(base, (index, 0 * column))
            if None not in (index, so_far[0]) and index is not so_far[0]:
                return None
            merged[base] = index or so_far[0], so_far[1] + weight * column
        if not all(index for index, _ in merged.values()):
            return None
        return [
            (
                1,
                times_table(
                    self._s, self._timed(base), column.tolist(), self._timed(index or base)
                ),
            )
            for base, (index, column) in merged.items()
        ]

    def _timed(self, value: Value) -> Timed:
        if value not in self._built:
            with stage(value.stage):
                self._built[value] = self._logic(value)
        return self._built[value][0]

    def _logic(self, value: Value) -> list[Timed]:
        if isinstance(value, Ramp):
            return self._ramp(value)
        if value in self._tables:
            index, column = self._tables[value]
            return [a.lookup(self._s, column.tolist(), self._timed(index))]
        if isinstance(value, Sum) and (terms := self._mixed(value)):
            total = a.add(self._s, a.weighted_sum(self._s, terms), value.constant)
            return [total.shifted(-value.shift).known_within(*value.span)]
        if isinstance(value, Product) and value.bits > 1 and _is_doubled(value.operands[0]):
            # A bit that is always 0 would keep the operand's register out of the DSP block.
            operands = *value.operands[0].operands, value.operands[1]
            return self._logic(replace(value, operands=operands, bits=value.bits - 1))
        x = [self._timed(operand) for operand in value.operands]
        if isinstance(value, Angle | RampFraction):
            return self._built[value.operands[0]][1:]
        start = max((one.start for one in x if one.end is None), default=self._ready)
        x = [one if one.end == FOREVER else self._streamed(one, start) for one in x]
        return operation(self._s, value, x)

    def _streamed(self, timed: Timed, start: int) -> Timed:
        return timed if timed.end is None else self._s.as_stream(timed, start, self._count)

    def _ramp(self, ramp: Ramp) -> list[Timed]:
        """A phase accumulator. With a sweep, another accumulator is its step."""
        s, span, time = self._s, (0, (1 << ramp.bits) - 1), self._ready + 2
        *starts, last = map(self._timed, ramp.operands)
        step = s.at(s.kept(last), time, self._count)
        for start in reversed(starts):
            phase = s.register(span)
            s.m.d.sync += phase.eq(Mux(s.tick(time - 1), s.at(start, time - 1), phase + step))
            step = phase
        whole, low = Timed(step, span, time, None), ramp.low_bits
        return [whole.shifted(-low), whole.wired(lambda v: v[:low], (0, (1 << low) - 1))]

    def _blocks(self, term: Timed, span: Span, length: int, order: int, ends: Timed) -> list[Timed]:
        """Integrate and dump. At order 2 that is the middle of a CIC, whose ends wrap."""
        s, bits = self._s, signed_bits(*span)
        word = (-1 << bits - 1, ~(-1 << bits - 1)) if order == 2 else span
        if order == 2:
            integral = s.register(word)
            s.m.d.sync += integral.eq(integral + term.value)
            term = Timed(integral, word, term.start + 1, None)
        word = word if order == 2 else sum_span([(length, union(term.span, (0, 0)))])
        if length == self._count and order == 1 and s.interval > 2 * length:
            return [self._total(term, word, ends).known_within(*span)]
        total, dumped = s.register(word), s.register(word)
        following, dumps = Signal.like(total, name="following"), s.at(ends, term.start)
        # Clearing then takes the flip-flops' own reset pin.
        s.m.d.comb += following.eq(total + term.value)
        s.m.d.sync += total.eq(Mux(dumps | s.tick(term.start - 1), 0, following))
        with s.m.If(dumps):
            s.m.d.sync += dumped.eq(following)
            if order == 2:
                s.m.d.sync += (earlier := s.register(word)).eq(dumped)
        if order == 2:
            later, dumped = dumped, s.register(word)
            s.m.d.sync += dumped.eq(later - earlier)
        block = Timed(dumped, word, 0, 0).known_within(*span)
        first = term.start + order * length + order - 1
        times = range(first, first + (self._count // length - order + 1) * length, length)
        return [Timed(block.value, block.span, time, time + length) for time in times]

    def _total(self, term: Timed, span: Span, ends: Timed) -> Timed:
        """With time to spare before the next frame, a sum can wait in its own register."""
        s, total, adds = self._s, self._s.register(span), Signal(name="adds")
        begins = s.tick(term.start - 1)
        s.m.d.sync += adds.eq(begins | adds & ~s.at(ends, term.start))
        with s.m.If(begins | adds):
            s.m.d.sync += total.eq(Mux(begins, 0, total + term.value))
        return Timed(total, span, term.start + self._count, term.start + s.interval)


def _is_doubled(value: Value) -> bool:
    is_plain = isinstance(value, Sum) and (value.weights, value.constant, value.shift) == (
        (2,),
        0,
        0,
    )
    return is_plain and value.rate == Rate.SAMPLE

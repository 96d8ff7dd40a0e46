"""Stream kernels as logic, which works on samples as they come and keeps no frame."""

import functools
from collections.abc import Sequence

from amaranth import Cat, Const, EnableInserter, Module, Mux, ResetSignal, Signal, signed
from amaranth import Value as Wire
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import Kernel, Output
from ...model.fixed.spans import Span, union
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    BlockSums,
    Constant,
    Delay,
    Input,
    Integral,
    Lookup,
    Minimum,
    Ramp,
    Rate,
    Select,
    Value,
)
from ..lib.stages import earlier, one_by_one, running_sum
from . import arithmetic as a
from .operations import is_negative, operation
from .schedule import Fabric, Schedule, Timed, shape_for


class StreamStage(wiring.Component):
    """A stream kernel at a sample every clock, with any gaps between them.

    `i` has each input by its name, and `last` with a frame's last sample. An input for the frame
    must hold steady through it. `o` has each output for a sample, and `last`. `words` gives those
    for the frame in turn, and `blocks` the decimating sums, `across` at a time. All of it stands
    still while one of the three is behind. Up to `depth` steps of logic share a clock.

    If it `is_prompt`, it has only blocks, far apart, and stands still from the clock after one is
    refused. Its enable then comes straight from a register, which suits a fast clock.
    """

    def __init__(
        self, kernel: Kernel, depth: int = 1, across: int = 1, is_prompt: bool = False
    ) -> None:
        self._kernel, self._depth, self._is_prompt = kernel, depth, is_prompt
        spans, outputs = kernel.output_spans, kernel.outputs
        self._samples = [out for out in outputs if out.value.rate == Rate.SAMPLE]
        self._blocks = [out for out in outputs if isinstance(out.value, BlockSums)]
        self._words = [out for out in outputs if out not in self._samples + self._blocks]

        def sample(fields: dict[str, Span]) -> stream.Signature:
            shapes = {name: shape_for(span) for name, span in fields.items()}
            return stream.Signature(data.StructLayout(shapes | {"last": 1}))

        word, block = (
            signed(signed_bits(*union((0, 0), *(spans[out.name] for out in some))))
            for some in (self._words, self._blocks)
        )
        inputs = (value for value in kernel.graph().order if isinstance(value, Input))
        super().__init__(
            {
                "i": In(sample({value.name: value.span for value in inputs})),
                "o": Out(sample({out.name: spans[out.name] for out in self._samples})),
                "words": Out(stream.Signature(word)),
                "blocks": Out(
                    stream.Signature(data.ArrayLayout(block, across) if across > 1 else block)
                ),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, inner, advance = Module(), Module(), self.i.ready
        m.submodules.steps = EnableInserter(advance)(inner)
        s = Schedule(inner, Const(0), 1, Fabric())
        s.max_depth = self._depth
        logic, stalls = _Logic(m, s, self._kernel, self.i), Const(0)
        if self._words:
            stalls |= logic.offer_words(self._words, self.words)
        if self._blocks:
            stalls |= logic.offer_blocks(self._blocks, self.blocks)
        if self._samples:
            is_there = logic.offer_samples(self._samples, self.o.payload)
            m.d.comb += self.o.valid.eq(is_there & ~stalls)
            stalls |= is_there & ~self.o.ready
        if self._is_prompt:
            stalls = Signal()
            m.d.sync += stalls.eq(self.blocks.valid & ~self.blocks.ready)
        m.d.comb += advance.eq(~stalls)
        return m


class _Logic:
    """Times count from the clock in which a sample is taken. What remembers goes in `m`."""

    def __init__(self, m: Module, s: Schedule, kernel: Kernel, i: stream.Interface) -> None:
        self._m, self._s, self._graph, self._i = m, s, kernel.graph(), i
        self._built: dict[Value, Timed] = {}
        self._is_negative = functools.cache(lambda test: is_negative(s, test, False, self._timed))
        self._valid, self._last = Signal(name="valid"), Signal(name="ends_frame")
        m.d.comb += [self._valid.eq(i.valid), self._last.eq(i.valid & i.payload.last)]

    def offer_samples(self, outputs: Sequence[Output], payload: data.View) -> Wire:
        """It gives whether one is there."""
        found = {out.name: self._settled(out.value).shifted(out.shift) for out in outputs}
        s, time = self._s, max(timed.start for timed in found.values())
        self._m.d.comb += [payload[name].eq(s.at(timed, time)) for name, timed in found.items()]
        self._m.d.comb += payload.last.eq(s.delayed(self._last, time))
        return s.delayed(self._valid, time)

    def offer_words(self, outputs: Sequence[Output], o: stream.Interface) -> Wire:
        """Each is taken as the frame's last sample passes it. It gives when that has to wait."""
        values = (out.value for out in outputs)
        totals = [self._timed(v) if isinstance(v, Input) else self._total(v) for v in values]
        words = [t.value.shift_left(out.shift) for t, out in zip(totals, outputs, strict=True)]
        times = [total.start for total in totals]
        each = [self._moves(self._last, time) for time in times]
        one_by_one(self._m, words, self._moves(self._last, max(times)), o, each)
        return self._s.delayed(self._last, min(times)) & o.valid

    def offer_blocks(self, outputs: Sequence[Output], o: stream.Interface) -> Wire:
        """They must all be of one length and order. It gives when the next has to wait."""
        m, s, sums = self._m, self._s, [out.value for out in outputs]
        [(length, order)] = {(one.length, one.order) for one in sums if isinstance(one, BlockSums)}
        time = max(self._settled(one.operands[0]).start for one in sums)
        ends = self._ends_of_runs(length)
        layout = o.payload.shape()
        shape, across = (
            (layout.elem_shape, layout.length)
            if isinstance(layout, data.ArrayLayout)
            else (layout, 1)
        )
        cells = [Signal(shape, name="block") for _ in outputs]
        for cell, out in zip(cells, outputs, strict=True):
            m.d.comb += cell.eq(self._block(out.value, order, time, ends).shift_left(out.shift))
        rows = [Cat(cells[start : start + across]) for start in range(0, len(cells), across)]
        is_due = s.delayed(ends, time := time + 2 * (order - 1))
        if order == 2:
            # A frame's first run only starts a block.
            has_begun = Signal()
            with m.If(self._moves(ends, time)):
                m.d.sync += has_begun.eq(~s.delayed(self._last, time))
            is_due &= has_begun
        is_last = one_by_one(m, rows, is_due & self._i.ready, o)
        return is_due & o.valid & ~(is_last & o.ready & (length <= len(rows)))

    def _block(self, value: Value, order: int, time: int, ends: Wire) -> Wire:
        """A CIC decimator. Its sums wrap, and emptying the last one stands for a comb."""
        m, s, shape = self._m, self._s, signed(signed_bits(*value.span))
        term = s.at(self._settled(value.operands[0]), time)
        if order == 2:
            integral = running_sum(m, shape, term, self._moves(self._valid, time), Const(0))
            term, time = s.delayed(integral, 1), time + 1
        run = running_sum(m, shape, term, self._moves(self._valid, time), s.delayed(ends, time))
        if order == 1:
            return run
        later, before = earlier(m, s.delayed(run, 1), 1, self._moves(ends, time + 1), Const(0))
        return (later - before)[: shape.width].as_signed()

    def _ends_of_runs(self, length: int) -> Wire:
        """Whether the sample that is on offer is the last of a run."""
        m, place, is_last, ends = self._m, Signal(range(length)), Signal(), Signal(name="ends_run")
        wraps = length.bit_count() == 1
        with m.If(self._moves(self._valid, 0)):
            m.d.sync += place.eq(place + 1 if wraps else Mux(is_last, 0, place + 1))
            m.d.sync += is_last.eq(place == length - 2)
        m.d.comb += ends.eq(self._valid & (place.all() if wraps else is_last))
        return ends

    def _moves(self, mark: Wire, time: int) -> Wire:
        """Whether a sample with this mark leaves that step in this clock."""
        return self._s.delayed(mark, time) & self._i.ready

    def _settled(self, value: Value) -> Timed:
        """Straight from a register."""
        timed = self._timed(value)
        if timed.depth:
            timed = self._built[value] = self._s.registered(lambda v: v, timed.span, timed)
        return timed

    def _total(self, value: Value) -> Timed:
        """Of the frame's samples so far, this one included."""
        term = self._settled(value.operands[0])
        marks = self._moves(self._valid, term.start), self._s.delayed(self._last, term.start)
        total = running_sum(self._m, shape_for(union(value.span, (0, 0))), term.value, *marks)
        return Timed(total, value.span, term.start, None, depth=1)

    def _timed(self, value: Value) -> Timed:
        if value not in self._built:
            with stage(value.stage):
                self._built[value] = self._logic(value)
        return self._built[value]

    def _logic(self, value: Value) -> Timed:
        m, s, operands = self._m, self._s, value.operands
        match value:
            case Constant():
                return Timed.constant(value.number)
            case Input():
                return Timed(self._i.payload[value.name], value.span, 0, None)
            case Integral():
                return self._total(value)
            case Delay():
                x = self._timed(operands[0])
                marks = self._moves(self._valid, x.start), s.delayed(self._last, x.start)
                return Timed(
                    earlier(m, x.value, value.samples, *marks)[-1], value.span, x.start, None
                )
            case Ramp():
                start, step = map(self._timed, operands)
                assert start.is_constant
                phase = Signal(value.bits, reset_less=True, name="phase")
                with m.If(ResetSignal() | self._moves(self._last, step.start)):
                    m.d.sync += phase.eq(start.span[0])
                with m.Elif(self._moves(self._valid, step.start)):
                    m.d.sync += phase.eq(phase + step.value)
                return Timed(phase[value.low_bits :], value.span, step.start, None)
            case Select():
                return a.select(s, self._is_negative(operands[0]), *map(self._timed, operands[1:]))
            case Minimum() if operands[0].span[0] >= 0 and _is_all_ones(operands[1]):
                bits, x = operands[1].span[1].bit_length(), self._timed(operands[0])
                return s.apply(lambda v: v[:bits] | v[bits:].any().replicate(bits), value.span, x)
            case Lookup() if len(value.table) > a.LONGEST_IN_LOGIC:
                return self._from_a_memory(value)
        return operation(s, value, [*map(self._timed, operands)])[0]

    def _from_a_memory(self, value: Lookup) -> Timed:
        """Tables with one index share a memory."""
        [index], rows, places = value.operands, [0] * len(value.table), dict[Value, slice]()
        for one in (user for user in self._graph.users[index] if isinstance(user, Lookup)):
            start = max((place.stop for place in places.values()), default=0)
            bits = shape_for(one.span).width
            rows = [r | e % (1 << bits) << start for r, e in zip(rows, one.table, strict=True)]
            places[one] = slice(start, start + bits)
        row = a.lookup(self._s, rows, self._timed(index))
        for table, place in places.items():
            bits_of = Cat(row.value, Const(0, place.stop))[place]
            entry = bits_of.as_signed() if table.span[0] < 0 else bits_of
            self._built[table] = Timed(entry, table.span, row.start, None, depth=row.depth)
        return self._built[value]


def _is_all_ones(limit: Value) -> bool:
    return isinstance(limit, Constant) and limit.number > 0 and not limit.number & limit.number + 1

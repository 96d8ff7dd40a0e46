"""Kernels as steps for the sequencer.

A value with one user is worked out in the accumulator just when that one wants it. Any other gets
a word of memory.
"""

import abc
from collections.abc import Iterator, Mapping
from contextlib import nullcontext

from ...model.fixed.graph import for_each_sample, with_operands
from ...model.fixed.kernel import Kernel
from ...model.fixed.spans import union
from ...model.fixed.values import (
    Angle,
    AtFrame,
    Block,
    BlockSums,
    Claim,
    Constant,
    Fold,
    FrameBefore,
    FrameSum,
    Input,
    LastFrame,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    Ramp,
    RampFraction,
    Rate,
    ResultBefore,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)
from . import routines
from .assembler import Assembler
from .cells import Cell, Operand
from .passes import BlockAccumulator, PhaseAccumulator
from .steps import Program

# A loop's own steps outweigh those of a shorter division.
MAX_UNROLLED_QUOTIENT = 3
IN_PLACE = (
    Constant,
    Lookup,
    Select,
    Length,
    Angle,
    RampFraction,
    Block,
    RunningSum,
    RunningMinimum,
    RunningMaximum,
)


class FrameSource(abc.ABC):
    """The hand-written steps that feed a kernel."""

    stored: Cell | None = None
    """The first sample that counts, of an array that `measure` leaves whole. A loop needs it."""

    def take_frame(self) -> None:  # noqa: B027
        """Bring a frame's samples into memory."""

    def samples(self) -> Iterator[Cell]:
        """Steps written for each cell that this yields run once for each sample that counts."""
        return iter(())

    @abc.abstractmethod
    def measure(self) -> Mapping[str, Cell]:
        """The kernel's other inputs, for this frame. The samples may be overwritten."""


def write_kernel(p: Assembler, kernel: Kernel, source: FrameSource) -> Program:
    """Finish `p` with the steps of one whole result."""
    return _Writer(p, kernel, source).program()


class _Writer:
    def __init__(self, p: Assembler, kernel: Kernel, source: FrameSource) -> None:
        self._p, self._kernel, self._source, self._graph = p, kernel, source, kernel.graph()
        self._cells: dict[Value, Cell] = {}
        self._sums: dict[Value, Cell] = {}
        """Of what is carried from one sample or frame to the next."""
        self._halves: dict[Value, Cell] = {}
        """A length's angle, or a ramp's fraction."""
        self._blocks: dict[Value, BlockAccumulator] = {}
        self._tables: dict[tuple[int, ...], Cell] = {}

    def program(self) -> Program:
        p, frames = self._p, self._kernel.frames
        for value in self._graph.of_kind(RunningSum, RunningMinimum, RunningMaximum):
            self._start(value)
        with p.repeat(frames) if frames > 1 else nullcontext() as counter:
            self._source.take_frame()
            self._sum_samples()
            measured = self._source.measure()
            for value in self._graph.of_kind(Input):
                if isinstance(value, Input) and value.rate != Rate.SAMPLE:
                    self._cells[value] = measured[value.name].known_within(*value.span)
            self._loop()
            self._frames_from(0, counter)
        return self._finish()

    # From one rate to the next

    def _start(self, value: Value) -> None:
        start = {RunningMinimum: value.span[1], RunningMaximum: value.span[0]}.get(type(value), 0)
        self._sums[value] = self._p.variable(*union(value.span, (start, start)))
        self._p.load(start).store(self._sums[value])

    def _add_to(self, total: Value, term: Value) -> Assembler:
        cell, (low, high) = self._sums[total], union(term.span, (0, 0))
        # It has not yet had its last term.
        so_far = cell.known_within(cell.low - low, cell.high - high)
        return self._load(term).add(so_far).store(cell)

    def _sum_samples(self) -> None:
        """In as few passes as can be: a sum that needs another, such as the mean, waits for it."""
        waiting = [v for v in self._graph.of_kind(FrameSum) if v not in self._graph.varying]
        while waiting:
            needed = with_operands(
                given for total in waiting for given in for_each_sample(total)[1]
            )
            if any(isinstance(value, Input) and value.rate == Rate.FRAME for value in needed):
                raise ValueError("the samples are gone by the time that a frame has been measured")
            first = [total for total in waiting if total in needed]
            self._pass(
                [t for t in first if not set(with_operands(t.operands)) & set(waiting)] or waiting
            )
            waiting = [total for total in waiting if total not in self._cells]

    def _pass(self, totals: list[Value]) -> None:
        targets = [self._target(total) for total in totals]
        for total, target in zip(totals, targets, strict=True):
            for given in for_each_sample(total)[1]:
                self._operand(given)
            if target is total:
                self._start(total)
        known = self._cells
        for sample in self._source.samples():
            self._cells = known | self._sample_cells(sample)
            for total, target in zip(totals, targets, strict=True):
                self._add_to(target, total.operands[0])
        self._cells = known
        for total, target in zip(totals, targets, strict=True):
            known[total] = known[target] = self._sums[target].known_within(*target.span)

    def _loop(self) -> None:
        p, graph = self._p, self._graph
        if not graph.carried:
            return
        coming = {variable: p.variable(*variable.span) for variable in graph.carried}
        for variable, cell in coming.items():
            self._load(variable.operands[0]).store(cell)
        with p.repeat(graph.passes):
            for variable, cell in coming.items():
                self._cells[variable] = p.load(cell).keep()
            self._stored_pass(graph.loop_sums)
            for variable, following in graph.carried.items():
                self._load(following).store(coming[variable])

    def _stored_pass(self, totals: list[Value]) -> None:
        """Over the stored frame, in runs as long as the blocks."""
        p, stored, count = self._p, self._source.stored, self._kernel.frame - self._kernel.skipped
        assert stored is not None
        [length] = {total.length for total in totals if isinstance(total, BlockSums)} or {count}
        runs, each_sample = (
            -(-count // length),
            with_operands(totals, lambda v: v in totals or v.rate == Rate.SAMPLE),
        )
        for given in each_sample:
            if given.rate == Rate.FRAME and given not in totals:
                self._operand(given)
        ramps = {
            v: PhaseAccumulator(p, v, *map(self._cell, v.operands))
            for v in each_sample
            if isinstance(v, Ramp)
        }
        self._blocks |= {
            v: BlockAccumulator(p, v, runs) for v in totals if isinstance(v, BlockSums)
        }
        for total in totals:
            if total not in self._blocks:
                self._start(total)
        stop, known = stored.address + count, self._cells
        pointer = p.variable(stored.address, stop)
        p.load(stored.address).store(pointer)
        with p.repeat(runs) as counter:
            end = routines.at_most(p.load(pointer).add(length), stop).keep()
            for blocks in self._blocks.values():
                blocks.start_run()
            with p.repeat_while_negative():
                self._cells = known | self._sample_cells(stored.via(pointer))
                for ramp, accumulator in ramps.items():
                    self._cells[ramp], self._halves[ramp] = accumulator.advance()
                for total in totals:
                    if total in self._blocks:
                        self._load(total.operands[0])
                        self._blocks[total].add()
                    else:
                        self._add_to(total, total.operands[0])
                p.load(pointer).add(1).store_known(pointer).subtract(end)
            for blocks in self._blocks.values():
                blocks.end_run(counter)
        self._cells = known | {
            v: self._sums[v].known_within(*v.span) for v in totals if v in self._sums
        }

    def _sample_cells(self, sample: Cell) -> dict[Value, Cell]:
        inputs = (value for value in self._graph.of_kind(Input) if value.rate == Rate.SAMPLE)
        return {value: sample.known_within(*value.span) for value in inputs}

    def _target(self, total: Value) -> Value:
        """A frame's sum that only goes into the result's needs no word of its own."""
        user = self._graph.users[total][0]
        return (
            user if isinstance(user, RunningSum) and self._graph.serves_only(total, user) else total
        )

    def _frames_from(self, first: int, counter: Cell | None) -> None:
        p, scope = self._p, (Rate.FRAME, first)
        later = [v for v in self._graph.of_kind(FrameBefore) if v.first_frame == first + 1]
        for value in self._graph.order:
            users = self._graph.users[value]
            if value.scope == scope and any(user and user.scope != scope for user in users):
                self._operand(value)
        for value in self._graph.of_kind(LastFrame):
            if value.operands[0].scope == scope:
                self._cells[value] = self._lasting_cell(value.operands[0])
        for value in self._graph.of_kind(AtFrame):
            if isinstance(value, AtFrame) and value.operands[0].scope == scope and counter:
                source, self._cells[value] = (
                    self._operand(value.operands[0]),
                    p.variable(*value.span),
                )
                p.load(counter).add(self._kernel.frames - value.number - 1).fold()
                p.load(source).store_if_folded(self._cells[value])
        if not later:
            return
        assert counter is not None
        for value in later:
            self._cells[value] = p.variable(*value.span)
        p.load(counter).add(self._kernel.frames - first - 1)
        with p.unless_negative():
            self._frames_from(first + 1, counter)
        for value in later:
            self._load(value.operands[0]).store(self._cells[value])

    def _lasting_cell(self, value: Value) -> Cell:
        """The word of the frame before is overwritten as each frame ends, so that is copied."""
        cell, claimed = self._cell(value), value
        while isinstance(claimed, Claim):
            claimed = claimed.operands[0]
        return self._p.load(cell).keep() if isinstance(claimed, FrameBefore) else cell

    def _finish(self) -> Program:
        p, (first, *others) = self._p, self._kernel.outputs
        lasting = self._graph.of_kind(ResultBefore)
        for value in lasting:
            self._cells[value] = p.state(*value.span)
        for flag, test in self._kernel.flags:
            self._load(test).flag_if_negative(flag)
        for out in others:
            self._load(out.value).put(out.shift)
        if not lasting:
            return self._load(first.value).finish(first.shift)
        word = self._load(first.value).keep()
        following = [self._operand(value.operands[0]) for value in lasting]
        for value, operand in reversed(list(zip(lasting, following, strict=True))):
            p.load(operand).store(self._cells[value])
        return p.load(word).finish(first.shift)

    # Values

    def _operand(self, value: Value) -> Operand:
        """Where it is in memory. Putting it there may use the accumulator."""
        if isinstance(value, Constant):
            return value.number
        if value not in self._cells:
            self._cells[value] = self._in_place(value) or self._compute(value).keep()
        return self._cells[value]

    def _cell(self, value: Value) -> Cell:
        return self._p.cell(self._operand(value))

    def _load(self, value: Value) -> Assembler:
        """Bring it to the accumulator."""
        return (
            self._compute(value) if self._is_fleeting(value) else self._p.load(self._operand(value))
        )

    def _is_fleeting(self, value: Value) -> bool:
        if value in self._cells or isinstance(value, IN_PLACE):
            return False
        if isinstance(value, Claim):
            return len(self._graph.users[value]) == 1 and self._is_fleeting(value.operands[0])
        # A magnitude shares its step with what follows it, so it costs less to redo than to keep.
        is_free = isinstance(value, Fold) and value.operands[0] in self._cells
        return is_free or len(self._graph.users[value]) == 1

    def _in_place(self, value: Value) -> Cell | None:
        """Its word, if working it out gives it one anyway."""
        p, operands = self._p, value.operands
        match value:
            case Claim() if not self._is_fleeting(operands[0]):
                return self._cell(operands[0]).known_within(*value.span)
            case Lookup():
                table = self._table(value.table)
                pointer = self._sum([(1, operands[0])], table.address).keep()
                return table.via(pointer).known_within(*value.span)
            case Select():
                chosen, cell = self._operand(operands[1]), p.variable(*value.span)
                self._load(operands[2]).store(cell)
                self._load(operands[0]).fold().load(chosen).store_if_folded(cell)
                return cell
            case Length():
                real, imaginary = map(self._cell, operands)
                length, *angle = routines.polar(p, value.cordic, real, imaginary, value.radius)
                self._halves |= dict(zip([value], angle, strict=False))
                return length
            case Block():
                return self._blocks[operands[0]].block(value.number).known_within(*value.span)
            case Angle() | RampFraction():
                self._operand(operands[0])
                return self._halves[operands[0]]
            case RunningSum():
                self._add_to(value, operands[0])
                return self._sums[value].known_within(*value.span)
            case RunningMinimum() | RunningMaximum():
                limited = (
                    routines.at_most if isinstance(value, RunningMinimum) else routines.at_least
                )
                limited(self._load(operands[0]), self._sums[value]).store(self._sums[value])
                return self._sums[value]
        return None

    def _table(self, entries: tuple[int, ...]) -> Cell:
        if entries not in self._tables:
            self._tables[entries] = self._p.table(entries)
        return self._tables[entries]

    def _compute(self, value: Value) -> Assembler:
        p, operands = self._p, value.operands
        match value:
            case Sum():
                self._sum(value.terms, value.constant, value.shift)
            case Claim():
                self._load(operands[0])
            case Fold():
                self._load(operands[0]).magnitude()
            case WithSign():
                folded = self._operand(operands[1])
                self._load(operands[0]).fold().load(folded).unfold()
            case Minimum() | Maximum():
                limited = routines.at_most if isinstance(value, Minimum) else routines.at_least
                limit = self._operand(operands[1])
                limited(self._load(operands[0]), limit)
            case Product():
                p.multiply(self._cell(operands[0]), self._cell(operands[1]), value.bits)
            case Quotient():
                numerator, denominator = self._operand(operands[0]), self._cell(operands[1])
                unrolled = value.bits <= MAX_UNROLLED_QUOTIENT
                routines.proper_fraction(p, numerator, denominator, value.bits, unrolled)
            case Wrapped():
                routines.wrapped(self._load(operands[0]), value.bits)
            case _:
                raise TypeError(f"the sequencer has no steps for {type(value).__name__}")
        return p.known_within(*value.span)

    def _sum(self, terms: list[tuple[int, Value]], constant: int, shift: int = 0) -> Assembler:
        if any(abs(weight) != 1 for weight, _ in terms):
            inside = constant % (1 << shift)
            cells = [(weight, self._cell(value)) for weight, value in terms]
            p = routines.weighted_sum(
                self._p, cells + ([(1, self._p.cell(inside))] if inside else []), shift
            )
            return p.add(constant >> shift) if constant >> shift else p
        # The first term is the only one that need not pass through memory.
        (sign, first), *rest = sorted(terms, key=lambda t: (not self._is_fleeting(t[1]), -t[0]))
        operands = [(weight, self._operand(value)) for weight, value in rest]
        p = self._load(first)
        if sign < 0:
            p, constant = p.complement(), constant + 1
        routines.add_all(p, operands)
        return (p.add(constant) if constant else p).halve(shift)

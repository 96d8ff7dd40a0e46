"""Kernels as programs for the sequencer: the loops over samples and frames, and the result."""

import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext

from ...model.fixed.graph import for_each_sample, with_operands
from ...model.fixed.kernel import RAILS, Kernel
from ...model.fixed.spans import Span, union
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    AtFrame,
    BlockSums,
    Claim,
    FrameBefore,
    FrameSum,
    Input,
    LastFrame,
    Ramp,
    Rate,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Value,
)
from . import routines
from .assembler import Assembler, assemble
from .cells import Cell
from .expressions import ValueWriter
from .passes import BlockAccumulator, PhaseAccumulator
from .steps import Program


class FrameSource(abc.ABC):
    """The hand-written steps that feed a kernel."""

    stored: Sequence[Cell] = ()
    """For each rail, the first sample that counts, of an array that `measure` leaves whole."""

    def take_frame(self) -> None:  # noqa: B027
        """Bring a frame's samples into memory."""

    def arrivals(self) -> Sequence[Cell]:
        """The words that `take_frame` fills, in their order."""
        return ()

    def samples(self) -> Iterator[list[Cell]]:
        """Each sample that counts, as a cell for each rail. The steps for one may be in a loop."""
        return iter(())

    @abc.abstractmethod
    def measure(self) -> Mapping[str, Cell]:
        """The kernel's other inputs, for this frame. The samples may be overwritten."""


class Words(FrameSource):
    """Inputs that logic has measured, which come as one word each."""

    def __init__(self, p: Assembler, spans: Mapping[str, Span]) -> None:
        self._p, self._spans = p, spans

    @stage("input")
    def measure(self) -> dict[str, Cell]:
        cells = {name: self._p.variable(*span) for name, span in self._spans.items()}
        for cell in cells.values():
            self._p.take(cell)
        return cells


def write_kernel(
    p: Assembler, kernel: Kernel, source: FrameSource, has_inbox: bool = False
) -> Program:
    """Finish `p` with the steps of one whole result."""
    return KernelWriter(p, kernel, source, has_inbox).program()


def program_for(kernel: Kernel, spans: Mapping[str, Span]) -> Program:
    """For inputs that all come as words, to a sequencer that has no clocks to spare."""
    return assemble(lambda p: write_kernel(p, kernel, Words(p, spans)), is_hurried=True)


class KernelWriter(ValueWriter):
    def __init__(
        self, p: Assembler, kernel: Kernel, source: FrameSource, has_inbox: bool = False
    ) -> None:
        super().__init__(p, kernel.graph())
        self._kernel, self._source, self._has_inbox = kernel, source, has_inbox

    def program(self) -> Program:
        self._over_the_frames(self._new_frame)
        return self._finish()

    def as_a_routine(self) -> tuple[list[Cell], dict[int, Cell]]:
        """Within another program. It gives the result's words, and 1 or 0 for each flag."""
        self._over_the_frames(self._new_frame)
        p, flags = self._p, dict[int, Cell]()
        for flag, test in self._kernel.flags:
            if flag not in flags:
                flags[flag] = p.variable(0, 1)
                p.load(0).store(flags[flag])
            self._load(test).fold().load(1).store_if_folded(flags[flag])
        return [self._cell(out.value) for out in self._kernel.outputs], flags

    @stage("loop over frames")
    def _over_the_frames(self, bring_frame: Callable[[], None]) -> None:
        p, frames = self._p, self._kernel.frames
        for value in self._graph.of_kind(RunningSum, RunningMinimum, RunningMaximum):
            self._start(value)
        with p.repeat(frames) if frames > 1 else nullcontext() as counter:
            bring_frame()
            self._frames_from(0, counter)

    def _new_frame(self) -> None:
        with stage("input"):
            if self._has_inbox:
                self._p.swap_banks(self._source.arrivals())
            else:
                self._source.take_frame()
        self._sum_samples()
        measured = self._source.measure()
        for value in self._graph.of_kind(Input):
            if isinstance(value, Input) and value.rate != Rate.SAMPLE:
                self._cells[value] = measured[value.name].known_within(*value.span)
        self._loop()

    def _start(self, value: Value) -> None:
        start = {RunningMinimum: value.span[1], RunningMaximum: value.span[0]}.get(type(value), 0)
        self._sums[value] = self._p.variable(*union(value.span, (start, start)))
        self._p.load(start).store(self._sums[value])

    @stage("loop over samples")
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
            self._cells, self._p.folded_for = known | self._sample_cells(sample), None
            for total, target in zip(totals, targets, strict=True):
                self._add_to(target, total.operands[0])
        self._cells = known
        for total, target in zip(totals, targets, strict=True):
            known[total] = known[target] = self._sums[target].known_within(*target.span)

    @stage("fit")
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

    @stage("loop over samples")
    def _stored_pass(self, totals: list[Value]) -> None:
        """Over the stored frame, in runs as long as the blocks."""
        p, (stored, *others) = self._p, self._source.stored
        count = self._kernel.frame - self._kernel.skipped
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
            with p.repeat_while_negative(length):
                rails = [
                    other.via(p.load(pointer).add(other.address - stored.address).keep())
                    for other in others
                ]
                self._cells = known | self._sample_cells([stored.via(pointer), *rails])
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

    def _sample_cells(self, rails: list[Cell]) -> dict[Value, Cell]:
        return {
            value: rails[RAILS.index(value.name)].known_within(*value.span)
            for value in self._graph.of_kind(Input)
            if isinstance(value, Input) and value.rate == Rate.SAMPLE
        }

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
            if value.scope == scope and any(self._needs_it_kept(user, scope) for user in users):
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

    def _needs_it_kept(self, user: Value | None, scope: tuple[Rate, int]) -> bool:
        return user is not None and user.scope != scope

    def _lasting_cell(self, value: Value) -> Cell:
        """The word of the frame before is overwritten as each frame ends, so that is copied."""
        cell, claimed = self._cell(value), value
        while isinstance(claimed, Claim):
            claimed = claimed.operands[0]
        return self._p.load(cell).keep() if isinstance(claimed, FrameBefore) else cell

    @stage("result")
    def _finish(self) -> Program:
        first, *others = self._kernel.outputs
        for flag, test in self._kernel.flags:
            with stage("flags"):
                self._load(test).flag_if_negative(flag)
        for out in others:
            self._load(out.value).put(out.shift)
        return self._load(first.value).finish(first.shift)

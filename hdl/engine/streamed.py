"""The middle pace: a sequencer for the work on frames, which has one streamed loop beside it."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from amaranth import Cat, EnableInserter, Module, Signal, signed
from amaranth import Value as Wire
from amaranth.hdl import Fragment
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.graph import Graph
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import Kernel
from ...model.fixed.spans import union
from ...model.fixed.stages import stage
from ...model.fixed.values import Block, FrameSum, Rate, Value, as_value
from ..frames.buffer import READ_CLOCKS, FrameBuffer
from ..lib.queues import joined
from ..lib.results import result_stream
from ..lib.tables import chosen_by, table_in_logic
from ..pipeline.schedule import FOREVER, Fabric, Schedule, Timed, shape_for
from ..sequencer import Assembler, Cell, assemble
from ..sequencer.backend import KernelWriter, Words
from ..sequencer.host import host
from ..sequencer.steps import Program
from .cut import (
    Frames,
    first_pass,
    first_sums,
    given_to,
    measured_inputs,
    pass_of,
    rails_of,
    summed,
)

# A job is never started again before it is done.
ONE_AT_A_TIME = 1 << 30
# The loop stands still for this long at each word that it hands over.
HANDOVER_CLOCKS = 2
RELEASE = 0
"""The sequencer sends to this number to free the frame. Then come the jobs, and the registers."""


class Job(NamedTuple):
    """One reading of the frame."""

    outputs: list[tuple[Value, int, Wire]]
    """In the order of their times."""
    start: Signal
    schedule: Schedule


def _passes(graph: Graph) -> list[list[Value]]:
    """After the first."""
    later = (total for total in graph.of_kind(FrameSum) if total not in first_sums(graph))
    return list(map(list, dict.fromkeys(tuple(pass_of(graph, total)) for total in later)))


def _jobs(
    m: Module,
    kernel: Kernel,
    graph: Graph,
    frames: Frames,
    fabric: Fabric,
    word: Wire,
    rewinds: list[Wire],
) -> tuple[list[Job], dict[Value, Signal]]:
    """Each job's logic, and the register for each given value. `rewinds` gains the jobs' pulses."""
    passes, counted = _passes(graph), range(kernel.skipped, kernel.frame)
    given = given_to([total for totals in passes for total in totals])
    registers = {v: Signal(shape_for(v.span), reset_less=True, name="given") for v in given}
    steady = {v: Timed(register, v.span, 0, FOREVER) for v, register in registers.items()}

    def job(name: str, totals: Sequence[Value]) -> Job:
        m.submodules[name] = own = Module()
        s = Schedule(own, start := Signal(name="start"), ONE_AT_A_TIME, fabric)

        def read(time: int, skipped: int = kernel.skipped) -> list[Timed]:
            rewinds.append(s.tick(first := max(time - READ_CLOCKS - skipped, 0)))
            return rails_of(word, frames, first + READ_CLOCKS + skipped)

        if fabric.is_slow and (totals or not frames.measurer):
            s.max_depth = FOREVER
        if totals:
            found = summed(s, graph, totals, len(counted), steady, read)
        else:
            found = first_pass(s, graph, frames, read(0, 0), counted)
        # The sequencer knows that a job has begun only by its first word.
        found, outputs, time = found or {as_value(0): Timed.constant(0)}, [], 1
        for value, timed in sorted(found.items(), key=lambda item: item[1].start):
            outputs.append((value, time := max(time + 1, timed.start), s.at(timed, time)))
        return Job(outputs, start, s)

    return [job("head", []), *(job(f"loop_{n}", some) for n, some in enumerate(passes))], registers


@dataclass(frozen=True)
class StreamedPlan:
    kernel: Kernel
    graph: Graph
    frames: Frames
    fabric: Fabric
    program: Program
    clocks: float
    """For each frame."""


def plan_streamed(
    kernel: Kernel, frames: Frames, fabric: Fabric, has_fast_clock: bool
) -> StreamedPlan:
    m, graph = Module(), kernel.graph()
    word = Signal(frames.rails * signed_bits(*frames.word_span))
    jobs, registers = _jobs(m, kernel, graph, frames, fabric, word, [])
    # Amaranth warns of a module that is never elaborated.
    Fragment.get(m, None)
    orders = [[value for value, *_ in job.outputs] for job in jobs]
    program = assemble(lambda p: _Writer(p, kernel, graph, frames, orders, [*registers]).program())
    runs = [1, *(graph.passes if some == graph.loop_sums else 1 for some in _passes(graph))]
    streamed = sum(
        times * (job.outputs[-1][1] + HANDOVER_CLOCKS * len(job.outputs))
        for times, job in zip(runs, jobs, strict=True)
    )
    if assistant := frames.assistant:
        streamed += max(assistant.clocks + assistant.samples - kernel.frame, 0)
    program = replace(program, has_fast_clock=has_fast_clock)
    return StreamedPlan(
        kernel, graph, frames, fabric, program, program.clocks / kernel.frames + streamed
    )


class _Writer(KernelWriter):
    """Each loop over samples becomes: send its values, start its job, and take its sums."""

    def __init__(
        self,
        p: Assembler,
        kernel: Kernel,
        graph: Graph,
        frames: Frames,
        orders: list[list[Value]],
        given: list[Value],
    ) -> None:
        super().__init__(
            p, kernel, frames.assistant.routine(p) if frames.assistant else Words(p, {})
        )
        self._graph, self._orders, self._passes = graph, orders, _passes(graph)
        self._registers = {value: n for n, value in enumerate(given, 1 + len(orders))}

    def _new_frame(self) -> None:
        self._run(0)
        self._source.take_frame()
        measured = self._source.measure()
        for value in (one for one in measured_inputs(self._graph) if one.name in measured):
            self._cells[value] = measured[value.name].known_within(*value.span)
        for totals in self._passes:
            if totals != self._graph.loop_sums:
                self._stored_pass(totals)
        self._loop()
        self._p.send(RELEASE)

    @stage("streamed loop")
    def _stored_pass(self, totals: list[Value]) -> None:
        for value in given_to(totals):
            self._load(value).send(self._registers[value])
        if totals:
            self._run(1 + self._passes.index(totals))

    @stage("streamed loop")
    def _run(self, job: int) -> None:
        p, arrays = self._p.send(1 + job), dict[Value, Cell]()
        for value in self._orders[job]:
            if isinstance(value, Block):
                [total] = value.operands
                if total not in arrays:
                    blocks = (v.number for v in self._graph.users[total] if isinstance(v, Block))
                    arrays[total] = p.variable(*total.span, max(blocks) + 1)
                self._cells[value] = arrays[total][value.number]
            else:
                self._cells[value] = p.variable(*value.span)
            p.take(self._cells[value])

    def _needs_it_kept(self, user: Value | None, scope: tuple[Rate, int]) -> bool:
        return user is not None and user.rate != Rate.SAMPLE and user.scope != scope


class StreamedEngine(wiring.Component):
    """frame buffer -> head, or the loop -> sequencer, which starts each of them in turn.

    The head measures the frame. The loop goes over it once for each pass, at a sample a clock, and
    stands still while a sum waits for the sequencer. The next frame meanwhile fills a second slot.
    """

    def __init__(self, plan: StreamedPlan, i: stream.Signature) -> None:
        self._plan = plan
        super().__init__({"i": In(i), "o": Out(result_stream(len(plan.kernel.outputs)))})

    def elaborate(self, platform: object) -> Module:
        m, inner, plan, rewinds = Module(), Module(), self._plan, list[Wire]()
        kernel, frames = plan.kernel, plan.frames
        m.submodules.frames = buffer = FrameBuffer(
            self.i.payload.shape(),
            kernel.frame + frames.extra_words,
            2,
            kernel.frames,
            frames.lead_in,
        )
        jobs, registers = _jobs(
            inner, kernel, plan.graph, frames, plan.fabric, buffer.word, rewinds
        )
        word = union(*(value.span for job in jobs for value, *_ in job.outputs))
        assistant = frames.assistant and frames.assistant.component()
        bits = max(signed_bits(*word), len(assistant.o.payload) if assistant else 0)
        handed, taken = (stream.Signature(signed(bits)).create() for _ in range(2))
        sequencer = host(m, "sequencer", plan.program, [(taken, 1)])
        wiring.connect(m, wiring.flipped(self.i), buffer.i)
        wiring.connect(m, sequencer.o, wiring.flipped(self.o))
        m.submodules.streamed = EnableInserter(~handed.valid)(inner)

        bits = (len(jobs) + len(registers)).bit_length()

        def is_sent(number: int) -> Wire:
            return sequencer.sends & (sequencer.sent_to[:bits] == number)

        for number, register in enumerate(registers.values(), 1 + len(jobs)):
            with m.If(is_sent(number)):
                m.d.sync += register.eq(sequencer.sent)
        is_asked, releases = Signal(name="wants_a_frame"), Signal(name="releases")
        starts = is_asked & buffer.waiting.any() & ~releases
        m.d.sync += [is_asked.eq(is_sent(1) | is_asked & ~starts), releases.eq(is_sent(RELEASE))]
        m.d.sync += jobs[0].start.eq(starts)
        m.d.sync += [job.start.eq(is_sent(number)) for number, job in enumerate(jobs[1:], 2)]
        m.d.comb += [
            buffer.advances.eq(~handed.valid),
            buffer.rewinds.eq(Cat(rewinds).any()),
            buffer.releases.eq(releases),
        ]
        runs = _hand_over(m, jobs, handed)
        joined(m, handed, taken)
        if assistant and frames.assistant:
            m.submodules.assistant = assistant
            is_wanted = jobs[0].schedule.during(READ_CLOCKS, frames.assistant.samples)
            given = Wire.cast(assistant.i.payload)
            for n, rail in enumerate(rails_of(buffer.word, frames, 0)):
                m.d.comb += given.word_select(n, len(given) // frames.rails).eq(rail.value)
            m.d.comb += assistant.i.valid.eq(is_wanted & ~handed.valid)
            with m.If(~runs):
                joined(m, assistant.o, taken)
        return m


def _hand_over(m: Module, jobs: list[Job], o: stream.Interface) -> Signal:
    """Offer each job's outputs at their times, which count only while none is on offer.

    It gives whether a job has any still to come.
    """
    events = [event for job in jobs for event in job.outputs]
    sources = {id(wire): wire for *_, wire in events}
    firsts = list(itertools.accumulate((len(job.outputs) for job in jobs), initial=0))
    clock = Signal(range(max(time for _, time, _ in events)), reset_less=True, name="job_clock")
    event, runs = Signal(range(len(events)), reset_less=True, name="event"), Signal(name="job_runs")

    def of_the_event(column: Callable[[int], int]) -> Wire:
        return table_in_logic([column(n) for n in range(len(events))], event)

    with m.If(~o.valid):
        m.d.sync += clock.eq(clock + 1)
        m.d.sync += o.valid.eq(runs & (clock == of_the_event(lambda n: events[n][1] - 1)))
    with m.Elif(o.ready):
        is_last = of_the_event(lambda n: int(n + 1 in firsts))[0]
        m.d.sync += [o.valid.eq(0), event.eq(event + 1), runs.eq(~is_last)]
    for job, first in zip(jobs, firsts, strict=False):
        with m.If(job.start):
            m.d.sync += [clock.eq(1), event.eq(first), runs.eq(1)]
    source = Signal(range(len(sources)), reset_less=True, name="source")
    m.d.sync += source.eq(of_the_event(lambda n: [*sources].index(id(events[n][2]))))
    m.d.comb += o.payload.eq(chosen_by(source, [*sources.values()]))
    return runs

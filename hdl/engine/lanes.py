"""The fast pace: frames overlap, on streamed loops and on lanes that follow a fixed timetable."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial, reduce

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...model.fixed.stages import stage
from ..frames.buffer import READ_CLOCKS, FrameBuffer
from ..lib.results import result_stream
from ..lib.tables import chosen_by
from ..pipeline.machine import offer
from ..pipeline.schedule import Schedule, Timed
from .control import ControlStore
from .cut import rails_of
from .lane import lane
from .lowering import HEAD, RESULT, Pass
from .plan import LanePlan
from .scheduling import FIRST_TIME, Copy
from .tasks import Task, Word
from .units import Wiring

# From an operand's address field to the operand: the rotation, the RAM and a register.
FETCH_CLOCKS = 3
# A frame's slot is free this long after its round has begun and it has been read.
RELEASE_CLOCKS, MAX_SLOTS = 8, 4

Rotator = Callable[[dict[int, int], str], Signal]


class LaneEngine(wiring.Component):
    """frame buffer -> head -> loops, with lanes for all that is done once a frame.

    Time goes in rounds of a fixed length, and a frame may enter at the start of each. Its work is
    spread over several rounds, so the lanes serve several frames at once, as in a VLIW processor
    that runs a software-pipelined loop. The register files rotate by one word each round, which
    keeps the frames apart. Everything but the input stands still while a result waits to be taken,
    or while no frame is under way.
    """

    def __init__(self, plan: LanePlan, i: stream.Signature) -> None:
        self.plan = plan
        super().__init__({"i": In(i), "o": Out(result_stream(len(plan.kernel.outputs)))})

    def elaborate(self, platform: object) -> Module:
        m, plan, interval = Module(), self.plan, self.plan.timetable.interval
        length = plan.kernel.frame + plan.frames.extra_words
        slots = MAX_SLOTS - (interval >= length + RELEASE_CLOCKS)
        m.submodules.frames = buffer = FrameBuffer(
            self.i.payload.shape(), length, slots, plan.kernel.frames, plan.frames.lead_in
        )
        wiring.connect(m, wiring.flipped(self.i), buffer.i)
        inner, advance = Module(), Signal()
        m.submodules.engine = EnableInserter(advance)(inner)
        machine = _Machine(inner, plan, buffer)
        waits = offer(m, self.o, advance, *machine.result())
        machine.finish()
        is_between_rounds = Mux(advance, machine.ends, machine.begins)
        is_idle = is_between_rounds & ~buffer.waiting.any() & ~machine.under_way.any()
        m.d.sync += advance.eq(~waits & ~is_idle)
        m.d.comb += buffer.advances.eq(advance)
        return m


class _Machine:
    def __init__(self, m: Module, plan: LanePlan, buffer: FrameBuffer) -> None:
        self._m, self._plan, self._buffer, self._table = m, plan, buffer, plan.timetable
        table, self._control = plan.timetable, ControlStore(plan.timetable.interval)
        self._clock = Signal(range(table.interval), name="round_clock")
        self.begins, self.ends = Signal(init=1, name="round_begins"), Signal(name="round_ends")
        m.d.sync += self._clock.eq(Mux(self.ends, 0, self._clock + 1))
        m.d.sync += [self.ends.eq(self._clock == table.interval - 2), self.begins.eq(self.ends)]
        self._writers, self._ring_bits = self._rings()
        self._place = Signal(max([1, *self._ring_bits.values()]), name="place")
        """Where the rings keep the sample that the head reads."""
        bits = max(plan.word_bits, len(self._place) + 1)
        self._operands = [
            Signal(signed(bits), reset_less=True, name="operand") for _ in range(table.lanes)
        ]
        self._taps: dict[Copy, tuple[Value, Value, Value]] = {}
        self._sources: dict[Hashable, Value] = {}
        self.under_way = Signal(plan.rounds, name="under_way")
        """For the frame that entered so many rounds ago: whether there was one."""
        self._is_last, self._number = Signal.like(self.under_way), self._admit()

    def _admit(self) -> Value:
        """The number of this round's frame in its result, or `frames` if there is none."""
        m, frames = self._m, self._plan.kernel.frames
        count, number = Signal(range(frames)), Signal(range(frames + 1), reset_less=True)
        self._is_reading = Signal(name="is_reading")
        enters = self._buffer.waiting > self._is_reading
        with m.If(self._buffer.releases):
            m.d.sync += self._is_reading.eq(0)
        with m.If(self.begins):
            m.d.sync += self.under_way.eq(Cat(enters, self.under_way))
            m.d.sync += number.eq(Mux(enters, count, frames))
            self._last_enters = enters & (count == frames - 1)
            with m.If(enters):
                m.d.sync += count.eq(Mux(count == frames - 1, 0, count + 1))
        return number

    def _rings(self) -> tuple[dict[Copy, Copy], dict[Copy, int]]:
        """Each loop has a ring of samples. The latest earlier unit with one pass fills it."""
        plan, interval = self._plan, self._table.interval
        readers = [c for c in self._table.copies if c.unit == HEAD or isinstance(c.unit, Pass)]
        times = {c: [t + plan.units[c.unit][1].read_time for t in c.times] for c in readers}
        times[readers[0]][0] += plan.kernel.skipped
        writers, bits = {}, {}
        for copy in readers[1:]:
            earlier = (c for c in readers if max(times[c]) + READ_CLOCKS < min(times[copy]))
            writers[copy] = max((c for c in earlier if len(times[c]) == 1), key=times.__getitem__)
            rounds, rest = divmod(max(times[copy]) - times[writers[copy]][0], interval)
            words = rounds * plan.kernel.frame + min(rest, plan.kernel.frame) + plan.kernel.skipped
            bits[copy] = words.bit_length()
        return writers, bits

    def _schedule(self, copy: Copy, interval: int, name: str) -> Schedule:
        if copy.unit != HEAD:
            start = self._control.field("start", dict.fromkeys(copy.times, 1))
        else:
            # After a reset the control store's first rows are stale, which the head cannot bear.
            start = self.begins
            for _ in range(FIRST_TIME):
                start, earlier = Signal(name="head_start"), start
                self._m.d.sync += start.eq(earlier)
        self._m.submodules[name] = m = Module()
        return Schedule(m, start, interval, self._plan.fabric)

    def result(self) -> tuple[Schedule, list[Timed], int, Value]:
        """As `offer` takes it."""
        plan, call = self._plan, self._plan.lowering.result
        [copy] = (one for one in self._table.copies if one.unit == RESULT)
        s, bus = (
            self._schedule(copy, self._table.interval, "result"),
            self._operands[copy.lane or 0],
        )
        outputs, time = plan.kernel.outputs, len(call.reads) - 1
        whole = -1 << len(bus) - 1, ~(-1 << len(bus) - 1)
        words = [
            s.hold(Timed(bus, whole, n, n + 1).known_within(*out.value.span)).shifted(out.shift)
            for n, out in enumerate(outputs)
        ]
        flags = Signal(range(2 * max([1, *plan.lowering.flags])), reset_less=True, name="flags")
        for n, flag in enumerate(plan.lowering.flags, len(outputs)):
            with s.m.If(s.tick(n)):
                s.m.d.sync += flags[flag.bit_length() - 1].eq(bus[-1])
        with self._m.If(self.begins):
            self._m.d.sync += self._is_last.eq(Cat(self._last_enters, self._is_last))
        is_due = self._is_last[(copy.times[0] + time - 1) // self._table.interval]
        raised = Timed(flags, (0, (1 << len(flags)) - 1), time + 1, time + 3)
        return s, [*words, raised], time, is_due

    def finish(self) -> None:
        m, plan, table = self._m, self._plan, self._table
        copies = sorted((c for c in table.copies if c.unit != RESULT), key=lambda c: c.times or [0])
        for number, copy in enumerate(one for one in copies if one.times):
            unit, is_loop = plan.units[copy.unit][0], isinstance(copy.unit, Pass)
            name = "head" if copy.unit == HEAD else f"{'loop' if is_loop else 'unit'}_{number}"
            s, bus = self._schedule(copy, unit.interval, name), self._operands[copy.lane or 0]
            read = partial(self._from_a_ring if is_loop else self._from_the_buffer, copy)
            with stage(name):
                outputs = unit.build(s, Wiring(bus, read, self._number, self._place))
            self._sources |= {(copy, key): timed.value for key, timed in outputs.items()}
        for number, operand in enumerate(self._operands):
            tasks = {
                t: at
                for t, (on, at) in table.placed.items()
                if on == number and isinstance(t, Task)
            }
            steps = {at + n: (s, not n) for t, at in tasks.items() for n, s in enumerate(t.steps)}
            bits = max([len(operand), *(task.accumulator_bits for task in tasks)])
            self._sources[number] = lane(
                m,
                self._control,
                operand,
                steps,
                bits,
                plan.digit_bits,
                plan.fabric.dsp,
                f"lane_{number}",
            )[: len(operand)].as_signed()
        self._files()
        self._control.build(m, self._clock)

    def _from_the_buffer(self, copy: Copy, s: Schedule, time: int) -> list[Timed]:
        buffer, plan = self._buffer, self._plan
        length, is_real = plan.kernel.frame + plan.frames.extra_words, Signal(name="is_real")
        s.m.d.comb += [buffer.rewinds.eq(s.tick(0)), buffer.releases.eq(s.tick(length) & is_real)]
        with s.m.If(s.tick(0)):
            s.m.d.sync += is_real.eq(self.under_way[0])
        with self._m.If(s.tick(0) & self.under_way[0]):
            self._m.d.sync += self._is_reading.eq(1)
        writes = s.during(READ_CLOCKS, plan.kernel.frame)
        s.m.d.sync += self._place.eq(self._place + writes)
        self._taps[copy] = buffer.word, self._place, writes
        return rails_of(buffer.word, plan.frames, READ_CLOCKS)

    def _from_a_ring(self, copy: Copy, s: Schedule, time: int) -> list[Timed]:
        kernel, time = self._plan.kernel, max(time, READ_CLOCKS)
        word, address, writes = self._taps[self._writers[copy]]
        s.m.submodules.ring = ring = Memory(
            shape=word.shape(), depth=1 << self._ring_bits[copy], init=[], attrs={"no_rw_check": 1}
        )
        write, read, whole = ring.write_port(), ring.read_port(), (0, (1 << len(address)) - 1)
        pointer, given = s.register(whole), Signal.like(word, reset_less=True, name="sample")
        place = Timed(self._operands[copy.lane or 0][: len(address)], whole, 0, 1)
        first = s.at(place, time - READ_CLOCKS) + kernel.skipped
        s.m.d.sync += pointer.eq(Mux(s.tick(time - READ_CLOCKS), first, pointer + 1))
        s.m.d.sync += given.eq(read.data)
        s.m.d.comb += [write.addr.eq(address), write.data.eq(word), write.en.eq(writes)]
        s.m.d.comb += read.addr.eq(pointer)
        self._taps[copy] = (
            given,
            s.delayed(pointer, 2),
            s.during(time, kernel.frame - kernel.skipped),
        )
        return rails_of(given, self._plan.frames, time)

    def _files(self) -> None:
        """A word that is read k rounds after it is written takes k + 1 places of its file."""
        m, table, control = self._m, self._table, self._control
        reads = [
            (on, at + n, word, (at + n - FETCH_CLOCKS) // table.interval + bool(word.later))
            for task, (on, at) in table.placed.items()
            for n, word in enumerate(task.reads)
            if word
        ]
        born = {word: (write.time + 1) // table.interval for word, write in table.writes.items()}
        last = dict(born)
        for _, _, word, round_ in reads:
            last[word.source] = max(last[word.source], round_)
        base, used = dict[Word, int](), [0] * table.files
        for word, write in table.writes.items():
            base[word] = used[write.file] + 1
            used[write.file] += last[word] - born[word] + 1
        rotation = Signal(range(max(used) + 2), name="rotation")
        with m.If(self.ends):
            m.d.sync += rotation.eq(rotation - 1)

        def rotated(offsets: dict[int, int], name: str) -> Signal:
            address = Signal.like(rotation, reset_less=True, name=name)
            m.d.sync += address.eq(control.field(name, offsets) + rotation)
            return address

        ports = [self._write_port(file, base, rotated) for file in range(table.files)]
        for number, operand in enumerate(self._operands):
            own = [(time, w.source, round_) for on, time, w, round_ in reads if on == number]
            offsets = {t - FETCH_CLOCKS: base[w] + round_ - born[w] for t, w, round_ in own}
            address, given = rotated(offsets, "read_address"), []
            files = sorted({table.writes[word].file for _, word, _ in own}) or [0]
            for file in files:
                m.submodules[f"file_{file}_for_lane_{number}"] = memory = Memory(
                    shape=operand.shape(),
                    depth=1 << len(rotation),
                    init=[],
                    attrs={"no_rw_check": 1},
                )
                write, read = memory.write_port(), memory.read_port()
                m.d.comb += [
                    Cat(write.addr, write.data, write.en).eq(ports[file]),
                    read.addr.eq(address),
                ]
                given.append(read.data)
            choices = {time - 1: files.index(table.writes[word].file) for time, word, _ in own}
            m.d.sync += operand.eq(chosen_by(control.field("file", choices), given))

    def _write_port(self, file: int, base: dict[Word, int], rotated: Rotator) -> Value:
        """The address, the word and the enable. Outputs that share a register are one source."""
        writes = {w: write for w, write in self._table.writes.items() if write.file == file}
        times: dict[int, list[int]] = defaultdict(list)
        sources = {id(value): value for value in (self._sources[w.source] for w in writes.values())}
        for write in writes.values():
            times[id(self._sources[write.source])].append(write.time)
        choices = {time: number for number, key in enumerate(sources) for time in times[key]}
        chosen, word = (
            self._control.field("source", choices),
            Signal.like(self._operands[0], name="written"),
        )
        # Each source is cleared by its flip-flops' own reset, so that choosing one is only an OR.
        gated = [
            Signal(value.shape(), reset_less=True, name="source") for value in sources.values()
        ]
        for number, (held, value) in enumerate(zip(gated, sources.values(), strict=True)):
            self._m.d.sync += held.eq(Mux(chosen == number, value, 0))
        self._m.d.sync += word.eq(reduce(operator.or_, sorted(gated, key=len), Const(0)))
        address = rotated({write.time + 1: base[w] for w, write in writes.items()}, "write_address")
        enable = self._control.field("writes", {write.time + 2: 1 for write in writes.values()})
        return Cat(address, word, enable)

"""Each channel's latest samples, and reading a job's out of them."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..lib.memories import LARGE_BITS, single_port
from ..lib.queues import Fifo, Latch
from .plan import Gathering
from .tally import MIN_ROWS, tagged


class Rings(wiring.Component):
    """A ring buffer for each channel, in one memory, and a queue of the jobs that lie ready.

    Jobs are read out in the order in which they ended, at a sample every two clocks, with zeros for
    what would be from before reset. `job` names the one in hand until `finished`. A channel may
    have one job waiting: the sample that would end another waits too, and so does the input.
    """

    def __init__(self, plan: Gathering, sample: Shape) -> None:
        self._plan, self._sample = plan, sample
        super().__init__(
            {
                "i": In(tagged(plan, sample)),
                "o": Out(stream.Signature(sample)),
                "job": Out(plan.job),
                "is_read": Out(1),
                "finished": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, given = Module(), self._plan, self.i.payload
        jobs = (
            Latch(plan.job) if plan.channels == 1 else Fifo(plan.job, max(plan.channels, MIN_ROWS))
        )
        m.submodules.jobs = jobs
        job = jobs.o.payload
        writes = self.i.valid & self.i.ready
        waiting = Signal(plan.channels)
        m.d.comb += [
            self.i.ready.eq(~(given.ends_job & waiting.bit_select(given.job.channel, 1))),
            jobs.i.payload.eq(given.job),
            jobs.i.valid.eq(writes & given.ends_job),
            self.job.eq(job),
        ]
        # A shift by a channel that is unknown, as before the first clock, would be unknown too.
        ended = Mux(jobs.i.valid, 1 << given.job.channel, 0)
        left = Mux(jobs.o.ready, 1 << job.channel, 0)
        m.d.sync += waiting.eq(waiting & ~left | ended)

        reads = Signal()
        is_coming = Signal()
        is_all_read = Signal()
        slot, is_blank, is_last = self._count(m, job, reads)
        word = self._memory(m, writes, Cat(given.slot, given.job.channel), Cat(slot, job.channel))
        held = Signal(self._sample, reset_less=True)
        was_blank = Signal(reset_less=True)
        has_room = jobs.o.valid & ~is_all_read & ~is_coming & (~self.o.valid | self.o.ready)
        heads = self._header(m, has_room, jobs.o.ready)
        m.d.comb += self.is_read.eq(is_all_read & ~is_coming)
        is_passed_on = self.is_read & job.is_early.any()
        m.d.comb += [
            reads.eq(has_room & ~heads & ~(writes & self._has_one_port)),
            self.o.payload.eq(held),
            jobs.o.ready.eq(self.finished | is_passed_on),
        ]
        m.d.sync += [is_coming.eq(reads), was_blank.eq(is_blank)]
        m.d.sync += is_all_read.eq((is_all_read | reads & is_last) & ~jobs.o.ready)
        m.d.sync += self.o.valid.eq(is_coming | heads | self.o.valid & ~self.o.ready)
        with m.If(is_coming):
            m.d.sync += held.eq(Mux(was_blank, 0, word))
        with m.Elif(heads):
            header = Cat(job.channel, job.is_early.any()).as_signed()
            # For I/Q, the program keeps only the second half.
            m.d.sync += held.eq(header << len(held) // 2 * plan.decimator.is_complex)
        return m

    def _count(self, m: Module, job: Value, reads: Value) -> tuple[Value, Value, Value]:
        """The slot to read, whether it is from before reset, and whether it is the job's last."""
        plan = self._plan
        first = 1 - plan.length if plan.overlaps else 0
        count = Signal(signed(plan.ring_bits + 1) if first else range(plan.length), init=first)
        is_last = ~count[-1] if first else (count & plan.length - 1) == plan.length - 1
        with m.If(reads):
            m.d.sync += count.eq(Mux(is_last, first, count + 1))
        if not plan.overlaps:
            return Cat(count, job.end), Signal(), is_last
        place = job.end + count
        return place[: plan.ring_bits], place[-1] & ~job.has_wrapped, is_last

    def _header(self, m: Module, has_room: Value, leaves: Value) -> Signal:
        """High when a job's header is to go out."""
        heads = Signal()
        has_headed = Signal()
        if self._plan.has_headers:
            m.d.comb += heads.eq(has_room & ~has_headed)
            m.d.sync += has_headed.eq((has_headed | heads) & ~leaves)
        return heads

    @property
    def _has_one_port(self) -> bool:
        """As an iCE40's large RAM does."""
        return (self._plan.channels << self._plan.ring_bits) * self._sample.width >= LARGE_BITS

    def _memory(self, m: Module, writes: Value, target: Value, source: Value) -> Value:
        depth, sample = self._plan.channels << self._plan.ring_bits, self.i.payload.sample
        if self._has_one_port:
            return single_port(m, depth, sample, writes, target, source)
        m.submodules.samples = samples = Memory(
            shape=self._sample, depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        write, read = samples.write_port(), samples.read_port()
        m.d.comb += [write.addr.eq(target), write.data.eq(sample), write.en.eq(writes)]
        m.d.comb += read.addr.eq(source)
        return read.data

"""Keeping count of where each channel has got to."""

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from .plan import Gathering

# With fewer rows than this, Yosys makes a memory of flip-flops and a wide multiplexer.
MIN_ROWS = 32


def tagged(plan: Gathering, sample: Shape) -> stream.Signature:
    """A sample, where it belongs, and the job that it ends, if it ends one."""
    flags = ("is_odd", "is_first", "in_first_block", "ends_block", "ends_job")
    fields = {"sample": sample, "slot": plan.ring_bits, "job": plan.job} | dict.fromkeys(flags, 1)
    return stream.Signature(data.StructLayout(fields))


def counted(count: Value, period: int, counts: Value) -> tuple[Value, Value]:
    """The next value of a count modulo `period`, and whether it has just come round."""
    # No value below the last has all of the last one's ones.
    ends = counts & ((count & period - 1) == period - 1)
    return Mux(ends, 0, count + counts), ends


class Tally(wiring.Component):
    """Tags each transfer from its channel's counts, which are one word of a memory.

    `ratio` transfers make a block, which is one decimated sample. A packet's samples beyond a
    result's are dropped, and a short packet is padded with zeros while the input waits. So is a
    transfer dropped whose channel does not exist. A transfer takes three clocks, and holds `o`
    steady until it is taken. A channel's first takes two more, to clear its word.
    """

    def __init__(self, plan: Gathering, sample: Shape, ratio: int) -> None:
        self._plan, self._ratio = plan, ratio
        super().__init__(
            {
                "i": In(stream.Signature(sample)),
                "channel": In(range(plan.channels)),
                "last": In(1),
                "o": Out(tagged(plan, sample)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, out = Module(), self._plan, self.o.payload
        sample, channel, last = (
            Signal.like(each, reset_less=True, name="held")
            for each in (self.i.payload, self.channel, self.last)
        )
        is_held = Signal()
        is_read = Signal()
        is_padding = Signal(reset_less=True)
        counts, following, is_known, writes = self._counts(m, channel)
        fills = self._advance(m, counts, following)
        is_dropped = counts.is_dropping.any()
        is_done = is_read & is_known & (is_dropped | self.o.ready)
        pads = last & ~fills & ~is_dropped if plan.packets else Const(0)
        m.d.comb += [
            self.i.ready.eq(~is_held),
            self.o.valid.eq(is_read & is_known & ~is_dropped),
            writes.eq(is_done | (is_read & ~is_known)),
            following.is_dropping.eq((is_dropped | fills) & ~last),
            out.sample.eq(sample),
            out.job.channel.eq(channel),
            out.job.is_short.eq(is_padding),
        ]
        m.d.sync += is_read.eq(is_held & ~writes)
        with m.If(is_done & pads):
            m.d.sync += [sample.eq(0), is_padding.eq(1)]
        with m.Elif(is_done):
            m.d.sync += is_held.eq(0)
        with m.If(~is_held):
            m.d.sync += [sample.eq(self.i.payload), channel.eq(self.channel), last.eq(self.last)]
            m.d.sync += [
                is_held.eq(self.i.valid & (self.channel < plan.channels)),
                is_padding.eq(0),
            ]
        return m

    def _counts(self, m: Module, channel: Value) -> tuple[data.View, data.View, Value, Signal]:
        """A channel's word, what to write there, whether it has been cleared, and when to write."""
        plan, decimates = self._plan, int(self._ratio > 1)
        layout = data.StructLayout(
            {
                "in_block": range(self._ratio),
                "in_job": range(plan.step),
                "in_result": range(plan.jobs_per_result),
                "head": plan.job["end"].width,
                "has_wrapped": int(plan.overlaps),
                "results": range(plan.settling_results + 1),
                "has_begun": decimates,
                "has_a_block": decimates,
                "is_dropping": int(plan.packets),
            }
        )
        counts = Signal(layout)
        following = Signal(layout)
        writes = Signal()
        if plan.channels == 1:
            with m.If(writes):
                m.d.sync += counts.eq(following)
            return counts, following, Const(1), writes
        m.submodules.counts = memory = Memory(
            shape=layout.size, depth=max(plan.channels, MIN_ROWS), init=[], attrs={"no_rw_check": 1}
        )
        read, write = memory.read_port(), memory.write_port()
        seen = Signal(plan.channels)
        is_known = Signal(reset_less=True)
        m.d.sync += is_known.eq(seen.bit_select(channel, 1))
        with m.If(writes):
            m.d.sync += seen.eq(seen | 1 << channel)
        m.d.comb += [
            read.addr.eq(channel),
            counts.eq(read.data),
            write.addr.eq(channel),
            write.data.eq(Mux(is_known, following.as_value(), 0)),
            write.en.eq(writes),
        ]
        return counts, following, is_known, writes

    def _advance(self, m: Module, now: data.View, following: data.View) -> Value:
        """Returns whether this sample is a result's last."""
        plan, out = self._plan, self.o.payload
        in_block, ends_block = counted(now.in_block, self._ratio, ~now.is_dropping.any())
        in_job, ends_job = counted(now.in_job, plan.step, ends_block)
        in_result, fills = counted(now.in_result, plan.jobs_per_result, ends_job)
        head = now.head + (ends_block if plan.overlaps else ends_job)
        is_settling = now.results != plan.settling_results
        m.d.comb += [
            following.in_block.eq(in_block),
            following.in_job.eq(in_job),
            following.in_result.eq(in_result),
            following.head.eq(head),
            following.has_wrapped.eq(now.has_wrapped | head[-1]),
            following.results.eq(now.results + (fills & is_settling)),
            following.has_begun.eq(1),
            following.has_a_block.eq(now.has_a_block | ends_block),
            out.slot.eq(now.head if plan.overlaps else Cat(now.in_job, now.head)),
            out.is_odd.eq(now.in_block[:1]),
            out.is_first.eq(~now.has_begun.any()),
            out.in_first_block.eq(~now.has_a_block.any()),
            out.ends_block.eq(ends_block),
            out.ends_job.eq(ends_job),
            out.job.end.eq(now.head),
            out.job.has_wrapped.eq(now.has_wrapped),
            out.job.is_early.eq(~fills),
            out.job.is_settling.eq(is_settling),
        ]
        return fills

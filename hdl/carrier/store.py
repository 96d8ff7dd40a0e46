"""Holding a frame of I/Q until its mean is known."""

from amaranth import Cat, Const, Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...model.carrier.centring import Centring
from ..lib.memories import single_port
from ..lib.stages import running_sum


def pair(bits: int) -> data.ArrayLayout:
    """I, then Q."""
    return data.ArrayLayout(signed(bits), 2)


def folded(value: Value) -> Value:
    """One's complement magnitude, as the model's `fold`, with no register."""
    return value[:-1] ^ value[-1].replicate(len(value) - 1)


def centred_layout(centring: Centring) -> data.StructLayout:
    return data.StructLayout({"iq": pair(centring.bits), "clipped": 1, "repeated": 1, "last": 1})


class FrameStore(wiring.Component):
    """DC removal by blocks, as the model's `Centring`: y = x - mean(x) over each frame.

    x loses `dropped_bits`, and y has `fraction_bits` more below it. Each frame is given `passes`
    times, at a sample every clock, starting 3 clocks after its last sample arrives. `repeated`
    marks the passes after the first, `last` a pass's end, and `clipped` the samples near a rail.

    With one pass the next frame takes each slot just after it is read. With more, it fills a second
    bank. A design with no DC to remove has no memory, and a latency of 1. With `has_one_port`
    the memory suits the UP5K's large RAM, and a frame is given once, at half that rate or less.
    """

    def __init__(self, centring: Centring, passes: int, has_one_port: bool = False) -> None:
        self._centring, self._passes, self._has_one_port = centring, passes, has_one_port
        super().__init__(
            {
                "i": In(stream.Signature(pair(centring.dropped_bits + centring.kept_bits))),
                "o": Out(stream.Signature(centred_layout(centring))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, centring = Module(), self._centring
        advance = ~self.o.valid | self.o.ready
        kept = Signal(pair(centring.kept_bits))
        m.d.comb += kept.eq(Cat(component[centring.dropped_bits :] for component in self.i.payload))
        self._slot = Signal(range(2 * centring.frame))
        complete = Signal()
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += self._slot.eq(self._slot + 1)
            m.d.sync += complete.eq(self._slot[:-1] == centring.frame - 2)
        if centring.removes_dc:
            means = self._means(m, kept, complete)
            replay = self._through_one_port if self._has_one_port else self._replayed
            kept, valid, repeated, last = replay(m, kept, complete, advance)
        else:
            m.d.comb += self.i.ready.eq(advance)
            means, valid, repeated, last = [Const(-1)] * 2, self.i.valid, Const(0), complete
        given = Signal.like(self.o.payload, reset_less=True)
        m.d.comb += self.o.payload.eq(given)
        with m.If(advance):
            m.d.sync += [self.o.valid.eq(valid), given.repeated.eq(repeated), given.last.eq(last)]
            m.d.sync += given.clipped.eq(
                Cat(folded(component)[-centring.rail_bits :].all() for component in kept).any()
            )
            for centred, component, mean in zip(given.iq, kept, means, strict=True):
                if centring.removes_dc and not self._has_one_port:
                    # The mean keeps step with the read port, as the next frame's may be ready.
                    mean, newest = Signal.like(mean, reset_less=True, name="mean"), mean
                    m.d.sync += mean.eq(newest)
                m.d.sync += centred.eq((component << centring.fraction_bits) - ~mean)
        return m

    def _means(self, m: Module, kept: data.View, complete: Value) -> list[Value]:
        """The complement of each."""
        centring, takes, means = self._centring, self.i.valid & self.i.ready, []
        for component in kept:
            shape = signed(len(component) + len(self._slot) - 1)
            total = running_sum(m, shape, component, takes, complete, inverts=True)
            means.append(Signal(signed(centring.bits - 1), reset_less=True, name="newest_mean"))
            with m.If(takes & complete):
                m.d.sync += means[-1].eq(total >> centring.mean_shift)
        return means

    def _through_one_port(
        self, m: Module, kept: data.View, complete: Signal, advance: Value
    ) -> tuple[data.View, Value, Value, Value]:
        """Writes come first. A word that is read is held, as a write spoils the port's output."""
        frame, writes = self._centring.frame, self.i.valid & self.i.ready
        # Their top bits name the bank, and differ while a frame is being read.
        source = Signal.like(self._slot)
        held = Signal.like(kept, reset_less=True)
        is_coming = Signal()
        valid = Signal()
        last = Signal(reset_less=True)
        reading = source[-1] ^ self._slot[-1]
        reads = reading & ~writes & ~is_coming & (~valid | advance)
        word = single_port(m, 2 * frame, kept.as_value(), writes, self._slot, source)
        m.d.comb += self.i.ready.eq(~(complete & (reading | is_coming | valid)))
        m.d.sync += [is_coming.eq(reads), valid.eq(is_coming | valid & ~advance)]
        with m.If(reads):
            m.d.sync += source.eq(source + 1)
        with m.If(is_coming):
            m.d.sync += [held.eq(word), last.eq(~reading)]
        return held, valid, Const(0), last

    def _replayed(
        self, m: Module, kept: data.View, complete: Signal, advance: Value
    ) -> tuple[data.View, Value, Value, Value]:
        frame, banks = self._centring.frame, 1 + (self._passes > 1)
        m.submodules.slots = slots = Memory(
            shape=kept.shape(), depth=banks * frame, init=[], attrs={"no_rw_check": 1}
        )
        write, read = slots.write_port(), slots.read_port()
        # Writing a clock late keeps it off the slot that is being read.
        held, held_slot = (
            Signal.like(each, reset_less=True, name="held") for each in (kept, self._slot)
        )
        m.d.sync += [held.eq(kept), held_slot.eq(self._slot)]
        m.d.sync += write.en.eq(self.i.valid & self.i.ready)

        reading = Signal()
        index = Signal(range(frame))
        turn = Signal(range(self._passes))
        valid = Signal()
        repeated = Signal()
        at_end = Signal()
        last = Signal()
        m.d.comb += [
            write.addr.eq(held_slot),
            write.data.eq(held),
            read.addr.eq(Cat(index, ~self._slot[-1])),
            read.en.eq(advance),
            self.i.ready.eq(~reading | (advance if banks == 1 else ~complete)),
        ]
        with m.If(advance):
            m.d.sync += [valid.eq(reading), repeated.eq(turn.any()), last.eq(at_end)]
            with m.If(reading):
                m.d.sync += [index.eq(index + 1), at_end.eq(index == frame - 2)]
            with m.If(at_end):
                m.d.sync += turn.eq(turn + 1)
                with m.If(turn == self._passes - 1):
                    m.d.sync += [turn.eq(0), reading.eq(0)]
        with m.If(self.i.valid & self.i.ready & complete):
            m.d.sync += reading.eq(1)
        return read.data, valid, repeated, last

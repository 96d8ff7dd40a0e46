"""Whole frames, kept until an engine has gone over them as often as it needs."""

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..lib.tables import table_in_logic

READ_CLOCKS = 3
"""From `rewinds` to a frame's first word."""


class FrameBuffer(wiring.Component):
    """Holds `slots` frames of `length` words. Each run of `frames` follows `lead_in` dropped words.

    It takes a word every clock while a slot is free. `waiting` counts the whole frames. After the
    reader `rewinds`, the oldest one's words come on `word`, one for each clock that `advances`,
    until the reader `releases` its slot. Both count only in a clock that advances.
    """

    def __init__(self, shape: Shape, length: int, slots: int, frames: int, lead_in: int) -> None:
        self._length, self._slots, self._frames, self._lead_in = length, slots, frames, lead_in
        inputs = {name: In(1) for name in ("advances", "rewinds", "releases")}
        outputs = {"word": Out(shape), "waiting": Out(range(slots + 1))}
        super().__init__({"i": In(stream.Signature(shape))} | inputs | outputs)

    def elaborate(self, platform: object) -> Module:
        m, depth = Module(), self._slots * self._length
        m.submodules.samples = memory = Memory(
            shape=self.word.shape(), depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        write, read = memory.write_port(), memory.read_port()
        head, is_last, is_full = Signal(range(depth)), Signal(), Signal()
        takes = self.i.valid & ~is_full
        writes = takes & ~self._is_leading(m, takes, is_last)
        with m.If(writes):
            m.d.sync += head.eq(Mux(head & depth - 1 == depth - 1, 0, head + 1))
            m.d.sync += is_last.eq(head.matches(*range(self._length - 2, depth, self._length)))
        fills, frees = writes & is_last, self.advances & self.releases
        with m.If(fills != frees):
            m.d.sync += self.waiting.eq(self.waiting + Mux(fills, 1, -1))
            m.d.sync += is_full.eq(fills & (self.waiting == self._slots - 1))

        oldest, tail = Signal(range(self._slots)), Signal.like(head, reset_less=True)
        word = Signal.like(self.word, reset_less=True)
        following = Mux(oldest == self._slots - 1, 0, oldest + 1)
        starts = table_in_logic(
            range(0, depth, self._length), Mux(self.releases, following, oldest)
        )
        with m.If(self.advances):
            m.d.sync += [tail.eq(Mux(self.rewinds, starts, tail + 1)), word.eq(read.data)]
            with m.If(self.releases):
                m.d.sync += oldest.eq(following)
        m.d.comb += [
            self.i.ready.eq(~is_full),
            *(write.addr.eq(head), write.data.eq(self.i.payload), write.en.eq(writes)),
            *(read.addr.eq(tail), read.en.eq(self.advances), self.word.eq(word)),
        ]
        return m

    def _is_leading(self, m: Module, takes: Value, is_last: Value) -> Value:
        left = Signal(range(self._lead_in + 1), init=self._lead_in, name="lead_in")
        number = Signal(range(self._frames), name="frame_number")
        with m.If(takes & left.any()):
            m.d.sync += left.eq(left - 1)
        with m.Elif(takes & is_last):
            ends = number == self._frames - 1
            m.d.sync += [number.eq(Mux(ends, 0, number + 1)), left.eq(Mux(ends, self._lead_in, 0))]
        return left.any()

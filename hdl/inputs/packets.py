"""Making every packet exactly one result long."""

from amaranth import Module, Mux, Shape, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class PacketFitter(wiring.Component):
    """Drops what follows a packet's first `length` samples, and pads a shorter one with zeros.

    A sample every clock, with no latency. `last` marks a packet's last sample, and `result_leaves`
    each result that the core gives, of which at most `max_pending` are owed at once. Padding stalls
    the input and waits until every earlier result has left, so `short` belongs to the next result.
    """

    def __init__(self, shape: Shape, length: int, max_pending: int) -> None:
        self._length, self._max_pending = length, max_pending
        super().__init__(
            {
                "i": In(stream.Signature(shape)),
                "last": In(1),
                "o": Out(stream.Signature(shape)),
                "result_leaves": In(1),
                "short": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = Signal(range(self._length))
        fills = Signal()
        pending = Signal(range(self._max_pending + 1))
        padding = Signal()
        dropping = Signal()
        pads = padding & (pending == 0)
        moves = self.o.valid & self.o.ready
        m.d.comb += [
            self.o.payload.eq(Mux(padding, 0, self.i.payload)),
            self.o.valid.eq(pads | (self.i.valid & ~padding & ~dropping)),
            self.i.ready.eq(dropping | (self.o.ready & ~padding)),
        ]
        m.d.sync += [
            pending.eq(pending + (moves & fills) - self.result_leaves),
            self.short.eq(pads | (self.short & ~self.result_leaves)),
        ]
        with m.If(moves):
            m.d.sync += [
                count.eq(Mux(fills, 0, count + 1)),
                fills.eq(count == self._length - 2),
                padding.eq(~fills & (padding | self.last)),
                dropping.eq(fills & ~padding & ~self.last),
            ]
        with m.If(dropping & self.i.valid & self.last):
            m.d.sync += dropping.eq(0)
        return m

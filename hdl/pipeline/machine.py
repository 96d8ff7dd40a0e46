"""The hardware around a kernel's pipeline: its streams, and the stall that stops all of it."""

from collections.abc import Callable, Mapping, Sequence

from amaranth import EnableInserter, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.kernel import Kernel
from ..lib.results import result_stream
from .backend import build_kernel
from .framing import Arrivals, WordFraming, count_arrivals
from .schedule import Fabric, Schedule, Timed


class Pipeline(wiring.Component):
    """Takes an input on every clock, with frames back to back.

    `front` turns inputs into a frame's words, and `measure` makes the kernel's inputs from those.
    A result that is not taken stops everything from the next clock, which is long before the next
    result is due.
    """

    def __init__(
        self,
        front: wiring.Component,
        framing: WordFraming,
        measure: Callable[[Arrivals], Mapping[str, Timed]],
        kernel: Kernel,
        fabric: Fabric,
    ) -> None:
        self._front, self._framing, self._measure = front, framing, measure
        self._kernel, self._fabric = kernel, fabric
        inputs = stream.Signature(front.i.payload.shape())
        super().__init__({"i": In(inputs), "o": Out(result_stream(len(kernel.outputs)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        inner = Module()
        advance = Signal(init=1)
        m.submodules.pipeline = EnableInserter(advance)(inner)
        inner.submodules.front = front = self._front
        arrivals = count_arrivals(inner, front.o, self._framing, self._fabric)
        words, flags = build_kernel(arrivals, self._kernel, self._measure(arrivals))

        s = arrivals.schedule
        time = max(one.start for one in (*words, flags, arrivals.last_frame))
        is_due = s.at(arrivals.last_frame, time)
        m.d.sync += advance.eq(~offer(m, self.o, advance, s, [*words, flags], time, is_due))
        m.d.comb += [
            front.i.payload.eq(self.i.payload),
            front.i.valid.eq(self.i.valid),
            self.i.ready.eq(front.i.ready & advance),
        ]
        return m


def offer(
    m: Module,
    o: stream.Interface,
    advance: Value,
    s: Schedule,
    result: Sequence[Timed],
    time: int,
    is_due: Value,
) -> Value:
    """Put the words and the flags on `o` after `time`. While it gives 1, `advance` must fall."""
    for port, one in zip((*o.payload.words, o.payload.flags), result, strict=True):
        m.d.comb += port.eq(s.at(one, time + 1, lasting=2))
    waits = o.valid & ~o.ready
    m.d.sync += o.valid.eq(advance & s.tick(time) & is_due | waits)
    return waits

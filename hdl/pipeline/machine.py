"""The hardware around a kernel's pipeline: its streams, and the stall that stops all of it."""

from collections.abc import Callable, Mapping

from amaranth import EnableInserter, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.kernel import Kernel
from ..lib.results import result_stream
from .backend import build_kernel
from .framing import Arrivals, WordFraming, count_arrivals
from .schedule import Timed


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
        dsp: bool,
    ) -> None:
        self._front, self._framing, self._measure = front, framing, measure
        self._kernel, self._dsp = kernel, dsp
        inputs = stream.Signature(front.i.payload.shape())
        super().__init__({"i": In(inputs), "o": Out(result_stream(len(kernel.outputs)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        inner = Module()
        advance = Signal(init=1)
        m.submodules.pipeline = EnableInserter(advance)(inner)
        inner.submodules.front = front = self._front
        arrivals = count_arrivals(inner, front.o, self._framing, self._dsp)
        words, flags = build_kernel(arrivals, self._kernel, self._measure(arrivals))

        s, time = arrivals.schedule, max(one.start for one in (*words, flags, arrivals.last_frame))
        for port, one in zip(
            (*self.o.payload.words, self.o.payload.flags), (*words, flags), strict=True
        ):
            m.d.comb += port.eq(s.at(one, time + 1, lasting=2))
        arrives = advance & s.tick(time) & s.at(arrivals.last_frame, time)
        waits = self.o.valid & ~self.o.ready
        m.d.sync += [self.o.valid.eq(arrives | waits), advance.eq(~waits)]
        m.d.comb += [
            front.i.payload.eq(self.i.payload),
            front.i.valid.eq(self.i.valid),
            self.i.ready.eq(front.i.ready & advance),
        ]
        return m

"""The digital half of a comparator's sigma-delta loop."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

SYNCHRONISER = {"ASYNC_REG": "TRUE"}


class ComparatorLoop(wiring.Component):
    """The sampler and one-bit DAC of a first-order sigma-delta loop around an external RC.

    Every `period` clocks, `feedback` takes the value that the asynchronous `sense` had two clocks
    before. `fresh` is high in the first clock of each new bit. The loop cannot be stalled.

    `feedback` is also the synchroniser's second flip-flop: a third would delay the loop, which
    raises its noise.
    """

    def __init__(self, period: int) -> None:
        self._period = period
        super().__init__({"sense": In(1), "feedback": Out(1), "fresh": Out(1)})
        self.feedback.attrs.update(SYNCHRONISER)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sampled = Signal(reset_less=True, attrs=SYNCHRONISER)
        count = Signal(range(self._period))
        decides = Signal()
        is_due = count == self._period - 1
        m.d.sync += [
            sampled.eq(self.sense),
            count.eq(Mux(is_due, 0, count + 1)),
            decides.eq(is_due),
            self.fresh.eq(decides),
        ]
        with m.If(decides):
            m.d.sync += self.feedback.eq(sampled)
        return m

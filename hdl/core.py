"""The top of a core: the AXI4-Stream ports around a queue and the sequencer."""

from amaranth import ClockDomain, Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..model.arrays import signed_bits
from ..model.cores.design import WORD_BITS, Design
from ..model.cores.methods import METHODS
from ..model.signals.converter import sample_range
from ..model.spec import Input
from .queues import Fifo, Latch
from .sequencer import Assembler, Sequencer


class Core(wiring.Component):
    """With `buffered`, a whole frame can arrive while the one before it is worked on."""

    def __init__(self, port: Input, design: Design, buffered: bool) -> None:
        self._port, self._design, self._buffered = port, design, buffered
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis_tdata": In(port.width),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "m_axis_tdata": Out(WORD_BITS),
                "m_axis_tuser": Out(8),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]

        estimator = self._design.estimator
        shift = estimator.sample_shift
        span = [v << shift if shift >= 0 else v >> -shift for v in sample_range(self._port)]
        p = Assembler()
        method = METHODS[estimator.method]
        method.load(method.routine)(p, estimator, span)
        bits = signed_bits(*span)
        queue = Fifo(signed(bits), estimator.frame + 2) if self._buffered else Latch(signed(bits))
        sequencer = Sequencer(p.finish(WORD_BITS - estimator.result_bits), bits)
        m.submodules.queue, m.submodules.sequencer = queue, sequencer
        wiring.connect(m, queue.o, sequencer.i)

        sample = self.s_axis_tdata[: self._port.bits]
        if self._port.encoding == "offset":
            sample = sample ^ (1 << (self._port.bits - 1))
        m.d.comb += [
            queue.i.payload.eq(sample.as_signed().shift_left(shift)),
            queue.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(queue.i.ready & self.aresetn),
            self.m_axis_tdata.eq(sequencer.o.payload.word),
            self.m_axis_tuser.eq(sequencer.o.payload.flags),
            self.m_axis_tlast.eq(1),
            self.m_axis_tvalid.eq(sequencer.o.valid & self.aresetn),
            sequencer.o.ready.eq(self.m_axis_tready),
        ]
        return m

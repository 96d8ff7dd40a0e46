"""The top of a core: its ports around a datapath. AXI names exist only here."""

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.checks.flags import FLAGS_FIELD, Flag
from ...model.core.interface import InputLayout, Interface
from ...model.fixed.kernel import WORD_BITS
from ..carrier.derotator import Derotator
from ..inputs.comparator import ComparatorLoop
from ..inputs.packets import PacketFitter
from ..lib.queues import Latch
from .ports import ports_of, vivado_attributes

# More results than any datapath holds at once.
MAX_PENDING = 127


class Core(wiring.Component):
    """s_axis or comparator loop -> packet fitter -> datapath -> m_axis.

    It adds the flags that no datapath can know: settling, a short packet, and lost results. A
    `Gatherer` knows the first two for each channel. A `corrector` gets each sample too, and each
    result as it leaves.
    """

    def __init__(
        self,
        interface: Interface,
        datapath: wiring.Component,
        corrector: Derotator | None,
    ) -> None:
        self._interface, self._datapath, self._corrector = interface, datapath, corrector
        ports = ports_of(interface)
        super().__init__({port.name: (In if port.is_input else Out)(port.width) for port in ports})
        for port in ports:
            getattr(self, port.name).attrs.update(vivado_attributes(port, interface))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.datapath = datapath = self._datapath
        samples, results = datapath.i, datapath.o
        if self._corrector:
            samples, results = self._correcting(m, self._corrector, samples, results)
        flags = Const(0) if self._interface.is_gathered else self._settling(m, results)
        if loop_clocks := self._interface.input.loop_clocks:
            self._from_comparator(m, samples, loop_clocks)
            results, flags = self._without_waiting(m, results, flags), 0
        else:
            flags |= self._from_axi(m, samples, results)
        m.d.comb += [
            self.m_axis_tdata.eq(results.payload.words),
            self.m_axis_tuser.eq(results.payload.flags | flags),
            *(
                self.m_axis_tdata.word_select(number, WORD_BITS).eq(self.m_axis_tuser)
                for number, field in enumerate(self._interface.fields)
                if field.name == FLAGS_FIELD
            ),
            self.m_axis_tlast.eq(1),
            self.m_axis_tvalid.eq(results.valid & self.aresetn),
            results.ready.eq(self.m_axis_tready),
        ]
        return m

    def _correcting(
        self, m: Module, corrector: Derotator, samples: stream.Interface, results: stream.Interface
    ) -> tuple[stream.Interface, stream.Interface]:
        """The same two streams, which now wait for the corrector as well."""
        m.submodules.corrector = corrector
        port, given = self._interface.input, corrector.o.payload
        both = stream.Signature(samples.payload.shape()).flip().create()
        leaving = results.signature.create()
        for sink in (samples, corrector.i):
            m.d.comb += [sink.payload.eq(both.payload), sink.valid.eq(both.valid & both.ready)]
        for lane, rail in enumerate(given.iq):
            coded = rail if port.encoding == "signed" else _number(port, rail)
            m.d.comb += self.m_iq_axis_tdata.word_select(lane, port.lane_width).eq(coded)
        m.d.comb += [
            both.ready.eq(samples.ready & corrector.i.ready),
            leaving.payload.eq(results.payload),
            leaving.valid.eq(results.valid & corrector.result.ready),
            results.ready.eq(leaving.ready & corrector.result.ready),
            corrector.result.payload.eq(Cat(results.payload.words[0], self.m_axis_tuser)),
            corrector.result.valid.eq(results.valid & leaving.ready),
            self.m_iq_axis_tuser.eq(given.flags),
            self.m_iq_axis_tlast.eq(given.last),
            self.m_iq_axis_tvalid.eq(corrector.o.valid & self.aresetn),
            corrector.o.ready.eq(self.m_iq_axis_tready),
        ]
        return both, leaving

    def _from_axi(self, m: Module, samples: stream.Interface, results: stream.Interface) -> Value:
        """Returns the flag of a short packet."""
        port, flag = self._interface.input, 0
        if port.channels > 1:
            m.d.comb += [
                self._datapath.channel.eq(self.s_axis_tid),
                self._datapath.last.eq(self.s_axis_tlast if port.packets else 0),
                self.m_axis_tid.eq(self._datapath.result_channel),
            ]
        elif port.packets:
            m.submodules.packets = fitter = PacketFitter(
                samples.payload.shape(), self._interface.hop, MAX_PENDING
            )
            wiring.connect(m, fitter.o, samples)
            m.d.comb += fitter.last.eq(self.s_axis_tlast)
            m.d.comb += fitter.result_leaves.eq(results.valid & results.ready)
            samples, flag = fitter.i, Mux(fitter.short, Flag.NO_SIGNAL.value, 0)
        starts = range(0, len(self.s_axis_tdata), port.lane_width)
        word = Cat(_number(port, self.s_axis_tdata[n : n + port.bits]) for n in starts)
        m.d.comb += [
            samples.payload.eq(word),
            samples.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(samples.ready & self.aresetn),
        ]
        return flag

    def _from_comparator(self, m: Module, samples: stream.Interface, period: int) -> None:
        """The build has shown that the datapath is always ready at the loop's rate."""
        m.submodules.loop = loop = ComparatorLoop(period)
        # In the flat Verilog, the port itself is the second flip-flop.
        self.feedback.attrs.update(loop.feedback.attrs)
        m.d.comb += [
            loop.sense.eq(self.sense),
            self.feedback.eq(loop.feedback),
            samples.payload.eq(_plus_or_minus_one(loop.feedback)),
            samples.valid.eq(loop.fresh),
        ]

    def _settling(self, m: Module, results: stream.Interface) -> Value:
        left = Signal(
            range(self._interface.settling_results + 1), init=self._interface.settling_results
        )
        with m.If(results.valid & results.ready & left.any()):
            m.d.sync += left.eq(left - 1)
        return Mux(left.any(), Flag.SETTLING.value, 0)

    def _without_waiting(
        self, m: Module, results: stream.Interface, flags: Value
    ) -> stream.Interface:
        """A result that finds the one before it still waiting is lost, and the next says so."""
        m.submodules.held = held = Latch(results.payload.shape())
        lost = Signal()
        with m.If(results.valid):
            m.d.sync += lost.eq(~held.i.ready)
        m.d.comb += [
            held.i.payload.words.eq(results.payload.words),
            held.i.payload.flags.eq(results.payload.flags | flags | Mux(lost, Flag.LOST.value, 0)),
            held.i.valid.eq(results.valid),
            results.ready.eq(1),
        ]
        return held.o


def _number(port: InputLayout, bits: Value) -> Value:
    """In two's complement."""
    if port.format == "bitstream":
        return _plus_or_minus_one(bits)
    if port.format == "ternary":
        # The unused code, -2, counts as -1, so that no input can overflow anything.
        return Cat(bits.any(), bits[1])
    return Cat(bits[:-1], ~bits[-1]) if port.encoding == "offset" else bits


def _plus_or_minus_one(bit: Value) -> Value:
    return Cat(1, ~bit)

"""The whole instrument: source, core, printer and UART."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...model.store.built import BuiltCore
from ..component import BuiltComponent
from .plan import Rates
from .printer import Printer, UartTransmitter
from .sources import Source


class Instrument(wiring.Component):
    """A frequency meter: source -> core -> printer -> UART, on one clock.

    The core takes an input every `rates.period` clocks, and is never stalled. Its first result is
    printed, and then one in every `rates.results_per_line`, which is as many as the UART can send.
    """

    def __init__(self, core: BuiltCore, source: Source, rates: Rates) -> None:
        self._core, self.source, self._rates = core, source, rates
        super().__init__({"pin_in": In(1), "pin_out": Out(1), "uart": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, rates = Module(), self._rates
        m.submodules.core = core = BuiltComponent(self._core)
        self.source.connect(m, core, rates, self.pin_in, self.pin_out)
        m.submodules.printer = printer = Printer(rates.numbers)
        m.submodules.uart = uart = UartTransmitter(rates.bit_clocks)
        wiring.connect(m, printer.o, uart.i)
        skipped = Signal(range(rates.results_per_line))
        with m.If(core.o.valid):
            m.d.sync += skipped.eq(Mux(skipped == rates.results_per_line - 1, 0, skipped + 1))
        fields = self._core.design.interface.measured_fields.values()
        names = [
            "word",
            "flags",
            *(field.name for field in fields),
            *["channel"] * (rates.channels > 1),
        ]
        m.d.comb += [
            core.o.ready.eq(1),
            *(printer.i.payload[n].eq(core.o.payload[name]) for n, name in enumerate(names)),
            printer.i.valid.eq(core.o.valid & (skipped == 0)),
            self.uart.eq(uart.line),
        ]
        return m

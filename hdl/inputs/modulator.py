"""The model's sigma-delta `Modulator` in hardware."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.signals.modulators import LEVEL_BITS, ONE, Modulator


class SigmaDelta(wiring.Component):
    """An error-feedback sigma-delta modulator of order 1 or 2.

    For 16-bit levels x it gives y = x / 2**15 + (1 - z**-1)**order e, where e is the quantiser's
    error and y is -1 or +1, or also 0 if ternary. The stored error saturates, so the loop recovers
    from overload. A level every clock, with latency 1.
    """

    def __init__(self, modulator: Modulator) -> None:
        self._modulator = modulator
        super().__init__(
            {"i": In(stream.Signature(signed(LEVEL_BITS))), "o": Out(stream.Signature(signed(2)))}
        )

    def elaborate(self, platform: object) -> Module:
        m, modulator = Module(), self._modulator
        latest = Signal(signed(modulator.error_bits))
        earlier = Signal(signed(modulator.error_bits))
        shaped = latest.shift_left(1) - earlier if modulator.order == 2 else latest
        wanted = self.i.payload + shaped
        if modulator.ternary:
            chosen = Mux(wanted >= ONE // 2, 1, Mux(wanted < -ONE // 2, -1, 0))
        else:
            chosen = Mux(wanted < 0, -1, 1)
        error, limit = wanted - chosen.shift_left(LEVEL_BITS - 1), 1 << (modulator.error_bits - 1)
        saturated = Mux(error >= limit, limit - 1, Mux(error < -limit, -limit, error))

        m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready)
        with m.If(self.i.ready):
            m.d.sync += self.o.valid.eq(self.i.valid)
            with m.If(self.i.valid):
                m.d.sync += [self.o.payload.eq(chosen), latest.eq(saturated), earlier.eq(latest)]
        return m

"""Scaling a frame to unit power, by successive approximation of its gain."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.centring import Centring
from ...model.carrier.resnet.network import INPUT_BITS, Leveller
from ..lib.stages import Stages
from .store import pair


class GainSearch(wiring.Component):
    """Automatic gain control by successive approximation: the model's `Leveller` in hardware.

    It gives y = x * gain / 2**shift, rounded to the nearest and saturated to 8 bits. The gain is
    the greatest that keeps the frame's mean of |y|**2 under `Leveller.power`.

    It takes each frame once for every bit of the gain, and once more to give it scaled, with
    latency 4. A pass takes a sample every clock, and then 7 clocks to drain.
    """

    def __init__(self, leveller: Leveller, centring: Centring) -> None:
        self._leveller, self._frame = leveller, centring.frame
        super().__init__(
            {
                "i": In(stream.Signature(pair(centring.bits))),
                "o": Out(stream.Signature(pair(INPUT_BITS))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bits, shift = Module(), self._leveller.gain_bits, self._leveller.shift
        trying = Signal(bits, init=1 << bits - 1)
        gain = Signal(bits, init=1 << bits - 1)
        count = Signal(range(self._frame))
        draining = Signal()
        found = Signal()
        tags = Signal(data.StructLayout({"valid": 1, "last": 1}))
        advance = ~self.o.valid | self.o.ready
        m.d.comb += [
            self.i.ready.eq(advance & ~draining),
            tags.valid.eq(self.i.valid & ~draining),
            tags.last.eq(count.all()),
        ]
        line = Stages(m, advance, tags)
        with m.If(line.moves):
            m.d.sync += [count.eq(count + 1), draining.eq(tags.last)]

        [iq] = line.next("sample", list(self.i.payload))
        [products] = line.next("product", [component * gain for component in iq])
        [rounded] = line.next(
            "rounded", [((product >> shift - 1) + 1) >> 1 for product in products]
        )
        top = self._leveller.largest
        limited = [Mux(each > top, top, Mux(each < ~top, ~top, each)) for each in rounded]
        [scaled] = line.next("scaled", [each[:INPUT_BITS].as_signed() for each in limited])
        m.d.comb += [self.o.valid.eq(line.tags.valid & found), self.o.payload.eq(Cat(scaled))]
        [squares] = line.next("square", [(each * each).as_unsigned() for each in scaled])
        [[power]] = line.next("power", [squares[0] + squares[1]])

        energy = Signal(range(2 * self._frame * (top + 1) ** 2 + 1))
        with m.If(line.moves):
            m.d.sync += energy.eq(energy + power)
        line.next("waiting")
        with m.If(line.moves & line.tags.last):
            fits = energy < self._frame * self._leveller.power
            m.d.sync += [energy.eq(0), draining.eq(0), trying.eq(trying >> 1), found.eq(trying[0])]
            m.d.sync += gain.eq(Mux(fits, gain, gain & ~trying) | trying >> 1)
            with m.If(found):
                m.d.sync += [trying.eq(trying.init), gain.eq(gain.init)]
        return m

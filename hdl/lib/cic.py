"""The model's `CicDecimator` in hardware."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.blocks.cic import CicDecimator
from ...model.fixed.integers import signed_bits
from ...model.fixed.spans import Span


class Decimator(wiring.Component):
    """A cascaded integrator-comb (CIC, or Hogenauer) decimator, and a shift.

    It filters by H(z) = ((1 - z**-R) / (1 - z**-1))**N, for ratio R and order N, and keeps one
    output in R. The gain is R**N * 2**shift, rounded down. It takes an input every clock. A sample
    leaves 2 N - 1 clocks after its last input, or in the same clock if R is 1. `block_ends` is high
    while the next input is the last of its R.

    Every register is as wide as the output's worst case. The integrators wrap, and the combs undo
    that exactly.
    """

    def __init__(self, decimator: CicDecimator) -> None:
        self._decimator = decimator
        self._shape = signed(signed_bits(*decimator.unshifted_span))
        super().__init__(
            {
                "i": In(stream.Signature(signed(signed_bits(*decimator.input_span)))),
                "o": Out(stream.Signature(signed(signed_bits(*decimator.span)))),
                "block_ends": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, decimator = Module(), self._decimator
        if decimator.ratio == 1:
            word, valid = self.i.payload, self.i.valid
            m.d.comb += self.i.ready.eq(self.o.ready)
        else:
            m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready)
            total = Signal(self._shape)
            empties = Signal()
            with m.If(self.i.ready):
                word, valid = self._integrate(m, total, empties)
                for _ in range(decimator.order - 1):
                    word, valid = self._comb(m, word, valid)
            # Outside every other condition, emptying takes the flip-flops' own reset pin.
            with m.If(empties):
                m.d.sync += total.eq(0)
        m.d.comb += [self.o.payload.eq(word.shift_left(decimator.shift)), self.o.valid.eq(valid)]
        return m

    def _integrate(self, m: Module, last_total: Signal, empties: Signal) -> tuple[Value, Value]:
        decimator = self._decimator
        place = Signal(range(decimator.ratio))
        is_last = self.block_ends
        with m.If(self.i.valid):
            wraps = decimator.ratio & (decimator.ratio - 1) == 0
            m.d.sync += place.eq(place + 1 if wraps else Mux(is_last, 0, place + 1))
            m.d.sync += is_last.eq(place == decimator.ratio - 2)

        word, valid, last = self.i.payload, self.i.valid, is_last
        if decimator.mirrored:
            word = Mux(place[0], ~word, word)
        for _ in range(decimator.order - 1):
            total = Signal(self._shape)
            moved = Signal()
            was_last = Signal(reset_less=True)
            m.d.sync += [moved.eq(valid), was_last.eq(last)]
            with m.If(valid):
                m.d.sync += total.eq(total + word)
            word, valid, last = total, moved, was_last

        # Emptying the last integrator at each block's end stands for one comb.
        block = Signal(self._shape, reset_less=True)
        done = Signal()
        summed = last_total + word
        m.d.comb += empties.eq(valid & last)
        m.d.sync += [block.eq(summed), done.eq(valid & last)]
        with m.If(valid):
            m.d.sync += last_total.eq(summed)
        return block, done

    def _comb(self, m: Module, word: Value, valid: Value) -> tuple[Value, Value]:
        earlier = Signal(self._shape)
        change = Signal(self._shape, reset_less=True)
        done = Signal()
        m.d.sync += [change.eq(word - earlier), done.eq(valid)]
        with m.If(valid):
            m.d.sync += earlier.eq(word)
        return change, done


def sample_shape(span: Span, is_complex: bool) -> Shape:
    """I and Q lie side by side, I the lower."""
    return unsigned(2 * signed_bits(*span)) if is_complex else signed(signed_bits(*span))


class ComplexDecimator(wiring.Component):
    """A `Decimator` for I and another for Q, in step."""

    def __init__(self, decimator: CicDecimator) -> None:
        self._rails = [Decimator(decimator) for _ in range(2)]
        pairs = (
            stream.Signature(sample_shape(s, True)) for s in (decimator.input_span, decimator.span)
        )
        super().__init__({"i": In(next(pairs)), "o": Out(next(pairs))})

    def elaborate(self, platform: object) -> Module:
        m, first = Module(), self._rails[0]
        for number, rail in enumerate(self._rails):
            m.submodules["iq"[number]] = rail
            m.d.comb += [
                rail.i.payload.eq(self.i.payload.word_select(number, len(rail.i.payload))),
                rail.i.valid.eq(self.i.valid),
                rail.o.ready.eq(self.o.ready),
            ]
        m.d.comb += [
            self.i.ready.eq(first.i.ready),
            self.o.valid.eq(first.o.valid),
            self.o.payload.eq(Cat(rail.o.payload for rail in self._rails)),
        ]
        return m


def for_each_rail(decimator: CicDecimator) -> wiring.Component:
    return ComplexDecimator(decimator) if decimator.is_complex else Decimator(decimator)

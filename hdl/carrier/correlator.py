"""The sums of lag products, by multiplexers and adders, at a sample every clock."""

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.correlator import BLOCK
from ...model.carrier.design import CarrierDesign
from ...model.fixed.integers import signed_bits
from ..lib.stages import Stages, running_sum
from .store import centred_layout, folded

TAGS = data.StructLayout(
    {"valid": 1, "ends_block": 1, "first_block": 1, "ends_result": 1, "clipped": 1}
)
TERNARY = data.StructLayout({"nonzero": 1, "negative": 1})


class LagCorrelator(wiring.Component):
    """A relay (hybrid-sign) correlator: the model's `Correlator` in hardware.

    Over each result it sums R[k] = s[n] conj(t[n - k]), where s is the sample after block scaling
    and t is s cut down to -1, 0 or 1. `o` gives each lag's real and imaginary sum, less `sum_shift`
    bits, then the count of clipped samples, less `clipped_shift` bits. `last_word` marks that
    count.

    It takes a sample every clock. The first word is offered 6 clocks after a result's last sample,
    and the rest follow at one a clock. It stalls only if the words of one result are still there
    when the next is complete.
    """

    def __init__(self, design: CarrierDesign) -> None:
        self._design, self._correlator = design, design.correlator
        word = signed(signed_bits(*design.correlator.span(design.samples_per_result)))
        super().__init__(
            {
                "i": In(stream.Signature(centred_layout(design.centring))),
                "o": Out(stream.Signature(word)),
                "last_word": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Stages(m, self.i.ready, self._tags(m))
        iq, min_shift = self.i.payload.iq, self._correlator.shifts[0]
        signs, sizes = line.next([p[-1] for p in iq], [folded(p)[min_shift:] for p in iq])
        signs, shorts = self._shortened(m, line, signs, sizes)
        self._summed(m, line, self._products(m, line, signs, shorts))
        return m

    def _tags(self, m: Module) -> data.View:
        length, tags = self._design.samples_per_result, Signal(TAGS)
        count, ends_result = Signal(range(length)), Signal()
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [count.eq(count + 1), ends_result.eq(count == length - 2)]
            if length.bit_count() > 1:
                with m.If(ends_result):
                    m.d.sync += count.eq(0)
        m.d.comb += [
            tags.valid.eq(self.i.valid),
            tags.ends_block.eq(count[: BLOCK.bit_length() - 1].all()),
            tags.first_block.eq(count[: self._correlator.frame.bit_length() - 1] < BLOCK),
            tags.ends_result.eq(ends_result),
            tags.clipped.eq(self.i.payload.clipped),
        ]
        return tags

    def _shortened(
        self, m: Module, line: Stages, signs: list[Signal], sizes: list[Signal]
    ) -> list[list[Signal]]:
        correlator = self._correlator
        min_shift, max_shift = correlator.shifts
        width, ends_block = len(sizes[0]) + BLOCK.bit_length() - 1, line.tags.ends_block
        total = running_sum(m, unsigned(width), sizes[0] | sizes[1], line.moves, ends_block)
        level = Signal(max(width - correlator.level_shift, 1), reset_less=True)
        newest = total >> correlator.level_shift
        with m.If(line.moves & ends_block):
            m.d.sync += level.eq(Mux(line.tags.first_block, newest, level | newest >> 1))
        signs, sizes = line.next(signs, sizes)

        shift = Signal(range(max_shift - min_shift + 1), init=correlator.first_shift - min_shift)
        with m.If(line.moves & line.tags.ends_block):
            m.d.sync += shift.eq(0)
            for place, bit in enumerate(level):
                with m.If(bit):
                    m.d.sync += shift.eq(min(place + 1, max_shift - min_shift))
            with m.If(line.tags.ends_result):
                m.d.sync += shift.eq(shift.init)
        bits, shifted = correlator.size_bits, [size >> shift for size in sizes]
        return line.next(signs, [s[:bits] | s[bits:].any().replicate(bits) for s in shifted])

    def _products(
        self, m: Module, line: Stages, signs: list[Signal], sizes: list[Signal]
    ) -> list[Signal]:
        bits = self._correlator.size_bits
        iq = list(zip(signs, sizes, strict=True))
        plus, minus, coarse = line.next(
            [Mux(sign, -size, size)[: bits + 1].as_signed() for sign, size in iq],
            [Mux(sign, size, -size)[: bits + 1].as_signed() for sign, size in iq],
            [Cat(size[-2:].any(), sign) for sign, size in iq],
        )
        history = [data.ArrayLayout(TERNARY, 2)(Cat(coarse))]
        with m.If(line.moves):
            for _ in range(self._correlator.lags[-1]):
                history.append(Signal.like(history[-1]))
                m.d.sync += history[-1].eq(Mux(line.tags.ends_result, 0, history[-2]))

        def times(component: int, ternary: data.View, negated: bool = False) -> Value:
            chosen = Mux(ternary.negative ^ negated, minus[component], plus[component])
            return Mux(ternary.nonzero, chosen, 0)

        products = []
        for lag in self._correlator.lags:
            i, q = history[lag]
            products += [times(0, i) + times(1, q), times(1, i) + times(0, q, negated=True)]
        return line.next(products)[0]

    def _summed(self, m: Module, line: Stages, products: list[Signal]) -> None:
        design, word = self._design, self.o.payload.shape()
        length = design.samples_per_result
        terms = [(product, self._correlator.sum_shift) for product in products]
        terms.append((line.tags.clipped, design.clipped_shift))
        held = [Signal(word, reset_less=True) for _ in terms]
        waiting = Signal(len(terms))
        ends = line.tags.valid & line.tags.ends_result
        m.d.comb += [
            self.i.ready.eq(~(ends & waiting[0])),
            self.o.valid.eq(waiting[0]),
            self.o.payload.eq(held[0]),
            self.last_word.eq(~waiting[1]),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [waiting.eq(waiting >> 1), Cat(held[:-1]).eq(Cat(held[1:]))]
        for (term, shift), slot in zip(terms, held, strict=True):
            shape = signed(word.width + shift) if term.shape().signed else range(length + 1)
            total = running_sum(m, shape, term, line.moves, line.tags.ends_result)
            with m.If(line.moves & line.tags.ends_result):
                m.d.sync += [slot.eq(total >> shift), waiting.eq(-1)]

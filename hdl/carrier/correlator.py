"""The sums of lag products, by multiplexers and adders, at a sample every clock."""

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.correlator import BLOCK
from ...model.carrier.design import CarrierDesign
from ...model.fixed.integers import signed_bits
from ..lib.stages import Stages, one_by_one, running_sum
from .store import centred_layout, folded

_MARKS = ("valid", "ends_block", "first_block", "ends_result", "clipped", "is_turned")
TAGS = data.StructLayout(dict.fromkeys(_MARKS, 1) | {"block": 3})
TERNARY = data.StructLayout({"nonzero": 1, "negative": 1})


class LagCorrelator(wiring.Component):
    """A relay (hybrid-sign) correlator: the model's `Correlator` in hardware.

    Over each result it sums R[k] = s[n] conj(t[n - k]), where s is the sample after block scaling
    and t is s cut down to -1, 0 or 1. `o` gives each lag's real and imaginary sum, less `sum_shift`
    bits, then the count of clipped samples, less `clipped_shift` bits, then whether both
    rails were alive.

    It takes a sample every clock. The first word is offered about 6 clocks after a result's last
    sample, and the rest follow at one a clock. It stalls only if the words of one result are still
    there when the next is complete.
    """

    def __init__(self, design: CarrierDesign) -> None:
        self._design, self._correlator = design, design.correlator
        self.word_count = 2 * len(design.correlator.lags) + 1 + design.correlator.watches_rails
        word = signed(signed_bits(*design.correlator.span(design.samples_per_result)))
        super().__init__(
            {
                "i": In(stream.Signature(centred_layout(design.centring))),
                "o": Out(stream.Signature(word)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Stages(m, self.i.ready, self._tags(m))
        iq, min_shift = self.i.payload.iq, self._correlator.shifts[0]
        if self._correlator.dithers:
            iq = _turned(line, iq)
        signs, sizes = line.next("folded", [p[-1] for p in iq], [folded(p)[min_shift:] for p in iq])
        signs, shorts = self._shortened(m, line, signs, sizes)
        rails = [self._has_two_rails(m, line, shorts)] if self._correlator.watches_rails else []
        self._summed(m, line, self._products(m, line, signs, shorts), rails)
        return m

    def _tags(self, m: Module) -> data.View:
        length = self._design.samples_per_result
        tags = Signal(TAGS)
        count = Signal(range(length))
        ends_result = Signal()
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
        if self._correlator.dithers:
            quarter = count[: self._correlator.frame.bit_length() - 1][-2:]
            m.d.comb += [tags.is_turned.eq(quarter.xor()), tags.block.eq(count // BLOCK)]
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
        signs, sizes = line.next("waiting", signs, sizes)

        shift = Signal(range(max_shift - min_shift + 1), init=correlator.first_shift - min_shift)
        with m.If(line.moves & line.tags.ends_block):
            m.d.sync += shift.eq(0)
            for place, bit in enumerate(level):
                with m.If(bit):
                    m.d.sync += shift.eq(min(place + 1, max_shift - min_shift))
            with m.If(line.tags.ends_result):
                m.d.sync += shift.eq(shift.init)
        bits, shifted = correlator.size_bits, [size >> shift for size in sizes]
        return line.next(
            "short", signs, [s[:bits] | s[bits:].any().replicate(bits) for s in shifted]
        )

    def _has_two_rails(self, m: Module, line: Stages, sizes: list[Signal]) -> Value:
        """It is held from a stage after the result's last sample, when the sums are taken."""
        seen = Signal(3)
        whole = Signal(reset_less=True)
        gap = sizes[0] - sizes[1]
        shown = Cat(*(size[-2:].any() for size in sizes), (gap > 1) | (gap < -1))
        so_far = seen | Mux(line.tags.first_block | line.tags.is_turned, 0, shown)
        with m.If(line.moves):
            m.d.sync += seen.eq(Mux(line.tags.ends_result, 0, so_far))
            with m.If(line.tags.ends_result):
                m.d.sync += whole.eq(so_far.all())
        return whole

    def _products(
        self, m: Module, line: Stages, signs: list[Signal], sizes: list[Signal]
    ) -> list[Signal]:
        bits = self._correlator.size_bits
        iq = list(zip(signs, sizes, strict=True))
        are_nonzero = [size[-2:].any() for size in sizes]
        if self._correlator.dithers:
            steps = self._correlator.dither_bits
            are_nonzero = [size[-steps:] > line.tags.block[:steps] for size in sizes]
        plus, minus, coarse = line.next(
            "signed",
            [Mux(sign, -size, size)[: bits + 1].as_signed() for sign, size in iq],
            [Mux(sign, size, -size)[: bits + 1].as_signed() for sign, size in iq],
            [Cat(each) for each in zip(are_nonzero, signs, strict=True)],
        )
        history = [data.ArrayLayout(TERNARY, 2)(Cat(coarse))]
        with m.If(line.moves):
            for _ in range(self._correlator.lags[-1]):
                history.append(Signal.like(history[-1], name="history"))
                m.d.sync += history[-1].eq(Mux(line.tags.ends_result, 0, history[-2]))

        def times(component: int, ternary: data.View, negated: bool = False) -> Value:
            chosen = Mux(ternary.negative ^ negated, minus[component], plus[component])
            return Mux(ternary.nonzero, chosen, 0)

        products = []
        for lag in self._correlator.lags:
            i, q = history[lag]
            products += [times(0, i) + times(1, q), times(1, i) + times(0, q, negated=True)]
        return line.next("product", products)[0]

    def _summed(self, m: Module, line: Stages, products: list[Signal], rails: list[Value]) -> None:
        design, shift = self._design, self._correlator.sum_shift
        ends, wide = line.tags.ends_result, signed(len(self.o.payload) + shift)
        words = [
            running_sum(m, wide, each, line.moves, ends).shift_right(shift) for each in products
        ]
        counted = range(design.samples_per_result + 1)
        clipped = running_sum(m, counted, line.tags.clipped, line.moves, ends)
        words += [clipped[design.clipped_shift :], *rails]
        one_by_one(m, words, line.moves & ends, self.o)
        m.d.comb += self.i.ready.eq(~(line.tags.valid & ends & self.o.valid))


def _turned(line: Stages, iq: data.View) -> list[Signal]:
    """By 45°, where the tags say so. Three quarters nearly undoes the gain."""
    plain, turned = line.next("rotated", list(iq), [iq[0] - iq[1], iq[0] + iq[1]])
    scaled = [(each - (each >> 2))[: len(each)].as_signed() for each in turned]
    return line.next(
        "dithered", [Mux(line.tags.is_turned, *each) for each in zip(scaled, plain, strict=True)]
    )[0]

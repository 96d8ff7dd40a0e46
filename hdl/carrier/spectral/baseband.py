"""A spectral core's second pass over a frame: mixer, filter, and the sums of what comes out."""

from collections.abc import Mapping

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import TUNERS_FLAGS, SpectralDesign
from ....model.carrier.spectral.polar import ANGLE_BITS
from ....model.carrier.spectral.stages import SQUARES, USUAL_LENGTH, TwoTones
from ....model.core.flags import ALL_FLAGS
from ....model.fixed.integers import signed_bits
from ....model.fixed.spans import Span
from ...lib.stages import Stages, earlier, one_by_one, running_sum
from ...lib.tables import table_in_logic
from ..store import folded, pair
from .lags import polar_sample
from .polar import looked_up, saturated_polar
from .program import TUNERS_WORDS, word_for

TAGS = data.StructLayout({"valid": 1, "last": 1, "ends_block": 1})


def tuning_layout(design: SpectralDesign) -> data.StructLayout:
    """The tuner's words in their order, and then its flags."""
    spans = design.frame_spans | {"flags": (0, ALL_FLAGS)}
    spans["gain"] = design.tuner.usual_level - design.tuner.max_level, design.tuner.usual_level
    names = *TUNERS_WORDS, "flags"
    return data.StructLayout({name: range(spans[name][0], spans[name][1] + 1) for name in names})


def block_sum(design: SpectralDesign) -> data.ArrayLayout:
    peak = max((int(abs(power.table).max()) for power in design.powers), default=1)
    return pair(signed_bits(0, peak * design.search.block))


class Downconverter(wiring.Component):
    """The model's `Baseband`, and its sums for the envelope, FSK's tones, the SNR and each power.

    A frame starts once `tuning` is on offer, which is taken with its last sample. `words` then
    gives the frame's inputs of the kernel. `blocks` gives each power's sum in turn, for each block.
    It takes a sample every clock, and stalls only when either of those is behind.
    """

    def __init__(self, design: SpectralDesign, spans: Mapping[str, Span]) -> None:
        """`spans` names the words that are wanted."""
        self._design, self._wanted = design, list(spans)
        super().__init__(
            {
                "i": In(stream.Signature(polar_sample(design))),
                "tuning": In(stream.Signature(tuning_layout(design))),
                "words": Out(stream.Signature(word_for(spans))),
                "blocks": Out(stream.Signature(block_sum(design))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design = self._design
        advance = Signal()
        line = Stages(m, advance, self._tags(m, advance))
        tuned = Signal.like(self.tuning.payload, reset_less=True)
        with m.If(self.tuning.ready):
            m.d.sync += tuned.eq(self.tuning.payload)
        self._totals = {name: tuned[name] for name, _ in tuned.shape()}
        self._totals |= {name: tuned.flags[flag.place] for name, flag in TUNERS_FLAGS.items()}
        mixed = self._mixed(m, line)
        if design.snrs:
            self._roughness(m, line, mixed)
        length, angle = self._filtered(m, line, mixed)

        terms = {"length": length, "squares": table_in_logic(SQUARES.tolist(), length)[:-1]}
        before = earlier(m, angle, design.lag, line.moves, line.tags.last)[-1]
        turned = (angle - before)[:ANGLE_BITS].as_signed()
        terms |= _tone_terms(m, line, design.two_tones, turned) if design.two_tones else {}
        if design.powers:
            is_strong = table_in_logic([n >= USUAL_LENGTH for n in range(len(SQUARES))], length)[0]
            was_strong = earlier(m, is_strong, (design.lag + 1) // 2, line.moves, line.tags.last)
            terms["strong"] = Mux(was_strong[-1], turned, 0)
        cells = [Cat(angle[: power.angle_bits], length) for power in design.powers]
        raised = [looked_up(m, line, p.table, c) for p, c in zip(design.powers, cells, strict=True)]
        for name, term in zip(terms, line.next("term", list(terms.values()))[0], strict=True):
            self._totals[name] = self._total(m, line, name, term)
        words, tags = [self._totals[name] for name in self._wanted], line.tags
        one_by_one(m, words, line.moves & tags.last, self.words)
        stalls = tags.last & self.words.valid
        if raised:
            rail = block_sum(design).elem_shape
            sums = [
                Cat(running_sum(m, rail, part, line.moves, tags.ends_block) for part in iq)
                for iq in raised
            ]
            is_last = one_by_one(m, sums, line.moves & tags.ends_block, self.blocks)
            stalls |= tags.ends_block & self.blocks.valid & ~(is_last & self.blocks.ready)
        m.d.comb += advance.eq(~(tags.valid & stalls))
        return m

    def _tags(self, m: Module, advance: Value) -> data.View:
        tags = Signal(TAGS)
        count = Signal(range(self._design.search.block))
        m.d.comb += [
            tags.eq(Cat(self.i.valid & self.tuning.valid, self.i.payload.last, count.all())),
            self.i.ready.eq(advance & self.tuning.valid),
            self.tuning.ready.eq(advance & tags.valid & tags.last),
        ]
        with m.If(advance & tags.valid):
            m.d.sync += count.eq(count + 1)
        return tags

    def _total(self, m: Module, line: Stages, name: str, term: Value) -> Value:
        shift, (low, high) = self._design.shift_of(name), self._design.frame_spans[name]
        shape = range(low << shift, high + 1 << shift)
        return running_sum(m, shape, term, line.moves, line.tags.last).shift_right(shift)

    def _mixed(self, m: Module, line: Stages) -> list[Signal]:
        baseband, sample, tuned = self._design.baseband, self.i.payload, self.tuning.payload
        phase = Signal(baseband.tuning_bits, reset_less=True)
        rows = len(baseband.lengths)
        with m.If(ResetSignal() | self.tuning.ready):
            m.d.sync += phase.eq(0)
        with m.Elif(line.moves):
            m.d.sync += phase.eq(phase + tuned.tuning)
        turned = (sample.angle - phase[-ANGLE_BITS:])[:ANGLE_BITS]
        [(angle, row)] = line.next("turned", [turned, sample.level + tuned.gain])
        bits = (rows - 1).bit_length()
        clipped = Mux(row[-1], 0, row[:bits] | row[bits:-1].any().replicate(bits))
        mixed = looked_up(m, line, baseband.table, Cat(angle, clipped))
        line.next("waiting")
        return line.next("mixed", list(mixed))[0]

    def _roughness(self, m: Module, line: Stages, mixed: list[Signal]) -> None:
        """The sums are held, since the frame's words are taken some stages later."""
        side = Stages(m, line.advance, line.tags)
        taps = [earlier(m, rail, 2, side.moves, side.tags.last) for rail in mixed]
        rough, sizes = side.next(
            "rough", [a - 2 * b + c for a, b, c in taps], [*map(folded, mixed)]
        )
        [terms] = side.next("size", [folded(rough[0]) + folded(rough[1]), sizes[0] + sizes[1]])
        for name, term in zip(("rough", "size"), terms, strict=True):
            total = self._total(m, side, name, term)
            self._totals[name] = Signal.like(total, reset_less=True, name=name)
            with m.If(side.moves & side.tags.last):
                m.d.sync += self._totals[name].eq(total)

    def _filtered(self, m: Module, line: Stages, mixed: list[Signal]) -> list[Signal]:
        baseband = self._design.baseband
        oldest = [earlier(m, rail, baseband.taps, line.moves, line.tags.last)[-1] for rail in mixed]
        [changes] = line.next("change", [new - old for new, old in zip(mixed, oldest, strict=True)])
        shape = signed(signed_bits(0, int(abs(baseband.table).max()) * baseband.taps))
        sums = [running_sum(m, shape, each, line.moves, line.tags.last) for each in changes]
        [filtered] = line.next("filtered", sums)
        return saturated_polar(m, line, filtered, baseband.shift)


def _tone_terms(m: Module, line: Stages, tones: TwoTones, advance: Value) -> dict[str, Value]:
    """As `TwoTones.sums` adds them."""
    middle = earlier(m, advance, tones.gap, line.moves, line.tags.last)[-1]
    earliest = earlier(m, middle[-1], tones.gap, line.moves, line.tags.last)[-1]
    signs = Cat(advance[-1], middle[-1], earliest)
    lower, upper = signs.all(), ~signs.any()
    return {
        "lower_sum": Mux(lower, ~middle[:-1], 0),
        "lower_count": lower,
        "upper_sum": Mux(upper, middle[:-1], 0),
        "upper_count": upper,
    }

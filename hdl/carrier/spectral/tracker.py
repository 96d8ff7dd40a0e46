"""Finding the strongest line of a spectrum as its bins go by."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import SpectralDesign
from ....model.carrier.spectral.stages import SKIRT, Line
from ...lib.stages import one_by_one
from .program import word_for


class LineTracker(wiring.Component):
    """The model's `LineSearch.strongest`: from `scanned` heights to the words of one `Line`.

    Heights beyond the search's own bins are ignored. They may come on every clock, with two clocks
    between spectra. It cannot stall, so a line's words must have gone before the next is found.
    """

    def __init__(self, design: SpectralDesign, scanned: int) -> None:
        self._spans, self._bins, self._scanned = design.line_spans, design.search.bins, scanned
        super().__init__(
            {
                "valid": In(1),
                "height": In(range(design.search.max_height + 1)),
                "o": Out(stream.Signature(word_for(self._spans))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        best = Line(
            *(
                Signal(range(high + 1), reset_less=True, name=name)
                for name, (_, high) in self._spans.items()
            )
        )
        near = Signal.like(best.near, reset_less=True)
        top = Signal.like(best.peak, reset_less=True)
        # What is subtracted is kept inverted, from where the first subtraction needs it so.
        ones = (1 << len(self.height)) - 1
        masks = [ones * (number >= SKIRT - 1) for number in range(2 * SKIRT + 1)]
        kept = [Signal(len(self.height), init=mask, reset_less=True, name="tap") for mask in masks]
        taps = [tap ^ mask for tap, mask in zip(kept, masks, strict=True)]
        # The position of the middle tap.
        start = -SKIRT - 1
        middle = Signal(range(start, self._scanned), init=start, reset_less=True)
        is_full = Signal(reset_less=True)
        is_over = Signal(reset_less=True)
        rose = Signal(reset_less=True)
        judges = Signal()
        is_first = Signal()
        ends = Signal()
        is_done = Signal()

        fills, rises = middle == SKIRT - 1, (taps[SKIRT - 2] + kept[SKIRT - 1])[-1]
        counts = self.valid & ~is_over
        m.d.sync += [
            judges.eq(counts & (fills | is_full)),
            is_first.eq(~is_full),
            ends.eq(self.valid & (middle == start + self._scanned - 1)),
            is_done.eq(ends),
        ]
        with m.If(self.valid):
            m.d.sync += [
                Cat(kept).eq(
                    Cat(self.height, taps[:-1]) ^ Cat(Const(k.init, len(k)) for k in kept)
                ),
                middle.eq(middle + 1),
                is_full.eq(is_full | fills),
                is_over.eq(is_over | (middle == start + self._bins - 1)),
                rose.eq(rises),
                top.eq(Mux(rose & ~rises, taps[SKIRT - 1], 0)),
                near.eq(near + (self.height - taps[-1])),
            ]
        with m.If(counts):
            m.d.sync += best.total.eq(best.total + self.height)
        with m.If(judges & (is_first | (best.peak - top)[-1])):
            m.d.sync += [best.position.eq(middle), best.near.eq(near), best.rival.eq(best.peak)]
            m.d.sync += [best.below.eq(taps[SKIRT + 1]), best.above.eq(taps[SKIRT - 1])]
            m.d.sync += best.peak.eq(top)
        with m.Elif(judges & (best.rival - top)[-1]):
            m.d.sync += best.rival.eq(top)
        with m.If(is_done | ResetSignal()):
            m.d.sync += [middle.eq(start), Cat(is_full, is_over, near, best.total, best.peak).eq(0)]
            m.d.sync += [tap.eq(tap.init) for tap in kept]
        one_by_one(m, best, is_done, self.o)
        return m

"""A spectral core's first pass over a frame."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import SpectralDesign
from ....model.carrier.spectral.polar import ANGLE_BITS
from ...lib.stages import Stages, earlier, one_by_one, running_sum
from ...lib.tables import table_in_logic
from ..store import centred_layout
from .polar import floating_polar
from .program import word_for

TAGS = data.StructLayout({"valid": 1, "last": 1, "clipped": 1})


def polar_sample(design: SpectralDesign) -> data.StructLayout:
    return data.StructLayout(
        {"level": range(design.tuner.max_level + 1), "angle": ANGLE_BITS, "last": 1}
    )


class PolarLags(wiring.Component):
    """The model's `first_pass`: `o` gives the samples in polar form, `words` the tuner's inputs.

    It takes a sample every clock. It stalls while `o` does, and if a frame's words are still there
    when the next is complete.
    """

    def __init__(self, design: SpectralDesign) -> None:
        self._design = design
        super().__init__(
            {
                "i": In(stream.Signature(centred_layout(design.centring))),
                "o": Out(stream.Signature(polar_sample(design))),
                "words": Out(stream.Signature(word_for(design.tuner.word_spans))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tuner = self._design.tuner
        tags = Signal(TAGS)
        frame, lags, given = tuner.frame, tuner.lags, self.i.payload
        line = Stages(m, self.i.ready, tags)
        m.d.comb += tags.eq(Cat(self.i.valid, given.last, given.clipped))
        level, angle, on_an_axis = floating_polar(m, line, given.iq)
        m.d.comb += [self.o.payload.level.eq(level), self.o.payload.angle.eq(angle)]
        m.d.comb += [self.o.payload.last.eq(line.tags.last), self.o.valid.eq(line.moves)]

        angles = earlier(m, angle, lags.lags[-1], line.moves, line.tags.last)
        steps = [(angle - angles[lag])[1:ANGLE_BITS] for lag in lags.lags]
        terms = [table_in_logic(rail, step) for step in steps for rail in lags.table.T.tolist()]
        terms, (level, on_an_axis) = line.next("term", terms, [self.o.payload.level, on_an_axis])
        last, wide = line.tags.last, signed((lags.peak * frame).bit_length() + 1)
        words = [
            running_sum(m, wide, term, line.moves, last).shift_right(lags.shift) for term in terms
        ]
        levels = running_sum(m, range(tuner.max_level * frame + 1), level, line.moves, last)
        words.append(levels[frame.bit_length() - 1 :])
        for counted in (line.tags.clipped, on_an_axis):
            total = running_sum(m, range(frame + 1), counted, line.moves, last)
            words.append(total[tuner.count_shift :])
        one_by_one(m, words, line.moves & last, self.words)
        m.d.comb += self.i.ready.eq(self.o.ready & ~(line.tags.valid & last & self.words.valid))
        return m

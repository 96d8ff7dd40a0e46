"""From a stream of samples to a stream of results, at a sample every clock."""

from amaranth import EnableInserter, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.core.design import WORD_BITS
from ....model.fixed.integers import signed_bits
from ....model.tone.design import ToneDesign
from ....model.tone.fft.estimator import Fft
from ....model.tone.mlp.estimator import Mlp
from ...lib.results import result_stream
from ...pipeline.framing import Arrivals, count_arrivals
from ...pipeline.schedule import Timed
from ..front_end import front_end
from . import fft, mlp
from .combiner import CombinerStage
from .estimate import FrameEstimate
from .guard import flags


class SpeedDatapath(wiring.Component):
    """Frames go back to back. A result that is not taken stops everything from the next clock,
    which is long before the next result is due."""

    def __init__(self, design: ToneDesign, dsp: bool) -> None:
        self._design, self._dsp = design, dsp
        sample = signed(signed_bits(*design.decimator.input_span))
        super().__init__({"i": In(stream.Signature(sample)), "o": Out(result_stream(1))})

    def elaborate(self, platform: object) -> Module:
        m, inner, design = Module(), Module(), self._design
        advance = Signal(init=1)
        m.submodules.pipeline = EnableInserter(advance)(inner)
        inner.submodules.front = front = front_end(design)
        arrivals = count_arrivals(inner, front.o, design, self._dsp)
        estimate = _estimate(arrivals, design)
        combiner = CombinerStage(arrivals, design.combiner, estimate)
        raised = flags(arrivals, design.guard, design.combiner.frames, estimate, combiner)

        s, result = (
            arrivals.schedule,
            combiner.result.shifted(WORD_BITS - design.combiner.result_bits),
        )
        time = max(result.start, raised.start)
        word, bits = (
            s.hold(Timed(s.at(v, time), v.span, time, time + 1)) for v in (result, raised)
        )
        arrives = advance & s.tick(time) & s.at(arrivals.last_frame, time)
        waits = self.o.valid & ~self.o.ready
        m.d.sync += [self.o.valid.eq(arrives | waits), advance.eq(~waits)]
        m.d.comb += [
            front.i.payload.eq(self.i.payload),
            front.i.valid.eq(self.i.valid),
            self.i.ready.eq(front.i.ready & advance),
            self.o.payload.words[0].eq(word.value),
            self.o.payload.flags.eq(bits.value),
        ]
        return m


def _estimate(arrivals: Arrivals, design: ToneDesign) -> FrameEstimate:
    match design.estimator:
        case Mlp():
            return mlp.estimate(arrivals, design.decimator, design.estimator)
        case Fft():
            return fft.estimate(arrivals, design.decimator, design.estimator)

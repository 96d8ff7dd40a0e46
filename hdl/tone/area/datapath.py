"""From a stream of samples to a stream of results, in the least area."""

from amaranth import Module, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.fixed.integers import signed_bits
from ....model.tone.design import ToneDesign
from ...lib.queues import Fifo, Latch
from ...lib.results import result_stream
from ...sequencer import Sequencer
from ..front_end import front_end
from .program import write_program


class AreaDatapath(wiring.Component):
    """front end -> queue -> sequencer.

    With `buffered`, a whole frame can arrive while the one before it is worked on. Otherwise the
    queue holds one sample.
    """

    def __init__(self, design: ToneDesign, buffered: bool) -> None:
        self._design, self._buffered = design, buffered
        sample = stream.Signature(signed(signed_bits(*design.decimator.input_span)))
        super().__init__({"i": In(sample), "o": Out(result_stream(len(design.interface.fields)))})

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        m.submodules.front = front = front_end(design)
        word = front.o.payload.shape()
        words = design.lead_in + design.estimator.frame + design.extra_words + 2
        m.submodules.queue = queue = Fifo(word, words) if self._buffered else Latch(word)
        m.submodules.sequencer = sequencer = Sequencer(write_program(design), word.width)
        wiring.connect(m, wiring.flipped(self.i), front.i)
        wiring.connect(m, front.o, queue.i)
        wiring.connect(m, queue.o, sequencer.i)
        wiring.connect(m, sequencer.o, wiring.flipped(self.o))
        return m

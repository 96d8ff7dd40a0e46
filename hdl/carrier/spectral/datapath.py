"""From a stream of I/Q to a stream of results, by the spectral method."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import SpectralDesign
from ....model.carrier.spectral.pace import Pace
from ....model.fixed.kernel import Kernel
from ....model.fixed.spans import Span
from ...lib.queues import Fifo, Latch, SinglePortFifo, in_turn, joined
from ...lib.results import result_stream
from ...sequencer import Sequencer
from ..store import FrameStore, pair
from .baseband import Downconverter, tuning_layout
from .lags import PolarLags, polar_sample
from .program import program_for, word_for
from .search import LineSearcher


class SpectralDatapath(wiring.Component):
    """frame store -> polar lags -> delay -> downconverter -> line searcher -> verdict.

    A frame waits in the delay while the tuner, a sequencer, turns its lags into the mixer's
    frequency and gain. A second sequencer gives the verdict on the lines. At a sample every clock,
    each of the six stages has a frame in hand.
    """

    def __init__(self, design: SpectralDesign, pace: Pace) -> None:
        self._design, self._pace = design, pace
        sample = pair(design.centring.dropped_bits + design.centring.kept_bits)
        super().__init__(
            {
                "i": In(stream.Signature(sample)),
                "o": Out(result_stream(len(design.interface.fields))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, is_slow = Module(), self._design, not self._pace.overlaps
        queue = SinglePortFifo if is_slow else Fifo
        m.submodules.store = store = FrameStore(design.centring, 1, has_one_port=is_slow)
        m.submodules.lags = lags = PolarLags(design)
        m.submodules.delay = delay = queue(polar_sample(design), 2 * design.centring.frame)
        m.submodules.tuner = tuner = self._sequencer(
            design.tuner.kernel(True), design.tuner.word_spans
        )
        m.submodules.tuning = tuning = Latch(tuning_layout(design))
        m.submodules.baseband = baseband = Downconverter(design)
        m.submodules.verdict = verdict = self._sequencer(design.kernel(True), design.word_spans)
        for source, sink in (
            (wiring.flipped(self.i), store.i),
            (store.o, lags.i),
            (lags.o, delay.i),
            (lags.words, tuner.i),
            (delay.o, baseband.i),
            (tuning.o, baseband.tuning),
            (verdict.o, wiring.flipped(self.o)),
        ):
            joined(m, source, sink)
        given = [*tuner.o.payload.words, tuner.o.payload.flags]
        for (name, _), word in zip(tuning_layout(design), given, strict=True):
            m.d.comb += tuning.i.payload[name].eq(word)
        m.d.comb += [tuning.i.valid.eq(tuner.o.valid), tuner.o.ready.eq(tuning.i.ready)]
        if not design.powers:
            joined(m, baseband.words, verdict.i)
            return m
        m.submodules.search = search = LineSearcher(design, self._pace)
        joined(m, baseband.blocks, search.i)
        count = len(design.frame_spans)
        in_turn(m, [(baseband.words, count), (search.o, len(design.word_spans) - count)], verdict.i)
        return m

    def _sequencer(self, kernel: Kernel, spans: dict[str, Span]) -> Sequencer:
        return Sequencer(program_for(kernel, spans, self._pace.overlaps), word_for(spans).width)

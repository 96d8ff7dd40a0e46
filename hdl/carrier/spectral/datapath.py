"""From a stream of I/Q to a stream of results, by the spectral method."""

from amaranth import Cat, Module, Signal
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
from .program import MIXER_WORDS, joint_program, program_for, word_for
from .search import LineSearcher

Runs = list[tuple[stream.Interface, int]]


class SpectralDatapath(wiring.Component):
    """frame store -> polar lags -> delay -> downconverter -> line searcher -> verdict.

    A frame waits in the delay while the tuner, a program, turns its lags into the mixer's frequency
    and gain. A second program gives the verdict on the lines. In a slow core the two take turns on
    one sequencer. At a sample every clock, each of the six stages has a frame in hand.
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
        wanted = design.sum_spans if is_slow else design.frame_spans
        m.submodules.baseband = baseband = Downconverter(design, wanted)
        for source, sink in (
            (wiring.flipped(self.i), store.i),
            (store.o, lags.i),
            (lags.o, delay.i),
            (delay.o, baseband.i),
        ):
            joined(m, source, sink)
        runs = [(baseband.words, len(wanted))]
        if design.powers:
            m.submodules.search = search = LineSearcher(design, self._pace)
            joined(m, baseband.blocks, search.i)
            runs.append((search.o, len(design.all_line_spans)))
        (self._one_sequencer if is_slow else self._two_sequencers)(m, lags, baseband, runs)
        return m

    def _one_sequencer(
        self, m: Module, lags: PolarLags, baseband: Downconverter, runs: Runs
    ) -> None:
        design = self._design
        word = word_for(design.tuner.word_spans | design.word_spans)
        m.submodules.sequencer = sequencer = Sequencer(joint_program(design), word.width)
        in_turn(m, [(lags.words, len(design.tuner.word_spans)), *runs], sequencer.i)
        frequency, *others = sequencer.o.payload.words
        for name in MIXER_WORDS:
            m.d.comb += baseband.tuning.payload[name].eq(others.pop(0))
        # The tuning is there once the program waits for what the mixer will give.
        has_mixed = Signal()
        m.d.sync += has_mixed.eq(baseband.tuning.ready | has_mixed & ~lags.words.ready)
        m.d.comb += [
            baseband.tuning.valid.eq(baseband.words.ready & ~has_mixed),
            self.o.payload.words.eq(Cat(frequency, *others)),
            self.o.payload.flags.eq(sequencer.o.payload.flags),
            self.o.valid.eq(sequencer.o.valid),
            sequencer.o.ready.eq(self.o.ready),
        ]

    def _two_sequencers(
        self, m: Module, lags: PolarLags, baseband: Downconverter, runs: Runs
    ) -> None:
        design = self._design
        m.submodules.tuner = tuner = _sequencer(design.tuner.kernel(True), design.tuner.word_spans)
        m.submodules.tuning = tuning = Latch(tuning_layout(design))
        m.submodules.verdict = verdict = _sequencer(design.kernel(True), design.word_spans)
        joined(m, lags.words, tuner.i)
        given = [*tuner.o.payload.words, tuner.o.payload.flags]
        for (name, _), word in zip(tuning_layout(design), given, strict=True):
            m.d.comb += tuning.i.payload[name].eq(word)
        m.d.comb += [tuning.i.valid.eq(tuner.o.valid), tuner.o.ready.eq(tuning.i.ready)]
        joined(m, tuning.o, baseband.tuning)
        in_turn(m, runs, verdict.i)
        joined(m, verdict.o, wiring.flipped(self.o))


def _sequencer(kernel: Kernel, spans: dict[str, Span]) -> Sequencer:
    return Sequencer(program_for(kernel, spans), word_for(spans).width)

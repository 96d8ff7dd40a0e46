"""From a stream of I/Q to a stream of results, by the spectral method."""

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import TUNERS_FLAGS, TUNERS_WORDS, SpectralDesign
from ....model.carrier.spectral.pace import Pace
from ....model.fixed.kernel import RAILS
from ...lib.queues import Fifo, SinglePortFifo, joined
from ...lib.results import result_stream
from ...lib.stages import one_by_one
from ...pipeline.stream import StreamStage
from ...sequencer.backend import program_for
from ...sequencer.host import Runs, host
from ...sequencer.steps import Program
from ..store import FrameStore, pair
from .program import MIXER_WORDS, joint_program, verdict_programs
from .search import STREAM_DEPTH, LineSearcher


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
        kernel = design.named_kernel("baseband")
        for name, span in design.tuned_spans.items() if self._pace.overlaps else ():
            kernel.emit(name, kernel.input(name, span))
        m.submodules.store = store = FrameStore(design.centring, 1, has_one_port=is_slow)
        m.submodules.lags = lags = StreamStage(design.named_kernel("lags"), STREAM_DEPTH)
        m.submodules.baseband = baseband = StreamStage(kernel, STREAM_DEPTH, across=2)
        m.submodules.delay = delay = (SinglePortFifo if is_slow else Fifo)(
            lags.o.payload.shape(), 2 * design.centring.frame
        )
        joined(m, wiring.flipped(self.i), store.i)
        joined(m, lags.o, delay.i)
        stored, given = store.o.payload, lags.i.payload
        m.d.comb += [given[name].eq(rail) for name, rail in zip(RAILS, stored.iq, strict=True)]
        m.d.comb += [given.at_a_rail.eq(stored.clipped), given.last.eq(stored.last)]
        m.d.comb += [lags.i.valid.eq(store.o.valid), store.o.ready.eq(lags.i.ready)]
        runs = [
            (baseband.words, len(design.sum_spans) + len(design.tuned_spans) * self._pace.overlaps)
        ]
        if design.powers:
            m.submodules.search = search = LineSearcher(
                design, self._pace, baseband.blocks.payload.shape()
            )
            joined(m, baseband.blocks, search.i)
            runs.append((search.o, len(design.all_line_spans)))
        programs = self._one_sequencer if is_slow else self._two_sequencers
        is_tuned = programs(m, lags.words, baseband, runs)
        m.d.comb += [
            baseband.i.payload[name].eq(delay.o.payload[name])
            for name, _ in delay.o.payload.shape()
        ]
        m.d.comb += baseband.i.valid.eq(delay.o.valid & is_tuned)
        m.d.comb += delay.o.ready.eq(baseband.i.ready & is_tuned)
        return m

    def _one_sequencer(
        self, m: Module, lags: stream.Interface, baseband: StreamStage, runs: Runs
    ) -> Value:
        """It gives whether the frame's tuning is there, and so does the next."""
        design = self._design
        runs = [(lags, len(design.tuner.word_spans)), *runs]
        sequencer = host(m, "sequencer", joint_program(design), runs)
        frequency, *others = sequencer.o.payload.words
        for name in MIXER_WORDS:
            m.d.comb += baseband.i.payload[name].eq(others.pop(0))
        # The tuning is there once the program waits for what the mixer will give.
        has_mixed = Signal()
        m.d.sync += has_mixed.eq(_ends_a_frame(baseband.i) | has_mixed & ~lags.ready)
        m.d.comb += [
            self.o.payload.words.eq(Cat(frequency, *others)),
            self.o.payload.flags.eq(sequencer.o.payload.flags),
            self.o.valid.eq(sequencer.o.valid),
            sequencer.o.ready.eq(self.o.ready),
        ]
        return baseband.words.ready & ~has_mixed

    def _two_sequencers(
        self, m: Module, lags: stream.Interface, baseband: StreamStage, runs: Runs
    ) -> Value:
        design, given, spans = self._design, baseband.i.payload, self._design.tuner.word_spans
        program = program_for(design.named_kernel("rolled tuner"), spans)
        tuner = host(m, "tuner", program, [(lags, len(spans))]).o
        *of_tones, program = verdict_programs(design)
        if of_tones:
            runs = [*_with_the_tones(m, of_tones[0], *runs[0]), *runs[1:]]
        verdict = host(m, "verdict", program, runs)
        joined(m, verdict.o, wiring.flipped(self.o))
        tuned = dict(zip(TUNERS_WORDS, tuner.payload.words, strict=True))
        tuned |= {name: tuner.payload.flags[flag.place] for name, flag in TUNERS_FLAGS.items()}
        is_tuned = Signal()
        m.d.comb += tuner.ready.eq(~is_tuned | _ends_a_frame(baseband.i))
        held = {name: Signal.like(given[name], reset_less=True, name=name) for name in tuned}
        m.d.comb += [given[name].eq(register) for name, register in held.items()]
        with m.If(tuner.ready):
            m.d.sync += [is_tuned.eq(tuner.valid), *(held[name].eq(tuned[name]) for name in held)]
        return is_tuned


def _with_the_tones(m: Module, program: Program, words: stream.Interface, count: int) -> Runs:
    """The words wait in a queue while a sequencer reads FSK's tones from them."""
    m.submodules.waiting = waiting = Fifo(words.payload.shape(), 2 * count)
    copy = words.signature.create()
    tones = host(m, "tones", program, [(copy, count)]).o
    for sink, other in ((waiting.i, copy), (copy, waiting.i)):
        m.d.comb += [sink.payload.eq(words.payload), sink.valid.eq(words.valid & other.ready)]
    m.d.comb += words.ready.eq(waiting.i.ready & copy.ready)
    found = [
        w[: n.bits].as_signed()
        for w, n in zip(tones.payload.words, program.result_words, strict=True)
    ]
    read = stream.Signature(signed(max(map(len, found)))).create()
    m.d.comb += tones.ready.eq(~read.valid)
    one_by_one(m, found, tones.valid & tones.ready, read)
    return [(waiting.o, count), (read, len(found))]


def _ends_a_frame(samples: stream.Interface) -> Value:
    return samples.valid & samples.ready & samples.payload.last

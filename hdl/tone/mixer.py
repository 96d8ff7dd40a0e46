"""The phase method for a fast ADC: a mixer at the sample rate, between two slow sequencers."""

from dataclasses import replace

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.checks.flags import FLAG_BITS
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import WORD_BITS
from ...model.fixed.spans import union
from ...model.tone.design import ToneDesign
from ...model.tone.mixer import Mixer
from ..lib.queues import Fifo, always, in_turn
from ..lib.results import result_stream
from ..pipeline.stream import StreamStage
from ..sequencer.backend import program_for
from ..sequencer.host import host
from .area.datapath import AreaDatapath

# So many blocks may wait, which covers the time that a result's own steps take.
MAX_WAITING_BLOCKS = 16


class MixerDatapath(wiring.Component):
    """search and mixer -> queue -> sequencer, at a sample every clock.

    A result's last sample waits for the search of its first ones, which then retunes the mixer.
    Each block's sums go to the sequencer with the latest tuning and the search's flags.
    """

    def __init__(self, design: ToneDesign) -> None:
        self._design, sample = design, signed(signed_bits(*design.decimator.input_span))
        words = result_stream(len(design.interface.fields))
        super().__init__({"i": In(stream.Signature(sample)), "o": Out(words)})

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        assert design.search and isinstance(design.estimator, Mixer)
        spans = design.estimator.word_spans
        m.submodules.search = search = AreaDatapath(design.search, "frame", has_fast_clock=True)
        m.submodules.mixer = mixer = StreamStage(design.named_kernel("mixer"), is_prompt=True)
        word = signed(signed_bits(*union(*spans.values())))
        m.submodules.queue = queue = Fifo(word, len(spans) * MAX_WAITING_BLOCKS)
        program = replace(program_for(design.kernel(rolled=True), spans), has_fast_clock=True)
        sequencer = host(m, "sequencer", program, [(queue.o, 1)])
        wiring.connect(m, sequencer.o, wiring.flipped(self.o))
        is_last, in_snapshot = self._count(m, design.search.frame)
        tuning, flags = Signal.like(mixer.i.payload.tuning), Signal(FLAG_BITS)
        is_found = Signal()
        is_tuned, takes = is_found | ~is_last, self.i.valid & self.i.ready
        m.d.sync += [search.o.ready.eq(takes & is_last), is_found.eq(search.o.valid)]
        m.d.sync += [search.i.valid.eq(takes & in_snapshot), search.i.payload.eq(self.i.payload)]
        with m.If(takes & is_last):
            m.d.sync += flags.eq(search.o.payload.flags)
            m.d.sync += tuning.eq(
                search.o.payload.words[0] >> WORD_BITS - design.estimator.result_bits
            )
        given = mixer.i.payload
        m.d.comb += [
            given.samples.eq(self.i.payload),
            given.tuning.eq(tuning),
            given.last.eq(is_last),
        ]
        m.d.comb += [
            mixer.i.valid.eq(self.i.valid & is_tuned),
            self.i.ready.eq(mixer.i.ready & is_tuned),
        ]
        latest = [always(m, tuning), always(m, flags)]
        in_turn(
            m, [(mixer.blocks, len(spans) - len(latest)), *((one, 1) for one in latest)], queue.i
        )
        return m

    def _count(self, m: Module, snapshot: int) -> tuple[Signal, Signal]:
        """Whether the sample on offer is a result's last, and whether it is in the snapshot."""
        length = self._design.samples_per_result
        count = Signal(range(length))
        is_last = Signal()
        in_snapshot = Signal(init=1)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [count.eq(Mux(is_last, 0, count + 1)), is_last.eq(count == length - 2)]
            m.d.sync += in_snapshot.eq(is_last | (in_snapshot & (count != snapshot - 1)))
        return is_last, in_snapshot

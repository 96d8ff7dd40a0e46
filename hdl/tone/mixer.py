"""The phase method for a fast ADC: a mixer at the sample rate, between two slow sequencers."""

from dataclasses import replace

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.core.flags import FLAG_BITS
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import WORD_BITS
from ...model.fixed.spans import union
from ...model.tone.mixer.estimator import MixerDesign
from ..lib.cic import Decimator
from ..lib.memories import read_only
from ..lib.queues import Fifo
from ..lib.results import result_stream
from ..pipeline.arithmetic import multiply
from ..pipeline.schedule import Fabric, Schedule, Timed, shape_for
from ..sequencer import Assembler, Sequencer, assemble
from ..sequencer.backend import Words, write_kernel
from ..sequencer.steps import Program
from .area.datapath import AreaDatapath

# The input waits when this many blocks do. That covers the time that a result's own steps take.
MAX_WAITING_BLOCKS = 8


class Downconverter(wiring.Component):
    """Sums of x[n] exp(-2 pi j n tuning), over triangular blocks, as `MixerDesign.measure`.

    A sample on every clock, and it never stalls. `restart` comes with a result's last sample.
    """

    def __init__(self, design: MixerDesign) -> None:
        self._design, sums = (
            design,
            data.ArrayLayout(signed(signed_bits(*design.decimator.span)), 2),
        )
        sample = signed(signed_bits(*design.search.decimator.input_span))
        inputs = {"sample": sample, "valid": 1, "restart": 1, "tuning": design.oscillator.turn_bits}
        super().__init__(
            {name: In(shape) for name, shape in inputs.items()}
            | {"sums": Out(sums), "summed": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, oscillator = Module(), self._design.oscillator
        s = Schedule(m, Const(0), 1, Fabric())
        phase = Signal(oscillator.turn_bits)
        with m.If(self.valid):
            m.d.sync += phase.eq(Mux(self.restart, 0, phase + self.tuning))
        valid = Signal()
        span = (min(oscillator.cosines), max(oscillator.cosines))
        m.d.sync += valid.eq(self.valid)
        layout = data.ArrayLayout(shape_for(span), 2)
        entry = read_only(
            m, layout, [*zip(*oscillator.rails, strict=True)], phase[oscillator.index_shift :]
        )
        sample = Timed(self.sample, self._design.search.decimator.input_span, 0, None)
        sample = s.apply(lambda v: v, sample.span, sample)
        for rail in range(2):
            # Block RAM is slow to answer.
            factor = s.apply(lambda v: v, span, Timed(entry[rail], span, 1, None))
            product = multiply(s, sample, factor)
            m.submodules[f"blocks_{rail}"] = blocks = Decimator(self._design.decimator)
            m.d.comb += [
                blocks.i.payload.eq(product.value),
                blocks.i.valid.eq(s.at(Timed(valid, (0, 1), 1, None), product.start)),
                blocks.o.ready.eq(1),
                self.sums[rail].eq(blocks.o.payload),
                self.summed.eq(blocks.o.valid),
            ]
        return m


class MixerDatapath(wiring.Component):
    """search and downconverter -> queue -> sequencer, at a sample every clock.

    A result's last sample waits for the search of its first ones, which then retunes the mixer.
    Each block's sums go to the sequencer with the latest tuning and the search's flags.
    """

    def __init__(self, design: MixerDesign) -> None:
        self._design = design
        sample = stream.Signature(signed(signed_bits(*design.search.decimator.input_span)))
        super().__init__({"i": In(sample), "o": Out(result_stream(len(design.interface.fields)))})

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        spans = design.word_spans.values()
        word = signed(signed_bits(*union(*spans)))
        m.submodules.search = search = AreaDatapath(design.search, "frame", has_fast_clock=True)
        m.submodules.mixer = mixer = Downconverter(design)
        m.submodules.queue = queue = Fifo(word, 2 * len(spans) * MAX_WAITING_BLOCKS)
        m.submodules.sequencer = sequencer = Sequencer(write_program(design), word.width)
        wiring.connect(m, queue.o, sequencer.i)
        wiring.connect(m, sequencer.o, wiring.flipped(self.o))

        is_last, in_snapshot = self._count(m)
        takes = self.i.valid & self.i.ready
        has_room = Signal(init=1)
        is_found = Signal()
        retunes = takes & is_last
        flags = Signal(FLAG_BITS)
        m.d.sync += [search.o.ready.eq(retunes), is_found.eq(search.o.valid)]
        m.d.sync += [search.i.valid.eq(takes & in_snapshot), search.i.payload.eq(self.i.payload)]
        with m.If(retunes):
            m.d.sync += flags.eq(search.o.payload.flags)
            m.d.sync += mixer.tuning.eq(search.o.payload.words[0] >> WORD_BITS - len(mixer.tuning))
        m.d.comb += [
            self.i.ready.eq(has_room & (is_found | ~is_last)),
            mixer.sample.eq(self.i.payload),
            mixer.valid.eq(takes),
            mixer.restart.eq(is_last),
        ]
        self._enqueue(m, [*mixer.sums, mixer.tuning, flags], mixer.summed, queue, has_room)
        return m

    def _count(self, m: Module) -> tuple[Signal, Signal]:
        """Whether the sample on offer is a result's last, and whether it is in the snapshot."""
        length = self._design.samples_per_result
        count = Signal(range(length))
        is_last = Signal()
        in_snapshot = Signal(init=1)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [count.eq(Mux(is_last, 0, count + 1)), is_last.eq(count == length - 2)]
            ends_snapshot = count == self._design.search.samples_per_result - 1
            m.d.sync += in_snapshot.eq(is_last | (in_snapshot & ~ends_snapshot))
        return is_last, in_snapshot

    @staticmethod
    def _enqueue(
        m: Module, words: list[Value], summed: Value, queue: Fifo, has_room: Signal
    ) -> None:
        """A word a clock. The queue is twice as long as `has_room` lets it get."""
        held = [Signal.like(queue.i.payload, reset_less=True, name="word") for _ in words]
        left = Signal(len(words))
        limit = len(words) * MAX_WAITING_BLOCKS
        m.d.sync += [left.eq(left >> 1), Cat(held[:-1]).eq(Cat(held[1:]))]
        with m.If(summed):
            m.d.sync += [
                left.eq(-1),
                *(slot.eq(word) for slot, word in zip(held, words, strict=True)),
            ]
        m.d.comb += [queue.i.valid.eq(left[0]), queue.i.payload.eq(held[0])]
        waiting = Signal(range(2 * limit))
        leaves = Signal()
        m.d.sync += [
            leaves.eq(queue.o.valid & queue.o.ready),
            waiting.eq(waiting + left[0] - leaves),
        ]
        m.d.sync += has_room.eq(waiting < limit)


def write_program(design: MixerDesign) -> Program:
    def write(p: Assembler) -> Program:
        blocks = Words(p, design.word_spans)
        # The first block after retuning is dropped.
        blocks.measure()
        return write_kernel(p, design.kernel(rolled=True), blocks)

    return replace(assemble(write, is_hurried=True), has_fast_clock=True)

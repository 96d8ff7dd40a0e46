"""From a frame's block sums to the strongest line of each power."""

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ....model.carrier.spectral.design import SpectralDesign
from ....model.carrier.spectral.pace import Pace
from ....model.carrier.spectral.polar import ANGLE_BITS, SIZE_BITS
from ....model.carrier.spectral.stages import SKIRT, Line
from ....model.fixed.kernel import RAILS
from ....model.fixed.values import Rate
from ...lib.lfsr import maximal_lfsr
from ...lib.queues import Fifo
from ...pipeline.stream import StreamStage
from .lanes import Lanes
from .program import word_for
from .tracker import LineTracker

# The samples are so short that this many steps on them fit a clock.
STREAM_DEPTH = 2
BLOCK = data.StructLayout({"length": SIZE_BITS, "angle": ANGLE_BITS})


class LineSearcher(wiring.Component):
    """The model's `LineSearch`: polar form -> a memory of blocks -> lanes -> tracker.

    Each power's blocks are read once for each pass of the lanes. A power's scan cannot stall, so it
    starts only when there is room for its line. Where stages overlap, the memory has two banks and
    the lines a queue.
    """

    def __init__(self, design: SpectralDesign, pace: Pace, block: data.Layout) -> None:
        self._design, self._search, self._pace = design, design.search, pace
        self._powers, self._banks = len(design.powers), 1 + pace.overlaps
        self._place = data.StructLayout(
            {
                "block": range(design.search.blocks),
                "bank": range(self._banks),
                "power": range(self._powers),
            }
        )
        k = design.named_kernel("blocks")
        k.emit("place", k.input("place", (0, (1 << self._place.size) - 1), Rate.SAMPLE))
        self._polar = StreamStage(k, STREAM_DEPTH)
        super().__init__(
            {
                "i": In(stream.Signature(block)),
                "o": Out(stream.Signature(word_for(design.line_spans))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, search, pace = Module(), self._search, self._pace
        depth = search.blocks * self._banks * self._powers
        m.submodules.blocks = blocks = Memory(
            shape=BLOCK, depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        m.submodules.lanes = lanes = Lanes(search, pace.lanes)
        m.submodules.tracker = tracker = LineTracker(self._design, pace.lanes * pace.passes(search))
        m.d.comb += [tracker.valid.eq(lanes.valid), tracker.height.eq(lanes.height)]
        lines, max_owed = tracker.o, 1
        if pace.overlaps:
            max_owed = 2 * self._powers + 2
            m.submodules.lines = queue = Fifo(lines.payload.shape(), max_owed * len(Line._fields))
            wiring.connect(m, lines, queue.i)
            lines = queue.o
        wiring.connect(m, lines, wiring.flipped(self.o))

        # A bank is claimed as its last block is taken, and full once that has been written.
        claimed = Signal(self._banks)
        full = Signal(self._banks)
        starts = Signal()
        claims, fills = self._write(m, blocks, claimed)
        frees = self._scan(m, blocks, lanes, full, self._has_room(m, starts, max_owed), starts)
        m.d.sync += [claimed.eq(claimed & ~frees | claims), full.eq(full & ~frees | fills)]
        return m

    def _write(self, m: Module, blocks: Memory, claimed: Value) -> tuple[Value, Value]:
        """Gives the bank that is claimed in this clock, and the one that becomes full."""
        m.submodules.polar = polar = self._polar
        at, write, given, found = (
            Signal(self._place),
            blocks.write_port(),
            polar.i.payload,
            polar.o.payload,
        )
        ends_block = at.power == self._powers - 1
        m.d.comb += [
            self.i.ready.eq(~claimed.bit_select(at.bank, 1)),
            *(given[name].eq(rail) for name, rail in zip(RAILS, self.i.payload, strict=True)),
            *(given.place.eq(at), given.last.eq(ends_block & at.block.all())),
            *(polar.i.valid.eq(self.i.valid & self.i.ready), polar.o.ready.eq(1)),
            *(write.data.eq(Cat(found.length, found.angle)), write.addr.eq(found.place)),
            write.en.eq(polar.o.valid),
        ]
        with m.If(polar.i.valid):
            m.d.sync += at.power.eq(Mux(ends_block, 0, at.power + 1))
            m.d.sync += Cat(at.block, at.bank).eq(Cat(at.block, at.bank) + ends_block)
        return (polar.i.valid & given.last) << at.bank, found.last << self._place(found.place).bank

    def _has_room(self, m: Module, starts: Value, max_owed: int) -> Value:
        owed = Signal(range(max_owed + 1))
        word = Signal(len(Line._fields), init=1)
        leaves, is_last = self.o.valid & self.o.ready, word[-1]
        with m.If(leaves):
            m.d.sync += word.eq(word.rotate_left(1))
        m.d.sync += owed.eq(owed + starts - (leaves & is_last))
        return owed != max_owed

    def _scan(
        self, m: Module, blocks: Memory, lanes: Lanes, full: Value, has_room: Value, starts: Signal
    ) -> Value:
        """Gives the bank that is finished with in this clock."""
        search, pace, bits = self._search, self._pace, self._search.phase_bits
        clocks, passes = pace.pass_clocks(search), pace.passes(search)
        lfsr = maximal_lfsr(max(passes.bit_length(), 2))
        clock = Signal(range(clocks))
        number = Signal(len(lfsr.states).bit_length(), reset_less=True)
        runs = Signal()
        ends_pass = Signal()
        power = Signal(range(self._powers))
        bank = Signal(range(self._banks))
        first, places = -search.reach - SKIRT, search.blocks.bit_length() - 1
        # The turn from block to block of the pass's first bin, and all of that so far.
        rate = Signal(bits, init=first * search.phase_step % (1 << bits))
        turning = Signal(bits, reset_less=True)
        ends_power, is_last = (
            ends_pass & (number == lfsr.states[passes - 1]),
            power == self._powers - 1,
        )
        m.d.comb += starts.eq(~runs & full.bit_select(bank, 1) & has_room)
        m.d.sync += [runs.eq(starts | runs & ~ends_power), ends_pass.eq(clock == clocks - 2)]
        m.d.sync += clock.eq(Mux(runs & ~ends_pass, clock + 1, 0))
        with m.If(ends_power):
            m.d.sync += [rate.eq(rate.init), power.eq(Mux(is_last, 0, power + 1))]
            m.d.sync += bank.eq(bank + is_last)
        with m.Elif(ends_pass):
            m.d.sync += [
                number.eq(lfsr.following(number)),
                rate.eq(rate + pace.lanes * search.phase_step),
            ]
        with m.If(ResetSignal() | ends_power):
            m.d.sync += number.eq(0)

        read = blocks.read_port()
        m.d.comb += read.addr.eq(Cat(clock[:places], bank, power))
        m.d.sync += lanes.adds.eq(runs & ~clock[places:].any())
        m.d.sync += lanes.turn.eq(clock * search.phase_step)
        m.d.sync += turning.eq(Mux(lanes.adds, turning + rate, 0))
        m.d.comb += lanes.length.eq(read.data.length)
        m.d.comb += lanes.phase.eq(read.data.angle.shift_left(bits - ANGLE_BITS) - turning)
        return (ends_power & is_last) << bank

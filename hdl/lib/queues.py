"""Room for words that arrive while the sequencer is busy."""

import itertools
from collections.abc import Mapping, Sequence

from amaranth import Cat, Module, ResetSignal, Shape, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from .lfsr import maximal_lfsr
from .memories import LARGE_BITS, single_port


class Latch(wiring.Component):
    """A pipeline register that holds one word.

    Latency 1, a word every clock, and ready from the first clock. `i.ready` depends on `o.ready`
    within the clock, so it is no skid buffer.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = Signal.like(self.i.payload, reset_less=True)
        m.d.comb += [self.i.ready.eq(~self.o.valid | self.o.ready), self.o.payload.eq(word)]
        with m.If(self.i.ready):
            m.d.sync += [word.eq(self.i.payload), self.o.valid.eq(self.i.valid)]
        return m


class Fifo(wiring.Component):
    """A synchronous first-word-fall-through FIFO that holds at least `words` words in a memory.

    Latency 2, and a word every clock. `i.ready` comes from a register.
    """

    def __init__(self, shape: Shape, words: int) -> None:
        # The read port's own register holds one word, and one slot always stays empty.
        self._address_bits = max(words - 1, 1).bit_length()
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.slots = slots = Memory(
            shape=self.i.payload.shape(),
            depth=1 << self._address_bits,
            init=[],
            attrs={"no_rw_check": 1},
        )
        write, read = slots.write_port(), slots.read_port()
        head = Signal(self._address_bits)
        tail = Signal(self._address_bits)
        after_head = Signal(self._address_bits, init=1)
        full = Signal()
        waiting, following = head != tail, (after_head + 1)[: self._address_bits]
        m.d.comb += [
            self.i.ready.eq(~full),
            write.addr.eq(head),
            write.data.eq(self.i.payload),
            write.en.eq(self.i.valid),
            read.addr.eq(tail),
            read.en.eq(~self.o.valid | self.o.ready),
            self.o.payload.eq(read.data),
        ]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [head.eq(after_head), after_head.eq(following), full.eq(following == tail)]
        with m.Elif(read.en):
            m.d.sync += full.eq(0)
        with m.If(read.en):
            m.d.sync += self.o.valid.eq(waiting)
            with m.If(waiting):
                m.d.sync += tail.eq(tail + 1)
        return m


class Serialiser(wiring.Component):
    """Gives the lower half of each transfer and then the upper, with no register for either."""

    def __init__(self, half: Shape) -> None:
        super().__init__(
            {"i": In(stream.Signature(2 * half.width)), "o": Out(stream.Signature(half))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        is_upper = Signal()
        m.d.comb += [
            self.o.payload.eq(self.i.payload.word_select(is_upper, len(self.o.payload))),
            self.o.valid.eq(self.i.valid),
            self.i.ready.eq(self.o.ready & is_upper),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += is_upper.eq(~is_upper)
        return m


class SinglePortFifo(wiring.Component):
    """A long FIFO in a memory of one port, as the UP5K's large RAM is.

    It takes a word on every clock. In the clocks between, it gives up to one in two.
    """

    def __init__(self, shape: Shape, words: int) -> None:
        # The output's register makes up for the slot that the counters miss.
        self._address_bits = max(words - 1, 3).bit_length()
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head = Signal(self._address_bits)
        tail = Signal(self._address_bits)
        lfsr = maximal_lfsr(self._address_bits)
        is_level = head == tail
        is_lapped = Signal()
        is_coming = Signal()
        writes = self.i.valid & self.i.ready
        reads = ~(is_level & ~is_lapped) & ~writes & ~is_coming & (~self.o.valid | self.o.ready)
        word = single_port(
            m, 1 << self._address_bits, Value.cast(self.i.payload), writes, head, tail
        )
        held = Signal.like(self.i.payload, reset_less=True)
        m.d.comb += [self.i.ready.eq(~(is_level & is_lapped)), self.o.payload.eq(held)]
        m.d.sync += [is_coming.eq(reads), self.o.valid.eq(is_coming | self.o.valid & ~self.o.ready)]
        for register, moves, following in (
            (head, writes, lfsr.following(head)),
            (tail, reads, lfsr.following(tail)),
            (is_lapped, writes | reads, writes),
            (held, is_coming, word),
        ):
            with m.If(moves):
                m.d.sync += register.eq(following)
        return m


class HalvedFifo(wiring.Component):
    """A `SinglePortFifo` of half the width, which keeps each word in two slots.

    It takes a word in two clocks, and gives up to one in four.
    """

    def __init__(self, shape: Shape, words: int) -> None:
        self._shape, self._words = shape, words
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m, half = Module(), Shape(Shape.cast(self._shape).width // 2)
        m.submodules.held = held = Latch(self._shape)
        m.submodules.halves = halves = Serialiser(half)
        m.submodules.slots = slots = SinglePortFifo(half, 2 * self._words)
        joined(m, wiring.flipped(self.i), held.i)
        joined(m, held.o, halves.i)
        joined(m, halves.o, slots.i)
        lower = Signal(half, reset_less=True)
        has_lower = Signal()
        m.d.comb += [
            self.o.payload.eq(Cat(lower, slots.o.payload)),
            self.o.valid.eq(slots.o.valid & has_lower),
            slots.o.ready.eq(self.o.ready | ~has_lower),
        ]
        with m.If(slots.o.valid & slots.o.ready):
            m.d.sync += [lower.eq(slots.o.payload), has_lower.eq(~has_lower)]
        return m


def frame_queue(shape: Shape, words: int) -> wiring.Component:
    is_large = shape.width << (words - 1).bit_length() >= LARGE_BITS
    return SinglePortFifo(shape, words) if is_large else Fifo(shape, words)


def in_turn(m: Module, runs: Sequence[tuple[stream.Interface, int]], o: stream.Interface) -> None:
    """So many words from the first stream, then so many from the next, and round again."""
    ends = list(itertools.accumulate(count for _, count in runs))
    lfsr = maximal_lfsr(bits := max(ends[-1].bit_length(), 2))
    number = Signal(bits, reset_less=True)
    turn = Signal(len(runs), init=1)
    for is_its_turn, (source, _) in zip(turn, runs, strict=True):
        m.d.comb += source.ready.eq(o.ready & is_its_turn)
        with m.If(is_its_turn | (source is runs[0][0])):
            m.d.comb += [o.payload.eq(source.payload), o.valid.eq(source.valid)]
    moves, lasts = o.valid & o.ready, [lfsr.states[end - 1] for end in ends]
    with m.If(moves):
        m.d.sync += number.eq(lfsr.following(number))
        with m.If(number.matches(*lasts)):
            m.d.sync += turn.eq(turn.rotate_left(1))
    with m.If(ResetSignal() | moves & (number == lasts[-1])):
        m.d.sync += number.eq(0)


def always(m: Module, word: Value) -> stream.Interface:
    """A stream that has the word on offer in every clock."""
    source = stream.Signature(word.shape()).create()
    m.d.comb += [source.payload.eq(word), source.valid.eq(1)]
    return source


def joined(m: Module, source: stream.Interface, sink: stream.Interface) -> None:
    """As `wiring.connect`, for payloads of different widths."""
    m.d.comb += [sink.payload.eq(source.payload), sink.valid.eq(source.valid)]
    m.d.comb += source.ready.eq(sink.ready)


def in_series(
    m: Module, source: stream.Interface, blocks: Mapping[str, wiring.Component]
) -> stream.Interface:
    """From `source` through each block in turn. It gives what leaves the last."""
    for name, block in blocks.items():
        m.submodules[name] = block
        wiring.connect(m, source, block.i)
        source = block.o
    return source


class Series(wiring.Component):
    def __init__(self, **blocks: wiring.Component) -> None:
        self._blocks = blocks
        first, *_, last = blocks.values()
        super().__init__(
            {"i": In(stream.Signature(first.i.payload.shape())), "o": Out(last.o.signature)}
        )

    def elaborate(self, platform: object) -> Module:
        given = in_series(m := Module(), wiring.flipped(self.i), self._blocks)
        wiring.connect(m, given, wiring.flipped(self.o))
        return m

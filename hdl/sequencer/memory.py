"""The sequencer's data memory."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.memories import preset, single_port, tiling
from ..lib.tables import is_within
from .microcode import BLOCK_LUTS, SELECT_LUTS
from .steps import Program


class Split(NamedTuple):
    """Only the words of `wide` have more than `bits` bits, and need a second memory."""

    wide: range
    bits: int

    @property
    def depth(self) -> int:
        return 1 << (len(self.wide) - 1).bit_length()

    @classmethod
    def of(cls, lengths: Sequence[int], width: int, block_luts: int) -> "Split":
        def at(bits: int) -> Split:
            wide = [address for address, length in enumerate(lengths) if length > bits]
            return cls(range(wide[0], wide[-1] + 1) if wide else range(0), bits)

        def cost(split: Split) -> float:
            upper = width - split.bits
            parts = [(split.bits, len(lengths))] + [(upper, split.depth)] * (upper > 0)
            tilings = [tiling(*part, is_written=True) for part in parts]
            luts = sum(block_luts * blocks + SELECT_LUTS * selected for blocks, selected in tilings)
            return luts + (upper + 10) * (upper > 0)

        return min(map(at, [width, *range(2, max(lengths))]), key=cost)


class DataMemory(wiring.Component):
    """`operand` is the word at `address`, a clock later. A write goes to `target`.

    Many short words beside a few long sums would waste most of one wide memory. The upper bits then
    have a short memory of their own. The program's bulk has one with a single port, which is enough
    because a step that reads a pointer comes between any two that reach it.
    """

    def __init__(self, program: Program) -> None:
        self._program, address = program, (len(program.memory) - 1).bit_length()
        word = signed(program.word_bits)
        inputs = {"address": address, "target": address, "stored": word, "advance": 1, "writes": 1}
        super().__init__(
            {name: In(shape) for name, shape in inputs.items()} | {"operand": Out(word)}
        )

    def elaborate(self, platform: object) -> Module:
        m, program, bulk = Module(), self._program, self._program.bulk
        if not bulk:
            m.d.comb += self.operand.eq(self._block_ram(m, len(program.memory), self.writes))
            return m
        beyond = range(bulk.start, 1 << len(self.address))
        is_bulk, was_bulk = is_within(self.target, beyond), self._was_within(m, beyond)
        bits, width = (len(bulk) - 1).bit_length(), max(program.word_lengths[bulk.start :])
        word, places = self.stored[:width].as_signed(), (self.target[:bits], self.address[:bits])
        large = single_port(m, 1 << bits, word, self.writes & is_bulk, *places)
        small = self._block_ram(m, bulk.start, self.writes & ~is_bulk)
        m.d.comb += self.operand.eq(Mux(was_bulk, large, small))
        return m

    def _was_within(self, m: Module, extent: range) -> Signal:
        was = Signal(reset_less=True)
        with m.If(self.advance):
            m.d.sync += was.eq(is_within(self.address, extent))
        return was

    def _block_ram(self, m: Module, count: int, writes: Value) -> Value:
        words, width = self._program.memory[:count], self._program.word_bits
        split = Split.of(
            self._program.word_lengths[:count], width, BLOCK_LUTS[self._program.spares_logic]
        )
        low = self._ram(m, "words", words, 0, split.bits, writes)
        if not split.wide:
            return low.as_signed()
        ring = {address % split.depth: words[address] for address in split.wide}
        contents = [ring.get(n, 0) for n in range(split.depth)]
        writes &= is_within(self.target, split.wide)
        high = self._ram(m, "upper_bits", contents, split.bits, width, writes)
        high = Mux(self._was_within(m, split.wide), high, low[-1].replicate(len(high)))
        return Cat(low, high).as_signed()

    def _ram(
        self, m: Module, name: str, words: Sequence[int], low: int, high: int, writes: Value
    ) -> Value:
        """For the bits from `low` up to `high`."""
        half, bits = 1 << high - low - 1, (len(words) - 1).bit_length()
        initial = [((word >> low) + half) % (2 * half) - half for word in words]
        # The assembler never uses a word read in the clock that writes it. Saying so saves the
        # logic that Yosys would add to define that case.
        m.submodules[name] = ram = preset(high - low, initial, {"no_rw_check": 1})
        read, write = ram.read_port(), ram.write_port()
        m.d.comb += [
            read.addr.eq(self.address[:bits]),
            read.en.eq(self.advance),
            write.addr.eq(self.target[:bits]),
            write.data.eq(self.stored[low:high].as_signed()),
            write.en.eq(writes),
        ]
        return read.data[: high - low]

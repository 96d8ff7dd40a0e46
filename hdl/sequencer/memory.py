"""The sequencer's data memory."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.memories import BLOCK_BITS, PORT_WIDTHS, filling_shape, preset
from .steps import Program

# Two memories cost a multiplexer on the operand, so they must save this many bits of block RAM.
MIN_SAVED_BITS = 3 * BLOCK_BITS


class Split(NamedTuple):
    """The first `words` words have only `bits` bits. Only the others need a second memory."""

    words: int
    bits: int

    @classmethod
    def of(cls, program: Program) -> "Split | None":
        lengths, width = program.word_lengths, program.word_bits

        def cost(split: Split) -> int:
            high = _stored_bits(width - split.bits, _depth(len(lengths) - split.words))
            return _stored_bits(split.bits, len(lengths)) + high

        widest = list(itertools.accumulate(lengths, max))
        splits = [
            cls(bisect.bisect_right(widest, bits), bits) for bits in range(widest[0], max(lengths))
        ]
        best = min(splits, key=cost, default=None)
        return (
            best
            if best and cost(best) + MIN_SAVED_BITS <= _stored_bits(width, len(lengths))
            else None
        )


def _depth(words: int) -> int:
    return 1 << (words - 1).bit_length()


def _stored_bits(width: int, depth: int) -> int:
    width, depth = filling_shape(width, depth, is_written=True)
    return (
        min(-(-width // port) * -(-depth * port // BLOCK_BITS) for port in PORT_WIDTHS) * BLOCK_BITS
    )


class DataMemory(wiring.Component):
    """`operand` is the word at `address`, a clock later, when that has become `target` for a write.

    A long frame of short samples ahead of a few long sums would waste most of one wide memory.
    The upper bits then have a short memory of their own.
    """

    def __init__(self, program: Program) -> None:
        self._program, address = program, len(program.memory).bit_length()
        word = signed(program.word_bits)
        inputs = {"address": address, "target": address, "stored": word, "advance": 1, "writes": 1}
        super().__init__(
            {name: In(shape) for name, shape in inputs.items()} | {"operand": Out(word)}
        )

    def elaborate(self, platform: object) -> Module:
        m, words, width = Module(), self._program.memory, self._program.word_bits
        split = Split.of(self._program)
        if split is None:
            m.d.comb += self.operand.eq(self._ram(m, "words", words, 0, width, self.writes))
            return m
        is_long, depth = Signal(reset_less=True), _depth(len(words) - split.words)
        with m.If(self.advance):
            m.d.sync += is_long.eq(self.address >= split.words)
        ring = {
            address % depth: word for address, word in enumerate(words) if address >= split.words
        }
        low = self._ram(m, "words", words, 0, split.bits, self.writes)
        high = self._ram(
            m,
            "upper_bits",
            [ring.get(n, 0) for n in range(depth)],
            split.bits,
            width,
            self.writes & is_long,
        )
        m.d.comb += self.operand.eq(Cat(low, Mux(is_long, high, low[-1].replicate(len(high)))))
        return m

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

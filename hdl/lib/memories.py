"""Memories whose initial contents matter, in shapes that fill iCE40 block RAM.

Where a word leaves some of a block's 16 columns unused, Yosys 0.71 loses initial bits in the
columns beside them, and says nothing. So spare columns hold copies of used ones.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Shape, ShapeCastable, Signal, Value, signed
from amaranth.hdl import ShapeLike
from amaranth.lib.memory import Memory

from .tables import chosen_by

BLOCK_BITS = 4096
# From this size on, a buffer is better in the UP5K's single-port RAM than in its block RAM.
LARGE_BITS, LARGE_WIDTH = 4 * BLOCK_BITS, 16
MIN_BLOCK_BITS = 1024
PORT_WIDTHS = (2, 4, 8, 16)
# Yosys weighs a block as this many bits of multiplexer. Its own sum has a few more small terms.
BLOCK_COST, COST_TOLERANCE = 128, 16


class _Tiling(NamedTuple):
    cost: int
    blocks: int
    selected: int
    """Bits of multiplexer between its banks."""
    fills: bool
    depth: int


def _tilings(width: int, depth: int, is_written: bool) -> Iterator[_Tiling]:
    for port in PORT_WIDTHS:
        rows = BLOCK_BITS // port
        banks = -(-depth // rows)
        # Banks can share a block's columns, unless a write would have to mask them.
        shared = banks if port == 16 or not is_written else 1
        blocks, selected = -(-width * shared // port) * banks // shared, width * (banks - 1)
        needed = banks * rows if shared > 1 and width % port else -(-depth // 8) * 8
        fills = width * shared % port == 0
        yield _Tiling(blocks * BLOCK_COST + selected, blocks, selected, fills, needed)


def filling_shape(width: int, depth: int, is_written: bool) -> tuple[int, int]:
    """The least width and depth from these up, that every tiling Yosys might choose fills."""
    for wider in itertools.count(width):
        tilings = list(_tilings(wider, depth, is_written))
        likely = [each for each in tilings if each.cost <= min(tilings).cost + COST_TOLERANCE]
        if all(each.fills for each in likely):
            return wider, max(each.depth for each in likely)
    raise AssertionError("a multiple of 16 fills every tiling")


def tiling(width: int, depth: int, is_written: bool) -> tuple[int, int]:
    """The blocks that a memory with contents takes, and the bits of multiplexer between them."""
    best = min(_tilings(*filling_shape(width, depth, is_written), is_written))
    return best.blocks, best.selected


def _in_block_ram(style: str, bits: int) -> dict[str, str]:
    """Left to themselves, flows for Xilinx make a memory of this size out of LUTs."""
    return {style: "block"} if bits >= MIN_BLOCK_BITS else {}


def read_only(
    m: Module,
    shape: ShapeLike,
    entries: Sequence[Any],
    address: Value,
    enable: Value | int = 1,
    name: str | None = None,
) -> Any:
    """A ROM: the entry at `address`, a clock later. It holds its output while `enable` is low."""
    as_bits = (
        shape.const if isinstance(shape, ShapeCastable) else lambda e: Const(e, Shape.cast(shape))
    )
    words = [Const.cast(as_bits(entry)).value for entry in entries]
    columns = [[word >> place & 1 for word in words] for place in range(Shape.cast(shape).width)]
    bits: list[Value] = [Const(column[0], 1) for column in columns]
    # Yosys would take constant columns out, and so change the shape.
    if varying := [place for place, column in enumerate(columns) if len(set(column)) > 1]:
        width, depth = filling_shape(len(varying), len(words), is_written=False)
        places = list(itertools.islice(itertools.cycle(varying), width))
        packed = [sum((word >> p & 1) << n for n, p in enumerate(places)) for word in words]
        memory = Memory(
            shape=width, depth=depth, init=packed, attrs=_in_block_ram("rom_style", width * depth)
        )
        if name:
            m.submodules[name] = memory
        else:
            m.submodules += memory
        port = memory.read_port()
        m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
        for column, place in enumerate(varying):
            bits[place] = port.data[column]
    entry = Signal(shape, name=f"{name or 'table'}_entry")
    m.d.comb += Value.cast(entry).eq(Cat(bits))
    return entry


class Banks(NamedTuple):
    """A ROM folded into `across` banks of `rows`, side by side, so that it fills its blocks."""

    blocks: int
    across: int
    rows: int

    @classmethod
    def choices(cls, width: int, depth: int) -> Iterator["Banks"]:
        for port in PORT_WIDTHS:
            count = -(-depth * port // BLOCK_BITS)
            yield cls(-(-width * count // port), count, BLOCK_BITS // port)

    def read(self, m: Module, width: int, words: Sequence[int], at: Value, enable: Value) -> Value:
        """As `read_only`."""
        rows = [
            sum(word << width * bank for bank, word in enumerate(words[row :: self.rows]))
            for row in range(min(self.rows, len(words)))
        ]
        low = (len(rows) - 1).bit_length()
        row = read_only(m, width * self.across, rows, at[:low], enable, "steps")
        bank = Signal(range(self.across), reset_less=True, name="bank")
        with m.If(enable):
            m.d.sync += bank.eq(at[low:])
        return chosen_by(bank, [row.word_select(number, width) for number in range(self.across)])


def preset(bits: int, words: Sequence[int], attrs: dict[str, int]) -> Memory:
    """A writable memory of signed words, which may be wider than asked."""
    width, depth = filling_shape(bits, len(words), is_written=True)
    style = _in_block_ram("ram_style", width * depth)
    return Memory(shape=signed(width), depth=depth, init=words, attrs={**attrs, **style})


def single_port(
    m: Module, depth: int, word: Value, writes: Value, target: Value, source: Value
) -> Value:
    """A buffer that writes `word` at `target`, or else gives that at `source` a clock later.

    `synth` knows it by its name, and puts it in the UP5K's large RAM.
    """
    m.submodules.single_port = memory = Memory(shape=word.shape(), depth=depth, init=[])
    write, read = memory.write_port(), memory.read_port()
    address = Signal.like(read.addr, name="address")
    m.d.comb += [address.eq(Mux(writes, target, source)), read.en.eq(~writes), write.en.eq(writes)]
    m.d.comb += [read.addr.eq(address), write.addr.eq(address), write.data.eq(word)]
    return read.data

"""Memories whose initial contents matter, in shapes that fill iCE40 block RAM.

Where a word leaves some of a block's 16 columns unused, Yosys 0.71 loses initial bits in the
columns beside them, and says nothing. So spare columns hold copies of used ones.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, ShapeCastable, Signal, Value, signed
from amaranth.hdl import ShapeLike
from amaranth.lib.memory import Memory

BLOCK_BITS = 4096
# From this size on, a buffer is better in the UP5K's single-port RAM than in its block RAM.
LARGE_BITS = 4 * BLOCK_BITS
PORT_WIDTHS = (2, 4, 8, 16)
# Yosys weighs a block as this many bits of multiplexer. Its own sum has a few more small terms.
BLOCK_COST, COST_TOLERANCE = 128, 16


def filling_shape(width: int, depth: int, is_written: bool) -> tuple[int, int]:
    """The least width and depth from these up, that every tiling Yosys might choose fills."""
    for wider in itertools.count(width):
        tilings = []
        for port in PORT_WIDTHS:
            rows = BLOCK_BITS // port
            banks = -(-depth // rows)
            # Banks can share a block's columns, unless a write would have to mask them.
            shared = banks if port == 16 or not is_written else 1
            blocks = -(-wider * shared // port) * banks // shared
            needed = banks * rows if shared > 1 and wider % port else -(-depth // 8) * 8
            cost = blocks * BLOCK_COST + wider * (banks - 1)
            tilings.append((cost, wider * shared % port == 0, needed))
        likely = [each for each in tilings if each[0] <= min(tilings)[0] + COST_TOLERANCE]
        if all(fills for _, fills, _ in likely):
            return wider, max(needed for _, _, needed in likely)
    raise AssertionError("a multiple of 16 fills every tiling")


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
        memory = Memory(shape=width, depth=depth, init=packed)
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


def preset(bits: int, words: Sequence[int], attrs: dict[str, int]) -> Memory:
    """A writable memory of signed words, which may be wider than asked."""
    width, depth = filling_shape(bits, len(words), is_written=True)
    return Memory(shape=signed(width), depth=depth, init=words, attrs=attrs)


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

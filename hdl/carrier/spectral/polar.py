"""The model's polar and rectangular forms, as stages of a pipeline."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from ....model.arrays import Ints
from ....model.carrier.spectral import polar
from ....model.carrier.spectral.polar import ANGLE_BITS, LEVELS_PER_OCTAVE, SIZE_BITS
from ....model.fixed.integers import signed_bits
from ...lib.memories import read_only
from ...lib.stages import Stages
from ..store import folded, pair


def looked_up(m: Module, line: Stages, table: Ints, address: Value) -> data.View:
    """I and Q from a ROM, for the line's next stage."""
    shape = pair(signed_bits(int(table.min()), int(table.max())))
    return read_only(m, shape, table.tolist(), address, line.advance)


def _from_the_tables(
    m: Module, line: Stages, signs: Sequence[Value], sizes: Sequence[Value], **columns: Ints
) -> tuple[data.View, Value]:
    """One stage. It gives each column's entry, and the angle."""
    columns["angle"] = polar.QUADRANT_ANGLES
    layout = data.StructLayout({name: range(int(c.max()) + 1) for name, c in columns.items()})
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    entries = [dict(zip(columns, row, strict=True)) for row in rows]
    entry = read_only(m, layout, entries, Cat(sizes[1], sizes[0]), line.advance)
    [(left, below)] = line.next("sign", signs)
    return entry, entry.angle ^ left.replicate(ANGLE_BITS - 1) ^ below.replicate(ANGLE_BITS)


def saturated_polar(m: Module, line: Stages, iq: Sequence[Value], shift: int) -> list[Signal]:
    """Length and angle, three stages on."""
    sizes = [Cat(folded(rail)[shift:], 0, 0, 0, 0) for rail in iq]
    signs, shorts = line.next(
        "saturated",
        [rail[-1] for rail in iq],
        [size[:SIZE_BITS] | size[SIZE_BITS:].any().replicate(SIZE_BITS) for size in sizes],
    )
    entry, angle = _from_the_tables(m, line, signs, shorts, length=polar.LENGTHS)
    return line.next("polar", [entry.length, angle])[0]


def floating_polar(m: Module, line: Stages, iq: Sequence[Value]) -> list[Signal]:
    """Level, angle and whether it lies on an axis, some stages on.

    Each stage shifts both sizes down by a power of two, if they are long enough to need it.
    """
    signs, sizes = line.next("folded", [rail[-1] for rail in iq], [folded(rail) for rail in iq])
    exponent: list[Signal] = []
    for place in reversed(range(max(len(sizes[0]) - SIZE_BITS, 0).bit_length())):
        kept = SIZE_BITS + (step := 1 << place) - 1
        shifts = Cat(size[kept:] for size in sizes).any()
        shifted = [Mux(shifts, size[step:], size)[:kept] for size in sizes]
        signs, sizes, exponent = line.next("normalised", signs, shifted, [shifts, *exponent])
    octaves = Signal(len(exponent), reset_less=True)
    with m.If(line.advance):
        m.d.sync += octaves.eq(Cat(exponent))
    shorts = [Cat(size, 0, 0, 0, 0)[:SIZE_BITS] for size in sizes]
    columns = {"level": polar.LEVELS, "on_an_axis": polar.ON_AN_AXIS}
    entry, angle = _from_the_tables(m, line, signs, shorts, **columns)
    level = entry.level + octaves.shift_left(LEVELS_PER_OCTAVE.bit_length() - 1)
    return line.next("polar", [level, angle, entry.on_an_axis])[0]

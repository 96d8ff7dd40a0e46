"""A control store: for each clock of a round, the settings of every lane, file and unit."""

from collections.abc import Mapping, Sequence

from amaranth import Cat, Module, Signal, Value

from ..lib.memories import read_only
from ..pipeline.schedule import shape_for

# From a row's address to its fields: the ROM, and a register, since block RAM is slow to answer.
ROM_CLOCKS = 2


def registered_rom(
    m: Module, fields: Sequence[Signal], rows: Sequence[Sequence[int]], address: Value, name: str
) -> None:
    """Drive `fields` with the row at `address`, `ROM_CLOCKS` later."""
    words = []
    for row in rows:
        word = 0
        for field, value in reversed(list(zip(fields, row, strict=True))):
            word = word << len(field) | value % (1 << len(field))
        words.append(word)
    m.d.sync += Cat(fields).eq(read_only(m, len(Cat(fields)), words, address, name=name))


def field_for(values: Sequence[int], name: str) -> Signal:
    return Signal(shape_for((min(0, *values), max(values))), reset_less=True, name=name)


class ControlStore:
    def __init__(self, interval: int) -> None:
        self._interval = interval
        self._fields: list[tuple[Signal, list[int]]] = []

    def field(self, name: str, values: Mapping[int, int]) -> Signal:
        """It has each value at that time in every round, and is 0 otherwise."""
        column = [0] * self._interval
        for time, value in values.items():
            column[(time - ROM_CLOCKS) % self._interval] = value
        self._fields.append((field_for(column, name), column))
        return self._fields[-1][0]

    def build(self, m: Module, clock: Value) -> None:
        """`clock` counts through the round."""
        fields, columns = zip(*self._fields, strict=True)
        registered_rom(m, fields, list(zip(*columns, strict=True)), clock, "control")

"""Small constant tables."""

from collections.abc import Sequence

from amaranth import Cat, Const, Value

from ...model.fixed.integers import signed_bits


def table_in_logic(values: Sequence[int], index: Value) -> Value:
    """values[index], signed, in the same clock.

    Each bit is a function of the index alone, which for 16 entries is one LUT4.
    """
    bits = signed_bits(min(values), max(values))
    columns = (sum((v >> bit & 1) << n for n, v in enumerate(values)) for bit in range(bits))
    return Cat(Const(column, len(values)).bit_select(index, 1) for column in columns).as_signed()


def is_within(value: Value, extent: range) -> Value:
    """Of an unsigned value. As gates, since a comparison would take a carry chain."""

    def is_below(limit: int) -> Value:
        below = Const(0, 1)
        for place in range(len(value)):
            below = (~value[place] | below) if limit >> place & 1 else (~value[place] & below)
        return Const(1, 1) if limit >> len(value) else below

    return is_below(extent.stop) & ~is_below(extent.start)

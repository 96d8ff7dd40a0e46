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

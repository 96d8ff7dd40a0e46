"""Small constant tables."""

from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Value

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


def chosen_by(index: Value, options: Sequence[Value | int], padding: int | None = None) -> Value:
    """options[index], as a tree of multiplexers. Past the end it is `padding`, or any of them."""
    level = [Value.cast(option) for option in options]
    if padding is not None:
        level += [Const(padding)] * ((1 << len(index)) - len(level))
    for place in range((len(level) - 1).bit_length()):
        pairs = zip(level[::2], level[1::2], strict=False)
        chosen = [Mux(index[place], upper, lower) for lower, upper in pairs]
        level = chosen + level[2 * len(chosen) :]
    return level[0]

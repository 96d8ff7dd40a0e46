"""A stream times factors from a table, by radix-4 Booth digits.

A digit of -2 to 2 takes one LUT4 for each bit: it chooses the number or its double, and may
complement it, and the flip-flop's own reset gives 0. A complement is one short of a negation. What
is owed for that goes in the carries and the empty low bits of the adders that join the terms.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Mux, Value

from ...model.fixed.spans import product_span, sum_span, union
from . import arithmetic as a
from .schedule import Schedule, Timed


class _Join(NamedTuple):
    """An adder of the term at place `low` and that at `high`."""

    low: int
    high: int


def booth_digits(factor: int, count: int) -> list[int] | None:
    """Lowest first, if so many are enough."""
    digits = []
    for _ in range(count):
        size = (abs(factor) + 1) % 4 - 1
        digits.append(size if factor > 0 else -size)
        factor = factor - digits[-1] >> 2
    return None if factor else digits


def times_table(
    s: Schedule,
    number: Timed,
    factors: Sequence[int],
    index: Timed,
    plus: int = 0,
    is_summed: bool = False,
) -> Timed:
    """number * factors[index] + plus. The latency is the table's, then 1, then its adder tree's.

    If it `is_summed`, only the sum over all of the table is right.
    """
    if number.is_constant or not any(factors):
        return a.lookup(s, [number.span[0] * factor + plus for factor in factors], index)
    if s.fabric.dsp and max(map(abs, factors)) >> s.fabric.min_dsp_bits - 2:
        return a.multiply(s, number, a.lookup(s, factors, index), plus)
    count = next(n for n in itertools.count(1) if all(booth_digits(f, n) for f in factors))
    columns = zip(*(booth_digits(factor, count) or () for factor in factors), strict=True)
    digits = {2 * n: column for n, column in enumerate(columns) if any(column)}
    owed = [plus + sum((d[n] < 0) << at for at, d in digits.items()) for n in range(len(factors))]
    joins = _tree(list(digits))
    if is_summed:
        owed = _spread(sum(owed), len(owed), sum(1 << join.high for join in joins))
    fills = {}
    for join in sorted(joins, reverse=True):
        fills[join] = [min(max(each, 0), 1 << join.high) >> join.low for each in owed]
        owed = [each - (fill << join.low) for each, fill in zip(owed, fills[join], strict=True)]

    controls = [
        [(d == 0) | (abs(d) == 2) << 1 | (d < 0) << 2 for d in ds] for ds in digits.values()
    ]
    carries = [[int(fill > 0) for fill in fills[join]] for join in joins]
    lows = [[max(fill - 1, 0) for fill in fills[join]] for join in joins]
    read = iter(_side_by_side(s, [*controls, *carries, *lows], index))
    terms = {at: _term(s, number, next(read), column) for at, column in digits.items()}
    for join, carry, low in zip(joins, [next(read) for _ in joins], read, strict=True):
        gap = join.high - join.low
        is_whole = set(fills[join]) <= {0, 1 << gap}
        terms[join.low] = _joined(
            s, terms[join.low], terms.pop(join.high), gap, carry, None if is_whole else low
        )
    [(place, total)] = terms.items()
    total = a.add(s, total.shifted(place), a.lookup(s, owed, index))
    span = product_span(number.span, (min(factors), max(factors)))
    return total if is_summed else total.known_within(span[0] + plus, span[1] + plus)


def _tree(places: list[int]) -> list[_Join]:
    joins: list[_Join] = []
    while len(places) > 1:
        joins += map(_Join, places[::2], places[1::2])
        places = places[::2]
    return joins


def _spread(total: int, count: int, room: int) -> list[int]:
    shares = [min(max(total - n * room, 0), room) for n in range(count - 1)]
    return [*shares, total - sum(shares)]


def _side_by_side(s: Schedule, tables: list[list[int]], index: Timed) -> list[Timed]:
    """As one table, which may be in a memory."""
    places = [0, *itertools.accumulate(max(table).bit_length() for table in tables)]
    rows = [
        sum(e << p for e, p in zip(row, places, strict=False)) for row in zip(*tables, strict=True)
    ]
    entry = a.lookup(s, rows, index)
    return [
        Timed.constant(table[0])
        if len(set(table)) == 1
        else entry.wired(lambda v, low=low, high=high: Cat(v, 0)[low:high], (0, max(table)))  # type: ignore[misc]
        for table, low, high in zip(tables, places, places[1:], strict=False)
    ]


def _term(s: Schedule, number: Timed, control: Timed, digits: Sequence[int]) -> Timed:
    def chosen(value: Value, bits: Value) -> Value:
        is_zero, doubles, complements = Cat(bits, 0, 0)[:3]
        return Mux(is_zero, 0, Mux(doubles, value << 1, value) ^ complements.as_signed())

    spans = (sum_span([(d, number.span)]) for d in digits)
    span = union(
        *((low - (d < 0), high - (d < 0)) for d, (low, high) in zip(digits, spans, strict=True))
    )
    return s.apply(chosen, span, number, control)


def _joined(
    s: Schedule, lower: Timed, upper: Timed, gap: int, carry: Timed, fill: Timed | None
) -> Timed:
    """lower + upper * 2**gap + fill + carry. With no fill, the carry counts 2**gap."""
    low, high = (x + (y << gap) for x, y in zip(lower.span, upper.span, strict=True))
    span = low, high + (carry.span[1] << gap)
    if fill is None:
        return s.apply(
            lambda x, y, c: a.under(x, gap, x.shift_right(gap) + y + c), span, lower, upper, carry
        )
    return s.apply(lambda x, y, c, f: x + a.under(f, gap, y) + c, span, lower, upper, carry, fill)

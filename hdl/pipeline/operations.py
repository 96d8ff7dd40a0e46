"""The logic for each of a kernel's operations that remembers nothing."""

from collections.abc import Callable, Sequence

from amaranth import Const

from ...model.fixed.values import (
    BITWISE,
    Bitwise,
    Claim,
    Fold,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)
from . import arithmetic as a
from .schedule import Schedule, Timed


def operation(s: Schedule, value: Value, x: Sequence[Timed]) -> list[Timed]:
    """The value from its operands `x`. A length is followed by its angle."""
    if isinstance(value, Length):
        return [*a.polar(s, value.cordic, x[0], x[1], value.radius), a.ZERO]
    return [_plain(s, value, x).known_within(*value.span)]


def is_negative(
    s: Schedule, test: Value, is_shared: bool, timed: Callable[[Value], Timed]
) -> Timed:
    """A difference that is only compared needs a carry chain, and no sum."""
    if not isinstance(test, Sum) or test.shift or is_shared:
        return timed(test).negative
    terms = [(weight, timed(operand)) for weight, operand in test.terms]
    plus, minus = (
        a.weighted_sum(s, [(sign * w, v) for w, v in terms if sign * w > 0]) for sign in (1, -1)
    )
    if minus.span == (0, 0):
        return a.less(s, plus, -test.constant)
    return a.less(s, a.add(s, plus, test.constant), minus)


def _plain(s: Schedule, value: Value, x: Sequence[Timed]) -> Timed:
    match value:
        case Sum():
            total = a.weighted_sum(s, zip(value.weights, x, strict=True))
            return a.add(s, total, value.constant).shifted(-value.shift)
        case Claim():
            return x[0]
        case Fold():
            return a.fold(s, x[0])
        case WithSign():
            return a.unfold(s, x[0].negative, x[1])
        case Select():
            return a.select(s, x[0].negative, x[1], x[2])
        case Minimum():
            return a.select(s, a.less(s, x[1], x[0]), x[1], x[0])
        case Maximum():
            below = x[0].negative if x[1].span == (0, 0) else a.less(s, x[0], x[1])
            return a.select(s, below, x[1], x[0])
        case Bitwise():
            return s.apply(BITWISE[value.symbol], value.span, *x, is_wiring=x[1].is_constant)
        case Product():
            return a.times_fraction(s, x[0], x[1], value.bits)
        case Quotient():
            return a.proper_fraction(s, x[0], x[1], value.bits)
        case Wrapped():
            bits = value.bits
            return x[0].wired(lambda v: (v | Const(0, bits))[:bits].as_signed(), value.span)
        case Lookup():
            return a.lookup(s, value.table, x[0])
    raise TypeError(f"a pipeline has no logic for {type(value).__name__}")

"""What a kernel can do with values, beside their own operators. Each gives its result's span."""

from collections.abc import Sequence

import numpy as np

from . import integers
from .cordic import Cordic
from .spans import (
    Span,
    folded_span,
    product_span,
    radius_of,
    require_within,
    shifted_span,
    unfolded_span,
    union,
)
from .values import (
    MACHINE_BITS,
    Angle,
    Constant,
    Fold,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Negative,
    Operand,
    Product,
    Quotient,
    Rate,
    Select,
    Value,
    WithSign,
    Wrapped,
    as_value,
    node,
)


def fold(value: Value) -> Value:
    """v for v >= 0, else -v - 1: a magnitude that needs no carry."""
    return value if value.span[0] >= 0 else node(Fold, [value], folded_span(value.span))


def with_sign_of(sign: Value, value: Value) -> Value:
    """Undo `fold`, where `sign` is negative."""
    return value if sign.span[0] >= 0 else node(WithSign, [sign, value], unfolded_span(value.span))


def select(condition: Negative, chosen: Operand, otherwise: Operand) -> Value:
    test, chosen, otherwise = condition.test, as_value(chosen), as_value(otherwise)
    if test.span[0] >= 0 or test.span[1] < 0:
        return otherwise if test.span[0] >= 0 else chosen
    return node(Select, [test, chosen, otherwise], union(chosen.span, otherwise.span))


def minimum(value: Value, limit: Operand) -> Value:
    (low, high), (limit_low, limit_high) = value.span, as_value(limit).span
    if high <= limit_low:
        return value
    return node(Minimum, [value, limit], (min(low, limit_low), min(high, limit_high)))


def maximum(value: Value, limit: Operand) -> Value:
    (low, high), (limit_low, limit_high) = value.span, as_value(limit).span
    if low >= limit_high:
        return value
    return node(Maximum, [value, limit], (max(low, limit_low), max(high, limit_high)))


def clip(value: Value, low: Operand, high: Operand) -> Value:
    """Saturate."""
    return minimum(maximum(value, low), high)


def wrapped(value: Value, bits: int) -> Value:
    """Less whole multiples of 2**bits, as an angle is less whole turns."""
    low, high = -1 << bits - 1, ~(-1 << bits - 1)
    if low <= value.span[0] and value.span[1] <= high:
        return value
    if isinstance(value, Constant):
        return as_value((value.number - low) % (1 << bits) + low)
    return node(Wrapped, [value], (low, high), bits)


def modulo(value: Value, bits: int) -> Value:
    """Its low `bits` bits, with no sign."""
    if value.span[0] >= 0 and not value.span[1] >> bits:
        return value
    return wrapped(value - (1 << bits - 1), bits) + (1 << bits - 1)


def times_fraction(value: Value, factor: Value, bits: int) -> Value:
    """value * factor / 2**bits, to the nearest, for a factor from 0 to 2**bits - 1."""
    require_within(factor.span, (0, (1 << bits) - 1), "a fraction")
    _require_machine_word(shifted_span(value.span, bits + 1))
    low, high = (end + (1 << bits - 1) >> bits for end in product_span(value.span, factor.span))
    return node(Product, [value, factor], (low, high), bits)


def times(value: Value, factor: Value) -> Value:
    """Exactly, for factors of either sign. Only a stream kernel may have it."""
    return node(Product, [value, factor], product_span(value.span, factor.span), 0)


def proper_fraction(numerator: Operand, denominator: Value, bits: int) -> Value:
    """numerator / (denominator + 1) to `bits` places, rounded down, and saturating just under 1."""
    numerator = as_value(numerator)
    if min(numerator.span[0], denominator.span[0]) < 0:
        raise OverflowError("neither side of a fraction may be negative")
    if Rate.SAMPLE in (numerator.rate, denominator.rate):
        raise ValueError("a division takes too long to do for each sample")
    if isinstance(numerator, Constant) and isinstance(denominator, Constant):
        return as_value(
            int(integers.proper_fraction(numerator.number, np.array(denominator.number), bits))
        )
    _require_machine_word(shifted_span(denominator.span, bits))
    return node(Quotient, [numerator, denominator], (0, (1 << bits) - 1), bits)


def lookup(table: Sequence[int], index: Value) -> Value:
    require_within(index.span, (0, len(table) - 1), "a table's index")
    reached = table[index.span[0] : index.span[1] + 1]
    return node(Lookup, [index], (min(reached), max(reached)), tuple(table))


def interpolated(table: Sequence[int], index: Value, fraction: Value, bits: int) -> Value:
    """On the straight line from one entry to the next, for a fraction of `bits` bits."""
    before, rises = lookup(table, index), np.diff(table)
    rise = (lookup(table, index + 1) - before).known_within(int(rises.min()), int(rises.max()))
    return (before + times_fraction(rise, fraction, bits)).known_within(min(table), max(table))


def split(value: Value, low_bits: int) -> tuple[Value, Value]:
    """The bits from `low_bits` up, and those below."""
    upper = value >> low_bits
    return upper, (value - (upper << low_bits)).known_within(0, (1 << low_bits) - 1)


def signed_fraction(numerator: Value, denominator: Value, bits: int) -> Value:
    """`proper_fraction`, for a numerator of either sign."""
    return with_sign_of(numerator, proper_fraction(fold(numerator), denominator, bits))


def polar(
    cordic: Cordic, real: Value, imaginary: Value, radius: int | None = None
) -> tuple[Value, Value]:
    """As `Cordic.polar`. A `radius` is a claim that the vector is no longer."""
    if isinstance(real, Constant) and isinstance(imaginary, Constant):
        found = cordic.polar(np.array(real.number), np.array(imaginary.number))
        return as_value(int(found[0])), as_value(int(found[1]))
    radius = radius or radius_of(real.span, imaginary.span)
    length = node(Length, [real, imaginary], (0, cordic.limit(radius)), cordic, radius)
    return length, node(Angle, [length], cordic.angle_span)


def _require_machine_word(span: Span) -> None:
    half = 1 << MACHINE_BITS - 1
    require_within(span, (-half, half - 1), "a machine word")

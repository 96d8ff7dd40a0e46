"""Interval arithmetic: the worst cases from which every width follows."""

import math
from collections.abc import Iterable

Span = tuple[int, int]
"""The least and the greatest value that an integer can have."""


def sum_span(terms: Iterable[tuple[int, Span]]) -> Span:
    """Of the sum of weight * value, for values that are free to be anywhere in their spans."""
    ends = [sorted((weight * low, weight * high)) for weight, (low, high) in terms]
    return sum(low for low, _ in ends), sum(high for _, high in ends)


def product_span(first: Span, second: Span) -> Span:
    corners = [a * b for a in first for b in second]
    return min(corners), max(corners)


def shifted_span(span: Span, places: int) -> Span:
    """After `shift_left`."""
    low, high = (end << places if places >= 0 else end >> -places for end in span)
    return low, high


def folded_span(span: Span) -> Span:
    return max(span[0], ~span[1], 0), max(~span[0], span[1])


def unfolded_span(span: Span) -> Span:
    """After `with_sign_of`."""
    return min(span[0], ~span[1]), max(span[1], ~span[0])


def union(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def narrowed_span(span: Span, low: int, high: int) -> Span:
    if low > span[1] or high < span[0]:
        raise OverflowError(f"a value within {span} cannot be within {(low, high)}")
    return max(span[0], low), min(span[1], high)


def radius_of(real: Span, imaginary: Span) -> int:
    """No vector with its parts in these spans is longer."""
    return math.ceil(math.hypot(*(max(-low, high) for low, high in (real, imaginary))))


def require_within(span: Span, room: Span, what: str) -> None:
    if not room[0] <= span[0] <= span[1] <= room[1]:
        raise OverflowError(f"a value within {span} might not fit {what}, which holds {room}")


def bitwise_span(symbol: str, *spans: Span) -> Span:
    """Of `&`, `|` or `^`."""
    if symbol == "&" and (masks := [high for low, high in spans if low >= 0]):
        return 0, min(masks)
    low, high = union(*spans)
    size = 1 << max(~low, high).bit_length()
    return -size * (low < 0), size - 1

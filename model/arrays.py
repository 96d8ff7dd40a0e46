"""Array types, and the integer operations that golden models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Complexes = NDArray[Any]


def fold(values: Ints) -> Ints:
    """One's complement magnitude: v for v >= 0, else -v - 1. In hardware it needs no carry."""
    return values ^ (values >> 63)


def with_sign_of(signs: Ints, folded: Ints | np.int64) -> Ints:
    """Undo `fold`, where `signs` is negative."""
    return folded ^ (signs >> 63)


def shift_left(values: Ints, places: int) -> Ints:
    """Multiply by 2**places, rounding down when `places` is negative."""
    return values << places if places >= 0 else values >> -places


def signed_bits(low: int, high: int) -> int:
    """The narrowest two's complement word that holds every value from `low` to `high`."""
    return 1 + max((~value if value < 0 else value).bit_length() for value in (low, high))


def signed_digits(value: int) -> list[tuple[int, int]]:
    """The fewest (place, sign) pairs whose sign * 2**place sum to `value`."""
    digits = []
    place = 0
    while value:
        if value & 1:
            sign = 2 - (value & 3)
            digits.append((place, sign))
            value -= sign
        value >>= 1
        place += 1
    return digits


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))

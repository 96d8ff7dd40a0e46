"""Integer operations that golden models share. Each says how it rounds."""

import numpy as np

from ..arrays import Ints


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
    """Canonical signed digits: the fewest (place, sign) whose sign * 2**place sum to `value`."""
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


def proper_fraction(numerator: Ints | int, denominator: Ints, bits: int) -> Ints:
    """numerator / denominator to `bits` places, saturating just under 1. Neither is negative.

    The 1 added below keeps 0 / 0 at 0.
    """
    return (np.minimum(numerator, denominator) << bits) // (denominator + 1)


def times_fraction(values: Ints, factor: Ints, bits: int) -> Ints:
    """values * factor / 2**bits, to the nearest, with halves rounded up."""
    return (values * factor + (1 << (bits - 1))) >> bits

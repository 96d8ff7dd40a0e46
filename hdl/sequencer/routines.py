"""Arithmetic built from the sequencer's steps. Each leaves its answer in the accumulator."""

import math
from collections import defaultdict
from collections.abc import Iterable

from ...model.arrays import signed_digits
from .assembler import Assembler, Cell, Operand

Plane = list[tuple[int, Cell]]
CORDIC_GAIN = 1.647


def weighted_sum(p: Assembler, terms: Iterable[tuple[int, Cell]], shift: int = 0) -> Assembler:
    """floor(sum of weight * cell / 2**shift), in one step for each signed digit of a weight.

    The lowest digits go first and the sum is halved between places. That is exact, and the
    accumulator never holds the bits that the shift would drop.
    """
    terms = list(terms)
    planes: dict[int, Plane] = defaultdict(list)
    for weight, cell in terms:
        for place, sign in signed_digits(weight):
            planes[place - shift].append((sign, cell))
    top = max(planes, default=0)
    if top > 1:
        planes[1] = [(1, _sum_by_doubling(p, [planes[place] for place in range(top, 0, -1)]))]
    planes[0] += 2 * planes[1]

    lowest = min(place for place, plane in planes.items() if plane or place == 0)
    for place in range(lowest, 1):
        if place > lowest:
            p.halve()
        _add_plane(p, planes[place], fresh=place == lowest)
    low = sum(min(weight * cell.low, weight * cell.high) for weight, cell in terms)
    high = sum(max(weight * cell.low, weight * cell.high) for weight, cell in terms)
    return p.known_within(*((v >> shift if shift > 0 else v << -shift) for v in (low, high)))


def _sum_by_doubling(p: Assembler, planes: list[Plane]) -> Cell:
    _add_plane(p, planes[0], fresh=True)
    for plane in planes[1:]:
        p.add(p.keep())
        _add_plane(p, plane, fresh=False)
    return p.keep()


def _add_plane(p: Assembler, plane: Plane, fresh: bool) -> None:
    first_sign = -1 if p.subtracts_freely and not fresh else 1
    plane = sorted(plane, key=lambda digit: digit[0] != first_sign)
    if fresh:
        p.load(plane.pop(0)[1] if plane and plane[0][0] > 0 else 0)
    for sign, cell in plane:
        (p.add if sign > 0 else p.subtract)(cell)


def at_most(p: Assembler, limit: Operand) -> Assembler:
    """min(value, limit)."""
    low, high = (limit, limit) if isinstance(limit, int) else limit.span
    before = p.span
    if before[1] <= low:
        return p
    p.subtract(limit).complement().add(1).rectify().complement().add(1).add(limit)
    return p.known_within(min(before[0], low), high)


def at_least(p: Assembler, limit: int) -> Assembler:
    """max(value, limit)."""
    if p.span[0] >= limit:
        return p
    return p.subtract(limit).rectify().add(limit) if limit else p.rectify()


def proper_fraction(p: Assembler, numerator: Cell, denominator: Cell, bits: int) -> Assembler:
    """As the model's function of the same name, by restoring division."""
    remainder = p.variable(0, 2 * denominator.high)
    quotient = p.variable(0, (1 << bits) - 1)
    at_most(p.load(numerator), denominator).store(remainder)
    p.load(0).store(quotient)
    with p.repeat(bits):
        p.load(remainder).known_within(0, denominator.high)
        p.add(Cell(remainder.address, 0, denominator.high)).store(remainder)
        # Negative exactly when the divisor, denominator + 1, fits; folded, it is what is left.
        p.subtract(1).subtract(denominator).complement().fold().store_if_folded(remainder)
        half = Cell(quotient.address, 0, quotient.high >> 1)
        p.load(half).add(half).store(quotient).add(1).store_if_folded(quotient)
    return p.load(quotient)


def cordic_magnitude(p: Assembler, real: Cell, imaginary: Cell, steps: int, radius: int) -> Cell:
    """As the model's function of the same name, for a vector no longer than `radius`."""
    # Each step's rounding adds under 2 to the vector's length.
    limit = math.ceil(CORDIC_GAIN * (radius + 2 * steps))
    along, across, size = p.variable(0, limit), p.variable(-limit, limit), p.variable(0, limit)
    p.load(real).magnitude().store(along)
    for step in range(steps):
        p.load(across if step else imaginary).magnitude().store(size)
        if step < steps - 1:
            p.load(along).halve(step).complement().add(size).add(1).store(across)
            p.load(size)
        p.halve(step).add(along).store(along)
    return along

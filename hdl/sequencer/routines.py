"""Arithmetic built from the sequencer's steps. A step takes one clock.

Each routine leaves its answer in the accumulator, but for `polar`, which gives cells.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...model.fixed.cordic import Cordic
from ...model.fixed.integers import signed_digits
from ...model.fixed.spans import Span, shifted_span, sum_span
from .assembler import Assembler
from .cells import Cell, Operand

Plane = list[tuple[int, Cell]]
# A CORDIC whose length grows for more steps than this takes less room as a loop.
MAX_UNROLLED_STEPS = 4


def weighted_sum(p: Assembler, terms: Iterable[tuple[int, Cell]], shift: int = 0) -> Assembler:
    """floor(sum of weight * cell / 2**shift), in a step for each canonical signed digit.

    The lowest digits go first and the sum is halved between places. That is exact, and the
    accumulator never holds the bits that the shift would drop.
    """
    terms = list(terms)
    # A weight's digits all meet the same value, which interval arithmetic does not know.
    span = shifted_span(sum_span((weight, cell.span) for weight, cell in terms), -shift)
    planes: dict[int, Plane] = defaultdict(list)
    for weight, cell in terms:
        for place, sign in signed_digits(weight):
            planes[place - shift].append((sign, cell))
    top = max(planes, default=0)
    if top > 1 and p.style.may_double:
        _add_plane(p, planes[top], fresh=True)
        for place in range(top - 1, -1, -1):
            _add_plane(p.double(), planes[place], fresh=False)
        if min(planes) == 0:
            return p.known_within(*span)
        planes[0], planes[1] = [(1, p.keep())], []
    elif top > 1:
        planes[1] = [(1, _sum_by_doubling(p, [planes[place] for place in range(top, 0, -1)]))]
    planes[0] += 2 * planes[1]

    lowest = min(place for place, plane in planes.items() if plane or place == 0)
    for place in range(lowest, 1):
        if place > lowest:
            p.halve()
        _add_plane(p, planes[place], fresh=place == lowest)
    return p.known_within(*span)


def _sum_by_doubling(p: Assembler, planes: list[Plane]) -> Cell:
    _add_plane(p, planes[0], fresh=True)
    total = p.keep()
    for plane in planes[1:]:
        _add_plane(p, [(1, total), *plane], fresh=False)
        total = p.declare(total, *p.span)
        p.store(total)
    return total


def _add_plane(p: Assembler, plane: Plane, fresh: bool) -> None:
    if fresh:
        plane = sorted(plane, key=lambda digit: -digit[0])
        p.load(plane.pop(0)[1] if plane and plane[0][0] > 0 else 0)
    add_all(p, plane)


def add_all(p: Assembler, terms: Sequence[tuple[int, Operand]]) -> None:
    """Add or subtract each, by its sign, in the order that takes the fewest steps."""
    first_sign = -1 if p.subtracts_freely else 1
    for sign, operand in sorted(terms, key=lambda term: term[0] != first_sign):
        (p.add if sign > 0 else p.subtract)(operand)


def at_most(p: Assembler, limit: Operand) -> Assembler:
    """min(value, limit)."""
    (low, high), (limit_low, limit_high) = p.span, _span(limit)
    if high <= limit_low:
        return p
    p.subtract(limit).complement().add(1).rectify().complement().add(1).add(limit)
    return p.known_within(min(low, limit_low), min(high, limit_high))


def at_least(p: Assembler, limit: Operand) -> Assembler:
    """max(value, limit)."""
    (low, high), (limit_low, limit_high) = p.span, _span(limit)
    if low >= limit_high:
        return p
    if limit == 0:
        return p.rectify()
    p.subtract(limit).rectify().add(limit)
    return p.known_within(max(low, limit_low), max(high, limit_high))


def _span(operand: Operand) -> Span:
    return operand.span if isinstance(operand, Cell) else (operand, operand)


def wrapped(p: Assembler, bits: int) -> Assembler:
    """The value's low `bits` bits as a signed number, by restoring division.

    It takes one trial subtraction for each bit by which the value's span exceeds them.
    """
    turn, half = 1 << bits, 1 << bits - 1
    p.add(half - (p.span[0] + half) // turn * turn)
    with p.sharing(wrapped):
        rest = p.variable(0, max(p.span[1], turn - 1))
    p.store(rest)
    for place in reversed(range((rest.high // turn).bit_length())):
        p.load(rest).subtract(turn << place).complement().fold().store_if_folded(rest)
    return p.load(rest).known_within(0, turn - 1).subtract(half)


def proper_fraction(p: Assembler, numerator: Operand, denominator: Cell, bits: int) -> Assembler:
    """floor(min(numerator, denominator) * 2**bits / (denominator + 1)), by restoring division.

    The quotient is built negated, behind a leading one. That one's place counts the passes.
    """
    with p.sharing(proper_fraction):
        remainder, negated = p.variable(0, 2 * denominator.high), p.variable(1 - (2 << bits), -1)
        divisor = p.load(denominator).add(1).keep()
    p.load(-1).store(negated)
    at_most(p.load(numerator), denominator).store(remainder)

    def next_bit() -> None:
        reduced, so_far = (
            remainder.known_within(0, denominator.high),
            negated.known_within(1 - (1 << bits), -1),
        )
        p.load(reduced).add(reduced).store(remainder)
        # Negative exactly when the divisor fits; folded, it is what is left.
        p.subtract(divisor).complement().fold().store_if_folded(remainder)
        p.load(0).unfold().add(so_far).add(so_far).store(negated)

    if p.style.is_hurried or bits == 1:
        for _ in range(bits):
            next_bit()
        p.complement().add(1 - (1 << bits))
    else:
        with p.repeat_while_negative(bits):
            next_bit()
            p.complement().add(1 - (1 << bits))
    return p.known_within(0, (1 << bits) - 1)


def polar(p: Assembler, cordic: Cordic, real: Cell, imaginary: Cell, radius: int) -> list[Cell]:
    """CORDIC in vectoring mode, as `Cordic.polar`, for a vector no longer than `radius`.

    It gives 1.647 times the length. With angles, it also gives the angle less a quarter turn, in
    units of 2**-phase_bits turns. Shifts go a bit at a time, so iteration n takes about 2 n steps
    more than the first, while the length still grows. An iteration only turns the vector, so
    neither component outgrows `Cordic.limit`.
    """
    with p.sharing(polar):
        along, angle = _turned_to_the_axis(p, cordic, real, imaginary, cordic.limit(radius))
    length = p.load(along).keep()
    if not cordic.angles:
        return [length]
    return [length, p.load(real).fold().load(angle).unfold().known_within(*angle.span).keep()]


def _turned_to_the_axis(
    p: Assembler, cordic: Cordic, real: Cell, imaginary: Cell, limit: int
) -> tuple[Cell, Cell]:
    along, size = p.variable(0, limit), p.variable(0, 2 * limit)
    across, angle = p.variable(-2 * limit, 2 * limit), p.variable(*cordic.angle_span)

    def turn(source: Cell, by: Operand | None, is_last: bool) -> None:
        p.load(source).fold().store(size)
        if not is_last:
            p.subtract(along).subtract(along).add(size)
            (p.unfold() if cordic.angles else p).store_known(across)
        if by is not None:
            p.load(by).unfold().add(angle).store_known(angle)

    p.load(real).magnitude().store(along)
    if cordic.angles:
        p.load(cordic.first_angle).store(angle)
    if p.style.is_cramped and cordic.growing_steps > MAX_UNROLLED_STEPS:
        # Multiplying by a power of two is a shift that a loop can vary.
        bits = 2 * cordic.growing_steps - 1
        factor, angles = p.variable(0, 1 << bits - 1), p.table(cordic.angles or [0])
        p.load(imaginary).store_known(across).load(factor.high).store(factor)
        with p.repeat(cordic.steps) as counter:
            if cordic.angles:
                angles = angles.via(p.load(counter).add(angles.array.stop).keep())
            turn(across, angles if cordic.angles else None, is_last=False)
            p.shift_and_add(size, factor, bits, 0).add(along).store_known(along)
            p.load(factor).halve(2).store(factor)
        return along, angle
    for step in range(cordic.growing_steps):
        by = cordic.angles[step] if cordic.angles else None
        turn(across if step else imaginary, by, is_last=step == cordic.steps - 1)
        p.load(size).halve(2 * step).add(along).store_known(along)
    rest = cordic.angles[cordic.growing_steps :]
    if p.style.is_hurried:
        for step, by in enumerate(rest, 1):
            turn(across, by, is_last=step == len(rest))
    elif rest:
        table = p.table(rest)
        with p.repeat(len(rest)) as counter:
            pointer = p.load(counter).add(table.address + len(rest)).keep()
            turn(across, table.via(pointer), is_last=False)
    return along, angle

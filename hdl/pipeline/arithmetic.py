"""The model's integer operations as pipelines, with one carry chain between registers.

Each is exact unless it says how it rounds, and is as wide as its span needs. Each takes an element
every clock, but for `proper_fraction`. Latencies count from the latest operand, and are less where
an operand is constant.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from amaranth import Cat, Const, Mux, Value, signed

from ...model.fixed.cordic import Cordic
from ...model.fixed.integers import signed_bits, signed_digits
from ...model.fixed.spans import Span, product_span
from ..lib.memories import read_only
from ..lib.tables import chosen_by, is_within, table_in_logic
from .schedule import Schedule, Timed, shape_for

# A longer table goes in a memory.
LONGEST_IN_LOGIC = 32
ICE40_DSP_BITS = 16

# A sum of up to so many bits leaves time to fold it in the same clock.
LONGEST_FOLDED_SUM = 14

ZERO = Timed.constant(0)


def _timed(operand: Timed | int) -> Timed:
    return Timed.constant(operand) if isinstance(operand, int) else operand


def _signed(number: int) -> Value:
    return Const(number, signed(signed_bits(number, number)))


def add(s: Schedule, first: Timed, second: Timed | int) -> Timed:
    """first + second. Latency 1."""
    second = _timed(second)
    if (0, 0) in (first.span, second.span):
        return first if second.span == (0, 0) else second
    span = first.span[0] + second.span[0], first.span[1] + second.span[1]
    return s.apply(lambda a, b: a + b, span, first, second)


def subtract(s: Schedule, first: Timed, second: Timed) -> Timed:
    """first - second. Latency 1."""
    if second.span == (0, 0):
        return first
    span = first.span[0] - second.span[1], first.span[1] - second.span[0]
    return s.apply(lambda a, b: a - b, span, first, _to_be_subtracted(s, second, first))


def _to_be_subtracted(s: Schedule, second: Timed, first: Timed) -> Timed:
    if second.end is None and second.start < first.start - 1:
        return second
    if second.end is None and second.start < first.start:
        # It must wait a clock anyway, in a register of its own.
        second = s.apply(lambda v: v, second.span, second)
    s.store_inverted(second)
    return second


def complemented(s: Schedule, number: Timed) -> Timed:
    """-number - 1, the one's complement. Latency 1."""
    return s.apply(
        lambda v: ~(v if v.shape().signed else Cat(v, 0).as_signed()),
        (~number.span[1], ~number.span[0]),
        number,
    )


def less(s: Schedule, first: Timed | int, second: Timed | int) -> Timed:
    """1 where first < second, else 0. Latency 1."""
    first, second = _timed(first), _timed(second)
    span = int(first.span[1] < second.span[0]), int(first.span[0] < second.span[1])
    if s.max_depth > 1 and span[0] < span[1] and min(first.span[0], second.span[0]) >= 0:
        # Beside other logic, gates are smaller and quicker than a carry chain.
        if second.is_constant:
            return s.apply(lambda a: is_within(a, range(second.span[0])), span, first)
        if first.is_constant:
            return s.apply(lambda b: ~is_within(b, range(first.span[0] + 1)), span, second)
    # Against a constant, a sum's sign needs only the carry chain, and no inverter.
    if second.span[0] == second.span[1]:
        return s.apply(lambda a: (a + _signed(-second.span[0]))[-1], span, first)
    if first.span[0] == first.span[1]:
        return s.apply(lambda b: ~(b + _signed(~first.span[0]))[-1], span, second)
    return s.apply(lambda a, b: (a - b)[-1], span, first, _to_be_subtracted(s, second, first))


def select(s: Schedule, condition: Timed, chosen: Timed | int, otherwise: Timed | int) -> Timed:
    """A multiplexer. Latency 1."""
    chosen, otherwise = _timed(chosen), _timed(otherwise)
    if condition.span[0] == condition.span[1]:
        return chosen if condition.span[0] else otherwise
    span = min(chosen.span[0], otherwise.span[0]), max(chosen.span[1], otherwise.span[1])
    return s.apply(Mux, span, condition, chosen, otherwise)


def fold(s: Schedule, number: Timed) -> Timed:
    """One's complement magnitude: v, or -v - 1 if v < 0. Latency 1, or 0 if v never is."""
    low, high = number.span
    return s.apply(lambda v: Mux(v[-1], ~v, v), (0, max(~low, high)), number) if low < 0 else number


def unfold(s: Schedule, negative: Timed, number: Timed) -> Timed:
    """Undo `fold`, where `negative` is set. Latency 1."""
    low, high = number.span
    span = min(low, ~high), max(high, ~low)
    return s.apply(lambda sign, v: v ^ sign.as_signed(), span, negative.wired(Cat, (0, 1)), number)


def lookup(s: Schedule, table: Sequence[int], index: Timed) -> Timed:
    """table[index]. Latency 1 in logic, or 2 in a memory."""
    if (key := (tuple(table), index)) not in s.tables:
        s.tables[key] = _table(s, table, index)
    return s.tables[key]


def _table(s: Schedule, table: Sequence[int], index: Timed) -> Timed:
    span = min(table), max(table)
    if len(table) <= LONGEST_IN_LOGIC or span[0] == span[1]:
        return s.apply(lambda at: table_in_logic(table, at), span, index)
    read = read_only(s.m, shape_for(span), table, index.value)
    entry = Timed(read, span, index.start + 1, None if index.end is None else index.end + 1)
    # Block RAM is slow to answer.
    return s.apply(lambda v: v, span, entry)


def weighted_sum(s: Schedule, terms: Iterable[tuple[int, Timed]], shift: int = 0) -> Timed:
    """floor(sum of weight * value / 2**shift), in canonical signed digits (CSD).

    There is an adder for each digit but one. The latency is the depth of the larger tree, of the
    positive or of the negative digits, plus 1 to subtract them.
    """
    terms = list(terms)
    sides: dict[int, list[tuple[int, Timed]]] = {1: [], -1: []}
    for weight, value in terms:
        for place, sign in signed_digits(weight):
            sides[sign].append((place, value))
    total = subtract(s, _tree(s, sides[1]), _tree(s, sides[-1]))
    low, high = (sum(pick(w * end for end in v.span) for w, v in terms) for pick in (min, max))
    return total.known_within(low, high).shifted(-shift)


def _tree(s: Schedule, addends: list[tuple[int, Timed]]) -> Timed:
    """The sum of value * 2**place. Bits that only one side has skip the adder."""
    addends = sorted(addends, key=lambda addend: addend[0])
    while len(addends) > 1:
        pairs = zip(addends[::2], addends[1::2], strict=False)
        merged = [(low, _add_above(s, a, b, high - low)) for (low, a), (high, b) in pairs]
        addends = merged + addends[2 * len(merged) :]
    return addends[0][1].shifted(addends[0][0]) if addends else ZERO


def _add_above(s: Schedule, first: Timed, second: Timed, place: int) -> Timed:
    low, high = (a + (b << place) for a, b in zip(first.span, second.span, strict=True))
    return s.apply(
        lambda a, b: under(a, place, a.shift_right(place) + b),
        *((low, high), first, second),
        is_wiring=first.span[0] >= 0 and not first.span[1] >> place,
    )


def under(lower: Value, place: int, upper: Value) -> Value:
    """The low `place` bits of `lower`, under `upper`."""
    bits = Cat((lower | Const(0, place))[:place], upper)
    return bits.as_signed() if upper.shape().signed else bits


def multiply(s: Schedule, number: Timed, factor: Timed, plus: int = 0) -> Timed:
    """number * factor + plus, by a shift-and-add array with a clock for each bit of the factor.

    In a DSP block the latency is 3.
    """

    def span_with(factors: Span) -> Span:
        low, high = product_span(number.span, factors)
        return low + plus, high + plus

    span, shape = span_with(factor.span), shape_for(factor.span)
    if span[0] == span[1]:
        return Timed.constant(plus)
    if s.fabric.dsp and shape.width >= s.fabric.min_dsp_bits:
        return add(s, _in_dsp_blocks(s, number, factor), plus)
    total = Timed.constant(plus)
    for place in range(shape.width):
        is_sign = shape.signed and place == shape.width - 1
        addend = complemented(s, number) if is_sign else number

        def row(
            so_far: Value, value: Value, bits: Value, place: int = place, carry: int = is_sign
        ) -> Value:
            if place == 0:
                # Choosing a constant is free: it is the flip-flops' own set and reset.
                return Mux(bits[0], value + (plus + carry) if plus + carry else value, plus)
            upper = so_far.shift_right(place)
            return under(
                so_far,
                place,
                Mux(bits[place], upper + value + 1 if carry else upper + value, upper),
            )

        so_far = span if is_sign else span_with((0, (2 << place) - 1))
        total = s.apply(row, so_far, total, addend, factor)
    return total.known_within(*span)


def _in_dsp_blocks(s: Schedule, number: Timed, factor: Timed) -> Timed:
    """With registers that an iCE40's block can take in. Its timing is known only if it does."""
    if s.fabric.is_ice40 and signed_bits(*number.span) > ICE40_DSP_BITS:
        place = ICE40_DSP_BITS - 1
        lower = number.wired(lambda v: v[:place], (0, (1 << place) - 1))
        parts = _in_dsp_blocks(s, lower, factor), multiply(s, factor, number.shifted(-place))
        return _add_above(s, *parts, place)
    operands = (s.registered(lambda v: v, one.span, one) for one in (number, factor))
    product = s.registered(lambda a, b: a * b, product_span(number.span, factor.span), *operands)
    if product.register and s.fabric.is_ice40:
        product.register.keep_whole()
    return replace(product, register=None)


def times_fraction(s: Schedule, number: Timed, factor: Timed, bits: int) -> Timed:
    """number * factor / 2**bits, rounded half up, with the latency of `multiply`."""
    return multiply(s, number, factor, plus=1 << bits >> 1).shifted(-bits)


def proper_fraction(s: Schedule, numerator: Timed | int, denominator: Timed, bits: int) -> Timed:
    """floor(min(numerator, denominator) * 2**bits / (denominator + 1)), by restoring division.

    It works on held values, once a frame. A unit finds one bit a clock, and as many as it has time
    for before the next frame. With one unit the latency is bits + 3.
    """
    numerator, span = _timed(numerator), (0, denominator.span[1])
    remainder = select(s, less(s, numerator, denominator), numerator, denominator)
    # The complement is minus the divisor, which is denominator + 1.
    minus = complemented(s, denominator)
    quotient = ZERO
    for done in range(0, bits, s.interval - 1):
        count, time = min(bits - done, s.interval - 1), max(remainder.start, minus.start)
        rest, found = s.register(span), s.register((0, (1 << count) - 1))
        trial = rest.shift_left(1) + s.at(minus, time + 1, count)
        kept = Mux(trial[-1], rest.shift_left(1), trial)
        s.m.d.sync += rest.eq(Mux(s.tick(time), s.at(remainder, time), kept))
        s.m.d.sync += found.eq(Cat(~trial[-1], found))
        end = time + 1 + count
        remainder = Timed(rest, span, end, end + 1)
        digits = Timed(found, (0, (1 << count) - 1), end, end + 1)
        so_far = (0, (1 << done + count) - 1)
        quotient = s.apply(Cat, so_far, digits, quotient) if done else digits
    return quotient


def _folded_gap(size: Value, along: Value) -> Value:
    """fold(2 (size - along))."""
    gap = size - along
    return Cat(0, gap[:-1]) ^ gap[-1].replicate(len(gap))


def polar(s: Schedule, cordic: Cordic, real: Timed, imaginary: Timed, radius: int) -> list[Timed]:
    """An unrolled CORDIC in vectoring mode, as `Cordic.polar`, with about two clocks a step.

    It gives 1.647 times the length of a vector no longer than `radius`. With angles, it also gives
    the angle less a quarter turn, in units of 2**-phase_bits turns.
    """
    limit = cordic.limit(radius)
    along, across, negative = fold(s, real), imaginary, imaginary.negative
    angle, is_folded = Timed.constant(cordic.first_angle), False
    for step in range(cordic.steps):
        size = across if is_folded else fold(s, across)
        if cordic.angles:
            turn = cordic.angles[step]
            angle = add(s, angle, select(s, negative, ~turn, turn))
        if step < cordic.steps - 1:
            if is_folded := not cordic.angles and limit.bit_length() <= LONGEST_FOLDED_SUM:
                across = s.apply(_folded_gap, (0, 2 * limit), size, along)
            else:
                across = subtract(s, size, along).known_within(-limit, limit).shifted(1)
            if cordic.angles:
                # Folding forgets the sign, so it is kept beside the value.
                negative = s.apply(lambda a, b: a ^ b, (0, 1), negative, across.negative)
        if step < cordic.growing_steps:
            along = add(s, along, size.shifted(-2 * step)).known_within(0, limit)
    return [along, unfold(s, real.negative, angle)] if cordic.angles else [along]


def polar_clocks(cordic: Cordic) -> int:
    """From one vector to the next, in `polar_by_turns`. It leaves time to read the answers."""
    return 2 * cordic.steps + 8


def polar_by_turns(
    s: Schedule, cordic: Cordic, real: Timed, imaginary: Timed, radius: int
) -> list[Timed]:
    """As `polar`, for held values. One stage does every step, in two clocks each."""
    m, limit, time = s.m, cordic.limit(radius), max(real.start, imaginary.start)
    along, size, part = (s.register((0, 2 * limit)) for _ in range(3))
    gap, angle = s.register((-2 * limit, 2 * limit)), s.register(cordic.angle_span)
    clock, turn = s.register((0, 2 * cordic.steps)), s.register(cordic.angle_span)
    negative, is_done = s.register((0, 1)), s.register((0, 1))
    step, begins = clock[1:], s.tick(time)
    shifts = [size >> 2 * n for n in range(cordic.growing_steps)]
    m.d.sync += [gap.eq(size - along), part.eq(chosen_by(step, [*shifts, 0], padding=0))]
    m.d.sync += turn.eq(table_in_logic([*cordic.angles, 0], step) ^ negative.as_signed())
    first, second = (s.at(one, time) for one in (real, imaginary))
    with m.If(begins | ~is_done):
        m.d.sync += clock.eq(Mux(begins, 0, clock + 1))
        m.d.sync += is_done.eq(~begins & (clock == 2 * cordic.steps - 1))
    with m.If(begins | clock[0]):
        across = Mux(begins, second, gap << 1).as_signed()
        m.d.sync += [
            size.eq(across ^ across[-1].as_signed()),
            negative.eq(across[-1] ^ (negative & ~begins)),
            along.eq(Mux(begins, Mux(s.at(real.negative, time), ~first, first), along + part)),
            angle.eq(Mux(begins, cordic.first_angle, angle + turn)),
        ]
    start, end = time + 1 + 2 * cordic.steps, time + 1 + s.interval
    length, turned = (
        Timed(along, (0, 2 * limit), start, end),
        Timed(angle, cordic.angle_span, start, end),
    )
    return [length.known_within(0, limit), unfold(s, real.negative, turned)]

"""Constant matrices times vectors: as the samples arrive, and a bit at a time."""

import math
import operator
from collections.abc import Sequence
from functools import reduce

from amaranth import Cat, Const, Mux

from ....model.fixed.linear import Linear
from ...pipeline.arithmetic import complemented, lookup, multiply, weighted_sum
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed, shape_for

# Inputs that share a table of sums, so that each bit of it is one LUT4.
GROUP = 4


class SampleSums:
    """A dense layer as one multiply-accumulate for each row, fed as the samples arrive.

    It takes a sample every clock, and the weights come from tables. The sums follow the frame's
    last sample by a few clocks more than the latency of `multiply`.
    """

    def __init__(self, s: Schedule, arrivals: Arrivals) -> None:
        self._s, self._arrivals = s, arrivals
        self._complement = complemented(s, arrivals.sample)

    def of(self, linear: Linear, bias: Sequence[int] | None = None) -> list[Timed]:
        """floor(weights @ samples / 2**shift) + bias, exactly, for each frame."""
        s, arrivals, sums = self._s, self._arrivals, []
        shift = max(linear.shift, 0)
        exact = Linear(weights=linear.weights, shift=linear.shift - shift)
        for n, (low, high) in enumerate(exact.spans(arrivals.sample.span)):
            start = (bias[n] if bias else 0) << shift
            weight = lookup(s, linear.weights[n], arrivals.place)
            product = multiply(s, arrivals.sample, weight, self._complement).shifted(-exact.shift)
            sums.append(arrivals.total(product, (start + low, start + high), start).shifted(-shift))
        return sums


def serial_sums(
    s: Schedule, linear: Linear, bias: Sequence[int], inputs: list[Timed]
) -> list[Timed]:
    """floor(weights @ inputs / 2**shift) + bias, exactly, by distributed arithmetic.

    The inputs' bits, lowest first, choose sums of weights from tables, and an accumulator shifts
    and adds them. That takes a clock for each bit, and a few more for the tables and their adder
    tree. Where a frame has fewer clocks than an input has bits, several bits go on each clock.
    """
    span = min(v.span[0] for v in inputs), max(v.span[1] for v in inputs)
    bits = shape_for((min(span[0], -1), span[1])).width
    lanes = math.ceil(bits / s.interval)
    steps, time = math.ceil(bits / lanes), max(v.start for v in inputs)
    # With this added, no bit is a sign.
    half, serial, time = 1 << (bits - 1), [], time + 1
    for value in inputs:
        word = Cat((s.at(value, time, steps) ^ half)[:bits], Const(0, steps * lanes - bits))
        turns = (Mux(s.tick(time + n), word.word_select(n, lanes), 0) for n in range(steps))
        serial.append(s.register((0, (1 << lanes) - 1)))
        s.m.d.sync += serial[-1].eq(reduce(operator.or_, turns))
    groups = [serial[first : first + GROUP] for first in range(0, len(serial), GROUP)]
    choices = [
        (
            lane,
            number * GROUP,
            Timed(Cat(v[lane] for v in group), (0, 2 ** len(group) - 1), time + 1, None),
        )
        for lane in range(lanes)
        for number, group in enumerate(groups)
    ]

    sums, gain, shift = [], 1 << max(-linear.shift, 0), max(linear.shift, 0)
    for unscaled, offset, (low, high) in zip(linear.weights, bias, linear.spans(span), strict=True):
        row = [weight * gain for weight in unscaled]
        # The constant is shared out over the steps, which keeps the accumulator short.
        ones = sum(1 << lanes * step for step in range(steps))
        each, start = divmod((offset << shift) - half * sum(row), ones)
        terms = [
            (
                1 << lane,
                lookup(
                    s, _subset_sums(row[first : first + GROUP], 0 if lane or first else each), bits_
                ),
            )
            for lane, first, bits_ in choices
        ]
        total = _shift_and_add(s, weighted_sum(s, terms), start, lanes, steps)
        sums.append(total.shifted(-shift).known_within(low + offset, high + offset))
    return sums


def _subset_sums(weights: list[int], constant: int) -> list[int]:
    sums = [constant]
    for weight in weights:
        sums += [earlier + weight for earlier in sums]
    return sums


def _shift_and_add(s: Schedule, terms: Timed, start: int, lanes: int, steps: int) -> Timed:
    """start + the sum of term k * 2**(lanes * k), for the stream's first `steps` terms."""
    dropped = lanes * (steps - 1)
    ones = sum(1 << lanes * step for step in range(steps))
    span = start + ones * terms.span[0], start + ones * terms.span[1]
    if terms.end is not None:
        return Timed.constant(span[0])
    upper = s.register((min(terms.span[0], 0), max(terms.span[1], start)))
    lower = s.register((0, (1 << dropped) - 1))
    summed = upper + terms.value
    s.m.d.sync += upper.eq(Mux(s.tick(terms.start - 1), start, summed.shift_right(lanes)))
    s.m.d.sync += lower.eq(Cat(lower[lanes:dropped], summed[:lanes]) if dropped else 0)
    joined = Cat(lower[:dropped], summed)
    last = terms.start + steps - 1
    return s.hold(
        Timed(joined.as_signed() if summed.shape().signed else joined, span, last, last + 1)
    )

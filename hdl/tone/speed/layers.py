"""Constant matrices times vectors: as the samples arrive, and a bit at a time."""

import math
from collections.abc import Sequence

from amaranth import Cat, Const, Mux, signed

from ....model.fixed.linear import Linear
from ....model.fixed.stages import stage
from ...pipeline.arithmetic import lookup, under, weighted_sum
from ...pipeline.booth import times_table
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed, shape_for

# Inputs that share a table of sums, so that each bit of it is one LUT4.
GROUP = 4


def sample_sums(arrivals: Arrivals, linear: Linear) -> list[Timed]:
    """floor(weights @ samples / 2**shift), exactly, by a multiply-accumulate for each row.

    It takes a sample every clock, and the weights come from tables. The sums follow the frame's
    last sample by a clock more than the latency of `times_table`.
    """
    s, sample = arrivals.schedule, arrivals.sample
    spans = Linear(weights=linear.weights, shift=0).spans(sample.span)
    products = (
        times_table(s, sample, row, arrivals.place, is_summed=True) for row in linear.weights
    )
    return [
        arrivals.total(product, span).shifted(-linear.shift)
        for product, span in zip(products, spans, strict=True)
    ]


@stage("later layer")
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
    lanes = math.ceil(bits / (s.interval - 1))
    steps, time = math.ceil(bits / lanes), max(v.start for v in inputs)
    # With this added, no bit is a sign.
    half, serial = 1 << (bits - 1), []
    for value in inputs:
        shifting = s.register((0, (1 << steps * lanes) - 1))
        word = (value.value ^ half ^ Const(0, signed(bits)))[:bits]
        s.m.d.sync += shifting.eq(Mux(s.tick(value.start), word, shifting >> lanes))
        serial.append(s.delayed(shifting[:lanes], time - value.start))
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
    ones = sum(1 << lanes * step for step in range(steps))
    span = start + ones * terms.span[0], start + ones * terms.span[1]
    if terms.end is not None:
        return Timed.constant(span[0])
    upper = s.register((min(terms.span[0], 0), max(terms.span[1], start)))
    lower, summed = s.register((0, (1 << lanes * steps) - 1)), upper + terms.value
    s.m.d.sync += upper.eq(Mux(s.tick(terms.start - 1), start, summed.shift_right(lanes)))
    s.m.d.sync += lower.eq(Cat(lower[lanes:], (summed | Const(0, lanes))[:lanes]))
    joined, end = under(lower, len(lower), upper), terms.start + steps
    return Timed(joined, span, end, end + 1)

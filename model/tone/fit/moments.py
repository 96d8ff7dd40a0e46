"""Polynomials over a row of blocks, and sums weighted by them."""

import math
from collections.abc import Sequence

import numpy as np

from ...fixed.kernel import Kernel
from ...fixed.spans import shifted_span, sum_span, union
from ...fixed.values import Value, weighted_sum


def block_times(count: int) -> list[int]:
    """From the centre, in halves of a block."""
    return list(range(1 - count, count, 2))


def parabola(count: int) -> list[int]:
    """The discrete Legendre polynomial of degree 2, in the smallest integers."""
    weights = [3 * time**2 - (count**2 - 1) for time in block_times(count)]
    return [weight // (math.gcd(*weights) or 1) for weight in weights]


def moments_of(
    k: Kernel, values: Sequence[Value], polynomials: Sequence[Sequence[int]], shift: int = 0
) -> list[Value]:
    """The sum of the values times each polynomial, in a loop. They first lose `shift` bits.

    Sums of sums weigh the values by polynomials of rising degree, which mix into those asked for.
    """
    count, orders = len(values), range(len(polynomials))
    span = shifted_span(union((0, 0), *(value.span for value in values)), -shift)
    binomials = np.array([[math.comb(count - n + o - 1, o) for n in range(count)] for o in orders])
    mixes = np.rint(np.linalg.lstsq(binomials.T, np.transpose(polynomials))[0].T).astype(int)
    spans = [sum_span([(int(row.sum()), span)]) for row in binomials]

    def summed(*state_and_value: Value) -> list[Value]:
        totals = [state_and_value[-1] >> shift]
        for total, within in zip(state_and_value, spans, strict=False):
            totals.append((total + totals[-1]).known_within(*within))
        return totals[1:]

    sums = k.scan(summed, [(0, each) for each in spans], [[value] for value in values])
    return [
        weighted_sum(zip(mix, sums, strict=True)).known_within(*sum_span((w, span) for w in row))
        for mix, row in zip(mixes.tolist(), polynomials, strict=True)
    ]

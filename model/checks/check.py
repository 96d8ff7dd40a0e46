"""A check: limits on a core's statistics, and the flag that is raised when they are broken."""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Self

from ..fixed import operations as op
from ..fixed.frozen import Frozen
from ..fixed.integers import signed_digits
from ..fixed.kernel import Kernel
from ..fixed.stages import stage
from ..fixed.values import Negative, Value, as_value, weighted_sum
from .flags import Flag

Statistics = Mapping[str, Value]
"""What a kernel can measure about a result, by name. One that no check names is never built."""

# A ratio has this many significant bits at most.
FACTOR_BITS = 7


class Term(Frozen):
    """floor(sum of weight * statistic / 2**shift)."""

    weights: dict[str, int]
    shift: int = 0

    @classmethod
    def ratio(cls, statistic: str, low: float, high: float) -> Self:
        """Of the ratios from `low` to `high`, the one that needs the fewest adders."""
        places = FACTOR_BITS - 1 - math.floor(math.log2(low or 1))
        shift, step = max(places, 0), 1 << max(-places, 0)
        exact = (low + high) / 2 * 2**shift
        near = range(math.ceil(low * 2**shift / step) * step, math.floor(high * 2**shift) + 1, step)
        factor = min(near, key=lambda f: (len(signed_digits(f)), abs(f - exact)), default=0)
        return cls(weights={statistic: factor}, shift=shift)

    def negated(self) -> Self:
        return self.changed(weights={name: -weight for name, weight in self.weights.items()})

    def of(self, statistics: Statistics) -> Value:
        return weighted_sum(((w, statistics[name]) for name, w in self.weights.items()), self.shift)


class Limit(Frozen):
    """The most, or the least, that a statistic may be: the sum of the terms and the constant."""

    statistic: str
    """With no name it is zero, so that the limit is on the terms alone."""
    terms: tuple[Term, ...] = ()
    constant: int = 0
    is_least: bool = False

    @property
    def names(self) -> set[str]:
        return {self.statistic}.union(*(term.weights for term in self.terms)) - {""}

    def is_broken(self, statistics: Statistics) -> Negative:
        value, bound = self._sides(statistics, 0)
        return value < bound if self.is_least else value > bound

    def is_kept(self, statistics: Statistics) -> Negative:
        value, bound = self._sides(statistics, 1 - 2 * self.is_least)
        return value > bound if self.is_least else value < bound

    def _sides(self, statistics: Statistics, more: int) -> tuple[Value, Value]:
        parts = [term.of(statistics) for term in self.terms]
        value = statistics[self.statistic] if self.statistic else as_value(0)
        return value, sum(parts, as_value(self.constant + more))


def at_most(statistic: str, *parts: Term | str | float) -> Limit:
    """The limit is the sum of the parts: terms, other statistics, and numbers that round up."""
    terms = [Term(weights={p: 1}) if isinstance(p, str) else p for p in parts]
    constant = sum(each for each in terms if not isinstance(each, Term))
    return Limit(
        statistic=statistic,
        terms=tuple(each for each in terms if isinstance(each, Term)),
        constant=math.ceil(constant),
    )


def at_least(statistic: str, *parts: Term | str | float) -> Limit:
    return at_most(statistic, *parts).changed(is_least=True)


class Check(Frozen):
    """It fails where all of its limits are broken."""

    name: str
    limits: tuple[Limit, ...]
    flag: Flag = Flag.NO_SIGNAL
    place: str = "result"
    """Where a design has several kernels or candidates, the one that it applies to."""

    @property
    def names(self) -> set[str]:
        """Of the statistics that it needs."""
        return set().union(*(limit.names for limit in self.limits))

    def fails(self, statistics: Statistics) -> Negative:
        return all_of(limit.is_broken(statistics) for limit in self.limits)

    def passes(self, statistics: Statistics) -> Negative:
        return Negative(reduce(op.minimum, (one.is_kept(statistics).test for one in self.limits)))


def check(name: str, *limits: Limit, flag: Flag = Flag.NO_SIGNAL, place: str = "result") -> Check:
    return Check(name=name, limits=limits, flag=flag, place=place)


def band_checks(low: float, high: float, *margin: str) -> list[Check]:
    """On the statistic `frequency`, which may lie beyond the band by the statistic `margin`."""
    below = [Term(weights={name: -1}) for name in margin]
    return [
        check("below the band", at_least("frequency", *below, low), flag=Flag.OUT_OF_BAND),
        check("above the band", at_most("frequency", *margin, high), flag=Flag.OUT_OF_BAND),
    ]


def all_of(conditions: Iterable[Negative]) -> Negative:
    return Negative(reduce(op.maximum, (condition.test for condition in conditions)))


@stage("flags")
def raise_flags(k: Kernel, checks: Iterable[Check], statistics: Statistics) -> None:
    for one in checks:
        k.flag_if(one.fails(statistics), one.flag)

"""The operations that kernels are made of. Each is a node of a graph, and knows its worst case.

`operations.py` and `kernel.py` make the nodes. A back end gives each kind of node its meaning.
"""

import enum
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .cordic import Cordic
from .spans import Span, bitwise_span, narrowed_span, shifted_span, sum_span
from .stages import current_stage

MACHINE_BITS = 64
"""Of the integers in NumPy and in C. Only a `Sum` may pass them on its way."""


class Rate(enum.IntEnum):
    """How often a value is worked out."""

    RESULT = 0
    FRAME = 1
    SAMPLE = 2


@dataclass(eq=False, repr=False)
class Value:
    """An integer of any width. `+`, `-`, `*` by a constant and `<<` are exact; `>>` rounds down."""

    operands: tuple["Value", ...]
    span: Span
    rate: Rate
    first_frame: int
    """What needs the frame before does not exist in a result's first."""

    def __post_init__(self) -> None:
        self.stage = current_stage()

    def __add__(self, other: "Operand") -> "Value":
        return weighted_sum([(1, self), (1, other)])

    def __sub__(self, other: "Operand") -> "Value":
        return weighted_sum([(1, self), (-1, other)])

    def __rsub__(self, other: int) -> "Value":
        return weighted_sum([(1, other), (-1, self)])

    def __mul__(self, weight: int) -> "Value":
        return weighted_sum([(weight, self)])

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Value":
        return self * -1

    def __lshift__(self, places: int) -> "Value":
        return self >> -places

    def __rshift__(self, places: int) -> "Value":
        return weighted_sum([(1, self)], places)

    def __and__(self, other: "Operand") -> "Value":
        return _bitwise("&", self, other)

    def __or__(self, other: "Operand") -> "Value":
        return _bitwise("|", self, other)

    def __xor__(self, other: "Operand") -> "Value":
        return _bitwise("^", self, other)

    def __lt__(self, other: "Operand") -> "Negative":
        return Negative(self - other)

    def __gt__(self, other: "Operand") -> "Negative":
        return Negative(other - self)

    def known_within(self, low: int, high: int) -> "Value":
        """Claim a narrower span than interval arithmetic gives. Tests check every claim."""
        span = narrowed_span(self.span, low, high)
        return self if span == self.span else node(Claim, [self], span)

    @property
    def scope(self) -> tuple[Rate, int]:
        return self.rate, self.first_frame


Operand = Value | int


@dataclass(frozen=True)
class Negative:
    """The condition that `test` is below zero."""

    test: Value

    def __bool__(self) -> bool:
        raise TypeError("a kernel cannot branch on a value: use select or flag_if")


class Constant(Value):
    @property
    def number(self) -> int:
        return self.span[0]


@dataclass(eq=False, repr=False)
class Input(Value):
    """What the hand-written part of a core gives the kernel."""

    name: str


@dataclass(eq=False, repr=False)
class Sum(Value):
    """floor((weights . operands + constant) / 2**shift), with nothing rounded inside."""

    weights: tuple[int, ...]
    constant: int
    shift: int

    @property
    def terms(self) -> list[tuple[int, Value]]:
        return list(zip(self.weights, self.operands, strict=True))

    def in_stages(self) -> list[tuple[list[int], int, int]]:
        """The same sum, with no total longer than `MACHINE_BITS`.

        Each stage adds weights . operands + constant to the total, and then shifts it down.
        """
        sizes = [max(-value.span[0], value.span[1]) for value in self.operands] + [1]
        factors, shift, stages = [*self.weights, self.constant], self.shift, []
        bits = MACHINE_BITS
        places = bits - 2 - sum(sizes).bit_length()
        while sum(abs(f) * size for f, size in zip(factors, sizes, strict=True)) >> bits - 2:
            if (step := min(places, shift)) <= 0:
                raise OverflowError(f"a sum within {self.span} does not fit {bits} bits")
            stages.append(([f % (1 << step) for f in factors], step))
            factors, shift = [f >> step for f in factors], shift - step
        return [(some[:-1], some[-1], down) for some, down in [*stages, (factors, shift)]]


class Claim(Value):
    """Its operand, with a narrower span."""


class Fold(Value):
    """One's complement magnitude."""


class WithSign(Value):
    """The second operand, complemented where the first is negative."""


class Select(Value):
    """The second operand where the first is negative, and otherwise the third."""


class Minimum(Value):
    pass


class Maximum(Value):
    pass


@dataclass(eq=False, repr=False)
class Bitwise(Value):
    symbol: str


BITWISE: dict[str, Callable[[Any, Any], Any]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


@dataclass(eq=False, repr=False)
class Product(Value):
    """The first operand times the second / 2**bits, to the nearest."""

    bits: int


@dataclass(eq=False, repr=False)
class Quotient(Value):
    """As `integers.proper_fraction`."""

    bits: int


@dataclass(eq=False, repr=False)
class Wrapped(Value):
    """The operand's low `bits` bits, as a signed number."""

    bits: int


@dataclass(eq=False, repr=False)
class Lookup(Value):
    table: tuple[int, ...]


@dataclass(eq=False, repr=False)
class Length(Value):
    """Of the vector of its two operands, as `Cordic.polar` gives it."""

    cordic: Cordic
    radius: int


class Angle(Value):
    """The other half of its operand, which is a `Length`."""


@dataclass(eq=False, repr=False)
class Delay(Value):
    """Its operand, so many samples earlier in the frame, or 0 before the frame's first."""

    samples: int


class Integral(Value):
    """The sum of its operand over the frame's samples so far, this one included."""


class FrameSum(Value):
    """Over a frame's samples."""


@dataclass(eq=False, repr=False)
class BlockSums(FrameSum):
    """Over each run of `length` samples. It has no value itself: each `Block` is one of its sums.

    At order 2 a block spans two runs, with weights that rise from 0 to `length` and fall again.
    """

    length: int
    order: int


@dataclass(eq=False, repr=False)
class Block(Value):
    number: int


@dataclass(eq=False, repr=False)
class Ramp(Value):
    """The bits from `low_bits` up to `bits` of start + n * step, for a frame's sample n.

    A third operand is added to the step after each sample, which makes a parabola.
    """

    bits: int
    low_bits: int


class RampFraction(Value):
    """The bits below those of its operand, which is a `Ramp`."""


@dataclass(eq=False, repr=False)
class Carried(Value):
    """Its operand in a loop's first pass, and in each later one what `following` was before.

    Outside the loop, it and all that depends on it are as in the last pass.
    """

    passes: int
    following: Value | None = None


@dataclass(eq=False, repr=False)
class Scan(Value):
    """One step of arithmetic, done for each row of a table. Only a rolled kernel has these.

    Its operands are the first state and then the rows. Each `Scanned` is a part of the last state.
    """

    state: tuple[Value, ...]
    row: tuple[Value, ...]
    following: tuple[Value, ...]
    """The next state, in terms of those two."""


@dataclass(eq=False, repr=False)
class Scanned(Value):
    number: int


class RunningSum(Value):
    """Over a result's frames so far, this one included."""


class RunningMinimum(Value):
    pass


class RunningMaximum(Value):
    pass


class FrameBefore(Value):
    """Its operand, one frame earlier."""


class LastFrame(Value):
    """Its operand in a result's last frame."""


@dataclass(eq=False, repr=False)
class AtFrame(Value):
    """Its operand in one of a result's frames."""

    number: int


def as_value(operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    return Constant((), (int(operand), int(operand)), Rate.RESULT, 0)


def node(kind: type[Value], operands: Sequence[Operand], span: Span, *details: Any) -> Value:
    """A value at the rate of its fastest operand, or a constant if its span allows only one."""
    if span[0] == span[1]:
        return as_value(span[0])
    values = tuple(map(as_value, operands))
    rates = {value.rate for value in values if not isinstance(value, Constant)} or {Rate.RESULT}
    first_frame = max(value.first_frame for value in values)
    if Rate.RESULT in rates and len(rates) > 1:
        raise ValueError("a result's values are known only after its frames")
    if Rate.SAMPLE in rates and first_frame:
        raise ValueError("a frame's samples cannot meet what needs the frame before")
    return kind(values, span, max(rates), first_frame, *details)


def _bitwise(symbol: str, first: Value, second: Operand) -> Value:
    if isinstance(first, Constant) and first.number == 0 and symbol != "&":
        return as_value(second)
    span = bitwise_span(symbol, first.span, as_value(second).span)
    return node(Bitwise, [first, second], span, symbol)


def weighted_sum(terms: Iterable[tuple[int, Operand]], shift: int = 0) -> Value:
    """floor(sum of weight * value / 2**shift)."""
    weights: dict[Value, int] = {}
    constant, gain, shift = 0, 1 << max(-shift, 0), max(shift, 0)
    for weight, operand in terms:
        if isinstance(value := as_value(operand), Constant):
            constant += gain * weight * value.number
        else:
            weights[value] = weights.get(value, 0) + gain * weight
    weights = {value: weight for value, weight in weights.items() if weight}
    if (list(weights.values()), constant, shift) == ([1], 0, 0):
        return next(iter(weights))
    span = sum_span(
        [*((weight, value.span) for value, weight in weights.items()), (constant, (1, 1))]
    )
    return node(
        Sum, list(weights), shifted_span(span, -shift), tuple(weights.values()), constant, shift
    )

"""Values that know when they are valid, and the registers that bring them together.

Time is counted in clocks from the one in which a frame's last word arrives. Frames are at least
`interval` clocks apart, and each goes through the same steps at the same times.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from amaranth import Const, Module, Mux, Shape, Signal, Value, signed, unsigned

from ...model.fixed.integers import signed_bits
from ...model.fixed.spans import Span, narrowed_span, shifted_span

FOREVER = 1 << 60
# A longer wait is cheaper as a counter than as a chain of flip-flops.
LONGEST_CHAIN = 40


def shape_for(span: Span) -> Shape:
    """The narrowest shape that holds the span."""
    return signed(signed_bits(*span)) if span[0] < 0 else unsigned(max(span[1].bit_length(), 1))


@dataclass(frozen=True, eq=False)
class Timed:
    """A value, the span that it stays within, and the clocks in which it is valid."""

    value: Value
    span: Span
    start: int
    end: int | None
    """A held value is steady until just before `end`. None for a stream, which has its first
    element at `start` and another on each clock after."""

    @classmethod
    def constant(cls, number: int) -> "Timed":
        return cls(Const(number), (number, number), 0, FOREVER)

    def wired(self, change: Callable[[Value], Value], span: Span) -> "Timed":
        """A change that needs no register, such as picking bits."""
        return replace(self, value=change(self.value), span=span)

    def shifted(self, left: int) -> "Timed":
        """Times 2**left, rounded down, with no register."""
        return self.wired(lambda value: value.shift_left(left), shifted_span(self.span, left))

    def known_within(self, low: int, high: int) -> "Timed":
        """The same value in fewer bits, on the promise that it stays from `low` to `high`."""
        span = narrowed_span(self.span, low, high)
        if span[0] == span[1]:
            return Timed.constant(span[0])
        shape = shape_for(span)
        cast = Value.as_signed if shape.signed else Value.as_unsigned
        return self.wired(
            lambda value: cast(
                (value | Const(0, shape))[: shape.width]
                if len(value) < shape.width
                else value[: shape.width]
            ),
            span,
        )

    @property
    def is_constant(self) -> bool:
        return self.span[0] == self.span[1]

    @property
    def negative(self) -> "Timed":
        return self.wired(lambda value: value[-1] if self.span[0] < 0 else Const(0), (0, 1))

    def skipping(self, elements: int) -> "Timed":
        """The same stream from a later element."""
        return replace(self, start=self.start + elements)


class Schedule:
    """A statically scheduled pipeline, with no handshakes and no stalls.

    `frame_ends` is high at time 0 of each frame, and `interval` is the initiation interval. Each
    `apply` adds one register, and delays or holds its operands until they meet. `dsp` lets
    multiplications use DSP blocks.
    """

    def __init__(self, m: Module, frame_ends: Value, interval: int, dsp: bool = False) -> None:
        self.m, self.interval, self.dsp = m, interval, dsp
        # Apart from `m`, so that a register asked for inside a caller's `If` is not subject to it.
        m.submodules.schedule = self._own = Module()
        # A total clears on this. With a reset of its own as well, each bit would need a LUT more.
        self.just_reset = Signal(init=1)
        self._own.d.sync += self.just_reset.eq(0)
        self._ticks = {0: frame_ends}
        self._delays: dict[int, tuple[Value, Value]] = {}

    def register(self, span: Span) -> Signal:
        return Signal(shape_for(span), reset_less=True, name="stage")

    def tick(self, time: int) -> Value:
        """High for one clock, at `time` in each frame."""
        if time not in self._ticks:
            known = max(earlier for earlier in self._ticks if earlier < time)
            wait = min(time - known, self.interval)
            if wait <= LONGEST_CHAIN:
                wait, due = 1, self._ticks[known]
            else:
                due = self.count(known, wait).value == wait - 1
            self._ticks[known + wait] = later = Signal(name=f"tick_{known + wait}")
            self._own.d.sync += later.eq(due)
            while known + wait < time:
                known, wait = known + wait, min(time - known - wait, self.interval)
                self.tick(known + wait)
        return self._ticks[time]

    def count(self, start: int, length: int) -> Timed:
        """A stream of 0 to length - 1. It rests at 0."""
        count = Signal(range(max(length, 2)))
        if length > 1:
            with self._own.If(self.tick(start) | count.any()):
                wraps = length == 1 << len(count)
                self._own.d.sync += count.eq(
                    count + 1 if wraps else Mux(count == length - 1, 0, count + 1)
                )
        return Timed(count, (0, max(length - 1, 0)), start, None)

    def during(self, start: int, length: int) -> Value:
        """High for `length` clocks from `start`, which is after time 0."""
        active = Signal()
        self._own.d.sync += active.eq(
            self.tick(start - 1) | (active & ~self.tick(start + length - 1))
        )
        return active

    def hold(self, timed: Timed, time: int | None = None) -> Timed:
        """What `timed` is at `time`, or at its start, kept until the next frame's replaces it."""
        time = timed.start if time is None else time
        kept = self.register(timed.span)
        with self._own.If(self.tick(time)):
            self._own.d.sync += kept.eq(timed.value)
        return Timed(kept, timed.span, time + 1, time + 1 + self.interval)

    def at(self, timed: Timed, time: int, lasting: int = 1) -> Value:
        """`timed` as it must be at `time`. A held value is also steady for `lasting` clocks."""
        if timed.end is None:
            value = timed.value
            for _ in range(time - timed.start):
                value = self._delayed(value)
            return value
        while timed.end is not None and timed.end < time + lasting:
            timed = self.hold(timed, min(timed.end, time) - 1)
        return timed.value

    def _delayed(self, value: Value) -> Value:
        if id(value) not in self._delays:
            # What reset clears, such as a sign that a sample is there, must not outlive it here.
            is_reset = isinstance(value, Signal) and not value.reset_less
            later = Signal(value.shape(), reset_less=not is_reset, name="delayed")
            self._own.d.sync += later.eq(value)
            self._delays[id(value)] = value, later
        return self._delays[id(value)][1]

    def apply(self, step: Callable[..., Value], span: Span, *inputs: Timed) -> Timed:
        """One registered step, on streams or on held values."""
        if span[0] == span[1]:
            return Timed.constant(span[0])
        time = max(timed.start for timed in inputs)
        result = self.register(span)
        self._own.d.sync += result.eq(step(*(self.at(timed, time) for timed in inputs)))
        if any(timed.end is None for timed in inputs):
            return Timed(result, span, time + 1, None)
        ends = [max(timed.end or 0, time + 1) for timed in inputs]
        return Timed(result, span, time + 1, min(ends) + 1)

    def in_turn(self, values: Sequence[Timed]) -> Timed:
        """Held values as a stream, so that one unit can serve them all."""
        start = max(timed.start for timed in values)
        span = min(timed.span[0] for timed in values), max(timed.span[1] for timed in values)
        # A flip-flop's own reset blanks each value out of turn, and the next step absorbs the OR.
        blanked = [self.register(span) for _ in values]
        for time, (timed, turn) in enumerate(zip(values, blanked, strict=True), start):
            self._own.d.sync += turn.eq(Mux(self.tick(time), self.at(timed, time), 0))
        return Timed(reduce(operator.or_, blanked), span, start + 1, None)

    def elements(self, stream: Timed, count: int) -> list[Timed]:
        """A stream's first elements side by side, for one clock."""
        if stream.end is not None:
            return [stream] * count
        time = stream.start + count - 1
        values = (self.at(stream.skipping(n), time) for n in range(count))
        return [Timed(value, stream.span, time, time + 1) for value in values]

    def as_stream(self, held: Timed, start: int, length: int) -> Timed:
        """A held value repeated beside a stream that starts no sooner than `start`."""
        held = self.hold(held)
        start = max(start, held.start)
        return Timed(self.at(held, start, length), held.span, start, None)

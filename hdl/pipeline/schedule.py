"""Values that know when they are valid, and the registers that bring them together.

Time is counted in clocks from the one in which a frame's last word arrives. Frames are at least
`interval` clocks apart, and each goes through the same steps at the same times.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from amaranth import Const, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib.memory import Memory

from ...model.fixed.integers import signed_bits
from ...model.fixed.spans import Span, narrowed_span, shifted_span, union
from ...model.fixed.stages import current_stage
from ..lib.lfsr import maximal_lfsr

FOREVER = 1 << 60
# A longer wait is cheaper as a counter than as a chain of flip-flops.
LONGEST_CHAIN = 40
# A delay goes in a block RAM where that takes the place of so many flip-flops.
FLIP_FLOPS_FOR_A_BLOCK, BLOCK_WIDTH = 56, 16
# Other devices have a flip-flop beside each LUT, and far fewer block RAMs.
SPARE_FLIP_FLOPS = 500


class Fabric(NamedTuple):
    """What the logic is to be made of."""

    dsp: bool = False
    """Whether products may use DSP blocks."""
    min_dsp_bits: int = 4
    """With fewer bits in a factor, a DSP block would replace next to nothing."""
    is_ice40: bool = True
    """Its carry chain cannot invert an operand, and each of its flip-flops takes a cell."""
    is_slow: bool = False
    """Whether the clock leaves time for a loop's steps to follow one another with no registers."""


def shape_for(span: Span) -> Shape:
    """The narrowest shape that holds the span."""
    return signed(signed_bits(*span)) if span[0] < 0 else unsigned(max(span[1].bit_length(), 1))


class Register:
    """One step's flip-flops. What comes after may yet change how they work, at no cost in cells."""

    def __init__(self, m: Module, span: Span, value: Value) -> None:
        self._m = m
        self._loads = Signal(init=1)
        self._is_inverted = Signal(signed(1))
        self._stored = stored = Signal(shape_for(span), reset_less=True, name=net_name())
        self.output = Signal.like(stored, name=f"{stored.name}_out")
        with m.If(self._loads):
            m.d.sync += stored.eq(value ^ self._is_inverted)
        m.d.comb += self.output.eq(stored ^ self._is_inverted)

    def load_only(self, when: Value) -> None:
        self._m.d.comb += self._loads.eq(when)

    def keep_whole(self) -> None:
        """Even the bits that nothing uses."""
        self._stored.attrs["keep"] = 1

    def store_inverted(self) -> None:
        self._m.d.comb += self._is_inverted.eq(-1)


def net_name() -> str:
    return re.sub(r"\W+", "_", current_stage())


@dataclass(frozen=True, eq=False)
class Timed:
    """A value, the span that it stays within, and the clocks in which it is valid."""

    value: Value
    span: Span
    start: int
    end: int | None
    """A held value is steady until just before `end`. None for a stream, which has its first
    element at `start` and another on each clock after."""
    register: "Register | None" = None
    """That it comes straight from."""
    depth: int = 0
    """The steps of logic since it last left a register."""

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
    `apply` adds one register, and delays or holds its operands until they meet.
    """

    def __init__(self, m: Module, frame_ends: Value, interval: int, fabric: Fabric) -> None:
        self.m, self.interval, self.fabric = m, interval, fabric
        # Apart from `m`, so that a register asked for inside a caller's `If` is not subject to it.
        m.submodules.schedule = self._own = Module()
        self.max_depth = 1
        """So many steps on streams may follow one another within a clock."""
        self.tables: dict[tuple[tuple[int, ...], Timed], Timed] = {}
        """Each that has been read, by its entries and its index."""
        self._ticks = {0: frame_ends}
        self._delays: dict[int, dict[int, Value]] = {}
        self._places: dict[tuple[int, int], Signal] = {}

    def register(self, span: Span) -> Signal:
        return Signal(shape_for(span), reset_less=True, name=net_name())

    def store_inverted(self, timed: Timed) -> None:
        """For a value that is to be subtracted, where that then needs no inverters."""
        if timed.register and self.fabric.is_ice40:
            timed.register.store_inverted()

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

    def every(self, length: int, start: int) -> Timed:
        """A stream from `start` that is 1 at the end of each run of `length`, and goes on."""
        left, ends = self.register((0, length)), Signal(name="run_ends", reset_less=True)
        begins = self.tick(start - 1) | ends
        self._own.d.sync += left.eq(Mux(begins, length - 1, left - 1))
        self._own.d.sync += ends.eq(Mux(begins, length == 1, left == 1))
        return Timed(ends, (0, 1), start, None)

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
            return self.delayed(timed.value, time - timed.start)
        if timed.register and timed.end < time + lasting:
            timed = self.kept(timed)
        while timed.end is not None and timed.end < time + lasting:
            holds = (time - timed.end) // self.interval + 1
            if lasting == 1 and self._is_worth_a_memory(timed.value, holds):
                return self.delayed(timed.value, time - timed.end + 1)
            timed = self.hold(timed, min(timed.end, time) - 1)
        return timed.value

    def kept(self, held: Timed) -> Timed:
        """The same value, for a whole interval. It may start a clock later."""
        if held.register:
            held.register.load_only(self.tick(held.start - 1))
            return replace(held, end=held.start + self.interval)
        return held if (held.end or 0) >= held.start + self.interval else self.hold(held)

    def delayed(self, value: Value, clocks: int) -> Value:
        """Delays of one value share their flip-flops. A long and wide one goes in a memory."""
        taps = self._delays.setdefault(id(value), {0: value})
        # What reset clears, such as a sign that a sample is there, must not outlive it here.
        is_reset = isinstance(value, Signal) and not value.reset_less
        while (known := max(tap for tap in taps if tap <= clocks)) < clocks:
            if self._is_worth_a_memory(value, clocks - known) and not is_reset:
                taps[clocks] = self._through_a_memory(taps[known], clocks - known)
            else:
                taps[known + 1] = Signal(value.shape(), reset_less=not is_reset, name="delayed")
                self._own.d.sync += taps[known + 1].eq(taps[known])
        return taps[clocks]

    def _is_worth_a_memory(self, value: Value, registers: int) -> bool:
        flip_flops = FLIP_FLOPS_FOR_A_BLOCK if self.fabric.is_ice40 else SPARE_FLIP_FLOPS
        return registers * len(value) >= flip_flops * -(-len(value) // BLOCK_WIDTH)

    def _through_a_memory(self, value: Value, clocks: int) -> Value:
        bits = max(clocks.bit_length(), 4)
        ring = Memory(shape=value.shape(), depth=1 << bits, init=[], attrs={"no_rw_check": 1})
        self._own.submodules += ring
        write, read = ring.write_port(), ring.read_port()
        self._own.d.comb += [write.data.eq(value), write.en.eq(1)]
        self._own.d.comb += write.addr.eq(self._place(bits, behind=0))
        self._own.d.comb += read.addr.eq(self._place(bits, behind=clocks - 1))
        return read.data

    def _place(self, bits: int, behind: int) -> Signal:
        if (bits, behind) not in self._places:
            lfsr = maximal_lfsr(bits)
            self._places[bits, behind] = place = Signal(
                bits, init=lfsr.states[-behind], name="place"
            )
            self._own.d.sync += place.eq(lfsr.following(place))
        return self._places[bits, behind]

    def apply(
        self, step: Callable[..., Value], span: Span, *inputs: Timed, is_wiring: bool = False
    ) -> Timed:
        """One step, on streams or on held values. It is `registered`, unless more may follow it."""
        time = max((timed.start for timed in inputs), default=0)
        depth = max((one.depth for one in inputs if one.start == time), default=0) + (not is_wiring)
        is_held = all(one.end is not None for one in inputs)
        if span[0] == span[1] or is_held or max(depth, 1) >= self.max_depth:
            return self.registered(step, span, *inputs)
        result = self.register(span)
        self._own.d.comb += result.eq(step(*(self.at(timed, time) for timed in inputs)))
        return Timed(result, span, time, None, depth=depth)

    def registered(self, step: Callable[..., Value], span: Span, *inputs: Timed) -> Timed:
        if span[0] == span[1]:
            return Timed.constant(span[0])
        time = max(timed.start for timed in inputs)
        result = Register(self._own, span, step(*(self.at(timed, time) for timed in inputs)))
        if any(timed.end is None for timed in inputs):
            return Timed(result.output, span, time + 1, None, result)
        ends = [max(timed.end or 0, time + 1) for timed in inputs]
        return Timed(result.output, span, time + 1, min(*ends, time + self.interval) + 1, result)

    def in_turn(self, values: Sequence[Timed]) -> Timed:
        """Held values as a stream, through a shift register, so that one unit can serve them."""
        start, span = max(timed.start for timed in values), union(*(one.span for one in values))
        following: Value | None = None
        for timed in reversed(values):
            value, stage = self.at(timed, start), self.register(span)
            self._own.d.sync += stage.eq(
                value if following is None else Mux(self.tick(start), value, following)
            )
            following = stage
        return Timed(following, span, start + 1, None)

    def constants(self, numbers: Sequence[int], start: int) -> Timed:
        """As a stream from `start`."""
        span = min(numbers), max(numbers)
        turns = (Mux(self.tick(time), n, 0) for time, n in enumerate(numbers, start - 1))
        self._own.d.sync += (stream := self.register(span)).eq(reduce(operator.or_, turns))
        return Timed(stream, span, start, None)

    def elements(self, stream: Timed, count: int) -> list[Timed]:
        """A stream's first elements, each for its own clock."""
        if stream.end is not None:
            return [stream] * count
        times = range(stream.start, stream.start + count)
        return [Timed(stream.value, stream.span, time, time + 1) for time in times]

    def as_stream(self, held: Timed, start: int, length: int) -> Timed:
        """A held value repeated beside a stream that starts no sooner than `start`."""
        held = self.kept(held)
        start = max(start, held.start + 1)
        return Timed(self.at(held, start, length), held.span, start, None)

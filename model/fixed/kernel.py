"""A core's arithmetic for each sample, frame and result, written once for every back end."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .graph import Graph
from .operations import modulo
from .spans import Span, require_within, shifted_span, sum_span, union
from .values import (
    AtFrame,
    Block,
    BlockSums,
    Carried,
    Claim,
    Constant,
    Delay,
    FrameBefore,
    FrameSum,
    Input,
    Integral,
    LastFrame,
    Negative,
    Operand,
    Ramp,
    RampFraction,
    Rate,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Scan,
    Scanned,
    Value,
    as_value,
    node,
)

WORD_BITS = 32
SAMPLES = "samples"
RAILS = SAMPLES, "quadrature"
"""The names of a complex sample's two parts. A real sample has only the first."""


def sample_inputs(frames: Ints) -> dict[str, Ints]:
    """For a kernel, from a row for each frame. I and Q are a third axis."""
    return dict(zip(RAILS, np.moveaxis(np.atleast_3d(frames), 2, 0), strict=False))


class Output(NamedTuple):
    """A word of the result: `value` times 2**shift. It stands for that times `scale`."""

    name: str
    value: Value
    shift: int
    scale: float


class Kernel:
    """Collects what a result needs: its words, and the conditions that raise its flags.

    A result has `frames` frames of `frame` samples. Values are for a sample, a frame or the
    result, and the methods here lead from each rate to the next. What no word and no flag depends
    on is never built.
    """

    def __init__(
        self, frames: int = 1, frame: int = 0, skipped: int = 0, rolled: bool = False
    ) -> None:
        """The first `skipped` samples of each frame do not count. For `rolled`, see `scan`."""
        self._rolled = rolled
        self.frames, self.frame, self.skipped = frames, frame, skipped
        self.outputs: list[Output] = []
        self.flags: list[tuple[int, Value]] = []
        """Each flag, beside the value that raises it when negative."""

    def input(self, name: str, span: Span, rate: Rate = Rate.FRAME) -> Value:
        return as_value(span[0]) if span[0] == span[1] else Input((), span, rate, 0, name)

    def samples(self, span: Span) -> Value:
        return self.input(SAMPLES, span, Rate.SAMPLE)

    def rails(self, span: Span, is_complex: bool) -> list[Value]:
        return [self.input(name, span, Rate.SAMPLE) for name in RAILS[: 1 + is_complex]]

    def frame_sum(self, value: Value) -> Value:
        count = self.frame - self.skipped
        if isinstance(value, Constant):
            return value * count
        _require_rate(value, Rate.SAMPLE)
        return FrameSum((value,), sum_span([(count, value.span)]), Rate.FRAME, 0)

    def block_sums(self, value: Value, length: int, order: int = 1) -> list[Value]:
        """As a CIC decimator of this order gives them, from within the frame."""
        sums = self.decimating_sum(value, length, order)
        count = (self.frame - self.skipped) // length - order + 1
        return [Block((sums,), sums.span, Rate.FRAME, 0, number) for number in range(count)]

    def decimating_sum(self, value: Value, length: int, order: int = 1) -> Value:
        """The same blocks as one stream, which a stream kernel can `emit`."""
        _require_rate(value, Rate.SAMPLE)
        span = sum_span([(length**order, value.span)])
        return BlockSums((value,), span, Rate.FRAME, 0, length, order)

    def delayed(self, value: Value, samples: int) -> Value:
        """From zeros before each frame. Only a stream kernel may have it."""
        _require_rate(value, Rate.SAMPLE)
        return node(Delay, [value], union(value.span, (0, 0)), samples)

    def moving_sum(self, value: Value, samples: int) -> Value:
        """Of the latest samples of the frame. Only a stream kernel may have it."""
        span = sum_span([(samples, union(value.span, (0, 0)))])
        return node(Integral, [value - self.delayed(value, samples)], span)

    def ramp(
        self, start: Value, step: Value, bits: int, low_bits: int, curve: Value | None = None
    ) -> tuple[Value, Value]:
        """A phase accumulator of `bits` bits: its upper part for each sample, and its lower.

        Its operands count modulo 2**bits. `curve` is the step's own step.
        """
        operands = tuple(modulo(value, bits) for value in (start, step, curve) if value is not None)
        for value in operands:
            if not isinstance(value, Constant):
                _require_rate(value, Rate.FRAME)
        upper = Ramp(operands, (0, (1 << bits - low_bits) - 1), Rate.SAMPLE, 0, bits, low_bits)
        return upper, RampFraction((upper,), (0, (1 << low_bits) - 1), Rate.SAMPLE, 0)

    def carried(self, initial: Value, span: Span, passes: int) -> Carried:
        """A variable of the kernel's one loop, which goes over each frame `passes` times."""
        require_within(initial.span, span, "a loop's variable")
        return Carried((initial,), span, Rate.FRAME, 0, passes)

    def carry(self, variable: Carried, following: Value) -> None:
        """Say what it is in the next pass."""
        require_within(following.span, variable.span, "a loop's variable")
        variable.following = following

    def scan(
        self,
        step: Callable[..., Sequence[Value]],
        state: Sequence[tuple[Operand, Span]],
        rows: Sequence[Sequence[Value]],
    ) -> list[Value]:
        """The state after `step(*state, *row)` for each row. Its spans are claims.

        A kernel for the sequencer is `rolled`, and keeps this as a loop so that its ROM is short.
        """
        values, spans = [as_value(first) for first, _ in state], [span for _, span in state]

        def stepped(*operands: Value) -> list[Value]:
            return [v.known_within(*span) for v, span in zip(step(*operands), spans, strict=True)]

        operands = [*values, *(value for row in rows for value in row)]
        if not self._rolled or all(isinstance(value, Constant) for value in operands):
            for row in rows:
                values = stepped(*values, *row)
            return values
        columns = [union(*(value.span for value in column)) for column in zip(*rows, strict=True)]
        before, row = (
            [self.input("", span, Rate.RESULT) for span in some] for some in (spans, columns)
        )
        scan = node(
            Scan, operands, (0, 1), tuple(before), tuple(row), tuple(stepped(*before, *row))
        )
        return [node(Scanned, [scan], span, number) for number, span in enumerate(spans)]

    def running_sum(self, value: Value) -> Value:
        """Over the result's frames so far."""
        if self.frames == 1 or value.span == (0, 0):
            return value
        order, term = 1, self._for_each_frame(value)
        while isinstance(term, RunningSum):
            order, term = order + 1, term.operands[0]
        # Sums of sums weigh their terms by binomial coefficients.
        weight = math.comb(self.frames - value.first_frame + order - 1, order)
        span = union(term.span, sum_span([(weight, term.span)]))
        return RunningSum((self._for_each_frame(value),), span, Rate.FRAME, value.first_frame)

    def frame_before(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return value
        if value.first_frame + 1 >= self.frames:
            raise ValueError(f"a result of {self.frames} frames does not reach that far back")
        return FrameBefore(
            (self._for_each_frame(value),), value.span, Rate.FRAME, value.first_frame + 1
        )

    def last(self, value: Value) -> Value:
        """In the result's last frame."""
        if isinstance(value, Constant):
            return value
        return LastFrame((self._for_each_frame(value),), value.span, Rate.RESULT, 0)

    def at_frame(self, value: Value, number: int) -> Value:
        """0 in a frame before its first."""
        if number < value.first_frame:
            return as_value(0)
        if number == self.frames - 1 or isinstance(value, Constant):
            return self.last(value)
        return AtFrame((self._for_each_frame(value),), value.span, Rate.RESULT, 0, number)

    def total(self, value: Value) -> Value:
        """Over all of the result's samples, or all of its frames."""
        if isinstance(value, Constant):
            return value * self.frames
        return self.last(
            self.running_sum(self.frame_sum(value) if value.rate == Rate.SAMPLE else value)
        )

    def lowest(self, value: Value) -> Value:
        """Over the result's frames."""
        return self._extreme(RunningMinimum, value)

    def highest(self, value: Value) -> Value:
        return self._extreme(RunningMaximum, value)

    def flag_if(self, condition: Negative, flag: int) -> None:
        _require_rate(condition.test, Rate.RESULT)
        if condition.test.span[0] < 0:
            self.flags.append((int(flag), condition.test))

    def give(self, name: str, value: Value, scale: float, shift: int = 0) -> None:
        """Make value * 2**shift the result's next word. A step of that word is `scale`."""
        _require_rate(value, Rate.RESULT)
        half = 1 << WORD_BITS - 1
        require_within(shifted_span(value.span, shift), (-half, half - 1), f"the word for {name}")
        self.outputs.append(Output(name, value, shift, scale))

    def emit(self, name: str, value: Value, dropped: int = 0) -> None:
        """Give a value for each sample, block or frame, less its `dropped` lowest bits.

        A kernel that gives its values so is a stream kernel. It sees each sample once, as it
        passes, so none of its sums can go back into its work on samples.
        """
        self.outputs.append(Output(name, value, -dropped, 1))

    @property
    def output_spans(self) -> dict[str, Span]:
        return {out.name: shifted_span(out.value.span, out.shift) for out in self.outputs}

    def graph(self) -> Graph:
        return Graph([*(test for _, test in self.flags), *(out.value for out in self.outputs)])

    def _extreme(self, kind: type[Value], value: Value) -> Value:
        if self.frames - value.first_frame == 1:
            return self.last(value)
        return self.last(node(kind, [self._for_each_frame(value)], value.span))

    @staticmethod
    def _for_each_frame(value: Value) -> Value:
        if isinstance(value, Constant):
            return Claim((value,), value.span, Rate.FRAME, 0)
        _require_rate(value, Rate.FRAME)
        return value


def _require_rate(value: Value, rate: Rate) -> None:
    if value.rate != rate:
        raise ValueError(
            f"that needs a value for each {rate.name.lower()}, not each {value.rate.name.lower()}"
        )

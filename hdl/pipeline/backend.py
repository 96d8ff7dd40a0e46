"""Kernels as pipelines. A result's values are worked out after each frame; the last counts."""

import operator
from collections.abc import Callable, Mapping

import amaranth
from amaranth import Cat, Const, Mux

from ...model.core.flags import FLAG_BITS
from ...model.fixed.graph import for_each_sample
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import Kernel
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    Angle,
    AtFrame,
    Block,
    BlockSums,
    Carried,
    Claim,
    Constant,
    Fold,
    FrameBefore,
    FrameSum,
    Input,
    LastFrame,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    Ramp,
    RampFraction,
    Rate,
    ResultBefore,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)
from . import arithmetic as a
from .framing import Arrivals
from .schedule import Schedule, Timed

Key = tuple[Value, Timed | None]

STEPS: dict[type[Value], Callable[[amaranth.Value, amaranth.Value], amaranth.Value]] = {
    RunningSum: lambda kept, new: kept + new,
    RunningMinimum: lambda kept, new: Mux(new < kept, new, kept),
    RunningMaximum: lambda kept, new: Mux(new > kept, new, kept),
}


@stage("flags")
def build_kernel(
    arrivals: Arrivals, kernel: Kernel, measured: Mapping[str, Timed]
) -> tuple[list[Timed], Timed]:
    """The result's words, and its flags."""
    builder, s = _Builder(arrivals, kernel, measured), arrivals.schedule
    builder.run_earlier_passes()
    bits = []
    for place in range(FLAG_BITS):
        causes = [builder.negative(test) for flag, test in kernel.flags if flag >> place & 1]
        span = 0, max((cause.span[1] for cause in causes), default=0)
        bits.append(s.apply(lambda *each: Cat(each).any(), span, *causes))
    span = 0, sum(bit.span[1] << place for place, bit in enumerate(bits))
    flags = s.apply(lambda *each: Cat(bit[0] for bit in each), span, *bits)
    return [builder.timed(out.value).shifted(out.shift) for out in kernel.outputs], flags


class _Builder:
    def __init__(self, arrivals: Arrivals, kernel: Kernel, measured: Mapping[str, Timed]) -> None:
        self._arrivals, self._s, self._kernel = arrivals, arrivals.schedule, kernel
        self._graph, self._measured = kernel.graph(), measured
        self._built_values: dict[Key, Timed] = {}
        self._halves: dict[Key, Timed] = {}
        self._blocks: dict[Value, list[Timed]] = {}
        self._bursts: dict[int, Timed] = {}
        self._first_frames = [arrivals.first_frame]
        self._samples = arrivals.sample
        """The stream that values for each sample are now being made from."""

    def timed(self, value: Value) -> Timed:
        if (key := self._key(value)) not in self._built_values:
            with stage(value.stage):
                self._built_values[key] = self._built(value).known_within(*value.span)
        return self._built_values[key]

    def run_earlier_passes(self) -> None:
        """Each pass of the loop is hardware of its own."""
        graph = self._graph
        for _ in range(graph.passes - 1):
            following = {self._key(v): self.timed(then) for v, then in graph.carried.items()}
            steady = {k: v for k, v in self._built_values.items() if k[0] not in graph.varying}
            self._built_values = steady | following

    def _key(self, value: Value) -> Key:
        return value, self._samples if value.rate == Rate.SAMPLE else None

    def negative(self, test: Value) -> Timed:
        """A difference that is only compared needs a carry chain, and no sum."""
        if not isinstance(test, Sum) or test.shift or len(self._graph.users[test]) > 1:
            return self.timed(test).negative
        terms = list(zip(test.weights, self._operands(test), strict=True))
        plus, minus = (
            a.weighted_sum(self._s, [(sign * w, v) for w, v in terms if sign * w > 0])
            for sign in (1, -1)
        )
        if minus.span == (0, 0):
            return a.less(self._s, plus, -test.constant)
        return a.less(self._s, a.add(self._s, plus, test.constant), minus)

    def _operands(self, value: Value, skipped: int = 0) -> list[Timed]:
        operands = [self.timed(operand) for operand in value.operands[skipped:]]
        if value.rate != Rate.SAMPLE:
            return operands
        start = max((one.start for one in operands if one.end is None), default=self._samples.start)
        count = self._kernel.frame - self._kernel.skipped
        return [
            one if one.end is None or one.is_constant else self._s.as_stream(one, start, count)
            for one in operands
        ]

    def _built(self, value: Value) -> Timed:
        s, arrivals = self._s, self._arrivals
        match value:
            case Constant():
                return Timed.constant(value.number)
            case Input():
                return self._samples if value.rate == Rate.SAMPLE else self._measured[value.name]
            case FrameSum():
                return self._frame_sum(value)
            case Block():
                self.timed(value.operands[0])
                return self._blocks[value.operands[0]][value.number]
            case Ramp():
                start, step = map(self.timed, value.operands)
                phase = arrivals.ramp(start, step, value.bits, self._samples.start)
                low, fraction = value.low_bits, (0, (1 << value.low_bits) - 1)
                self._halves[self._key(value)] = phase.wired(lambda v: v[:low], fraction)
                return phase.shifted(-low)
            case Angle() | RampFraction():
                self.timed(value.operands[0])
                return self._halves[self._key(value.operands[0])]
            case Select() if value.rate != Rate.SAMPLE:
                return a.select(s, self.negative(value.operands[0]), *self._operands(value, 1))
        x = self._operands(value)
        match value:
            case Sum():
                total = a.weighted_sum(s, zip(value.weights, x, strict=True))
                return a.add(s, total, value.constant).shifted(-value.shift)
            case Claim() | LastFrame() | Carried():
                return x[0]
            case Fold():
                return a.fold(s, x[0])
            case WithSign():
                return a.unfold(s, x[0].negative, x[1])
            case Select():
                return a.select(s, x[0].negative, x[1], x[2])
            case Minimum():
                return a.select(s, a.less(s, x[1], x[0]), x[1], x[0])
            case Maximum():
                below = x[0].negative if x[1].span == (0, 0) else a.less(s, x[0], x[1])
                return a.select(s, below, x[1], x[0])
            case Product():
                return a.times_fraction(s, x[0], x[1], value.bits)
            case Quotient():
                return a.proper_fraction(s, x[0], x[1], value.bits)
            case Wrapped():
                bits = value.bits
                return x[0].wired(lambda v: (v | Const(0, bits))[:bits].as_signed(), value.span)
            case Lookup():
                return a.lookup(s, value.table, x[0])
            case Length():
                length, *angle = a.polar(s, value.cordic, x[0], x[1], value.radius)
                self._halves[self._key(value)] = angle[0] if angle else a.ZERO
                return length
            case AtFrame():
                return arrivals.in_frame(x[0], value.number)
            case FrameBefore():
                return arrivals.in_frame_before(x[0])
            case ResultBefore():
                return arrivals.in_result_before(x[0])
        return arrivals.over_frames(
            x[0], value.span, STEPS[type(value)], self._is_frame(value.first_frame)
        )

    def _frame_sum(self, total: Value) -> Timed:
        """A sum that needs a value of its own frame has to see the samples a second time."""
        arrivals, skipped = self._arrivals, self._kernel.skipped
        given = [self.timed(value) for value in for_each_sample(total)[1]]
        if not given:
            counted = arrivals.samples_from(skipped)
            return arrivals.total(self.timed(total.operands[0]), total.span, counted=counted)
        if (start := max(1, *(one.start for one in given))) not in self._bursts:
            self._bursts[start] = arrivals.in_a_burst(start).skipping(skipped)
        self._samples, count = self._bursts[start], arrivals.frame - skipped
        values, self._samples = self.timed(total.operands[0]), arrivals.sample
        if not isinstance(total, BlockSums):
            return arrivals.burst_total(values, total.span, count)
        self._blocks[total] = _block_sums(self._s, values, total, count // total.length)
        return self._blocks[total][0]

    def _is_frame(self, number: int) -> Timed:
        while len(self._first_frames) <= number:
            self._first_frames.append(self._arrivals.in_frame_before(self._first_frames[-1]))
        return self._first_frames[number]


def _block_sums(s: Schedule, values: Timed, sums: BlockSums, runs: int) -> list[Timed]:
    """Integrators that wrap and are never cleared, and combs on what they hold between runs."""
    bits = signed_bits(*sums.span)
    span, integral = (-1 << bits - 1, ~(-1 << bits - 1)), values.value
    for _ in range(sums.order):
        integral, term = s.register(span), integral
        s.m.d.sync += integral.eq(integral + term)
    times = (values.start + sums.order - 1 + run * sums.length for run in range(runs + 1))
    blocks = [s.hold(Timed(integral, span, time, time + 1)) for time in times]
    for _ in range(sums.order):
        blocks = [
            s.apply(operator.sub, span, *pair) for pair in zip(blocks[1:], blocks, strict=False)
        ]
    return blocks

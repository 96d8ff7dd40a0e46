"""Kernels as pipelines. A result's values are worked out after each frame; the last counts."""

from collections.abc import Callable, Mapping

import amaranth
from amaranth import Cat, Mux

from ...model.checks.flags import FLAG_BITS
from ...model.fixed.graph import for_each_sample
from ...model.fixed.kernel import Kernel
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    Angle,
    AtFrame,
    Block,
    Carried,
    Constant,
    FrameBefore,
    FrameSum,
    Input,
    LastFrame,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Select,
    Value,
)
from . import arithmetic as a
from .framing import Arrivals
from .loop import Loop
from .operations import is_negative, operation
from .schedule import Timed

Built = dict[Value, list[Timed]]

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
        self._built: Built = {}
        """Each value, and behind it what others pick from it: an angle, or further blocks."""
        self._first_frames = [arrivals.first_frame]

    def timed(self, value: Value) -> Timed:
        if value not in self._built:
            with stage(value.stage):
                self._built[value] = self._logic(value)
        return self._built[value][0].known_within(*value.span)

    def run_earlier_passes(self) -> None:
        """Each pass of the loop is hardware of its own."""
        graph = self._graph
        for _ in range(graph.passes - 1):
            following: Built = {v: [self.timed(then)] for v, then in graph.carried.items()}
            steady = {v: built for v, built in self._built.items() if v not in graph.varying}
            self._built = steady | following

    def negative(self, test: Value) -> Timed:
        return is_negative(self._s, test, len(self._graph.users[test]) > 1, self.timed)

    def _logic(self, value: Value) -> list[Timed]:
        arrivals, operands = self._arrivals, value.operands
        match value:
            case Constant():
                return [Timed.constant(value.number)]
            case Input():
                return [self._measured[value.name]]
            case FrameSum():
                return self._frame_sum(value)
            case Select():
                test = self.negative(operands[0])
                return [a.select(self._s, test, *map(self.timed, operands[1:]))]
        x = [self.timed(operand) for operand in operands]
        match value:
            case Block() | Angle():
                return [self._built[operands[0]][value.number if isinstance(value, Block) else 1]]
            case LastFrame() | Carried():
                return x
            case AtFrame():
                return [arrivals.in_frame(x[0], value.number)]
            case FrameBefore():
                return [arrivals.in_frame_before(x[0])]
            case RunningSum() | RunningMinimum() | RunningMaximum():
                first = self._is_frame(value.first_frame)
                return [arrivals.over_frames(x[0], value.span, STEPS[type(value)], first)]
        return operation(self._s, value, x)

    def _frame_sum(self, total: Value) -> list[Timed]:
        """A sum that needs a value of its own frame has to see the samples a second time."""
        arrivals, skipped, shared = self._arrivals, self._kernel.skipped, self._graph.loop_sums
        count = arrivals.frame - skipped

        def again(time: int) -> list[Timed]:
            return [arrivals.in_a_burst(max(time, 1)).skipping(skipped)]

        if total in shared or for_each_sample(total)[1]:
            loop = Loop(self._s, count, self.timed, again)
            self._built |= loop.sums(shared if total in shared else [total])
            return self._built[total]
        [term] = Loop(self._s, count, self.timed, lambda _: [arrivals.sample]).terms([total])
        return [arrivals.total(term, total.span, counted=arrivals.samples_from(skipped))]

    def _is_frame(self, number: int) -> Timed:
        while len(self._first_frames) <= number:
            self._first_frames.append(self._arrivals.in_frame_before(self._first_frames[-1]))
        return self._first_frames[number]

"""The values that some others depend on, in an order in which they can be worked out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from .values import (
    Carried,
    Constant,
    FrameBefore,
    FrameSum,
    Rate,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Sum,
    Value,
)

ACROSS_FRAMES = RunningSum, RunningMinimum, RunningMaximum, FrameBefore


class Graph:
    """A sum that only another sum uses is merged into that one, so a back end sees it whole."""

    def __init__(self, roots: Sequence[Value]) -> None:
        self._roots = roots
        self._index()
        for value in self.order:
            if isinstance(value, Sum):
                self._merge_into(value)
        self._index()

    def _index(self) -> None:
        roots, known = list(self._roots), -1
        while known < len(roots):
            known, self.order = len(roots), with_operands(roots)
            self.carried = {
                v: v.following for v in self.order if isinstance(v, Carried) and v.following
            }
            """The loop's variables, each with what it becomes."""
            roots = [*self._roots, *self.carried.values()]
        self.users: dict[Value, list[Value | None]] = defaultdict(list)
        """Once for each use. None stands for a use outside the graph."""
        self.varying: set[Value] = set(self.carried)
        """What changes from one pass of the loop to the next."""
        for root in roots:
            self.users[root].append(None)
        for value in self.order:
            for operand in value.operands:
                self.users[operand].append(value)
            if self.varying.intersection(value.operands):
                self.varying.add(value)
        self.loop_sums = [value for value in self.of_kind(FrameSum) if value in self.varying]
        """They are all made in one pass over the samples."""
        needed = with_operands([*self.carried, *self.loop_sums, *self.carried.values()])
        given = [value for total in self.loop_sums for value in for_each_sample(total)[1]]
        before = [value for value in needed if value not in self.varying]
        self.order = with_operands([*before, *self.carried, *given, *self.loop_sums, *roots])

    @property
    def passes(self) -> int:
        return max((variable.passes for variable in self.carried), default=1)

    def _merge_into(self, outer: Sum) -> None:
        terms: list[tuple[int, Value]] = []
        for weight, inner in outer.terms:
            if isinstance(inner, Sum) and not inner.shift and self.serves_only(inner, outer):
                terms += [(weight * each, value) for each, value in inner.terms]
                outer.constant += weight * inner.constant
            else:
                terms.append((weight, inner))
        outer.weights, outer.operands = (tuple(column) for column in zip(*terms, strict=True))

    def serves_only(self, value: Value, user: Value | None) -> bool:
        """Whether it is used once, by `user`, and at that one's own rate."""
        scope = user.scope if user else (Rate.RESULT, 0)
        return self.users[value] == [user] and value.scope == scope

    def of_kind(self, *kinds: type[Value]) -> list[Value]:
        return [value for value in self.order if isinstance(value, kinds)]

    def within_one_frame(self) -> dict[Value, None]:
        """In order, those that depend on nothing but one frame's samples."""
        own: dict[Value, None] = {}
        for value in self.order:
            spans_frames = isinstance(value, ACROSS_FRAMES) or (
                value.rate == Rate.RESULT and not isinstance(value, Constant)
            )
            if not spans_frames and all(operand in own for operand in value.operands):
                own[value] = None
        return own


def with_operands(
    roots: Iterable[Value], within: Callable[[Value], bool] = lambda _: True
) -> list[Value]:
    """The roots and all that they depend on, operands first. It stops at what is not `within`."""
    found: dict[Value, None] = {}

    def visit(value: Value) -> None:
        if value not in found:
            for operand in value.operands if within(value) else ():
                visit(operand)
            found[value] = None

    for root in roots:
        visit(root)
    return list(found)


def for_each_sample(total: Value) -> tuple[list[Value], list[Value]]:
    """What a `FrameSum` works out for each sample, and the frame's own values that go into that."""
    needed = with_operands(total.operands, lambda value: value.rate == Rate.SAMPLE)
    return (
        [value for value in needed if value.rate == Rate.SAMPLE],
        [value for value in needed if value.rate == Rate.FRAME],
    )

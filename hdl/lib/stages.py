"""A pipeline whose stages all move together, and sums along it."""

from collections.abc import Sequence

from amaranth import Module, ResetSignal, Shape, Signal, Value
from amaranth.lib import data


class Stages:
    """Pipeline registers with one clock enable, `advance`. Each `next` adds a clock of latency.

    `tags` go along with the values, and have a field `valid`. Only they are reset.
    """

    def __init__(self, m: Module, advance: Value, tags: data.View) -> None:
        self._m, self._advance, self.tags = m, advance, tags

    @property
    def moves(self) -> Value:
        """Whether something leaves the latest stage in this clock."""
        return self._advance & self.tags.valid

    def next(self, *groups: Sequence[Value]) -> list[list[Signal]]:
        """Add a stage, which holds these values."""
        m, tags = self._m, Signal.like(self.tags)
        held = [[Signal(value.shape(), reset_less=True) for value in group] for group in groups]
        with m.If(self._advance):
            m.d.sync += tags.eq(self.tags)
            for registers, group in zip(held, groups, strict=True):
                m.d.sync += [each.eq(value) for each, value in zip(registers, group, strict=True)]
        self.tags = tags
        return held


def running_sum(m: Module, shape: Shape | range, term: Value, adds: Value, ends: Value) -> Value:
    """Integrate and dump: the sum so far plus `term`, in the same clock.

    A term is kept in each clock that `adds`, and the sum starts again after one that also `ends`.
    `shape` must hold every partial sum, or it wraps.
    """
    total = Signal(shape, reset_less=True)
    following = total + term
    # As one condition with reset, clearing takes the flip-flops' own reset pin and no logic.
    with m.If(ResetSignal() | (adds & ends)):
        m.d.sync += total.eq(0)
    with m.Elif(adds):
        m.d.sync += total.eq(following)
    return following

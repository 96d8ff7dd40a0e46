"""A pipeline whose stages all move together, and sums along it."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, ResetSignal, Shape, Signal, Value
from amaranth.lib import data, stream


class Stages:
    """Pipeline registers with one clock enable, `advance`. Each `next` adds a clock of latency.

    `tags` go along with the values, and have a field `valid`. Only they are reset.
    """

    def __init__(self, m: Module, advance: Value, tags: data.View) -> None:
        self._m, self.advance, self.tags = m, advance, tags

    @property
    def moves(self) -> Value:
        """Whether something leaves the latest stage in this clock."""
        return self.advance & self.tags.valid

    def next(self, name: str, *groups: Sequence[Value]) -> list[list[Signal]]:
        """Add a stage, which holds these values."""
        m = self._m
        tags = Signal.like(self.tags)
        held = [
            [Signal(value.shape(), reset_less=True, name=name) for value in group]
            for group in groups
        ]
        with m.If(self.advance):
            m.d.sync += tags.eq(self.tags)
            for registers, group in zip(held, groups, strict=True):
                m.d.sync += [each.eq(value) for each, value in zip(registers, group, strict=True)]
        self.tags = tags
        return held


def plus_or_minus(first: Value, second: Value, subtracts: Value) -> Value:
    """With one adder, whose carry in makes a complement a negation."""
    return first + (second ^ subtracts.as_signed()) + subtracts


def running_sum(
    m: Module, shape: Shape | range, term: Value, adds: Value, ends: Value, inverts: bool = False
) -> Value:
    """Integrate and dump: the sum so far plus `term`, in the same clock.

    A term is kept in each clock that `adds`, and the sum starts again after one that also `ends`.
    `shape` must hold every sum, or it wraps. With `inverts`, the sum that ends a run is given as
    its complement. An iCE40 does that in the adder's own LUTs, and subtracts it with no more.
    """
    total = Signal(shape, reset_less=True)
    following = Signal(shape)
    m.d.comb += following.eq((total + term) ^ (ends.as_signed() if inverts else 0))
    # As one condition with reset, clearing takes the flip-flops' own reset pin and no logic.
    with m.If(ResetSignal() | (adds & ends)):
        m.d.sync += total.eq(0)
    with m.Elif(adds):
        m.d.sync += total.eq(following)
    return following


def earlier(m: Module, value: Value, count: int, moves: Value, ends: Value) -> list[Value]:
    """A tapped delay line: `value` and the `count` before it. A move that `ends` clears it."""
    taps = [value, *(Signal(value.shape(), reset_less=True, name="tap") for _ in range(count))]
    with m.If(ResetSignal() | (moves & ends)):
        m.d.sync += Cat(taps[1:]).eq(0)
    with m.Elif(moves):
        m.d.sync += Cat(taps[1:]).eq(Cat(taps[:-1]))
    return taps


def one_by_one(
    m: Module,
    words: Sequence[Value],
    loads: Value,
    o: stream.Interface,
    sooner: Sequence[Value] = (),
) -> Value:
    """Takes `words` in a clock that `loads`, and offers them on `o` in turn.

    With `sooner`, each word has a clock of its own to be taken in. It gives whether the last is on
    offer. Loading overwrites any that are left.
    """
    turn, offered = Signal(len(words)), Const(0)
    for is_its_turn, word, takes in zip(turn, words, sooner or [loads] * len(words), strict=True):
        held = Signal(word.shape(), reset_less=True, name="word")
        offered |= Mux(is_its_turn, held, 0)
        with m.If(takes):
            m.d.sync += held.eq(word)
    m.d.comb += o.payload.eq(offered)
    with m.If(o.ready):
        m.d.sync += [turn.eq(turn << 1), o.valid.eq(o.valid & ~turn[-1])]
    with m.If(loads):
        m.d.sync += [turn.eq(1), o.valid.eq(1)]
    return turn[-1]

"""Counting by a linear-feedback shift register, which takes one LUT where an adder takes many."""

import functools
import itertools
from typing import NamedTuple

from amaranth import Cat, Value


class Lfsr(NamedTuple):
    taps: int
    states: tuple[int, ...]
    """In order, from 0. Only the state of all ones is missing."""

    def following(self, state: Value) -> Value:
        return Cat(~(state & self.taps).xor(), state)[: len(state)]


@functools.cache
def maximal_lfsr(bits: int) -> Lfsr:
    """The one with the fewest taps."""
    size = 1 << bits
    for count in (1, 3):
        for others in itertools.combinations(range(bits - 1), count):
            taps, states = size // 2 + sum(1 << place for place in others), [0]
            while state := (2 * states[-1] + 1 - (states[-1] & taps).bit_count() % 2) % size:
                states.append(state)
            if len(states) == size - 1:
                return Lfsr(taps, tuple(states))
    raise ValueError(f"no shift register of {bits} bits has a maximal sequence")

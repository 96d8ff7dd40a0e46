"""The sequencer's instruction set, and a finished program."""

import enum
from dataclasses import dataclass
from typing import NamedTuple


class Op(enum.IntEnum):
    """What a step does with the accumulator A and the memory word M that it addresses."""

    HOLD = 0  # nothing; M is still read, so that the next step can use it as a pointer
    LOAD = 1  # A = M
    ADD = 2  # A = A + M
    NOT_ADD = 3  # A = ~A + M
    HALF_ADD = 4  # A = (A >> 1) + M
    FOLD_ADD = 5  # folded = A < 0;  A = (~A if folded else A) + M
    FLIP_ADD = 6  # A = (~A if folded else A) + M
    RELU_ADD = 7  # A = max(A, 0) + M
    STORE = 8  # M = A
    STORE_IF_FOLDED = 9
    TAKE = 10  # wait for an input;  M = input
    GIVE = 11  # offer A and the flags, wait until they are taken, and start again
    JUMP_IF_NEGATIVE = 12  # to the step that the address names; costs two more clocks if taken
    FLAG_IF_NEGATIVE = 13  # set the flags that the address names
    SET_MULTIPLIER = 14  # multiplier = M; it shifts right on every later clock


WRITES = (Op.STORE, Op.STORE_IF_FOLDED, Op.TAKE)


class Mode(enum.IntEnum):
    """Where a step's address comes from."""

    DIRECT = 0
    POINTER = 1  # the word that the step before read
    REVERSED = 2  # the same with its bits reversed, as an FFT stores its input
    GATED = 3  # direct if the multiplier's low bit is set, else the word that holds zero


class Step(NamedTuple):
    op: Op
    address: int = 0
    mode: Mode = Mode.DIRECT


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    memory: tuple[int, ...]
    """Initial contents. Constants and tables are never written, so they survive reset."""
    zero_address: int
    word_bits: int
    accumulator_bits: int
    multiplier_bits: int
    reversed_bits: int
    result_shift: int
    """The result word is the accumulator times 2**result_shift."""

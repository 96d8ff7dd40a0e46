"""The sequencer's instruction set, and a finished program."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from ...model.fixed.spans import Span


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
    GIVE = 11  # offer A, the words put and the flags; wait until they are taken; start again
    JUMP_IF_NEGATIVE = 12  # to the step that the address names
    FLAG_IF_NEGATIVE = 13  # set the flags that the address names
    SET_MULTIPLIER = 14  # multiplier = M; it shifts right after each gated step
    SET_INDEX = 15  # index = M
    PUT = 16  # the result's word that the address names = A
    DOUBLE_ADD = 17  # A = 2 * A + M
    SWAP = 18  # wait until the inbox's other bank is full, and change banks
    # Only `compaction.py` writes these.
    REPEAT = 19  # run the next step this many times more
    CALL = 20
    RETURN = 21
    SEND = 22  # give A to the streamed loop, for what the address names


WRITES = (Op.STORE, Op.STORE_IF_FOLDED, Op.TAKE)
# Their address is a number, or a step's, and names no word.
LITERALS = (Op.JUMP_IF_NEGATIVE, Op.FLAG_IF_NEGATIVE, Op.PUT, Op.SEND, Op.REPEAT, Op.CALL)
# A jump that is taken, and a `GIVE`, throw away the steps that were fetched behind them.
JUMP_CLOCKS = 2


class Mode(enum.IntEnum):
    """Where a step's address comes from."""

    DIRECT = 0
    POINTER = 1  # the word that the step before read
    REVERSED = 2  # the same with its bits reversed, as an FFT stores its input
    GATED = 3  # direct if the multiplier's low bit is set, else the word that holds zero
    INDEXED = 4  # direct, plus the index


POINTERS = Mode.POINTER, Mode.REVERSED


class Claim(NamedTuple):
    """That the value lies within `span`, where interval arithmetic cannot show it.

    The value is the accumulator after an operation and a complement that the assembler has put off.
    """

    span: Span
    pending: Op | None
    complemented: bool


class Step(NamedTuple):
    """Only the first three are in the ROM. The rest is what the program's widths rest on."""

    op: Op
    address: int = 0
    mode: Mode = Mode.DIRECT
    span: Span | None = None
    """Of the word that it reads or writes."""
    extent: range | None = None
    """The addresses that it may reach."""
    claims: tuple[Claim, ...] = ()
    """They hold after it."""
    runs: float = 1
    """About how many times for each result."""
    stage: str = ""
    """What it is part of, for the listing."""

    @property
    def clocks(self) -> float:
        """For each result, if every jump is taken."""
        leaves = self.op in (Op.JUMP_IF_NEGATIVE, Op.CALL, Op.RETURN, Op.GIVE)
        return self.runs * (1 + JUMP_CLOCKS * leaves)

    @property
    def names_a_word(self) -> bool:
        """Whether its address is a word's. An indexed one is counted from."""
        return self.extent is not None and self.mode not in POINTERS


class Inbox(NamedTuple):
    """Words that the input fills by itself, in one bank while the program uses the other."""

    addresses: tuple[int, ...]
    """In the order of arrival."""
    bank_bit: int
    """The bit of the address that is set in the second bank."""

    @property
    def extent(self) -> range:
        return range(min(self.addresses), max(self.addresses) + 1)


class ResultWord(NamedTuple):
    bits: int
    shift: int
    """The port has the value times 2**shift."""


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    restart: int
    """The step that each result begins with. Those before it run only after reset."""
    memory: tuple[int, ...]
    """Initial contents. Constants and tables are never written, so they survive reset."""
    word_lengths: tuple[int, ...]
    """The bits that each word needs."""
    zero_address: int
    word_bits: int
    accumulator_bits: int
    multiplier_bits: int
    reversed_bits: int
    result_words: tuple[ResultWord, ...]
    """The first is the accumulator itself. Each of the others has a register."""
    inbox: Inbox | None
    bulk: range
    """The last words, if they are worth a single-port RAM: short, and reached only by pointers."""
    is_hurried: bool
    """Whether no clock may be spent to save a step."""
    has_fast_clock: bool = False
    """Whether its ROM may be wider, to be decoded sooner."""
    spares_logic: bool = False
    """Whether its memories take any blocks that save LUTs, however few."""

    @property
    def clocks(self) -> float:
        """About how many a result takes, before compaction."""
        return sum(step.clocks for step in self.steps)

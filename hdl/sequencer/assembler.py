"""Writes a program in terms of values, and derives its widths from their worst cases."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from ...model.fixed.integers import signed_bits
from ...model.fixed.spans import (
    Span,
    folded_span,
    narrowed_span,
    require_within,
    shifted_span,
    unfolded_span,
)
from ...model.fixed.stages import current_stage
from .allocation import FIRST_SCALAR, Array, Layout, free_addresses, laid_out, shared_words
from .cells import Cell, Operand
from .steps import (
    POINTERS,
    WRITES,
    Claim,
    Inbox,
    Mode,
    Op,
    Program,
    ResultWord,
    Step,
)

# Taken for a loop that does not say, to weigh its clocks.
USUAL_PASSES = 8
# So many narrow steps fill one block RAM.
SHORT_PROGRAM = 512


class Style(NamedTuple):
    may_double: bool = False
    """Doubling in one step costs a LUT for each bit, which pays only in a long program."""
    is_hurried: bool = False
    """Clocks count for more than steps, so short loops are unrolled."""
    is_cramped: bool = False
    """Steps count for more than clocks, so even a short frame's samples get a loop."""


class Assembler:
    """Each method describes what happens to the accumulator's value, and returns `self`.

    Two things are put off, so that they can share a step with the next addition: a unary
    operation such as `halve`, and undoing the complement that subtraction leaves behind.

    No branch depends on a sample, so every result takes the same number of clocks.

    Every width follows from interval arithmetic, and a store that might overflow its cell is
    refused. Where mathematics knows more, `known_within` says so, and `interpreter.py` checks it.
    """

    def __init__(self, style: Style | None = None, layout: Layout | None = None) -> None:
        """With no `layout`, arrays follow one another: see `assemble`."""
        self.style, self._layout = style or Style(), layout
        self._lengths: dict[int, int] = {}
        self._contents: dict[int, int] = {}
        self._arrays: list[Array] = []
        self._scalars = itertools.count(FIRST_SCALAR)
        self._steps: list[Step] = []
        self._tables: dict[tuple[int, ...] | int, Cell] = {}
        self._shared: dict[object, list[int]] = defaultdict(list)
        self._sharing: tuple[list[int], Iterator[int]] | None = None
        self._inbox: tuple[int, ...] = ()
        self._pending: Op | None = None
        self._complemented = False
        self._just_stored: Cell | None = None
        self._put_words: list[ResultWord] = []
        self._accumulator_bits = 1
        self._multiplier_bits = self._reversed_bits = self._restart = 0
        self._runs = 1.0
        self.folded_for: object = None
        """A note of what the last `fold` was of. Another, or a branch, clears it."""
        self.span: Span = (0, 0)

    # Memory

    def table(self, values: Sequence[int]) -> Cell:
        """Of constants. The same one is kept only once."""
        if (key := tuple(values)) not in self._tables:
            cell = self._array(min(values), max(values), len(values), has_contents=True)
            self._contents |= zip(cell.array, values, strict=True)
            self._tables[key] = cell
        return self._tables[key]

    def _array(self, low: int, high: int, length: int, has_contents: bool = False) -> Cell:
        start = self._arrays[-1].extent.stop if self._arrays else 0
        start = self._layout.starts[len(self._arrays)] if self._layout else start
        self._arrays.append(Array(range(start, start + length), has_contents))
        return self.declare(Cell(start, 0, 0, self._arrays[-1].extent), low, high)

    def _scalar(self, address: int, low: int, high: int) -> Cell:
        return self.declare(Cell(address, 0, 0, range(address, address + 1)), low, high)

    def declare(self, cell: Cell, low: int, high: int) -> Cell:
        """The same word, known now to hold values from `low` to `high`."""
        for address in cell.array:
            self._lengths[address] = max(self._lengths.get(address, 1), signed_bits(low, high))
        return replace(cell, low=low, high=high)

    def variable(self, low: int, high: int, length: int | None = None) -> Cell:
        """An array of `length` words, or one word. Only an array's address is a number to use."""
        if length is not None:
            return self._array(low, high, length)
        if self._sharing is None:
            return self._scalar(next(self._scalars), low, high)
        words, numbers = self._sharing
        if (number := next(numbers)) == len(words):
            words.append(next(self._scalars))
        return self._scalar(words[number], low, high)

    @contextmanager
    def sharing(self, routine: object) -> Iterator[None]:
        """Each use of a routine gets the same variables, so that its steps can be a subroutine."""
        outer, self._sharing = self._sharing, (self._shared[routine], itertools.count())
        yield
        self._sharing = outer

    def bit_reversible_array(self, low: int, high: int, address_bits: int, spare: int) -> Cell:
        """An array for `Mode.REVERSED`, which mirrors whole addresses and so starts at 0."""
        if self._arrays:
            raise ValueError("a bit-reversible array must be the first thing in memory")
        self._reversed_bits = address_bits
        cell = self._array(low, high, (1 << address_bits) + spare, has_contents=True)
        self._arrays[0].is_fixed = True
        return cell

    def cell(self, operand: Operand) -> Cell:
        """A constant gets one word, however often it is used."""
        if isinstance(operand, Cell):
            return operand
        if operand not in self._tables:
            self._tables[operand] = self._scalar(next(self._scalars), operand, operand)
            self._contents[self._tables[operand].address] = operand
        return self._tables[operand]

    # Arithmetic

    def load(self, operand: Operand) -> "Assembler":
        if self._just_stored and self.span == (operand, operand):
            return self
        cell, stored = self.cell(operand), self._just_stored
        if stored and (stored.address, stored.mode) == (cell.address, cell.mode):
            return self.known_within(*cell.span)
        if self._pending == Op.FOLD_ADD:
            self._flush()
        self._pending, self._complemented = None, False
        self._emit(Op.LOAD, cell)
        return self._spanning(*cell.span)

    def add(self, operand: Operand) -> "Assembler":
        if isinstance(operand, int) and self._complemented and self._pending is not None:
            return self._accumulate(self.cell(-operand), subtract=True)
        return self._accumulate(self.cell(operand), subtract=False)

    def subtract(self, operand: Operand) -> "Assembler":
        if isinstance(operand, int):
            return self.add(-operand)
        return self._accumulate(operand, subtract=True)

    def _accumulate(self, cell: Cell, subtract: bool) -> "Assembler":
        if subtract == self._complemented:
            op, self._pending = self._pending or Op.ADD, None
        else:
            self._flush()
            op, self._complemented = Op.NOT_ADD, subtract
        self._emit(op, cell)
        low, high = (-cell.high, -cell.low) if subtract else cell.span
        return self._spanning(self.span[0] + low, self.span[1] + high)

    @property
    def subtracts_freely(self) -> bool:
        """Whether subtracting, rather than adding, can share a step with what is put off."""
        return self._complemented

    def complement(self) -> "Assembler":
        """-value - 1. It costs nothing until the value is needed."""
        self._complemented, self._just_stored = not self._complemented, None
        return self._spanning(~self.span[1], ~self.span[0])

    def halve(self, times: int = 1) -> "Assembler":
        """Divide by 2**times, rounding down."""
        for _ in range(times):
            self._put_off(Op.HALF_ADD)
        return self._spanning(self.span[0] >> times, self.span[1] >> times)

    def double(self) -> "Assembler":
        self._settle()
        self._put_off(Op.DOUBLE_ADD)
        return self._spanning(*shifted_span(self.span, 1))

    def fold(self) -> "Assembler":
        """Complement a negative value, and remember whether it was."""
        self._settle()
        self._put_off(Op.FOLD_ADD)
        self.folded_for = None
        return self._spanning(*folded_span(self.span))

    def magnitude(self) -> "Assembler":
        """`fold`, where nothing will ask about the sign."""
        self._complemented = False
        return self.fold()

    def unfold(self) -> "Assembler":
        """Complement the value if the last `fold` did."""
        self._put_off(Op.FLIP_ADD)
        return self._spanning(*unfolded_span(self.span))

    def rectify(self) -> "Assembler":
        """max(value, 0)."""
        self._settle()
        self._put_off(Op.RELU_ADD)
        return self._spanning(max(self.span[0], 0), max(self.span[1], 0))

    def multiply(self, value: Cell, factor: Cell, bits: int) -> "Assembler":
        """value * factor / 2**bits to the nearest, for a factor from 0 to 2**bits - 1."""
        return self.shift_and_add(value, factor, bits, start=1 << bits).halve()

    def shift_and_add(self, value: Cell, factor: Cell, bits: int, start: int) -> "Assembler":
        """(start + 2 * value * factor) / 2**bits, rounded down."""
        if value.mode != Mode.DIRECT:
            value = self.load(value).keep()
        require_within(factor.span, (0, (1 << bits) - 1), "a multiplier")
        self._multiplier_bits = max(self._multiplier_bits, bits)
        self._flush()
        self._emit(Op.SET_MULTIPLIER, factor)
        # A step must pass before the multiplier's low bit is ready.
        self.load(start)
        gated = replace(value, low=min(value.low, 0), high=max(value.high, 0), mode=Mode.GATED)
        for _ in range(bits):
            self.halve().add(gated)
        return self

    def known_within(self, low: int, high: int) -> "Assembler":
        """Claim a narrower span for the value than interval arithmetic gives."""
        span = narrowed_span(self.span, low, high)
        if span != self.span:
            last, claim = self._steps[-1], Claim(span, self._pending, self._complemented)
            self._steps[-1], self.span = last._replace(claims=(*last.claims, claim)), span
        return self

    def set_index(self, cell: Cell) -> "Assembler":
        """For `Cell.indexed`. The value is kept."""
        self._emit(Op.SET_INDEX, cell)
        return self

    # Effects

    def store(self, cell: Cell) -> "Assembler":
        require_within(self.span, cell.span, "a cell")
        self._act(Op.STORE, cell)
        self._just_stored = cell if cell.mode == Mode.DIRECT else None
        return self

    def store_known(self, cell: Cell) -> "Assembler":
        """`store`, with the claim that the value fits."""
        return self.known_within(*cell.span).store(cell)

    def store_if_folded(self, cell: Cell) -> "Assembler":
        require_within(self.span, cell.span, "a cell")
        return self._act(Op.STORE_IF_FOLDED, cell)

    def keep(self) -> Cell:
        """Store the value in a new word."""
        cell = self.variable(*self.span)
        self.store(cell)
        return cell

    def take(self, cell: Cell) -> "Assembler":
        return self._act(Op.TAKE, cell)

    def swap_banks(self, cells: Sequence[Cell]) -> None:
        """As taking each of these words of arrays, but they have come while the program ran."""
        self._inbox = tuple(cell.address for cell in cells)
        for array in self._arrays:
            array.in_inbox = any(address in array.extent for address in self._inbox)
        self._settle()
        # The next step finds its address before the banks change.
        self._append(Step(Op.SWAP))
        self._append(Step(Op.HOLD))

    def flag_if_negative(self, flags: int) -> "Assembler":
        self._settle()
        self._append(Step(Op.FLAG_IF_NEGATIVE, int(flags)))
        return self

    def put(self, shift: int = 0) -> "Assembler":
        """Make the value, times 2**shift, the result's next word after the first."""
        self._settle()
        self._put_words.append(ResultWord(signed_bits(*self.span), shift))
        self._append(Step(Op.PUT, len(self._put_words)))
        return self

    def send(self, number: int) -> "Assembler":
        """Give the value to the streamed loop."""
        self._settle()
        self._append(Step(Op.SEND, number))
        return self

    def finish(self, shift: int = 0) -> Program:
        """End the program by giving the value, times 2**shift, as the result's first word."""
        self._settle()
        self._append(Step(Op.GIVE))
        return self._placed(self._restart, self.cell(0).address, shift)

    def _placed(self, restart: int, zero: int, shift: int) -> Program:
        self._groups = shared_words(self._steps, restart)
        self._groups += [[zero]] * ([zero] not in self._groups)
        places = {address: address for array in self._arrays for address in array.extent}
        free = free_addresses(self._layout.reserved if self._layout else places)
        places |= {one: at for group, at in zip(self._groups, free, strict=False) for one in group}
        inbox = (
            Inbox(self._inbox, self._layout.bank_bit if self._layout else 0)
            if self._inbox
            else None
        )
        size = max([*places.values(), *(self._layout.reserved if self._layout else ())]) + 1
        memory, lengths = [0] * size, [1] * size
        for address, place in places.items():
            memory[place] = self._contents.get(address, 0)
            lengths[place] = max(lengths[place], self._lengths[address])
        for address in inbox.addresses if inbox and self._layout else ():
            lengths[address | 1 << self._layout.bank_bit] = lengths[address]  # type: ignore[union-attr]
        moved = [
            step._replace(address=(at := places[step.address]), extent=range(at, at + 1))
            if step.names_a_word and step.address >= FIRST_SCALAR
            else step
            for step in self._steps
        ]
        word_bits = max(
            *lengths, (size - 1).bit_length() * any(s.mode == Mode.POINTER for s in moved)
        )
        accumulator_bits = max(self._accumulator_bits, word_bits)
        return Program(
            steps=tuple(moved),
            restart=restart,
            memory=tuple(memory),
            word_lengths=tuple(lengths),
            zero_address=places[zero],
            word_bits=word_bits,
            accumulator_bits=accumulator_bits,
            multiplier_bits=self._multiplier_bits,
            reversed_bits=self._reversed_bits,
            result_words=(ResultWord(accumulator_bits, shift), *self._put_words),
            inbox=inbox,
            bulk=self._layout.bulk if self._layout else range(0),
            is_hurried=self.style.is_hurried,
        )

    def better_layout(self) -> Layout:
        """For writing the same program again, once this one is finished."""
        return laid_out(self._arrays, self._steps, self._lengths, len(self._groups))

    # Control. The value does not survive a branch: load it afresh on either side.

    def begin_each_result(self) -> None:
        """The steps so far run only after reset."""
        self._restart = self._label()

    @contextmanager
    def repeat_while_negative(self, about: float = USUAL_PASSES) -> Iterator[None]:
        """Run the block, and again for as long as it leaves a negative value."""
        start, self._runs = self._label(), self._runs * about
        yield
        self._settle()
        self._append(Step(Op.JUMP_IF_NEGATIVE, start))
        self._runs /= about

    @contextmanager
    def repeat(self, times: int) -> Iterator[Cell]:
        """Run the block `times` times. The cell counts from -times up to -1."""
        counter = self.variable(-times, 0)
        self.load(-times).store(counter)
        with self.repeat_while_negative(times):
            yield (running := counter.known_within(-times, -1))
            self.load(running).add(1).store(counter)

    @contextmanager
    def unless_negative(self) -> Iterator[None]:
        """Skip the block if the value, which must not depend on a sample, is negative."""
        self._settle()
        jump = len(self._steps)
        self._append(Step(Op.JUMP_IF_NEGATIVE))
        yield
        self._steps[jump] = self._steps[jump]._replace(address=self._label())

    # Steps

    def _spanning(self, low: int, high: int) -> "Assembler":
        self.span = low, high
        self._accumulator_bits = max(self._accumulator_bits, signed_bits(low, high))
        return self

    def _label(self) -> int:
        """The number of the next step, which a jump may lead to."""
        self._flush()
        self._just_stored = self.folded_for = None
        return len(self._steps)

    def _put_off(self, op: Op) -> None:
        self._flush()
        self._pending, self._just_stored = op, None

    def _flush(self) -> None:
        if self._pending is not None:
            op, self._pending = self._pending, None
            self._emit(op, self.cell(0))

    def _settle(self) -> None:
        self._flush()
        if self._complemented:
            self._complemented = False
            self._emit(Op.NOT_ADD, self.cell(0))

    def _act(self, op: Op, cell: Cell) -> "Assembler":
        self._settle()
        self._emit(op, cell)
        return self

    def _emit(self, op: Op, cell: Cell) -> None:
        if cell.mode in POINTERS:
            pointer = range(cell.address, cell.address + 1)
            self._append(Step(Op.HOLD, cell.address, extent=pointer))
            self._append(Step(op, 0, cell.mode, cell.span, cell.extent))
        else:
            self._append(Step(op, cell.address, cell.mode, cell.span, cell.extent))

    def _append(self, step: Step) -> None:
        if self._steps and _must_wait(self._steps[-1], step):
            self._append(Step(Op.HOLD))
        self._steps.append(step._replace(runs=self._runs, stage=current_stage()))
        self._just_stored = None


def assemble(
    write: Callable[[Assembler], Program], is_hurried: bool = False, may_double: bool | None = None
) -> Program:
    """Arrays' addresses are part of the arithmetic, so a draft is written first, to place them."""
    is_long = len(write(draft := Assembler()).steps) > SHORT_PROGRAM
    style = Style(
        is_long if may_double is None else may_double, is_hurried, is_long and not is_hurried
    )
    if style != Style():
        write(draft := Assembler(style))
    return write(Assembler(style, draft.better_layout()))


def _must_wait(last: Step, step: Step) -> bool:
    """A step finds its address, and reads its word, in the clock in which the one before acts."""
    if last.op == Op.SET_INDEX:
        return step.mode == Mode.INDEXED
    if last.op not in WRITES or step.op in WRITES or not (last.extent and step.extent):
        return False
    return max(last.extent.start, step.extent.start) < min(last.extent.stop, step.extent.stop)

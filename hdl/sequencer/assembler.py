"""Writes a program in terms of values, and derives its widths from their worst cases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...model.fixed.integers import signed_bits
from .steps import WRITES, Mode, Op, Program, Step

Span = tuple[int, int]


@dataclass(frozen=True)
class Cell:
    """A memory word, and the least and greatest value that it can hold."""

    address: int
    low: int
    high: int
    mode: Mode = Mode.DIRECT
    in_array: bool = False

    def __getitem__(self, offset: int) -> "Cell":
        """A later word of the array that starts here."""
        return replace(self, address=self.address + offset)

    def via(self, pointer: "Cell", mode: Mode = Mode.POINTER) -> "Cell":
        """The word of this array whose address `pointer` holds."""
        return replace(self, address=pointer.address, mode=mode)

    @property
    def span(self) -> Span:
        return self.low, self.high


Operand = Cell | int


class Assembler:
    """Each method describes what happens to the accumulator's value, and returns `self`.

    Two things are put off, so that they can share a step with the next addition: a unary
    operation such as `halve`, and undoing the complement that subtraction leaves behind.

    No branch depends on a sample, so every result takes the same number of clocks.
    """

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._memory: list[int] = []
        self._constants: dict[int, Cell] = {}
        self._pending: Op | None = None
        self._complemented = False
        self._word_bits = self._accumulator_bits = 1
        self._multiplier_bits = self._reversed_bits = 0
        self.span: Span = (0, 0)

    # Memory

    def table(self, values: Sequence[int], span: Span | None = None) -> Cell:
        low, high = span or (min(values), max(values))
        cell = Cell(len(self._memory), 0, 0, in_array=len(values) > 1)
        self._memory.extend(values)
        return self.declare(cell, low, high)

    def declare(self, cell: Cell, low: int, high: int) -> Cell:
        """The same word, known now to hold values from `low` to `high`."""
        self._word_bits = max(self._word_bits, signed_bits(low, high))
        return replace(cell, low=low, high=high)

    def variable(self, low: int, high: int, length: int = 1) -> Cell:
        return self.table([0] * length, (low, high))

    def bit_reversible_array(self, low: int, high: int, address_bits: int, spare: int) -> Cell:
        """An array for `Mode.REVERSED`, which mirrors whole addresses and so starts at 0."""
        if self._memory:
            raise ValueError("a bit-reversible array must be the first thing in memory")
        self._reversed_bits = address_bits
        return self.variable(low, high, (1 << address_bits) + spare)

    def _cell(self, operand: Operand) -> Cell:
        if isinstance(operand, Cell):
            return operand
        if operand not in self._constants:
            self._constants[operand] = self.table([operand])
        return self._constants[operand]

    # Arithmetic

    def load(self, operand: Operand) -> "Assembler":
        cell = self._cell(operand)
        if self._pending == Op.FOLD_ADD:
            self._flush()
        self._pending, self._complemented = None, False
        self._emit(Op.LOAD, cell)
        return self._spanning(*cell.span)

    def add(self, operand: Operand) -> "Assembler":
        if isinstance(operand, int) and self._complemented and self._pending is not None:
            return self._accumulate(self._cell(-operand), subtract=True)
        return self._accumulate(self._cell(operand), subtract=False)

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
        self._complemented = not self._complemented
        return self._spanning(~self.span[1], ~self.span[0])

    def halve(self, times: int = 1) -> "Assembler":
        """Divide by 2**times, rounding down."""
        for _ in range(times):
            self._put_off(Op.HALF_ADD)
        return self._spanning(self.span[0] >> times, self.span[1] >> times)

    def fold(self) -> "Assembler":
        """Complement a negative value, and remember whether it was."""
        self._settle()
        self._put_off(Op.FOLD_ADD)
        return self._spanning(0, max(~self.span[0], self.span[1]))

    def magnitude(self) -> "Assembler":
        """`fold`, where nothing will ask about the sign."""
        self._complemented = False
        return self.fold()

    def unfold(self) -> "Assembler":
        """Complement the value if the last `fold` did."""
        self._put_off(Op.FLIP_ADD)
        low, high = self.span
        return self._spanning(min(low, ~high), max(high, ~low))

    def rectify(self) -> "Assembler":
        """max(value, 0)."""
        self._settle()
        self._put_off(Op.RELU_ADD)
        return self._spanning(max(self.span[0], 0), max(self.span[1], 0))

    def multiply(self, value: Cell, factor: Cell, bits: int) -> "Assembler":
        """value * factor / 2**bits to the nearest, for a factor from 0 to 2**bits - 1."""
        self._multiplier_bits = max(self._multiplier_bits, bits)
        self._flush()
        self._emit(Op.SET_MULTIPLIER, factor)
        # Exactly one step must pass before the multiplier's low bit is ready.
        self.load(1 << (bits - 1))
        gated = Cell(value.address, min(value.low, 0), max(value.high, 0), Mode.GATED)
        for _ in range(bits):
            self.add(gated).halve()
        return self

    def known_within(self, low: int, high: int) -> "Assembler":
        """Narrow the value's span, where mathematics knows more than interval arithmetic."""
        self.span = max(low, self.span[0]), min(high, self.span[1])
        return self

    # Effects

    def store(self, cell: Cell) -> "Assembler":
        return self._act(Op.STORE, cell)

    def store_if_folded(self, cell: Cell) -> "Assembler":
        return self._act(Op.STORE_IF_FOLDED, cell)

    def keep(self) -> Cell:
        """Store the value in a new word."""
        cell = self.variable(*self.span)
        self.store(cell)
        return cell

    def take(self, cell: Cell) -> "Assembler":
        return self._act(Op.TAKE, cell)

    def flag_if_negative(self, flags: int) -> "Assembler":
        self._settle()
        self._steps.append(Step(Op.FLAG_IF_NEGATIVE, int(flags)))
        return self

    def finish(self, result_shift: int) -> Program:
        """End the program by giving the value as the result."""
        self._settle()
        zero = self._cell(0)
        word_bits = max(self._word_bits, (len(self._memory) - 1).bit_length())
        return Program(
            # The two steps after the last are fetched, though never run.
            steps=(*self._steps, Step(Op.GIVE), Step(Op.HOLD), Step(Op.HOLD)),
            memory=tuple(self._memory),
            zero_address=zero.address,
            word_bits=word_bits,
            accumulator_bits=max(self._accumulator_bits, word_bits),
            multiplier_bits=self._multiplier_bits,
            reversed_bits=self._reversed_bits,
            result_shift=result_shift,
        )

    # Control. The value does not survive a branch: load it afresh on either side.

    @contextmanager
    def repeat_while_negative(self) -> Iterator[None]:
        """Run the block, and again for as long as it leaves a negative value."""
        self._flush()
        start = len(self._steps)
        yield
        self._settle()
        self._steps.append(Step(Op.JUMP_IF_NEGATIVE, start))

    @contextmanager
    def repeat(self, times: int) -> Iterator[Cell]:
        """Run the block `times` times. The cell counts from -times up to -1."""
        counter = self.variable(-times, 0)
        self.load(-times).store(counter)
        with self.repeat_while_negative():
            yield counter
            self.load(counter).add(1).store(counter)

    @contextmanager
    def unless_negative(self) -> Iterator[None]:
        """Skip the block if the value, which must not depend on a sample, is negative."""
        self._settle()
        jump = len(self._steps)
        self._steps.append(Step(Op.JUMP_IF_NEGATIVE))
        yield
        self._flush()
        self._steps[jump] = Step(Op.JUMP_IF_NEGATIVE, len(self._steps))

    # Steps

    def _spanning(self, low: int, high: int) -> "Assembler":
        self.span = low, high
        self._accumulator_bits = max(self._accumulator_bits, signed_bits(low, high))
        return self

    def _put_off(self, op: Op) -> None:
        self._flush()
        self._pending = op

    def _flush(self) -> None:
        if self._pending is not None:
            op, self._pending = self._pending, None
            self._emit(op, self._cell(0))

    def _settle(self) -> None:
        self._flush()
        if self._complemented:
            self._complemented = False
            self._emit(Op.NOT_ADD, self._cell(0))

    def _act(self, op: Op, cell: Cell) -> "Assembler":
        self._settle()
        self._emit(op, cell)
        return self

    def _emit(self, op: Op, cell: Cell) -> None:
        if cell.mode in (Mode.POINTER, Mode.REVERSED):
            self._emit(Op.HOLD, Cell(cell.address, 0, 0))
            self._steps.append(Step(op, 0, cell.mode))
            return
        # A step reads its word in the clock in which the step before it writes.
        last = self._steps[-1] if self._steps else Step(Op.HOLD)
        collides = last.address == cell.address if last.mode == Mode.DIRECT else cell.in_array
        if last.op in WRITES and op not in WRITES and collides:
            self._steps.append(Step(Op.HOLD))
        self._steps.append(Step(op, cell.address, cell.mode))

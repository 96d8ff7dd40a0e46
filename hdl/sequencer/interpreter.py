"""Runs a program in NumPy, and checks everything that its widths rest on.

No branch depends on a sample, so many inputs go through the steps side by side, one in each lane.
"""

from typing import NamedTuple

import numpy as np

from ...model.arrays import Ints
from ...model.fixed.integers import fold
from ...model.fixed.spans import Span
from .steps import JUMP_CLOCKS, WRITES, Mode, Op, Program, Step


class BrokenClaim(Exception):
    """The hardware would have overflowed, or read a word that it had no right to."""


class Run(NamedTuple):
    words: Ints
    """Axes are lane, result and word."""
    flags: Ints
    clocks: int
    """For the last result, with input always on offer, before any compaction."""


def interpret(program: Program, inputs: Ints) -> Run:
    """From reset, until the inputs run out. `inputs` has a row for each lane."""
    return _Interpreter(program, inputs).run()


class _Interpreter:
    def __init__(self, program: Program, inputs: Ints) -> None:
        self._program, self._inputs = program, list(inputs.T[::-1])
        self._lanes, zeros = np.arange(len(inputs)), np.zeros(len(inputs), np.int64)
        self._memory = np.array(program.memory)[:, None] + zeros
        self._accumulator = self._operand = self._multiplier = self._index = self._flags = zeros
        self._folded = zeros
        self._words = [zeros] * len(program.result_words)
        self._counter = self._clocks = 0

    def run(self) -> Run:
        words, flags, given_at = [], [], [0]
        while True:
            step = self._program.steps[self._counter]
            following = self._counter + 1
            if step.op in (Op.TAKE, Op.SWAP) and not self._inputs:
                break
            if step.op == Op.GIVE:
                self._words[0] = self._accumulator
                shifts = [[word.shift] for word in self._program.result_words]
                words.append(np.array(self._words) << shifts)
                flags.append(self._flags)
                given_at.append(self._clocks)
                self._flags, following = 0 * self._flags, self._program.restart
            elif step.op == Op.JUMP_IF_NEGATIVE:
                following = step.address if self._jumps() else following
            else:
                self._execute(step)
            self._clocks += 1 + JUMP_CLOCKS * (following != self._counter + 1)
            self._counter = following
        return Run(np.transpose(words, (2, 0, 1)), np.transpose(flags), given_at[-1] - given_at[-2])

    def _jumps(self) -> bool:
        negative = self._accumulator < 0
        if negative.any() != negative.all():
            raise BrokenClaim(f"step {self._counter}: a branch depends on a sample")
        return bool(negative[0])

    def _execute(self, step: Step) -> None:
        if step.op == Op.FLAG_IF_NEGATIVE:
            self._flags = self._flags | step.address & self._accumulator >> 63
        elif step.op == Op.PUT:
            bits = self._program.result_words[step.address].bits
            self._words[step.address] = self._fitting(self._accumulator, bits, "a result's word")
        elif step.op == Op.SWAP:
            for address in self._program.inbox.addresses if self._program.inbox else ():
                bits = self._program.word_lengths[address]
                self._memory[address] = self._fitting(self._inputs.pop(), bits, "its word")
        elif step.op in WRITES:
            self._write(step)
        else:
            self._read(step)
        for span, pending, complemented in step.claims:
            value = self._unary(pending)
            self._within(~value if complemented else value, span, "the value")

    def _write(self, step: Step) -> None:
        value = self._inputs.pop() if step.op == Op.TAKE else self._accumulator
        self._within(self._fitting(value, self._program.word_bits, "a word"), step.span, "a word")
        place = self._place(step)
        self._fitting(value, self._program.word_lengths[np.min(place[0])], "its word")
        if step.op == Op.STORE_IF_FOLDED:
            value = np.where(self._folded, value, self._memory[place])
        self._memory[place] = value

    def _read(self, step: Step) -> None:
        self._operand = self._within(self._memory[self._place(step)], step.span, "its operand")
        if step.op == Op.SET_MULTIPLIER:
            self._multiplier = self._operand
        elif step.op == Op.SET_INDEX:
            self._index = self._operand
        elif step.op != Op.HOLD:
            total = self._unary(step.op) + self._operand
            if step.op == Op.FOLD_ADD:
                self._folded = self._accumulator >> 63
            self._accumulator = self._fitting(total, self._program.accumulator_bits, "the sum")

    def _unary(self, op: Op | None) -> Ints:
        value = self._accumulator
        match op:
            case Op.LOAD:
                return 0 * value
            case Op.NOT_ADD:
                return ~value
            case Op.HALF_ADD:
                return value >> 1
            case Op.DOUBLE_ADD:
                return 2 * value
            case Op.FOLD_ADD:
                return fold(value)
            case Op.FLIP_ADD:
                return value ^ self._folded
            case Op.RELU_ADD:
                return np.maximum(value, 0)
        return value

    def _place(self, step: Step) -> tuple[Ints | int, Ints]:
        """Each lane's word, as an index of the memory."""
        match step.mode:
            case Mode.DIRECT:
                return step.address, self._lanes
            case Mode.GATED:
                bit, self._multiplier = self._multiplier & 1, self._multiplier >> 1
                return np.where(bit, step.address, self._program.zero_address), self._lanes
            case Mode.POINTER:
                address = self._operand
            case Mode.INDEXED:
                address = step.address + self._index
            case Mode.REVERSED:
                places = np.arange(self._program.reversed_bits)
                address = (self._operand[:, None] >> places & 1) @ (1 << places[::-1])
        assert step.extent is not None
        return self._within(address, (step.extent[0], step.extent[-1]), "its address"), self._lanes

    def _fitting(self, values: Ints, bits: int, what: str) -> Ints:
        return self._within(values, (-1 << bits - 1, ~(-1 << bits - 1)), what)

    def _within(self, values: Ints, span: Span | None, what: str) -> Ints:
        if span and not span[0] <= (low := values.min()) <= values.max() <= span[1]:
            raise BrokenClaim(
                f"step {self._counter}: {what} reached {low} to {values.max()}, beyond {span}"
            )
        return values

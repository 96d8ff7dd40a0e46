"""A program as the words of a ROM, in the format that takes the least of the device."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from ...model.checks.flags import FLAG_BITS
from ..lib.lfsr import Lfsr, maximal_lfsr
from ..lib.memories import Banks
from .compaction import BRANCHES, Code, with_repeats, with_subroutines
from .steps import JUMP_CLOCKS, LITERALS, POINTERS, Mode, Op, Program, Step

# A block RAM is as great a share of a UP5K as this many LUTs. To a program that spares logic, it is
# worth only the second number.
BLOCK_LUTS = 176, 5
# The LUTs for each input of a multiplexer, beyond its first.
SELECT_LUTS = 0.7
MAX_RARE = 64
REPEAT_LUTS = 12
# Compaction is tried with a share of the time worth each of these shares of the ROM.
PRICES = 1, 0.2
# Among the formats, a hundredth more time counts as this many hundredths more area.
TIME_WEIGHT = 0.3

Kind = tuple[Op, Mode]
Item = TypeVar("Item")


class Instruction(NamedTuple):
    op: Op
    mode: Mode
    """A pointer's is on the step that reads it, a clock before it is needed."""
    address: int | None
    """None where it names nothing. The ROM then holds zeros."""

    @property
    def kind(self) -> Kind:
        return self.op, self.mode


@dataclass(frozen=True)
class Microcode:
    """Each word has a code for one of `kinds`, above `address_bits` that count from `base`.

    As in a nanoprogram, the code after the last of those means that the address is an index into
    `rare`, a table in logic of whole instructions. A branch's address is an index into `targets`.
    """

    code: Code
    instructions: tuple[Instruction, ...]
    targets: tuple[int, ...]
    address_bits: int
    base: int
    kinds: tuple[Kind, ...]
    rare: tuple[Instruction, ...]
    block_luts: int

    @property
    def code_bits(self) -> int:
        return (len(self.kinds) - (not self.rare)).bit_length()

    @functools.cached_property
    def words(self) -> list[int]:
        """In the order in which they run."""

        def word(one: Instruction) -> int:
            if one in self.rare:
                return len(self.kinds) << self.address_bits | self.rare.index(one)
            field = (one.address or 0) % 2**self.address_bits
            return self.kinds.index(one.kind) << self.address_bits | field

        # The steps after the last are fetched, though never run.
        return [*map(word, self.instructions), *[0] * JUMP_CLOCKS]

    @property
    def width(self) -> int:
        return self.code_bits + self.address_bits

    @functools.cached_property
    def banks(self) -> Banks:
        return min(Banks.choices(self.width, len(self.instructions) + JUMP_CLOCKS), key=self._luts)

    def _luts(self, banks: Banks) -> float:
        return self.block_luts * banks.blocks + SELECT_LUTS * self.width * (banks.across - 1)

    @property
    def lfsr(self) -> Lfsr | None:
        """The counter, where the ROM has room for steps that are scattered all over it."""
        bits = (len(self.instructions) + JUMP_CLOCKS).bit_length()
        has_room = 1 << bits <= self.banks.across * self.banks.rows
        return maximal_lfsr(bits) if has_room else None

    @functools.cached_property
    def places(self) -> Sequence[int]:
        """Each step's address in the ROM."""
        return self.lfsr.states if self.lfsr else range(len(self.words))

    @functools.cached_property
    def cost(self) -> float:
        """In LUTs, roughly, and weighted by time."""
        steps, ops = len(self.instructions), {one.op for one in self.instructions}
        luts = self._luts(self.banks) + REPEAT_LUTS * (Op.REPEAT in ops)
        luts += steps.bit_length() * (len(self.targets) / 11 + 2 * (Op.CALL in ops))
        luts += bool(self.rare) * (self.address_bits + 8) * (0.5 + len(self.rare) / 14)
        return luts * sum(step.clocks for step in self.code.steps) ** TIME_WEIGHT


@functools.lru_cache(maxsize=8)
def microcode_of(program: Program) -> Microcode:
    codes = [plain := Code(program.steps, program.restart)]
    for price in () if program.is_hurried else PRICES:
        price *= len(plain.steps) / sum(step.clocks for step in plain.steps)
        codes += [repeating := with_repeats(plain, price), with_subroutines(repeating, price)]
    longest = max(len(program.steps + program.memory), 1 << FLAG_BITS - 1).bit_length()
    shapes = itertools.product(
        codes, range(4, longest + 1), (3, 4, 5, 6), [BLOCK_LUTS[program.spares_logic]]
    )
    choices = (each for each in itertools.starmap(_encoded, shapes) if each)
    if program.has_fast_clock:
        choices = (_in_fields(each) for each in choices if not each.rare)
    return min(choices, key=lambda each: each.cost)


def _in_fields(microcode: Microcode) -> Microcode:
    """The op, the mode and the gate each get bits of their own, so that one LUT decodes them.

    The ROM answers late, and the longest paths start there.
    """
    ops = _padded(sorted({op for op, _ in microcode.kinds}))
    used = {mode for _, mode in microcode.kinds}
    modes = _padded(sorted(used - {Mode.GATED}))
    modes += [Mode.GATED] * len(modes) * (Mode.GATED in used)
    return replace(microcode, kinds=tuple((op, mode) for mode in modes for op in ops))


def _padded(items: list[Item]) -> list[Item]:
    """To a power of two."""
    return items + items[-1:] * ((1 << (len(items) - 1).bit_length()) - len(items))


def _encoded(code: Code, address_bits: int, code_bits: int, block_luts: int) -> Microcode | None:
    window = 1 << address_bits
    targets = sorted({step.address for step in code.steps if step.op in BRANCHES})
    named = Counter(step.address // window for step in code.steps if step.names_a_word)
    base = named.most_common(1)[0][0] * window
    numbers = {target: number for number, target in enumerate(targets)}
    instructions = [
        _instruction(step, following, numbers)
        for step, following in zip(code.steps, (*code.steps[1:], Step(Op.HOLD)), strict=True)
    ]
    distinct = sorted(set(instructions), key=lambda one: (one.kind, one.address or 0))
    if base and any((one.address or 0) >= window for one in distinct if one.op in LITERALS):
        return None
    near = [
        one
        for one in distinct
        if one.address is None or 0 <= one.address - base * (one.op not in LITERALS) < window
    ]
    kinds = [kind for kind, _ in Counter(one.kind for one in near).most_common()]
    if len(near) < len(distinct) or len(kinds) > 1 << code_bits:
        kinds = kinds[: (1 << code_bits) - 1]
    usual = {one for one in near if one.kind in kinds}
    rare = tuple(one for one in distinct if one not in usual)
    if len(rare) > min(window, MAX_RARE):
        return None
    return Microcode(
        code,
        tuple(instructions),
        tuple(targets),
        address_bits,
        base,
        tuple(sorted(kinds)),
        rare,
        block_luts,
    )


def _instruction(step: Step, following: Step, targets: Mapping[int, int]) -> Instruction:
    if following.mode in POINTERS:
        return Instruction(step.op, following.mode, None if step.mode in POINTERS else step.address)
    if step.op in BRANCHES:
        return Instruction(step.op, step.mode, targets[step.address])
    mode = Mode.DIRECT if step.mode in POINTERS else step.mode
    return Instruction(
        step.op, mode, step.address if step.names_a_word or step.op in LITERALS else None
    )

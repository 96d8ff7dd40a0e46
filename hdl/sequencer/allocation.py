"""Where each word of a program lies. Variables that are never live together share one."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..lib.memories import LARGE_BITS, LARGE_WIDTH
from .steps import WRITES, Op, Step

FIRST_SCALAR = 1 << 24
"""Until they are placed, single words have addresses from here up."""
# The constants that point into arrays may be a few more once the arrays have moved.
SPARE_SCALARS = 2
MIN_BULK_WORDS = 64


@dataclass
class Array:
    extent: range
    has_contents: bool
    is_fixed: bool = False
    """At address 0."""
    in_inbox: bool = False


class Layout(NamedTuple):
    starts: tuple[int, ...]
    """Of the arrays, in the order in which the program asks for them."""
    bank_bit: int
    bulk: range
    reserved: frozenset[int]
    """All that no single word may have."""


def shared_words(steps: Sequence[Step], restart: int) -> list[list[int]]:
    """The single words, in groups that can each be one word. The most used come first.

    This is register allocation by greedy colouring. A word that is live at the start holds a
    constant, or lasts between results, and stays alone.
    """
    uses = Counter(s.address for s in steps if s.names_a_word and s.address >= FIRST_SCALAR)
    bit = {address: 1 << number for number, address in enumerate(uses)}
    named = [bit.get(s.address, 0) * s.names_a_word for s in steps]
    live = _live_before(steps, named, restart)
    clashes = dict.fromkeys(uses, 0)
    for number, step in enumerate(steps):
        if step.op in WRITES and named[number]:
            clashes[step.address] |= live[number + 1]
    groups: list[list[int]] = []
    members, barred = list[int](), list[int]()
    for address in uses:
        mine, theirs = bit[address], -1 if bit[address] & live[0] else clashes[address]
        fits = (n for n in range(len(groups)) if not (members[n] & theirs or barred[n] & mine))
        if (place := next(fits, len(groups))) == len(groups):
            groups.append([])
            members.append(0)
            barred.append(0)
        groups[place].append(address)
        members[place] |= mine
        barred[place] |= theirs
    return sorted(groups, key=lambda group: -sum(uses[address] for address in group))


def _live_before(steps: Sequence[Step], named: Sequence[int], restart: int) -> list[int]:
    """For each step, a bit for each word whose value may yet be read."""
    live, earlier = [0] * (len(steps) + 1), list[int]()
    while live != earlier:
        earlier = list(live)
        for number in reversed(range(len(steps))):
            step = steps[number]
            after = live[restart if step.op == Op.GIVE else number + 1]
            after |= live[step.address] if step.op == Op.JUMP_IF_NEGATIVE else 0
            is_replaced = step.op in (Op.STORE, Op.TAKE)
            live[number] = after & ~named[number] if is_replaced else after | named[number]
    return live


def free_addresses(taken: Iterable[int]) -> Iterable[int]:
    return itertools.filterfalse(set(taken).__contains__, itertools.count())


def laid_out(
    arrays: Sequence[Array], steps: Sequence[Step], bits: Mapping[int, int], scalars: int
) -> Layout:
    """What steps name comes first, so that their addresses are short. Wide words stay together."""
    named = {step.address for step in steps if step.names_a_word}
    widths = [max(bits[address] for address in array.extent) for array in arrays]
    is_named = [not named.isdisjoint(array.extent) for array in arrays]
    starts, taken, bank_bit = dict[int, int](), set[int](), 0

    def place(number: int, alignment: int = 1, earliest: int = 0) -> None:
        size = len(arrays[number].extent)
        places = itertools.count(-(-earliest // alignment) * alignment, alignment)
        starts[number] = next(at for at in places if taken.isdisjoint(range(at, at + size)))
        taken.update(range(starts[number], starts[number] + size))

    for number in sorted(range(len(arrays)), key=lambda n: not arrays[n].is_fixed):
        if arrays[number].is_fixed or arrays[number].in_inbox:
            place(number, 1 << (len(arrays[number].extent) - 1).bit_length())
    ends = [(at, at + len(arrays[n].extent)) for n, at in starts.items() if arrays[n].in_inbox]
    inbox = range(min(ends)[0], max(ends)[1]) if ends else range(0)
    taken.update(inbox)
    singles = set(itertools.islice(free_addresses(taken), scalars + SPARE_SCALARS))
    taken |= singles
    if inbox:
        bank_bit = max(taken).bit_length()
        taken.update(address | 1 << bank_bit for address in inbox)

    rest = [number for number in range(len(arrays)) if number not in starts]
    bulk = [
        n for n in rest if not (is_named[n] or arrays[n].has_contents or widths[n] > LARGE_WIDTH)
    ]
    bulk = [n for n in bulk if len(arrays[n].extent) >= MIN_BULK_WORDS]
    bulk *= sum(len(arrays[n].extent) * widths[n] for n in bulk) >= LARGE_BITS * 3 // 4
    for number in sorted(set(rest) - set(bulk), key=lambda n: (not is_named[n], -widths[n], n)):
        place(number)
    # Single words that do not fit their room go just before the bulk.
    first = max(taken) + 1 + 4 * SPARE_SCALARS
    for number in bulk:
        place(number, earliest=first)
    return Layout(
        starts=tuple(starts[number] for number in range(len(arrays))),
        bank_bit=bank_bit,
        bulk=range(first, max(taken) + 1),
        reserved=frozenset(taken - singles),
    )

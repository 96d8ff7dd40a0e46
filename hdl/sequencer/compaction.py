"""Shortening a finished program: runs of one step, and subroutines for what it says twice."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from .steps import JUMP_CLOCKS, POINTERS, Op, Step

BRANCHES = (Op.JUMP_IF_NEGATIVE, Op.CALL)
MIN_RUN, MAX_REPEATS = 3, 31
CALL_CLOCKS = 2 * (1 + JUMP_CLOCKS)
# Each subroutine also needs an entry in the table of targets, which costs about this many steps.
ENTRY_STEPS = 2


class Code(NamedTuple):
    steps: tuple[Step, ...]
    restart: int

    @property
    def targets(self) -> set[int]:
        return {self.restart, *(step.address for step in self.steps if step.op in BRANCHES)}

    def rewritten(self, changes: dict[int, Sequence[Step]]) -> "Code":
        """With other steps, or none, in place of some. Their branches use the old numbers."""
        parts = [changes.get(number, [step]) for number, step in enumerate(self.steps)]
        moved = [0, *itertools.accumulate(map(len, parts))]
        steps = (
            step._replace(address=moved[step.address]) if step.op in BRANCHES else step
            for part in parts
            for step in part
        )
        return Code(tuple(steps), moved[self.restart])


def with_repeats(code: Code, price: float) -> Code:
    """A clock of each result is worth `price` steps."""
    steps, targets, changes, start = code.steps, code.targets, dict[int, Sequence[Step]](), 0
    while start < len(steps):
        step, stop = steps[start], start + 1
        while stop < len(steps) and steps[stop][:3] == step[:3] and stop not in targets:
            stop += 1
        stop = min(stop, start + 1 + MAX_REPEATS)
        if (
            step.op not in (*BRANCHES, Op.HOLD)
            and stop - start >= MIN_RUN + step.runs * price - 0.99
        ):
            repeat = Step(Op.REPEAT, stop - start - 1, runs=step.runs, stage=step.stage)
            changes |= dict.fromkeys(range(start, stop), ())
            changes[start] = repeat, step._replace(runs=step.runs * (stop - start))
        start = stop
    return code.rewritten(changes)


def with_subroutines(code: Code, price: float) -> Code:
    """Procedural abstraction: the stretch that saves most becomes a subroutine, again and again.

    Subroutines follow the main program, and call no others.
    """
    while best := max(_candidates(code, price), default=None):
        (_, length, starts), end = best, len(code.steps)
        runs = sum(code.steps[start].runs for start in starts) / code.steps[starts[0]].runs
        body = [
            step._replace(
                address=step.address + (end - starts[0]) * (step.op in BRANCHES),
                runs=step.runs * runs,
            )
            for step in code.steps[starts[0] : starts[0] + length]
        ]
        changes: dict[int, Sequence[Step]] = {}
        for start in starts:
            first = code.steps[start]
            changes |= dict.fromkeys(range(start, start + length), ())
            changes[start] = [Step(Op.CALL, end, runs=first.runs, stage=first.stage)]
        ending = Step(Op.RETURN, runs=body[0].runs, stage=body[-1].stage)
        code = Code((*code.steps, *body, ending), code.restart).rewritten(changes)
    return code


def _candidates(code: Code, price: float) -> Iterator[tuple[float, int, list[int]]]:
    """For each stretch that is worth it: the steps saved, its length, and where it starts."""
    steps = code.steps
    end = next(number for number, step in enumerate(steps) if step.op == Op.GIVE)
    tokens: list[Hashable] = [
        number if s.op == Op.CALL else (s.op, s.mode, s.address - number * (s.op in BRANCHES))
        for number, s in enumerate(steps[:end])
    ]
    jumps = [(n, s.address) for n, s in enumerate(steps[:end]) if s.op in BRANCHES]
    jumps = [*(jump for jump in jumps if jump[1] <= end), (end, code.restart)]

    def stands_alone(start: int, stop: int) -> bool:
        is_tied = any(
            steps[edge].mode in POINTERS or steps[edge - 1].op == Op.REPEAT
            for edge in (start, stop)
        )
        return not is_tied and all(
            start <= target <= stop if start <= source < stop else not start < target < stop
            for source, target in jumps
        )

    groups, length = [list(range(end))], 0
    while groups:
        longer = defaultdict(list)
        for number, starts in enumerate(groups):
            for start in starts:
                if start + length < end:
                    longer[number, tokens[start + length]].append(start)
        groups, length = [starts for starts in longer.values() if len(starts) > 1], length + 1
        for starts in groups:
            if len(starts) * (length - 1) <= length + 1 + ENTRY_STEPS:
                continue
            chosen, saved = list[int](), -(length + 1.0 + ENTRY_STEPS)
            for start in starts:
                gain = length - 1 - CALL_CLOCKS * steps[start].runs * price
                is_clear = not chosen or start >= chosen[-1] + length
                if gain > 0 and is_clear and stands_alone(start, start + length):
                    chosen.append(start)
                    saved += gain
            if saved > 0:
                yield saved, length, chosen

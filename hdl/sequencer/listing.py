"""A program in words, for whoever must review the ROM."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...model.checks.flags import Flag
from .microcode import Microcode, microcode_of
from .steps import POINTERS, WRITES, Mode, Op, Program, Step

MEANINGS = {
    Op.HOLD: "wait",
    Op.LOAD: "A = {word}",
    Op.ADD: "A = A + {word}",
    Op.NOT_ADD: "A = ~A + {word}",
    Op.HALF_ADD: "A = (A >> 1) + {word}",
    Op.FOLD_ADD: "S = A < 0; A = (S ? ~A : A) + {word}",
    Op.FLIP_ADD: "A = (S ? ~A : A) + {word}",
    Op.RELU_ADD: "A = max(A, 0) + {word}",
    Op.DOUBLE_ADD: "A = 2 * A + {word}",
    Op.STORE: "{word} = A",
    Op.STORE_IF_FOLDED: "if S: {word} = A",
    Op.TAKE: "{word} = the next input",
    Op.GIVE: "give A as the result, and start again",
    Op.JUMP_IF_NEGATIVE: "if A < 0: go to step {number}",
    Op.FLAG_IF_NEGATIVE: "if A < 0: flag {flags}",
    Op.SET_MULTIPLIER: "F = {word}",
    Op.SET_INDEX: "X = {word}",
    Op.PUT: "output word {number} = A",
    Op.SEND: "streamed loop, port {number} = A",
    Op.SWAP: "wait for a whole frame, and change banks",
    Op.REPEAT: "run the next step {number} times more",
    Op.CALL: "call step {number}",
    Op.RETURN: "return",
}


class Line(NamedTuple):
    number: int
    place: int
    """In the ROM."""
    word: int
    stage: str
    runs: float
    meaning: str
    span: tuple[int, int] | None


class StageCost(NamedTuple):
    name: str
    steps: int
    clocks: float


class Listing(NamedTuple):
    name: str
    program: Program
    microcode: Microcode
    lines: list[Line]

    @classmethod
    def of(cls, name: str, program: Program) -> "Listing":
        return cls(name, program, microcode := microcode_of(program), [*_lines(program, microcode)])

    @property
    def stages(self) -> list[StageCost]:
        steps = self.microcode.code.steps
        return [
            StageCost(name, count, sum(step.clocks for step in steps if step.stage == name))
            for name, count in Counter(step.stage for step in steps).items()
        ]


def _lines(program: Program, microcode: Microcode) -> Iterator[Line]:
    steps, inbox = microcode.code.steps, program.inbox.addresses if program.inbox else ()
    extents = {step.extent or range(0) for step in steps if step.op in WRITES}
    written = {*inbox, *(address for extent in extents for address in extent)}
    for number, step in enumerate(steps):
        text = MEANINGS[step.op]
        if number + 1 < len(steps) and steps[number + 1].mode in POINTERS:
            text = "P = {word}"
        is_constant = step.names_a_word and written.isdisjoint(step.extent or ())
        word = _word(step, program.memory[step.address] if is_constant else None)
        flags = ", ".join(str(flag.name) for flag in Flag if flag & step.address)
        meaning = text.format(word=word, number=step.address, flags=flags)
        meaning = meaning.removesuffix(" + 0").replace("+ -", "- ")
        span = None if is_constant else step.span
        place, stored = microcode.places[number], microcode.words[number]
        yield Line(number, place, stored, step.stage, step.runs, meaning, span)


def _word(step: Step, constant: int | None) -> str:
    direct = f"M[{step.address}]" if constant is None else str(constant)
    return {
        Mode.DIRECT: direct,
        Mode.POINTER: "M[P]",
        Mode.REVERSED: "M[P reversed]",
        Mode.GATED: f"bit(F) * {direct}",
        Mode.INDEXED: f"M[{step.address} + X]",
    }[step.mode]

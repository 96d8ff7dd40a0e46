"""A frame's arithmetic as tasks for lanes, which multiply and accumulate one word a clock."""

import enum
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ...model.fixed.integers import signed_bits
from ...model.fixed.spans import (
    Span,
    folded_span,
    product_span,
    shifted_span,
    sum_span,
    unfolded_span,
    union,
)

# A longer task would seldom find a gap in the schedule, so it is split.
MAX_TERMS = 6


@dataclass(eq=False)
class Word:
    """A number in the register file. Its task works it out once in each round."""

    span: Span
    task: "Task | Call | None" = None
    later: "Word | None" = None
    """Where this is only that word as it was a round before."""

    @property
    def source(self) -> "Word":
        return self.later or self


class Gate(enum.IntEnum):
    """What a step does with its operand first. A sign is its key's, or else the operand's own."""

    PLAIN = 0
    COMPLEMENTED_IF_NEGATIVE = 1
    ONLY_IF_NEGATIVE = 2
    UNLESS_NEGATIVE = 3
    TIMES_KEY = 4


class Term(NamedTuple):
    word: Word
    gate: Gate = Gate.PLAIN
    key: Word | None = None

    @property
    def span(self) -> Span:
        span = self.word.span
        if self.gate == Gate.COMPLEMENTED_IF_NEGATIVE:
            return unfolded_span(span) if self.key else folded_span(span)
        if self.gate == Gate.TIMES_KEY and self.key:
            return product_span(span, self.key.span)
        if self.gate == Gate.PLAIN or self.key:
            return span if self.gate == Gate.PLAIN else union(span, (0, 0))
        pick = min if self.gate == Gate.ONLY_IF_NEGATIVE else max
        return pick(span[0], 0), pick(span[1], 0)


@dataclass(frozen=True)
class Form:
    """A constant, plus a weighted sum of terms."""

    terms: Mapping[Term, int] = field(default_factory=dict)
    constant: int = 0
    claim: Span | None = None
    """Narrower than its terms' spans would give."""

    @classmethod
    def of(cls, word: Word, gate: Gate = Gate.PLAIN, key: Word | None = None) -> "Form":
        return cls({Term(word, gate, None if key is word and gate != Gate.TIMES_KEY else key): 1})

    def __add__(self, other: "Form | int") -> "Form":
        other = Form({}, other) if isinstance(other, int) else other
        terms = dict(self.terms)
        for term, weight in other.terms.items():
            terms[term] = terms.get(term, 0) + weight
        claim = sum_span([(1, self.span), (1, other.span)])
        return Form({t: w for t, w in terms.items() if w}, self.constant + other.constant, claim)

    def __sub__(self, other: "Form | int") -> "Form":
        return self + other * -1

    def __mul__(self, factor: int) -> "Form":
        terms = {term: weight * factor for term, weight in self.terms.items() if factor}
        return Form(terms, self.constant * factor, sum_span([(factor, self.span)]))

    @property
    def span(self) -> Span:
        parts = [(weight, term.span) for term, weight in self.terms.items()]
        return _within(sum_span([*parts, (self.constant, (1, 1))]), self.claim)

    def known_within(self, span: Span) -> "Form":
        return replace(self, claim=_within(self.span, span))


def _within(span: Span, claim: Span | None) -> Span:
    """A value that has no meaning in some pass may miss its claim altogether."""
    if claim is None or claim[0] > span[1] or claim[1] < span[0]:
        return span
    return max(span[0], claim[0]), min(span[1], claim[1])


class Step(NamedTuple):
    """One clock of a lane: A = (A, A >> digit_bits or 0) + weight * gated word + constant."""

    word: Word | None = None
    weight: int = 0
    gate: Gate = Gate.PLAIN
    is_keyed: bool = False
    """Its key is the word that the step before read."""
    constant: int = 0
    shifts: bool = False


@dataclass(eq=False)
class Task:
    """Steps on consecutive clocks of one lane. The accumulator starts at 0, and ends as `word`."""

    steps: list[Step]
    word: Word
    accumulator_bits: int

    @property
    def reads(self) -> list[Word | None]:
        return [step.word for step in self.steps]

    @cached_property
    def multiplies(self) -> bool:
        """Whether it needs more of a lane than to add and subtract."""
        return any(abs(s.weight) > 1 or s.shifts or s.gate == Gate.TIMES_KEY for s in self.steps)


@dataclass(eq=False)
class Call:
    """A lane hands `reads` to a unit, one a clock. The unit later writes each of `outputs`."""

    unit: Hashable
    reads: list[Word | None]
    outputs: dict[Hashable, Word]

    def output(self, name: Hashable, span: Span) -> Word:
        return self.outputs.setdefault(name, Word(span, self))


class Tasks:
    """Makes words of forms. A weight has `digit_bits` and a sign, and so has a shift."""

    def __init__(self, digit_bits: int) -> None:
        self.digit_bits = digit_bits

    def word(self, form: Form, shift: int = 0, span: Span | None = None) -> Word:
        """floor(form / 2**shift), which may be known to lie within `span`."""
        span = _within(shifted_span(form.span, -shift), span)
        if not (shift or form.constant) and list(form.terms.values()) == [1]:
            [term] = form.terms
            if term.gate == Gate.PLAIN:
                return term.word
        while len(form.terms) > MAX_TERMS:
            first = Form(dict(list(form.terms.items())[:MAX_TERMS]))
            form = form - first + Form.of(self.word(first))
        count = -(-shift // self.digit_bits)
        return self.summed(
            self._digits(form * (1 << count * self.digit_bits - shift), count, span), span
        )

    def _digits(self, form: Form, count: int, span: Span) -> list[Form]:
        """Lowest first. Each weight goes in whole as soon as it fits."""
        bits, planes = self.digit_bits, []
        unit = 1 << bits
        for place in range(count + 1):
            low = {
                term: weight if abs(weight) < 2 * unit else weight % unit
                for term, weight in form.terms.items()
            }
            rest = {t: w - low[t] >> bits for t, w in form.terms.items() if w != low[t]}
            constant = form.constant if place == count else form.constant % unit
            planes.append(Form({t: w for t, w in low.items() if w}, constant))
            form = Form(rest, form.constant - constant >> bits)
        if form.terms:
            # No more of its bits count than the word has.
            half = 1 << signed_bits(*span) - 1
            planes[-1] += Form.of(self.word(form, span=(-half, half - 1))) * unit
        return planes

    def summed(self, planes: list[Form], span: Span) -> Word:
        """Each plane is added to what the one before left, shifted down by a digit."""
        steps, bits, so_far = list[Step](), 1, (0, 0)
        for number, plane in enumerate(planes):
            own = [step for term, weight in plane.terms.items() for step in _steps(term, weight)]
            first, *others = own or [Step()]
            steps += [first._replace(constant=plane.constant, shifts=number > 0), *others]
            # The last plane may wrap, since only the word's own bits are kept.
            if number < len(planes) - 1:
                so_far = sum_span([(1, so_far), (1, plane.span)])
                bits = max(bits, signed_bits(*so_far))
                so_far = so_far[0] >> self.digit_bits, so_far[1] >> self.digit_bits
        word = Word(span)
        word.task = Task(steps, word, bits)
        return word


def _steps(term: Term, weight: int) -> list[Step]:
    step = Step(term.word, weight, term.gate, term.key is not None)
    return [Step(term.key), step] if term.key else [step]


def needed(roots: Iterable["Task | Call"]) -> tuple[list["Task | Call"], set[Word]]:
    """The tasks that these depend on, in an order to run in, and the words that they read."""
    order: dict[Task | Call, None] = {}
    read: set[Word] = set()
    waiting, opened = [(task, False) for task in reversed(list(roots))], set()
    while waiting:
        task, is_ready = waiting.pop()
        if is_ready:
            order[task] = None
        elif task not in opened:
            opened.add(task)
            words = [word.source for word in task.reads if word]
            read.update(words)
            waiting.append((task, True))
            waiting += [(word.task, False) for word in reversed(words) if word.task]
    return list(order), read

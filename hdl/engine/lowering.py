"""From a kernel to the tasks and calls of one frame, with every pass of its loop written out."""

from collections.abc import Hashable
from typing import NamedTuple

from ...model.fixed.graph import Graph
from ...model.fixed.kernel import Kernel
from ...model.fixed.spans import Span
from ...model.fixed.values import (
    Angle,
    AtFrame,
    Block,
    Carried,
    Claim,
    Constant,
    Fold,
    FrameBefore,
    FrameSum,
    Input,
    LastFrame,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    Rate,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)
from .cut import bits_that_count, first_sums, given_to, pass_of
from .tasks import Call, Form, Gate, Tasks, Word

HEAD, TABLES, RESULT = "head", "tables", "result"
"""Units. The others are named by a `Cordic`, or by a `Pass`."""
NUMBER, PLACE = "number", "place"
"""What the head says of each frame: its number in the result, and where the rings keep it."""


class Pass(NamedTuple):
    """A streamed loop. It reads the frame's place, then each given value that is not `fixed`."""

    totals: tuple[Value, ...]
    number: int
    fixed: tuple[tuple[Value, int], ...]


class Lowering:
    """Sums stay as forms for as long as they can, so that few values pass through a register.

    A round in which no frame came has the number `frames`, and leaves all that lasts unchanged.
    """

    def __init__(
        self, kernel: Kernel, digit_bits: int, shares_loop: bool, has_cordic: bool
    ) -> None:
        self.graph: Graph = kernel.graph()
        self._kernel, self._shares_loop, self._tasks = kernel, shares_loop, Tasks(digit_bits)
        self._has_cordic = has_cordic
        self.head = Call(HEAD, [], {})
        self._number = Form.of(self.head.output(NUMBER, (0, kernel.frames)))
        self._place = self.head.output(PLACE, (0, 1))
        self._first_sums = first_sums(self.graph)
        self.tables: dict[tuple[int, ...], int] = {}
        """Where each starts, in one table of them all."""
        self._forms: dict[Value, Form] = {}
        self._words: dict[Hashable, Word] = {}
        self._angles: dict[Value, Form] = {}
        self._calls: dict[Value, Call] = {}
        self._unwrapped: dict[Value, tuple[int, Form]] = {}
        """A cheaper form with so many low bits the same."""
        for number in range(self.graph.passes):
            self._pass = number
            self._lower_a_pass()
        self.flags = sorted({flag for flag, _ in kernel.flags})
        reads = [self._word(out.value) for out in kernel.outputs] + [*map(self._flag, self.flags)]
        self.result = Call(RESULT, list(reads), {})

    def _lower_a_pass(self) -> None:
        graph = self.graph
        carried: dict[Value, Form] = {
            v: self._form(then) for v, then in graph.carried.items() if self._pass
        }
        for known in (self._forms, self._calls, self._unwrapped):
            for value in graph.varying:
                known.pop(value, None)
        for value in graph.order:
            if value.rate != Rate.SAMPLE and value not in self._forms:
                form = (carried.get(value) or self._lowered(value)).known_within(value.span)
                if len(graph.users[value]) > 1 and _steps_of(form) > 1:
                    form = Form.of(self._stored(form))
                self._forms[value] = form

    def _form(self, value: Value) -> Form:
        return self._forms[value]

    def _word(self, value: Value) -> Word:
        return self._stored(self._forms[value], value.span)

    def _stored(self, form: Form, span: Span | None = None, shift: int = 0) -> Word:
        key = frozenset(form.terms.items()), form.constant, shift
        if key not in self._words:
            self._words[key] = self._tasks.word(form, shift, span)
        return self._words[key]

    def _shifted(self, form: Form, shift: int, span: Span | None = None) -> Form:
        if not form.terms:
            return Form({}, form.constant >> shift)
        return Form.of(self._stored(form, span, shift)) if shift else form

    def _gated(self, form: Form, gate: Gate, key: Form | None = None) -> Form:
        """A key that is constant, or always of one sign, takes no step."""
        low, high = (key or form).span
        if low >= 0 or high < 0:
            if gate == Gate.COMPLEMENTED_IF_NEGATIVE:
                return form * -1 - 1 if high < 0 else form
            return form * ((high < 0) == (gate == Gate.ONLY_IF_NEGATIVE))
        if key and not form.terms:
            negative = Form.of(self._stored(Form({}, 1)), Gate.ONLY_IF_NEGATIVE, self._stored(key))
            usual = form.constant * (gate != Gate.ONLY_IF_NEGATIVE)
            is_flipped = gate == Gate.COMPLEMENTED_IF_NEGATIVE
            return negative * ((~usual if is_flipped else form.constant - usual) - usual) + usual
        return Form.of(self._stored(form), gate, self._stored(key) if key else None)

    def _chosen(self, test: Form, chosen: Form, otherwise: Form) -> Form:
        return otherwise + self._gated(chosen - otherwise, Gate.ONLY_IF_NEGATIVE, test)

    def _flag(self, flag: int) -> Word:
        """Negative if any of its tests is."""
        tests = (self._form(test) for raised, test in self._kernel.flags if raised == flag)
        return self._stored(sum((self._gated(t, Gate.ONLY_IF_NEGATIVE) for t in tests), Form()))

    def _lowered(self, value: Value) -> Form:
        operands = value.operands
        if isinstance(value, Input) or value in self._first_sums:
            self._calls[value] = self.head
            return Form.of(self.head.output(value, value.span))
        if isinstance(value, FrameSum):
            return Form.of(self._loop(value).output(value, value.span))
        if isinstance(value, Block):
            return Form.of(self._calls[operands[0]].output(value, value.span))
        x = [self._form(operand) for operand in operands]
        match value:
            case Constant():
                return Form({}, value.number)
            case Sum():
                return self._sum(value)
            case Claim() | Carried() | LastFrame():
                return x[0]
            case Fold():
                return self._gated(x[0], Gate.COMPLEMENTED_IF_NEGATIVE)
            case WithSign():
                return self._gated(x[1], Gate.COMPLEMENTED_IF_NEGATIVE, x[0])
            case Select():
                return self._chosen(*x)
            case Minimum() | Maximum():
                gate = Gate.ONLY_IF_NEGATIVE if isinstance(value, Minimum) else Gate.UNLESS_NEGATIVE
                return x[1] + self._gated(x[0] - x[1], gate)
            case Product():
                return self._product(value, *x)
            case Wrapped():
                whole = self._low_bits(operands[0], value.bits)
                whole = Form.of(self._stored(whole)) if _steps_of(whole) > 1 else whole
                self._unwrapped[value] = value.bits, whole
                turns = self._shifted(whole - value.span[0], value.bits)
                return whole - turns * (1 << value.bits)
            case Quotient():
                return self._quotient(value.bits, *x)
            case Lookup():
                start = self.tables.setdefault(value.table, sum(map(len, self.tables)))
                call = Call(TABLES, [self._stored(x[0] + start)], {})
                return Form.of(call.output(0, value.span))
            case Length():
                length, self._angles[value] = self._polar(value, *x)
                return length
            case Angle():
                return self._angles[operands[0]]
        return self._across_frames(value, x[0])

    def _kept(self, form: Form, span: Span) -> Form:
        return Form.of(self._stored(form, span)).known_within(span) if form.terms else form

    def _quotient(self, bits: int, numerator: Form, denominator: Form) -> Form:
        """Restoring division, a bit at a time."""
        top, quotient = denominator.span[1], Form()
        divisor = self._kept(denominator, (0, top))
        rest = divisor + self._gated(numerator - divisor, Gate.ONLY_IF_NEGATIVE)
        for _ in range(bits):
            trial = self._kept(rest * 2 - divisor - 1, (-top - 1, top))
            rest = trial + self._gated(divisor + 1, Gate.ONLY_IF_NEGATIVE, trial)
            quotient = quotient * 2 + self._gated(Form({}, 1), Gate.UNLESS_NEGATIVE, trial)
        return quotient

    def _polar(self, value: Length, real: Form, across: Form) -> tuple[Form, Form]:
        """As `Cordic.polar`, by a unit or else in steps."""
        cordic, flip = value.cordic, Gate.COMPLEMENTED_IF_NEGATIVE
        if self._has_cordic:
            every = (v for v in self.graph.order if isinstance(v, Length) and v.cordic == cordic)
            unit = cordic, max(length.radius for length in every)
            call = Call(unit, [*map(self._word, value.operands)], {})
            return Form.of(call.output(0, value.span)), Form.of(call.output(1, cordic.angle_span))
        along, angle, limit = self._gated(real, flip), Form({}, cordic.first_angle), value.span[1]
        for step in range(cordic.steps):
            across = self._kept(across, (-2 * limit, 2 * limit))
            size, along = self._gated(across, flip), self._kept(along, (0, limit))
            rest = (size - along).known_within((-limit, limit)) * 2
            if cordic.angles:
                angle += self._gated(Form({}, cordic.angles[step]), flip, across)
            across = self._gated(rest, flip, across) if cordic.angles else rest
            along += self._shifted(size, 2 * step) if step < cordic.growing_steps else 0
        return along, self._gated(angle, flip, real)

    def _sum(self, value: Sum) -> Form:
        total, limit = Form({}, value.constant), 2 << self._tasks.digit_bits
        for weight, operand in value.terms:
            form = self._form(operand)
            scale = abs(weight) << -value.shift % self._tasks.digit_bits
            if _steps_of(form) > 1 and any(abs(w) * scale >= limit for w in form.terms.values()):
                form = Form.of(self._word(operand))
            total += form * weight
        wraps = [self._unwrapped[one][0] for one in value.operands if one in self._unwrapped]
        if wraps and not value.shift:
            cheaper = (self._low_bits(operand, min(wraps)) * w for w, operand in value.terms)
            self._unwrapped[value] = min(wraps), sum(cheaper, Form({}, value.constant))
        return self._shifted(total, value.shift, value.span)

    def _low_bits(self, value: Value, bits: int | None) -> Form:
        same, cheaper = self._unwrapped.get(value, (0, Form()))
        return cheaper if bits and same >= bits else self._form(value)

    def _product(self, value: Product, number: Form, factor: Form) -> Form:
        half, digit_bits = 1 << value.bits - 1, self._tasks.digit_bits
        if not (number.terms and factor.terms):
            product = factor * number.constant if factor.terms else number * factor.constant
            return self._shifted(product + half, value.bits, value.span)
        count = -(-value.bits // digit_bits)
        spare, word = count * digit_bits - value.bits, self._word(value.operands[0])
        rest, planes = factor * (1 << spare), []
        for place in range(count):
            upper = self._shifted(rest, digit_bits) if place < count - 1 else Form()
            digit = self._stored(rest - upper * (1 << digit_bits), (0, (1 << digit_bits) - 1))
            planes.append(Form.of(word, Gate.TIMES_KEY, digit))
            rest = upper
        planes[-1] += 1 << digit_bits - 1
        return Form.of(self._tasks.summed([*planes, Form()], value.span))

    def _loop(self, total: Value) -> Call:
        if total not in self._calls:
            totals = pass_of(self.graph, total)
            forms = {v: self._low_bits(v, bits_that_count(self.graph, v)) for v in given_to(totals)}
            is_own = not self._shares_loop
            fixed = {v: self._form(v).constant for v in forms if is_own and not self._form(v).terms}
            reads = [self._stored(form) for v, form in forms.items() if v not in fixed]
            unit = Pass(tuple(totals), self._pass * is_own, tuple(fixed.items()))
            self._calls |= dict.fromkeys(totals, Call(unit, [self._place, *reads], {}))
        return self._calls[total]

    def _across_frames(self, value: Value, new: Form) -> Form:
        """What lasts from one frame to the next is read from the round before."""
        before, number = Word(value.span), self._number
        kept, is_real = Form.of(before), number - self._kernel.frames
        goes_on = number * -1 + value.first_frame
        match value:
            case RunningSum():
                following = self._gated(kept, Gate.ONLY_IF_NEGATIVE, goes_on)
                following += self._gated(new, Gate.ONLY_IF_NEGATIVE, is_real)
            case RunningMinimum() | RunningMaximum():
                is_lowest = isinstance(value, RunningMinimum)
                gain = self._gated(
                    new - kept, Gate.UNLESS_NEGATIVE if is_lowest else Gate.ONLY_IF_NEGATIVE
                )
                change = new - kept - self._gated(gain, Gate.ONLY_IF_NEGATIVE, goes_on)
                following = kept + self._gated(change, Gate.ONLY_IF_NEGATIVE, is_real)
            case AtFrame():
                following = self._chosen(number - value.number - 1, new, kept)
            case FrameBefore():
                following = self._chosen(is_real, new, kept)
            case _:
                raise NotImplementedError(f"lanes have no steps for {type(value).__name__}")
        before.later = self._tasks.word(following, span=value.span)
        return kept if isinstance(value, FrameBefore) else Form.of(before.later)


def _steps_of(form: Form) -> int:
    return sum(1 + bool(term.key) for term in form.terms)

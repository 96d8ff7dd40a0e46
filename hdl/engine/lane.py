"""One lane's arithmetic: a gate, a multiplier and an accumulator, which take a step a clock."""

from collections.abc import Iterator, Mapping

from amaranth import Module, Mux, Signal, Value, signed

from .control import ROM_CLOCKS, ControlStore, field_for, registered_rom
from .tasks import Gate, Step

# The part of an operand that one multiplier takes beside a sign.
DSP_BITS = 17


def lane(
    m: Module,
    control: ControlStore,
    operand: Value,
    steps: Mapping[int, tuple[Step, bool]],
    accumulator_bits: int,
    digit_bits: int,
    dsp: bool,
    name: str,
) -> Value:
    """The accumulator. Each step is at the time of its operand, and says if it starts a task.

    Few steps differ in more than their operand, so the control store names them from a table.
    """

    def settings(step: Step, starts: bool) -> tuple[int, ...]:
        gate, keeps = step.gate, not starts and not step.shifts
        flags = [gate == one for one in list(Gate)[1:]] + [step.is_keyed, keeps, step.shifts]
        return step.weight * (gate != Gate.TIMES_KEY), step.constant, *map(int, flags)

    rows = list(dict.fromkeys([settings(Step(), True), *(settings(*s) for s in steps.values())]))
    numbers = {row: number for number, row in enumerate(rows)}
    chosen = {time - ROM_CLOCKS: numbers[settings(*step)] for time, step in steps.items()}
    names = "weight constant flips if_negative unless_negative by_key is_keyed keeps shifts"
    fields = [field_for(c, n) for c, n in zip(zip(*rows, strict=True), names.split(), strict=True)]
    registered_rom(m, fields, rows, control.field("step", chosen), f"{name}_kinds")
    weight, constant, flips, if_negative, unless_negative, by_key, is_keyed, keeps, shifts = fields

    def later(value: Value, clocks: int = 1) -> Value:
        for _ in range(clocks):
            held = Signal(value.shape(), reset_less=True, name=name)
            m.d.sync += held.eq(value)
            value = held
        return value

    key = later(operand)
    negative = Mux(is_keyed, key[-1], operand[-1])
    is_off = Mux(negative, unless_negative, if_negative)
    if all(abs(step.weight) <= 1 and step.gate != Gate.TIMES_KEY for step, _ in steps.values()):
        # Minus a word is its complement and one more, which comes in with the carry.
        is_off, subtracts = is_off | ~weight[0], weight < 0
        gated = later(Mux(is_off, 0, operand ^ (flips & negative ^ subtracts).as_signed()))
        addend = later(later(gated) + later(constant, 2) + later(subtracts & ~is_off, 2), 2)
    else:
        gated = later(operand ^ (flips & negative).as_signed())
        factor = later(Mux(is_off, 0, weight | Mux(by_key, key[:digit_bits], 0)))
        (_, lowest, _), *upper = _partial_products(gated, factor, dsp)
        rest: Value | int = 0
        for place, part, is_negative in upper:
            part = later(part).shift_left(place)
            rest = rest - part if is_negative else rest + part
        addend = later(later(later(lowest) + later(constant, 2)) + later(Value.cast(rest)))
    total = Signal(signed(accumulator_bits), reset_less=True, name=f"{name}_accumulator")
    kept = Mux(later(keeps, 4), total, 0) | Mux(later(shifts, 4), total >> digit_bits, 0)
    m.d.sync += total.eq(kept + addend)
    return total


def _partial_products(number: Value, factor: Value, dsp: bool) -> Iterator[tuple[int, Value, bool]]:
    """Each with its place, and whether it is to be subtracted."""
    if dsp:
        *lower, top = range(0, max(len(number) - 1, 1), DSP_BITS)
        yield from ((place, number[place : place + DSP_BITS] * factor, False) for place in lower)
        yield top, number[top:].as_signed() * factor, False
    else:
        for place, bit in enumerate(factor):
            yield place, Mux(bit, number, 0), factor.shape().signed and place == len(factor) - 1

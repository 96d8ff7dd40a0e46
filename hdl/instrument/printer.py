"""Results as lines of text, such as "50.0012 Hz, flags 0", and those on a UART."""

import enum
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.kernel import WORD_BITS
from ..lib.tables import table_in_logic

# Below the last decimal place, so that rounding in the scaling stays far inside that place.
SPARE_BITS = 10
LINE_END = b"\r\n"


class _Slot(enum.IntEnum):
    """Places in the line that are filled in. No character has these codes."""

    SIGN = 1
    """It begins a number, and is left out for one that is not negative."""
    LEADING_DIGIT = 2
    DIGIT = 3


class Number(NamedTuple):
    """A word times `scale`, between two texts. The word's magnitude has at most `bits` bits."""

    before: str
    scale: float
    bits: int
    decimals: int
    after: str = ""

    @property
    def whole_digits(self) -> int:
        return len(str(int(self.scale * 2**self.bits) + 1))

    @property
    def line(self) -> list[int]:
        fraction = [*b".", *[_Slot.DIGIT] * self.decimals] if self.decimals else []
        whole = [_Slot.SIGN, *[_Slot.LEADING_DIGIT] * (self.whole_digits - 1), _Slot.DIGIT]
        return [*self.before.encode(), *whole, *fraction, *self.after.encode()]


def line_of(numbers: Sequence[Number]) -> list[int]:
    return [code for number in numbers for code in number.line] + [*LINE_END]


class Printer(wiring.Component):
    """Binary to decimal ASCII: a line with a `Number` for each signed word of `i`.

    Each is rounded to its decimals, with no leading zeros. It becomes a fraction of a power of ten
    in 32 clocks of shifts and additions. Each multiplication of that by ten then pushes one digit
    out of its top, at up to a character a clock. The next words are taken once the line has left.
    """

    def __init__(self, numbers: Sequence[Number]) -> None:
        self._numbers, self._line = numbers, line_of(numbers)
        places = [10 ** (number.whole_digits + number.decimals) for number in numbers]
        self._bits = bits = max(places).bit_length() + SPARE_BITS
        self._factors = [
            round(n.scale * 2 ** (n.bits + bits) / 10**n.whole_digits) for n in numbers
        ]
        self._half_places = [round(2**bits / 2 / each) for each in places]
        words = data.ArrayLayout(signed(WORD_BITS), len(numbers))
        super().__init__({"i": In(stream.Signature(words)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, numbers = Module(), self._numbers
        held = [
            Signal(signed(number.bits + 1), reset_less=True, name="number") for number in numbers
        ]
        place = Signal(range(len(self._line)))
        number = Signal(range(len(numbers) + 1))
        # A marker bit above the word says when all of it has been shifted out.
        word = Signal(WORD_BITS)
        fraction = Signal(self._bits)
        is_negative = Signal()
        has_had_a_one = Signal()
        code = table_in_logic(self._line, place)
        with m.FSM():
            with m.State("waiting"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [each.eq(self.i.payload[n]) for n, each in enumerate(held)]
                m.d.sync += [place.eq(0), number.eq(0)]
                with m.If(self.i.valid):
                    m.next = "loading"
            with m.State("loading"):
                aligned = Cat(each.shift_left(WORD_BITS - len(each)) for each in held)
                top = aligned.word_select(number, WORD_BITS)
                m.d.sync += [word.eq(Cat(top[:-1], 1)), is_negative.eq(top[-1])]
                m.d.sync += [fraction.eq(0), has_had_a_one.eq(0)]
                m.next = "scaling"
            with m.State("scaling"):
                # Negating turns over every bit above the lowest one.
                bit = word[0] ^ (is_negative & has_had_a_one)
                added = Mux(bit, table_in_logic(self._factors, number), 0)
                m.d.sync += [word.eq(word >> 1), has_had_a_one.eq(has_had_a_one | word[0])]
                m.d.sync += fraction.eq((fraction + added) >> 1)
                with m.If(word == 1):
                    m.d.sync += fraction.eq(fraction + table_in_logic(self._half_places, number))
                    m.next = "printing"
            with m.State("printing"), m.If(self._print(m, code, fraction, is_negative)):
                m.d.sync += place.eq(place + 1)
                ends = itertools.accumulate(len(each.line) for each in numbers[:-1])
                with m.If(place == len(self._line) - 1):
                    m.next = "waiting"
                with m.Elif(place.matches(*(end - 1 for end in ends))):
                    m.d.sync += number.eq(number + 1)
                    m.next = "loading"
        return m

    def _print(self, m: Module, code: Value, fraction: Signal, is_negative: Value) -> Value:
        """High when this place of the line is done with."""
        started = Signal()
        tenfold = (fraction << 3) + (fraction << 1)
        digit, moves = tenfold[self._bits :][:4], self.o.ready | ~self.o.valid
        m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(code)]
        with m.Switch(code):
            with m.Case(_Slot.SIGN):
                m.d.comb += [self.o.payload.eq(ord("-")), self.o.valid.eq(is_negative)]
                m.d.sync += started.eq(0)
            with m.Case(_Slot.LEADING_DIGIT, _Slot.DIGIT):
                m.d.comb += self.o.payload.eq(ord("0") | digit)
                m.d.comb += self.o.valid.eq(started | digit.any() | (code == _Slot.DIGIT))
                with m.If(moves):
                    m.d.sync += [fraction.eq(tenfold), started.eq(self.o.valid)]
        return moves


class UartTransmitter(wiring.Component):
    """8N1 serial output, lowest bit first, on a `line` that idles high.

    A bit lasts `bit_clocks` clocks, and a character ten bits. `i` is ready for one clock in each
    idle bit, and the start bit begins in the next clock.
    """

    def __init__(self, bit_clocks: int) -> None:
        self._bit_clocks = bit_clocks
        super().__init__({"i": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waiting = Signal(9)
        timer = Signal(range(self._bit_clocks))
        m.d.sync += timer.eq(timer - 1)
        with m.If(timer == 0):
            m.d.sync += timer.eq(self._bit_clocks - 1)
            with m.If(waiting.any()):
                m.d.sync += [self.line.eq(waiting[0]), waiting.eq(waiting >> 1)]
            with m.Else():
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += [self.line.eq(0), waiting.eq(Cat(self.i.payload, 1))]
        return m

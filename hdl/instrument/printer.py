"""Results as lines of text, such as "50.0012 Hz, flags 0", and those on a UART."""

import enum

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.core.flags import ALL_FLAGS
from ...model.fixed.kernel import WORD_BITS
from ..lib.results import result_stream
from ..lib.tables import table_in_logic

# Below the last decimal place, so that rounding in the scaling stays far inside that place.
SPARE_BITS = 10
FLAG_VALUES = 1 << ALL_FLAGS.bit_length()
FLAG_DIGITS = len(str(ALL_FLAGS))
LABEL, LINE_END = b" Hz, flags ", b"\r\n"
# The longest line has this many beside the frequency's digits. One is the decimal point.
LINE_CHARACTERS = 1 + len(LABEL) + FLAG_DIGITS + len(LINE_END)


class _Field(enum.IntEnum):
    """Places in the line that are filled in. No character has these codes."""

    LEADING_DIGIT = 1
    DIGIT = 2
    FLAG_DIGIT = 3
    """The first of the flags' digits. The others have the codes that follow."""


class HertzPrinter(wiring.Component):
    """Binary to decimal ASCII: word * sample_rate / 2**32 in hertz, then the flags.

    The frequency is rounded to `decimals` places, with no leading zeros. No word is negative. It
    becomes a fraction of 10**whole_digits in 32 clocks of shifts and additions. Each multiplication
    of that by ten then pushes one digit out of its top, at up to a character a clock. The next
    result is taken once the line has left.
    """

    def __init__(self, sample_rate: float, whole_digits: int, decimals: int) -> None:
        self._bits = bits = (10 ** (whole_digits + decimals)).bit_length() + SPARE_BITS
        self._factor = round(sample_rate / 2 / 10**whole_digits * 2**bits)
        self._half_a_place = round(2**bits / 2 / 10 ** (whole_digits + decimals))
        self._line = [
            *[_Field.LEADING_DIGIT] * (whole_digits - 1),
            *(_Field.DIGIT, *b"."),
            *[_Field.DIGIT] * decimals,
            *LABEL,
            *range(_Field.FLAG_DIGIT, _Field.FLAG_DIGIT + FLAG_DIGITS),
            *LINE_END,
        ]
        super().__init__({"i": In(result_stream(1)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A marker bit above the word says when all of it has been shifted out.
        word, flags, fraction = Signal(WORD_BITS), Signal(range(FLAG_VALUES)), Signal(self._bits)
        with m.FSM():
            with m.State("waiting"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [word.eq(Cat(self.i.payload.words[0][:-1], 1)), fraction.eq(0)]
                m.d.sync += flags.eq(self.i.payload.flags)
                with m.If(self.i.valid):
                    m.next = "scaling"
            with m.State("scaling"):
                m.d.sync += word.eq(word >> 1)
                m.d.sync += fraction.eq((fraction + Mux(word[0], self._factor, 0)) >> 1)
                with m.If(word == 1):
                    m.d.sync += fraction.eq(fraction + self._half_a_place)
                    m.next = "printing"
            with m.State("printing"):
                with m.If(self._print(m, fraction, flags)):
                    m.next = "waiting"
        return m

    def _print(self, m: Module, fraction: Signal, flags: Signal) -> Signal:
        """High when the line's last character leaves."""
        place, started, ends = Signal(range(len(self._line))), Signal(), Signal()
        tenfold = (fraction << 3) + (fraction << 1)
        digit, code = tenfold[self._bits :][:4], table_in_logic(self._line, place)
        m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(code)]
        moves = self.o.ready | ~self.o.valid
        with m.Switch(code):
            with m.Case(_Field.LEADING_DIGIT, _Field.DIGIT):
                m.d.comb += self.o.payload.eq(ord("0") | digit)
                m.d.comb += self.o.valid.eq(started | digit.any() | (code == _Field.DIGIT))
                with m.If(moves):
                    m.d.sync += [fraction.eq(tenfold), started.eq(self.o.valid)]
            for field, power in enumerate(reversed(range(FLAG_DIGITS)), _Field.FLAG_DIGIT):
                with m.Case(field):
                    digits = [value // 10**power % 10 for value in range(FLAG_VALUES)]
                    m.d.comb += self.o.payload.eq(ord("0") | table_in_logic(digits, flags))
                    if power:
                        m.d.comb += self.o.valid.eq(flags >= 10**power)
        m.d.comb += ends.eq(moves & (place == len(self._line) - 1))
        with m.If(ends):
            m.d.sync += [place.eq(0), started.eq(0)]
        with m.Elif(moves):
            m.d.sync += place.eq(place + 1)
        return ends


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
        waiting, timer = Signal(9), Signal(range(self._bit_clocks))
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

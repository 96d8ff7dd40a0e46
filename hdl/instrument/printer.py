"""Results as lines of text, such as "50.0012 Hz, flags 0", and those on a UART."""

import enum

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.fixed.kernel import WORD_BITS
from ..lib.results import result_stream
from ..lib.tables import table_in_logic

SPARE_BITS = 10
FLAG_VALUES = 32


class _Field(enum.IntEnum):
    """Places in the line that are filled in. No character has these codes."""

    LEADING_DIGIT = 1
    DIGIT = 2
    FLAG_TENS = 3
    FLAG_UNITS = 4


class HertzPrinter(wiring.Component):
    """Rounds each result to `decimals` places, with no leading zeros. No word is negative.

    The frequency becomes a fraction of 10**whole_digits, by shifts and additions. Each
    multiplication of that by ten then pushes one digit out of its top.
    """

    def __init__(self, sample_rate: float, whole_digits: int, decimals: int) -> None:
        self._bits = bits = (10 ** (whole_digits + decimals)).bit_length() + SPARE_BITS
        self._factor = round(sample_rate / 2 / 10**whole_digits * 2**bits)
        self._half_a_place = round(2**bits / 2 / 10 ** (whole_digits + decimals))
        self._line = [
            *[_Field.LEADING_DIGIT] * (whole_digits - 1),
            *(_Field.DIGIT, *b"."),
            *[_Field.DIGIT] * decimals,
            *(*b" Hz, flags ", _Field.FLAG_TENS, _Field.FLAG_UNITS, *b"\r\n"),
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
        tens, units = ([divmod(n, 10)[part] for n in range(FLAG_VALUES)] for part in (0, 1))
        m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(code)]
        moves = self.o.ready | ~self.o.valid
        with m.Switch(code):
            with m.Case(_Field.LEADING_DIGIT, _Field.DIGIT):
                m.d.comb += self.o.payload.eq(ord("0") | digit)
                m.d.comb += self.o.valid.eq(started | digit.any() | (code == _Field.DIGIT))
                with m.If(moves):
                    m.d.sync += [fraction.eq(tenfold), started.eq(self.o.valid)]
            with m.Case(_Field.FLAG_TENS):
                m.d.comb += self.o.payload.eq(ord("0") | table_in_logic(tens, flags))
                m.d.comb += self.o.valid.eq(flags >= 10)
            with m.Case(_Field.FLAG_UNITS):
                m.d.comb += self.o.payload.eq(ord("0") | table_in_logic(units, flags))
        m.d.comb += ends.eq(moves & (place == len(self._line) - 1))
        with m.If(ends):
            m.d.sync += [place.eq(0), started.eq(0)]
        with m.Elif(moves):
            m.d.sync += place.eq(place + 1)
        return ends


class UartTransmitter(wiring.Component):
    """Eight bits, no parity and one stop bit."""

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

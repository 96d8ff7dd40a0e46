"""The model's real FFT on one multiplier and one adder, which take a term of a sum on each clock.

The words lie as in `in_place.py`. I and Q are the even and the odd samples of a transform of twice
the length, which stops one stage short.
"""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ....model.fixed.integers import signed_bits
from ....model.tone.fft.estimator import Fft
from ...lib.tables import table_in_logic
from ...pipeline import arithmetic as a
from ...pipeline.schedule import Fabric, Schedule, Timed
from .in_place import Stockham

# A butterfly has four sums of three terms.
TERMS, SUMS = 3, 4
# A transform of no more words than this would read a word before it had been written.
SHORTEST = 8


class Term(NamedTuple):
    is_odd: int
    is_imaginary: int
    is_turned: int
    """By the twiddle's cosine. Otherwise the factor is 1."""
    is_sine: int = 0
    """The factor is then a sine instead, or 0."""
    subtracts: int = 0

    def __neg__(self) -> "Term":
        return self._replace(subtracts=1)


E_RE, E_IM, O_RE, O_IM = (Term(odd, part, 0) for odd in range(2) for part in range(2))
RE_COS, IM_COS, RE_SIN, IM_SIN = (Term(1, part, 1, sine) for sine in range(2) for part in range(2))
NOTHING = Term(0, 0, 0, 1)
# The lower word's real and imaginary parts, and then the upper word's.
PROGRAMS = (
    [
        (E_RE, RE_COS, IM_SIN),
        (E_IM, IM_COS, -RE_SIN),
        (E_RE, -RE_COS, -IM_SIN),
        (-E_IM, IM_COS, -RE_SIN),
    ],
    [(E_RE, O_RE), (E_RE, -O_RE), (E_IM,), (-O_IM,)],
    [(E_RE, O_RE), (E_RE, -O_RE), (E_IM, O_IM), (E_IM, -O_IM)],
)
"""For most words, for word 0 of a spectrum, and for pairs of samples."""


def serial_clocks(fft: Fft) -> int:
    """From its last sample to its first word."""
    size = fft.frame << fft.is_complex
    return fft.stages * size // 4 * SUMS * (TERMS + (size <= SHORTEST))


class SerialFft(wiring.Component):
    """Takes a frame's first samples, and later gives each rail's spectrum, a part at a time.

    `i` is never held up, so a frame may come only once the last one's words have all been taken.
    """

    def __init__(self, fft: Fft, fabric: Fabric) -> None:
        self._fft, self._fabric = fft, fabric
        self._limit = fft.spectrum_limit >> fft.is_complex
        self._part = signed(signed_bits(-self._limit, self._limit))
        samples = stream.Signature(
            data.ArrayLayout(self._part, 1 + fft.is_complex), always_ready=True
        )
        super().__init__({"i": In(samples), "o": Out(stream.Signature(self._part))})

    def elaborate(self, platform: object) -> Module:
        m, fft = Module(), self._fft
        size, s = fft.frame << fft.is_complex, Schedule(m, Signal(), 1, self._fabric)
        m.submodules.words = words = Memory(
            shape=data.ArrayLayout(self._part, 2), depth=size, init=[], attrs={"no_rw_check": 1}
        )
        write, read = words.write_port(granularity=1), words.read_port()
        place, is_loaded = Signal(range(size)), Signal()
        is_given = Signal(name="gives")
        moves = self.i.valid | self.o.valid & self.o.ready
        with m.If(moves):
            m.d.sync += place.eq(place + (self.i.valid & fft.is_complex) + 1)
        is_at_the_end = (place | (self.i.valid & fft.is_complex)).all()
        m.d.sync += is_loaded.eq(self.i.valid & is_at_the_end)

        term, total, runs = Signal(2, name="term"), Signal(2, name="sum"), Signal(name="runs")
        ends_sum = term == TERMS - (size > SHORTEST)
        order, is_first = Stockham(m, fft, size // 4), Signal(reset_less=True, name="is_first")
        ends_butterfly = runs & ends_sum & total.all()
        ends_stage = ends_butterfly & order.number.all()
        with m.If(runs):
            m.d.sync += [term.eq(Mux(ends_sum, 0, term + 1)), total.eq(total + ends_sum)]
        order.count(is_loaded, ends_butterfly, ends_stage, widens=~is_first)
        m.d.sync += is_first.eq(is_loaded | is_first & ~ends_stage)
        is_done = ends_stage & order.is_last_stage & ~is_first
        m.d.sync += runs.eq(is_loaded | runs & ~is_done)

        kind = Cat(term, total, order.is_packed & ~is_first, is_first)
        now = Term(*(table_in_logic(column, kind)[0] for column in _columns()))
        wanted = Cat(place[0], place[1:], fft.stages % 2)
        source = _delayed(
            s, Mux(runs, Cat(now.is_imaginary, order.number, now.is_odd, order.bank), wanted)
        )
        m.d.comb += read.addr.eq(source.value[1:])
        span = -self._limit, self._limit
        given = (Timed(part, span, source.start + 1, None) for part in read.data)
        word = a.select(s, source.wired(lambda v: v[0], (0, 1)), *reversed(list(given)))

        turn = Mux(now.is_turned, order.turn, 0)
        index = _delayed(s, Mux(now.is_sine, fft.frame // 4 - turn, turn)[: fft.stages - 1])
        product = a.multiply(s, word, a.lookup(s, fft.cosines, index))
        target = Cat(total[0], order.target(total[1]))
        m.d.sync += (is_due := Signal(name="is_due")).eq(runs & ends_sum)
        following, dumps = (
            Signal(self._part.width + 1),
            s.at(Timed(is_due, (0, 1), 1, None), product.start),
        )
        so_far, subtracts = Signal.like(following), s.at(_delayed(s, now.subtracts), product.start)
        # The bit below those that are kept rounds the product, as the adder's carry.
        rounded = product.value.shift_right(fft.twiddle_bits - 1) ^ subtracts.as_signed()
        m.d.comb += following.eq(so_far + rounded.shift_right(1) + rounded[0])
        m.d.sync += so_far.eq(Mux(s.at(_delayed(s, ends_sum | ~runs), product.start), 0, following))
        target = Mux(dumps, s.at(_delayed(s, target), product.start), place)
        halves = Mux(self.i.valid & fft.is_complex, 3, Cat(~target[0], target[0]))
        m.d.comb += [write.addr.eq(target[1:]), write.en.eq(Mux(dumps | self.i.valid, halves, 0))]
        for half in range(2):
            sample = self.i.payload[half * fft.is_complex]
            m.d.comb += write.data[half].eq(Mux(dumps, following[1:], sample))

        # A word follows its address after a few clocks.
        waited = Signal(word.start, name="waited")
        m.d.sync += is_given.eq(is_done | is_given & ~(moves & is_at_the_end))
        m.d.sync += waited.eq(Mux(moves | ~is_given, 0, Cat(1, waited)))
        m.d.comb += [self.o.valid.eq(waited[-1]), self.o.payload.eq(word.value)]
        return m


def _delayed(s: Schedule, value: Value) -> Timed:
    span = 0, (1 << len(value)) - 1
    return s.apply(lambda v: v, span, Timed(value, span, 0, None))


def _columns() -> list[tuple[int, ...]]:
    rows = [(*terms, *[NOTHING] * 4)[:4] for program in PROGRAMS for terms in program]
    return list(zip(*(term for row in rows for term in row), strict=True))

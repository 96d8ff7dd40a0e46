"""The model's real FFT in one memory, with one butterfly that takes two clocks.

A spectrum of n real samples is n / 2 complex words. Its bins 0 and n / 2 are both real, so they
share word 0. Each stage joins pairs of spectra from one half of the memory into the other, in
Stockham's order, which needs no bit reversal. I and Q each have a memory, and go in step.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import Fft
from ...lib.stages import plus_or_minus
from ...pipeline import arithmetic as a
from ...pipeline.schedule import Fabric, Schedule, Timed, shape_for

# From the address of a butterfly's first word to its products' operands.
READ_CLOCKS = 2
# From there to a word that can be read again, beyond the product's own latency.
WRITE_CLOCKS = 7


class _Butterflies(NamedTuple):
    """Streams with two elements for each butterfly."""

    source: Timed
    """The even spectrum's word. The odd one's is a quarter of the memory further on."""
    target: Timed
    """The lower bin's word, and then the upper one's."""
    factors: list[Timed]
    """The twiddle's cosine and sine, and then its sine and cosine."""
    is_second: Timed
    is_packed: Timed
    """Whether this is word 0 of its spectra."""
    is_active: Timed


def stage_clocks(fft: Fft, fabric: Fabric) -> int:
    """A short transform must wait for the words that its next stage begins with."""
    latency = READ_CLOCKS + WRITE_CLOCKS + (4 if fabric.dsp else fft.twiddle_bits + 1)
    return max(fft.frame // 2, fft.frame // 4 + latency + latency % 2)


def transform_clocks(fft: Fft, fabric: Fabric, bins: int) -> int:
    """From one frame to the next, if so many `bins` are read."""
    half, each = fft.frame // 2, stage_clocks(fft, fabric)
    stages = (fft.stages - 1) * each + READ_CLOCKS + WRITE_CLOCKS + fft.twiddle_bits + 3
    # With an odd count of stages after the first, the bins lie in the half that is not loaded.
    return stages + (bins + half if fft.stages % 2 else max(bins, half))


@stage("FFT")
def transform(s: Schedule, fft: Fft, rails: Sequence[Timed], bins: range) -> list[Timed]:
    """Those bins of the rails' first samples, as a real and an imaginary stream."""
    half, limit = fft.frame // 2, fft.spectrum_limit >> fft.is_complex
    pairs = [_first_stage(s, rail, half, limit) for rail in rails]
    loaded = pairs[0][0].start + half
    steps = _butterflies(s, fft, loaded)
    shape = data.ArrayLayout(shape_for((-limit, limit)), 2)
    address = Signal(range(fft.frame), name="address")
    words, joined, ports = [], [], []
    for _ in rails:
        memory = Memory(shape=shape, depth=fft.frame, init=[], attrs={"no_rw_check": 1})
        s.m.submodules += memory
        ports.append(memory.write_port())
        read = memory.read_port()
        s.m.d.comb += read.addr.eq(address)
        given = (Timed(part, (-limit, limit), steps.source.start + 1, None) for part in read.data)
        words.append([s.apply(lambda v: v, part.span, part) for part in given])
        word, lag = _butterfly(s, fft, words[-1], steps)
        joined.append(word)

    time, start = joined[0][0].start, pairs[0][0].start
    assert stage_clocks(fft, s.fabric) - half // 2 > time - steps.source.start
    loads, place = s.during(start, half), s.count(start, half).value
    for port, pair, word in zip(ports, pairs, joined, strict=True):
        s.m.d.comb += [
            port.addr.eq(Mux(loads, place, s.at(steps.target, time))),
            port.en.eq(loads | s.at(steps.is_active, time)),
            *(port.data[n].eq(Mux(loads, pair[n].value, word[n].value)) for n in range(2)),
        ]
    done = time + (fft.stages - 2) * stage_clocks(fft, s.fabric) + half
    number = a.add(s, s.count(done - 2, len(bins)), bins.start)
    is_reached = {k % fft.frame for k in bins}.__contains__
    number = number.wired(lambda k: (k | Const(0, fft.stages))[: fft.stages], (0, fft.frame - 1))
    wanted = _word_of_bin(s, fft, number)
    is_read = s.during(wanted.start, len(bins))
    odd, even = steps.source.value | half // 2, s.delayed(steps.source.value, lag)
    s.m.d.comb += address.eq(Mux(is_read, wanted.value, Mux(steps.is_second.value, even, odd)))
    parts = [
        [Timed(part.value, part.span, wanted.start + READ_CLOCKS, None) for part in word]
        for word in words
    ]
    parts = [_unpacked(s, fft, word, number, is_reached) for word in parts]
    return _joined(s, fft, parts, number) if fft.is_complex else parts[0]


def _first_stage(s: Schedule, rail: Timed, half: int, limit: int) -> list[Timed]:
    """Spectra of two samples, which are half a frame apart."""
    # Block RAM is slow to answer.
    waited = Timed(s.delayed(rail.value, half - 1), rail.span, rail.start + half - 1, None)
    earlier, later = s.apply(lambda v: v, rail.span, waited), rail.skipping(half)
    return [
        step(s, earlier, later).shifted(-1).known_within(-limit, limit)
        for step in (a.add, a.subtract)
    ]


class Stockham:
    """The order of a transform's butterflies. Number b joins words b and b + `count`."""

    def __init__(self, m: Module, fft: Fft, count: int) -> None:
        self._m, self._quarter = m, fft.frame // 4
        self.number, self._mask = (Signal(range(count), reset_less=True) for _ in range(2))
        """Its low bits, under the mask, are its bin."""
        self.turn = Signal(range(self._quarter), reset_less=True, name="turn")
        """The twiddle's angle, in N-ths of a turn."""
        self.bank = Signal(reset_less=True, name="bank")
        """The half of the memory that this stage reads."""
        self._stride = Signal(range(self._quarter + 1), reset_less=True, name="stride")
        self.is_packed, self.is_last_stage = self.turn == 0, self._stride[0]

    def count(
        self, begins: Value, moves: Value, ends_stage: Value, widens: Value | int = 1
    ) -> None:
        """A stage that `widens` leaves spectra of twice as many words."""
        m = self._m
        with m.If(begins | ends_stage):
            m.d.sync += [self.number.eq(0), self.turn.eq(0), self.bank.eq(~self.bank & ~begins)]
        with m.Elif(moves):
            m.d.sync += [self.number.eq(self.number + 1), self.turn.eq(self.turn + self._stride)]
        with m.If(begins):
            m.d.sync += [self._mask.eq(0), self._stride.eq(self._quarter)]
        with m.Elif(ends_stage & widens):
            m.d.sync += [self._mask.eq(Cat(1, self._mask)), self._stride.eq(self._stride >> 1)]

    def target(self, is_upper: Value) -> Value:
        """The word for bin k, or else for bin n - k."""
        number, mask = self.number, self._mask
        bin_ = Mux(is_upper, -number, number)[: len(mask)] & mask
        place = (number & ~mask) << 1 | bin_ | Mux(is_upper, Cat(1, mask) & ~Cat(mask, 0), 0)
        return Cat(place[: len(mask) + 1], ~self.bank)


def _butterflies(s: Schedule, fft: Fft, start: int) -> _Butterflies:
    m, quarter, period = s.m, fft.frame // 4, stage_clocks(fft, s.fabric)
    clock, order = s.register((0, period - 1)), Stockham(m, fft, quarter)
    ends, runs, begins, is_second = Signal(reset_less=True), Signal(), s.tick(start - 2), clock[0]
    m.d.sync += ends.eq(~begins & (clock == period - 2))
    m.d.sync += clock.eq(Mux(begins | ends, 0, clock + 1))
    m.d.sync += runs.eq(begins | runs & ~(ends & order.is_last_stage))
    order.count(begins, is_second, ends)

    def stream(value: Value) -> Timed:
        span = 0, (1 << len(value)) - 1
        return s.apply(lambda v: v, span, Timed(value, span, start - 1, None))

    turns = [(n, quarter - n)[:: 1 - 2 * second] for n in range(quarter) for second in range(2)]
    width = fft.twiddle_bits + 1
    table = [fft.cosines[first] | fft.cosines[second] << width for first, second in turns]
    both, unit = a.lookup(s, table, stream(Cat(is_second, order.turn))), (0, fft.cosines[0])
    return _Butterflies(
        source=stream(Cat(order.number, 0, order.bank)),
        target=stream(order.target(is_second)),
        factors=[
            both.wired(lambda v: Cat(v, 0)[:width], unit),
            both.wired(lambda v: v[width:], unit),
        ],
        is_second=stream(is_second),
        is_packed=stream(order.is_packed),
        is_active=stream(runs & ~clock[fft.stages - 1 :].any()),
    )


@stage("butterfly")
def _butterfly(
    s: Schedule, fft: Fft, word: list[Timed], steps: _Butterflies
) -> tuple[list[Timed], int]:
    """With T the odd word turned and E the even one: (E + T) / 2, then conj(E - T) / 2.

    It also gives the clocks by which E is to be read late, so that it need not wait for T.
    """
    m, span, time = s.m, word[0].span, word[0].start
    odd = [s.register(span) for _ in word]
    with m.If(~s.at(steps.is_second, time)):
        m.d.sync += [kept.eq(part.value) for kept, part in zip(odd, word, strict=True)]
    first, second = (
        a.times_fraction(s, Timed(part, span, time + 1, None), factor, fft.twiddle_bits)
        for part, factor in zip(odd, steps.factors, strict=True)
    )
    turned = s.apply(plus_or_minus, span, second, first, steps.is_second)
    # The real part comes a clock before the imaginary. Both then stay for two clocks.
    late, lag = turned.start + 1, (turned.start - time) // 2 * 2
    t_re, t_im, e_re, e_im = (s.register(span) for _ in range(4))
    even = [s.at(part.skipping(lag), turned.start) for part in word]
    with m.If(s.at(steps.is_second, turned.start)):
        m.d.sync += [t_re.eq(s.at(turned, late)), t_im.eq(turned.value)]
        m.d.sync += [e_re.eq(even[0]), e_im.eq(even[1])]
    t_re, t_im, e_re, e_im = (Timed(v, span, late + 1, None) for v in (t_re, t_im, e_re, e_im))
    upper, packed = steps.is_second, steps.is_packed

    def halved(x: Timed, y: Timed, minus: Timed) -> Timed:
        return s.apply(lambda *operands: plus_or_minus(*operands) >> 1, span, x, y, minus)

    def chosen(step: Callable[..., Value], *inputs: Timed) -> Timed:
        return s.apply(step, span, upper, packed, *inputs)

    # Word 0 gives (E0 + T0, E0 - T0), and then the middle bin, (E1, -T1).
    real = halved(
        chosen(lambda u, p, x, y: Mux(u & p, y, x), e_re, e_im),
        chosen(lambda u, p, x: Mux(u & p, 0, x), t_re),
        upper,
    )
    imaginary = halved(
        chosen(lambda u, p, x, y: Mux(p, Mux(u, 0, y), x), t_im, e_re),
        chosen(lambda u, p, x, y, z: Mux(p, Mux(u, z, y), x), e_im, t_re, t_im),
        s.apply(lambda u, p: u | p, (0, 1), upper, packed),
    )
    return [real, imaginary], lag


def _word_of_bin(s: Schedule, fft: Fft, number: Timed) -> Timed:
    """A bin below 0 or above N / 2 is its mirror's conjugate."""
    bits, is_windowed_mean = fft.stages - 1, fft.dc_removal == "windowed mean"

    def word(k: Value) -> Value:
        place = Mux(k[bits], -k, k)[:bits] | (is_windowed_mean & (k == 0))
        return Cat(place, bits % 2)

    return s.apply(word, (0, fft.frame - 1), number)


def _unpacked(
    s: Schedule, fft: Fft, word: list[Timed], number: Timed, is_reached: Callable[[int], bool]
) -> list[Timed]:
    def is_bin(*wanted: int) -> Timed:
        return s.apply(lambda k: k.matches(*wanted), (0, int(any(map(is_reached, wanted)))), number)

    real = a.select(s, is_bin(fft.frame // 2), word[1], word[0])
    if fft.dc_removal == "mean":
        real = a.select(s, is_bin(0), 0, real)
    return [real, a.select(s, is_bin(0, fft.frame // 2), 0, word[1])]


def _joined(s: Schedule, fft: Fft, spectra: list[list[Timed]], number: Timed) -> list[Timed]:
    """I + jQ, from the spectra of I and of Q."""
    (i_re, i_im), (q_re, q_im) = spectra
    span, is_mirrored = (-fft.spectrum_limit, fft.spectrum_limit), number.shifted(1 - fft.stages)
    is_plain = s.apply(lambda v: ~v, (0, 1), is_mirrored)
    return [
        s.apply(plus_or_minus, span, *operands)
        for operands in ((i_re, q_im, is_plain), (q_re, i_im, is_mirrored))
    ]

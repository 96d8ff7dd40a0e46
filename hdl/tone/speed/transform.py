"""The model's real FFT as a chain of butterflies, each with one delay line fed back.

Every stage carries N words a frame, in blocks that each belong to one bin. A block's sums keep its
bin k; its differences, conjugated, become bin `half` - k. Some bins so appear twice.
"""

from amaranth import Mux, Signal, Value
from amaranth.lib.memory import Memory

from ....model.fixed.spans import Span
from ....model.tone.fft.estimator import Fft
from ...pipeline import arithmetic as a
from ...pipeline.schedule import Schedule, Timed

# A longer delay goes in a memory.
LONGEST_IN_REGISTERS = 8


def transform(s: Schedule, fft: Fft, samples: Timed) -> tuple[Timed, Timed, list[int]]:
    """X[k] = sum of x[n] exp(-2 pi j k n / N) / N, by radix-2 single-path delay feedback (R2SDF).

    It takes a frame as N samples on consecutive clocks. It gives real and imaginary streams of N
    elements, and the bin of each element. Each stage halves, rounding down. The latency is N - 1
    clocks of delay lines, plus each stage's twiddle product and one register.
    """
    vector, bins = [samples, a.ZERO], [0]
    for stage in range(fft.stages):
        half, delay = 1 << stage, fft.frame >> (stage + 1)
        place = s.count(vector[0].start - 1, fft.frame)
        block = place.wired(lambda v, low=fft.stages - stage: v[low:], (0, half - 1))  # type: ignore[misc]
        turned = _turned(s, fft, vector, [bin_ * delay for bin_ in bins], block)
        time = max(component.start for component in [*vector, *turned])
        is_odd = s.count(time, fft.frame).value[fft.stages - 1 - stage]
        limit = fft.spectrum_limit
        vector = [
            _butterfly(s, even, odd, is_odd, time, delay, (-limit, limit), conjugate)
            for even, odd, conjugate in zip(vector, turned, (False, True), strict=True)
        ]
        bins = [new for bin_ in bins for new in (bin_, half - bin_)]
    return vector[0], vector[1], bins


def _turned(
    s: Schedule, fft: Fft, vector: list[Timed], turns: list[int], block: Timed
) -> list[Timed]:
    """Each element times its block's twiddle."""
    one, limit = 1 << fft.twiddle_bits, fft.spectrum_limit
    cosines = [fft.cosines[turn] for turn in turns]
    sines = [fft.cosines[fft.frame // 4 - turn] for turn in turns]
    between = set(cosines + sines) - {0, one}
    products = []
    # Where a twiddle is 1 or -j the bin is real, so the imaginary part never meets a factor of 1.
    for component, wrap in zip(vector, (2 * one, one), strict=True):
        tables = [[factor % wrap for factor in table] for table in (cosines, sines)]
        if len(between) > 1:
            factors = [a.lookup(s, table, block) for table in tables]
            products.append([a.times_fraction(s, component, f, fft.twiddle_bits) for f in factors])
        else:
            products.append(
                _chosen_products(
                    s, component, tables, max(between, default=0), fft.twiddle_bits, block
                )
            )
    (re_cos, re_sin), (im_cos, im_sin) = products
    turned = a.add(s, re_cos, im_sin), a.subtract(s, im_cos, re_sin)
    return [component.known_within(-limit, limit) for component in turned]


def _chosen_products(
    s: Schedule, component: Timed, tables: list[list[int]], factor: int, bits: int, block: Timed
) -> list[Timed]:
    """For early stages, whose factors are only 0, 1 and one other."""
    scaled = a.add(s, a.weighted_sum(s, [(factor, component)], bits - 1), 1).shifted(-1)
    products = []
    for table in tables:
        is_unity = a.lookup(s, [int(entry == 1 << bits) for entry in table], block)
        is_used = a.lookup(s, [int(entry != 0) for entry in table], block)
        chosen = a.select(s, is_unity, component, scaled if factor else component)
        products.append(a.select(s, is_used, chosen, 0))
    return products


def _butterfly(
    s: Schedule,
    raw: Timed,
    turned: Timed,
    is_odd: Value,
    time: int,
    delay: int,
    span: Span,
    conjugate: bool,
) -> Timed:
    if raw.span == turned.span == (0, 0):
        return a.ZERO
    entering, odd, result = s.register(span), s.at(turned, time), s.register(span)
    even = _delay_line(s, entering, delay)
    difference = odd - even if conjugate else even - odd
    s.m.d.comb += entering.eq(Mux(is_odd, difference.shift_right(1), s.at(raw, time)))
    s.m.d.sync += result.eq(Mux(is_odd, (even + odd).shift_right(1), even))
    return Timed(result, span, time + delay + 1, None)


def _delay_line(s: Schedule, entering: Signal, clocks: int) -> Value:
    """`clocks` is a power of two."""
    value: Value = entering
    if clocks > LONGEST_IN_REGISTERS:
        ring = Memory(shape=entering.shape(), depth=clocks, init=[], attrs={"no_rw_check": 1})
        s.m.submodules += ring
        write, read = ring.write_port(), ring.read_port()
        head, tail = Signal(range(clocks)), Signal(range(clocks), init=2)
        s.m.d.sync += [head.eq(head + 1), tail.eq(tail + 1)]
        s.m.d.comb += [
            write.addr.eq(head),
            write.data.eq(entering),
            write.en.eq(1),
            read.addr.eq(tail),
        ]
        value, clocks = read.data, 1
    return s.at(Timed(value, (0, 0), 0, None), clocks)

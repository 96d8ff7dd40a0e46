"""The model's real FFT as a chain of butterflies, each with one delay line fed back.

Every stage carries N words a frame, in blocks that each belong to one bin. A block's sums keep its
bin k; its differences, conjugated, become bin `half` - k. Some bins so appear twice.
"""

from amaranth import Mux, Value

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import Fft
from ...pipeline import arithmetic as a
from ...pipeline.booth import times_table
from ...pipeline.schedule import Schedule, Timed


def transform(s: Schedule, fft: Fft, samples: Timed) -> tuple[Timed, Timed, list[int]]:
    """X[k] = sum of x[n] exp(-2 pi j k n / N) / N, by radix-2 single-path delay feedback (R2SDF).

    It takes a frame as N samples on consecutive clocks. It gives real and imaginary streams of N
    elements, and the bin of each element. Each stage halves, rounding down. The latency is N - 1
    clocks of delay lines, plus each stage's twiddle product and one register.
    """
    vector, bins = [samples, a.ZERO], [0]
    for number in range(fft.stages):
        half, delay = 1 << number, fft.frame >> (number + 1)
        place = s.count(vector[0].start - 1, fft.frame)
        low = fft.stages - 1 - number
        half_block = place.wired(lambda v, low=low: v[low:], (0, 2 * half - 1))  # type: ignore[misc]
        # Each block's first half goes the same way with a twiddle of 1, and so needs no delay.
        turned = _turned(
            s, fft, vector, [n * bin_ * delay for bin_ in bins for n in (0, 1)], half_block
        )
        time = max(component.start for component in turned)
        is_odd, limit = s.count(time, fft.frame).value[low], fft.spectrum_limit
        vector = [
            _butterfly(s, component, is_odd, time, delay, limit, conjugate)
            for component, conjugate in zip(turned, (False, True), strict=True)
        ]
        bins = [new for bin_ in bins for new in (bin_, half - bin_)]
    return vector[0], vector[1], bins


@stage("twiddle")
def _turned(
    s: Schedule, fft: Fft, vector: list[Timed], turns: list[int], block: Timed
) -> list[Timed]:
    """Each element times its block's twiddle."""
    bits, limit = fft.twiddle_bits, fft.spectrum_limit
    cosines = [fft.cosines[turn] for turn in turns]
    sines = [fft.cosines[fft.frame // 4 - turn] for turn in turns]

    def times(component: Timed, factors: list[int]) -> Timed:
        return times_table(s, component, factors, block, 1 << bits - 1).shifted(-bits)

    def blanked(product: Timed, factors: list[int]) -> Timed:
        return a.select(s, a.lookup(s, [int(f != 0) for f in factors], block), product, 0)

    if vector[1].span == (0, 0):
        # Until the bins are complex, each twiddle is 1 or -j.
        is_turned, real = a.lookup(s, [int(sine != 0) for sine in sines], block), vector[0]
        span = (-limit, limit) if any(sines) else (0, 0)
        imaginary = s.apply(lambda turns, v: Mux(turns, -v, 0), span, is_turned, real)
        return [a.select(s, is_turned, 0, real), imaginary]
    products = []
    for component in vector:
        # In the early stages one product serves both, since they are equal unless one is 0.
        if all(0 in pair or pair[0] == pair[1] for pair in zip(cosines, sines, strict=True)):
            either = list(map(max, cosines, sines))
            product = times(component, either)
            products.append([blanked(product, table) for table in (cosines, sines)])
        else:
            products.append([times(component, table) for table in (cosines, sines)])
    (re_cos, re_sin), (im_cos, im_sin) = products
    turned = a.add(s, re_cos, im_sin), a.subtract(s, im_cos, re_sin)
    return [component.known_within(-limit, limit) for component in turned]


@stage("butterfly")
def _butterfly(
    s: Schedule, stream: Timed, is_odd: Value, time: int, delay: int, limit: int, conjugate: bool
) -> Timed:
    """The line holds a block's first half, and then its differences. All leave halved."""
    if stream.span == (0, 0):
        return a.ZERO
    entering, result = s.register((-2 * limit, 2 * limit)), s.register((-limit, limit))
    # The one inverter is then ahead of the sum, and each multiplexer shares its adder's LUTs.
    s.store_inverted(stream)
    latest, even = s.at(stream, time), s.delayed(entering, delay)
    difference = ~(even + ~latest) if conjugate else even - latest
    s.m.d.comb += entering.eq(Mux(is_odd, difference, latest))
    s.m.d.sync += result.eq(Mux(is_odd, even + latest, even).shift_right(1))
    return Timed(result, (-limit, limit), time + delay + 1, None)

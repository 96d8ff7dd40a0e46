"""The FFT reference at a sample every clock."""

from amaranth import Cat, Mux, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import AROUND_THE_PEAK, MAIN_LOBE_BINS, Fft
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed, shape_for
from .transform import transform


@stage("magnitude")
def measure(arrivals: Arrivals, fft: Fft) -> dict[str, Timed]:
    """As `Fft.measure`: transform -> reordering -> window -> CORDIC -> peak search.

    Every stage takes an element a clock, so frames may follow with no gap. The Hann window is (2
    X[k] - X[k-1] - X[k+1]) / 4, and magnitudes carry the CORDIC's gain of 1.647. The peak is known
    about a frame after the transform's first bin, plus a clock for each bin searched and the
    CORDIC's latency. Each answer's `start` is its exact time.
    """
    s, limit = arrivals.schedule, fft.spectrum_limit
    vector = _windowed_bins(s, fft, *transform(s, fft, arrivals.in_a_burst(1)))
    magnitudes = a.polar(s, fft.magnitudes, vector[0], vector[1], limit)[0]
    around = [magnitudes.skipping(step) for step in range(len(AROUND_THE_PEAK))]
    carried = [component.skipping(1) for component in vector if fft.phases]
    names = [*AROUND_THE_PEAK, *("real", "imaginary")[: len(carried)], "undertone"]
    if fft.sees_undertone:
        carried.append(
            _highest_so_far(s, around[1], fft.bins[1] - fft.bins[0] + 1 - MAIN_LOBE_BINS).skipping(
                -MAIN_LOBE_BINS
            )
        )
    peak, found = _search(s, fft, around + carried)
    named = zip(names, found, strict=False)
    return {"position": peak.shifted(fft.fraction_bits), **dict(named)}


@stage("window")
def _windowed_bins(s: Schedule, fft: Fft, real: Timed, imag: Timed, bins: list[int]) -> list[Timed]:
    """Streams of the bins from one below the first candidate to one above the last."""
    reach = 2 if fft.window == "hann" else 1
    # Bins past either end feed only the windowed end bins, which are never used.
    wanted = [
        min(max(k, 0), fft.frame // 2) for k in range(fft.bins[0] - reach, fft.bins[1] + reach + 1)
    ]
    sources = [k or int(fft.dc_removal == "windowed mean") for k in wanted]
    vector, place = _reordered(s, [real, imag], bins, sources)
    if fft.dc_removal != "none":
        is_not_dc = a.lookup(s, [int(k != 0) for k in wanted], place)
        vector[1] = a.select(s, is_not_dc, vector[1], 0)
        if fft.dc_removal == "mean":
            vector[0] = a.select(s, is_not_dc, vector[0], 0)
    if fft.window == "none":
        return vector
    return [_second_difference(s, component).shifted(-2) for component in vector]


def _second_difference(s: Schedule, bins: Timed) -> Timed:
    """2 X[k] - X[k-1] - X[k+1], in two subtractions."""
    rises = a.subtract(s, bins.skipping(1), bins)
    # With its operands complemented, the later one is again the one that is added.
    flipped = rises.wired(lambda v: ~v, (~rises.span[1], ~rises.span[0]))
    if rises.register:
        rises.register.store_inverted()
    return a.subtract(s, flipped.skipping(1), flipped)


def _reordered(
    s: Schedule, vector: list[Timed], bins: list[int], wanted: list[int]
) -> tuple[list[Timed], Timed]:
    """One frame's bins are read from one bank while the next frame's fill the other."""
    lowest, time = min(wanted), vector[0].start
    # Slot 0 takes the bins that nothing wants.
    slots = [k - lowest + 1 if lowest <= k <= max(wanted) else 0 for k in bins]
    layout = data.ArrayLayout(shape_for(vector[0].span), 2)
    store = Memory(shape=layout, depth=2 * (max(slots) + 1), init=[], attrs={"no_rw_check": 1})
    s.m.submodules += store
    write = store.write_port()
    read = store.read_port()
    bank = Signal()
    with s.m.If(s.tick(time + len(bins) - 1)):
        s.m.d.sync += bank.eq(~bank)
    place = s.count(time + len(bins) - 1, len(wanted))
    # A table answers within two clocks.
    writing = a.lookup(s, slots, s.count(time - 2, len(bins)))
    reading = a.lookup(s, [k - lowest + 1 for k in wanted], place)
    s.m.d.comb += [
        write.addr.eq(Cat(bank, s.at(writing, time))),
        write.data.eq(Cat(s.at(component, time) for component in vector)),
        write.en.eq(s.during(time, len(bins))),
        read.addr.eq(Cat(~bank, reading.value)),
    ]
    return [Timed(read.data[n], vector[0].span, reading.start + 1, None) for n in range(2)], place


def _highest_so_far(s: Schedule, magnitudes: Timed, count: int) -> Timed:
    """Of the stream's first `count` elements. It is 0 for a main lobe's width before it starts."""
    highest, value = s.register(magnitudes.span), magnitudes.value
    counted = s.during(magnitudes.start, count)
    s.m.d.sync += highest.eq(Mux(counted, Mux(value > highest, value, highest), 0))
    return Timed(highest, magnitudes.span, magnitudes.start + 1, None)


@stage("peak search")
def _search(s: Schedule, fft: Fft, streams: list[Timed]) -> tuple[Timed, list[Timed]]:
    """The bin at which the second stream is greatest, and every stream's element there."""
    first, last = fft.bins
    time, length = max(stream.start for stream in streams), last - first + 1
    streams = [*streams, s.count(time, length)]
    best = [s.register(stream.span) for stream in streams]
    # The comparison keeps its own copy, complemented and chosen by logic rather than by an
    # enable, since this loop must close in one clock.
    under = s.register((~streams[1].span[1], 0))
    wins = Signal(reset_less=True)
    candidate = s.at(streams[1], time)
    beats = ~(candidate + under)[-1]
    higher = under ^ ((under ^ ~Cat(candidate, 0).as_signed()) & Cat(beats).as_signed())
    s.m.d.sync += under.eq(Mux(s.tick(time - 1), 0, higher))
    s.m.d.sync += wins.eq(beats & s.during(time, length))
    with s.m.If(wins):
        s.m.d.sync += [
            kept.eq(s.at(stream, time + 1)) for kept, stream in zip(best, streams, strict=True)
        ]
    *found, index = (
        Timed(kept, stream.span, time + length + 1, time + s.interval + 2)
        for kept, stream in zip(best, streams, strict=True)
    )
    return a.add(s, index.known_within(0, length - 1), first), found

"""The FFT's measurement as logic of its own: a transform, and a search of its bins."""

from collections.abc import Sequence

from amaranth import Cat, Mux, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import AROUND_THE_PEAK, MAIN_LOBE_BINS, Fft
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Fabric, Schedule, Timed, shape_for
from . import in_place
from .transform import transform


def measure(arrivals: Arrivals, fft: Fft) -> dict[str, Timed]:
    """`Fft.measure` by a chain of butterflies, so that frames may follow with no gap."""
    s = arrivals.schedule
    return _peak(s, fft, _in_order(s, fft, *transform(s, fft, arrivals.in_a_burst(1))))


def measure_in_place(s: Schedule, rails: Sequence[Timed], fft: Fft) -> dict[str, Timed]:
    """The same by one butterfly, for frames that are `clocks_in_place` apart."""
    return _peak(s, fft, in_place.transform(s, fft, rails, _wanted_bins(fft)))


def clocks_in_place(fft: Fft, fabric: Fabric) -> int:
    return in_place.transform_clocks(fft, fabric, len(_wanted_bins(fft)))


def _wanted_bins(fft: Fft) -> range:
    """The candidates, with their neighbours and what the window takes in."""
    reach = 2 if fft.window == "hann" else 1
    return range(fft.bins[0] - reach, fft.bins[1] + reach + 1)


@stage("magnitude")
def _peak(s: Schedule, fft: Fft, vector: list[Timed]) -> dict[str, Timed]:
    """window -> CORDIC -> peak search, on streams of the wanted bins.

    The Hann window is (2 X[k] - X[k-1] - X[k+1]) / 4, and magnitudes carry the CORDIC's gain of
    1.647. Each answer's `start` is its exact time.
    """
    limit = fft.spectrum_limit
    if fft.window == "hann":
        vector = [_second_difference(s, component).shifted(-2) for component in vector]
    magnitudes = a.polar(s, fft.magnitudes, vector[0], vector[1], limit)[0]
    around = [magnitudes.skipping(step) for step in range(len(AROUND_THE_PEAK))]
    carried = [component.skipping(1) for component in vector if fft.phases]
    peak, found, wins = _search(s, fft, around + carried)
    measured = dict(zip([*AROUND_THE_PEAK, "real", "imaginary"], found, strict=False))
    if fft.sides:
        measured |= _beside_the_peak(s, fft, around[1], wins)
    return measured | {"position": peak.shifted(fft.fraction_bits)}


def _in_order(s: Schedule, fft: Fft, real: Timed, imag: Timed, bins: list[int]) -> list[Timed]:
    # Bins past either end feed only the windowed end bins, which are never used.
    wanted = [min(max(k, 0), fft.frame // 2) for k in _wanted_bins(fft)]
    sources = [k or int(fft.dc_removal == "windowed mean") for k in wanted]
    vector, place = _reordered(s, [real, imag], bins, sources)
    if fft.dc_removal != "none":
        is_not_dc = a.lookup(s, [int(k != 0) for k in wanted], place)
        vector[1] = a.select(s, is_not_dc, vector[1], 0)
        if fft.dc_removal == "mean":
            vector[0] = a.select(s, is_not_dc, vector[0], 0)
    return vector


@stage("window")
def _second_difference(s: Schedule, bins: Timed) -> Timed:
    """2 X[k] - X[k-1] - X[k+1], in two subtractions."""
    rises = a.subtract(s, bins.skipping(1), bins)
    if not s.fabric.is_ice40:
        return a.subtract(s, rises, rises.skipping(1))
    # With its operands complemented, the later one is again the one that is added.
    flipped = rises.wired(lambda v: ~v, (~rises.span[1], ~rises.span[0]))
    s.store_inverted(rises)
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


@stage("peak search")
def _beside_the_peak(s: Schedule, fft: Fft, magnitudes: Timed, wins: Timed) -> dict[str, Timed]:
    """The greatest magnitude on each side of the peak's main lobe, and its place."""
    m, length, time, lag = s.m, fft.bins[1] - fft.bins[0] + 1, wins.start, MAIN_LOBE_BINS - 1
    index = s.count(time, length)
    so_far, lower, upper = ([s.register(one.span) for one in (magnitudes, index)] for _ in range(3))
    earlier, later = s.at(magnitudes, time + lag), s.at(magnitudes, time)
    with m.If(~s.during(time + lag, length - MAIN_LOBE_BINS)):
        m.d.sync += so_far[0].eq(0)
    with m.Elif(earlier > so_far[0]):
        m.d.sync += [so_far[0].eq(earlier), so_far[1].eq(index.value)]
    is_near = Cat(s.at(wins, time + n) for n in range(1, MAIN_LOBE_BINS)).any()
    with m.If(wins.value):
        m.d.sync += [Cat(lower).eq(Cat(so_far)), upper[0].eq(0)]
    with m.Elif(s.during(time, length) & ~is_near & (later > upper[0])):
        m.d.sync += [upper[0].eq(later), upper[1].eq(index.value)]
    found, times = dict[str, Timed](), (time + length, time + s.interval + 1)
    for side in fft.sides:
        (height, place), first = (upper, 0) if side == "upper" else (lower, -lag)
        found[side] = Timed(height, magnitudes.span, *times)
        if fft.places_them:
            bin_ = a.add(s, Timed(place, (0, length - 1), *times), fft.bins[0] + first)
            found[f"{side}_place"] = bin_.shifted(fft.fraction_bits)
    return found


@stage("peak search")
def _search(s: Schedule, fft: Fft, streams: list[Timed]) -> tuple[Timed, list[Timed], Timed]:
    """The bin at which the second stream is greatest, and every stream's element there.

    It also gives a stream that is 1 for each element that beats all before it.
    """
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
    peak = a.add(s, index.known_within(0, length - 1), first)
    return peak, found, Timed(wins, (0, 1), time + 1, None)

"""The FFT reference at a sample every clock."""

from amaranth import Cat, Mux, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory

from ....model.tone.decimator import CicDecimator
from ....model.tone.fft.estimator import Fft
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed, shape_for
from .estimate import FrameEstimate
from .transform import transform


def estimate(arrivals: Arrivals, decimator: CicDecimator, fft: Fft) -> FrameEstimate:
    s, limit = arrivals.schedule, fft.spectrum_limit
    parts = _windowed_bins(s, fft, *transform(s, fft, arrivals.in_a_burst(1)))
    magnitudes = a.polar(s, fft.magnitudes, parts[0], parts[1], limit)[0]
    around = [magnitudes.skipping(step) for step in range(3)]
    carried = [part.skipping(1) for part in parts if fft.phases]
    peak, (below, centre, above, *at_peak) = _search(s, fft, around + carried)

    frequency, phase = peak.shifted(fft.fraction_bits), None
    if fft.interpolation != "peak":
        frequency = a.add(s, frequency, _offset(s, fft, peak, [below, centre, above]))
    if fft.phases:
        to_centre = a.weighted_sum(s, [(fft.twice_centre, peak)], fft.stages + 1 - fft.phase_bits)
        phase = a.add(s, a.polar(s, fft.phases, at_peak[0], at_peak[1], limit)[1], to_centre)
    return FrameEstimate(frequency, centre, phase)


def _windowed_bins(s: Schedule, fft: Fft, real: Timed, imag: Timed, bins: list[int]) -> list[Timed]:
    """Streams of the bins from one below the first candidate to one above the last."""
    reach = 2 if fft.window == "hann" else 1
    # Bins past either end feed only the windowed end bins, which are never used.
    wanted = [
        min(max(k, 0), fft.frame // 2) for k in range(fft.bins[0] - reach, fft.bins[1] + reach + 1)
    ]
    sources = [k or int(fft.dc_removal == "windowed mean") for k in wanted]
    parts, place = _reordered(s, [real, imag], bins, sources)
    if fft.dc_removal != "none":
        is_not_dc = a.lookup(s, [int(k != 0) for k in wanted], place)
        parts[1] = a.select(s, is_not_dc, parts[1], 0)
        if fft.dc_removal == "mean":
            parts[0] = a.select(s, is_not_dc, parts[0], 0)
    if fft.window == "none":
        return parts
    taps = ([(tap, part.skipping(n)) for n, tap in enumerate((-1, 2, -1))] for part in parts)
    return [a.weighted_sum(s, terms, 2) for terms in taps]


def _reordered(
    s: Schedule, parts: list[Timed], bins: list[int], wanted: list[int]
) -> tuple[list[Timed], Timed]:
    """One frame's bins are read from one bank while the next frame's fill the other."""
    lowest, time = min(wanted), parts[0].start
    # Slot 0 takes the bins that nothing wants.
    slots = [k - lowest + 1 if lowest <= k <= max(wanted) else 0 for k in bins]
    layout = data.ArrayLayout(shape_for(parts[0].span), 2)
    store = Memory(shape=layout, depth=2 * (max(slots) + 1), init=[], attrs={"no_rw_check": 1})
    s.m.submodules += store
    write, read, bank = store.write_port(), store.read_port(), Signal()
    with s.m.If(s.tick(time + len(bins) - 1)):
        s.m.d.sync += bank.eq(~bank)
    place = s.count(time + len(bins) - 1, len(wanted))
    # A table answers within two clocks.
    writing = a.lookup(s, slots, s.count(time - 2, len(bins)))
    reading = a.lookup(s, [k - lowest + 1 for k in wanted], place)
    s.m.d.comb += [
        write.addr.eq(Cat(bank, s.at(writing, time))),
        write.data.eq(Cat(s.at(part, time) for part in parts)),
        write.en.eq(s.during(time, len(bins))),
        read.addr.eq(Cat(~bank, reading.value)),
    ]
    return [Timed(read.data[n], parts[0].span, reading.start + 1, None) for n in range(2)], place


def _search(s: Schedule, fft: Fft, streams: list[Timed]) -> tuple[Timed, list[Timed]]:
    """The bin at which the second stream is greatest, and every stream's element there."""
    first, last = fft.bins
    time, length = max(stream.start for stream in streams), last - first + 1
    streams = [*streams, s.count(time, length)]
    best = [s.register(stream.span) for stream in streams]
    # The comparison keeps its own copy, complemented and chosen by logic rather than by an
    # enable, since this loop must close in one clock.
    under, wins = s.register((~streams[1].span[1], 0)), Signal(reset_less=True)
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


def _offset(s: Schedule, fft: Fft, peak: Timed, around: list[Timed]) -> Timed:
    if fft.window == "hann":
        at_edge = a.less(s, peak, 2), a.less(s, fft.frame // 2 - 2, peak)
        for is_there, side in zip(at_edge, (0, 2), strict=True):
            implied = a.clip(s, a.subtract(s, around[1], around[2 - side]), 0, None)
            around[side] = a.select(s, is_there, implied, around[side])
    numerator, denominator = (
        a.weighted_sum(s, zip(t, around, strict=True)) for t in fft.offset_taps
    )
    size = a.proper_fraction(
        s, a.fold(s, numerator), a.clip(s, denominator, 0, None), fft.fraction_bits
    )
    return a.unfold(s, numerator.negative, size)

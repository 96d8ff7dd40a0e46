"""The FFT reference as a sequencer program: window, magnitudes, peak search, interpolation."""

from collections.abc import Iterator
from typing import NamedTuple

from ....model.tone.decimator import CicDecimator
from ....model.tone.fft.estimator import Fft
from ...sequencer import Assembler, Cell
from ...sequencer.routines import at_least, polar, proper_fraction, weighted_sum
from .real_fft import RealFft
from .routine import FrameEstimate, Routine


class Peak(NamedTuple):
    position: Cell
    """The peak's bin, in the unit of the result."""
    around: list[Cell]
    """Magnitudes below, at and above it."""
    parts: list[Cell]
    """Its real and imaginary part, if its phase is wanted."""


class FftRoutine(Routine):
    def __init__(self, p: Assembler, decimator: CicDecimator, fft: Fft) -> None:
        self._p, self._fft = p, fft
        self._transform = RealFft(p, fft)

    def take_frame(self) -> None:
        self._transform.take_frame()

    def samples(self) -> Iterator[Cell]:
        return self._transform.samples()

    def estimate(self) -> FrameEstimate:
        p, fft, words = self._p, self._fft, self._transform.words
        self._transform.transform()
        if fft.dc_removal != "none":
            p.load(words[1] if fft.dc_removal == "windowed mean" else 0).store(words[0])
        peak = _search(p, fft, words)
        frequency, phase = peak.position, None
        if fft.interpolation != "peak":
            frequency = _offset(p, fft, peak).add(peak.position).keep()
        if fft.phases:
            angle = polar(p, fft.phases, peak.parts[0], peak.parts[1], fft.spectrum_limit)[1]
            shift = fft.result_bits + 1 - fft.phase_bits
            phase = weighted_sum(p, [(fft.twice_centre, peak.position)], shift).add(angle).keep()
        return FrameEstimate(frequency, peak.around[1], phase)


def _search(p: Assembler, fft: Fft, words: Cell) -> Peak:
    first, last = fft.bins
    one_bin = 1 << fft.fraction_bits
    bins = _Bins(p, fft, words, start=first - 1)
    # A magnitude is a candidate one pass after it is computed, once its upper neighbour is known.
    candidate = p.variable((first - 2) * one_bin, (last + 1) * one_bin)
    best_position = p.variable(first * one_bin, last * one_bin)
    p.load(candidate.low).store(candidate)
    span = (0, fft.magnitudes.limit(fft.spectrum_limit))
    recent = [p.variable(*span) for _ in range(3)]
    best = [p.variable(*span), p.variable(-1, span[1]), p.variable(*span)]
    parts = [p.variable(*words.span) for _ in range(2 if fft.phases else 0)]
    best_parts = [p.variable(*words.span) for _ in parts]
    p.load(-1).store(best[1])
    with p.repeat_while_negative():
        _slide(p, recent)
        latest = bins.next()
        polar(p, fft.magnitudes, latest[0], latest[1], fft.spectrum_limit)
        p.store(recent[2])
        p.load(candidate).subtract(best_position.low)
        with p.unless_negative():
            p.load(best[1]).subtract(recent[1]).fold()
            kept = [best_position, *best, *best_parts]
            searched = candidate.known_within(*best_position.span)
            for source, target in zip([searched, *recent, *parts], kept, strict=True):
                p.load(source).store_if_folded(target)
        for source, target in zip(latest, parts, strict=False):
            p.load(source).store(target)
        p.load(candidate).add(one_bin).store_known(candidate).subtract(candidate.high)
    return Peak(best_position, [cell.known_within(*span) for cell in best], best_parts)


def _slide(p: Assembler, cells: list[Cell]) -> None:
    p.load(cells[1]).store(cells[0])
    p.load(cells[2]).store(cells[1])


class _Bins:
    """Reads windowed bins in order, from `start`."""

    def __init__(self, p: Assembler, fft: Fft, words: Cell, start: int) -> None:
        self._p, self._fft, self._words = p, fft, words
        self._hann = fft.window == "hann"
        self._parts = [[p.variable(*words.span) for _ in range(3)] for _ in range(2)]
        self._pointers = [p.variable(0, fft.frame), p.variable(0, fft.frame)]
        if self._hann:
            # Bin -1 stands in as bin 0: it feeds only windowed bin 0, which is never used.
            for slot, bin_ in ((1, max(start - 1, 0)), (2, start)):
                p.load(words[bin_]).store(self._parts[0][slot])
                p.load(words[fft.frame - bin_]).store(self._parts[1][slot])
        p.load(start + self._hann).store(self._pointers[0])
        p.load(fft.frame - start - self._hann).store(self._pointers[1])

    def next(self) -> list[Cell]:
        p, nyquist = self._p, self._fft.frame // 2
        if self._fft.bins[1] + 1 + self._hann >= nyquist:
            p.load(nyquist - 1).subtract(self._pointers[0]).fold()
        for part, pointer, step in zip(self._parts, self._pointers, (1, -1), strict=True):
            if self._hann:
                _slide(p, part)
            p.load(self._words.via(pointer)).store(part[2])
            p.load(pointer).add(step).store_known(pointer)
        if self._fft.bins[1] + 1 + self._hann >= nyquist:
            # Nyquist has no imaginary part, and the word in its place is the real one.
            p.load(0).store_if_folded(self._parts[1][2])
        if not self._hann:
            return [part[2] for part in self._parts]
        taps = (-1, 2, -1)
        return [weighted_sum(p, zip(taps, part, strict=True), 2).keep() for part in self._parts]


def _offset(p: Assembler, fft: Fft, peak: Peak) -> Assembler:
    if fft.window == "hann":
        _imply_edge_neighbours(p, fft, peak)
    above_line, below_line = (zip(taps, peak.around, strict=True) for taps in fft.offset_taps)
    denominator = at_least(weighted_sum(p, below_line), 0).keep()
    numerator = weighted_sum(p, above_line).keep()
    size = p.magnitude().keep()
    quotient = proper_fraction(p, size, denominator, fft.fraction_bits).keep()
    return p.load(numerator).fold().load(quotient).unfold()


def _imply_edge_neighbours(p: Assembler, fft: Fft, peak: Peak) -> None:
    below, centre, above = peak.around
    one_bin, top = 1 << fft.fraction_bits, fft.frame // 2 - 1
    if fft.bins[0] == 1:
        p.load(peak.position).subtract(2 * one_bin).fold()
        p.load(centre).subtract(above).rectify().store_if_folded(below)
    if fft.bins[1] == top:
        p.load(peak.position).subtract(top * one_bin).complement().fold()
        p.load(centre).subtract(below).rectify().store_if_folded(above)

"""The FFT reference as a sequencer program: window, magnitudes and peak search."""

from collections.abc import Iterator

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import AROUND_THE_PEAK, MAIN_LOBE_BINS, Fft
from ...sequencer import Assembler, Cell
from ...sequencer.backend import FrameSource
from ...sequencer.routines import at_least, polar, weighted_sum
from .real_fft import RealFft


class FftRoutine(FrameSource):
    """`Fft.measure` as steps of one clock each: the coarse search of an interpolated DFT.

    It transforms the frame in place, then makes one pass over the band's bins. A Hann window is
    applied there, as (2 X[k] - X[k-1] - X[k+1]) / 4, and a CORDIC gives each magnitude, times
    1.647. It keeps the peak's position, its magnitude and its neighbours', and its vector if phase
    is wanted. The steps are those of `RealFft`, and a CORDIC's for each bin.
    """

    def __init__(self, p: Assembler, fft: Fft, is_given: bool = False) -> None:
        """If the transform `is_given`, the program takes it from a `SerialFft`."""
        self._p, self._fft, self._is_given = p, fft, is_given
        self._transform = RealFft(p, fft, is_given)

    def take_frame(self) -> None:
        if not self._is_given:
            self._transform.take_frame()

    def arrivals(self) -> list[Cell]:
        return self._transform.arrivals()

    def samples(self) -> Iterator[list[Cell]]:
        return self._transform.samples()

    def slot(self, place: Cell) -> list[Cell]:
        return self._transform.slot(place)

    def measure(self) -> dict[str, Cell]:
        p, fft, words = self._p, self._fft, self._transform.words
        (self._transform.take_spectra if self._is_given else self._transform.transform)()
        if fft.dc_removal != "none":
            p.load(words[1] if fft.dc_removal == "windowed mean" else 0).store(words[0])
            if fft.is_complex:
                p.store(words[fft.frame])
        return _search(p, fft, words)


@stage("peak search")
def _search(p: Assembler, fft: Fft, words: Cell) -> dict[str, Cell]:
    first, last = fft.bins
    one_bin = 1 << fft.fraction_bits
    bins = (_ComplexBins if fft.is_complex else _Bins)(p, fft, words, start=first - 1)
    # A magnitude is a candidate one pass after it is computed, once its upper neighbour is known.
    candidate = p.variable((first - 2) * one_bin, (last + 1) * one_bin)
    best_position = p.variable(first * one_bin, last * one_bin)
    p.load(candidate.low).store(candidate)
    span = (0, fft.magnitudes.limit(fft.spectrum_limit))
    recent = [p.variable(*span) for _ in range(3)]
    best = [p.variable(*span), p.variable(-1, span[1]), p.variable(*span)]
    vector = [p.variable(*words.span) for _ in range(2 if fft.phases else 0)]
    best_vector = [p.variable(*words.span) for _ in vector]
    p.load(-1).store(best[1])
    beside = _Beside(p, fft, best[1].known_within(*span), best_position)
    with p.repeat_while_negative(last - first + 3):
        _slide(p, recent)
        latest = bins.next()
        polar(p, fft.magnitudes, latest[0], latest[1], fft.spectrum_limit)
        p.store(recent[2])
        p.load(candidate).subtract(best_position.low)
        with p.unless_negative():
            p.load(best[1]).subtract(recent[1]).fold()
            kept = [best_position, *best, *best_vector]
            searched = candidate.known_within(*best_position.span)
            for source, target in zip([searched, *recent, *vector], kept, strict=True):
                p.load(source).store_if_folded(target)
            beside.update(recent[1], searched)
        for source, target in zip(latest, vector, strict=False):
            p.load(source).store(target)
        p.load(candidate).add(one_bin).store_known(candidate).subtract(candidate.high)
    names = ("position", *AROUND_THE_PEAK, "real", "imaginary")
    measured = dict(zip(names, [best_position, *best, *best_vector], strict=False))
    return measured | beside.found


class _Beside:
    """Keeps the strongest bin on each side of the peak's main lobe, as the peak moves up."""

    def __init__(self, p: Assembler, fft: Fft, peak: Cell, position: Cell) -> None:
        self._p, self._fft, self._best = p, fft, [peak, position][: 1 + fft.places_them]
        self._sides = {side: self._empty() for side in fft.sides}
        # The peak so far, as it was three, two and one candidates ago.
        self._earlier = [self._empty() for _ in range(MAIN_LOBE_BINS if fft.sides else 0)]
        self._position = position

    def _empty(self) -> list[Cell]:
        cells = [self._p.variable(*cell.span) for cell in self._best]
        for cell in cells:
            self._p.load(cell.low).store(cell)
        return cells

    @property
    def found(self) -> dict[str, Cell]:
        return {
            name: cell
            for side, cells in self._sides.items()
            for name, cell in zip((side, f"{side}_place"), cells, strict=False)
        }

    def update(self, magnitude: Cell, place: Cell) -> None:
        """With a candidate. The last `fold` must have been of whether it beat the peak."""
        p, upper = self._p, self._sides.get("upper")
        if upper:
            p.load(0).store_if_folded(upper[0])
        for n, cell in enumerate(self._sides.get("lower", ())):
            earlier = [cells[n] for cells in self._earlier]
            p.load(earlier[0]).store_if_folded(cell)
            _slide(p, earlier)
            p.load(self._best[n]).store(earlier[-1])
        if upper:
            gain = p.load(upper[0]).subtract(magnitude).keep()
            lobe = (MAIN_LOBE_BINS << self._fft.fraction_bits) - 1
            at_least(p.load(self._position).subtract(place).add(lobe), gain).fold()
            for source, target in zip((magnitude, place), upper, strict=False):
                p.load(source).store_if_folded(target)


def _slide(p: Assembler, cells: list[Cell]) -> None:
    p.load(cells[1]).store(cells[0])
    p.load(cells[2]).store(cells[1])


class _Bins:
    """Reads windowed bins in order, from `start`."""

    def __init__(self, p: Assembler, fft: Fft, words: Cell, start: int) -> None:
        self._p, self._fft, self._words = p, fft, words
        self._hann = fft.window == "hann"
        self._vectors = [[p.variable(*words.span) for _ in range(3)] for _ in range(2)]
        self._pointers = [p.variable(0, fft.frame << fft.is_complex) for _ in range(2)]
        self._start(start)

    def _start(self, start: int) -> None:
        p, fft, words = self._p, self._fft, self._words
        if self._hann:
            # Bin -1 stands in as bin 0: it feeds only windowed bin 0, which is never used.
            for slot, bin_ in ((1, max(start - 1, 0)), (2, start)):
                p.load(words[bin_]).store(self._vectors[0][slot])
                p.load(words[fft.frame - bin_]).store(self._vectors[1][slot])
        p.load(start + self._hann).store(self._pointers[0])
        p.load(fft.frame - start - self._hann).store(self._pointers[1])

    def _read(self) -> None:
        p, nyquist = self._p, self._fft.frame // 2
        if self._fft.bins[1] + 1 + self._hann >= nyquist:
            p.load(nyquist - 1).subtract(self._pointers[0]).fold()
        for recent_bins, pointer, step in zip(self._vectors, self._pointers, (1, -1), strict=True):
            if self._hann:
                _slide(p, recent_bins)
            p.load(self._words.via(pointer)).store(recent_bins[2])
            p.load(pointer).add(step).store_known(pointer)
        if self._fft.bins[1] + 1 + self._hann >= nyquist:
            # Nyquist has no imaginary part, and the word in its place is the real one.
            p.load(0).store_if_folded(self._vectors[1][2])

    def next(self) -> list[Cell]:
        p = self._p
        self._read()
        if not self._hann:
            return [recent_bins[2] for recent_bins in self._vectors]
        taps = (-1, 2, -1)
        return [
            weighted_sum(p, zip(taps, recent_bins, strict=True), 2).keep()
            for recent_bins in self._vectors
        ]


class _ComplexBins(_Bins):
    """The same from a whole spectrum, whose last bin is followed by its first."""

    def _start(self, start: int) -> None:
        p, size = self._p, self._fft.frame
        for slot, bin_ in ((1, start - 1), (2, start)) if self._hann else ():
            for part, recent_bins in enumerate(self._vectors):
                p.load(self._words[bin_ % size + part * size]).store(recent_bins[slot])
        p.load((start + self._hann) % size).store(self._pointers[0])

    def _read(self) -> None:
        p, size, real = self._p, self._fft.frame, self._pointers[0]
        p.load(real).add(size).store_known(self._pointers[1])
        for recent_bins, pointer in zip(self._vectors, self._pointers, strict=True):
            if self._hann:
                _slide(p, recent_bins)
            p.load(self._words.via(pointer)).store(recent_bins[2])
        p.load(real).add(1).store_known(real).subtract(size).complement().fold()
        p.store_if_folded(real)

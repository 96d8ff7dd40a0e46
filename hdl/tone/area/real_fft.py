"""A radix-2 FFT of real samples, in place, as a sequencer program.

The spectrum of L real samples fills L words: bin k's real part at k, its imaginary part at L - k.
A stage joins two spectra of `half` words into one, and each butterfly stays within four words.
Each stage halves, so no word outgrows `Fft.spectrum_limit`.
"""

from collections.abc import Iterator

from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import Fft
from ...sequencer import Assembler, Cell
from ...sequencer.steps import Mode


class RealFft:
    """X[k] = sum of x[n] exp(-2 pi j k n / N) / N, by decimation in time (Cooley–Tukey).

    Samples are stored at bit-reversed addresses, and `words` ends as the spectrum in halfcomplex
    order. Each halving rounds down. The time is nearly all in about N (log2(N) - 3) / 4
    butterflies, each with four serial multiplications by a twiddle of `twiddle_bits`. I/Q is two
    such transforms side by side, which are then joined.
    """

    def __init__(self, p: Assembler, fft: Fft, is_given: bool = False) -> None:
        self._p, self._fft = p, fft
        limit, self._size = fft.spectrum_limit, fft.frame << fft.is_complex
        # The spare word is never written: it is bin 0's imaginary part.
        self.words = p.bit_reversible_array(-limit, limit, fft.stages + fft.is_complex, spare=1)
        # Only cosine 0 needs a bit more than the rest, and no butterfly reads it.
        self._cosines = self.words if is_given else p.table((0, *fft.cosines[1:]))
        self._half, self._length, self._stride = (p.variable(0, fft.frame) for _ in range(3))
        # A pointer ends its loop less than one block beyond the last word.
        self._pointers = [p.variable(0, 2 * self._size) for _ in range(4)]

    def take_frame(self) -> None:
        for rails in self.samples():
            for rail in rails:
                self._p.take(rail)

    def arrivals(self) -> list[Cell]:
        bits = self._size.bit_length() - 1
        return [self.words[int(f"{n:0{bits}b}"[::-1], 2)] for n in range(self._size)]

    def samples(self) -> Iterator[list[Cell]]:
        """One sample, which stands for each in turn in the loop written around it."""
        with self._p.repeat(self._fft.frame) as counter:
            # The count's low bits run from 0 up, and only those are reversed.
            yield self.slot(counter)

    def slot(self, place: Cell) -> list[Cell]:
        """For the sample whose number is the low bits of `place`."""
        p, limit, places = self._p, self._fft.sample_limit, [place]
        if self._fft.is_complex:
            # Interleaved and then reversed, I fills the first half and Q the second.
            places = [p.load(place).add(place).keep(), p.add(1).keep()]
        return [self.words.via(at, Mode.REVERSED).known_within(-limit, limit) for at in places]

    @stage("FFT")
    def transform(self) -> None:
        p, size = self._p, self._fft.frame
        p.load(1).store(self._half)
        p.load(size // 2).store(self._stride)
        with p.repeat_while_negative(self._fft.stages):
            p.load(self._half).add(self._half).store_known(self._length)
            self._end_bins()
            p.load(self._half).subtract(2)
            with p.unless_negative():
                self._middle_bins()
            p.load(self._half).subtract(4)
            with p.unless_negative():
                self._inner_bins()
            p.load(self._stride).halve().store(self._stride)
            p.load(self._length).store(self._half).subtract(size)
        if self._fft.is_complex:
            self._join()

    @stage("FFT")
    def take_spectra(self) -> None:
        """In place of `transform`. Each comes as bins 0 and N / 2, and then as its complex bins."""
        p, size, (rising, falling) = self._p, self._fft.frame, self._pointers[:2]
        for start in range(0, self._size, size):
            p.take(self.words[start]).take(self.words[start + size // 2])
            with p.repeat(size // 2 - 1) as counter:
                p.load(counter).add(start + size // 2).store(rising)
                p.load(start + size // 2).subtract(counter).store(falling)
                p.take(self.words.via(rising)).take(self.words.via(falling))
        if self._fft.is_complex:
            self._join()

    def _join(self) -> None:
        """From the spectra of I and of Q to that of I + jQ: its real parts, then its imaginary."""
        p, size = self._p, self._fft.frame
        with p.repeat(size // 2 - 1) as counter:
            # Bin k's real part and its imaginary part, for I and then for Q.
            for rail, (rising, falling) in enumerate([self._pointers[:2], self._pointers[2:]]):
                p.load(counter).add(size // 2 + rail * size).store(rising)
                p.load(size // 2 + rail * size).subtract(counter).store(falling)
            i_re, i_im, q_re, q_im = map(self.words.via, self._pointers)
            saved = p.load(i_im).keep()
            p.load(i_re).add(q_im).store_known(i_im)
            p.load(i_re).subtract(q_im).store_known(i_re)
            p.load(q_re).subtract(saved).store_known(q_im)
            p.load(q_re).add(saved).store_known(q_re)

    def _end_bins(self) -> None:
        p = self._p
        first, second = self._pointers[:2]
        even, odd = self.words.via(first), self.words.via(second)
        p.load(0).store(first)
        with p.repeat_while_negative(self._blocks_from(1) / self._fft.stages):
            p.load(first).add(self._half).store_known(second)
            saved = p.load(odd).keep()
            p.load(even).subtract(saved).halve().store(odd)
            p.load(even).add(saved).halve().store(even)
            self._next_block(first)

    def _middle_bins(self) -> None:
        """The twiddle is -j, so the odd half's real bin becomes the imaginary part."""
        p = self._p
        first, second = self._pointers[:2]
        even, odd = self.words.via(first), self.words.via(second)
        p.load(self._half).halve().store(first)
        with p.repeat_while_negative(self._blocks_from(2) / self._fft.stages):
            p.load(first).add(self._half).store_known(second)
            p.load(even).halve().store(even)
            p.load(0).subtract(odd).halve().store(odd)
            self._next_block(first)

    def _inner_bins(self) -> None:
        p, size = self._p, self._fft.frame
        start = self._cosines.address
        bin_, gap = p.variable(1, size), p.variable(0, size)
        cos_at, sin_at = (p.variable(start, start + size // 4) for _ in range(2))
        p.load(1).store(bin_)
        p.load(start).store(cos_at).add(size // 4).store(sin_at)
        halves = [1 << n for n in range(2, max(self._fft.stages, 3))]
        twiddles = sum(half // 2 - 1 for half in halves)
        butterflies = sum((half // 2 - 1) * self._size / (2 * half) for half in halves)
        with p.repeat_while_negative(twiddles / self._fft.stages):
            p.load(cos_at).add(self._stride).store_known(cos_at)
            cos = p.load(self._cosines.via(cos_at)).keep()
            p.load(sin_at).subtract(self._stride).store_known(sin_at)
            sin = p.load(self._cosines.via(sin_at)).keep()
            p.load(self._half).subtract(bin_).subtract(bin_).store_known(gap)
            p.load(bin_).store(self._pointers[0])
            with p.repeat_while_negative(butterflies / twiddles):
                self._butterfly(gap, cos, sin)
                self._next_block(self._pointers[0])
            p.load(bin_).add(1).store_known(bin_)
            p.load(2).subtract(gap)

    def _butterfly(self, gap: Cell, cos: Cell, sin: Cell) -> None:
        p, bits, limit = self._p, self._fft.twiddle_bits, self._fft.spectrum_limit
        first, second, third, fourth = self._pointers
        p.load(first).add(self._half).store_known(third).add(gap).store_known(fourth)
        p.load(first).add(gap).store_known(second)
        even_re, even_im, odd_re, odd_im = map(self.words.via, self._pointers)
        re, im = p.load(odd_re).keep(), p.load(odd_im).keep()
        product = p.multiply(im, sin, bits).keep()
        turned_re = p.multiply(re, cos, bits).add(product).known_within(-limit, limit).keep()
        p.multiply(re, sin, bits).store(product)
        turned_im = p.multiply(im, cos, bits).subtract(product).known_within(-limit, limit).keep()
        p.subtract(even_im).halve().store(odd_re)
        p.load(even_im).add(turned_im).halve().store(odd_im)
        p.load(even_re).subtract(turned_re).halve().store(even_im)
        p.load(even_re).add(turned_re).halve().store(even_re)

    def _blocks_from(self, half: int) -> int:
        """In all the stages, from that whose spectra are `half` long."""
        return self._size // half - self._size // self._fft.frame

    def _next_block(self, pointer: Cell) -> None:
        self._p.load(pointer).add(self._length).store_known(pointer).subtract(self._size)

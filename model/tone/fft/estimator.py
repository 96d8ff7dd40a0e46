"""The FFT reference in integers: real transform, window, magnitudes, peak, interpolation."""

import math
from functools import reduce
from typing import ClassVar, Literal

import numpy as np

from ...arrays import Ints
from ...fixed import operations as op
from ...fixed.cordic import Cordic
from ...fixed.integers import times_fraction
from ...fixed.kernel import Kernel
from ...fixed.spans import Span, shifted_span
from ...fixed.stages import stage
from ...fixed.values import Value, as_value, weighted_sum
from ..frames.estimator import Estimator, FrameEstimate

Taps = tuple[int, int, int]
Side = Literal["lower", "upper"]
# The Hann window spreads a tone over fewer bins than this on either side.
MAIN_LOBE_BINS = 3
AROUND_THE_PEAK = ("below", "peak", "above")
# The peak may be harmonic n of a note whose harmonic m lies on that side of it, for each (m, n).
HARMONIC_RATIOS = {"lower": ((1, 2), (1, 3), (1, 4), (1, 5)), "upper": ((3, 2),)}
# A tone's strongest bin is within this many bins of it, for all the noise and rounding.
PLACE_BINS = 5 / 8


class Fft(Estimator):
    """X[k] = sum of x[n] exp(-2 pi j k n / N) / N, by radix-2 decimation in time.

    The frequency is the band's strongest bin, plus an offset from its neighbours' magnitudes.
    """

    main_lobe_bins: ClassVar[int] = MAIN_LOBE_BINS
    method: Literal["fft"] = "fft"
    sample_limit: int
    """No sample is larger. Each stage halves, so the spectrum is the DFT over N."""
    twiddle_bits: int
    cosines: tuple[int, ...]
    """A quarter wave, both ends included, in units of 2**-twiddle_bits."""
    window: Literal["hann", "none"]
    dc_removal: Literal["none", "mean", "windowed mean"]
    bins: tuple[int, int]
    """The first and last bin that may be the peak. For a real tone, never DC or Nyquist."""
    magnitudes: Cordic
    phases: Cordic | None
    interpolation: Literal["barycentric", "quadratic", "peak"]
    sides: tuple[Side, ...] = ()
    """On each of these sides of the peak's main lobe, it also finds the band's strongest bin."""
    places_them: bool = False
    """Whether it says where those are, so that only a tone in a harmonic's ratio need count."""
    is_complex: bool = False
    """I and Q are then transformed apart, and joined. The bins run on round through zero."""

    @property
    def phase_bits(self) -> int:
        return self.phases.phase_bits if self.phases else 0

    @property
    def twice_centre(self) -> int:
        """Twice the index about which the window is symmetric."""
        return self.frame if self.window == "hann" else self.frame - 1

    @property
    def parts_octaves_from(self) -> float:
        return 2 * MAIN_LOBE_BINS / self.frame if self.sides else math.inf

    @property
    def stages(self) -> int:
        return self.frame.bit_length() - 1

    @property
    def fraction_bits(self) -> int:
        return self.result_bits - self.stages

    @property
    def offset_taps(self) -> tuple[Taps, Taps]:
        """Numerator and denominator of the offset in bins, over (below, peak, above)."""
        if self.interpolation == "quadratic":
            return (-1, 0, 1), (-2, 4, -2)
        if self.window == "hann":
            return (-2, 0, 2), (1, 2, 1)
        return (-1, 0, 1), (1, 1, 1)

    @property
    def spectrum_limit(self) -> int:
        """No bin of any stage is longer, turned or not, whatever the input."""
        twiddle_gain = 1 + 2.0**-self.twiddle_bits
        limit = float(self.sample_limit)
        for _ in range(self.stages):
            limit = limit * (1 + twiddle_gain) / 2 + 1.5
        return math.ceil(limit * twiddle_gain + 1.5) << self.is_complex

    def transform(self, frames: Ints) -> tuple[Ints, Ints]:
        """Bins 0 to N/2 of each frame, real and imaginary."""
        cosines = np.array(self.cosines)
        # Axes: frame, decimated subsequence, bin.
        real = frames[:, :, None]
        imag = np.zeros_like(real)
        for number in range(self.stages):
            (even_re, odd_re), (even_im, odd_im) = np.split(real, 2, 1), np.split(imag, 2, 1)
            turn = np.arange(real.shape[2]) * (self.frame >> (number + 1))
            cos, sin = cosines[turn], cosines[self.frame // 4 - turn]
            turned_re = self._times(odd_re, cos) + self._times(odd_im, sin)
            turned_im = self._times(odd_im, cos) - self._times(odd_re, sin)
            # The upper bins are conjugates in reverse; the middle one is in both halves.
            upper = np.s_[:, :, -2::-1] if number else np.s_[:]
            real = np.concatenate([even_re + turned_re, (even_re - turned_re)[upper]], 2) >> 1
            imag = np.concatenate([even_im + turned_im, (turned_im - even_im)[upper]], 2) >> 1
        return real[:, 0], imag[:, 0]

    def _times(self, values: Ints, factor: Ints) -> Ints:
        return times_fraction(values, factor, self.twiddle_bits)

    def windowed_spectrum(self, frames: Ints) -> tuple[Ints, Ints]:
        real, imag = self.transform(frames)
        if self.dc_removal != "none":
            real[:, 0] = real[:, 1] if self.dc_removal == "windowed mean" else 0
        if self.window == "hann":
            # Three taps across bins are the window, with no multiply and no table.
            for part in (real, imag):
                part[:, 1:-1] = (2 * part[:, 1:-1] - part[:, :-2] - part[:, 2:]) >> 2
        return real, imag

    def _complex_bins(self, frames: Ints) -> list[Ints]:
        """The band's windowed bins and one more on either side, real and imaginary."""
        (i_re, i_im), (q_re, q_im) = (self.transform(frames[..., n]) for n in range(2))
        negative = np.s_[:, -2:0:-1]
        parts = [
            np.hstack([i_re - q_im, (i_re + q_im)[negative]]),
            np.hstack([q_re + i_im, (q_re - i_im)[negative]]),
        ]
        places = np.arange(self.bins[0] - 2, self.bins[1] + 3) % self.frame
        parts = [part[:, places] * ((places != 0) | (self.dc_removal == "none")) for part in parts]
        if self.window == "hann":
            return [(2 * part[:, 1:-1] - part[:, :-2] - part[:, 2:]) >> 2 for part in parts]
        return [part[:, 1:-1] for part in parts]

    def measure(self, frames: Ints) -> dict[str, Ints]:
        """The strongest bin of the band: its place, its vector, and the magnitudes around it."""
        first, last = self.bins
        if self.is_complex:
            real, imag = self._complex_bins(frames)
        else:
            real, imag = (part[:, first - 1 : last + 2] for part in self.windowed_spectrum(frames))
        magnitudes = self.magnitudes.polar(real, imag)[0]
        rows, peak = np.arange(len(frames)), np.argmax(magnitudes[:, 1:-1], axis=1) + 1
        measured = {
            "position": first - 1 + peak << self.fraction_bits,
            **{name: magnitudes[rows, peak + n] for n, name in enumerate(AROUND_THE_PEAK, -1)},
            "real": real[rows, peak],
            "imaginary": imag[rows, peak],
        }
        bins = np.arange(1, magnitudes.shape[1] - 1)
        for side in self.sides:
            distance = (bins - peak[:, None]) * (1 if side == "upper" else -1)
            beyond = magnitudes[:, 1:-1] * (distance >= MAIN_LOBE_BINS)
            measured[side] = beyond.max(axis=1)
            if self.places_them:
                measured[f"{side}_place"] = first + beyond.argmax(axis=1) << self.fraction_bits
        return measured

    @stage("interpolation")
    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        limit, zero = self.spectrum_limit, as_value(0)
        position = k.input("position", shifted_span(self.bins, self.fraction_bits))
        around = [k.input(name, (0, self.magnitudes.limit(limit))) for name in AROUND_THE_PEAK]
        frequency, phase = position, zero
        if self.interpolation != "peak":
            frequency = position + self._offset(position, *around)
        if self.phases:
            real, imaginary = (k.input(name, (-limit, limit)) for name in ("real", "imaginary"))
            # Taken at the window's centre, the phase is the same whichever bin is the peak.
            to_centre = position * self.twice_centre >> self.result_bits + 1 - self.phase_bits
            phase = op.polar(self.phases, real, imaginary, limit)[1] + to_centre
        return FrameEstimate(
            frequency, around[1], phase, zero, beside=self._beside(k, frequency, around[1])
        )

    @property
    def place_span(self) -> Span:
        """Of a tone beside the peak. Where there is none, its place means nothing."""
        return shifted_span((self.bins[0] - MAIN_LOBE_BINS + 1, self.bins[1]), self.fraction_bits)

    @stage("tones beside the peak")
    def _beside(self, k: Kernel, frequency: Value, peak: Value) -> dict[str, Value]:
        """The strongest that may be a lower tone, and the strongest that may be of the same note.

        For I/Q, a lower tone may be on either side.
        """
        heights = {side: k.input(side, peak.span) for side in self.sides}
        lower = [heights[side] for side in self.sides if side == "lower" or self.is_complex]
        found = {"lower tone": reduce(op.maximum, lower)} if lower else {}
        if not self.places_them:
            return found
        related, one_bin = [], 1 << self.fraction_bits
        for side, height in heights.items():
            place = k.input(f"{side}_place", self.place_span)
            ratios = sum(HARMONIC_RATIOS.values(), ()) if self.is_complex else HARMONIC_RATIOS[side]
            misses = (
                op.fold(weighted_sum([(n, place), (-m, frequency)])) - int(n * PLACE_BINS * one_bin)
                for m, n in ratios
            )
            related.append(op.select(reduce(op.minimum, misses) < 0, height, 0))
        found |= {"strongest bin": peak, "other tone": reduce(op.maximum, heights.values())}
        return found | {"other harmonic": reduce(op.maximum, related)}

    def _offset(self, position: Value, below: Value, peak: Value, above: Value) -> Value:
        """From the peak's bin to the tone, as a ratio of two weighted sums of the magnitudes."""
        if self.window == "hann" and not self.is_complex:
            # Windowed, DC and Nyquist hold the tone's image as much as the tone. The window's
            # own shape says what they would be without it.
            one_bin, top = 1 << self.fraction_bits, self.frame // 2 - 1
            below = op.select(position < 2 * one_bin, op.maximum(peak - above, 0), below)
            above = op.select(position > (top - 1) * one_bin, op.maximum(peak - below, 0), above)
        numerator, denominator = (
            weighted_sum(zip(taps, (below, peak, above), strict=True)) for taps in self.offset_taps
        )
        return op.signed_fraction(numerator, op.maximum(denominator, 0), self.fraction_bits)

    def summary(self) -> str:
        window = "Hann" if self.window == "hann" else "no window"
        return f"FFT {self.frame}, {window}, {self.interpolation}"

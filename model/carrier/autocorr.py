"""The carrier's offset from a few lags of its autocorrelation, with no multiplier."""

from typing import ClassVar, NamedTuple

import numpy as np

from ..arrays import Ints
from ..fixed.cordic import Cordic
from ..fixed.frozen import Frozen
from ..fixed.integers import fold, proper_fraction, times_fraction, with_sign_of

BLOCK = 32
INDEX_BITS = 3


class Correlator(Frozen):
    """Sums of a short sample times the conjugate of an earlier one, cut down to -1, 0 or 1."""

    block: ClassVar[int] = BLOCK
    lags: tuple[int, ...]
    """Zero and one first."""
    size_bits: int
    """Of a short sample, beside its sign."""
    shifts: tuple[int, int]
    """The least and most that samples are shifted down."""
    first_shift: int
    """For a result's first block. Each later one goes by the levels of those before it."""
    frame: int
    """A frame's first block sets the shift, and only one of over twice its level raises it:
    a gain that flickered would add noise."""
    sum_shift: int

    @property
    def largest(self) -> int:
        return (1 << self.size_bits) - 1

    @property
    def level_shift(self) -> int:
        """A block's level, shifted by this, has as many bits as its samples must lose."""
        return BLOCK.bit_length() - 1 + self.size_bits

    def span(self, length: int) -> tuple[int, int]:
        most = 2 * self.largest * length
        return -most >> self.sum_shift, most >> self.sum_shift

    def shortened(self, centred: Ints) -> tuple[Ints, Ints]:
        """The short and the ternary samples. `centred` has a row of I/Q for each result."""
        count, least, most = len(centred), *self.shifts
        sizes = fold(centred).reshape(count, -1, 2 * BLOCK) >> least
        levels = (sizes[..., ::2] | sizes[..., 1::2]).sum(axis=2) >> self.level_shift
        levels = levels.reshape(-1, self.frame // BLOCK)
        levels[:, 1:] >>= 1
        peaks = np.maximum.accumulate(levels, axis=1)
        shifts = np.roll(np.minimum(np.frexp(peaks)[1], most - least).reshape(count, -1), 1, axis=1)
        shifts[:, 0] = self.first_shift - least
        short = np.minimum(sizes >> shifts[..., None], self.largest).reshape(centred.shape)
        signs = (centred >> 63) | 1
        return signs * short, signs * (short >= 1 << self.size_bits - 2)

    def sums(self, centred: Ints) -> Ints:
        """The real and imaginary part at each lag, for each result."""
        # Doubles hold these integers exactly, and multiply much faster.
        short, ternary = (
            part.astype(np.float64).view(np.complex128)[..., 0] for part in self.shortened(centred)
        )
        length = short.shape[1]
        sums = np.stack([np.vecdot(ternary[:, : length - k], short[:, k:]) for k in self.lags], 1)
        return np.stack([sums.real, sums.imag], axis=2).astype(np.int64) >> self.sum_shift


class Vectors(NamedTuple):
    """The sums in polar form: a row for each lag, and a column for each result."""

    lengths: Ints
    angles: Ints

    @property
    def coherence(self) -> Ints:
        """Lag 1 over lag 0. It rises with SNR."""
        return proper_fraction(self.lengths[1], self.lengths[0], INDEX_BITS)

    def cell(self, n: int) -> Ints:
        """In the table of gains for row `n`."""
        decay = proper_fraction(self.lengths[n], self.lengths[1], INDEX_BITS)
        return (self.coherence << INDEX_BITS) + decay


class Reading(NamedTuple):
    frequency: Ints
    """In units of 2**-phase_bits cycles per sample."""
    power: Ints
    coherence: Ints
    evidence: Ints
    """Of a carrier: the lags' lengths, where their angles agree on one frequency."""


class LagEstimator(Frozen):
    """Lag 1 gives the frequency. Each longer lag then corrects it, as far as it can be trusted.

    Angles count from that of lag 0, which holds the error of the ternary samples' own angle:
    at an offset of zero, that error does not average away.
    """

    index_bits: ClassVar[int] = INDEX_BITS
    lags: tuple[int, ...]
    cordic: Cordic
    gains: tuple[tuple[int, ...], ...]
    """For each lag after 1, by `Vectors.cell`: the share of its miss that corrects."""

    @property
    def gain_bits(self) -> int:
        return self.lags[-1].bit_length() + 3

    @property
    def half_turn(self) -> int:
        return 1 << self.cordic.phase_bits - 1

    def wrapped(self, angle: Ints) -> Ints:
        return (angle + self.half_turn) % (2 * self.half_turn) - self.half_turn

    def vectors(self, sums: Ints) -> Vectors:
        return Vectors(*(part.T for part in self.cordic.polar(sums[..., 0], sums[..., 1])))

    def miss(self, vectors: Vectors, n: int, frequency: Ints) -> Ints:
        """How far the angle in row `n` is from what `frequency` foretells."""
        return self.wrapped(vectors.angles[n] - vectors.angles[0] - self.lags[n] * frequency)

    def read(self, vectors: Vectors) -> Reading:
        lengths, angles = vectors
        frequency, evidence = self.wrapped(angles[1] - angles[0]), lengths[1] >> 1
        for n, gains in enumerate(self.gains, 2):
            miss, gain = self.miss(vectors, n, frequency), np.array(gains)[vectors.cell(n)]
            frequency = frequency + times_fraction(miss, gain, self.gain_bits)
            vote = with_sign_of(self.half_turn // 2 - 1 - fold(miss), lengths[n])
            # Noise that fills most of the spectrum turns negative at the first of these lags.
            # Wide FSK does so later, and must not be voted down.
            evidence = evidence + (vote if n == 2 else np.maximum(vote, 0))
        return Reading(self.wrapped(frequency), lengths[0], vectors.coherence, evidence)

"""The carrier's offset from the angles of its autocorrelation."""

from typing import NamedTuple

from ..arrays import Ints
from ..fixed import operations as op
from ..fixed.cordic import Cordic
from ..fixed.frozen import Frozen
from ..fixed.kernel import Kernel
from ..fixed.values import Rate, Value

INDEX_BITS = 3


class Vectors(NamedTuple):
    """The correlator's sums in polar form, for each lag."""

    lengths: list[Value]
    angles: list[Value]


class Correction(NamedTuple):
    """What a longer lag says of the frequency so far."""

    miss: Value
    """How far its angle is from what that frequency foretells."""
    cell: Value
    """In its table of gains."""


class Reading(NamedTuple):
    frequency: Value
    """In units of 2**-phase_bits cycles per sample."""
    power: Value
    coherence: Value
    """Lag 1 over lag 0, to `INDEX_BITS` places. It rises with SNR."""
    evidence: Value
    """Of a carrier: the lags' lengths, where their angles agree on one frequency."""
    fine: Value
    """The frequency with the estimator's `fine_bits` more."""


class LagEstimator(Frozen):
    """Lag 1 gives the frequency. Each longer lag k then corrects it, as far as it can be trusted:

        f += gain * wrapped(angle[k] - angle[0] - k * f)

    Angles count from that of lag 0, which holds the error of the ternary samples' own angle:
    at an offset of zero, that error does not average away.
    """

    lags: tuple[int, ...]
    cordic: Cordic
    gains: tuple[tuple[int, ...], ...]
    """For each lag after 1, by `Correction.cell`: the share of its miss that corrects."""
    fine_bits: int = 0
    """The last lag knows the frequency more finely than its own angle, by this many bits."""

    @property
    def gain_bits(self) -> int:
        """A gain is at most 1 / lag, and keeps three bits of that."""
        return self.lags[-1].bit_length() + 3

    @property
    def half_turn(self) -> int:
        return 1 << self.cordic.phase_bits - 1

    def measure(self, sums: Ints) -> dict[str, Ints]:
        lengths, angles = self.cordic.polar(sums[..., 0], sums[..., 1])
        return {
            name: found[:, n]
            for n in range(len(self.lags))
            for name, found in zip(self.names(n), (lengths, angles), strict=True)
        }

    @staticmethod
    def names(n: int) -> tuple[str, str]:
        """Of the kernel's inputs for the lag numbered `n`."""
        return f"length_{n}", f"angle_{n}"

    def vectors(self, k: Kernel, radius: int) -> Vectors:
        spans = (0, self.cordic.limit(radius)), self.cordic.angle_span
        names = zip(*map(self.names, range(len(self.lags))), strict=True)
        return Vectors(
            *(
                [k.input(name, span, Rate.RESULT) for name in row]
                for row, span in zip(names, spans, strict=True)
            )
        )

    def correction(self, vectors: Vectors, n: int, frequency: Value, row: Value) -> Correction:
        """`row` is the coherence, times the length of a row of the table."""
        lengths, angles = vectors
        miss = op.wrapped(angles[n] - angles[0] - self.lags[n] * frequency, self.cordic.phase_bits)
        return Correction(miss, op.proper_fraction(lengths[n], lengths[1], INDEX_BITS) + row)

    def read(self, vectors: Vectors) -> Reading:
        lengths, angles, bits = *vectors, self.cordic.phase_bits
        coherence = op.proper_fraction(lengths[1], lengths[0], INDEX_BITS)
        frequency, evidence = op.wrapped(angles[1] - angles[0], bits), lengths[1] >> 1
        row, extra = coherence << INDEX_BITS, 0
        for n, gains in enumerate(self.gains, 2):
            miss, cell = self.correction(vectors, n, frequency, row)
            extra = self.fine_bits * (n == len(self.lags) - 1)
            share = op.times_fraction(miss, op.lookup(gains, cell), self.gain_bits - extra)
            frequency = (frequency << extra) + share
            vote = op.with_sign_of(self.half_turn // 2 - 1 - op.fold(miss), lengths[n])
            # Noise that fills most of the spectrum turns negative at the first of these lags.
            # Wide FSK does so later, and must not be voted down.
            evidence += vote if n == 2 else op.maximum(vote, 0)
        fine = op.wrapped(frequency, bits + extra)
        return Reading(fine >> extra, lengths[0], coherence, evidence, fine)

"""Fitting one tone to a frame, and what the fit leaves over."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..fixed import operations as op
from ..fixed.cordic import Cordic
from ..fixed.frozen import Frozen
from ..fixed.kernel import Kernel
from ..fixed.scaling import Scaling
from ..fixed.spans import Span, radius_of, shifted_span
from ..fixed.values import Value, as_value, weighted_sum

MIXER_BITS = 3
"""The residual is no larger than the noise, so a coarse oscillator loses under 1% of it."""


class Fitted(NamedTuple):
    """For each frame."""

    frequency: Value
    """In 2**-turn_bits cycles for each of the frame's samples."""
    amplitude: Value
    """In steps of the scaled samples."""
    phase: Value
    """At the centre of the blocks, in 2**-phase_bits turns."""
    residual: Value
    """The sum of the magnitudes of what the tone leaves of the samples."""
    in_phase: list[Value]
    """For each block, the residual mixed down by the tone: an error of amplitude."""
    quadrature: list[Value]
    """The same, a quarter turn on: an error of phase, times the amplitude."""


class SineFit(Frozen):
    """Least squares for x[n] = c + a cos(p + w n), the four-parameter sine fit of IEEE 1057.

    Each pass takes the tone found so far off the samples, mixes the residual down by that tone,
    and sums it in blocks. A straight line through the blocks corrects the tone's vector at a
    quarter and at three quarters of the frame. The two angles then give p and w, and the two
    lengths give a. The first pass starts from a coarse w and no tone.

    The tone's image and the DC are part of what is taken off, so they leave no bias. They do slow
    the convergence, and a frame of few cycles needs more passes. Harmonics can be taken off too,
    each as a cosine and a sine of a multiple of the tone's phase.
    """

    passes: int
    block_length: int
    block_order: int
    """2 tapers the frame's ends, which keeps other tones out and lets a little more noise in."""
    sample_shift: int
    """Samples are first multiplied by 2**sample_shift, so that rounding is below their noise."""
    turn_bits: int
    phase_bits: int
    frequency_limits: tuple[int, int]
    cosines: tuple[int, ...]
    """(1 + cos) / 2 over a whole turn and both its ends, as fractions of `cosine_bits` bits."""
    cosine_bits: int
    interpolation_bits: int
    mixer: tuple[int, ...]
    """The same in the middle of each step, of `MIXER_BITS` bits, and for a quarter turn more."""
    cordic: Cordic
    vector_shift: int
    """The CORDIC's vectors are the amplitude times 2**vector_shift."""
    level_gain: Scaling
    """From the blocks' sum to a vector."""
    slope_gain: Scaling
    """From their first moment to a vector."""
    step_gain: Scaling
    """From the angle between the two vectors to a frequency."""
    length_gain: Scaling
    """From the sum of their lengths to an amplitude."""
    mean_gain: Scaling
    harmonics: tuple[int, ...] = ()
    harmonic_gain: Scaling | None = None
    """From a frame's mixed residual to a step of a harmonic's cosine or sine."""

    @property
    def noise_shift(self) -> int:
        """Bits that a block's sum has beyond a sample's, for noise alone."""
        return (self.block_length ** (2 * self.block_order - 1)).bit_length() - 1 >> 1

    def twice_centre(self, samples: int) -> int:
        """Twice the index of the blocks' centre, among that many samples."""
        return samples // self.block_length * self.block_length + self.block_order - 2

    def refine(self, k: Kernel, sample: Value, coarse: Value, coarse_bits: int) -> Fitted:
        """`coarse` is a frequency within about half a bin, in 2**-coarse_bits cycles per sample."""
        turn, (low, high) = 1 << self.turn_bits, shifted_span(sample.span, self.sample_shift)
        # A square wave's fundamental is 4 / pi of its peak.
        max_amplitude = math.ceil(-low * 4 / math.pi)
        mean = self.mean_gain.of(k.frame_sum(sample)) << self.sample_shift
        start = op.clip(coarse << self.turn_bits - coarse_bits, *self.frequency_limits)
        frequency = k.carried(start, self.frequency_limits, self.passes)
        phase = k.carried(as_value(0), (0, turn - 1), self.passes)
        amplitude = k.carried(as_value(0), (0, max_amplitude), self.passes)
        offset = k.carried(op.clip(mean, low, high), (low, high), self.passes)

        steps = len(self.cosines) - 1
        low_bits = self.turn_bits - (steps.bit_length() - 1)
        index, fraction = k.ramp(phase, frequency, self.turn_bits, low_bits)
        fraction >>= low_bits - self.interpolation_bits
        tone = op.times_fraction(2 * amplitude, self._cosine(index, fraction), self.cosine_bits)
        residual = (sample << self.sample_shift) - (offset - amplitude) - tone
        residual = self._less_harmonics(k, residual, index, fraction, (low // 2, high // 2))
        in_phase, quadrature = (
            k.block_sums(self._mixed(residual, place), self.block_length, self.block_order)
            for place in (index, index + steps // 4)
        )

        length, turning, tilt = self._correction(k, amplitude, in_phase, quadrature)
        step = self.step_gain.of(tilt)
        new_frequency = op.clip(frequency + step, *self.frequency_limits)
        centre = self.twice_centre(k.frame - k.skipped)
        # The correction of phase is for the centre, and the oscillator starts at the first sample.
        moved = (turning << self.turn_bits - self.cordic.phase_bits) - (step * centre >> 1)
        new_phase = op.wrapped(phase + moved - turn // 2, self.turn_bits) + turn // 2
        new_amplitude = op.minimum(length, max_amplitude)
        k.carry(frequency, new_frequency)
        k.carry(phase, new_phase)
        k.carry(amplitude, new_amplitude)
        k.carry(offset, op.clip(offset + self.mean_gain.of(k.frame_sum(residual)), low, high))
        at_centre = 2 * new_phase + centre * new_frequency >> self.turn_bits + 1 - self.phase_bits
        leftover = k.frame_sum(op.fold(residual))
        return Fitted(new_frequency, new_amplitude, at_centre, leftover, in_phase, quadrature)

    def _mixed(self, residual: Value, place: Value) -> Value:
        return 2 * op.times_fraction(residual, op.lookup(self.mixer, place), MIXER_BITS) - residual

    def _less_harmonics(
        self, k: Kernel, residual: Value, index: Value, fraction: Value, span: Span
    ) -> Value:
        """Each of their weights then moves towards what is left of it."""
        if self.harmonic_gain is None:
            return residual
        steps, fine = len(self.cosines) - 1, self.interpolation_bits
        angle, parts = (index << fine) + fraction, []
        for order, quarter in itertools.product(self.harmonics, (0, steps // 4)):
            turned = (order * angle >> fine) + quarter - steps // 2
            place = op.wrapped(turned, steps.bit_length() - 1) + steps // 2
            weight = k.carried(as_value(0), span, self.passes)
            cosine = op.lookup(self.cosines, place)
            residual += weight - op.times_fraction(2 * weight, cosine, self.cosine_bits)
            parts.append((weight, place))
        for weight, place in parts:
            step = self.harmonic_gain.of(k.frame_sum(self._mixed(residual, place)))
            k.carry(weight, op.clip(weight + step, *span))
        return residual

    def _cosine(self, index: Value, fraction: Value) -> Value:
        before = op.lookup(self.cosines, index)
        steepest = int(np.abs(np.diff(self.cosines)).max())
        rise = (op.lookup(self.cosines, index + 1) - before).known_within(-steepest, steepest)
        between = before + op.times_fraction(rise, fraction, self.interpolation_bits)
        return between.known_within(min(self.cosines), max(self.cosines))

    def _correction(
        self, k: Kernel, amplitude: Value, in_phase: list[Value], quadrature: list[Value]
    ) -> tuple[Value, Value, Value]:
        """The new amplitude, the turn of phase at the centre, and the tilt of phase across it."""
        times = block_times(len(in_phase))
        level, slope = (
            [
                gain.of(weighted_sum(zip(weights, rail, strict=True)))
                for rail in (in_phase, quadrature)
            ]
            for gain, weights in ((self.level_gain, [1] * len(times)), (self.slope_gain, times))
        )
        level[0] += amplitude << self.vector_shift
        vectors = [[level[0] + side * slope[0], level[1] + side * slope[1]] for side in (-1, 1)]
        radius = max(radius_of(real.span, imaginary.span) for real, imaginary in vectors)
        lengths, angles = (0, 2 * self.cordic.limit(radius)), self.cordic.angle_span

        def in_polar_form(_: Value, last: Value, total: Value, *vector: Value) -> list[Value]:
            length, angle = op.polar(self.cordic, vector[0], vector[1], radius)
            return [last, angle, total + length]

        early, late, both_lengths = k.scan(
            in_polar_form, [(0, angles), (0, angles), (0, lengths)], vectors
        )
        bits = self.cordic.phase_bits
        tilt = op.wrapped(late - early, bits)
        # The CORDIC's angles are a quarter turn short.
        turning = early + (tilt >> 1) + (1 << bits - 2)
        return self.length_gain.of(both_lengths), turning, tilt


def block_times(count: int) -> list[int]:
    """From the centre, in halves of a block."""
    return list(range(1 - count, count, 2))

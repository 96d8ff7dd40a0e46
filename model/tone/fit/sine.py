"""Fitting one tone to a frame, and what the fit leaves over."""

import itertools
import math
from typing import NamedTuple

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.gains import Gains
from ...fixed.kernel import Kernel
from ...fixed.scaling import Scaling
from ...fixed.spans import Span, shifted_span
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from .envelope import Envelope
from .solver import Solver

MIXER_BITS = 3
"""The residual is no larger than the noise, so a coarse oscillator loses under 1% of it."""


class Fitted(NamedTuple):
    """For each frame. The first five are for the fit's instant."""

    frequency: Value
    """In 2**-turn_bits cycles for each of the frame's samples."""
    amplitude: Value
    """In steps of the scaled samples."""
    fine_amplitude: Value
    """The same, with the solver's `vector_shift` bits more."""
    phase: Value
    """In 2**-phase_bits turns."""
    sweep: Value
    """The frequency's step from one sample to the next, with `Sweep.extra_bits` more."""
    mean_phase: Value
    """Over the frame. With a sweep it is less noisy than the phase at the centre."""
    setting: Value
    """Of the envelope."""
    decay: Value
    """In the envelope's unit, and not held to its limits."""
    residual: Value
    """The sum of the magnitudes of what the tone leaves of the samples."""
    in_phase: list[Value]
    """For each block, the residual mixed down by the tone: an error of amplitude."""
    quadrature: list[Value]
    """The same, a quarter turn on: an error of phase, times the amplitude."""


class Sweep(Frozen):
    """A frequency that changes steadily within the frame."""

    extra_bits: int
    limit: int


class SineFit(Frozen):
    """Least squares for x[n] = c + a cos(p + w n), the four-parameter sine fit of IEEE 1057.

    Each pass takes the tone found so far off the samples, mixes the residual down by that tone,
    and sums it in blocks. The `Solver` turns those into corrections of a, p and w. The first pass
    starts from a coarse w and no tone. With n counted from the fit's instant, a pass is

        t[n] = p + w n                          the oscillator
        r[n] = x[n] - c - a cos t[n]            the residual
        z[b] = 2 mean of r[n] exp(-j t[n])      over block b
        v(n) = a + line through z, read at n    the tone's vector, at two nodes -m and m
        p += (arg v(m) + arg v(-m)) / 2
        w += (arg v(m) - arg v(-m)) / 2m
        a  = (|v(m)| + |v(-m)|) / 2
        c += mean of r[n]

    The tone's image and the DC are part of what is taken off, so they leave no bias. They do slow
    the convergence, and a frame of few cycles needs more passes. The model may also have
    harmonics, each as a cosine and a sine of a multiple of the tone's phase; a sweep, which adds a
    term in n**2 to the phase; and an envelope. For I/Q, the cosine is a complex exponential.
    """

    passes: int
    is_complex: bool
    block_length: int
    block_order: int
    """2 tapers the frame's ends, which keeps other tones out and lets a little more noise in."""
    twice_instant: int
    """Twice the index of the sample that the results are for."""
    sample_shift: int
    """Samples are first multiplied by 2**sample_shift, so that rounding is below their noise."""
    turn_bits: int
    phase_bits: int
    frequency_limits: tuple[int, int]
    cosines: tuple[int, ...]
    """(1 + cos) / 2 over a whole turn and both its ends, as fractions of `cosine_bits` bits.

    For I/Q it goes on for a quarter turn more.
    """
    cosine_bits: int
    interpolation_bits: int
    mixer: tuple[int, ...]
    """The same in the middle of each step, of `MIXER_BITS` bits, and for a quarter turn more."""
    solver: Solver
    length_gain: Gains
    """From the lengths at the solver's nodes to the fine amplitude at the first sample."""
    mean_gain: Scaling
    fits_dc: bool = True
    harmonics: tuple[int, ...] = ()
    harmonic_gain: Scaling | None = None
    """From a frame's mixed residual to a step of a harmonic's cosine or sine."""
    sweep: Sweep | None = None
    envelope: Envelope | None = None

    @property
    def noise_shift(self) -> int:
        """Bits that a block's sum has beyond a sample's, for noise alone."""
        power = self.block_length ** (2 * self.block_order - 1)
        return (power.bit_length() - 1 >> 1) + MIXER_BITS - 1

    @property
    def table_bits(self) -> int:
        return (len(self.mixer) * 4 // 5).bit_length() - 1

    @property
    def is_plain(self) -> bool:
        """Whether it fits a steady, real tone."""
        return not (self.is_complex or self.sweep or self.envelope)

    @stage("fit")
    def refine(self, k: Kernel, span: Span, coarse: Value, coarse_bits: int) -> Fitted:
        """`coarse` is a frequency within about half a bin, in 2**-coarse_bits cycles per sample."""
        zero, envelope, passes = as_value(0), self.envelope, self.passes
        max_amplitude = self.max_amplitude(span)
        start = op.clip(coarse << self.turn_bits - coarse_bits, *self.frequency_limits)
        frequency = k.carried(start, self.frequency_limits, passes)
        phase = k.carried(zero, (0, (1 << self.turn_bits) - 1), passes)
        amplitude = k.carried(zero, (0, max_amplitude), passes)
        sweep = (
            k.carried(zero, (-self.sweep.limit, self.sweep.limit), passes) if self.sweep else None
        )
        decay = envelope and k.carried(as_value(envelope.first_guess), envelope.limits, passes)

        index, fraction = self._oscillator(k, phase, frequency, sweep)
        size: Value = amplitude
        setting = zero
        if envelope and decay:
            fading, setting = envelope.at_each_sample(k, decay), envelope.setting(decay)
            size = op.times_fraction(amplitude, fading, envelope.bits)
        residuals = self._residuals(k, span, size, index, fraction)
        weighed = [envelope.weighed(each, fading) for each in residuals] if envelope else residuals
        blocks = [
            k.block_sums(rail, self.block_length, self.block_order)
            for rail in self._mixed_down(weighed, index)
        ]

        steps, lengths = self.solver.correction(k, amplitude, blocks, setting)
        shift, new_sweep, seen_decay = self.solver.vector_shift, zero, zero
        fine = op.clip(self.length_gain.of(lengths, setting), 0, max_amplitude << shift)
        k.carry(phase, new_phase := op.modulo(phase + steps[0], self.turn_bits))
        k.carry(frequency, new_frequency := op.clip(frequency + steps[1], *self.frequency_limits))
        k.carry(amplitude, coarse_amplitude := fine >> shift)
        if sweep:
            k.carry(sweep, new_sweep := op.clip(sweep + steps[2], *sweep.span))
        if envelope and decay:
            seen_decay = envelope.following(decay, lengths, setting)
            k.carry(decay, new_decay := op.clip(seen_decay, *envelope.limits))
            if self.twice_instant:
                at_instant = envelope.at(new_decay, self.twice_instant)
                fine = op.times_fraction(fine, at_instant, envelope.bits)
                coarse_amplitude = fine >> shift
        dropped, samples = self.turn_bits - self.phase_bits, k.frame - k.skipped
        return Fitted(
            frequency=new_frequency,
            amplitude=coarse_amplitude,
            fine_amplitude=fine,
            phase=(short_phase := new_phase >> dropped),
            sweep=new_sweep,
            mean_phase=new_phase + self._swept(new_sweep, samples**2 // 3) >> dropped
            if sweep
            else short_phase,
            setting=setting,
            decay=seen_decay,
            residual=k.frame_sum(sum(map(op.fold, residuals[1:]), op.fold(residuals[0]))),
            in_phase=blocks[0],
            quadrature=blocks[1],
        )

    def max_amplitude(self, span: Span) -> int:
        """A square wave's fundamental is 4 / pi of its peak. An envelope's table starts below 1."""
        peak = -shifted_span(span, self.sample_shift)[0]
        return math.ceil(peak * (1.9 if self.envelope else 4 / math.pi))

    def _swept(self, sweep: Value, twice_time_squared: int) -> Value:
        """The phase that a sweep adds, at a time from the instant."""
        return sweep * twice_time_squared >> (self.sweep.extra_bits if self.sweep else 0) + 3

    @stage("fit: oscillator")
    def _oscillator(
        self, k: Kernel, phase: Value, frequency: Value, sweep: Value | None
    ) -> tuple[Value, Value]:
        """Each sample's place in the table. The oscillator starts at the first, not the instant."""
        start, bits = phase - (frequency * self.twice_instant >> 1), self.turn_bits
        if self.sweep and sweep:
            extra = self.sweep.extra_bits
            start = op.modulo(start + self._swept(sweep, self.twice_instant**2), bits) << extra
            frequency = (frequency << extra) - (sweep * (self.twice_instant - 1) >> 1)
            bits += extra
        index, fraction = k.ramp(start, frequency, bits, bits - self.table_bits, sweep)
        return index, fraction >> bits - self.table_bits - self.interpolation_bits

    @stage("fit: residual")
    def _residuals(
        self, k: Kernel, span: Span, size: Value, index: Value, fraction: Value
    ) -> list[Value]:
        """Of each rail. Each one's DC then moves towards what is left of it."""
        (low, high), residuals = shifted_span(span, self.sample_shift), []
        for rail, sample in enumerate(k.rails(span, self.is_complex)):
            # A quarter turn on, the cosine is minus the sine.
            place, sign = index + (rail << self.table_bits - 2), 1 - 2 * rail
            cosine = op.interpolated(self.cosines, place, fraction, self.interpolation_bits)
            level, offset = sign * size, None
            if self.fits_dc:
                mean = self.mean_gain.of(k.frame_sum(sample)) << self.sample_shift
                offset = k.carried(op.clip(mean, low, high), (low, high), self.passes)
                level -= offset
            tone = op.times_fraction(2 * size, cosine, self.cosine_bits)
            residual = (sample << self.sample_shift) + level - sign * tone
            residual = self._less_harmonics(k, residual, index, fraction, (low // 2, high // 2))
            if offset:
                step = self.mean_gain.of(k.frame_sum(residual))
                k.carry(offset, op.clip(offset + step, low, high))
            residuals.append(residual)
        return residuals

    @stage("fit: mixer")
    def _mixed_down(self, residuals: list[Value], index: Value) -> list[Value]:
        """The parts in phase with the tone and in quadrature."""
        factors = [op.lookup(self.mixer, index + (n << self.table_bits - 2)) for n in range(2)]
        real, *imaginary = (_mixed(each, factors) for each in residuals)
        return [real[0] - imaginary[0][1], real[1] + imaginary[0][0]] if imaginary else real

    @stage("fit: harmonics")
    def _less_harmonics(
        self, k: Kernel, residual: Value, index: Value, fraction: Value, span: Span
    ) -> Value:
        """Each of their weights then moves towards what is left of it."""
        if self.harmonic_gain is None:
            return residual
        fine = self.interpolation_bits
        angle, parts = (index << fine) + fraction, []
        for order, quarter in itertools.product(self.harmonics, (0, 1 << self.table_bits - 2)):
            place = op.modulo((order * angle >> fine) + quarter, self.table_bits)
            weight = k.carried(as_value(0), span, self.passes)
            cosine = op.lookup(self.cosines, place)
            residual += weight - op.times_fraction(2 * weight, cosine, self.cosine_bits)
            parts.append((weight, place))
        factors = [op.lookup(self.mixer, place) for _, place in parts]
        for (weight, _), mixed in zip(parts, _mixed(residual, factors), strict=True):
            k.carry(weight, op.clip(weight + self.harmonic_gain.of(k.frame_sum(mixed)), *span))
        return residual


def _mixed(residual: Value, factors: list[Value]) -> list[Value]:
    """Exactly. Rounding would add a constant, which reads as a phase, and in a decay as a tilt."""
    half = residual << MIXER_BITS - 1
    whole = half + half
    return [op.times_fraction(whole, factor, MIXER_BITS) - half for factor in factors]

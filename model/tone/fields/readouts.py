"""A tone's amplitude, phase and rate at the result's instant, from those of its frames."""

import math
from typing import NamedTuple

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.integers import signed_bits
from ...fixed.kernel import WORD_BITS, Kernel
from ...fixed.scaling import Scaling
from ...fixed.stages import stage
from ...fixed.values import Operand, Value, weighted_sum
from ..checks.residuals import group_phases
from ..fit.moments import parabola
from ..frames.combiner import Unwrapping
from ..frames.estimator import FrameEstimate

Words = dict[str, tuple[Value, float]]
"""Each field's word, and what one step of it stands for."""

# The mean of many frames' phases keeps this many bits more than each has.
MEAN_BITS = 3


class Droop(Frozen):
    """Undoes a filter's loss, which is read from a table over the result's frequency."""

    table: tuple[int, ...]
    bits: int
    start: int
    low_bits: int
    """Entries are 2**low_bits steps of the frequency apart."""

    def undone(self, amplitude: Value, frequency: Value) -> Value:
        place = op.clip(frequency - self.start, 0, (len(self.table) - 1 << self.low_bits) - 1)
        dropped = max(self.low_bits - self.bits, 0)
        index, fraction = op.split(place >> dropped, self.low_bits - dropped)
        factor = op.interpolated(self.table, index, fraction, self.low_bits - dropped)
        return op.times_fraction(amplitude, factor, self.bits)


class Observed(NamedTuple):
    """What each frame shows of the tone."""

    estimate: FrameEstimate
    """Its phase is the frame's mean."""
    advance: Value | None
    """Of that phase, if the combiner has it."""
    centre_phase: Value
    sweep: Value


class Readouts(Frozen):
    """The frames' phases lie on a parabola. Its bend is the rate, and its middle the phase.

    Frames that are averaged, or only two, give the rate by the slope of their frequencies instead.
    """

    amplitude_scale: float
    droop: Droop | None
    phase_bits: int
    phase_sign: int
    phase_offset: int
    """In 2**-(phase_bits + MEAN_BITS) turns. It undoes mirroring, and the bias of rounding."""
    unwrapping: Unwrapping | None
    mean: Scaling | None
    """From the sum of the phases to their mean."""
    sag: Scaling | None
    """From the bend to how far that mean is above the middle. None where drift is too slight."""
    rate_scale: float

    @stage("amplitude, phase and rate")
    def words(self, k: Kernel, observed: Observed, frequency: Value, turned: Operand = 0) -> Words:
        """`frequency` is what the droop depends on, and `turned` a phase that a mixer took off."""
        estimate, advance = observed.estimate, observed.advance
        amplitude = k.total(estimate.amplitude)
        amplitude = self.droop.undone(amplitude, frequency) if self.droop else amplitude
        if self.unwrapping and advance is None:
            advance = self.unwrapping.advance(k, estimate)
        bend = self._bend(k, observed, advance)
        phase = k.last(observed.centre_phase) << MEAN_BITS
        if self.unwrapping and self.mean and advance:
            since_first = k.running_sum(advance)
            back = 2 * k.last(since_first) + self.unwrapping.origin * (k.frames - 1)
            phase = (k.last(estimate.phase) << MEAN_BITS) - (back << MEAN_BITS - 1)
            phase += self.mean.of(k.total(since_first)) - (self.sag.of(bend) if self.sag else 0)
        bits = self.phase_bits + MEAN_BITS
        phase = op.wrapped(self.phase_sign * phase + self.phase_offset + turned, bits)
        return {
            "amplitude": fitting_a_word(amplitude, self.amplitude_scale),
            "phase_rad": fitting_a_word(phase, math.tau / 2**bits),
            "rate_hz_per_s": fitting_a_word(bend, self.rate_scale),
        }

    def _bend(self, k: Kernel, observed: Observed, advance: Value | None) -> Value:
        if k.frames == 1:
            return k.last(observed.sweep)
        if advance is None or k.frames == 2:
            total = k.running_sum(observed.estimate.frequency)
            return (k.frames + 1) * k.last(total) - 2 * k.total(total)
        groups = group_phases(k, k.running_sum(k.running_sum(advance)), allows_drift=True)
        return weighted_sum(zip(parabola(len(groups)), groups, strict=True))


def fitting_a_word(value: Value, scale: float) -> tuple[Value, float]:
    dropped = max(signed_bits(*value.span) - WORD_BITS, 0)
    return value >> dropped, scale * 2**dropped

"""From the frames of a result to its frequency: their mean, or the slope of their phases."""

from typing import NamedTuple

from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.spans import sum_span
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from .estimator import FrameEstimate, below_nyquist


class Unwrapping(Frozen):
    """How far the phase advances from one frame to the next, whole turns included."""

    frame: int
    frequency_bits: int
    phase_bits: int
    origin: int
    """The advance at the band's centre. It is taken off to keep the sums short."""

    follows_sweeps: bool = False
    """Whether the advance is expected from both frames' frequencies, rather than the later."""

    def advance(self, k: Kernel, estimate: FrameEstimate) -> Value:
        """The change of phase, with the turns that bring it nearest to what is expected."""
        bits, half_turn = self.phase_bits, 1 << self.phase_bits - 1
        frequency, shift = estimate.frequency, self.frequency_bits - bits
        if self.follows_sweeps:
            frequency, shift = frequency + k.frame_before(frequency), shift + 1
        expected = frequency * self.frame >> shift
        measured = estimate.phase - k.frame_before(estimate.phase)
        turns = expected - measured + half_turn >> bits
        low, high = expected.span
        advance = ((turns << bits) + measured).known_within(low - half_turn, high + half_turn)
        return advance - self.origin


class Combined(NamedTuple):
    frequency: Value
    term: Value
    """What each frame gave to it: the frame's frequency, or its advance of phase."""
    curvature: Value
    """How far the phases sag from the chord between the first and the last, summed and doubled."""


class Combiner(Frozen):
    """The result is base + floor(total * scale / 2**shift), kept below Nyquist.

    For the mean, the total is the sum of the frames' frequencies. By phase, it is the sum of
    n (frames - n) advance[n], which is Kay's estimator: a least-squares line through the phases.
    """

    frames: int
    unwrapping: Unwrapping | None
    """None for the mean."""
    scale: int
    shift: int
    base: int
    result_bits: int
    """The result is in units of 2**-result_bits cycles for each sample at the spec's rate."""
    is_signed: bool = False
    rounding: int = 0
    """Added before the shift, where `base` has no fraction to round with."""

    @stage("combining frames")
    def combine(self, k: Kernel, estimate: FrameEstimate) -> Combined:
        frames = self.frames
        if self.unwrapping:
            # Each running sum of a running sum raises the degree of the weights by one.
            term = self.unwrapping.advance(k, estimate)
            plain = k.running_sum(term)
            ramp = k.running_sum(plain)
            total = (frames + 1) * k.last(ramp) - 2 * k.total(ramp)
            total = total.known_within(*sum_span([(frames * (frames**2 - 1) // 6, term.span)]))
            curvature = 2 * k.last(ramp) - frames * k.last(plain)
        else:
            term, total = estimate.frequency, k.total(estimate.frequency)
            curvature = as_value(0)
        frequency = (total * self.scale + self.rounding >> self.shift) + self.base
        frequency += estimate.tuning(self.result_bits)
        return Combined(below_nyquist(frequency, self.result_bits, self.is_signed), term, curvature)

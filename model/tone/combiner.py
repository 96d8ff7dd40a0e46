"""From the frames of a result to its frequency: their mean, or the slope of their phases."""

import numpy as np

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.integers import shift_left
from .estimator import FrameEstimate


class Unwrapping(Frozen):
    """How far the phase advances from one frame to the next, whole turns included."""

    frame: int
    frequency_bits: int
    phase_bits: int
    origin: int
    """The advance at the band's centre. It is taken off to keep the sums short."""

    def advances(self, frequency: Ints, phase: Ints) -> Ints:
        expected = shift_left(frequency[:, 1:] * self.frame, self.phase_bits - self.frequency_bits)
        measured = np.diff(phase, axis=1)
        turns = (expected - measured + (1 << (self.phase_bits - 1))) >> self.phase_bits
        return measured + (turns << self.phase_bits) - self.origin


class Combiner(Frozen):
    """The result is base + floor(total * scale / 2**shift), kept from 0 to just under Nyquist."""

    frames: int
    unwrapping: Unwrapping | None
    """None for the mean."""
    scale: int
    shift: int
    base: int
    result_bits: int
    """The result is in units of 2**-result_bits cycles for each sample at the spec's rate."""

    @property
    def growth(self) -> tuple[int, ...]:
        """In hardware each running sum adds up the one before, and is at most this many times it.

        With unwrapping, the second weighs the terms by a ramp and the third by a parabola.
        """
        frames = self.frames
        return (frames - 1, (frames + 1) // 2, (frames + 3) // 3) if self.unwrapping else (frames,)

    @property
    def parabola_sum(self) -> int:
        """Of the weights that the least-squares line puts on the advances."""
        return self.frames * (self.frames**2 - 1) // 6

    def terms(self, estimate: FrameEstimate) -> Ints:
        """A row for each result: its frames' frequencies, or the advances between them."""
        frequency, phase = (
            part.reshape(-1, self.frames) for part in (estimate.frequency, estimate.phase)
        )
        return self.unwrapping.advances(frequency, phase) if self.unwrapping else frequency

    def combine(self, terms: Ints) -> Ints:
        if self.unwrapping:
            # A least-squares line through the phases weighs their differences by a parabola.
            position = np.arange(1, self.frames)
            total = terms @ (position * (self.frames - position))
        else:
            total = terms.sum(axis=1)
        exact = total if self.scale == 1 else total.astype(object) * self.scale
        result = (exact >> self.shift).astype(np.int64) + self.base
        return np.clip(result, 0, (1 << (self.result_bits - 1)) - 1)

    def curvature(self, advances: Ints) -> Ints:
        """How far the phases sag from the chord between the first and the last."""
        return advances @ (self.frames - 2 * np.arange(1, self.frames))

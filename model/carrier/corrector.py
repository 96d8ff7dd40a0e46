"""Taking a carrier's offset out of its own samples."""

import math
from typing import ClassVar

import numpy as np

from ..arrays import Ints
from ..fixed.frozen import Frozen
from ..fixed.integers import with_sign_of
from ..fixed.kernel import WORD_BITS
from ..fixed.scaling import Scaling

GUARD_BITS = 3
# Past this, a longer input gets no purer: the spurs are about 85 dB down.
MAX_STEPS = 16


class Corrector(Frozen):
    """y[n] = x[n] exp(-2 pi j f n), from n = 0 at a result's first sample, by a rotating CORDIC.

    A last product undoes the CORDIC's gain. I and Q are rounded to the input's bits, and saturate.
    """

    guard_bits: ClassVar[int] = GUARD_BITS
    bits: int
    phase_bits: int
    angles: tuple[int, ...]
    gain: Scaling

    @classmethod
    def for_bits(cls, bits: int) -> "Corrector":
        steps = min(bits + 1, MAX_STEPS)
        turns = (math.atan(2.0**-step) / math.tau for step in range(steps))
        growth = math.prod(math.hypot(1, 2.0**-step) for step in range(steps))
        return cls(
            bits=bits,
            phase_bits=steps + 4,
            angles=tuple(round(turn * 2 ** (steps + 4)) for turn in turns),
            gain=Scaling.near(1 / (growth * 2**GUARD_BITS), steps),
        )

    def turned_back(self, samples: Ints, words: Ints) -> Ints:
        """From a row of I/Q for each result, and its frequency's word, to a row for each sample."""
        quarter = 1 << self.phase_bits - 2
        phase = words[:, None] * np.arange(samples.shape[1]) >> WORD_BITS - self.phase_bits
        # Beyond a quarter turn either way, half a turn is taken first.
        flips, left = (
            -(phase + quarter >> self.phase_bits - 1 & 1),
            (phase + quarter) % (2 * quarter) - quarter,
        )
        real, imaginary = (with_sign_of(flips, samples[..., n] << GUARD_BITS) for n in range(2))
        for step, angle in enumerate(self.angles):
            sign = left >> 63 | 1
            real, imaginary = real + sign * (imaginary >> step), imaginary - sign * (real >> step)
            left = left - sign * angle
        rails = np.stack([real, imaginary], axis=-1).reshape(-1, 2)
        half = 1 << self.bits - 1
        return np.clip(
            rails * self.gain.factor + (1 << self.gain.shift - 1) >> self.gain.shift,
            -half,
            half - 1,
        )

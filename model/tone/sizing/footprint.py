"""Roughly how much memory a layout's program takes, so that the smallest is tried first.

The figures are empirical, from synthesised cores.
"""

from typing import NamedTuple

STEP_BITS, WORD_BITS_OF_MEMORY, SAMPLE_BITS = 16, 32, 16
FFT_STEPS, FFT_WORDS = 450, 100
FIT_STEPS, FIT_WORDS, HARMONIC_STEPS = 800, 350, 900
MLP_STEPS, MLP_WORDS, WEIGHT_STEPS = 300, 200, 3


class Footprint(NamedTuple):
    steps: int
    words: int
    """Of the sequencer's memory."""

    def with_fit(self, frame: int) -> "Footprint":
        return Footprint(self.steps + FIT_STEPS, self.words + frame + FIT_WORDS)

    def bits(self, frame: int) -> int:
        return self.steps * STEP_BITS + self.words * WORD_BITS_OF_MEMORY + frame * SAMPLE_BITS

"""Roughly how much of a small FPGA a layout will take, so that the smallest is tried first.

The figures are empirical, from synthesised cores.
"""

from typing import NamedTuple

# An iCE40UP5K.
LUTS, BLOCK_RAMS, BLOCK_BITS = 5280, 30, 4096
STEP_BITS, WORD_BITS_OF_MEMORY, SAMPLE_BITS = 16, 32, 16
SEQUENCER_LUTS = 250
# Steps that every core has, for its combiner and guard.
COMMON_STEPS = 600
FFT_STEPS, FFT_WORDS = 450, 100
FIT_STEPS, FIT_WORDS, FIT_LUTS = 800, 350, 5000
HARMONIC_STEPS, HARMONIC_LUTS = 900, 10_000
# For each weight of a network.
WEIGHT_STEPS, WEIGHT_LUTS = 3, 25
MLP_STEPS, MLP_WORDS = 300, 200
# For each stage of a pipelined transform.
STAGE_LUTS = 700


class Footprint(NamedTuple):
    steps: int
    words: int
    """Of the sequencer's memory."""
    pipeline_luts: int

    def with_fit(self, frame: int) -> "Footprint":
        return Footprint(
            self.steps + FIT_STEPS, self.words + frame + FIT_WORDS, self.pipeline_luts + FIT_LUTS
        )

    def share(self, frame: int, is_pipeline: bool) -> float:
        """Of the resource that runs out first."""
        if is_pipeline:
            return self.pipeline_luts / LUTS
        bits = (
            (COMMON_STEPS + self.steps) * STEP_BITS
            + self.words * WORD_BITS_OF_MEMORY
            + frame * SAMPLE_BITS
        )
        return max(bits / BLOCK_BITS / BLOCK_RAMS, SEQUENCER_LUTS / LUTS)


def fft_luts(size: int) -> int:
    return STAGE_LUTS * max(size.bit_length() - 2, 0)

"""What a core may let pass, since it cannot move a result far enough to make it wrong."""

import math
from typing import NamedTuple

from ...core.goals import WRONG_ERRORS
from ..checks.residuals import LINE_BLOCKS
from .layout import Layout
from .residuals import MIN_FITTED_SAMPLES

# Beyond this many bins of the result, an error no longer grows in step with the statistics.
MAX_HARMLESS_BINS = 0.25
# A second tone of relative size r, k bins away, moves a least-squares fit by up to this r / k bins.
PULL = 0.3
# With the noise that is allowed for beside it, this lets a tone pass that is over 3 dB down.
MAX_OTHER_TONE = 0.6
# Within this many bins of zero, noise that is mostly slow can pass for two such tones.
MIN_CYCLES = 6


class Tolerance(NamedTuple):
    latitude: float
    """How many times further than its noise would make wrong the goal lets a result move."""
    other_tone: float
    """The relative size of the strongest further tone that can do no harm unseen. 0 for none."""


def tolerance_for(layout: Layout, error: float) -> Tolerance:
    """`error` is the RMS at the worst SNR, in cycles per sample.

    The phases of blocks show a tone that is within `LINE_BLOCKS` bins. One that is further pulls
    the result less, and only the residual need limit it.
    """
    by_noise = WRONG_ERRORS * error * layout.samples
    by_goal = (layout.spec.goal.max_error_hz or 0) / layout.spec.signal.sample_rate * layout.samples
    bins = max(by_noise, min(by_goal, MAX_HARMLESS_BINS))
    other_tone = min(bins * LINE_BLOCKS / PULL, MAX_OTHER_TONE)
    # Otherwise the residual is all that tells noise from a tone, and it must stay tight.
    is_long = layout.frame >= MIN_FITTED_SAMPLES or (
        layout.coherent and layout.frames >= LINE_BLOCKS
    )
    return Tolerance(bins / by_noise, other_tone * is_long)


def mean_size(amplitude: float) -> float:
    """Of a tone's samples."""
    return 2 / math.pi * amplitude

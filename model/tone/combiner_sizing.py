"""The combiner's scale and word length for a layout."""

import math

from ..fixed.kernel import WORD_BITS
from .combiner import Combiner, Unwrapping
from .estimator import Estimator
from .layout import Layout

# Steps of the result within the bound at the best SNR. Rounding then adds under 0.3% to the error.
STEPS_PER_BOUND = 4
# However noisy the spec, a step is no coarser than 1/4096 of the sample rate.
MIN_RESULT_BITS = 12


def size_combiner(layout: Layout, estimator: Estimator) -> Combiner:
    frames, coarse_bits = layout.frames, estimator.result_bits
    if frames == 1 and layout.decimation == 1:
        return Combiner(
            frames=1, unwrapping=None, scale=1, shift=0, base=0, result_bits=coarse_bits
        )
    low, high = layout.band
    # The decimated frequency is start + total * unit, and `reach` is the most that total gets.
    if layout.coherent:
        per_cycle = layout.frame << estimator.phase_bits
        unwrapping = Unwrapping(
            frame=layout.frame,
            frequency_bits=coarse_bits,
            phase_bits=estimator.phase_bits,
            origin=round((low + high) / 2 * per_cycle),
        )
        # A least-squares slope weighs the advances by a parabola, whose sum is n (n**2 - 1) / 6.
        start, unit = unwrapping.origin / per_cycle, 6 / (per_cycle * frames * (frames**2 - 1))
        reach = (high - low) / unit
    else:
        unwrapping, start, unit = None, 0.0, 2.0**-coarse_bits / frames
        reach = high / unit
    start, unit = start / layout.decimation, unit / layout.decimation
    if layout.mirrored:
        start, unit = 0.5 - start, -unit

    finest = layout.framing.bound(layout.spec.signal.snr_db[1]) / STEPS_PER_BOUND
    bits = min(max(math.ceil(-math.log2(finest)), MIN_RESULT_BITS), WORD_BITS)
    exact, shift = unit * 2**bits, 0
    # Rounding the scale may move a result by half a step at most.
    while abs(round(exact * 2**shift) / 2**shift - exact) * reach > 0.5:
        shift += 1
    return Combiner(
        frames=frames,
        unwrapping=unwrapping,
        scale=round(exact * 2**shift),
        shift=shift,
        base=round(start * 2**bits + (0.5 if shift else 0)),
        result_bits=bits,
    )

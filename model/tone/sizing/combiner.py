"""The combiner's scale and word length for a layout."""

import math

from ...fixed.kernel import WORD_BITS
from ..frames.combiner import Combiner, Unwrapping
from ..frames.estimator import Estimator
from .layout import Layout

# Steps of the result within the bound at the best SNR. Rounding then adds under 0.3% to the error.
STEPS_PER_BOUND = 4
# However noisy the spec, a step is no coarser than 1/4096 of the sample rate.
MIN_RESULT_BITS = 12
# A sweep of fewer bins than this in a frame takes nothing from the margin for unwrapping.
SLIGHT_SWEEP_BINS = 0.05


def size_combiner(layout: Layout, estimator: Estimator) -> Combiner:
    frames, coarse_bits = layout.frames, estimator.result_bits
    if layout.is_mixed:
        return _offset_combiner(layout, estimator.phase_bits, coarse_bits)
    if frames == 1 and layout.decimation == 1:
        return Combiner(
            frames=1,
            unwrapping=None,
            scale=1,
            shift=0,
            base=0,
            result_bits=coarse_bits,
            is_signed=layout.spec.signal.is_complex,
        )
    low, high = layout.band
    # The decimated frequency is start + total * unit, and `reach` is the most that total gets.
    if layout.coherent:
        per_cycle = layout.frame << estimator.phase_bits
        unwrapping = size_unwrapping(layout, coarse_bits, estimator.phase_bits)
        start, unit = unwrapping.origin / per_cycle, _slope_unit(layout, estimator.phase_bits)
        reach = (high - low) / unit
    else:
        unwrapping, start, unit = None, 0.0, 2.0**-coarse_bits / frames
        reach = max(high, -low) / unit
    start, unit = start / layout.decimation, unit / layout.decimation
    if layout.mirrored:
        start, unit = 0.5 - start, -unit

    return _scaled(layout, unwrapping, start, unit, reach, MIN_RESULT_BITS)


def size_unwrapping(layout: Layout, frequency_bits: int, phase_bits: int) -> Unwrapping:
    return Unwrapping(
        frame=layout.frame,
        frequency_bits=frequency_bits,
        phase_bits=phase_bits,
        origin=round(sum(layout.band) / 2 * (layout.frame << phase_bits)),
        follows_sweeps=layout.sweep_bins > SLIGHT_SWEEP_BINS,
    )


def _offset_combiner(layout: Layout, phase_bits: int, min_bits: int) -> Combiner:
    """For frames that were mixed down to within half a turn of one another."""
    unwrapping = Unwrapping(frame=layout.frame, frequency_bits=0, phase_bits=phase_bits, origin=0)
    unit = _slope_unit(layout, phase_bits)
    combiner = _scaled(layout, unwrapping, 0, unit, 1 / (2 * layout.frame * unit), min_bits)
    return combiner.changed(rounding=1 << combiner.shift >> 1)


def _slope_unit(layout: Layout, phase_bits: int) -> float:
    """A least-squares slope weighs the advances by a parabola, whose sum is n (n**2 - 1) / 6."""
    return 6 / ((layout.frame << phase_bits) * layout.frames * (layout.frames**2 - 1))


def _scaled(
    layout: Layout,
    unwrapping: Unwrapping | None,
    start: float,
    unit: float,
    reach: float,
    min_bits: int,
) -> Combiner:
    finest = layout.framing.bound(layout.spec.signal.snr_db[1]) / STEPS_PER_BOUND
    bits = min(max(math.ceil(-math.log2(finest)), min_bits), WORD_BITS)
    exact, shift = unit * 2**bits, 0
    # Rounding the scale may move a result by half a step at most.
    while abs(round(exact * 2**shift) / 2**shift - exact) * reach > 0.5:
        shift += 1
    return Combiner(
        frames=layout.frames,
        unwrapping=unwrapping,
        scale=round(exact * 2**shift),
        shift=shift,
        base=round(start * 2**bits + (0.5 if shift else 0)),
        result_bits=bits,
        is_signed=layout.spec.signal.is_complex,
    )

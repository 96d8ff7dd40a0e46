"""How badly one steady tone explains a result's samples. Flags and error bars come from this."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.scaling import Scaling
from ...fixed.spans import Span, shifted_span, union
from ...fixed.stages import stage
from ...fixed.values import Operand, Value, as_value, weighted_sum
from ..fit.moments import block_times, moments_of, parabola
from ..fit.sine import Fitted, SineFit
from ..frames.combiner import Combined, Combiner, Unwrapping

# From this many frames on, their phases alone leave enough degrees of freedom to judge a line by.
MIN_LINE_FRAMES = 6
# So many blocks or groups lose under 1% of a line's slope, and show a step of phase that is large
# enough to do harm. A parabola hides a step better than a line does, and so needs more.
LINE_BLOCKS, PARABOLA_BLOCKS, MAX_GROUPS = 8, 12, 16
# A group more or fewer than that is taken if it cuts the groups' overlap by this share.
GROUP_COST = 0.12
# Of the residual over the amplitude.
RELATIVE_BITS = 12

WITHIN_FRAMES = "residual", "lower tone", "fade", "block cusum", "block curvature"
RESIDUALS = (
    *WITHIN_FRAMES,
    *("scatter", "slip", "disagreement", "frame cusum", "frame curvature", "decay"),
)
"""The statistics that a core may have. The first five grow with the tone's amplitude.

residual         of the samples, less the fitted tone
lower tone       the strongest tone in the band below this one. A fine search also gives `other
                 harmonic`, the strongest that may be of a note which this one is a harmonic of
fade             the change of amplitude
block cusum      of the blocks' phases, less a line or a parabola
block curvature  of that parabola
scatter          between the frames' fitted frequencies
slip             between each advance of phase and the frequencies fitted on either side of it
disagreement     between the estimator's frequency and the fit's
frame cusum      of the frames' phases, in groups, less a line or a parabola
frame curvature  of that parabola
decay            how fast the fitted envelope falls or grows

Two more measure the noise. `noise` is that near the tone, and a fit's is to be divided by `level`.
`phase noise` is what it does to a frame's phase.
"""


def blocks_wanted(allows_drift: bool) -> int:
    return PARABOLA_BLOCKS if allows_drift else LINE_BLOCKS


class Curve(Frozen):
    """What the phases are held to."""

    allows_drift: bool = False
    """A parabola, rather than a line."""
    fraction_bits: int = 0
    """Of its coefficients."""
    projection_bits: int = 10
    """It is taken off to a share of 2**-this, since a drift can be far above the noise."""
    advance_shift: int = 1
    """Advances of phase saturate at 2**-advance_shift turns from the first."""


class Groups(NamedTuple):
    """Evenly spaced runs of frames, which overlap where the frames do not divide."""

    groups: int
    stride: int
    length: int

    @classmethod
    def of(cls, frames: int, allows_drift: bool) -> "Groups":
        def cost(count: int) -> float:
            return frames % count * count / frames + GROUP_COST * abs(
                count - blocks_wanted(allows_drift)
            )

        if frames < MIN_LINE_FRAMES:
            return cls(frames, 1, 1)
        count = min(range(MIN_LINE_FRAMES, min(frames, MAX_GROUPS) + 1), key=cost)
        return cls(count, frames // count, frames - (count - 1) * (frames // count))


@stage("residual tests")
def across_frames(
    k: Kernel, combiner: Combiner, combined: Combined, curve: Curve
) -> dict[str, Value]:
    """From the frames' phases alone, if there are enough of them."""
    if combiner.unwrapping is None or k.frames < MIN_LINE_FRAMES:
        return {}
    # Counted from the first advance, the phases of any tone that is not flagged stay short.
    limit = 1 << combiner.unwrapping.phase_bits - curve.advance_shift
    change = combined.term - k.frame_before(combined.term)
    reach = change.span[1]
    advance = op.clip(k.running_sum(change).known_within(-reach, reach), -limit, limit)
    cusum, curvature = cusum_of(
        k, group_phases(k, k.running_sum(k.running_sum(advance)), curve.allows_drift), curve
    )
    jitter = k.total(op.fold(change))
    found = {"frame cusum": cusum, "noise": jitter, "phase noise": jitter}
    return found | ({"frame curvature": op.fold(curvature)} if curve.allows_drift else {})


@stage("residual tests")
def with_fit(
    k: Kernel, fit: SineFit, fitted: Fitted, curve: Curve, has_many_frames: bool
) -> dict[str, Value]:
    """What a fit to each frame leaves."""
    residual, level = k.total(fitted.residual), k.total(fitted.amplitude)
    noise = k.total(_roughness(fitted.in_phase) + _roughness(fitted.quadrature) >> fit.noise_shift)
    if fit.envelope and fit.envelope.setting_bits:
        # Too few of a ring-down's blocks count, for their roughness to tell the noise.
        noise = residual
    statistics = {"residual": residual, "level": level, "noise": noise}
    if has_many_frames:
        statistics["fade"] = k.highest(fitted.amplitude) - k.lowest(fitted.amplitude)
    else:
        tilt = weighted_sum(
            zip(block_times(len(fitted.in_phase)), fitted.in_phase, strict=True), fit.noise_shift
        )
        statistics["fade"] = k.total(op.fold(tilt))
        cusum, curvature = cusum_of(k, fitted.quadrature, curve, fit.noise_shift)
        if fit.envelope and fit.envelope.evening:
            cusum = fit.envelope.evening.of(cusum, fitted.setting)
        statistics["block cusum"] = k.total(cusum)
        if curve.allows_drift:
            statistics["block curvature"] = op.fold(k.total(curvature))
        if fit.envelope:
            statistics["decay"] = k.highest(op.fold(fitted.decay))
        if k.frames > 1:
            statistics["scatter"] = k.highest(fitted.frequency) - k.lowest(fitted.frequency)
    relative = op.proper_fraction(residual >> k.frame.bit_length() - 1, level, RELATIVE_BITS)
    return statistics | {"phase noise": relative}


@stage("residual tests")
def slip_of(
    k: Kernel, unwrapping: Unwrapping, advance: Value, fit: SineFit, fitted: Fitted
) -> Value:
    both = fitted.frequency + k.frame_before(fitted.frequency)
    expected = both * unwrapping.frame >> fit.turn_bits + 1 - unwrapping.phase_bits
    return k.total(op.fold(advance + unwrapping.origin - expected))


def cusum_of(
    k: Kernel, values: Sequence[Value], curve: Curve, shift: int = 0
) -> tuple[Value, Value]:
    """The largest running sum of what the least-squares curve leaves, and the second moment.

    That is the CUSUM test, which is matched to a step anywhere. The values first lose `shift` bits.
    """
    count, bits, rows = len(values), curve.fraction_bits, [[value] for value in values]
    span = shifted_span(union((0, 0), *(value.span for value in values)), -shift)
    polynomials = np.array([[1] * count, block_times(count), parabola(count)])
    moments = moments_of(k, values, polynomials.tolist(), shift)
    fitted = polynomials[: 2 + curve.allows_drift]
    coefficients = [
        Scaling.near(2**bits / int(row @ row), curve.projection_bits).of(moment)
        for row, moment in zip(fitted, moments, strict=False)
    ]
    # The curve goes from value to value by its differences.
    differences = [
        weighted_sum(zip(np.diff(fitted, order)[:, 0].tolist(), coefficients, strict=True))
        for order in range(3)
    ]
    # What a projection gives or leaves is no longer than what it started from.
    reach = max(-span[0], span[1]) * count + count**3 << bits
    within = -reach, reach

    def left(
        running: Value, largest: Value, level: Value, slope: Value, curvature: Value, value: Value
    ) -> list[Value]:
        running = (running + (value >> shift << bits) - level).known_within(*within)
        return [
            running,
            op.maximum(op.fold(running), largest),
            level + slope,
            slope + curvature,
            curvature,
        ]

    state: list[tuple[Operand, Span]] = [(0, within), (0, (0, reach))]
    state += [(each.known_within(*within), within) for each in differences]
    return k.scan(left, state, rows[:-1])[1] >> bits, moments[2]


def _roughness(values: Sequence[Value]) -> Value:
    total = as_value(0)
    for earlier, later in itertools.pairwise(values):
        total = op.fold(later - earlier) + total
    return total


def group_phases(k: Kernel, phase_sum: Value, allows_drift: bool) -> list[Value]:
    count, stride, length = Groups.of(k.frames, allows_drift)
    at_frame = functools.cache(lambda number: k.at_frame(phase_sum, number))
    return [at_frame(n * stride + length - 1) - at_frame(n * stride - 1) for n in range(count)]

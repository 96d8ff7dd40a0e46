"""All that a tone core's kernel finds out about a result, before any limit is applied.

Every tone core has these statistics. `residuals.py` lists those that depend on its layout.

frequency  the result
offset     its distance from zero
amplitude  the estimator's, summed over the frames
level      the same from the fit, where there is one
detuning   over the amplitude, it grows with distance from the band's centre
deviation  the sum of each sample's distance from its frame's mean
excess     the sum of how far each sample goes beyond the clipping level
spread     between the highest and the lowest of the combiner's terms
"""

from typing import NamedTuple

from ...blocks.cic import CicDecimator
from ...checks.flags import Flag
from ...fixed import operations as op
from ...fixed.kernel import Kernel
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from ..fit.sine import Fitted
from ..frames.combiner import Combined, Combiner
from ..frames.estimator import Estimator, FrameEstimate
from .instruments import Instruments
from .residuals import across_frames, slip_of, with_fit

SEARCH_FLAGS = {
    "search's signal": Flag.NO_SIGNAL,
    "search's band": Flag.OUT_OF_BAND,
    "search's headroom": Flag.CLIPPED,
}
"""A mixer's statistics, each of which is negative where its search raised that flag."""


class Analysis(NamedTuple):
    combined: Combined
    statistics: dict[str, Value]
    fitted: Fitted | None
    estimate: FrameEstimate


def analyse(
    k: Kernel,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    instruments: Instruments,
) -> Analysis:
    span = decimator.span
    estimate = estimator.estimate(k, span)
    combined, fitted = combiner.combine(k, estimate), estimate.fitted
    if instruments.fit:
        fitted = instruments.fit.refine(k, span, estimate.frequency, estimator.result_bits)
    found = {"deviation": as_value(0)} | across_frames(k, combiner, combined, instruments.curve)
    if fitted and (fit := instruments.fit or estimator.own_fit):
        found |= with_fit(k, fit, fitted, instruments.curve, "frame cusum" in found)
        if combiner.unwrapping and "frame cusum" not in found:
            found["slip"] = slip_of(k, combiner.unwrapping, combined.term, fit, fitted)
        elif instruments.fit and not combiner.unwrapping:
            own = estimate.frequency << fit.turn_bits - estimator.result_bits
            found["disagreement"] = op.fold(k.total(own - fitted.frequency))
    if instruments.meter:
        found |= instruments.meter.read(k, k.rails(span, decimator.is_complex))
    with stage("level meter"):
        found |= {"amplitude": k.total(estimate.amplitude), "detuning": k.total(estimate.detuning)}
    found.setdefault("level", found["amplitude"])
    if tuned := estimate.tuned:
        searched = tuned.found << combiner.result_bits - tuned.bits
        found |= {"disagreement": op.fold(combined.frequency - searched), "excess": tuned.clipped}
        # A bit is set where it is the sign of the bits up to it.
        found |= {name: op.wrapped(tuned.flags, f.place + 1) for name, f in SEARCH_FLAGS.items()}
    found |= {name: k.total(amplitude) for name, amplitude in estimate.beside.items()}
    with stage("flags"):
        found |= {"frequency": combined.frequency, "offset": op.fold(combined.frequency)}
        found["spread"] = k.highest(combined.term) - k.lowest(combined.term)
        found["chord"] = op.fold(combined.curvature)
    return Analysis(combined, found, fitted, estimate)

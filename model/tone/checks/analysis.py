"""All that a tone core's kernel finds out about a result, before any limit is applied."""

from typing import NamedTuple

from ...blocks.cic import CicDecimator
from ...fixed import operations as op
from ...fixed.kernel import Kernel
from ...fixed.stages import stage
from ...fixed.values import as_value
from ..fit.sine import Fitted
from ..frames.combiner import Combined, Combiner
from ..frames.estimator import Estimator, FrameEstimate
from .guard import Instruments, Readings
from .residuals import Residuals, across_frames, slip_of, with_fit


class Analysis(NamedTuple):
    combined: Combined
    readings: Readings
    residuals: Residuals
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
    residuals = across_frames(k, combiner, combined, instruments.curve)
    if fitted and (fit := instruments.fit or estimator.own_fit):
        residuals = with_fit(k, residuals, fit, fitted, instruments.curve)
        statistics = residuals.statistics
        if combiner.unwrapping and "wander" not in statistics:
            statistics["slip"] = slip_of(k, combiner.unwrapping, combined.term, fit, fitted)
        elif instruments.fit and not combiner.unwrapping:
            own = estimate.frequency << fit.turn_bits - estimator.result_bits
            statistics["disagreement"] = op.fold(k.total(own - fitted.frequency))
    on_samples = [as_value(0), estimate.tuned.clipped if estimate.tuned else as_value(0)]
    if instruments.meter:
        on_samples = instruments.meter.read(k, k.rails(span, decimator.is_complex))
    with stage("level meter"):
        readings = Readings(k.total(estimate.amplitude), k.total(estimate.detuning), *on_samples)
    if tuned := estimate.tuned:
        found = tuned.found << combiner.result_bits - tuned.bits
        residuals.statistics["disagreement"] = op.fold(combined.frequency - found)
    if estimate.undertone:
        residuals.statistics["undertone"] = k.total(estimate.undertone)
    if not fitted:
        residuals = residuals._replace(level=readings.amplitude)
    return Analysis(combined, readings, residuals, fitted, estimate)

"""All that a tone core's kernel finds out about a result, before any limit is applied."""

from typing import NamedTuple

from ..fixed import operations as op
from ..fixed.kernel import Kernel
from ..fixed.spans import Span
from .combiner import Combined, Combiner
from .estimator import Estimator
from .guard import Instruments, Readings
from .residuals import Residuals, across_frames, slip_of, with_fit


class Analysis(NamedTuple):
    combined: Combined
    readings: Readings
    residuals: Residuals


def analyse(
    k: Kernel, span: Span, estimator: Estimator, combiner: Combiner, instruments: Instruments
) -> Analysis:
    sample, estimate = k.samples(span), estimator.estimate(k, span)
    combined, fitted = combiner.combine(k, estimate), estimate.fitted
    if instruments.fit:
        fitted = instruments.fit.refine(k, sample, estimate.frequency, estimator.result_bits)
    residuals = across_frames(k, combiner, combined, instruments.curve)
    if fitted and (fit := instruments.fit or estimator.own_fit):
        residuals = with_fit(k, residuals, fit, fitted, instruments.curve)
        statistics = residuals.statistics
        if combiner.unwrapping and "wander" not in statistics:
            statistics["slip"] = slip_of(k, combiner.unwrapping, combined.term, fit, fitted)
        elif instruments.fit and not combiner.unwrapping:
            own = estimate.frequency << fit.turn_bits - estimator.result_bits
            statistics["disagreement"] = op.fold(k.total(own - fitted.frequency))
    readings = instruments.meter.read(k, sample, estimate)
    if estimate.undertone:
        residuals.statistics["undertone"] = k.total(estimate.undertone)
    return Analysis(
        combined, readings, residuals if fitted else residuals._replace(level=readings.amplitude)
    )

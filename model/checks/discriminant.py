"""A limit for a fault that no single statistic shows, learnt from trials by logistic regression."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints
from .calibration import highest_reached
from .check import Limit, Term, at_most

Trials = Mapping[str, Ints]
"""Each statistic, for some results."""

# A limit from fewer results of either kind than this would be fitted to their luck.
MIN_RESULTS = 8
# For statistics of unit deviation. It keeps the weights finite where the kinds do not overlap.
RIDGE = 0.2
NEWTON_STEPS = 30
# One that moves the log odds by less than this is not worth its steps.
MIN_WEIGHT = 0.25
# The sum has this many bits below a unit of log odds, and each weight is good to this share.
FRACTION_BITS, WEIGHT_LATITUDE = 3, 0.05
# Each place of the weights costs the sequencer a step.
MAX_SHIFT = 7


def discriminant(good: Trials, wrong: Trials, false_alarms: float) -> Limit | None:
    """On the weighted sum that best parts the two kinds. None if there are too few of either."""
    goods, wrongs = (np.column_stack([some[name] for name in good]) for some in (good, wrong))
    if min(len(goods), len(wrongs)) < MIN_RESULTS:
        return None
    points, is_wrong = np.vstack([goods, wrongs]), np.repeat([0, 1], [len(goods), len(wrongs)])
    deviation = np.maximum(points.std(axis=0), 0.1)
    points = (points - points.mean(axis=0)) / deviation
    points *= np.abs(_logistic(points, is_wrong)) > MIN_WEIGHT
    weights = _logistic(points, is_wrong) / deviation
    odds = _in_integers(dict(zip(good, weights * 2**FRACTION_BITS, strict=True)))
    sums = [some @ list(odds.weights.values()) / 2**odds.shift for some in (goods, wrongs)]
    odds = odds.changed(weights={name: weight for name, weight in odds.weights.items() if weight})
    # Where the kinds lie apart, the limit goes halfway between them.
    most = max(highest_reached(sums[0], false_alarms), min(sums[0].max(), sums[1].min()))
    most = max(most, (most + sums[1].min()) / 2)
    return at_most("", odds.negated(), most + 1)


def _logistic(points: Floats, is_wrong: Ints) -> Floats:
    """The weights of the log odds that a point is wrong."""
    points = np.insert(points, 0, 1, axis=1)
    weights, ridge = np.zeros(points.shape[1]), RIDGE * (np.arange(points.shape[1]) > 0) + 1e-6
    for _ in range(NEWTON_STEPS):
        chance = (1 + np.tanh(points @ weights / 2)) / 2
        curvature = (points.T * (chance * (1 - chance))) @ points + np.diag(ridge)
        step = np.linalg.solve(curvature, points.T @ (is_wrong - chance) - ridge * weights)
        weights += step / max(np.abs(step).max() / 2, 1)
    return weights[1:]


def _in_integers(weights: Mapping[str, float]) -> Term:
    """Each with as few adders as will do. One that is far below the others is lost."""
    low, high = 1 - WEIGHT_LATITUDE, 1 + WEIGHT_LATITUDE
    each = [Term.ratio(name, abs(w) * low, abs(w) * high) for name, w in weights.items()]
    shift = min(max(term.shift for term in each), MAX_SHIFT)
    factors = {
        name: round(np.sign(weights[name]) * factor * 2.0 ** (shift - term.shift))
        for term in each
        for name, factor in term.weights.items()
    }
    return Term(weights=factors, shift=shift)

"""From what good signals gave in trials, to the limit that only a share of them will break."""

from statistics import NormalDist

import numpy as np

from ..arrays import Floats, Ints

# A tail is judged from the quantile at this share, which a trial's few outliers do not move.
SHOULDER = 0.9
deviations = NormalDist().inv_cdf


def upper_limit(values: Floats | Ints, false_alarms: float) -> float:
    """For a statistic that noise drives, whose tail is taken to be a normal variable's.

    The trial's own outliers are what a check is for, so they are not allowed to raise it.
    """
    median, shoulder = np.quantile(values, [0.5, SHOULDER])
    return float(median - (shoulder - median) * deviations(false_alarms) / deviations(SHOULDER))


def highest_reached(trials: Floats | Ints, false_alarms: float) -> float:
    """For a bounded statistic, in the worst of some trials, each of which is a row."""
    return float(np.quantile(trials, 1 - false_alarms, axis=-1).max())


def lowest_reached(trials: Floats | Ints, false_alarms: float) -> float:
    return -highest_reached(-trials, false_alarms)

"""What a study is made of: experiments, their panels, and one job's answer for each curve."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...model.arrays import Floats
from ...model.errors import BadInput
from ..jobs import Job

Estimator = Callable[[Any], Floats]
"""From an array with one frame a row, to each frame's frequency in cycles per sample."""


class Point(NamedTuple):
    x: float
    value: float
    low: float
    high: float
    """The 95% confidence interval. It is the value itself where nothing is sampled."""
    trials: int

    @classmethod
    def exact(cls, x: float, value: float) -> "Point":
        return cls(x, value, value, value, 0)

    @classmethod
    def mean(cls, x: float, values: Floats) -> "Point":
        """The rows of `values` are independent. What lies within a row need not be."""
        rows = values.reshape(len(values), -1).mean(axis=1)
        value = float(rows.mean())
        reach = float(stdtrit(len(rows) - 1, 0.975) * rows.std(ddof=1) / len(rows) ** 0.5)
        return cls(x, value, max(value - reach, 0), value + reach, values.size)

    @classmethod
    def rms(cls, x: float, values: Floats) -> "Point":
        _, value, low, high, trials = cls.mean(x, values**2)
        return cls(x, value**0.5, low**0.5, high**0.5, trials)


class Curve(NamedTuple):
    label: str
    jobs: list[Job]
    """Each gives a list of points, or a table of such lists."""
    key: str | None = None
    is_reference: bool = False
    """A bound, or the error of not looking."""


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    log_x: bool = False
    log_y: bool = True


@dataclass(frozen=True)
class Experiment:
    name: str
    """Of its figure and its table."""
    title: str
    caption: str
    panels: list[Panel]


@dataclass(frozen=True)
class Plan:
    title: str
    method: str
    experiments: list[Experiment]


Planner = Callable[[bool, Mapping[str, Estimator]], Plan]
"""From whether the budget is the full one, and the user's estimators."""


def estimates_of(estimator: Estimator, frames: Any) -> Floats:
    """What it answers, if that is one finite number for each frame."""
    found = np.asarray(estimator(frames.copy()))
    if found.shape != (len(frames),) or not np.isrealobj(found) or not np.isfinite(found).all():
        raise BadInput(
            f"{getattr(estimator, '__name__', 'an estimator')} must give one finite, real number "
            f"for each of {len(frames)} frames; it gave {found.dtype} of shape {found.shape}"
        )
    return found

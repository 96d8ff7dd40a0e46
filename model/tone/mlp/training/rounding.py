"""Putting parameters on a grid, while those still free make up for it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .levenberg import Problem, fit

# This share of the loss is added to a Hessian's diagonal, so that flat directions stay bounded.
RIDGE = 1e-3
# Weights are fixed half at a time, with one retraining between.
BATCHES = 2
# Few iterations do, as each batch leaves the network near its best.
ITERATIONS_PER_BATCH = 3


@dataclass(frozen=True)
class Partial:
    """One network, some of whose parameters are already fixed."""

    row: Tensor
    free: Tensor

    @classmethod
    def all_free(cls, row: Tensor) -> "Partial":
        return cls(row, torch.ones_like(row[0], dtype=torch.bool))


def round_to_grid(
    problem: Problem,
    start: Partial,
    place: slice,
    step: float,
    *,
    limit: float = torch.inf,
    offset: Tensor | float = 0.0,
    batches: int = BATCHES,
) -> Partial:
    """Fix the parameters in `place` at offset + n * step, with |n| at most `limit`."""

    def nearest(values: Tensor) -> Tensor:
        return offset + ((values - offset) / step).round().clamp(-limit, limit) * step

    return fix_gradually(problem, start, place, nearest, batches)


def fix_gradually(
    problem: Problem,
    start: Partial,
    place: slice,
    nearest: Callable[[Tensor], Tensor],
    batches: int,
) -> Partial:
    """Fix the parameters in `place`, one by one, at the allowed values that `nearest` gives.

    After each, the free parameters move to where the loss's quadratic model is least. Between
    batches they are trained, since that model only holds nearby.
    """
    row, free = start.row.clone(), start.free.clone()
    waiting = torch.zeros_like(free)
    waiting[place] = free[place]
    for remaining in range(batches, 0, -1):
        hessian = problem.normal_equations(row)[0][0]
        hessian += RIDGE * problem.loss(row) * torch.eye(len(hessian))
        moving = free.nonzero()[:, 0]
        inverse = torch.zeros_like(hessian)
        inverse[moving[:, None], moving] = torch.linalg.inv(hessian[moving][:, moving])
        for _ in range(-(-int(waiting.sum()) // remaining)):
            # The stiffest goes first, while most others can still make up for it.
            index = int(torch.where(waiting, inverse.diagonal(), torch.inf).argmin())
            value = nearest(row[0, place])[index - place.start]
            column = inverse[:, index] * free
            row[0] += column * (value - row[0, index]) / column[index]
            row[0, index] = value
            inverse.addr_(column, column, alpha=-1 / float(column[index]))
            free[index] = waiting[index] = False
        row = fit(problem, row, ITERATIONS_PER_BATCH, free)
    return Partial(row, free)

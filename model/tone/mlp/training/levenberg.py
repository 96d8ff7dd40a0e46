"""Levenberg–Marquardt on many networks at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor

from .network import Network

# Jacobians are built for this many numbers at a time, which keeps them in the processor's cache.
BLOCK = 1 << 19
# With fewer examples in a block, the overhead of each call would outweigh that.
MIN_BLOCK_EXAMPLES = 256
# The damping starts at this share of the loss, so that it follows the problem's scale.
FIRST_DAMPING = 1e-2
# It is multiplied by the first after a step that helps, and by the second after one that does not.
DAMPING_FALL, DAMPING_RISE = 0.3, 5.0
# Tries with one Hessian. A refused step is cheap to try again, but the other rows wait for it.
MAX_TRIES = 5
# Training ends when no row's loss falls by this share in an iteration.
TOLERANCE = 2e-5


@dataclass(frozen=True)
class Problem:
    """Minimise the mean of (weight * (output - target))**2 plus decay * parameter**2."""

    network: Network
    inputs: Tensor
    targets: Tensor
    open_side: Tensor
    """+1 where any output above the target is as good, -1 where any below is, else 0."""
    weights: Tensor
    decay: Tensor
    harmless: float = 0.0
    """Added to every error, where a smaller one would gain nothing."""

    def part(self, examples: slice) -> "Problem":
        return replace(
            self,
            inputs=self.inputs[examples],
            targets=self.targets[examples],
            open_side=self.open_side[examples],
            weights=self.weights[examples],
        )

    def weights_at(self, outputs: Tensor) -> Tensor:
        return self.weights * ((outputs - self.targets) * self.open_side <= 0)

    def residuals(self, outputs: Tensor) -> Tensor:
        return self.weights_at(outputs) * (outputs - self.targets)

    def error(self, rows: Tensor) -> Tensor:
        outputs = self.network.activations(rows, self.inputs)[-1][:, 0]
        return self.residuals(outputs).square().mean(1) + self.harmless

    def loss(self, rows: Tensor) -> Tensor:
        return self.error(rows) + rows.square() @ self.decay

    def normal_equations(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Half the loss's Gauss–Newton Hessian, and half its gradient."""
        count, size = len(self.targets), self.network.parameter_count
        hessian, gradient = rows.new_zeros(len(rows), size, size), torch.zeros_like(rows)
        length = max(BLOCK // (len(rows) * size), MIN_BLOCK_EXAMPLES)
        for start in range(0, count, length):
            part = self.part(slice(start, start + length))
            values = self.network.activations(rows, part.inputs)
            residuals = part.residuals(values[-1][:, 0])
            jacobian = self.network.jacobian(rows, values, part.weights_at(values[-1][:, 0]))
            hessian.baddbmm_(jacobian, jacobian.mT)
            gradient += (jacobian @ residuals[:, :, None])[:, :, 0]
        return hessian / count + self.decay.diag(), gradient / count + self.decay * rows


def fit(problem: Problem, rows: Tensor, iterations: int, free: Tensor | None = None) -> Tensor:
    """Improve each row, moving only the parameters that `free` marks. No row gets worse."""
    return [rows, *islice(improving(problem, rows, free), iterations)][-1]


def improving(problem: Problem, rows: Tensor, free: Tensor | None = None) -> Iterator[Tensor]:
    """The rows after each iteration, until none gains any more."""
    moving = torch.arange(rows.shape[1]) if free is None else free.nonzero()[:, 0]
    if not len(moving):
        return
    identity = torch.eye(len(moving), dtype=rows.dtype)
    loss = problem.loss(rows)
    damping = loss * FIRST_DAMPING
    while True:
        hessian, gradient = problem.normal_equations(rows)
        hessian, gradient = hessian[:, moving][:, :, moving], gradient[:, moving]
        before = loss
        waiting = torch.arange(len(rows))
        for _ in range(MAX_TRIES):
            damped = hessian[waiting] + damping[waiting, None, None] * identity
            trial = rows[waiting]
            trial[:, moving] -= torch.linalg.solve_ex(damped, gradient[waiting])[0]
            trial_loss = problem.loss(trial)
            better = trial_loss < loss[waiting]
            rows = rows.index_copy(0, waiting[better], trial[better])
            loss = loss.index_copy(0, waiting[better], trial_loss[better])
            damping[waiting] *= torch.where(better, DAMPING_FALL, DAMPING_RISE)
            waiting = waiting[~better]
            if not len(waiting):
                break
        yield rows
        if not len(waiting) and bool((loss > before * (1 - TOLERANCE)).all()):
            return

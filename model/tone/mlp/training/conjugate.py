"""Møller's scaled conjugate gradient, which needs no learning rate and no line search."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

# Møller's sigma: the length of the step over which a difference of gradients gives the curvature.
SIGMA = 5e-5
# His lambda starts near zero, so that the first steps are plain conjugate gradient.
FIRST_DAMPING = 5e-7
# Keeps the damping finite when every step is refused.
MAX_DAMPING = 1e100
# Where the loss falls by the first share of what was foretold, the damping is divided by
# DAMPING_FALL. Below the second share it rises.
GOOD_AGREEMENT, POOR_AGREEMENT = 0.75, 0.25
DAMPING_FALL = 4
# Stands in where the loss is not finite: the step is refused, and the next is a fifth as long.
FAILED_AGREEMENT = -3.0


class ScaledConjugateGradient(torch.optim.Optimizer):
    """Each step is one epoch. Its closure clears the gradients, finds the loss on all examples,
    calls `backward` and returns the loss. No step raises the loss."""

    def __init__(
        self, params: Iterable[Tensor], sigma: float = SIGMA, damping: float = FIRST_DAMPING
    ):
        super().__init__(params, {"sigma": sigma, "damping": damping})
        if len(self.param_groups) != 1:
            raise ValueError("scaled conjugate gradient takes one group of parameters")

    @torch.no_grad()
    def step(self, closure: Callable[[], Tensor]) -> float:  # type: ignore[override]
        group = self.param_groups[0]
        state, here = self.state[group["params"][0]], parameters_to_vector(group["params"])
        if not state:
            loss, downhill = self._evaluate(closure, here)
            state |= {"loss": loss, "downhill": downhill, "direction": downhill, "moves": 0}
            state |= {"damping": group["damping"], "curvature": None}
        direction = state["direction"]
        length, slope = float(direction @ direction), float(direction @ state["downhill"])
        if not length or not (slope**2):
            return float(state["loss"])
        # A refused step leaves the point and the direction, and so the curvature, as they were.
        if state["curvature"] is None:
            nudge = group["sigma"] / length**0.5
            nearby = self._evaluate(closure, here + nudge * direction)[1]
            state["curvature"] = float(direction @ (state["downhill"] - nearby)) / nudge
        if state["curvature"] + state["damping"] * length <= 0:
            state["damping"] = -2 * state["curvature"] / length or group["damping"]
        curvature = state["curvature"] + state["damping"] * length

        loss, downhill = self._evaluate(closure, here + slope / curvature * direction)
        fall = state["loss"] - loss
        # The fall over what the quadratic foretold. A loss that is not a number counts as a rise.
        agreement = 2 * curvature * fall / slope**2 if fall > -torch.inf else FAILED_AGREEMENT
        if agreement >= 0:
            self._turn(state, loss, downhill, slope)
        else:
            self._place(here)
        if agreement >= GOOD_AGREEMENT:
            state["damping"] /= DAMPING_FALL
        elif agreement < POOR_AGREEMENT:
            raised = state["damping"] + curvature * (1 - agreement) / length
            state["damping"] = min(raised, MAX_DAMPING)
        return float(state["loss"])

    def _turn(self, state: dict[str, Any], loss: float, downhill: Tensor, slope: float) -> None:
        state["moves"] += 1
        restarts = state["moves"] % len(downhill) == 0
        kept = 0 if restarts else float(downhill @ (downhill - state["downhill"])) / slope
        state["direction"] = downhill + kept * state["direction"]
        state |= {"loss": loss, "downhill": downhill, "curvature": None}

    def _place(self, point: Tensor) -> None:
        params = self.param_groups[0]["params"]
        for each, values in zip(params, point.split([p.numel() for p in params]), strict=True):
            each.copy_(values.view_as(each))

    def _evaluate(self, closure: Callable[[], Tensor], point: Tensor) -> tuple[float, Tensor]:
        """Move to `point`, and give the loss and minus its gradient."""
        self._place(point)
        with torch.enable_grad():
            loss = closure().item()
        params = self.param_groups[0]["params"]
        slopes = [torch.zeros_like(p) if p.grad is None else p.grad for p in params]
        return loss, -parameters_to_vector(slopes)

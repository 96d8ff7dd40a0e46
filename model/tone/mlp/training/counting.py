"""Training a first layer whose weights are -1, 0 or +1, or only -1 and +1.

Each unit keeps one free scale. Weights are fixed a few at a time while the rest of the network
retrains around them, and are then changed singly and in pairs for as long as that helps.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ....fixed.linear import Linear
from .examples import Lesson
from .levenberg import Problem, fit
from .network import Network
from .quantise import Scales
from .rounding import RIDGE, Partial, fix_gradually
from .search import best_network

# Starts times parameters squared, which is what a start costs.
EFFORT = 2e5
# Large networks still get a choice of starts, and small ones do not spend the whole effort.
MIN_STARTS, MAX_STARTS = 2, 40
# Equally good networks round very differently, so the starts are from several.
ORIGINS = 4
# The best starts, which descend again on more examples.
FINALISTS = 4
# Examples for each parameter: few to rank the starts cheaply, and more to choose among the best.
START_EXAMPLES, FINALIST_EXAMPLES = 40, 200
# Levenberg–Marquardt iterations: few inside the search, which refits often, and more at its end.
TURN_ITERATIONS, REFIT_ITERATIONS, FINAL_ITERATIONS = 4, 6, 20
# Zero padding, so that turning a unit's phase does not wrap its weights round the frame.
TURN_PADDING = 4
# Each start draws its units' scales from this range of the typical weight, so that starts differ.
SCALE_RANGE = 0.9, 1.4
# Signs are a coarse grid, so they are fixed in more batches than multibit weights are.
SIGN_BATCHES = 4
# Pairs of signs changed between refits, since the quadratic model only holds nearby.
MOVES_PER_REFIT = 4
# The descent ends when a refit leaves more than this share of the loss.
STALLED = 0.998
# Counts keep only the bits that the weakest tone's noise does not drown.
COUNT_BITS = 9


@dataclass(frozen=True)
class Counted:
    signs: Tensor
    """(unit, input)."""
    row: Tensor
    """The whole network, its first layer being `signs` times each unit's scale."""
    loss: float


def train_counters(
    lesson: Lesson, trained: Tensor, kind: str, rng: np.random.Generator
) -> tuple[Linear, Problem, Partial, Scales]:
    """The first layer's weights, and what is left to quantise: a network on their counts."""
    problem, size = lesson.problem, lesson.problem.network.parameter_count
    levels = torch.tensor([-1.0, 0.0, 1.0] if kind == "ternary" else [-1.0, 1.0]).double()
    origins = [trained, *(best_network(problem, lesson.basis, rng) for _ in range(ORIGINS - 1))]
    few = problem.part(slice(START_EXAMPLES * size))
    starts = int(np.clip(EFFORT / size**2, MIN_STARTS, MAX_STARTS))
    found = [
        _descend(few, _constrain(few, _turned(few, origin, rng), levels, rng), levels)
        for origin in itertools.islice(itertools.cycle(origins), starts)
    ]
    found.sort(key=lambda one: float(problem.loss(one.row)))
    many = problem.part(slice(FINALIST_EXAMPLES * size))
    finalists = [
        _descend(many, _refit(many, one.signs, one.row), levels) for one in found[:FINALISTS]
    ]
    best = min(finalists, key=lambda one: one.loss)

    counted, state = _on_counts(problem, best.signs, best.row)
    fraction = lesson.scales.input_fraction
    dropped = max(fraction + math.floor(math.log2(best.signs.shape[1])) - COUNT_BITS, 0)
    state = replace(state, row=fit(counted, state.row, FINAL_ITERATIONS, state.free))
    counters = Linear(weights=tuple(best.signs.long().tolist()), shift=dropped)
    return counters, counted, state, replace(lesson.scales, input_fraction=fraction - dropped)


def _turned(problem: Problem, row: Tensor, rng: np.random.Generator) -> Tensor:
    """An equally good network: phase is unknown, so every unit may be turned by the same angle."""
    row = row.clone()
    weights = problem.network.layers(row)[0][0][0]
    turn = np.exp(2j * np.pi * rng.random())
    spectrum = torch.fft.rfft(weights, TURN_PADDING * weights.shape[1]) * turn
    weights[:] = torch.fft.irfft(spectrum)[:, : weights.shape[1]]
    return fit(problem, row, TURN_ITERATIONS)


def _constrain(problem: Problem, row: Tensor, levels: Tensor, rng: np.random.Generator) -> Counted:
    weights = problem.network.layers(row)[0][0][0]
    typical = weights.square().mean(1, keepdim=True).sqrt() / levels.abs().mean().sqrt()
    scales = (typical * torch.from_numpy(rng.uniform(*SCALE_RANGE, typical.shape))).expand_as(
        weights
    )
    place = problem.network.places[0][0]

    def nearest(values: Tensor) -> Tensor:
        choices = scales.flatten()[:, None] * levels
        return choices.gather(1, (choices - values[:, None]).abs().argmin(1, keepdim=True))[:, 0]

    row = fix_gradually(problem, Partial.all_free(row), place, nearest, SIGN_BATCHES).row
    return _refit(problem, (row[0, place].view_as(scales) / scales).round(), row)


def _on_counts(problem: Problem, signs: Tensor, row: Tensor) -> tuple[Problem, Partial]:
    """The same network with the counts as its inputs, and so a diagonal first layer."""
    units, rest = len(signs), slice(problem.network.places[0][0].stop, None)
    counts = signs.square().sum(1).clamp(min=1)
    scales = (problem.network.layers(row)[0][0][0] * signs).sum(1) / counts
    smaller = replace(
        problem,
        network=Network((units, *problem.network.sizes[1:])),
        inputs=problem.inputs @ signs.T,
        decay=torch.cat([(problem.decay[0] * counts).repeat(units), problem.decay[rest]]),
    )
    free = torch.cat([torch.eye(units).flatten(), torch.ones_like(row[0, rest])]).bool()
    return smaller, Partial(torch.cat([scales.diag().flatten(), row[0, rest]])[None], free)


def _refit(problem: Problem, signs: Tensor, row: Tensor) -> Counted:
    smaller, state = _on_counts(problem, signs, row)
    fitted = fit(smaller, state.row, REFIT_ITERATIONS, state.free)
    first = smaller.network.layers(fitted)[0][0][0] @ signs
    row = torch.cat([first.flatten(), fitted[0, len(signs) ** 2 :]])[None]
    return Counted(signs, row, float(problem.loss(row)))


def _descend(problem: Problem, best: Counted, levels: Tensor) -> Counted:
    while True:
        better = _refit(problem, _best_neighbour(problem, best, levels), best.row)
        if better.loss > best.loss * STALLED:
            return min(best, better, key=lambda one: one.loss)
        best = better


def _best_neighbour(problem: Problem, state: Counted, levels: Tensor) -> Tensor:
    """Follow the loss's quadratic model downhill, with all free parameters at their best."""
    signs, count = state.signs.flatten().clone(), state.signs.numel()
    units, inputs = state.signs.shape
    hessian, gradient = (batch[0] for batch in problem.normal_equations(state.row))
    scales = state.row[0, :count].view(units, inputs).mul(state.signs).sum(1)
    scales = (scales / state.signs.square().sum(1).clamp(min=1)).repeat_interleave(inputs)
    free = torch.block_diag(*state.signs[:, :, None], torch.eye(len(gradient) - count).double())
    coupling = hessian[:count] @ free
    stiffness = free.T @ hessian @ free + RIDGE * state.loss * torch.eye(free.shape[1])
    curvature = hessian[:count, :count] - coupling @ torch.linalg.solve(stiffness, coupling.T)
    curvature *= torch.outer(scales, scales)
    slope = gradient[:count] * scales

    index = torch.arange(count).repeat_interleave(len(levels))
    between = curvature[index][:, index]
    same = index[:, None] == index
    for _ in range(MOVES_PER_REFIT):
        # A change of zero is among the moves, so pairs include single changes.
        change = levels.repeat(count) - signs[index]
        alone = 2 * change * slope[index] + change.square() * between.diagonal()
        paired = alone[:, None] + alone + 2 * torch.outer(change, change) * between
        pair = divmod(int(paired.masked_fill_(same, torch.inf).argmin()), len(index))
        if paired[pair] >= 0:
            break
        for move in pair:
            signs[index[move]] += change[move]
            slope += change[move] * curvature[index[move]]
    return signs.view(units, inputs)

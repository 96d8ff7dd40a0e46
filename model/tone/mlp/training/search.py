"""Finding a good network from many short starts. Most single starts stop far from the best."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from .levenberg import Problem, fit
from .network import Network

# Rounds of the tournament: the share of starts kept, examples for each parameter, iterations.
ROUNDS = ((1, 25, 30), (1 / 4, 50, 40), (1 / 16, 150, 60))
MAX_STARTS = 64
# Starts times parameters cubed, which is what a round costs.
EFFORT = 1e8


def best_network(problem: Problem, basis: Tensor, rng: np.random.Generator) -> Tensor:
    """The best row found. Until the last fit, the first layer is held to the span of `basis`.

    Tones in a band fill few dimensions of a frame. Leaving the others out makes the search
    faster, and keeps noise out of the weights.
    """
    full = problem.network
    small = Network((basis.shape[1], *full.sizes[1:]))
    inputs = problem.inputs @ basis
    first_layer = problem.decay[:1].expand(small.places[0][0].stop)
    decay = torch.cat([first_layer, problem.decay[full.places[0][0].stop :]])
    narrow = replace(problem, network=small, inputs=inputs, decay=decay)

    starts = int(np.clip(EFFORT / small.parameter_count**3, 2, MAX_STARTS))
    rows = _random_rows(small, inputs, starts, rng)
    for share, examples, iterations in ROUNDS:
        part = narrow.part(slice(max(examples * small.parameter_count, 800)))
        rows = rows[part.loss(rows).argsort()[: max(int(starts * share), 1)]]
        rows = fit(part, rows, iterations)
    row = rows[narrow.loss(rows).argmin()][None]

    weights = small.layers(row)[0][0] @ basis.T
    row = torch.cat([weights.flatten(1), row[:, small.places[0][0].stop :]], 1)
    return fit(problem, row, 15)


def _random_rows(network: Network, inputs: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    rows = torch.from_numpy(rng.standard_normal((count, network.parameter_count)))
    (first, _), (second, _), (output, _) = network.layers(rows)
    spread = inputs.square().mean(0).sqrt()
    first *= 0.7 / (spread * spread.max() * len(spread)).sqrt()
    second /= network.sizes[1] ** 0.5
    output *= 0.3
    return rows

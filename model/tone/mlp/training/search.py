"""Finding a good network from many short starts. Most single starts stop far from the best."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from .levenberg import Problem, fit
from .network import Network

# Rounds of the tournament: the share of starts kept, examples for each parameter, iterations.
ROUNDS = ((1, 25, 30), (1 / 4, 50, 40), (1 / 16, 150, 60))
# However small the network, a round has enough examples to rank the starts.
MIN_EXAMPLES = 800
# Large networks still get a choice of starts, and small ones do not spend the whole effort.
MIN_STARTS, MAX_STARTS = 2, 64
# Starts times parameters cubed, which is what a round costs.
EFFORT = 1e8
# The last fit is the dearest, on every example and weight, and starts near its best.
FINAL_ITERATIONS = 15
# Random first-layer sums have about this deviation at most, so that tanh starts unsaturated.
FIRST_LAYER_GAIN = 0.7
# Random outputs then start within about the band, which is -1 to 1.
OUTPUT_GAIN = 0.3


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

    starts = int(np.clip(EFFORT / small.parameter_count**3, MIN_STARTS, MAX_STARTS))
    rows = _random_rows(small, inputs, starts, rng)
    for share, examples, iterations in ROUNDS:
        part = narrow.part(slice(max(examples * small.parameter_count, MIN_EXAMPLES)))
        rows = rows[part.loss(rows).argsort()[: max(int(starts * share), 1)]]
        rows = fit(part, rows, iterations)
    row = rows[narrow.loss(rows).argmin()][None]

    weights = small.layers(row)[0][0] @ basis.T
    row = torch.cat([weights.flatten(1), row[:, small.places[0][0].stop :]], 1)
    return fit(problem, row, FINAL_ITERATIONS)


def _random_rows(network: Network, inputs: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    rows = torch.from_numpy(rng.standard_normal((count, network.parameter_count)))
    (first, _), (second, _), (output, _) = network.layers(rows)
    spread = inputs.square().mean(0).sqrt()
    first *= FIRST_LAYER_GAIN / (spread * spread.max() * len(spread)).sqrt()
    second /= network.sizes[1] ** 0.5
    output *= OUTPUT_GAIN
    return rows

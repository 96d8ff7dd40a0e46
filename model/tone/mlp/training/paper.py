"""The single-tone paper's own way to train: one SNR, one start, 100 epochs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ....arrays import Floats
from ....torch_threads import one_thread
from ..paper_recipe import TRAINING_SHARE, VALIDATION_SHARE, FloatMlp, PaperRecipe
from .conjugate import ScaledConjugateGradient
from .levenberg import Problem, improving
from .network import Network

# Nguyen and Widrow's factor, which makes the units' active regions overlap a little.
NGUYEN_WIDROW_FACTOR = 0.7


@one_thread()
def train_as_the_paper(
    recipe: PaperRecipe,
    frames: Floats,
    frequencies: Floats,
    band: tuple[float, float],
    rng: np.random.Generator,
) -> FloatMlp:
    centre, half_width = (band[0] + band[1]) / 2, (band[1] - band[0]) / 2
    network, row = best_epoch(recipe, frames, (frequencies - centre) / half_width, rng)
    return as_float_mlp(network, row, 1, centre, half_width)


def as_float_mlp(
    network: Network, row: Tensor, input_scale: float, centre: float, half_width: float
) -> FloatMlp:
    first, second, output = ((w[0].numpy(), b[0].numpy()) for w, b in network.layers(row))
    output = output[0] * half_width, output[1] * half_width + centre
    return FloatMlp(((first[0] * input_scale, first[1]), second, output))


def best_epoch(
    recipe: PaperRecipe, inputs: Floats, targets: Floats, rng: np.random.Generator
) -> tuple[Network, Tensor]:
    """The weights that did best on the validation set. Targets lie from -1 to 1."""
    network = Network((inputs.shape[1], *recipe.hidden, 1))
    order, peak = rng.permutation(len(inputs)), float(np.abs(inputs).max())
    ones = torch.ones(len(inputs), dtype=torch.float64)
    problem = Problem(
        network,
        inputs=torch.from_numpy(inputs[order] / peak),
        targets=torch.from_numpy(targets[order]),
        open_side=0 * ones,
        weights=ones,
        decay=torch.zeros(network.parameter_count, dtype=torch.float64),
    )
    # The last 15% are the paper's test set. They stay unused: errors are measured on fresh tones.
    first, second = (round(len(inputs) * s) for s in (TRAINING_SHARE, VALIDATION_SHARE))
    training, validation = problem.part(slice(first)), problem.part(slice(first, first + second))
    start = _nguyen_widrow(network, rng)
    epochs = (_by_conjugates if recipe.optimiser == "scg" else improving)(training, start)
    row = min([start, *islice(epochs, recipe.epochs)], key=lambda row: float(validation.error(row)))
    network.layers(row)[0][0].div_(peak)
    return network, row


def imitating(problem: Problem, row: Tensor) -> Problem:
    """Rounding refits weights. With these targets it keeps the network, and does not better it."""
    outputs = problem.network.activations(row, problem.inputs)[-1][0, 0]
    # An error of 1 is what the SNR allows, so words come out as long as for a good network.
    return replace(problem, targets=outputs, open_side=0 * problem.open_side, harmless=1.0)


def _by_conjugates(problem: Problem, start: Tensor) -> Iterator[Tensor]:
    row = start.clone().requires_grad_()
    optimiser = ScaledConjugateGradient([row])

    def loss() -> Tensor:
        optimiser.zero_grad()
        error = problem.error(row)[0]
        error.backward()
        return error

    while True:
        optimiser.step(loss)
        yield row.detach().clone()


def _nguyen_widrow(network: Network, rng: np.random.Generator) -> Tensor:
    """The paper names no start. This is the usual one for tanh layers on inputs within ±1."""
    row = torch.from_numpy(rng.uniform(-1, 1, (1, network.parameter_count)))
    for weights, biases in network.layers(row)[:-1]:
        units, inputs = weights.shape[1:]
        size = NGUYEN_WIDROW_FACTOR * units ** (1 / inputs)
        weights *= size / weights.norm(dim=2, keepdim=True)
        biases *= size
    return row

"""Training an IQ-ResNet, on a GPU where there is one, from wherever it last stopped."""

import logging
import shutil
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ....files.digest import digest
from ....signals.carriers import Carriers
from ....torch_threads import one_thread
from ..recipes import Recipe
from ..weights import Trained
from .checkpoints import Checkpoint
from .network import IqResNet, as_input

log = logging.getLogger(__name__)

CHECKPOINT_STEPS = 500
TIMED_STEPS = 10
# Compiling takes a minute, and saves a third of each step.
COMPILED_FROM_STEPS = 3000
LINEAR_BEYOND = 0.01


def network_of(trained: Trained) -> IqResNet:
    network = IqResNet()
    network.load_state_dict({name: torch.tensor(array) for name, array in trained.state.items()})
    return network


@one_thread()
def train(recipe: Recipe, folder: Path, start: Trained | None = None) -> Trained:
    """Checkpoints stay in `folder`, so a finished model is never trained twice."""
    key = recipe.model_dump_json() + (start.recipe.model_dump_json() if start else "")
    torch.manual_seed(recipe.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = network_of(start) if start else IqResNet()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    compiled = recipe.steps >= COMPILED_FROM_STEPS and shutil.which("g++")
    forward = torch.compile(network, dynamic=False) if compiled else network
    checkpoint = Checkpoint(folder / f"{digest(key)[:24]}.pt", network, optimiser)
    with checkpoint.lock():
        first = checkpoint.resume()
        for step in range(first, recipe.steps):
            if step <= first + 1:  # The first step also compiles.
                began = time.monotonic()
            optimiser.param_groups[0]["lr"] = recipe.rate_at(step)
            carriers = recipe.batch(step)
            optimiser.zero_grad()
            _loss(recipe, forward(as_input(carriers.samples).to(device)), carriers).backward()
            optimiser.step()
            if step == first + TIMED_STEPS:
                minutes = (time.monotonic() - began) / TIMED_STEPS * (recipe.steps - step) / 60
                log.info("Training an IQ-ResNet takes about %.0f min more here", max(minutes, 1))
            if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
                checkpoint.save(step + 1)
    state = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    return Trained(recipe, state)


def _loss(recipe: Recipe, estimates: Tensor, carriers: Carriers) -> Tensor:
    errors = estimates - torch.tensor(carriers.offset).to(estimates)
    if recipe.style == "paper":
        return errors.square().mean()
    # Each error is taken against what its SNR allows. Otherwise the noisiest frames decide all.
    noise = 10 ** (-carriers.snr_db / 10)
    errors = errors / torch.tensor(np.sqrt(1 + noise + noise**2)).to(estimates)
    return torch.nn.functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=LINEAR_BEYOND)

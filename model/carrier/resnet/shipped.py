"""The file of the trained IQ-ResNet that comes with hertzforge."""

from pathlib import Path
from typing import Any

import numpy as np

from ...files.atomic import replacing
from .recipes import Recipe
from .weights import Trained

SHIPPED = Path(__file__).with_name("general.npz")


def load_shipped() -> Trained:
    with np.load(SHIPPED) as arrays:
        state = dict(arrays)
    return Trained(Recipe.model_validate_json(str(state.pop("recipe"))), state)


def ship(trained: Trained) -> None:
    arrays: dict[str, Any] = {"recipe": trained.recipe.model_dump_json(), **trained.state}
    with replacing(SHIPPED) as draft:
        np.savez_compressed(draft, **arrays)

"""The single-tone paper's signal and recipe as data, and a network in floating point."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...arrays import Floats
from ...spec import AskedToneSpec

FREQUENCIES = 41
TRAINING_SHARE, VALIDATION_SHARE = 0.7, 0.15


def paper_spec(
    name: str = "core", port: dict[str, Any] | None = None, **core: Any
) -> AskedToneSpec:
    """23–25 Hz at 100 S/s, with no DC or harmonics. A modulator needs 3 dB more room."""
    signal: dict[str, Any] = {"sample_rate": 100, "band": [23, 25], "snr_db": [10, 30], "dc": 0}
    signal |= {"level_dbfs": -6 if port else -3, "harmonics_dbc": -math.inf}
    table = {"name": name, "signal": signal, "input": port or {}, "core": core}
    return AskedToneSpec.model_validate(table)


@dataclass(frozen=True)
class PaperRecipe:
    hidden: tuple[int, int] = (5, 5)
    optimiser: Literal["scg", "lm"] = "scg"
    epochs: int = 100
    realisations: int = 100

    def frequencies(self, band: tuple[float, float]) -> Floats:
        """Of the examples."""
        return np.repeat(np.linspace(*band, FREQUENCIES), self.realisations)


@dataclass(frozen=True)
class FloatMlp:
    layers: tuple[tuple[Floats, Floats], ...]
    """Weights, with a row for each unit, and biases."""

    def __call__(self, frames: Floats) -> Floats:
        """Cycles per sample."""
        for weights, biases in self.layers[:-1]:
            frames = np.tanh(frames @ weights.T + biases)
        weights, biases = self.layers[-1]
        return np.maximum(frames @ weights[0] + biases[0], 0)

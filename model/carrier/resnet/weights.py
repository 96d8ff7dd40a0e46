"""A trained IQ-ResNet as plain arrays, and its forward pass without torch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Complexes, Floats
from .recipes import Recipe

NORM_EPSILON = 1e-5


class Wiring(NamedTuple):
    """Layer n reads tensor n three columns at a time, and makes tensor n + 1."""

    name: str
    channels: int
    stride: int = 1
    shortcut_stride: int = 0
    """Above zero, the layer also adds one column of tensor n - 1."""


WIRING = (
    Wiring("stem", 16),
    Wiring("blocks.0.first", 16),
    Wiring("blocks.0.second", 16, shortcut_stride=1),
    Wiring("blocks.1.first", 32, stride=2),
    Wiring("blocks.1.second", 32, shortcut_stride=2),
    Wiring("blocks.2.first", 64, stride=2),
    Wiring("blocks.2.second", 64, shortcut_stride=2),
)


def gathered(tensors: list[Floats], wiring: Wiring) -> Floats:
    """For each column of the next layer, all that it reads. Axes are frame, column, channel."""
    source = tensors[-1]
    padded = np.pad(source, ((0, 0), (1, 1), (0, 0)))
    taps = [padded[:, tap : tap + source.shape[1] : wiring.stride] for tap in range(3)]
    if wiring.shortcut_stride:
        taps.append(tensors[-2][:, :: wiring.shortcut_stride])
    return np.concatenate(taps, axis=2)


class Affine(NamedTuple):
    weights: Floats
    """A row for each input, and a column for each output."""
    biases: Floats

    def of(self, inputs: Floats) -> Floats:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ self.weights.astype(inputs.dtype)
        flat += self.biases.astype(inputs.dtype)
        return flat.reshape(*inputs.shape[:-1], -1)


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    state: dict[str, NDArray[Any]]
    """As in the PyTorch module."""

    @property
    def head(self) -> Affine:
        return Affine(self.state["head.weight"].T, self.state["head.bias"])

    def layer(self, wiring: Wiring) -> Affine:
        """With batch norm folded in, and the shortcut as more rows."""
        main = self._folded(wiring.name)
        if not wiring.shortcut_stride:
            return main
        side = Affine(np.eye(wiring.channels), np.zeros(wiring.channels))
        if wiring.shortcut_stride > 1:
            side = self._folded(wiring.name.replace("second", "shortcut"))
        return Affine(np.concatenate([main.weights, side.weights]), main.biases + side.biases)

    def _folded(self, name: str) -> Affine:
        gain, bias, mean, variance = (
            self.state[f"{name}.1.{key}"]
            for key in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + NORM_EPSILON)
        kernel = self.state[f"{name}.0.weight"][:, :, 0].T
        return Affine(kernel.reshape(-1, len(gain)) * gain, bias - mean * gain)

    def tensors(self, frames: Complexes) -> list[Floats]:
        """The input, then every layer's output."""
        tensors = [np.stack([frames.real, frames.imag], axis=2).astype(np.float32)]
        for wiring in WIRING:
            tensors.append(np.maximum(self.layer(wiring).of(gathered(tensors, wiring)), 0))
        return tensors

    def estimate(self, frames: Complexes) -> Floats:
        """Cycles per sample, for frames of unit power."""
        pooled = [self.tensors(some)[-1].mean(axis=1) for some in in_pieces(frames)]
        return self.head.of(np.concatenate(pooled))[:, 0].astype(float)


def in_pieces(frames: NDArray[Any]) -> list[NDArray[Any]]:
    """So few frames at a time that a layer's tensors stay in the processor's cache."""
    rows = max(4096 // frames.shape[1], 1)
    return [frames[start : start + rows] for start in range(0, len(frames), rows)]

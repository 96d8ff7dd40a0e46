"""The paper's network in integers: two tanh layers and one output."""

from typing import Literal

import numpy as np

from ..arrays import Ints, fold, shift_left, signed_bits, with_sign_of
from .parts import Estimator, Frozen


class Layer(Frozen):
    """floor(weights @ inputs / 2**shift) + bias, exactly: nothing inside the sum is rounded."""

    weights: tuple[tuple[int, ...], ...]
    bias: tuple[int, ...]
    shift: int

    def apply(self, inputs: Ints) -> Ints:
        return shift_left(inputs @ np.array(self.weights).T, -self.shift) + np.array(self.bias)

    @property
    def weight_bits(self) -> int:
        return signed_bits(int(np.min(self.weights)), int(np.max(self.weights)))


class Mlp(Estimator):
    method: Literal["mlp"] = "mlp"
    layers: tuple[Layer, Layer, Layer]
    tanh: tuple[int, ...]
    """The positive half, saturating at its last entry.

    An integer v stands for v + 1/2 on both sides of the table, so the negative half is the
    one's complement of the positive.
    """

    def activate(self, sums: Ints) -> Ints:
        return with_sign_of(sums, np.array(self.tanh).take(fold(sums), mode="clip"))

    def estimate(self, frames: Ints) -> Ints:
        first, second, output = self.layers
        hidden = self.activate(second.apply(self.activate(first.apply(frames))))
        return np.clip(output.apply(hidden)[:, 0], 0, (1 << (self.result_bits - 1)) - 1)

    def summary(self) -> str:
        sizes = "-".join(str(len(layer.bias)) for layer in self.layers)
        return f"MLP {self.frame}-{sizes}"

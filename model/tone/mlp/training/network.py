"""A batch of small tanh networks, each held as one flat row of parameters."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor


@dataclass(frozen=True)
class Network:
    sizes: tuple[int, ...]
    """Inputs, then the units of each layer. The last layer is linear."""

    @cached_property
    def places(self) -> list[tuple[slice, slice]]:
        """Where each layer's weights and biases lie in a row."""
        places, start = [], 0
        for inputs, units in pairwise(self.sizes):
            middle = start + inputs * units
            places.append((slice(start, middle), slice(middle, middle + units)))
            start = middle + units
        return places

    @property
    def parameter_count(self) -> int:
        return self.places[-1][1].stop

    def layers(self, rows: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Views of the weights (network, unit, input) and biases (network, unit)."""
        return [
            (rows[:, weights].unflatten(1, (units, -1)), rows[:, biases])
            for (weights, biases), units in zip(self.places, self.sizes[1:], strict=True)
        ]

    def activations(self, rows: Tensor, inputs: Tensor) -> list[Tensor]:
        """The inputs and each layer's values, as (network, unit, example)."""
        values = [inputs.T.expand(len(rows), -1, -1)]
        for weights, biases in self.layers(rows):
            sums = torch.baddbmm(biases[:, :, None], weights, values[-1])
            values.append(sums if len(values) == len(self.places) else sums.tanh_())
        return values

    def jacobian(self, rows: Tensor, values: list[Tensor], scale: Tensor) -> Tensor:
        """`scale` times the output's derivatives, as (network, parameter, example)."""
        jacobian = rows.new_empty(len(rows), self.parameter_count, scale.shape[-1])
        slope = scale[:, None, :]
        for depth, (weights, _) in reversed(list(enumerate(self.layers(rows)))):
            weight_place, bias_place = self.places[depth]
            block = jacobian[:, weight_place].unflatten(1, weights.shape[1:])
            torch.mul(slope[:, :, None], values[depth][:, None], out=block)
            jacobian[:, bias_place] = slope
            if depth:
                slope = (weights.mT @ slope) * (1 - values[depth].square())
        return jacobian

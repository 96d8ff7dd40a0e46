"""IQ-ResNet in integers: the golden model."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ...arrays import Floats, Ints
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.values import Rate, Value
from .weights import WIRING, Affine, Wiring, gathered, in_pieces

INPUT_BITS = 8
# Peaks of four times the RMS still fit the input.
INPUT_RMS = 32
# Two blocks have a stride of 2, so the last layer has a column for this many samples.
SAMPLES_PER_COLUMN = 4


class Leveller(Frozen):
    """Automatic gain control by successive approximation, which scales a frame to unit power.

    y = x * gain / 2**shift, rounded to the nearest and saturated to `INPUT_BITS`. Each bit of the
    gain, from the highest down, is kept if the frame's mean of |y|**2 stays under `power`.
    """

    largest: ClassVar[int] = (1 << INPUT_BITS - 1) - 1
    power: ClassVar[int] = INPUT_RMS**2
    gain_bits: int
    shift: int

    def scaled(self, frames: Ints, gain: Ints) -> Ints:
        rounded = (frames * gain[:, None, None] + (1 << self.shift - 1)) >> self.shift
        return np.clip(rounded, ~self.largest, self.largest)

    def apply(self, frames: Ints) -> Ints:
        gain = np.zeros(len(frames), np.int64)
        for bit in reversed(range(self.gain_bits)):
            tried = self.scaled(frames, gain + (1 << bit)).reshape(len(frames), -1)
            gain += (np.vecdot(tried, tried) < frames.shape[1] * self.power) << bit
        return self.scaled(frames, gain)


class Layer(Frozen):
    """A convolution with its batch norm and shortcut folded in, and a saturating ReLU:

    y = clip(floor((inputs @ weights + biases) / 2**shifts), 0, 2**bits - 1)
    """

    weights: tuple[tuple[int, ...], ...]
    """A row for each input, and a column for each channel."""
    biases: tuple[int, ...]
    shifts: tuple[int, ...]

    @cached_property
    def _scaled(self) -> Affine:
        # Every sum is under 2**24, so single floats hold it exactly, and they multiply fastest.
        scale = 0.5 ** np.array(self.shifts)
        return Affine(np.array(self.weights) * scale, np.array(self.biases) * scale)

    def apply(self, inputs: Floats, bits: int) -> Floats:
        sums = self._scaled.of(inputs)
        return np.floor(np.clip(sums, 0, (1 << bits) - 1, out=sums), out=sums)


class Network(Frozen):
    """A one-dimensional residual network: leveller -> layers -> global pooling -> linear head.

    Each centred frame goes through the layers alone. The head is summed over every column of a
    result's frames, and `scale` includes the division that makes that sum a mean.
    """

    wiring: ClassVar[tuple[Wiring, ...]] = WIRING
    leveller: Leveller
    weight_bits: int
    activation_bits: int
    layers: tuple[Layer, ...]
    head: tuple[int, ...]
    total_shift: int
    """Bits dropped from the sum of the head over a result's columns."""
    scale: int
    shift: int
    base: int
    """The frequency is base + total * scale / 2**shift."""

    @property
    def sum_bits(self) -> int:
        """Of any channel's sum, before its bias."""
        columns = [np.array(layer.weights) for layer in self.layers] + [np.array(self.head)]
        max_gain = max(int(np.abs(each).sum(axis=0).max()) for each in columns)
        return (max_gain << INPUT_BITS).bit_length() + 1

    def total_span(self, samples: int) -> tuple[int, int]:
        max_feature = samples // SAMPLES_PER_COLUMN * ((1 << self.activation_bits) - 1)
        low, high = (
            sum(pick(weight, 0) for weight in self.head) * max_feature for pick in (min, max)
        )
        return low >> self.total_shift, high >> self.total_shift

    def features(self, frames: Ints) -> Ints:
        """The last layer of each centred frame, summed over its columns."""
        tensors: list[Floats] = [self.leveller.apply(frames).astype(np.float32)]
        for layer, wiring in zip(self.layers, WIRING, strict=True):
            tensors.append(layer.apply(gathered(tensors, wiring), self.activation_bits))
        return tensors[-1].sum(axis=1).astype(np.int64)

    def total(self, frames: Ints, frames_per_result: int) -> Ints:
        sums = np.concatenate([self.features(some) for some in in_pieces(frames)]) @ self.head
        return sums.reshape(-1, frames_per_result).sum(axis=1) >> self.total_shift

    def frequency(self, k: Kernel, samples: int) -> Value:
        total = k.input("total", self.total_span(samples), Rate.RESULT)
        return (total * self.scale >> self.shift) + self.base

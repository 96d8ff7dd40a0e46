"""The paper's network in integers, with the probes that give it level and phase."""

import math
from typing import Any, Literal

import numpy as np

from ...arrays import Floats, Ints
from ...fixed.cordic import Cordic
from ...fixed.frozen import Frozen
from ...fixed.integers import fold, proper_fraction, times_fraction, with_sign_of
from ...fixed.kernel import Kernel
from ...fixed.linear import Linear
from ...fixed.spans import Span, radius_of
from ...fixed.stages import stage
from ..frames.estimator import Estimator, FrameEstimate, below_nyquist


def interleaved(frames: Ints | Floats) -> Any:
    """A row of real inputs for each frame."""
    return frames.reshape(len(frames), math.prod(frames.shape[1:]))


def pair_radius(filters: Linear, sample_span: Span) -> int:
    """The longest vector that any pair of rows can give."""
    spans = filters.spans(sample_span)
    return max(map(radius_of, spans[::2], spans[1::2]))


class Layer(Linear):
    """floor(weights @ inputs / 2**shift) + bias."""

    bias: tuple[int, ...]

    def apply(self, inputs: Ints) -> Ints:
        return self.sums(inputs) + np.array(self.bias)


class Gain(Frozen):
    """Automatic gain control: the first layer's sums are multiplied by reference / amplitude.

    That factor has `bits` fraction bits, and saturates just under 1.
    """

    reference: int
    bits: int

    def factor(self, amplitude: Ints) -> Ints:
        return proper_fraction(self.reference, amplitude, self.bits)


class Probes(Frozen):
    """A small filter bank: each pair of linear units is a complex FIR filter on part of the band.

    Each gives one output a frame. A CORDIC turns the strongest into the tone's amplitude, and its
    phase at the frame's centre.
    """

    filters: Linear
    cordic: Cordic
    notch: Linear | None
    """One more pair, deaf at the band's centre. A small network has no room to spare for telling
    tones beyond the band from those within."""

    def detuning(self, frames: Ints) -> Ints:
        """The length of the notch's output, which grows with a tone's distance from the centre."""
        if self.notch is None:
            return np.zeros(len(frames), np.int64)
        return self.cordic.polar(*self.notch.sums(frames).T)[0]

    def measure(self, frames: Ints) -> tuple[Ints, Ints]:
        """Amplitude and phase, from the pair that answers most strongly."""
        pairs = self.filters.sums(frames).reshape(len(frames), len(self.filters.weights) // 2, 2)
        if pairs.shape[1] > 1:
            strongest = fold(pairs).sum(axis=2).argmax(axis=1)
            pairs = np.take_along_axis(pairs, strongest[:, None, None], axis=1)
        return self.cordic.polar(pairs[:, 0, 0], pairs[:, 0, 1])


class Mlp(Estimator):
    """A multilayer perceptron that gives one frequency for each frame x:

        frequency = W3 tanh(W2 tanh(g W1 x + b1) + b2) + b3

    g is the gain, or 1. Each layer's sum is exact, and is then shifted down. The frequency is in
    units of 2**-result_bits cycles for each decimated sample, kept below Nyquist.
    """

    method: Literal["mlp"] = "mlp"
    probes: Probes
    gain: Gain | None
    counters: Linear | None
    """Ternary or binary first-layer weights. The first of `layers` then only scales each count."""
    layers: tuple[Layer, Layer, Layer]
    tanh: tuple[int, ...]
    """The positive half, saturating at its last entry.

    An integer v stands for v + 1/2 on both sides of the table, so the negative half is the
    one's complement of the positive.
    """

    @property
    def is_complex(self) -> bool:
        """Its inputs are then each sample's I and Q in turn."""
        return len(self.on_samples.weights[0]) > self.frame

    @property
    def phase_bits(self) -> int:
        return self.probes.cordic.phase_bits

    @property
    def sees_detuning(self) -> bool:
        return self.probes.notch is not None

    @property
    def needs_known_level(self) -> bool:
        return True

    @property
    def on_samples(self) -> Linear:
        return self.counters or self.layers[0]

    def activate(self, sums: Ints) -> Ints:
        return with_sign_of(sums, np.array(self.tanh).take(fold(sums), mode="clip"))

    def measure(self, frames: Ints) -> dict[str, Ints]:
        (first, second, output), frames = self.layers, interleaved(frames)
        amplitude, phase = self.probes.measure(frames)
        sums = first.sums(self.counters.sums(frames) if self.counters else frames)
        if self.gain:
            sums = times_fraction(sums, self.gain.factor(amplitude)[:, None], self.gain.bits)
        hidden = self.activate(second.apply(self.activate(sums + np.array(first.bias))))
        return {
            "output": output.apply(hidden)[:, 0],
            "amplitude": amplitude,
            "phase": phase,
            "detuning": self.probes.detuning(frames),
        }

    @stage("frequency of a frame")
    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        probes, last = self.probes, self.layers[-1]
        [(low, high)] = last.spans((~self.tanh[-1], self.tanh[-1]))
        output = k.input("output", (low + last.bias[0], high + last.bias[0]))
        cordic, notch = probes.cordic, probes.notch
        return FrameEstimate(
            frequency=below_nyquist(output, self.result_bits, self.is_complex),
            amplitude=k.input(
                "amplitude", (0, cordic.limit(pair_radius(probes.filters, sample_span)))
            ),
            phase=k.input("phase", cordic.angle_span),
            detuning=k.input(
                "detuning", (0, cordic.limit(pair_radius(notch, sample_span)) if notch else 0)
            ),
        )

    def summary(self) -> str:
        sizes = "-".join(str(len(layer.bias)) for layer in self.layers)
        return f"MLP {self.frame}-{sizes}"

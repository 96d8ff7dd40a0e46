"""From a trained IQ-ResNet to integers, layer by layer, each making up for those before it."""

import math

import numpy as np

from ...arrays import Floats
from ...signals.carriers import unit_power
from .network import INPUT_BITS, INPUT_RMS, SAMPLES_PER_COLUMN, Layer, Leveller, Network
from .weights import WIRING, Affine, Trained, gathered

# Many short frames: each is another signal, and a layer sees only a few columns at once.
CALIBRATION_FRAMES = 1024
CALIBRATION_LENGTH = 192
# Rarer activations than this saturate.
PEAK_QUANTILE = 0.9999
# Neighbouring columns are alike, so the quantile takes only one in this many.
PEAK_STRIDE = 4
# A channel that is nearly dead is scaled as if it reached this share of the layer's peak.
MIN_PEAK_SHARE = 0.01
# Of the inputs' mean power. It holds weights that the calibration barely sees near their start.
RIDGE = 1e-3
# Stands in for the largest weight of a channel of zeros, to keep its logarithm finite.
NEGLIGIBLE_WEIGHT = 1e-9
# A channel's shift fits in four bits.
MAX_SHIFT = 15
# Single floats hold every integer below this, and the model sums in them.
EXACT_IN_FLOAT = 1 << 24
# No input to a layer is larger, as neither samples nor activations have over eight bits.
MAX_INPUT = 255
# The head's total and its scale keep these bits, so that their product fits a 32-bit word.
TOTAL_BITS = 20
SCALE_BITS = 11


def quantise(
    trained: Trained,
    rng: np.random.Generator,
    leveller: Leveller,
    bits: tuple[int, int],
    samples: int,
    result_bits: int,
) -> Network:
    """`bits` are those of weights and of activations. A result sums over `samples`."""
    weight_bits, activation_bits = bits
    frames = trained.recipe.scene.draw(rng, CALIBRATION_FRAMES, CALIBRATION_LENGTH).samples
    exact = trained.tensors(unit_power(frames - frames.mean(axis=1, keepdims=True)))
    half, top = 1 << INPUT_BITS - 1, (1 << activation_bits) - 1
    tensors = [np.clip(np.rint(exact[0] * INPUT_RMS), -half, half - 1)]
    steps: list[Floats] = [np.full((1, 1, 2), 1 / INPUT_RMS)]
    layers = []
    for n, wiring in enumerate(WIRING):
        peaks = np.quantile(exact[n + 1][:, ::PEAK_STRIDE], PEAK_QUANTILE, axis=(0, 1))
        step = np.maximum(peaks, MIN_PEAK_SHARE * peaks.max()) / top
        input_steps = [*[steps[-1]] * 3, *steps[-2:-1] * bool(wiring.shortcut_stride)]
        floating, inputs = trained.layer(wiring), gathered(tensors, wiring)
        wanted = floating.of(gathered(exact[: n + 1], wiring)) / step.astype(np.float32)
        start = floating.weights * np.concatenate(input_steps, axis=2).reshape(-1, 1) / step
        layers.append(_layer(inputs, wanted, start, weight_bits))
        tensors.append(layers[-1].apply(inputs, activation_bits))
        steps.append(step[None, None])

    head, wanted = trained.head, trained.head.of(exact[-1].mean(axis=1, dtype=float))
    fit = _Fit(tensors[-1].mean(axis=1), wanted, head.weights * steps[-1].reshape(-1, 1))
    unit = np.abs(fit.weights).max() / ((1 << weight_bits - 1) - 1)
    weights, biases = fit.rounded(np.array([1 / unit]), weight_bits)
    max_total = int(np.abs(weights).sum()) * top * samples // SAMPLES_PER_COLUMN
    total_shift = max(max_total.bit_length() - TOTAL_BITS, 0)
    scale = unit * 2.0 ** (result_bits + total_shift) / (samples // SAMPLES_PER_COLUMN)
    shift = SCALE_BITS - math.ceil(math.log2(scale))
    return Network(
        leveller=leveller,
        weight_bits=weight_bits,
        activation_bits=activation_bits,
        layers=tuple(layers),
        head=weights[:, 0].astype(int).tolist(),
        total_shift=total_shift,
        scale=round(scale * 2**shift),
        shift=shift,
        base=round(biases[0] * unit * 2**result_bits + (1 + scale) / 2),
    )


def _layer(inputs: Floats, wanted: Floats, start: Floats, bits: int) -> Layer:
    fit = _Fit(inputs.reshape(-1, len(start)), wanted.reshape(-1, wanted.shape[-1]), start)
    room = (1 << bits - 1) / np.maximum(np.abs(fit.weights).max(axis=0), NEGLIGIBLE_WEIGHT)
    shifts = np.clip(np.floor(np.log2(room)), 0, MAX_SHIFT).astype(int)
    weights, biases = fit.rounded(2.0**shifts, bits)
    # The added half makes the shift round to the nearest.
    spare = EXACT_IN_FLOAT - 1 - MAX_INPUT * np.abs(weights).sum(axis=0)
    biases = np.clip(np.rint(biases + 2.0**shifts / 2 - 0.5), -spare, spare)
    return Layer(
        weights=weights.astype(int).tolist(),
        biases=biases.astype(int).tolist(),
        shifts=shifts.tolist(),
    )


class _Fit:
    """The weights near `start` that best give `wanted` from these inputs."""

    def __init__(self, inputs: Floats, wanted: Floats, start: Floats) -> None:
        self._means = inputs.mean(axis=0, dtype=float), wanted.mean(axis=0, dtype=float)
        centred = inputs - self._means[0]
        gram = centred.T @ centred
        self._inverse = np.linalg.inv(gram + RIDGE * gram.diagonal().mean() * np.eye(len(gram)))
        self.weights = start + self._inverse @ (centred.T @ wanted - gram @ start)

    def rounded(self, scales: Floats, bits: int) -> Affine:
        """Integer weights for outputs times `scales`. Later rows make up for each one's error."""
        weights, half = self.weights * scales, 1 << bits - 1
        spread = np.linalg.cholesky(self._inverse)
        for row in range(len(weights)):
            rounded = np.clip(np.rint(weights[row]), -half, half - 1)
            weights[row:] -= np.outer(spread[row:, row] / spread[row, row], weights[row] - rounded)
            weights[row] = rounded
        return Affine(weights, self._means[1] * scales - self._means[0] @ weights)

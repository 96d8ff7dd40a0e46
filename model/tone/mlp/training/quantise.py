"""From a trained network to integers, each word as short as its cost in error allows."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ....fixed.kernel import WORD_BITS
from ..estimator import Layer
from .levenberg import Problem
from .rounding import Partial, round_to_grid

# What each choice may add to the mean squared error, as a share of it.
WEIGHTS_COST = 0.015
TABLE_STEP_COST = 0.03
TABLE_END_COST = 0.01
ACTIVATION_COST = 0.02
RESULT_COST = 0.01

# The shortest and longest words that are considered, whatever the error asks for.
MIN_WEIGHT_BITS, MAX_WEIGHT_BITS = 4, 16
# The largest weights of two and of three Booth digits, which the pipeline's first layer counts in.
FEW_DIGIT_LIMITS = 10, 42
MIN_ACTIVATION_FRACTION, MAX_ACTIVATION_FRACTION = 3, 15
MIN_SUM_FRACTION = 2
MIN_RESULT_BITS = 8
# Stands in for the largest weight of a layer of zeros, to keep its logarithm finite.
NEGLIGIBLE_WEIGHT = 2.0**-40

# With the variables, this many entries fill two iCE40 block RAMs.
USUAL_TABLE_ENTRIES = 400
# A longer table is used only where the usual one would add this share, and has its own limit.
LONG_TABLE_COST = 0.12
MAX_TABLE_ENTRIES = 2000
# The sums at which the table may end. By the last, tanh is within 2**-15 of 1.
TABLE_ENDS = np.arange(1, 6, 0.125)


@dataclass(frozen=True)
class Scales:
    """How the network's inputs and output relate to the core's integers."""

    input_fraction: int
    """A network input is an integer over 2**input_fraction."""
    centre: float
    half_width: float
    """The frequency is centre + half_width * output, in cycles per sample."""
    gain_control: bool = False


@dataclass(frozen=True)
class Quantised:
    layers: tuple[Layer, Layer, Layer]
    tanh: tuple[int, ...]
    result_bits: int


def quantise(
    problem: Problem,
    state: Partial,
    scales: Scales,
    weight_bits: int | None,
    activation_bits: int | None,
) -> Quantised:
    sum_fraction, activation_fraction, result_bits = _fractions(problem, state.row, scales)
    if activation_bits is not None:
        activation_fraction = activation_bits - 1
        sum_fraction = min(sum_fraction, activation_fraction + 1)
    stages = (
        _Stage(0, scales.input_fraction, sum_fraction, rounded=scales.gain_control),
        _Stage(1, activation_fraction, sum_fraction),
        _Stage(2, activation_fraction, result_bits, scales.half_width, scales.centre),
    )
    layers = []
    for stage in stages:
        state, layer = stage.quantise(problem, state, weight_bits)
        layers.append(layer)
    entries = math.ceil(_table_end(problem, state.row) * 2**sum_fraction)
    tanh = tanh_table(entries, sum_fraction, activation_fraction)
    return Quantised((layers[0], layers[1], layers[2]), tanh, result_bits)


def tanh_table(entries: int, sum_fraction: int, activation_fraction: int) -> tuple[int, ...]:
    values = np.tanh((np.arange(entries) + 0.5) / 2**sum_fraction) * 2**activation_fraction
    table = np.minimum(values.astype(int), 2**activation_fraction - 1)
    return tuple(table[: max(int(np.argmax(table)), 1) + 1].tolist())


def _fractions(problem: Problem, row: Tensor, scales: Scales) -> tuple[int, int, int]:
    """Fraction bits of the sums, activations and result. Rounding is noise of step**2 / 12."""
    network, error = problem.network, float(problem.error(row))
    # A bias's curvature is how much noise in its sum adds to the error.
    curvature = problem.normal_equations(row)[0][0]
    of_sums = [curvature[biases, biases] for _, biases in network.places]
    of_activations = sum(
        float((weights[0].T @ of_sums[depth] @ weights[0]).trace())
        for depth, (weights, _) in enumerate(network.layers(row))
        if depth
    )

    def bits(gain: float, cost: float, min_bits: int, max_bits: int) -> int:
        wanted = 0.5 * math.log2(max(gain / (12 * cost * error), 1))
        return min(max(math.ceil(wanted), min_bits), max_bits)

    end, of_table = _table_end(problem, row), float(of_sums[0].trace() + of_sums[1].trace())
    usual, longest = (int(math.log2(n / end)) for n in (USUAL_TABLE_ENTRIES, MAX_TABLE_ENTRIES))
    return (
        max(
            bits(of_table, TABLE_STEP_COST, MIN_SUM_FRACTION, usual),
            bits(of_table, LONG_TABLE_COST, MIN_SUM_FRACTION, longest),
        ),
        bits(of_activations, ACTIVATION_COST, MIN_ACTIVATION_FRACTION, MAX_ACTIVATION_FRACTION),
        bits(float(of_sums[2]) / scales.half_width**2, RESULT_COST, MIN_RESULT_BITS, WORD_BITS),
    )


def _table_end(problem: Problem, row: Tensor) -> float:
    """The least sum beyond which tanh may as well be constant."""
    allowed = float(problem.error(row)) * (1 + TABLE_END_COST) - problem.harmless
    *hidden, (output, bias) = problem.network.layers(row)
    for end in TABLE_ENDS:
        values = problem.inputs
        for weights, biases in hidden:
            values = (values @ weights[0].T + biases).clamp(-end, end).tanh()
        if problem.residuals(values @ output[0, 0] + bias[0]).square().mean() <= allowed:
            break
    return float(end)


@dataclass(frozen=True)
class _Stage:
    """One layer, whose integer output is (origin + gain * its float sum) * 2**output_fraction."""

    depth: int
    input_fraction: int
    output_fraction: int
    gain: float = 1.0
    origin: float = 0.0
    rounded: bool = False
    """Whether the sum is rounded to the nearest on its way, rather than down."""

    def quantise(self, problem: Problem, state: Partial, bits: int | None) -> tuple[Partial, Layer]:
        weight_place, bias_place = problem.network.places[self.depth]
        state, fraction = self._round_weights(problem, state, bits)
        units = problem.network.sizes[self.depth + 1]
        weights = (state.row[0, weight_place] * self.gain * 2**fraction).round().view(units, -1)
        shift = fraction + self.input_fraction - self.output_fraction

        # What an integer bias of 0 amounts to. Flooring loses about half a step, and the
        # integers around the tanh table stand for themselves plus a half.
        idle = weights.new_full((units,), 0 if self.rounded else 0.5 * 2.0 ** -max(shift, 0) - 0.5)
        if self.depth < 2:
            idle += 0.5
        if self.depth > 0:
            idle -= 0.5 * weights.sum(1) * 2.0**-shift
        step = 2.0**-self.output_fraction / self.gain
        offset = idle * step - self.origin / self.gain
        state = round_to_grid(problem, state, bias_place, step, offset=offset, batches=1)
        bias = ((state.row[0, bias_place] - offset) / step).round()
        return state, Layer(weights=weights.long().tolist(), bias=bias.long().tolist(), shift=shift)

    def _round_weights(
        self, problem: Problem, state: Partial, bits: int | None
    ) -> tuple[Partial, int]:
        place = problem.network.places[self.depth][0]
        largest = max(float(state.row[0, place].abs().max()) * self.gain, NEGLIGIBLE_WEIGHT)

        def rounded(fraction: int, limit: int) -> tuple[Partial, int]:
            step = 2.0**-fraction / self.gain
            return round_to_grid(problem, state, place, step, limit=limit), fraction

        def loss(candidate: tuple[Partial, int]) -> float:
            return float(problem.loss(candidate[0].row))

        def finest(limit: int) -> int:
            return math.floor(math.log2((limit + 0.5) / largest))

        def best_of(limit: int) -> tuple[Partial, int]:
            """A finer step may do better, though it clips the largest weights."""
            return min((rounded(finest(limit) + extra, limit) for extra in (0, 1)), key=loss)

        allowed = float(problem.loss(state.row)) * (1 + WEIGHTS_COST)
        widths = [bits] if bits else range(MIN_WEIGHT_BITS, MAX_WEIGHT_BITS + 1)
        few_digits = () if bits or self.depth else FEW_DIGIT_LIMITS
        for limit in sorted([*(2 ** (width - 1) - 1 for width in widths), *few_digits]):
            candidate = best_of(limit)
            if loss(candidate) <= allowed:
                break
        return candidate

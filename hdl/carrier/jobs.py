"""The order of the convolver's work, and where it keeps weights and activations.

The network runs in periods of four input samples. Every tensor is a ring that holds its last four
periods, and each layer lags the one before by as many periods as it must look ahead.
"""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...model.carrier.resnet.network import Layer, Network
from ...model.carrier.resnet.weights import WIRING, Wiring

LANES = 16
PERIOD_SAMPLES = 4
PERIOD_WORDS = 64
"""What a period adds to each tensor but the input."""
RING_WORDS = 4 * PERIOD_WORDS
# Clocks from a job's last store until the word can be read.
WRITE_DELAY = 8


class Work(enum.IntEnum):
    WAIT = 0
    LOAD = 1  # input parts into tensor 0
    MULTIPLY = 2  # each word by a row of weights, into the lanes' sums
    STORE = 3  # the lanes' sums, one by one, through bias, shift and ReLU
    POOL = 4  # the first lane's sum into the result's total


class Job(NamedTuple):
    work: Work
    words: int
    tensor: int = 0
    offset: int = 0
    """Of its first word, from the start of this period in the ring."""
    row: int = 0
    """Its first row of weights, or its first channel's bias and shift."""
    lag: int = 0
    """In periods. Columns outside the frame are stored as zeros, which is the padding."""


@dataclass
class Plan:
    """One period's jobs, and the tables that they refer to."""

    jobs: list[Job] = field(default_factory=list)
    weights: list[list[int]] = field(default_factory=list)
    channels: list[dict[str, int]] = field(default_factory=list)
    lag: int = 0

    def add_weights(self, rows: np.ndarray) -> int:
        self.weights += np.pad(rows, ((0, 0), (0, LANES - rows.shape[1]))).tolist()
        return len(self.weights) - len(rows)


def plan_of(network: Network) -> Plan:
    plan, widths, columns = Plan(), [2], PERIOD_SAMPLES
    plan.jobs += [Job(Work.LOAD, 2 * PERIOD_SAMPLES), Job(Work.WAIT, WRITE_DELAY)]
    for layer, wiring in zip(network.layers, WIRING, strict=True):
        columns //= wiring.stride
        plan.lag += wiring.stride == 1
        _add_layer(plan, layer, wiring, widths, columns)
        widths.append(wiring.channels)
    head = plan.add_weights(np.array(network.head)[:, None])
    plan.jobs.append(Job(Work.MULTIPLY, widths[-1], len(WIRING), -plan.lag * PERIOD_WORDS, head))
    plan.jobs.append(Job(Work.POOL, 1))
    return plan


def _add_layer(plan: Plan, layer: Layer, wiring: Wiring, widths: list[int], columns: int) -> None:
    source, width = len(widths) - 1, widths[-1]
    for first in range(0, wiring.channels, LANES):
        row = plan.add_weights(np.array(layer.weights)[:, first : first + LANES])
        for column in range(-plan.lag * columns, (1 - plan.lag) * columns):
            start = (column * wiring.stride - 1) * width
            plan.jobs.append(Job(Work.MULTIPLY, 3 * width, source, start, row))
            if wiring.shortcut_stride:
                start = column * wiring.shortcut_stride * widths[-2]
                plan.jobs.append(Job(Work.MULTIPLY, widths[-2], source - 1, start, row + 3 * width))
            start, channel = column * wiring.channels + first, len(plan.channels) + first
            plan.jobs.append(Job(Work.STORE, LANES, source + 1, start, channel, plan.lag))
    plan.jobs.append(Job(Work.WAIT, WRITE_DELAY))
    pairs = zip(layer.biases, layer.shifts, strict=True)
    plan.channels += [{"bias": bias, "shift": shift} for bias, shift in pairs]

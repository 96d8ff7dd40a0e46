"""From a spec to an integer MLP."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..cores.mlp import Mlp
from ..signals.bounds import cramer_rao
from ..signals.converter import digitise
from ..signals.tones import Purpose, Tones, draw_tones, generator
from ..spec import Spec
from .levenberg import Problem
from .network import Network
from .quantise import Scales, quantise
from .search import best_network

log = logging.getLogger(__name__)

EXAMPLES = 24_000
# No small network gets nearer than about this share of the band's half-width. Without the
# floor, examples of high SNR would drown the rest.
ERROR_FLOOR = 0.015
# Large weights cost digits, and magnify the table's rounding.
DECAY = 3e-4


def design_mlp(spec: Spec, frame: int) -> Mlp:
    assert spec.core.hidden is not None
    rng = generator(spec.seed, Purpose.TRAINING)
    network = Network((frame, *spec.core.hidden, 1))
    low, high = spec.signal.relative_band
    fraction = spec.input.bits - 1 + round(math.log2(spec.signal.amplitudes[1]))
    scales = Scales(fraction, centre=(low + high) / 2, half_width=(high - low) / 2)
    tones = draw_tones(spec.signal, rng, EXAMPLES)
    inputs = digitise(spec.input, tones.waveform(rng, frame)) / 2**fraction
    reachable = np.array([cramer_rao(snr, frame) for snr in tones.snr_db]) / scales.half_width
    problem = Problem(
        network,
        inputs=torch.from_numpy(inputs),
        targets=torch.from_numpy((tones.frequency - scales.centre) / scales.half_width),
        weights=torch.from_numpy(1 / np.hypot(np.minimum(reachable, 0.5), ERROR_FLOOR)),
        decay=torch.full((network.parameter_count,), DECAY, dtype=torch.float64),
    )
    with _one_thread():
        log.info("training a %s network", "-".join(map(str, network.sizes)))
        row = best_network(problem, _signal_subspace(tones, frame, rng), rng)
        log.info("choosing word lengths")
        integers = quantise(problem, row, scales, spec.core.weight_bits, spec.core.activation_bits)
    return Mlp(
        frame=frame, result_bits=integers.result_bits, layers=integers.layers, tanh=integers.tanh
    )


def _signal_subspace(tones: Tones, frame: int, rng: np.random.Generator) -> Tensor:
    clean = replace(tones, snr_db=np.full_like(tones.snr_db, np.inf)).waveform(rng, frame)
    power, directions = np.linalg.eigh(clean.T @ clean)
    return torch.from_numpy(directions[:, power > 1e-5 * power[-1]].copy())


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then have one order, so a seed gives the same network however busy the machine is."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

"""Frames as an estimator will see them, for training and sizing."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Ints, rms
from ...blocks.cic import CicDecimator
from ...signals.converter import capture
from ...signals.tones import Tones, draw_tones
from ...spec import ToneSpec

# Beyond these ratios a CIC's passband no longer changes, so a shorter one stands in for it.
LONGEST_DECIMATION = 8
LONGEST_STREAM_RATIO = 256
# Decimated samples given to a modulator or a loop, to forget the tone before.
WARM_UP = 3


class Budget(NamedTuple):
    """How many tones a simulation draws: as many as fit in about `inputs`, within the limits."""

    min_tones: int
    max_tones: int
    inputs: float


# It gives an RMS error to between about 1% and 4%.
REACHABLE_BUDGET = Budget(min_tones=300, max_tones=3000, inputs=4e6)


def _stand_in(decimator: CicDecimator) -> CicDecimator:
    limit = min(LONGEST_DECIMATION, max(LONGEST_STREAM_RATIO // decimator.oversampling, 1))
    return decimator.model_copy(update={"decimation": min(decimator.decimation, limit), "shift": 0})


def affordable(decimator: CicDecimator, length: int, budget: Budget) -> int:
    """How many tones of `length` decimated samples the budget allows."""
    fitting = int(budget.inputs / (length * _stand_in(decimator).ratio))
    return min(max(fitting, budget.min_tones), budget.max_tones)


def draw_samples(
    spec: ToneSpec,
    decimator: CicDecimator,
    tones: Tones,
    rng: np.random.Generator,
    length: int,
    any_order: bool = False,
    instant: float = 0,
) -> Ints:
    """`length` settled samples of each tone after the decimator. It is as drawn at `instant`."""
    short = _stand_in(decimator)
    faster = decimator.decimation / short.decimation
    apparent = decimator.frequency(tones.frequency) / short.decimation
    # What the real decimator stops must not fold into the stand-in's passband.
    other = decimator.frequency(tones.interferer) / short.decimation
    other = np.where(np.abs(other) > 0.5, 0.5 - other % 0.25, other)
    tones = replace(
        tones,
        frequency=0.5 - apparent if decimator.mirrored else apparent,
        interferer=0.5 - other if decimator.mirrored else other,
        snr_db=tones.snr_db + 10 * math.log10(faster),
        drift=tones.drift * faster**2,
        decay=tones.decay * faster,
    )
    slower = spec.signal.model_copy(update={"sample_rate": spec.signal.sample_rate / faster})
    spec = spec.model_copy(update={"signal": slower})
    lead = decimator.order - 1 + WARM_UP * spec.input.is_stream
    delay = short.order * (short.ratio - 1) / 2
    instant = ((lead + instant + 1) * short.ratio - 1 - delay) / short.oversampling
    rows = []
    for batch in tones.batches((lead + length) * short.ratio):
        waves = batch.waveform(rng, (lead + length) * short.decimation, short.oversampling, instant)
        rows.append(short.apply(capture(spec, waves, rng, any_order))[:, lead:])
    return np.floor(np.concatenate(rows) * (decimator.full_scale / short.full_scale)).astype(
        np.int64
    )


def reachable_error(
    spec: ToneSpec, decimator: CicDecimator, frame: int, snr_db: float, rng: np.random.Generator
) -> float:
    """About what maximum likelihood gets from one frame of the weakest tone, behind `decimator`.

    It is one Gauss–Newton step from the truth, in cycles for each decimated sample.
    """
    signal = spec.signal.narrowed(snr_db=snr_db, level_dbfs=spec.signal.level_dbfs[0])
    pure = signal.model_copy(update={"harmonics_dbc": -math.inf})
    tones = draw_tones(pure, rng, affordable(decimator, frame, REACHABLE_BUDGET))
    samples = draw_samples(spec, decimator, tones, rng, frame)[:, decimator.skipped :]
    time = np.arange(samples.shape[1]) - (samples.shape[1] - 1) / 2
    turning = np.exp(2j * np.pi * np.outer(decimator.frequency(tones.frequency), time))
    if decimator.is_complex:
        steadied = (samples @ [1, 1j]) / turning
        return rms((steadied @ time / (time @ time) / steadied.mean(axis=1)).imag) / math.tau
    basis = [turning.real, -turning.imag, np.ones(turning.shape)]

    def least_squares(columns: list[np.ndarray]) -> np.ndarray:
        return (np.linalg.pinv(np.stack(columns, axis=2)) @ samples[:, :, None])[:, :, 0]

    tone = (least_squares(basis)[:, :2] @ [1, 1j])[:, None] * turning
    return rms(least_squares([*basis, -2 * np.pi * time * tone.imag])[:, 3])

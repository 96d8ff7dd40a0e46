"""Seeded tones of unknown phase within a spec's ranges."""

import enum
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..spec import Signal

HARMONICS = (2, 3, 4, 5)


class Purpose(enum.IntEnum):
    """Each purpose has its own random stream, so no core is judged on what it learnt from."""

    TRAINING = 1
    SIZING = 2
    MEASURING = 3
    VERIFYING = 4


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng([purpose, seed])


@dataclass(frozen=True)
class Tones:
    """One tone a row. Frequencies are in cycles per sample, levels in shares of full scale."""

    frequency: Floats
    amplitude: Floats
    snr_db: Floats
    dc: Floats
    harmonics: Floats
    """Amplitudes of harmonics 2 to 5, relative to the tone."""

    def waveform(self, rng: np.random.Generator, length: int) -> Floats:
        """`length` noisy samples of each tone, at a fresh random phase."""
        count = len(self.frequency)
        angle = 2 * np.pi * np.outer(self.frequency, np.arange(length))
        wave = np.cos(angle + rng.uniform(0, 2 * np.pi, (count, 1)))
        for order, strength in zip(HARMONICS, self.harmonics.T, strict=True):
            if strength.any():
                phase = rng.uniform(0, 2 * np.pi, (count, 1))
                wave += strength[:, None] * np.cos(order * angle + phase)
        sigma = np.sqrt(0.5 * 10 ** (-self.snr_db / 10))
        wave += sigma[:, None] * rng.standard_normal((count, length))
        return self.amplitude[:, None] * wave + self.dc[:, None]


def draw_tones(signal: Signal, rng: np.random.Generator, count: int) -> Tones:
    """Tones spread evenly over the band, and over the ranges of SNR and level in dB."""
    return Tones(
        frequency=rng.uniform(*signal.relative_band, count),
        amplitude=10 ** (rng.uniform(*signal.level_dbfs, count) / 20),
        snr_db=rng.uniform(*signal.snr_db, count),
        dc=rng.uniform(-signal.dc, signal.dc, count),
        harmonics=rng.uniform(0, 10 ** (signal.harmonics_dbc / 20), (count, len(HARMONICS))),
    )


def narrowed(signal: Signal, *, snr_db: float, level_dbfs: float | None = None) -> Signal:
    """The same signal at one SNR, and perhaps at one level."""
    levels = signal.level_dbfs if level_dbfs is None else (level_dbfs, level_dbfs)
    return signal.model_copy(update={"snr_db": (snr_db, snr_db), "level_dbfs": levels})

"""Seeded tones of unknown phase within a spec's ranges."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from ..spec import ToneSignal

HARMONICS = (2, 3, 4, 5)
# Interference lies below the band divided by this, or above the band times this.
INTERFERENCE_GAP = 1.25
# Of full scale, for a tone and its interference together. Flags for clipping begin above it.
HEADROOM = 0.8
SINC_TAPS = 32
BATCH_SAMPLES = 1 << 20


@dataclass(frozen=True)
class Tones:
    """One tone a row. Frequencies are in cycles per sample, levels in shares of full scale."""

    frequency: Floats
    amplitude: Floats
    snr_db: Floats
    dc: Floats
    harmonics: Floats
    """Amplitudes of harmonics 2 to 5, relative to the tone."""
    interferer: Floats
    """The frequency of a tone outside the band,"""
    interference: Floats
    """and its amplitude, relative to the tone."""

    def __getitem__(self, rows: slice) -> "Tones":
        return Tones(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.frequency)

    def batches(self, length: int) -> Iterator["Tones"]:
        """As many tones at a time as keep waveforms of `length` small in memory."""
        rows = max(BATCH_SAMPLES // length, 1)
        return (self[start : start + rows] for start in range(0, len(self), rows))

    def waveform(self, rng: np.random.Generator, length: int, oversampling: int = 1) -> Floats:
        """`length` noisy samples of each tone at a fresh random phase, perhaps oversampled.

        Oversampled noise has the same power, and stays below half the sample rate.
        """
        strengths = np.column_stack([np.ones(len(self)), self.harmonics, self.interference])
        present = strengths.any(axis=0)
        speeds = np.column_stack([np.outer(self.frequency, [1, *HARMONICS]), self.interferer])
        speeds = speeds[:, present] / oversampling
        wave = _sum_of_cosines(rng, speeds, strengths[:, present], length * oversampling)
        sigma = np.sqrt(0.5 * 10 ** (-self.snr_db / 10))
        wave += sigma[:, None] * white_noise(rng, len(self), length, oversampling)
        wave *= self.amplitude[:, None]
        wave += self.dc[:, None]
        return wave


def _sum_of_cosines(
    rng: np.random.Generator, frequencies: Floats, strengths: Floats, length: int
) -> Floats:
    """By the angle-sum identity, a long wave is a matrix product of two short ones."""
    side = math.isqrt(length - 1) + 1
    speeds = 2 * np.pi * frequencies
    starts = speeds[:, None] * (side * np.arange(side))[:, None]
    starts += rng.uniform(0, 2 * np.pi, speeds.shape)[:, None]
    steps = speeds[:, :, None] * np.arange(side)
    coarse = np.concatenate([np.cos(starts), -np.sin(starts)], 2) * np.tile(strengths, 2)[:, None]
    fine = np.concatenate([np.cos(steps), np.sin(steps)], 1)
    return (coarse @ fine).reshape(len(frequencies), -1)[:, :length].copy()


def white_noise(rng: np.random.Generator, count: int, length: int, oversampling: int) -> Floats:
    if oversampling == 1:
        return rng.standard_normal((count, length))
    lags = (
        np.arange(SINC_TAPS)[:, None] - SINC_TAPS // 2 + 1 - np.arange(oversampling) / oversampling
    )
    kernel = np.sinc(lags) * np.cos(np.pi * lags / SINC_TAPS) ** 2
    white = rng.standard_normal((count, length + SINC_TAPS - 1))
    windows = sliding_window_view(white, SINC_TAPS, axis=1).reshape(-1, SINC_TAPS)
    return (windows @ kernel).reshape(count, -1)


def draw_tones(
    signal: ToneSignal, rng: np.random.Generator, count: int, at_limits: bool = False
) -> Tones:
    """Tones spread evenly over the band, and over the ranges of SNR and level in dB.

    With `at_limits`, every harmonic is as strong as it may be.
    """
    harmonic = 10 ** (signal.harmonics_dbc / 20)
    tones = Tones(
        frequency=rng.uniform(*signal.relative_band, count),
        amplitude=10 ** (rng.uniform(*signal.level_dbfs, count) / 20),
        snr_db=rng.uniform(*signal.snr_db, count),
        dc=rng.uniform(-signal.dc, signal.dc, count),
        harmonics=rng.uniform(harmonic * at_limits, harmonic, (count, len(HARMONICS))),
        interferer=np.zeros(count),
        interference=np.zeros(count),
    )
    return _with_interference(tones, signal, rng) if signal.interference_dbc > -math.inf else tones


def _with_interference(tones: Tones, signal: ToneSignal, rng: np.random.Generator) -> Tones:
    """At its strongest, as far as the two tones together stay clear of the rails."""
    low, high = signal.relative_band
    is_above = (rng.random(len(tones)) < 0.5) & (high * INTERFERENCE_GAP < 0.5)
    shares = rng.random(len(tones))
    above = 0.5 + shares * (high * INTERFERENCE_GAP - 0.5)
    room = np.maximum(HEADROOM - signal.dc - tones.amplitude, 0) / tones.amplitude
    return replace(
        tones,
        interferer=np.where(is_above, above, shares * low / INTERFERENCE_GAP),
        interference=np.minimum(10 ** (signal.interference_dbc / 20), room),
    )

"""Seeded tones of unknown phase within a spec's ranges."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Bools, Floats, Ints
from ..spec import ToneSignal

HARMONICS = (2, 3, 4, 5)
# Interference lies below the band divided by this, or above the band times this.
INTERFERENCE_GAP = 1.25
# Of full scale, for a tone and its interference together. Flags for clipping begin above it.
HEADROOM = 0.8
# In nepers. A tone that sweeps may also grow or fade by this much within a window.
SWELL = 0.25
SINC_TAPS = 32
BATCH_SAMPLES = 1 << 20
# Few samples of a stream outlast its decimator, so its batches are this many times as long.
STREAM_BATCHES = 4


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
    drift: Floats
    """In cycles per sample, for each sample."""
    decay: Floats
    """In nepers for each sample."""
    is_complex: bool = False

    def __getitem__(self, rows: slice) -> "Tones":
        arrays: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)

    def __len__(self) -> int:
        return len(self.frequency)

    def batches(self, length: int) -> Iterator["Tones"]:
        """As many tones at a time as keep waveforms of `length` small in memory."""
        rows = max(BATCH_SAMPLES // length, 1)
        return (self[start : start + rows] for start in range(0, len(self), rows))

    def waveform(
        self, rng: np.random.Generator, length: int, oversampling: int = 1, instant: float = 0
    ) -> Floats:
        return self.played(rng, length, oversampling, instant)[0]

    def played(
        self, rng: np.random.Generator, length: int, oversampling: int, instant: float
    ) -> tuple[Floats, Floats]:
        """`length` noisy samples of each tone at a fresh random phase, and that phase in radians.

        The phase, frequency, amplitude and SNR are those at sample `instant`. Oversampled noise has
        the same power, and stays below half the sample rate.
        """
        strengths = np.column_stack([np.ones(len(self)), self.harmonics, self.interference])
        present = strengths.any(axis=0)
        speeds = np.column_stack([np.outer(self.frequency, [1, *HARMONICS]), self.interferer])
        phases = rng.uniform(0, math.tau, (len(self), np.count_nonzero(present)))
        strengths = self.amplitude[:, None] * strengths[:, present]
        waves = _Waves(speeds[:, present], strengths, phases, self.is_complex)
        if self.drift.any() or self.decay.any():
            orders = np.array([1, *HARMONICS, 0])[present]
            time = np.arange(length * oversampling) / oversampling - instant
            wave, phase = waves.moving(time, orders, self.drift, self.decay), phases[:, 0]
        else:
            wave = waves.steady(length, oversampling)
            phase = phases[:, 0] + math.tau * self.frequency * instant
        noise = white_noise(rng, len(self), length, oversampling, self.is_complex)
        sigma = self.amplitude * np.sqrt(0.5 * 10 ** (-self.snr_db / 10))
        noise *= sigma[:, None].astype(noise.real.dtype)
        noise += wave
        noise += self.dc[:, None].astype(noise.dtype)
        return noise, phase


class _Waves(NamedTuple):
    """Each row is a sum of cosines, or of complex exponentials."""

    frequencies: Floats
    strengths: Floats
    phases: Floats
    is_complex: bool

    def steady(self, length: int, oversampling: int) -> Floats:
        """By the angle-sum identity, a long wave is a matrix product of two short ones."""
        side = math.isqrt(length * oversampling - 1) + 1
        speeds = math.tau * (self.frequencies / oversampling)
        starts = speeds[:, None] * (side * np.arange(side))[:, None] + self.phases[:, None]
        steps, strengths = speeds[:, :, None] * np.arange(side), self.strengths[:, None]
        if self.is_complex:
            coarse, fine = strengths * np.exp(1j * starts), np.exp(1j * steps)
        else:
            coarse = np.concatenate([np.cos(starts), -np.sin(starts)], 2) * np.tile(strengths, 2)
            fine = np.concatenate([np.cos(steps), np.sin(steps)], 1)
        if oversampling > 1:
            coarse, fine = coarse.astype(np.float32), fine.astype(np.float32)
        return (coarse @ fine).reshape(len(speeds), -1)[:, : length * oversampling]

    def moving(self, time: Floats, orders: Ints, drift: Floats, decay: Floats) -> Floats:
        """Each harmonic's order says how it follows the tone. Order 0 neither sweeps nor decays."""
        sweep, fading = np.outer(drift, time**2 / 2), envelope(decay[:, None], time)
        total = np.zeros(sweep.shape, complex if self.is_complex else float)
        for n, order in enumerate(orders):
            turns = np.outer(self.frequencies[:, n], time) + order * sweep
            wave = sinusoid(turns + self.phases[:, n, None] / math.tau, self.is_complex)
            total += self.strengths[:, n, None] * (fading * wave if order else wave)
        return total


def sinusoid(turns: Floats, is_complex: bool) -> Floats:
    """Single precision is several times as fast, and is pure to about 140 dB."""
    angles = math.tau * (turns - np.rint(turns)).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles) if is_complex else np.cos(angles)


def envelope(decay: Floats, time: Floats) -> Floats:
    """1 at time 0. Long before that, a ring-down had not begun."""
    return np.exp(np.minimum(-decay * time, SWELL))


def white_noise(
    rng: np.random.Generator, count: int, length: int, oversampling: int, is_complex: bool = False
) -> Floats:
    """Of unit power on each rail. For a stream, whose modulator takes 16 bits, it is float32."""
    if is_complex:
        return rng.standard_normal((count, 2 * length)).view(complex)
    if oversampling == 1:
        return rng.standard_normal((count, length))
    lags = (
        np.arange(SINC_TAPS)[:, None] - SINC_TAPS // 2 + 1 - np.arange(oversampling) / oversampling
    )
    kernel = np.sinc(lags) * np.cos(np.pi * lags / SINC_TAPS) ** 2
    white = rng.standard_normal((count, length + SINC_TAPS - 1)).astype(np.float32)
    windows = sliding_window_view(white, SINC_TAPS, axis=1).reshape(-1, SINC_TAPS)
    return (windows @ kernel.astype(np.float32)).reshape(count, -1)


def draw_tones(
    signal: ToneSignal, rng: np.random.Generator, count: int, at_limits: bool = False
) -> Tones:
    """Tones spread evenly over the band, and over the ranges of SNR and level in dB.

    Each disturbance runs from none to its limit. With `at_limits`, each is at that limit.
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
        drift=np.zeros(count),
        decay=np.zeros(count),
        is_complex=signal.is_complex,
    )
    if signal.is_complex:
        tones = replace(tones, dc=tones.dc + 1j * rng.uniform(-signal.dc, signal.dc, count))
    if signal.decay_s:
        slowest, fastest = np.log(signal.relative_decays)
        tones = replace(tones, decay=np.exp(rng.uniform(slowest, fastest, count)))
    if signal.interference_dbc == -math.inf:
        return tones
    tones = with_interference(tones, signal, rng)
    # A quarter have none, and a quarter have all that they may.
    shares = 1 if at_limits else np.clip(rng.uniform(-0.5, 1.5, count), 0, 1)
    return replace(tones, interference=shares * tones.interference)


def with_interference(tones: Tones, signal: ToneSignal, rng: np.random.Generator) -> Tones:
    """At its strongest, as far as the two tones together stay clear of the rails."""
    low, high = signal.relative_band
    is_above = (rng.random(len(tones)) < 0.5) & (high * INTERFERENCE_GAP < 0.5)
    shares = rng.random(len(tones))
    above = 0.5 + shares * (high * INTERFERENCE_GAP - 0.5)
    room = np.maximum(HEADROOM - signal.dc - tones.amplitude, 0) / tones.amplitude
    interferer = np.where(is_above, above, shares * low / INTERFERENCE_GAP)
    if signal.is_complex:
        gap = interference_gap(signal)
        interferer = (high + gap + shares * max(1 - (high - low) - 2 * gap, 0) + 0.5) % 1 - 0.5
    strength = np.minimum(10 ** (signal.interference_dbc / 20), room)
    return replace(tones, interferer=interferer, interference=strength)


def interference_gap(signal: ToneSignal) -> float:
    """From the band to the nearest other tone, in cycles per sample."""
    edge = signal.highest_hz if signal.is_complex else signal.band[0]
    return edge / signal.sample_rate * (1 - 1 / INTERFERENCE_GAP)


def sweeping(
    tones: Tones, signal: ToneSignal, rng: np.random.Generator, window: float, at_limits: bool
) -> Tones:
    """With any drift that the spec allows. Over a `window` of samples they also swell or fade."""
    shares = rng.uniform(-1, 1, (2, len(tones)))
    drift, swell = np.sign(shares) if at_limits else shares
    decay = tones.decay if signal.decay_s else swell * SWELL / window
    return replace(tones, drift=drift * signal.relative_drift, decay=decay)


def clear_of_zero(tones: Tones, band: tuple[float, float], blind: float) -> Tones:
    """Spread evenly over what is left of the band without the part within `blind` of zero."""
    if not blind:
        return tones
    low, high = band
    below, above = max(-blind - low, 0), max(high - blind, 0)
    place = (tones.frequency - low) / (high - low) * (below + above)
    return replace(tones, frequency=np.where(place < below, low + place, blind + place - below))


def meets_a_harmonic(frequency: Floats, signal: ToneSignal, within: float) -> Bools:
    """Whether sampling folds a harmonic so near each tone, or a real tone's image."""
    signs = (-1,) if signal.is_complex else (-1, 1)
    gaps = np.outer(frequency, [order + sign for order in HARMONICS for sign in signs])
    is_folded = (np.abs(gaps - np.rint(gaps)) < within) & (np.rint(gaps) != 0)
    return is_folded.any(axis=1) & (signal.harmonics_dbc > -math.inf)

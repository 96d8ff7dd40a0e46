"""What real signals do that one steady tone does not. A core must flag each, or still be right."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..arrays import Floats
from .tones import sinusoid

# A second tone is this strong, and from one to this many bins away.
SECOND_TONE_DBC, SECOND_TONE_BINS = -10, 64
# The strong harmonic is from the first to the second of these times its fundamental.
STRONG_HARMONIC = 1.1, 3
CHANGE_OF_NOTE = "it changes note"


class Stage(NamedTuple):
    """Where events play. Each row is one trial, and its last `window` points are the result's."""

    rng: Generator
    band: tuple[float, float]
    frequency: Floats
    """A column, in cycles per sample."""
    time: Floats
    """In samples."""
    moment: Floats
    """A column of times, anywhere in the window."""
    window: float
    is_complex: bool = False

    def wave(self, turns: Floats) -> Floats:
        return sinusoid(turns, self.is_complex)

    def as_dc(self, waves: Floats) -> "Played":
        """In a band through zero, a level that comes and stays is a tone."""
        is_tone = self.band[0] <= 0 <= self.band[1]
        return Played(waves, [0 * self.frequency] if is_tone else [])

    def turns(self, frequency: Floats | None = None) -> Floats:
        frequency = self.frequency if frequency is None else frequency
        return frequency * self.time + self.column(0, 1)

    def column(self, low: float, high: float) -> Floats:
        return self.rng.uniform(low, high, self.frequency.shape)

    @property
    def after(self) -> Floats:
        return (self.time >= self.moment).astype(float)

    def coloured(self, exponent: float) -> Floats:
        """Noise whose power falls as frequency**-exponent, with a tone's power."""
        if self.is_complex:
            rail = self._replace(is_complex=False)
            return rail.coloured(exponent) + 1j * rail.coloured(exponent)
        length = 2 * len(self.time)
        spectrum = np.fft.rfft(self.rng.standard_normal((len(self.frequency), length)))
        slope = np.maximum(np.arange(spectrum.shape[1]), 1) ** (-exponent / 2)
        # An oversampled stream carries nothing above half the sample rate.
        slope[int(len(slope) * (self.time[1] - self.time[0])) + 1 :] = 0
        noise = np.fft.irfft(spectrum * slope)[:, : len(self.time)]
        noise -= noise.mean(axis=1, keepdims=True)
        return noise / (math.sqrt(2) * noise.std(axis=1, keepdims=True))


class Played(NamedTuple):
    waves: Floats
    """Of unit amplitude."""
    frequencies: list[Floats]
    """All that the tone had in the window. With none, any unflagged result is wrong."""


def _starts(s: Stage) -> Played:
    return Played(s.wave(s.turns()) * s.after, [s.frequency])


def _stops(s: Stage) -> Played:
    return Played(s.wave(s.turns()) * (1 - s.after), [s.frequency])


def _changes_note(s: Stage) -> Played:
    other = s.column(*s.band)
    turns = s.turns() + (other - s.frequency) * np.maximum(s.time - s.moment, 0)
    return Played(s.wave(turns), [s.frequency, other])


def _jumps(s: Stage) -> Played:
    return Played(s.wave(s.turns() + s.column(0, 1) * s.after), [s.frequency])


def _loses_a_sample(s: Stage) -> Played:
    return Played(s.wave(s.turns() + s.frequency * s.after), [s.frequency])


def _second_tone(s: Stage) -> Played:
    distance = SECOND_TONE_BINS ** s.column(0, 1) / s.window * np.sign(s.column(-1, 1))
    other = s.frequency + distance
    if not s.is_complex:
        other = np.clip(np.where(np.abs(other - 0.25) < 0.25, other, other - 2 * distance), 0, 0.5)
    strength = 10 ** (SECOND_TONE_DBC / 20)
    waves = s.wave(s.turns()) + strength * s.wave(s.turns(other))
    return Played(waves / (1 + strength), [s.frequency])


def _strong_harmonic(s: Stage) -> Played:
    strength, order = s.column(*STRONG_HARMONIC), s.rng.integers(2, 4, s.frequency.shape)
    # One above Nyquist would be an alias, and one within a bin of the tone is the same tone.
    size = np.abs(s.frequency)
    is_apart = (order * size < 0.5) & ((order - 1) * size * s.window >= 1)
    waves = s.wave(s.turns()) + strength * is_apart * s.wave(s.turns(order * s.frequency))
    return Played(waves / (1 + strength), [s.frequency])


def _click(s: Stage) -> Played:
    return Played(s.after * np.exp(-np.maximum(s.time - s.moment, 0) / s.column(1, 8)), [])


EVENTS: dict[str, Callable[[Stage], Played]] = {
    "the tone starts": _starts,
    "the tone stops": _stops,
    CHANGE_OF_NOTE: _changes_note,
    "its phase jumps": _jumps,
    "a sample is lost": _loses_a_sample,
    "a second tone is at -10 dBc": _second_tone,
    "a harmonic is the stronger": _strong_harmonic,
}
NO_TONE: dict[str, Callable[[Stage], Played]] = {
    "white noise": lambda s: Played(s.coloured(0), []),
    "pink noise": lambda s: Played(s.coloured(1), []),
    "brown noise": lambda s: Played(s.coloured(2), []),
    "a click": _click,
    "a step of DC": lambda s: s.as_dc(s.after * s.column(-1, 1)),
}

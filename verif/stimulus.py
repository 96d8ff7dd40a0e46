"""Input that tries a core: what it is for, and everything that it is not for."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..model.arrays import Floats, Ints
from ..model.signals.converter import digitise
from ..model.signals.tones import draw_tones
from ..model.spec import Spec

Kind = Callable[[Spec, Generator, int, int], Floats]


def _within_the_spec(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return draw_tones(spec.signal, rng, count).waveform(rng, length)


def _cosines(rng: Generator, frequency: Floats, length: int) -> Floats:
    turns = np.outer(frequency, np.arange(length)) + rng.random((len(frequency), 1))
    return np.cos(2 * np.pi * turns)


def _any_tone(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    level = 10 ** rng.uniform(-3, 0.5, (count, 1))
    offset = rng.uniform(-1, 1, (count, 1)) ** 5
    return level * _cosines(rng, rng.uniform(0, 0.5, count), length) + offset


def _squares(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    """A full-scale square wave puts more into its frequency than any other input can."""
    in_band = rng.uniform(*spec.signal.relative_band, count)
    frequency = np.where(rng.random(count) < 0.5, in_band, rng.integers(0, 33, count) / 64)
    return np.sign(_cosines(rng, frequency, length))


def _noise(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return rng.uniform(-1, 1, (count, length))


def _rails(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return rng.choice([-1.0, 1.0], (count, length))


def _constants(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return rng.choice([-1.0, 0.0, 1.0], (count, 1)) * np.ones(length)


KINDS: tuple[Kind, ...] = (
    _within_the_spec,
    _squares,
    _noise,
    _constants,
    _within_the_spec,
    _rails,
    _any_tone,
)


def mixed_samples(spec: Spec, rng: Generator, results: int, samples_per_result: int) -> Ints:
    """Samples for `results` results. Each has one kind of input, and the kinds take turns."""
    waves = np.empty((results, samples_per_result))
    first = int(rng.integers(len(KINDS)))
    for turn in range(min(len(KINDS), results)):
        rows = waves[turn :: len(KINDS)]
        rows[:] = KINDS[(first + turn) % len(KINDS)](spec, rng, *rows.shape)
    return digitise(spec.input, waves.ravel())

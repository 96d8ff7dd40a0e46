"""Input that tries a core: what it is for, and everything that it is not for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..model.arrays import Complexes, Floats, Ints
from ..model.core.design import Design, Results
from ..model.core.interface import TLAST
from ..model.signals.converter import Converter
from ..model.signals.trials import Trials
from ..model.spec import Spec

Kind = Callable[[Spec, Generator, int, int], Floats]


def _within_the_spec(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    batches = Trials(spec, spec.signal).batches(
        rng, count, length // spec.input.transfers_per_sample
    )
    return np.concatenate([waves for _, waves in batches])


def _imaginary(spec: Spec, part: Callable[[], Floats]) -> Complexes | int:
    return 1j * part() if spec.signal.is_complex else 0


def _each_part(spec: Spec, part: Callable[[], Floats]) -> Floats:
    return part() + _imaginary(spec, part)


def _cosines(spec: Spec, rng: Generator, frequency: Floats, length: int) -> Floats:
    time = np.arange(length) / spec.input.transfers_per_sample
    turns = np.outer(frequency, time) + rng.random((len(frequency), 1))
    return np.cos(2 * np.pi * turns) + _imaginary(spec, lambda: np.sin(2 * np.pi * turns))


def _any_tone(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    level = 10 ** rng.uniform(-3, 0.5, (count, 1))
    offset = _each_part(spec, lambda: rng.uniform(-1, 1, (count, 1)) ** 5)
    return level * _cosines(spec, rng, rng.uniform(0, 1, count), length) + offset


def _squares(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    """A full-scale square wave puts more into its frequency than any other input can."""
    in_band = rng.uniform(*spec.signal.relative_band, count)
    frequency = np.where(rng.random(count) < 0.5, in_band, rng.integers(0, 33, count) / 64)
    waves = _cosines(spec, rng, frequency, length)
    return np.sign(waves.real) + _imaginary(spec, lambda: np.sign(waves.imag))


def _noise(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return _each_part(spec, lambda: rng.uniform(-1, 1, (count, length)))


def _rails(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return _each_part(spec, lambda: rng.choice([-1.0, 1.0], (count, length)))


def _constants(spec: Spec, rng: Generator, count: int, length: int) -> Floats:
    return _each_part(spec, lambda: rng.choice([-1.0, 0.0, 1.0], (count, 1))) * np.ones(length)


KINDS: tuple[Kind, ...] = (
    _within_the_spec,
    _squares,
    _noise,
    _constants,
    _within_the_spec,
    _rails,
    _any_tone,
)


class Stimulus(NamedTuple):
    words: Ints
    """For the input port, with junk in the bits that do not count."""
    expected: Results


def mixed_stimulus(
    spec: Spec, design: Design, rng: Generator, results: int, ragged: bool = True
) -> Stimulus:
    """Each result has one kind of input. With `ragged`, some packets are short and some long."""
    first = int(rng.integers(len(KINDS)))
    rows = mixed_samples(spec, rng, results, design.samples_per_result, first)
    if not design.input.packets:
        samples = rows.reshape(-1, *rows.shape[2:])
        words = design.input.words(samples, junk=rng)
        if design.input.format == "ternary":
            # The code for -2 must count as -1.
            words ^= (samples < 0) & (rng.random(rows.size) < 0.1)
        return Stimulus(words, design.results(samples))
    exact = design.samples_per_result
    lengths = [1, exact - 1, exact + 1, *rng.integers(1, 2 * exact, 3), *[exact] * 4]
    packets = [row[np.arange(rng.choice(lengths)) % exact] if ragged else row for row in rows]
    words = design.input.words(np.concatenate(packets), junk=rng)
    words[np.cumsum([len(packet) for packet in packets]) - 1] |= TLAST
    return Stimulus(words, design.packet_results(packets))


def mixed_samples(spec: Spec, rng: Generator, count: int, length: int, first: int) -> Ints:
    """A row for each result. They take the kinds in turn, from number `first`."""
    samples = np.empty((count, length, *[2] * spec.signal.is_complex), np.int64)
    for turn in range(min(len(KINDS), count)):
        rows, kind = samples[turn :: len(KINDS)], KINDS[(first + turn) % len(KINDS)]
        waves = kind(spec, rng, len(rows), length)
        if kind is _rails and spec.input.is_stream:
            rows[:] = waves
        else:
            rows[:] = Converter(spec).convert(waves.ravel()).reshape(rows.shape)
    return samples

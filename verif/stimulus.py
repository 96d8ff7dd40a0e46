"""Input that tries a core: what it is for, and everything that it is not for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..model.arrays import Complexes, Floats, Ints
from ..model.checks.flags import FLAG_BITS
from ..model.core.design import Design, Results
from ..model.core.interface import TID_PLACE, TLAST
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
    """So many results for each channel, each from one kind of input.

    With `ragged`, some packets are short and some long, and the channels come at random rather than
    in turn. Each channel must give what it would alone.
    """
    alone = [_one_channel(spec, design, rng, results, ragged) for _ in range(design.input.channels)]
    if len(alone) == 1:
        return alone[0][0]
    words = np.concatenate([one.words | n << TID_PLACE for n, (one, _) in enumerate(alone)])
    # Heavy tails make some long runs of one channel.
    gaps = [
        rng.pareto(1, len(one.words)) if ragged else np.ones(len(one.words)) for one, _ in alone
    ]
    times = [np.cumsum(each + 1e-3) for each in gaps]
    words = words[np.argsort(np.concatenate(times), kind="stable")]
    if ragged and len(alone) < 1 << design.input.channel_bits:
        # A channel that does not exist must be ignored.
        places = rng.integers(len(words), size=len(words) // 20)
        words = np.insert(words, places, words[places] % (1 << TID_PLACE) | len(alone) << TID_PLACE)
    ended = np.concatenate([each[ends] for each, (_, ends) in zip(times, alone, strict=True)])
    order = np.argsort(ended, kind="stable")
    expected = with_channels([one.expected for one, _ in alone])
    return Stimulus(words, Results(expected.words[order], expected.flags[order]))


def with_channels(each: Sequence[Results]) -> Results:
    """One channel's results after another's, with the channel above the flags as simulated."""
    flags = [results.flags | number << FLAG_BITS for number, results in enumerate(each)]
    return Results(np.concatenate([results.words for results in each]), np.concatenate(flags))


def _one_channel(
    spec: Spec, design: Design, rng: Generator, results: int, ragged: bool
) -> tuple[Stimulus, Ints]:
    """And the place of the transfer that completes each result."""
    exact = design.samples_per_result
    first = int(rng.integers(len(KINDS)))
    # Where windows overlap, each kind lasts long enough to fill one.
    lasts_for = design.settling_results + 1 if design.without_overlap() is not design else 1
    rows = mixed_samples(spec, rng, -(-results // lasts_for), exact * lasts_for, first)
    rows = rows.reshape(-1, exact, *design.input.shape)[:results]
    if not design.input.packets:
        samples = rows.reshape(-1, *rows.shape[2:])
        words = design.input.words(samples, junk=rng)
        if design.input.format == "ternary":
            # The code for -2 must count as -1.
            words ^= (samples < 0) & (rng.random(rows.size) < 0.1)
        return Stimulus(words, design.results(samples)), np.arange(1, results + 1) * exact - 1
    lengths = [1, exact - 1, exact + 1, *rng.integers(1, 2 * exact, 3), *[exact] * 4]
    packets = [row[np.arange(rng.choice(lengths)) % exact] if ragged else row for row in rows]
    words = design.input.words(np.concatenate(packets), junk=rng)
    sizes = np.array([len(packet) for packet in packets])
    lasts = np.cumsum(sizes) - 1
    words[lasts] |= TLAST
    return Stimulus(words, design.packet_results(packets)), lasts - np.maximum(sizes - exact, 0)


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

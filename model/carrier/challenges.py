"""Trying to fool a carrier core with what a receiver gives between bursts, or when it is broken."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..arrays import Complexes, Floats
from ..core.accuracy import Engine
from ..core.challenge import Challenge
from ..core.design import Design
from ..signals.carriers import BATCH_SAMPLES, Scene, at_the_input, complex_noise, unit_power
from ..signals.converter import digitise
from ..signals.seeds import Purpose, generator
from ..spec import CarrierSignal, Spec

MIN_TRIALS, MAX_TRIALS = 6, 4000
# A dead rail still has its converter's noise, this far below the live one.
DEAD_RAIL_DB = -30

Source = Callable[[Generator, Scene, int, int], Complexes]


def _noise(gain: Callable[[Floats, Floats], Floats]) -> Source:
    """`gain` is of frequency, and of a random number from 0 to 1 for each row."""

    def filtered(rng: Generator, _: Scene, count: int, length: int) -> Complexes:
        # Twice as long, so that its ends do not join.
        response = gain(np.fft.fftfreq(2 * length), rng.random((count, 1)))
        return np.fft.ifft(complex_noise(rng, count, 2 * length) * response)[:, :length]

    return filtered


def _one_rail(spread: complex) -> Source:
    def broken(rng: Generator, scene: Scene, count: int, length: int) -> Complexes:
        live = scene.draw(rng, count, length).samples.real
        turn = np.where(rng.random((count, 1)) < 0.5, 1, 1j)
        return turn * (
            spread * live + 10 ** (DEAD_RAIL_DB / 20) * complex_noise(rng, count, length)
        )

    return broken


SOURCES: dict[str, Source] = {
    "white noise": _noise(lambda f, _: np.ones_like(f)),
    "noise with a CIC's droop": _noise(lambda f, r: np.sinc(f) ** (1 + 5 * r)),
    "1/f noise": _noise(lambda f, _: np.maximum(np.abs(f), f[1]) ** -0.5),
    "noise behind a channel filter": _noise(lambda f, r: 1.0 * (np.abs(f) < 0.4 * 100**-r)),
    "a dead rail": _one_rail(1),
    "a doubled rail": _one_rail(1 + 1j),
}


def challenge_carrier(
    spec: Spec, design: Design, samples: int, engine: Engine | None = None
) -> list[Challenge]:
    """About `samples` samples of each source, at any level of the spec. All must be flagged."""
    signal, length = spec.signal, design.samples_per_result
    assert isinstance(signal, CarrierSignal)
    trials = min(max(samples // (length * design.effort), MIN_TRIALS), MAX_TRIALS)
    rng, rows = generator(spec.seed, Purpose.CHALLENGING), max(BATCH_SAMPLES // length, 1)
    scene, found = Scene.of(signal.narrowed(snr_db=signal.snr_db[1])), []
    for name, source in SOURCES.items():
        passed = 0
        for done in range(0, trials, rows):
            waves = unit_power(source(rng, scene, min(rows, trials - done), length))
            inputs = digitise(at_the_input(signal, rng, waves).ravel(), spec.input.bits)
            passed += int(np.sum((engine or design.results)(inputs).flags == 0))
        wrong = passed / trials
        found.append(
            Challenge(
                event=name,
                snr_db=signal.snr_db[1],
                has_tone=False,
                trials=trials,
                flagged=1 - wrong,
                wrong=wrong,
            )
        )
    return found

"""Carriers that a spec does not foresee. A core must flag each, or still be right."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ..arrays import Complexes, Floats
from ..signals.carriers import Scene, phasor, unit_power

# A preamble repeats after so many symbols, and lopsided data has this share of them stuck.
PREAMBLE_SYMBOLS, STUCK_SHARE = 16, 0.6
# A second carrier is up to this many times the band's width away, and down to half as strong.
CARRIERS_APART = 0.4
SLOW = 40


class Played(NamedTuple):
    waves: Complexes
    offsets: Floats
    """A row for each carrier that the waves hold."""


Fault = Callable[[Generator, Scene, int, int], Played]


def changed(**changes: Any) -> Fault:
    """The spec's own scene, but for these."""

    def play(rng: Generator, scene: Scene, count: int, length: int) -> Played:
        drawn = replace(scene, **changes).draw(rng, count, length)
        return Played(drawn.samples, drawn.offset[None])

    return play


def _two_carriers(rng: Generator, scene: Scene, count: int, length: int) -> Played:
    first, second = scene.draw(rng, count, length), scene.draw(rng, count, length)
    wanted = first.offset + CARRIERS_APART * np.ptp(scene.band) * rng.uniform(-1, 1, count)
    moved = second.samples * phasor(np.outer(wanted - second.offset, np.arange(length)))
    waves = unit_power(first.samples + rng.uniform(0.5, 1, (count, 1)) * moved)
    return Played(waves, np.array([first.offset, wanted]))


def _slow_4fsk(rng: Generator, scene: Scene, count: int, length: int) -> Played:
    spacings = tuple(SLOW * each for each in scene.samples_per_symbol)
    return changed(modulations=("4fsk",), samples_per_symbol=spacings)(rng, scene, count, length)


FADING = "Rayleigh fading"
FAULTS: dict[str, Fault] = {
    FADING: changed(faded=1),
    "a repeated preamble": changed(period=PREAMBLE_SYMBOLS),
    "lopsided FSK": changed(modulations=("2fsk",), stuck=STUCK_SHARE),
    "two carriers": _two_carriers,
    "offset QPSK": changed(modulations=("oqpsk",)),
    "π/4-QPSK": changed(modulations=("pi4qpsk",)),
    "GMSK": changed(modulations=("gmsk",)),
    "4FSK": changed(modulations=("4fsk",)),
    "very slow 4FSK": _slow_4fsk,
    "FM": changed(modulations=("fm",)),
    "a chirp": changed(modulations=("chirp",)),
}

"""Trying to fool a carrier core with noise, a broken receiver, and unforeseen signals."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..arrays import Complexes, Floats, Ints
from ..core.accuracy import Engine
from ..core.challenge import Challenge
from ..core.design import Design
from ..core.goals import WRONG_ERRORS
from ..signals.carriers import BATCH_SAMPLES, Scene, at_the_input, complex_noise, unit_power
from ..signals.converter import digitise
from ..signals.seeds import Purpose, generator
from ..spec import CarrierSignal, Spec
from .faults import FAULTS

MIN_TRIALS, MAX_TRIALS = 6, 4000
# Faults are played this far above the worst SNR, if the spec reaches that.
FAULT_MARGIN_DB = 30
# A dead rail still has its converter's noise, so far below the live one.
DEAD_RAIL_DB = 12, 40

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
        noise = 10 ** (-rng.uniform(*DEAD_RAIL_DB, (count, 1)) / 20)
        return turn * (spread * live + noise * complex_noise(rng, count, length))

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
    bench = _Bench(spec, design, samples, spec.signal.snr_db[1])
    found = []
    for name, source in SOURCES.items():
        waves = (unit_power(source(bench.rng, bench.scene, n, bench.length)) for n in bench.batches)
        passed = [(engine or design.results)(bench.inputs(each)).flags == 0 for each in waves]
        found.append(bench.challenge(name, False, passed, passed))
    return found


def challenge_with_faults(
    spec: Spec, design: Design, samples: int, engine: Engine | None = None
) -> list[Challenge]:
    """The same for each of `FAULTS`, whose results must be flagged or right."""
    worst, best = spec.signal.snr_db
    bench = _Bench(spec, design, samples, min(worst + FAULT_MARGIN_DB, best))
    with_a_bar = design.changed(fields=("uncertainty_hz",), kernels={})
    found = []
    for name, fault in FAULTS.items():
        passed, wrong = [], []
        for count in bench.batches:
            waves, offsets = fault(bench.rng, bench.scene, count, bench.length)
            inputs = bench.inputs(waves)
            allowed: float | Floats = design.gross_error(spec.signal, bench.snr_db)
            if design.method == "spectral":
                results = with_a_bar.results(inputs)
                bars = with_a_bar.interface.values(results.words)[:, 1] / spec.signal.sample_rate
                allowed = WRONG_ERRORS * bars
            if engine or design.method != "spectral":
                results = (engine or design.results)(inputs)
            passed.append(results.flags == 0)
            wrong.append(passed[-1] & (np.abs(results.hertz(1) - offsets).min(axis=0) > allowed))
        found.append(bench.challenge(name, True, passed, wrong))
    return found


class _Bench:
    def __init__(self, spec: Spec, design: Design, samples: int, snr_db: float) -> None:
        assert isinstance(spec.signal, CarrierSignal)
        self._spec, self.length, self.snr_db = spec, design.samples_per_result, snr_db
        self.rng = generator(spec.seed, Purpose.CHALLENGING)
        self.scene = Scene.of(spec.signal.narrowed(snr_db=snr_db))
        trials = min(max(samples // (self.length * design.effort), MIN_TRIALS), MAX_TRIALS)
        rows = max(BATCH_SAMPLES // self.length, 1)
        self.batches = [min(rows, trials - done) for done in range(0, trials, rows)]

    def inputs(self, waves: Complexes) -> Ints:
        played = at_the_input(self._spec.signal, self.rng, waves)
        return digitise(played.ravel(), self._spec.input.bits)

    def challenge(
        self, name: str, has_carrier: bool, passed: list[Ints], wrong: list[Ints]
    ) -> Challenge:
        return Challenge(
            event=name,
            snr_db=self.snr_db,
            has_tone=has_carrier,
            trials=sum(self.batches),
            flagged=1 - np.concatenate(passed).mean(),
            wrong=np.concatenate(wrong).mean(),
        )

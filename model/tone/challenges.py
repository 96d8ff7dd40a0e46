"""Trying to fool a tone core with signals that its spec does not foresee."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Ints
from ..core.accuracy import Engine
from ..core.design import Design
from ..fixed.frozen import Frozen
from ..signals.converter import capture
from ..signals.events import EVENTS, NO_TONE, Played, Stage
from ..signals.seeds import Purpose, generator
from ..signals.tones import BATCH_SAMPLES, white_noise
from ..spec import Spec
from .residual_sizing import WRONG_ERRORS

MIN_TRIALS, MAX_TRIALS = 6, 4000


class Challenge(Frozen):
    event: str
    snr_db: float
    has_tone: bool
    trials: int
    flagged: float
    wrong: float
    """The share that have no flag, and are far from every frequency that the tone had."""


def challenge(
    spec: Spec,
    design: Design,
    stated_error_hz: float,
    snr_db: float,
    samples: int,
    engine: Engine | None = None,
) -> list[Challenge]:
    """Each event, for about `samples` input transfers, at any level and frequency of the spec."""
    signal, interface = spec.signal, design.interface
    oversampling, repeats = interface.input.transfers_per_sample, interface.settling_results + 1
    time = np.arange(repeats * interface.hop) / oversampling
    window = min(interface.window, len(time)) / oversampling
    trials = min(max(samples // (len(time) * design.effort), MIN_TRIALS), MAX_TRIALS)
    rng, rows = generator(spec.seed, Purpose.CHALLENGING), max(BATCH_SAMPLES // len(time), 1)

    def play(event: Callable[[Stage], Played], count: int) -> tuple[Ints, Ints]:
        column = count, 1
        moment = time[-1] - rng.uniform(0, window, column)
        stage = Stage(
            rng,
            signal.relative_band,
            rng.uniform(*signal.relative_band, column),
            time,
            moment,
            window,
        )
        waves, frequencies = event(stage)
        waves = waves + math.sqrt(0.5 * 10 ** (-snr_db / 10)) * white_noise(
            rng, count, len(time) // oversampling, oversampling
        )
        waves = waves * 10 ** (stage.column(*signal.level_dbfs) / 20) + stage.column(
            -signal.dc, signal.dc
        )
        results = (engine or design.results)(capture(spec, waves, rng).ravel())
        hertz, flags = (
            each[repeats - 1 :: repeats]
            for each in (results.hertz(signal.sample_rate), results.flags)
        )
        misses = [np.abs(hertz - each[:, 0] * signal.sample_rate) for each in frequencies]
        is_far = np.min(misses, axis=0) > WRONG_ERRORS * stated_error_hz if misses else True
        return flags != 0, (flags == 0) & is_far

    found = []
    for name, event in (EVENTS | NO_TONE).items():
        played = [play(event, min(rows, trials - done)) for done in range(0, trials, rows)]
        flagged, wrong = np.concatenate(played, axis=1).mean(axis=1).tolist()
        found.append(
            Challenge(
                event=name,
                snr_db=snr_db,
                has_tone=name in EVENTS,
                trials=trials,
                flagged=flagged,
                wrong=wrong,
            )
        )
    return found

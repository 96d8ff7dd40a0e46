"""Trying to fool a tone core with signals that its spec does not foresee."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Ints
from ..core.accuracy import Engine
from ..core.challenge import Challenge
from ..core.design import Design
from ..core.goals import WRONG_ERRORS
from ..signals.converter import capture
from ..signals.events import EVENTS, NO_TONE, Played, Stage
from ..signals.seeds import Purpose, generator
from ..signals.tones import (
    BATCH_SAMPLES,
    STREAM_BATCHES,
    clear_of_zero,
    draw_tones,
    envelope,
    white_noise,
)
from ..spec import Spec, ToneSignal

MIN_TRIALS, MAX_TRIALS = 6, 4000


def challenge(
    spec: Spec,
    design: Design,
    stated_error_hz: float,
    snr_db: float,
    samples: int,
    engine: Engine | None = None,
) -> list[Challenge]:
    """Each event, for about `samples` input transfers, at any level and frequency of the spec."""
    design = design if engine else design.without_overlap()
    signal, interface = spec.signal, design.interface
    assert isinstance(signal, ToneSignal)
    oversampling, repeats = interface.input.transfers_per_sample, interface.settling_results + 1
    time = np.arange(repeats * interface.hop) / oversampling
    window = min(interface.window, len(time)) / oversampling
    trials = min(max(samples // (len(time) * design.effort), MIN_TRIALS), MAX_TRIALS)
    allowed_hz = max(WRONG_ERRORS * stated_error_hz, spec.goal.max_error_hz or 0)
    rng = generator(spec.seed, Purpose.CHALLENGING)
    rows = max(BATCH_SAMPLES * min(oversampling, STREAM_BATCHES) // len(time), 1)

    def play(event: Callable[[Stage], Played], count: int) -> tuple[Ints, Ints]:
        column = count, 1
        moment = time[-1] - rng.uniform(0, window, column)
        tones = clear_of_zero(draw_tones(signal, rng, count), signal.relative_band, design.blind)
        stage = Stage(
            rng,
            signal.relative_band,
            tones.frequency[:, None],
            time,
            moment,
            window,
            signal.is_complex,
        )
        waves, frequencies = event(stage)
        if signal.decay_s and event in EVENTS.values():
            waves = waves * envelope(
                tones.decay[:, None], time - (len(time) / oversampling - window)
            )
        waves = waves + math.sqrt(0.5 * 10 ** (-snr_db / 10)) * white_noise(
            rng, count, len(time) // oversampling, oversampling, signal.is_complex
        )
        inputs = capture(spec, waves * tones.amplitude[:, None] + tones.dc[:, None], rng)
        results = (engine or design.results)(inputs.reshape(-1, *interface.input.shape))
        hertz, flags = (
            each[repeats - 1 :: repeats]
            for each in (results.hertz(signal.sample_rate), results.flags)
        )
        misses = [np.abs(hertz - each[:, 0] * signal.sample_rate) for each in frequencies]
        is_far = np.min(misses, axis=0) > allowed_hz if misses else True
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

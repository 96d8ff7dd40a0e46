"""Measuring a core's error on fresh tones over its whole band."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Ints, rms
from .cores.design import Design, Results
from .signals.bounds import cramer_rao
from .signals.converter import digitise
from .signals.tones import Purpose, draw_tones, generator, narrowed
from .spec import Spec

Engine = Callable[[Ints], Results]
"""Runs samples through a core from reset: the golden model, or the Verilog."""

MOST_TRIALS = 20_000
LEAST_TRIALS = 100


@dataclass(frozen=True)
class Accuracy:
    snr_db: float
    level_dbfs: float
    trials: int
    rms_error_hz: float
    bound_hz: float

    @property
    def over_bound(self) -> float:
        return self.rms_error_hz / self.bound_hz


def measure(
    spec: Spec,
    design: Design,
    snr_db: float,
    engine: Engine | None = None,
    samples: int = 4_000_000,
) -> Accuracy:
    """The error at the worse end of the spec's levels, from about `samples` input samples."""
    levels = sorted(set(spec.signal.level_dbfs))
    trials = samples // (design.samples_per_result * len(levels))
    trials = min(max(trials, LEAST_TRIALS), MOST_TRIALS)
    return max(
        (measure_at(spec, design, snr_db, level, trials, engine) for level in levels),
        key=lambda accuracy: accuracy.rms_error_hz,
    )


def measure_at(
    spec: Spec,
    design: Design,
    snr_db: float,
    level_dbfs: float,
    trials: int,
    engine: Engine | None = None,
) -> Accuracy:
    rng = generator(spec.seed, Purpose.MEASURING)
    rate, length = spec.signal.sample_rate, design.samples_per_result
    tones = draw_tones(narrowed(spec.signal, snr_db=snr_db, level_dbfs=level_dbfs), rng, trials)
    results = (engine or design.results)(
        np.ravel(digitise(spec.input, tones.waveform(rng, length)))
    )
    error = rms(results.hertz(rate) - tones.frequency * rate)
    return Accuracy(snr_db, level_dbfs, trials, error, cramer_rao(snr_db, length) * rate)

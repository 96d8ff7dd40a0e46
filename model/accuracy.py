"""Measuring a core's error on fresh tones over its whole band."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Ints, rms
from .cores.design import Design, Results
from .planning.layout import Layout
from .signals.bounds import cramer_rao
from .signals.converter import capture
from .signals.tones import Purpose, draw_tones, generator, narrowed
from .spec import Spec

Engine = Callable[[Ints], Results]
"""Runs samples through a core from reset: the golden model, or the Verilog."""

MOST_TRIALS = 20_000
LEAST_TRIALS = 20


@dataclass(frozen=True)
class Accuracy:
    snr_db: float
    level_dbfs: float
    trials: int
    rms_error_hz: float
    bound_hz: float
    flagged: float
    """The share of results that carry a flag. Their errors count like the rest."""
    misleading: float
    """The share that are grossly wrong and carry none."""

    @property
    def over_bound(self) -> float:
        return self.rms_error_hz / self.bound_hz


def measure(
    spec: Spec,
    design: Design,
    snr_db: float,
    engine: Engine | None = None,
    samples: int = 30_000_000,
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
    rate, oversampling = spec.signal.sample_rate, spec.input.transfers_per_sample
    samples, repeats = design.samples_per_result // oversampling, design.settling_results + 1
    tones = draw_tones(narrowed(spec.signal, snr_db=snr_db, level_dbfs=level_dbfs), rng, trials)
    hertz, flags = [], []
    for batch in tones.batches(repeats * design.samples_per_result):
        inputs = capture(spec, batch.waveform(rng, repeats * samples, oversampling), rng)
        results = (engine or design.results)(inputs.ravel())
        hertz.append(results.hertz(rate)[repeats - 1 :: repeats])
        flags.append(results.flags[repeats - 1 :: repeats])
    errors, flagged = np.concatenate(hertz) - tones.frequency * rate, np.concatenate(flags) != 0
    gross = np.abs(errors) > Layout.of(spec).gross_error(snr_db) * rate
    return Accuracy(
        snr_db,
        level_dbfs,
        trials,
        rms_error_hz=rms(errors),
        bound_hz=cramer_rao(snr_db, samples) * rate,
        flagged=float(np.mean(flagged)),
        misleading=float(np.mean(gross & ~flagged)),
    )

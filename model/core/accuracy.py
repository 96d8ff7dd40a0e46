"""Measuring a core's error on fresh signals over its whole band."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, rms
from ..signals.converter import capture
from ..signals.seeds import Purpose, generator
from ..signals.trials import Trials
from ..spec import Spec
from .design import Design, Results

Engine = Callable[[Ints], Results]
"""Runs samples through a core from reset: the golden model, or the Verilog."""

MAX_TRIALS = 20_000
MIN_TRIALS = 20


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
    trials = samples // (design.samples_per_result * len(levels) * design.effort)
    trials = min(max(trials, MIN_TRIALS), MAX_TRIALS)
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
    source = Trials(spec, spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs))
    errors, flagged = misses_of(design, source, trials, engine)
    rate = spec.signal.sample_rate
    samples = design.samples_per_result // spec.input.transfers_per_sample
    gross = np.abs(errors) > design.gross_error(spec.signal, snr_db) * rate
    return Accuracy(
        snr_db,
        level_dbfs,
        trials,
        rms_error_hz=rms(errors),
        bound_hz=source.bound(snr_db, samples) * rate,
        flagged=float(np.mean(flagged)),
        misleading=float(np.mean(gross & ~flagged)),
    )


def misses_of(
    design: Design, source: Trials, trials: int, engine: Engine | None = None
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each trial's error in Hz, and whether it was flagged."""
    spec, rate = source.spec, source.signal.sample_rate
    rng, repeats = generator(spec.seed, Purpose.MEASURING), design.settling_results + 1
    samples = design.samples_per_result // spec.input.transfers_per_sample
    misses, flags = [], []
    for frequency, waves in source.batches(rng, trials, repeats * samples):
        inputs = capture(spec, waves, rng)
        results = (engine or design.results)(inputs.reshape(-1, *inputs.shape[2:]))
        misses.append(results.hertz(rate)[repeats - 1 :: repeats] - frequency * rate)
        flags.append(results.flags[repeats - 1 :: repeats])
    return np.concatenate(misses), np.concatenate(flags) != 0

"""Measuring a core's error on fresh signals over its whole band."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, rms
from ..checks.flags import Flag
from ..fixed.frozen import Frozen
from ..signals.converter import capture
from ..signals.seeds import Purpose, generator
from ..signals.trials import Trials
from ..spec import Spec, ToneSignal
from ..threads import side_by_side
from .design import Design, Results
from .goals import MAX_ERROR_DEVIATIONS, MAX_ERROR_SHARE

Engine = Callable[[Ints], Results]
"""Runs samples through a core from reset: the golden model, or the Verilog."""

# Errors and flags are also given for each of this many equal parts of the band.
BAND_PARTS = 20
# Long results get few trials, and so fewer parts, each of about this many.
MIN_PART_TRIALS = 15
MAX_TRIALS = 20_000
MIN_TRIALS = 20


class BandPart(Frozen):
    low_hz: float
    high_hz: float
    trials: int
    rms_error_hz: float
    """Of the unflagged results."""
    flagged: float


class Misses(NamedTuple):
    """For each trial."""

    errors: Floats
    flags: Ints
    hertz: Floats
    field_errors: dict[str, Floats]
    """Those of `amplitude` are shares of it."""


@dataclass(frozen=True)
class Accuracy:
    snr_db: float
    level_dbfs: float
    trials: int
    rms_error_hz: float
    bound_hz: float
    flagged: float
    """The share of results that carry a flag. Their errors count like the rest, but for those
    that are only coarse, while they are the fewer."""
    unflagged_error_hz: float | None
    misleading: float
    """The share that are grossly wrong and carry none."""
    max_error_hz: float
    """That nearly all of the unflagged results are within, in the worst part of the band."""
    by_frequency: list[BandPart]
    field_errors: dict[str, float]
    """The RMS error of each other field that has a true value, in the unflagged results."""

    @property
    def over_bound(self) -> float:
        return self.rms_error_hz / self.bound_hz


def measure(
    spec: Spec,
    design: Design,
    snr_db: float,
    engine: Engine | None = None,
    samples: int = 30_000_000,
    at_limits: bool = False,
) -> Accuracy:
    """The error at the worse end of the spec's levels, from about `samples` input samples.

    Ring-downs are the fastest, unless `at_limits`, which is for flags and takes them all.
    """
    levels = sorted(set(spec.signal.level_dbfs))
    if isinstance(spec.signal, ToneSignal) and not at_limits:
        spec = spec.changed(signal=spec.signal.at_its_fastest_decay())
    design = design if engine else design.without_overlap()
    trials = samples // (design.samples_per_result * len(levels) * design.effort)
    trials = min(max(trials, MIN_TRIALS), MAX_TRIALS)
    found = side_by_side(
        lambda level: measure_at(spec, design, snr_db, level, trials, engine, at_limits), levels
    )
    return max(found, key=lambda accuracy: accuracy.rms_error_hz)


def measure_at(
    spec: Spec,
    design: Design,
    snr_db: float,
    level_dbfs: float,
    trials: int,
    engine: Engine | None = None,
    at_limits: bool = False,
) -> Accuracy:
    samples = observed_samples(design)
    signal = spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs)
    source = Trials(spec, signal, at_limits, samples * design.follows_sweeps, design.blind)
    errors, flags, _, field_errors = misses = misses_of(design, source, trials, engine)
    flagged, is_fine = flags != 0, flags & Flag.COARSE == 0
    parts = _by_frequency(
        misses, spec.signal.band, min(BAND_PARTS, max(trials // MIN_PART_TRIALS, 1))
    )
    tail = float(np.quantile(np.abs(errors * ~flagged), MAX_ERROR_SHARE))
    rate = spec.signal.sample_rate
    gross = np.abs(errors) > design.gross_error(spec.signal, snr_db) * rate
    return Accuracy(
        snr_db,
        level_dbfs,
        trials,
        rms_error_hz=rms(errors[is_fine] if is_fine.mean() >= 0.5 else errors),
        unflagged_error_hz=None if flagged.all() else rms(errors[~flagged]),
        bound_hz=source.bound(snr_db, samples) * rate,
        flagged=float(np.mean(flagged)),
        misleading=float(np.mean(gross & ~flagged)),
        max_error_hz=max(tail, MAX_ERROR_DEVIATIONS * max(part.rms_error_hz for part in parts)),
        by_frequency=parts,
        field_errors={
            name: rms(values if flagged.all() else values[~flagged])
            for name, values in field_errors.items()
        },
    )


def observed_samples(design: Design) -> int:
    """The time that a result has, which its bound is for."""
    return design.without_overlap().samples_per_result // design.input.transfers_per_sample


def _by_frequency(misses: Misses, band: tuple[float, float], count: int) -> list[BandPart]:
    errors, flagged, hertz = misses.errors, misses.flags != 0, misses.hertz
    edges = np.linspace(*band, count + 1)
    place = np.digitize(hertz, edges[1:-1])
    trials, raised, squares = (
        np.bincount(place, weights, count) for weights in (None, flagged, (errors * ~flagged) ** 2)
    )
    return [
        BandPart(
            low_hz=edges[n],
            high_hz=edges[n + 1],
            trials=trials[n],
            rms_error_hz=math.sqrt(squares[n] / max(trials[n] - raised[n], 1)),
            flagged=raised[n] / max(trials[n], 1),
        )
        for n in range(count)
    ]


def misses_of(design: Design, source: Trials, trials: int, engine: Engine | None = None) -> Misses:
    spec, interface = source.spec, design.interface
    rng, repeats = generator(spec.seed, Purpose.MEASURING), design.settling_results + 1
    length, oversampling = repeats * interface.hop, spec.input.transfers_per_sample
    instant, judged = (length - 1 - interface.delay) / oversampling, np.s_[repeats - 1 :: repeats]
    truths, values, flags = [], [], []
    for truth, waves in source.batches(rng, trials, length // oversampling, instant):
        inputs = capture(spec, waves, rng)
        results = (engine or design.results)(inputs.reshape(-1, *inputs.shape[2:]))
        truths.append(truth)
        values.append(interface.values(results.words[judged]))
        flags.append(results.flags[judged])
    true = {name: np.concatenate([truth[name] for truth in truths]) for name in truths[0]}
    errors = {
        field.name: field_error(field.name, found, true[field.name])
        for field, found in zip(interface.fields, np.concatenate(values).T, strict=True)
        if field.name in true
    }
    frequency = interface.fields[0].name
    return Misses(errors.pop(frequency), np.concatenate(flags), true[frequency], errors)


def field_error(name: str, found: Floats, true: Floats) -> Floats:
    if name == "phase_rad":
        return (found - true + math.pi) % math.tau - math.pi
    return found / true - 1 if name == "amplitude" else found - true

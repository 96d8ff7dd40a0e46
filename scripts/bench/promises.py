"""The benchmark's jobs on what an unflagged tone result promises."""

from typing import Any

import numpy as np

from ...model.arrays import Ints, rms
from ...model.core.accuracy import Engine, measure
from ...model.core.design import Design, Results
from ...model.errors import CheckFailed
from ...model.signals.converter import capture
from ...model.signals.seeds import Purpose, generator
from ...model.signals.trials import Trials
from ...model.spec import Spec
from ...model.store.built import BuiltCore
from ...model.tone.challenges import challenge
from ...synth.resources import count_resources
from ...verif.equality import require_equal
from ...verif.harness import Harness
from .cores import built

# Of each batch of signals, the Verilog gets as many as fit in this many clocks.
CLOCKS_PER_BATCH = 400_000
# A point has about this many results, within these counts of input transfers.
RESULTS, MIN_SAMPLES, MAX_SAMPLES = 2000, 4_000_000, 16_000_000
FAR_UNCERTAINTIES = 5


def challenged_core(spec: Spec, routed_on: str | None = None) -> dict[str, Any]:
    """Errors at the worst SNR, 10 dB and 25 dB above it, and what the events get through."""
    try:
        with built(spec) as (core, harness, seconds):
            spec, design, engine = core.spec, core.design, _spot_checked(core, harness)
            signal, length = spec.signal, design.without_overlap().samples_per_result
            samples = min(max(RESULTS * length, MIN_SAMPLES), MAX_SAMPLES)
            snrs = signal.snr_db[0], signal.clear_snr_db, signal.clean_snr_db
            errors = [measure(spec, design, snr, engine, samples * design.effort) for snr in snrs]
            stated = core.manifest.rms_error_hz
            # Against the bound for all the time that the goal allows, which a layout may not fill.
            allowed = signal.sample_rate / (spec.goal.results_per_second or np.inf)
            filled = length / spec.input.transfers_per_sample / allowed if allowed else 1
            filled = min(filled, 1)
            device = routed_on or "ice40up5k"
            return {
                "core": core.manifest,
                "band": signal.band,
                "build_s": seconds,
                "errors": errors,
                "over_bound": [error.over_bound / filled**1.5 for error in errors],
                "challenges": [
                    challenge(spec, design, stated, snr, samples // 5 * design.effort, engine)
                    for snr in snrs[:2]
                ],
                "calibration": [
                    _calibration(spec, design, engine, snr, samples // length)
                    for snr in (*snrs, signal.snr_db[1])
                    if {"uncertainty_hz", "snr_db"} <= set(design.fields)
                ],
                "used": [count_resources(core.verilog, spec.name, device, route=bool(routed_on))],
            }
    except CheckFailed as failure:
        return {"failure": str(failure), "band": spec.signal.band}


def _spot_checked(core: BuiltCore, harness: Harness) -> Engine:
    """The golden model. The Verilog must equal it on the start of every batch."""
    design = core.design
    count = max(
        CLOCKS_PER_BATCH * design.input.channels // core.manifest.cycles_per_result,
        design.settling_results + 1,
    )

    def engine(inputs: Ints) -> Results:
        results = design.results(inputs)
        simulated = harness.results(inputs[: count * design.samples_per_result])
        require_equal(simulated, Results(results.words[:count], results.flags[:count]))
        return results

    return engine


def _calibration(
    spec: Spec, design: Design, engine: Engine, snr_db: float, trials: int
) -> dict[str, float]:
    """Of unflagged results at any level: error over `uncertainty_hz`, and the `snr_db` read."""
    rng, repeats = generator(spec.seed, Purpose.MEASURING), design.settling_results + 1
    names, rows = [field.name for field in design.interface.fields], []
    length = repeats * design.samples_per_result // spec.input.transfers_per_sample
    instant = design.interface.instants(np.array(repeats - 1)) / spec.input.transfers_per_sample
    source = Trials(spec, spec.signal.narrowed(snr_db))
    for truth, waves in source.batches(rng, trials, length, float(instant)):
        words, flags = (
            each[repeats - 1 :: repeats]
            for each in engine(capture(spec, waves, rng).reshape(-1, *design.input.shape))
        )
        values = design.interface.values(words)
        values[:, 0] -= truth["frequency_hz"]
        rows.append(values[flags == 0])
    found = dict(zip(names, np.concatenate(rows).T, strict=True))
    ratios = found["frequency_hz"] / found["uncertainty_hz"]
    return {
        "snr_db": snr_db,
        "rms": rms(ratios),
        "far": float(np.mean(np.abs(ratios) > FAR_UNCERTAINTIES)),
        "read_db": float(np.median(found["snr_db"])),
    }

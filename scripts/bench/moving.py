"""The benchmark's jobs on tones that sweep or decay, and on synchrophasors."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ...hdl.top.verilog import to_verilog
from ...model.arrays import Floats, rms
from ...model.core.accuracy import measure, observed_samples
from ...model.kinds import design_core
from ...model.recordings import Options, open_recording
from ...model.signals.bounds import rate_bound
from ...model.spec import Spec, ToneSignal, asked_spec, parse_spec
from ...model.store.built import BuiltCore
from ...model.tone.synchrophasor.conformance import conformance
from ...synth.resources import count_resources
from ..commands.run import run
from .cores import built

# Of the Verilog, for each point.
CLOCKS = 150_000_000


class Record(NamedTuple):
    spec: Spec
    options: dict[str, Any]
    judged_s: tuple[float, float]


SWING = Record(
    parse_spec(
        {
            "signal": {
                "sample_rate": 1200,
                "band": [45, 55],
                "snr_db": [30, 60],
                "drift_hz_per_s": 10,
            },
            "input": {"bits": 16},
            "goal": {"results_per_second": 10},
        }
    ),
    {"rate": 1200, "full_scale": 4096},
    # Before this the grid slips poles, and the voltage swings through zero.
    (3, math.inf),
)
NMR = Record(
    parse_spec(
        {
            "signal": {
                "complex": True,
                "sample_rate": 10_000,
                "band": [-200, 200],
                "decay_s": [0.04, 1],
            },
            "input": {"bits": 16},
            "goal": {"results_per_second": 5},
        }
    ),
    {"rate": 10_000},
    (0, 0.2),
)


def float_fit(samples: Floats, time: Floats, hertz: float, sweeps: bool) -> float:
    """The frequency at time 0 of the nearest tone that decays or grows, and perhaps sweeps."""

    def left(guess: Floats) -> Floats:
        tone = np.exp(
            2j * np.pi * time * (guess[0] + sweeps * guess[2] * time / 2) - guess[1] * time
        )
        columns = [tone] if np.iscomplexobj(samples) else [tone.real, tone.imag, np.ones(len(time))]
        basis = np.column_stack(columns)
        return (samples - basis @ np.linalg.lstsq(basis, samples)[0]).view(float)

    return float(least_squares(left, [hertz, 0, 0]).x[0])


def against_a_float_fit(
    core: BuiltCore, file: Path, record: Record, engine: str = "model"
) -> dict[str, Any]:
    """Over the time that the record is judged for, and how much of the rest is flagged."""
    signal, interface = core.spec.signal, core.design.interface
    rows = run(core.folder, file, engine=engine, **record.options).rows()
    samples = np.concatenate(
        list(
            open_recording(
                file, Options(record.options["rate"], is_complex=signal.is_complex)
            ).blocks()
        )
    )
    is_judged = (record.judged_s[0] <= rows["time_s"]) & (rows["time_s"] < record.judged_s[1])
    misses = []
    for number in np.flatnonzero(is_judged & (rows["flags"] == 0)).tolist():
        places = np.arange(
            max((number + 1) * interface.hop - interface.window, 0), (number + 1) * interface.hop
        )
        time, hertz = (
            places / signal.sample_rate - rows["time_s"][number],
            rows["frequency_hz"][number],
        )
        misses.append(hertz - float_fit(samples[places], time, hertz, core.design.follows_sweeps))
    return {
        "summary": core.manifest.summary,
        "results": int(is_judged.sum()),
        "flagged_s": rows["time_s"][is_judged & (rows["flags"] != 0)].tolist(),
        "rest_flagged": float(np.mean(rows["flags"][~is_judged] != 0)),
        "rms_hz": rms(np.array(misses)),
        "first_hz": float(rows["frequency_hz"][is_judged][0]),
    }


def real_record(record: Record, file: Path) -> dict[str, Any]:
    with built(record.spec) as (core, _, _):
        return against_a_float_fit(core, file, record, "rtl")


def moving_core(spec: Spec, points: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """On the Verilog, at each change to the spec's signal."""
    with built(spec) as (core, harness, _):
        spec, design, rows = core.spec, core.design, {}
        trials = CLOCKS // core.manifest.cycles_per_result
        for title, keys in points.items():
            signal = spec.signal.changed(**keys)
            assert isinstance(signal, ToneSignal)
            snr_db, samples = signal.snr_db[0], trials * design.samples_per_result * design.effort
            found = measure(spec.changed(signal=signal), design, snr_db, harness.results, samples)
            bound = rate_bound(signal, snr_db, observed_samples(design)) * signal.sample_rate**2
            rows[title] = {
                "error": found,
                "rate_over_bound": found.field_errors.get("rate_hz_per_s", 0) / bound,
            }
        used = count_resources(core.verilog, spec.name, "ice40up5k", route=False)
        return {"core": core.manifest, "points": rows, "used": [used]}


def counted_only(spec: Spec) -> dict[str, Any]:
    resolved, design = design_core(asked_spec(spec))
    verilog = to_verilog(resolved, design, "buffered sequencer")
    return {"used": [count_resources(verilog, spec.name, "ice40up5k", route=False)]}


def synchrophasor_core(spec: Spec) -> dict[str, Any]:
    """With the standard's tests on the Verilog."""
    with built(spec) as (core, harness, _):
        margins = conformance(core.spec, harness.interface, harness.results)
        return {
            "core": core.manifest,
            "errors": max(m.used for m in margins if m.unit != "ms"),
            "times": max(m.used for m in margins if m.unit == "ms"),
            "used": [count_resources(core.verilog, spec.name, "ice40up5k")],
        }

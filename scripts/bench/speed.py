"""Run from a checkout: builds cores for many rates, and rewrites docs/speed-figures.md."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from ...hdl.top.datapaths import size_of
from ...model.arrays import Ints
from ...model.core.accuracy import Engine, measure
from ...model.core.design import Results
from ...model.errors import CheckFailed
from ...model.files.atomic import write_file
from ...model.fixed.kernel import WORD_BITS
from ...model.kinds import design_core
from ...model.plan.cost import needed_clock_hz
from ...model.spec import AskedSpec
from ...model.store.built import BuiltCore
from ..hardware import checked_hardware
from ..jobs import Job, run_jobs
from ..report.rendering import TEMPLATES
from . import fast_specs
from .cores import built

KEPT = Path("build/bench-speed")
# The Verilog runs this many clocks for each level at each SNR, and gives at least so many results.
CLOCKS, MIN_RESULTS, MAX_RESULTS = 30_000_000, 200, 2000


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hertzforge").setLevel(logging.INFO)
    others = fast_specs.natural()
    others |= {f"random {n}": fast_specs.random_spec(n) for n in range(fast_specs.RANDOM_SPECS)}
    planned: dict[str, dict[Any, Job]] = {
        "routed": {
            n: Job(routed_core, (s,)) for n, s in fast_specs.routed(Path("examples")).items()
        },
        "others": {name: Job(stated_core, (spec,)) for name, spec in others.items()},
        "grid": {
            (rate, window): Job(sized_core, (fast_specs.grid_spec(rate, window),))
            for rate in fast_specs.RATES
            for window in fast_specs.WINDOWS
        },
    }
    results = iter(run_jobs([job for jobs in planned.values() for job in jobs.values()], KEPT))
    found = {title: {name: next(results) for name in jobs} for title, jobs in planned.items()}
    page = TEMPLATES.get_template("speed-figures.md").render(found=found, specs=fast_specs)
    write_file(Path("docs/speed-figures.md"), page)


def routed_core(spec: AskedSpec) -> dict[str, Any]:
    """Errors on the Verilog, at the worst SNR and 25 dB above it, beside a Hann FFT's."""
    with built(spec) as (core, harness, seconds):
        spec_, design, signal = core.spec, core.design, core.spec.signal
        each = core.manifest.cycles_per_result * (design.settling_results + 1)
        results = min(max(CLOCKS // each, MIN_RESULTS), MAX_RESULTS)
        samples = results * design.samples_per_result * design.effort * len(set(signal.level_dbfs))
        snrs = signal.snr_db[0], signal.clean_snr_db
        return _stated(core, seconds) | {
            "errors": [measure(spec_, design, snr, harness.results, samples) for snr in snrs],
            "hann": measure(spec_, design, snrs[0], _hann_fft(core), samples).over_bound,
        }


def _hann_fft(core: BuiltCore) -> Engine:
    """In floating point, on each result's whole window, with barycentric interpolation."""
    design, (low, high) = core.design, core.spec.signal.relative_band
    hop, size = design.samples_per_result, design.without_overlap().samples_per_result

    def engine(inputs: Ints) -> Results:
        samples = np.pad(inputs @ [1, 1j] if inputs.ndim > 1 else inputs, (size - hop, 0))
        windows = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
        spectra = np.abs(np.fft.fft(windows * np.sin(np.pi * np.arange(size) / size) ** 2))
        bins = np.arange(round(low * size), round(high * size) + 1)
        peak, rows = bins[spectra[:, bins].argmax(axis=1)], np.arange(len(spectra))
        below, centre, above = (spectra[rows, peak + step] for step in (-1, 0, 1))
        words = np.zeros((len(peak), 1 + len(design.fields)), np.int64)
        words[:, 0] = (
            (peak + 2 * (above - below) / (below + 2 * centre + above)) / size * 2**WORD_BITS
        )
        return Results(words, 0 * peak)

    return engine


def stated_core(spec: AskedSpec) -> dict[str, Any]:
    try:
        with built(spec) as (core, _, seconds):
            return _stated(core, seconds)
    except CheckFailed as failure:
        return {"failure": str(failure)}


def _stated(core: BuiltCore, seconds: float) -> dict[str, Any]:
    clock_hz = core.spec.input.clock_hz or needed_clock_hz(core.spec, core.manifest)
    return {"core": core.manifest, "build_s": seconds, "clock_hz": clock_hz}


def sized_core(spec: AskedSpec) -> dict[str, Any]:
    hardware = checked_hardware(*design_core(spec, size_of), may_pipeline=True, may_choose_dsp=True)
    error = measure(hardware.spec, hardware.design, spec.signal.snr_db[0], samples=8_000_000)
    device = hardware.smallest_device
    return {
        "datapath": hardware.datapath,
        "device": device,
        "used": hardware.estimates[device or fast_specs.ECP5],
        "over_bound": error.over_bound,
    }


if __name__ == "__main__":
    main()

"""The benchmark's jobs on hertzforge's own cores. Every error is measured on the Verilog."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...hdl.tools import scratch_folder
from ...model.arrays import Floats, rms
from ...model.core.accuracy import measure
from ...model.errors import CheckFailed
from ...model.signals.bounds import cramer_rao
from ...model.signals.converter import capture
from ...model.signals.seeds import Purpose, generator
from ...model.signals.tones import draw_tones
from ...model.spec import AskedToneSpec, Spec
from ...model.store.built import BuiltCore
from ...model.tone.design import ToneDesign
from ...synth.resources import count_resources
from ...verif.harness import Harness, compile_harness
from ..commands.build import build
from ..commands.run import run
from ..report.synthesis import synthesise

CLOCKS_PER_POINT = 40_000_000


@contextmanager
def built(spec: Spec) -> Iterator[tuple[BuiltCore, Harness, float]]:
    with scratch_folder() as folder:
        start = time.perf_counter()
        core = build(spec, folder, suggest=False)
        seconds = time.perf_counter() - start
        with compile_harness(core.verilog, core.spec, core.design) as harness:
            yield core, harness, seconds


def measured_core(spec: Spec, snrs: list[float], devices: list[str]) -> dict[str, Any]:
    """With no devices, iCE40 counts without routing."""
    try:
        with built(spec) as (core, harness, seconds):
            stated = core.manifest
            samples = CLOCKS_PER_POINT * stated.samples_per_result // stated.cycles_per_result
            errors = [
                measure(core.spec, core.design, snr, harness.results, samples) for snr in snrs
            ]
            used = [synthesise(core, device) for device in devices]
            return {
                "core": stated,
                "ramped": isinstance(core.design, ToneDesign) and core.design.decimator.skipped > 0,
                "build_s": seconds,
                "errors": [vars(error) | {"over_bound": error.over_bound} for error in errors],
                "used": used
                or [count_resources(core.verilog, spec.name, "ice40up5k", route=False)],
            }
    except CheckFailed as failure:
        return {"failure": str(failure)}


def guard_cases(spec: AskedToneSpec) -> list[tuple[str, float, float]]:
    """For each kind of input at 20 dB: the share flagged, and the share unflagged and wrong."""
    rng, count = generator(spec.seed, Purpose.MEASURING), 4000
    with built(spec) as (core, harness, _):
        length = core.design.samples_per_result
        tones = draw_tones(spec.signal.narrowed(snr_db=20), rng, count)

        def judged(waves: Floats, truth: Floats | float = np.inf) -> tuple[float, float]:
            results = harness.results(capture(spec, waves, rng).ravel())
            wrong = np.abs(results.hertz(1) - truth) > 5 * cramer_rao(20, length)
            return float(np.mean(results.flags != 0)), float(np.mean(wrong & (results.flags == 0)))

        def tone(**changes: float) -> tuple[float, float]:
            arrays: dict[str, Any] = {key: np.full(count, v) for key, v in changes.items()}
            changed = replace(tones, **arrays)
            return judged(changed.waveform(rng, length), changed.frequency)

        def worst(cases: Iterator[tuple[float, float]]) -> tuple[float, float]:
            return max(cases, key=lambda shares: (shares[1], -shares[0]))

        low, high = spec.signal.relative_band
        outside = (f for f in np.arange(0.0025, 0.5, 0.0025) if not low - 1e-9 <= f <= high + 1e-9)
        noise = (
            judged(rng.normal(0, sigma, (count, length))) for sigma in np.geomspace(0.01, 2, 20)
        )
        return [
            ("within the spec", *tone()),
            ("silence, or any DC", *judged(np.linspace(-1, 1, 4001)[:, None] * np.ones(length))),
            ("noise, at its worst level", *worst(noise)),
            ("a tone 12 dB too weak", *tone(amplitude=spec.signal.amplitudes[0] / 4)),
            ("a tone clipped by 3 dB", *tone(amplitude=2**0.5)),
            (
                "a tone at its worst level",
                *worst(tone(amplitude=a) for a in np.geomspace(0.1, 3, 40)),
            ),
            (
                "a tone at the worst place outside the band",
                *worst(tone(frequency=f) for f in outside),
            ),
        ]


def real_mains(spec: AskedToneSpec, recordings: list[Path]) -> dict[str, Any]:
    """Error and flagged share on each recording, and the worst error on steady tones."""
    with built(spec) as (core, harness, _):
        on_recordings = []
        for path in recordings:
            track = run(core.folder, path, engine="rtl")
            time_s, truth = np.loadtxt(path.with_suffix(".truth.csv"), delimiter=",", skiprows=1).T[
                :2
            ]
            expected = np.interp(track.time_s, time_s, truth)
            flagged = float(np.mean(track.flags != 0))
            on_recordings.append((rms(track.frequency_hz - expected), flagged, rms(50 - expected)))
        rng, signal, count = generator(spec.seed, Purpose.MEASURING), spec.signal, 1001
        tones = replace(
            draw_tones(signal, rng, count),
            frequency=np.linspace(*signal.relative_band, count),
            harmonics=0.05 * np.eye(4)[rng.integers(4, size=count)],
        )
        samples = capture(spec, tones.waveform(rng, core.design.samples_per_result), rng).ravel()
        steady = (
            np.abs(harness.results(samples).hertz(1) - tones.frequency).max() * signal.sample_rate
        )
        return {
            "summary": core.manifest.summary,
            "half_band_hz": (signal.band[1] - signal.band[0]) / 2,
            "recordings": on_recordings,
            "steady_hz": steady,
        }

"""The benchmark's jobs on carrier cores. Every core's error is measured on the Verilog."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...model.arrays import Complexes, Floats, rms
from ...model.carrier.resnet.shipped import load_shipped
from ...model.carrier.rivals import RIVALS
from ...model.recordings import Options, open_recording
from ...model.signals.carriers import Scene, at_the_input, phasor, unit_power
from ...model.signals.converter import digitise
from ...model.signals.seeds import Purpose, generator
from ...model.spec import Spec
from ...verif.harness import Harness
from ..report.synthesis import synthesise
from .cores import built
from .peers import ROUTED
from .spectral import spectral_figures

SNRS = (-10, 0, 10, 20)
LENGTH = 1024
REAL_FRAMES = 12
REAL_LEVEL = 10 ** (-18 / 20)
SHIFTS = (-0.18, -0.12, -0.06, 0.06, 0.12, 0.18)
# The burst has no truth file. These are from the recordings' manifest.
WIRELESS_MBUS = "fsk_wmbus_868.95M_1600k_a.cu8"
BURST, BURST_OFFSET = slice(13_100, 23_450), -0.00848361


def carrier_core(spec: Spec, trials: int, recordings: Path) -> dict[str, Any]:
    with built(spec) as (core, harness, _):
        rivals = {name: RIVALS[name] for name in ("Kay", "autocorrelation", "spectral")}
        if core.manifest.method == "spectral":
            rivals = {}
        if core.manifest.method == "resnet":
            rivals = {"its float model": load_shipped().estimate}
        errors, flagged = {name: [] for name in ("core", *rivals)}, []  # type: ignore[var-annotated]
        scatter: dict[str, float] = {}
        rng = generator(spec.seed, Purpose.MEASURING)
        for snr_db in SNRS:
            scene = replace(Scene(), snr_db=(snr_db, snr_db))
            samples, offsets, _ = zip(*scene.batches(rng, trials, LENGTH), strict=True)
            found, flags = _read(harness, at_the_input(spec.signal, rng, np.concatenate(samples)))
            estimates = {name: np.concatenate([*map(f, samples)]) for name, f in rivals.items()}
            for name, each in ({"core": found} | estimates).items():
                squares = (each - np.concatenate(offsets)) ** 2
                errors[name].append(squares.mean())
                standard_error = squares.std() / squares.mean() / np.sqrt(trials)
                scatter[name] = max(scatter.get(name, 0), 2 * standard_error)
            flagged.append(flags)
        is_spectral = core.manifest.method == "spectral"
        return {
            "spectral": spectral_figures(core, harness, recordings) if is_spectral else None,
            "core": core.manifest,
            "snrs": SNRS,
            "trials": trials,
            "errors": errors,
            "scatter": scatter,
            "flagged": flagged,
            "used": [synthesise(core, device) for device in ROUTED[is_spectral:]],
            "recordings": {name: _on_real(harness, *real) for name, *real in _captures(recordings)},
        }


def _read(harness: Harness, frames: Complexes) -> tuple[Floats, float]:
    results = harness.results(digitise(frames.ravel(), harness.spec.input.bits))
    return results.hertz(1), float(np.mean(results.flags != 0))


def _captures(folder: Path) -> Iterator[tuple[str, Any, Any]]:
    """Each one's frames, and their offsets in cycles per sample."""
    for path in [*sorted(folder.glob("*.sigmf-meta")), *folder.glob(WIRELESS_MBUS)]:
        recording = open_recording(path, Options(is_complex=True))
        wave = np.concatenate(list(recording.blocks()))[
            BURST if not recording.rate else slice(None)
        ]
        count = len(wave) // LENGTH
        chosen = np.unique(np.linspace(0, count - 1, REAL_FRAMES).astype(int))
        truth = np.full(len(chosen), BURST_OFFSET)
        if rate := recording.rate:
            track = np.loadtxt(path.with_suffix(".truth.csv"), delimiter=",", skiprows=1)
            truth = np.interp((chosen + 0.5) * LENGTH / rate, track[:, 0], track[:, 1]) / rate
        yield path.stem, wave[: count * LENGTH].reshape(count, LENGTH)[chosen], truth


def _on_real(harness: Harness, frames: Complexes, truth: Floats) -> tuple[float, float, float]:
    shifts = np.array([0, *SHIFTS])[:, None]
    moved = REAL_LEVEL * unit_power(frames) * phasor(shifts[..., None] * np.arange(LENGTH))
    found, flagged = _read(harness, moved)
    misses = found.reshape(len(shifts), -1) - truth - shifts
    return rms(misses[0]), rms(misses[1:]), flagged

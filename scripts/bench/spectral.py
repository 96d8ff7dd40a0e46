"""The benchmark's jobs on the spectral method. Every figure is from the Verilog."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...model.arrays import Complexes, Floats, rms
from ...model.carrier.challenges import challenge_carrier
from ...model.recordings import Options, open_recording
from ...model.signals.carriers import Scene, at_the_input, unit_power
from ...model.signals.converter import digitise
from ...model.signals.seeds import Purpose, generator
from ...model.spec import CarrierSignal, Spec
from ...model.store.built import BuiltCore
from ...verif.harness import Harness
from ..report.synthesis import synthesise
from .cores import built

SNRS = (-10, -5, 0, 5, 10, 20)
FRAME, FRAMES, NOISE_FRAMES, BURSTS = 1024, 1000, 1000, 1500
# The error aimed at for each kind, in cycles per sample. Eight times that is wrong.
TARGETS = dict.fromkeys(("bpsk", "4pam", "qpsk", "8psk", "pi4qpsk"), 3e-5)
TARGETS |= {"16qam": 5e-5, "2fsk": 1e-3, "gmsk": 1e-3}
WRONG_TARGETS = 8
REAL_LEVEL = 10 ** (-18 / 20)


def spectral_figures(core: BuiltCore, harness: Harness, recordings: Path) -> dict[str, Any]:
    rng, table = generator(core.spec.seed, Purpose.MEASURING), dict[str, list[Any]]()
    for modulation, target in TARGETS.items():
        for snr_db in SNRS:
            scene = replace(Scene(), modulations=(modulation,), snr_db=(snr_db, snr_db))
            misses, is_good = _misses(harness, scene, rng, FRAMES)
            point = {
                "rms": rms(misses[is_good]) if is_good.any() else None,
                "flagged": 1 - is_good.mean(),
                "wrong": np.mean(is_good & (np.abs(misses) > WRONG_TARGETS * target)),
            }
            table.setdefault(modulation, []).append(point)
    samples = NOISE_FRAMES * FRAME * core.design.effort
    return {
        "snrs": SNRS,
        "frames": FRAMES,
        "table": table,
        "challenges": challenge_carrier(core.spec, core.design, samples, harness.results),
        "real": {p.stem: _on_real(harness, p) for p in sorted(recordings.glob("*.sigmf-meta"))},
    }


def _misses(
    harness: Harness, scene: Scene, rng: np.random.Generator, count: int
) -> tuple[Floats, Any]:
    frames, offsets, _ = map(np.concatenate, zip(*scene.batches(rng, count, FRAME), strict=True))
    found, is_good = _read(harness, at_the_input(harness.spec.signal, rng, frames))
    return found - offsets, is_good


def _read(harness: Harness, frames: Complexes) -> tuple[Floats, Any]:
    results = harness.results(digitise(frames.ravel(), harness.spec.input.bits))
    return results.hertz(1), results.flags == 0


def line_fit(frames: Complexes) -> Floats:
    """Half the frequency of the strongest line of each frame's square, in floating point."""
    size = 256 * frames.shape[1]
    peaks = [np.abs(np.fft.fft(frame**2, size)).argmax() for frame in frames]
    return np.fft.fftfreq(size)[peaks] / 2


def _on_real(harness: Harness, path: Path) -> dict[str, Any]:
    wave = np.concatenate(list(open_recording(path, Options(is_complex=True)).blocks()))
    frames = (REAL_LEVEL * unit_power(wave))[: len(wave) // FRAME * FRAME].reshape(-1, FRAME)
    found, is_good = _read(harness, frames)
    misses = (found - line_fit(frames))[is_good]
    return {
        "frames": len(frames),
        "flagged": 1 - is_good.mean(),
        "rms": rms(misses),
        "worst": np.abs(misses).max(initial=0),
    }


def spectral_core(spec: Spec, device: str, has_bursts: bool = False) -> dict[str, Any]:
    with built(spec) as (core, harness, seconds):
        found = {"core": core.manifest, "used": synthesise(core, device), "build_s": seconds}
        if has_bursts:
            assert isinstance(core.spec.signal, CarrierSignal)
            scene = Scene.of(core.spec.signal.narrowed(snr_db=10))
            misses, is_good = _misses(
                harness, scene, generator(spec.seed, Purpose.MEASURING), BURSTS
            )
            is_near = np.abs(misses) * scene.samples_per_symbol[0] < 1e-3
            found |= {
                "bursts": BURSTS,
                "near": np.mean(is_good & is_near),
                "rms": rms(misses[is_good]),
            }
        return found

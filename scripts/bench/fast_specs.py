"""The specs of the benchmark's page on speed."""

from pathlib import Path
from typing import Any

import numpy as np

from ...model.spec import AskedSpec, load_spec, parse_spec
from .plan import changed

UP5K, ECP5 = "ice40up5k", "ecp5-25k"
RANDOM_SPECS = 6
RATES, WINDOWS = (1e5, 1e6, 1e7, 1e8), (64, 256, 1024, 8192)


def _spec(rate: float, band: tuple[float, float], samples: float | None, **keys: Any) -> AskedSpec:
    """Each further key goes in the section that has it."""
    homes = {
        "input": ("bits", "packets", "packets_per_second", "channels", "clock_hz"),
        "output": ("fields",),
        "goal": ("window_s", "rms_error_hz"),
        "core": ("device",),
    }
    table = {name: {k: keys.pop(k) for k in own if k in keys} for name, own in homes.items()}
    table["goal"] |= {"results_per_second": rate / samples} if samples else {}
    return parse_spec(table | {"signal": {"sample_rate": rate, "band": band, **keys}})


def routed(examples: Path) -> dict[str, AskedSpec]:
    fast: dict[str, Any] = {"clock_hz": 100e6, "device": ECP5}
    doppler, adc = (load_spec(examples / f"{name}.toml") for name in ("doppler", "fast_adc"))
    return {
        "real, 1250 samples, with `phase_rad`": _spec(
            100e6, (5e6, 40e6), 1250, harmonics_dbc=-60, fields=["phase_rad"], **fast
        ),
        "I/Q, 256 samples": _spec(
            100e6, (-35e6, 35e6), 256, complex=True, harmonics_dbc=-60, **fast
        ),
        "I/Q, a window of 512 every 64": _spec(
            1e6, (100e3, 450e3), 64, complex=True, snr_db=[0, 30], bits=16, window_s=512e-6, **fast
        ),
        "`fast_adc.toml`": changed(adc, input={"clock_hz": 100e6}, core={"device": ECP5}),
        "`fmcw.toml`": load_spec(examples / "fmcw.toml"),
        "`doppler.toml`": changed(doppler, input={"clock_hz": 2e6}, core={"device": UP5K}),
    }


def natural() -> dict[str, AskedSpec]:
    return {
        "a bat detector": _spec(384e3, (15e3, 120e3), 768, bits=16, clock_hz=12e6),
        "a sonar's echo": _spec(
            500e3, (180e3, 220e3), 1000, snr_db=[0, 30], fields=["amplitude"], clock_hz=24e6
        ),
        "a motor's four sensors": _spec(100e3, (500, 20e3), 2000, channels=4, clock_hz=24e6),
        "a quartz balance's ring-down": _spec(
            1e6,
            (50e3, 200e3),
            None,
            decay_s=[3e-4, 2e-3],
            window_s=1e-3,
            bits=14,
            packets=True,
            packets_per_second=200,
            clock_hz=24e6,
            snr_db=[20, 40],
        ),
        "an SDR's pilot tone": _spec(2.4e6, (-1e6, 1e6), 2400, complex=True, dc=0, clock_hz=48e6),
        "a laser anemometer's bursts": _spec(
            10e6,
            (0.5e6, 4e6),
            None,
            window_s=25.6e-6,
            packets=True,
            packets_per_second=2000,
            clock_hz=40e6,
        ),
        "a beam's tune, every 256 turns": _spec(
            1.5e6, (150e3, 600e3), 256, window_s=1024 / 1.5e6, clock_hz=75e6, bits=16
        ),
        "an NMR lock": _spec(
            20e6, (1.9e6, 2.1e6), 20_000, fields=["uncertainty_hz", "amplitude"], bits=14
        ),
        "a chirp in I/Q": _spec(
            5e6,
            (-2e6, 2e6),
            500,
            complex=True,
            drift_hz_per_s=5e7,
            snr_db=[15, 35],
            fields=["rate_hz_per_s"],
            clock_hz=100e6,
        ),
        "an IF in noise": _spec(40e6, (8e6, 12e6), 4000, snr_db=[-3, 20], clock_hz=80e6),
        "a laser's beat note": _spec(
            100e6,
            (4e6, 36e6),
            1000,
            snr_db=[20, 55],
            level_dbfs=[-20, -3],
            bits=14,
            fields=["phase_rad"],
        ),
        "a hopping carrier": _spec(61.44e6, (-25e6, 25e6), 4096, complex=True, fields=["snr_db"]),
    }


def random_spec(number: int) -> AskedSpec:
    """From 100 kS/s to 100 MS/s, real or I/Q, with up to 100 clocks a sample."""
    rng = np.random.default_rng(number)
    rate = float(f"{10 ** rng.uniform(5, 8):.2g}")
    clocks = int(min(10 ** rng.uniform(0, 2), 100e6 / rate))
    low, high = rng.uniform(0.02, 0.2), rng.uniform(0.25, 0.42)
    band = round(rate * low * (-1) ** number), round(rate * high)
    keys = {"complex": bool(number % 2), "snr_db": [int(rng.integers(3, 25)), 40]}
    return _spec(rate, band, round(10 ** rng.uniform(2.3, 3.8)), clock_hz=rate * clocks, **keys)


def grid_spec(rate: float, window: int) -> AskedSpec:
    """At 12 MHz for the slowest rate, 30 MHz for 1 MS/s, and 100 MHz above."""
    clock_hz = 12e6 if rate < 1e6 else 30e6 if rate < 1e7 else 100e6
    return _spec(rate, (0.05 * rate, 0.4 * rate), window, clock_hz=clock_hz)

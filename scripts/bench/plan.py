"""Everything that the benchmark measures, by section of its page."""

from pathlib import Path
from typing import Any

import numpy as np

from ...model.spec import AskedSpec, Spec, load_spec, parse_spec
from ..jobs import Job
from .carriers import carrier_core
from .cores import guard_cases, measured_core, real_mains
from .counter import beside_a_counter
from .moving import NMR, SWING, counted_only, moving_core, real_record, synchrophasor_core
from .peers import ROUTED, alkaid_mlp, maia_fft
from .promises import challenged_core
from .spectral import spectral_core

SEEDS = 8
RANDOM_SPECS = 10
OVERSAMPLING = (8, 16, 32, 64, 128, 256)
STREAM_SERIES = {
    "multibit, order 2": ("multibit", 2),
    "multibit, order 1": ("multibit", 1),
    "ternary, order 2": ("ternary", 2),
    "binary, order 2": ("binary", 2),
}


def changed(spec: Spec, seed: int = 0, **sections: dict[str, Any]) -> AskedSpec:
    table: dict[str, Any] = spec.table() | {"seed": seed}
    return parse_spec(table | {name: table.get(name, {}) | keys for name, keys in sections.items()})


def random_spec(number: int) -> Spec:
    """Narrow, octaves wide, near DC, near Nyquist and middling bands take turns."""
    rng = np.random.default_rng(number)

    def about(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    centre, top, slow, gap = (
        about(0.08, 0.4),
        about(0.1, 0.45),
        about(0.001, 0.02),
        about(0.003, 0.03),
    )
    spread = np.array([-0.5, 0.5])
    band = [
        centre + about(0.001, 0.04) * spread,
        [top / about(3, 30), top],
        slow * (1 + about(0.1, 1.2) * spread),
        [0.5 - gap - about(0.003, 0.1), 0.5 - gap],
        centre + about(0.04, 0.12) * spread,
    ][number % 5]
    samples = min(round(about(3, 100) / min(band[0], 0.5 - band[1])), 20_000)
    signal = {"sample_rate": 10_000, "band": [round(10_000 * float(edge), 1) for edge in band]}
    return parse_spec({"signal": signal, "goal": {"results_per_second": 10_000 / samples}})


def _plain(rate: float, band: list[float], per_second: float | None, **more: Any) -> Spec:
    fields = more.pop("fields", [])
    return parse_spec(
        {
            "signal": {"sample_rate": rate, "band": band, **more},
            "goal": {"results_per_second": per_second} if per_second else {},
            "output": {"fields": fields},
        }
    )


def _promised() -> dict[str, Spec]:
    bars = ["uncertainty_hz", "snr_db"]
    grid = _plain(6400, [48, 52], 25, snr_db=[70, 80], level_dbfs=[-8, -3], dc=0.002)
    return {
        "voice": _plain(8000, [300, 3400], 100),
        "audio, with fields": _plain(48_000, [80, 1200], None, fields=bars),
        "mains, with fields": _plain(400, [45, 55], 1, fields=bars),
        "1.5 cycles": _plain(8000, [150, 3000], 100),
        "from -8 dB": _plain(20_000, [1000, 8000], 20, snr_db=[-8, 20]),
        "hum at 0 dBc": _plain(20_000, [450, 4000], 20, interference_dbc=0),
        "harmonics at -12 dBc": _plain(44_100, [41, 1320], None, harmonics_dbc=-12),
        "two cycles from 70 dB": changed(grid, input={"bits": 16}),
    }


def _moving() -> dict[str, Job]:
    sweep = _plain(
        8000, [200, 2500], 10, snr_db=[20, 40], drift_hz_per_s=150, fields=["rate_hz_per_s"]
    )
    ring_down = _plain(20_000, [450, 4000], 20, snr_db=[20, 40], decay_s=[0.0125, 0.2])
    iq = _plain(512, [-153.6, 153.6], 1, snr_db=[0, 25], complex=True)
    around_zero = {"band": (-1, 1), "snr_db": (25, 25), "harmonics_dbc": -np.inf}
    return {
        "±150 Hz/s": Job(moving_core, (sweep, {"20 dB": {}})),
        "ring-down": Job(
            moving_core,
            (
                changed(ring_down, input={"packets": True}),
                {f"20 dB, {n} τ": {"decay_s": (0.05 / n,) * 2} for n in (0.25, 1, 4)},
            ),
        ),
        "I/Q in ±0.3": Job(
            moving_core,
            (
                iq,
                {
                    "0 dB": {},
                    "25 dB": {"snr_db": (25, 25)},
                    "25 dB, within a bin of zero": around_zero,
                },
            ),
        ),
    }


def sections(examples: Path, recordings: Path) -> dict[str, dict[str, Job]]:
    specs = {path.stem: load_spec(path) for path in sorted(examples.glob("*.toml"))}
    paper, fft, stream = (specs[name] for name in ("paper", "paper_fft", "sigma_delta"))
    speed = {"optimize": "speed"}

    def routed(spec: Spec, snrs: tuple[float, ...] = (20,)) -> Job:
        return Job(measured_core, (spec, list(snrs), [*ROUTED, "xc7a35t"]))

    def counted(spec: Spec, snrs: tuple[float, ...] = (20,)) -> Job:
        return Job(measured_core, (spec, list(snrs), []))

    three = (10, 20, 30)
    five = specs["carrier"]
    return {
        "carriers": {
            "resnet": Job(carrier_core, (specs["carrier_resnet"], 250, recordings / "iq")),
            "spectral": Job(carrier_core, (changed(five, core=speed), 1000, recordings / "iq")),
            "autocorr": Job(carrier_core, (specs["carrier_autocorr"], 10_000, recordings / "iq")),
        },
        "spectral": {
            "area": Job(spectral_core, (changed(five, input={"clock_hz": 12e6}), "ice40up5k")),
            "burst": Job(spectral_core, (specs["burst"], "ecp5-25k", True)),
        },
        "paper": {
            "MLP, area": routed(paper, three),
            "MLP, speed": routed(changed(paper, core=speed), three),
            "sigma-delta MLP": routed(stream, three),
            "FFT-16, area": routed(fft, three),
            "FFT-16, speed": routed(changed(fft, core=speed), three),
            "phase fit of 32, area": routed(specs["paper_phase"], three),
            "FFT-16, speed, DSP": routed(changed(fft, core=speed | {"dsp": True}), three),
            **{
                f"FFT-{size}, {keys['optimize']}": routed(
                    changed(fft, core={"frame": size, **keys}), three
                )
                for size in (64, 256)
                for keys in ({"optimize": "area"}, speed | {"frames": 8})
            },
        },
        "peers": {
            **{f"alkaid, {depth} deep": Job(alkaid_mlp, (paper, depth)) for depth in (1, 2)},
            **{f"maia-hdl FFT-{size}": Job(maia_fft, (size, 12, 12)) for size in (16, 64, 256)},
            "maia-hdl FFT-16, 8-bit twiddles": Job(maia_fft, (16, 12, 8)),
        },
        "counter": {
            "`paper.toml`": Job(beside_a_counter, (paper,)),
            "voice": Job(beside_a_counter, (_promised()["voice"],)),
            "`mains.toml`": Job(beside_a_counter, (specs["mains"],)),
            "from -8 dB": Job(beside_a_counter, (_promised()["from -8 dB"],)),
        },
        "seeds": {str(seed): counted(changed(paper, seed), three) for seed in range(SEEDS)},
        "frames": {
            combine: counted(changed(paper, core={"frames": 30, "combine": combine}), three)
            for combine in ("coherent", "mean")
        },
        "guard": {"paper": Job(guard_cases, (paper,))},
        "streams": {
            "-24 dBFS": counted(changed(stream, signal={"level_dbfs": -24})),
            "ternary input": counted(changed(stream, input={"format": "ternary"})),
            "comparator loop": counted(
                changed(stream, input={"format": "comparator", "clock_hz": 25_600})
            ),
            "FFT-16 behind a CIC": counted(changed(stream, core={"method": "fft", "hidden": None})),
        },
        **{
            title: {
                str(ratio): counted(
                    changed(
                        stream,
                        input={"oversampling": ratio, "modulator_order": order},
                        core={"weights": weights},
                    )
                )
                for ratio in OVERSAMPLING
            }
            for title, (weights, order) in STREAM_SERIES.items()
        },
        "moving": _moving(),
        "synchrophasors": {
            f"class {letter.upper()}, {phases}": Job(
                synchrophasor_core,
                (
                    changed(
                        specs["pmu"], goal={"standard": f"pmu-{letter}"}, input={"channels": count}
                    ),
                ),
            )
            for letter in "pm"
            for count, phases in ((1, "one phase"), (3, "three phases"))
        },
        "channels": {
            str(count): Job(
                counted_only, (changed(specs["vibrating_wire"], input={"channels": count}),)
            )
            for count in (1, 8)
        },
        "records": {
            name: Job(real_record, (record, file))
            for name, record, pattern in (("swing", SWING, "grid_swing*"), ("NMR", NMR, "nmr_fid*"))
            for file in recordings.glob(f"moving/{pattern}")
        },
        "examples": {
            f"`{name}.toml`": Job(challenged_core, (spec, "ecp5-25k" if "fast" in name else None))
            for name, spec in specs.items()
            if not (
                name.startswith(("paper", "fmcw")) or spec == stream or spec.signal.kind == "cfo"
            )
        },
        "promised": {name: Job(challenged_core, (spec,)) for name, spec in _promised().items()},
        "mains": {
            name: Job(real_mains, (spec, sorted(recordings.glob("tone/*.wav"))))
            for name, spec in (
                ("`mains.toml`", specs["mains"]),
                (
                    'the same, `combine = "mean"`',
                    changed(specs["mains"], core={"combine": "mean", "frame": 16}),
                ),
                ("`mains_fft.toml`", specs["mains_fft"]),
            )
        },
        "random": {
            f"random {number}": Job(challenged_core, (random_spec(number),))
            for number in range(RANDOM_SPECS)
        },
    }

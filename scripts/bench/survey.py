"""Builds seeded, plausible specs across all keys, and fails if too few build or any crashes."""

import logging
import sys
from collections import Counter
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ...hdl.tools import scratch_folder
from ...model.errors import BadInput, CheckFailed, rounded
from ...model.spec.values import FieldName, Modulation
from ..commands.build import build
from ..jobs import Job, run_jobs

KEPT = Path("build/survey")
SPECS, MIN_BUILT = 100, 0.85

Sections = dict[str, dict[str, Any]]


def plausible_spec(seed: int) -> Sections:
    """A result has 100 to 5000 samples, and at least four cycles of the band's lowest tone."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return rounded(low * (high / low) ** rng.random())

    def some(share: float, **keys: Any) -> dict[str, Any]:
        """Each key, by that chance."""
        return {key: value for key, value in keys.items() if rng.random() < share}

    def of(choices: tuple[Any, ...], most: int) -> list[Any]:
        return rng.choice(choices, rng.integers(1, most + 1), replace=False).tolist()

    rate, samples, worst = between(1e3, 1e6), between(100, 5000), int(rng.integers(5, 30))
    signal: dict[str, Any] = {"sample_rate": rate}
    signal |= some(0.5, snr_db=[worst, worst + 20], level_dbfs=[-int(rng.integers(20, 45)), -12])
    port = some(0.3, bits=of((10, 14, 16, 24), 1)[0], encoding="offset")
    port |= some(0.15, packets=True, channels=int(rng.integers(2, 5)))
    if rng.random() < 0.15:
        width, fastest = between(0.02, 0.25) * rate, between(3, 10)
        signal |= {"kind": "cfo", "band": [-width, width]}
        signal |= some(0.8, modulations=of(get_args(Modulation), 3))
        signal |= some(0.8, samples_per_symbol=[fastest, 1.5 * fastest])
        return {"signal": signal, "input": port, "core": some(0.2, method="autocorr")}

    low, seconds = between(4 / samples, 0.3), samples / rate
    signal["band"] = [rounded(rate * low), rounded(rate * min(low * between(1.2, 10), 0.45))]
    signal |= some(0.2, complex=True, harmonics_dbc=-int(rng.integers(25, 70)))
    signal |= some(0.1, interference_dbc=-10)
    goal = {"results_per_second": rounded(1 / seconds)}
    if rng.random() < 0.1:
        signal["decay_s"] = [rounded(seconds / 2), rounded(2 * seconds)]
    else:
        signal |= some(0.1, drift_hz_per_s=rounded(0.5 / seconds**2))
        goal |= some(0.15 * ("packets" not in port), window_s=rounded(3 * seconds))
    if not port and "complex" not in signal:
        port = some(0.3 * (rate < 5e4), format="bitstream")
    port |= some(0.3 * ("format" not in port), clock_hz=max(24e6, 100 * rate))
    output = some(0.5, fields=of(get_args(FieldName), 3))
    core = some(0.2 * ("decay_s" not in signal), method=of(("phase", "fft"), 1)[0])
    return {"signal": signal, "input": port, "goal": goal, "output": output, "core": core}


def outcome(spec: Sections) -> tuple[str, str]:
    """What came of it, and the summary or the message. `build` has built any suggestion."""
    with scratch_folder() as folder:
        try:
            return "built", build(spec, folder).manifest.summary
        except (BadInput, CheckFailed) as refusal:
            return "refused" if refusal.suggestion else "refused with no suggestion", str(refusal)
        except Exception as crash:
            return "crashed", repr(crash)


def main(count: int = SPECS) -> bool:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hertzforge.scripts.jobs").setLevel(logging.INFO)
    found = run_jobs([Job(outcome, (plausible_spec(seed),)) for seed in range(count)], KEPT)
    for seed, (kind, text) in enumerate(found):
        print(f"{seed}: {kind}: {text}")
    kinds = Counter(kind for kind, _ in found)
    print(", ".join(f"{number} {kind}" for kind, number in kinds.most_common()))
    return kinds["built"] >= MIN_BUILT * count and set(kinds) <= {"built", "refused"}


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))

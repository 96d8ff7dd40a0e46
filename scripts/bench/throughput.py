"""How fast each interface is, and how that scales. Commands are timed from start to exit."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from ...hdl.tools import run_tool, scratch_folder
from ...model.arrays import Ints
from ...model.spec import AskedSpec
from ..commands.build import build
from ..commands.run import run

SAMPLES = 1_000_000
DRIVER = Path(__file__).with_name("templates") / "driver.c"


def throughput(spec: AskedSpec) -> dict[str, Any]:
    """For the paper's core."""
    with scratch_folder() as folder:
        core, rate = build(spec, folder / "core"), spec.signal.sample_rate
        shutil.copy(DRIVER, core.folder)
        run_tool("cc", ["cc", "-O2", "driver.c", "paper_model.c", "-o", "../model"], core.folder)

        def command(*words: str) -> Callable[[], object]:
            program = Path(sys.executable).with_name("hertzforge")
            return lambda: subprocess.run(
                [program, *words], cwd=folder, check=True, capture_output=True
            )

        rows: dict[str, list[dict[str, float]]] = {}
        for count in (SAMPLES, 10 * SAMPLES):
            rng = np.random.default_rng(count)
            counts = (23_000 * np.cos(1.5 * np.arange(count)) + rng.normal(0, 1000, count)).astype(
                "<i2"
            )
            files = _write_each_kind(folder, counts, rate)
            replay = "run", "core", "--rate", f"{rate}", "-o", "out.csv"
            ways = {
                f"`run`, {file.suffix[1:]}": (command(*replay, file.name), file) for file in files
            }
            ways["`run --engine rtl`, wav"] = (
                command(*replay, files[0].name, "--engine", "rtl"),
                files[0],
            )
            ways["`run` from Python, an array"] = (
                partial(run, core.folder, counts, rate=rate),
                files[0],
            )
            ways["the C model"] = (
                lambda: run_tool("C", [folder / "model", "a.s16"], folder),
                files[0],
            )
            for name, (way, file) in ways.items():
                size = (folder / "a.s16" if "sigmf" in name else file).stat().st_size
                rows.setdefault(name, []).append({"seconds": _timed(way), "bytes": size})
        # A comment that no cache has seen makes the synthesis run afresh.
        (core.folder / "paper.v").write_text(f"{core.verilog}// {time.time()}\n", "utf-8")
        commands = "verify", "verify --formal", "synth"
        return {
            "samples": SAMPLES,
            "rows": rows,
            "commands": {name: _timed(command(*name.split(), "core")) for name in commands},
        }


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _write_each_kind(folder: Path, counts: Ints, rate: float) -> list[Path]:
    import pyarrow.csv

    for name in ("a.wav", "a.flac"):
        soundfile.write(folder / name, counts, int(rate))
    np.save(folder / "a.npy", counts)
    for name in ("a.s16", "a.sigmf-data"):
        counts.tofile(folder / name)
    (folder / "a.sigmf-meta").write_text(
        json.dumps({"global": {"core:datatype": "ri16_le"}}), "utf-8"
    )
    columns = {"time": np.arange(len(counts)) / rate, "volts": np.round(counts / 32768, 6)}
    pyarrow.csv.write_csv(pyarrow.table(columns), folder / "a.csv")
    return [folder / f"a.{kind}" for kind in ("wav", "flac", "npy", "s16", "sigmf-meta", "csv")]

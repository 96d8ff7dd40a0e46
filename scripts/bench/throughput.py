"""How fast the golden model and the Verilator harness run, and how that scales."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

from ...hdl.top.verilog import to_verilog
from ...model.arrays import Ints
from ...model.core.design import Replay
from ...model.kinds import design_core
from ...model.signals.converter import sample_range
from ...model.spec import AskedSpec
from ...verif.harness import compile_harness

BLOCK = 50_000
USUAL_SAMPLES = 1_000_000


def throughput(asked: AskedSpec) -> list[dict[str, Any]]:
    spec, design = design_core(asked)
    block = np.random.default_rng(0).integers(*sample_range(spec.input), BLOCK)
    rows = _timed("golden model", Replay(design).feed, block)
    for datapath in ("sequencer", "pipeline"):
        verilog = to_verilog(spec, design, datapath)
        with compile_harness(verilog, spec, design) as harness:
            with harness.session() as session:
                rows += _timed(f"Verilator, {datapath}", session.feed, harness.words(block))
    return rows


def _timed(engine: str, feed: Callable[[Ints], object], block: Ints) -> list[dict[str, Any]]:
    rows = []
    for samples in (USUAL_SAMPLES, 10 * USUAL_SAMPLES):
        tracemalloc.start()
        start = time.perf_counter()
        for _ in range(samples // BLOCK):
            feed(block)
        rate, peak = samples / (time.perf_counter() - start), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append({"engine": engine, "samples": samples, "per_second": rate, "peak_bytes": peak})
    return rows

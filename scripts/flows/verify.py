"""`verify`: a built core's Verilog, as it is now, against its golden model."""

import logging
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ...model.built import open_core
from ...verif.cosimulation import run_bench
from ...verif.equality import check_in_volume
from ...verif.harness import compile_harness
from ...verif.verilator import find_verilator

log = logging.getLogger(__name__)

VOLUME_SAMPLES = 1_000_000
# Only a comparator core with a fast clock and a slow loop gets fewer samples for this.
MOST_CLOCKS = 600_000_000


@dataclass(frozen=True)
class Verification:
    name: str
    samples: int
    """Samples in the long run at full rate."""
    scenarios: dict[str, int]
    """Results that matched, for each scenario."""
    tools: dict[str, str]


def verify(directory: str | PathLike[str]) -> Verification:
    """Simulate the core under Verilator. Raises `CheckFailed` at the first difference."""
    core = open_core(Path(directory))
    name, length = core.spec.name, core.design.samples_per_result
    if core.verilog_was_edited():
        log.info("%s was edited after the build; simulating it as it is", core.manifest.verilog)
    affordable = MOST_CLOCKS // core.manifest.cycles_per_result
    results = max(min(-(-VOLUME_SAMPLES // length), affordable), 3)
    log.info("%s: simulating %d samples at full rate", name, results * length)
    with compile_harness(core.verilog(), core.spec, length) as harness:
        check_in_volume(harness, core.design, results)
    log.info("%s: running the cocotb bench", name)
    scenarios = {"random and extreme input in volume": results} | run_bench(core)
    return Verification(name, results * length, scenarios, {"verilator": find_verilator().version})

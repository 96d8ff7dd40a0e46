"""Proofs of the rules of a core's ports, by Yosys's own SAT solver."""

import json
import logging
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..hdl.tools import run_tool, run_yosys, scratch_folder
from ..hdl.top.ports import ports_of
from ..model.checks.flags import ALL_FLAGS, FLAG_BITS
from ..model.errors import CheckFailed
from ..model.files.templates import templates_beside
from ..model.store.built import BuiltCore
from .harness import Harness
from .verilator import find_verilator

log = logging.getLogger(__name__)

RULES = {
    "input_port": "the input port's rules",
    "output_port": "the output port's rules",
    "one_result": "one result for each frame",
    "corrected_port": "the corrected stream's rules",
    "corrected_count": "one corrected frame for each result",
}
INDUCTION_STEPS = 4
WINDOW = 12
LEAD = 4

TOP = "hertzforge__rules"
READ = f"read_verilog core.v rules.v; prep -flatten -top {TOP}; setundef -zero -init -params"
# Whatever is cut may take any value, so a proof of the rest holds for the whole.
CUT = "cutpoint t:$mul t:$mem_v2; opt_clean"
PROGRAMS = "c:*_steps* c:*_jobs* c:*_counts* c:*_engine_control* c:*_kinds*"


@dataclass(frozen=True)
class Proof:
    rule: str
    kind: str
    """"induction", which holds for all time, or "bounded"."""
    clocks: int | None = None
    starts: tuple[int, ...] = ()
    """A bounded proof tries every input for `clocks`, from each of these clocks of one run."""

    def __str__(self) -> str:
        if self.kind == "induction":
            return "proved by induction"
        starts = ", ".join(map(str, self.starts))
        return f"bounded: every input for {self.clocks} clocks, from clocks {starts} of one run"


def prove(core: BuiltCore, harness: Harness) -> list[Proof]:
    stated, interface = core.manifest, harness.interface
    rules = templates_beside(__file__).get_template("rules.v")
    held = [rule for rule in RULES if interface.is_corrected or "corrected" not in rule]
    with scratch_folder() as folder:
        (folder / "core.v").write_text(core.verilog, "utf-8")
        (folder / "rules.v").write_text(
            rules.render(
                interface=interface,
                stated=stated,
                ports=ports_of(interface),
                FLAG_BITS=FLAG_BITS,
                ALL_FLAGS=ALL_FLAGS,
            ),
            "utf-8",
        )
        left = _not_inductive(folder, held)
        starts = _moments(core, harness) if left else []
        if left:
            log.info("%s: bounded proof of %s", stated.name, ", ".join(RULES[r] for r in left))
            _bounded(folder, left, starts)
    return [
        Proof(RULES[rule], "bounded", WINDOW, tuple(starts))
        if rule in left
        else Proof(RULES[rule], "induction")
        for rule in held
    ]


def _not_inductive(folder: Path, rules: Sequence[str]) -> list[str]:
    induction = f"-tempinduct -maxsteps {INDUCTION_STEPS} -set scripted 0"
    proofs = [f"tee -q -o {rule}.log sat {induction} -prove {rule} 0" for rule in rules]
    run_yosys("; ".join([READ, "opt -fast", CUT, *proofs]), folder)
    return [rule for rule in rules if "Induction step proven: SUCCESS!" not in _log(folder, rule)]


def _moments(core: BuiltCore, harness: Harness) -> list[int]:
    """Power-up; a frame's end; its result; the next result, which waits; a full core; and
    the first and the last corrected sample."""
    stated, interface = core.manifest, harness.interface
    shape = (interface.hop, *interface.input.shape)
    try:
        channels = harness.interface.input.channels
        trace = harness.trace(
            harness.words_in_turn([np.zeros(shape, np.int64)] * channels), channels
        )
    except CheckFailed as failure:
        raise CheckFailed(f"the proof of {RULES['one_result']} fails: {failure}") from None
    results = int(trace.result_clocks[0]) + stated.cycles_per_result // channels * np.arange(3)
    moments = [int(trace.input_clocks[-1]), *results.tolist()]
    moments += trace.corrected_clocks[:: max(interface.hop - 1, 1)].tolist()
    return sorted({0, *(max(moment - LEAD, 0) for moment in moments)})


def _bounded(folder: Path, rules: Sequence[str], starts: Sequence[int]) -> None:
    # A counterexample is believed only once it has been found again with every memory kept.
    for start in _refuted(folder, rules, starts, PROGRAMS):
        if _refuted(folder, rules, [start], "t:$mem_v2"):
            broken = [rule for rule in rules if re.search(rf"\\{rule} +1 ", _log(folder, start))]
            raise CheckFailed(
                f"the proof of {' and of '.join(RULES[rule] for rule in broken or rules)} fails: "
                f"there is a counterexample of at most {start + WINDOW} clocks"
            )


def _refuted(folder: Path, rules: Sequence[str], starts: Sequence[int], kept: str) -> list[int]:
    """The starts that lead to a broken rule, when all memories but those `kept` are cut."""
    claims = " ".join(f"-prove {rule} 0 -show {rule}" for rule in rules)
    pruning = "".join(f"delete -output w:{rule}; " for rule in RULES if rule not in rules)
    states = _states_at(folder, f"{pruning}opt_clean; memory_map {kept}", starts)
    script = ["read_json mapped.json", CUT, "techmap", "opt_expr -mux_bool", "opt_clean -purge"]
    for start, state in zip(starts, states, strict=True):
        script += [
            "setattr -unset init",
            f"setattr -set init {len(state)}'b{state} w:state",
            f"tee -q -o {start}.log sat -seq {WINDOW} -set scripted 0 {claims}",
        ]
    (folder / "bounded.ys").write_text("\n".join(script), "utf-8")
    run_yosys("script bounded.ys", folder)
    return [start for start in starts if "no model found: SUCCESS!" not in _log(folder, start)]


def _states_at(folder: Path, mapping: str, starts: Sequence[int]) -> list[str]:
    """Writes the design with all its flip-flops as one port, and finds that port's values."""
    tidying = "setundef -undriven -zero; opt -fast; opt_clean -purge; rename -enumerate"
    run_yosys(f"{READ}; {mapping}; {tidying}; write_json mapped.json", folder)
    design = json.loads((folder / "mapped.json").read_text("utf-8"))
    width = _expose_state(design["modules"][TOP])
    (folder / "mapped.json").write_text(json.dumps(design), "utf-8")
    run_yosys("read_json mapped.json; write_verilog -noattr mapped.v", folder)
    with scratch_folder() as build:
        shutil.copy(Path(__file__).with_name("snapshots.cpp"), build)
        verilog = (folder / "mapped.v").read_text("utf-8")
        simulator = find_verilator().compile(build, verilog, TOP, ["snapshots.cpp"])
        printed = run_tool("Verilator", [simulator, *map(str, starts)], build)
    return [f"{int(line, 16):0{width}b}" for line in printed.split()]


def _expose_state(module: dict[str, Any]) -> int:
    """The new port becomes the flip-flops' name, so their power-up values must move to it."""
    bits = [bit for cell in module["cells"].values() for bit in cell["connections"].get("Q", [])]
    ones = {
        bit
        for net in module["netnames"].values()
        for bit, value in zip(net["bits"], net["attributes"].pop("init", "")[::-1], strict=False)
        if value == "1"
    }
    power_up = "".join(str(int(bit in ones)) for bit in reversed(bits))
    module["ports"]["state"] = {"direction": "output", "bits": bits}
    module["netnames"]["state"] = {"hide_name": 0, "bits": bits, "attributes": {"init": power_up}}
    return len(bits)


def _log(folder: Path, name: str | int) -> str:
    return (folder / f"{name}.log").read_text("utf-8")

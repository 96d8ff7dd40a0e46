"""Icarus Verilog, whose four states show an X that Verilator would take for 0."""

import re
import shutil
from pathlib import Path

from ..hdl.tools import run_tool, scratch_folder
from ..model.errors import CheckFailed, ToolError
from ..model.store.built import BuiltCore
from .testbench import testbench_of


def icarus_version() -> str:
    if not (shutil.which("iverilog") and shutil.which("vvp")):
        raise ToolError("Icarus Verilog is needed, and iverilog is not on PATH: install it")
    match = re.search(r"version (\S+)", run_tool("Icarus", ["iverilog", "-V"], Path.cwd()))
    return match[1] if match else "of unknown version"


def compile_icarus(folder: Path, verilog: str, top: str) -> Path:
    (folder / "core.v").write_text("`timescale 1ns / 1ps\n" + verilog, "utf-8")
    run_tool("Icarus", ["iverilog", "-g2005", "-s", top, "-o", "core.vvp", "core.v"], folder)
    return folder / "core.vvp"


def run_testbench(core: BuiltCore) -> int:
    """Returns the count of results that matched."""
    testbench = testbench_of(core.spec, core.design, core.manifest)
    with scratch_folder() as folder:
        compiled = compile_icarus(folder, core.verilog + testbench, f"{core.spec.name}_tb")
        lines = run_tool("Icarus", ["vvp", "-n", compiled], folder, may_fail=True).splitlines()
    if "PASS" not in lines:
        told = lines[: lines.index("FAIL")] if "FAIL" in lines else lines
        raise CheckFailed(f"the testbench failed: {'; '.join(told[-2:])}")
    return sum(line.startswith("result") for line in lines)

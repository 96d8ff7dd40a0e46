"""Building the simulator that the cocotb bench runs in, and running it."""

import json
import os
import shutil
import sys
from pathlib import Path

import find_libpython
from cocotb_tools import config

from ...hdl.tools import run_tool, scratch_folder, telling_lines
from ...hdl.top.ports import ports_of
from ...model.errors import CheckFailed, ToolError
from ...model.store.built import BuiltCore
from ..icarus import compile_icarus
from ..verilator import find_verilator


def _under_verilator(core: BuiltCore, folder: Path) -> list[str | Path]:
    # Verilator's makefile cannot take a path with spaces, so everything is named from here.
    shutil.copy(config.share_dir / "lib" / "verilator" / "verilator.cpp", folder / "main.cpp")
    (folder / "libs").symlink_to(config.libs_dir)
    # With only the ports public, Verilator may optimise all that lies inside.
    public = (
        f'public_flat_rw -module "{core.spec.name}" -var "{port.name}"'
        for port in ports_of(core.design.interface)
    )
    (folder / "ports.vlt").write_text("\n".join(["`verilator_config", *public, ""]), "utf-8")
    link = f"-Wl,-rpath,{folder}/libs -Llibs -lcocotbvpi_verilator"
    arguments = ["--vpi", "ports.vlt", "-LDFLAGS", link, "main.cpp"]
    return [find_verilator().compile(folder, core.verilog, core.spec.name, arguments)]


def _under_icarus(core: BuiltCore, folder: Path) -> list[str | Path]:
    compiled = compile_icarus(folder, core.verilog, core.spec.name)
    return ["vvp", "-n", "-m", config.lib_name_path("vpi", "icarus"), compiled]


SIMULATORS = {"verilator": _under_verilator, "icarus": _under_icarus}
"""Each compiles a core in a folder, and gives the command that runs it."""


def run_bench(core: BuiltCore, simulator: str = "verilator") -> dict[str, int]:
    """The count of results checked in each scenario."""
    libpython = find_libpython.find_libpython()
    if libpython is None:
        raise ToolError("cocotb needs Python's shared library, libpython, and none is installed")
    env = os.environ | {
        "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "COCOTB_TOPLEVEL": core.spec.name,
        "COCOTB_TEST_MODULES": f"{__package__}.entry",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
        "PYTHONWARNINGS": "ignore",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "HERTZFORGE_BENCH_CORE": str(core.folder.resolve()),
    }
    with scratch_folder() as folder:
        printed = run_tool("cocotb", SIMULATORS[simulator](core, folder), folder, env)
        if not (folder / "outcome.json").exists():
            raise CheckFailed(f"the bench stopped early: {telling_lines(printed)}")
        outcome = json.loads((folder / "outcome.json").read_text("utf-8"))
    if outcome["failure"]:
        raise CheckFailed(outcome["failure"])
    return outcome["passed"]

"""Finding or installing Verilator, and compiling a core with it."""

import asyncio
import functools
import logging
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ..hdl.tools import run_tool
from ..model.errors import ToolError
from ..model.files.atomic import write_file
from ..model.files.cache import cache_folder

log = logging.getLogger(__name__)

OLDEST = "5.036"
NO_INSTALL = "HERTZFORGE_NO_INSTALL"


@dataclass(frozen=True)
class Verilator:
    program: str
    version: str
    own_tools: Path | None = None
    """The folder of the compiler and make that were installed with it."""

    def compile(self, folder: Path, verilog: str, top: str, arguments: Sequence[str]) -> Path:
        """Build a simulator of module `top`, as class Vtop, in the empty `folder`."""
        (folder / "core.v").write_text(verilog, "utf-8")
        command = [self.program, "--cc", "--exe", "--build", "-j", "0", "--prefix", "Vtop"]
        command += ["--top-module", top, "-Wno-fatal", "-Wno-lint", "--no-timing"]
        # One file of short functions compiles three times as fast as many files of long ones.
        command += ["--output-split", "0", "--output-split-cfuncs", "1000"]
        command += ["-Mdir", ".", "-o", "simulator", *arguments, "core.v"]
        run_tool("Verilator", command, folder, self._environment())
        return folder / "simulator"

    def _environment(self) -> dict[str, str]:
        env = {key: value for key, value in os.environ.items() if key != "MAKEFLAGS"}
        if self.own_tools is not None:
            # Last, because that folder also holds a Python.
            env["PATH"] = os.pathsep.join([*os.get_exec_path(), str(self.own_tools)])
            env.pop("VERILATOR_ROOT", None)
        # Most of a build is Verilator's own library, which is the same every time.
        if shutil.which("ccache", path=env.get("PATH")):
            env.setdefault("OBJCACHE", "ccache")
            env.setdefault("CCACHE_DIR", str(cache_folder() / "ccache"))
            env.setdefault("CCACHE_MAXSIZE", "200M")
        return env


@functools.cache
def find_verilator() -> Verilator:
    found = "none is on PATH"
    if program := shutil.which("verilator"):
        version = _version_of(program)
        if float(version) >= float(OLDEST):
            return Verilator(program, version)
        found = f"the one on PATH is {version}"
    prefix = cache_folder() / "verilator"
    record = prefix / "hertzforge-version.txt"
    with FileLock(prefix.with_suffix(".lock")):
        if not record.exists():
            if os.environ.get(NO_INSTALL, "0") not in ("", "0"):
                raise ToolError(
                    f"Verilator {OLDEST} or newer is needed and {found}. Install it, or unset "
                    f"{NO_INSTALL} to have it installed in {prefix}"
                )
            log.info(
                "Verilator %s or newer is needed and %s: installing conda-forge's, with its "
                "compiler (1.3 GB), in %s. %s=1 turns this off",
                *(OLDEST, found, prefix, NO_INSTALL),
            )
            write_file(record, asyncio.run(_install(prefix)))
    return Verilator(str(prefix / "bin" / "verilator"), record.read_text("utf-8"), prefix / "bin")


def _version_of(program: str) -> str:
    try:
        printed = run_tool("Verilator", [program, "--version"], Path.cwd())
    except ToolError:
        printed = ""
    match = re.search(r"Verilator (\d+\.\d+)", printed)
    return match[1] if match else "0"


async def _install(prefix: Path) -> str:
    import rattler

    shutil.rmtree(prefix, ignore_errors=True)
    downloads = cache_folder() / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"verilator >={OLDEST}", "ccache"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    except Exception as error:  # rattler's errors share no narrower base
        raise ToolError(
            f"Verilator could not be installed from conda-forge: {error}. "
            f"Put Verilator {OLDEST} or newer on PATH"
        ) from None
    shutil.rmtree(downloads, ignore_errors=True)
    return next(str(record.version) for record in records if record.name.normalized == "verilator")

"""From an instrument to a board's project, and for Lattice to its bitstream."""

from dataclasses import dataclass

from ..hdl.instrument.top import Instrument
from ..hdl.tools import run_yowasp, scratch_folder
from ..hdl.top.verilog import netlist_to_verilog
from ..model.errors import CheckFailed, ToolError
from .boards import Board, OnBoard
from .devices import DEVICES, Device
from .placement import exhausted, run_nextpnr

KEPT_SUFFIXES = (".pcf", ".lpf", ".xdc", ".tcl")


@dataclass(frozen=True)
class Family:
    device: Device
    constraints: str
    routed: str
    """nextpnr's option for the routed design."""
    packer: str
    suffix: str


FAMILIES = {
    "ice40": Family(DEVICES["ice40up5k"], "pcf", "--asc", "run_icepack", "bin"),
    "ecp5": Family(DEVICES["ecp5-25k"], "lpf", "--textcfg", "run_ecppack", "bit"),
}


def project_of(instrument: Instrument, board: Board, top: str) -> dict[str, str]:
    """The top level's Verilog, the core's, the constraints, and Vivado's script."""

    class Platform(board.platform):  # type: ignore[name-defined]
        # Amaranth would look for a Yosys of its own to write Verilog with.
        @property
        def file_templates(self) -> dict[str, str]:
            usual = super().file_templates.items()
            kept = {name: text for name, text in usual if name.endswith(KEPT_SUFFIXES)}
            return kept | {"{{name}}.v": "{{emit_rtlil()}}"}

    files = dict(Platform().prepare(OnBoard(instrument, board), top, emit_src=False).files)
    return files | {f"{top}.v": netlist_to_verilog(files[f"{top}.v"]) + "\n"}


def bitstream_of(
    project: dict[str, str], board: Board, top: str, dsp: bool
) -> tuple[str, bytes, float]:
    """Its name, its bytes, and the Fmax in MHz. It must fit, and meet the crystal's rate."""
    family = FAMILIES[board.family or ""]
    package, name = f"yowasp_nextpnr_{board.family}", f"{top}.{family.suffix}"
    sources = " ".join(file for file in project if file.endswith(".v"))
    with scratch_folder() as folder:
        for file, text in project.items():
            (folder / file).write_text(text, "utf-8")
        family.device.synthesise(f"read_verilog {sources}", top, dsp, "-json netlist.json", folder)
        options = [*board.part_options, f"--{family.constraints}", f"{top}.{family.constraints}"]
        try:
            placed = run_nextpnr(
                f"nextpnr_{board.family}",
                [*options, family.routed, "routed"],
                board.clock_hz / 1e6,
                folder,
            )
        except ToolError:
            if short := exhausted(folder):
                raise CheckFailed(
                    f"the instrument does not fit: it needs {', '.join(short)}"
                ) from None
            raise
        if placed.fmax_mhz * 1e6 < board.clock_hz:
            raise CheckFailed(
                f"the instrument misses timing: it reaches {placed.fmax_mhz:g} MHz, and the "
                f"board's clock is {board.clock_hz / 1e6:g} MHz"
            )
        run_yowasp(package, family.packer, ["routed", name], folder)
        return name, (folder / name).read_bytes(), placed.fmax_mhz

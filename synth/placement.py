"""Place and route by nextpnr, inside a wrapper that registers every port."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from amaranth import Cat, ClockSignal, Instance, Module, Signal
from amaranth.back import rtlil

from ..hdl.tools import run_yowasp
from .devices import Device, Router

WRAPPER = "hertzforge__wrapper"
# nextpnr times a DSP block's unregistered ports against this clock, and not against the core's.
UNTIMED = "$PACKER_GND_NET"


@dataclass(frozen=True)
class Placement:
    cells: dict[str, int]
    """Placed cells by nextpnr's names, the wrapper's included."""
    fmax_mhz: float
    has_untimed_paths: bool
    """nextpnr has no delay for the multiplier inside an iCE40 DSP block. That matters
    unless the block holds the registers on both sides of it.
    """


def wrapper(top: str, ports: dict[str, tuple[str, int]]) -> str:
    """A core has more ports than a small package has pins, and bare ports would go untimed.

    Inputs come from one shift register. Outputs are registered, then folded into another.
    """
    m, data_in, data_out = Module(), Signal(), Signal()
    wires = {name: Signal(width, name=name) for name, (_, width) in ports.items() if name != "aclk"}
    inputs, outputs = (
        Cat(wire for name, wire in wires.items() if ports[name][0] == way)
        for way in ("input", "output")
    )
    connections = {f"{ports[name][0][0]}_{name}": wire for name, wire in wires.items()}
    m.submodules.core = Instance(top, i_aclk=ClockSignal(), **connections)
    caught, folded = (Signal(len(outputs), reset_less=True) for _ in range(2))
    shifted = Signal(len(inputs), reset_less=True)
    m.d.sync += [
        shifted.eq(Cat(data_in, shifted)),
        caught.eq(outputs),
        folded.eq(caught ^ (folded << 1)),
    ]
    m.d.comb += [inputs.eq(shifted), data_out.eq(folded[-1])]
    return rtlil.convert(m, name=WRAPPER, ports=[data_in, data_out], emit_src=False)


def place_and_route(folder: Path, top: str, device: Device, router: Router, dsp: bool) -> Placement:
    """`folder` holds the core as core.v, and its netlist as core.json."""
    declared = json.loads((folder / "core.json").read_text("utf-8"))["modules"][top]["ports"]
    ports = {name: (port["direction"], len(port["bits"])) for name, port in declared.items()}
    (folder / "wrapper.il").write_text(wrapper(top, ports), "utf-8")
    reading = "read_verilog core.v; read_rtlil wrapper.il"
    device.synthesise(reading, WRAPPER, dsp, "-json netlist.json", folder)
    return run_nextpnr(router.program, router.options, router.target_mhz, folder)


def run_nextpnr(program: str, options: Sequence[str], target_mhz: float, folder: Path) -> Placement:
    """On netlist.json in `folder`."""
    options = [*options, "--json", "netlist.json", "--report", "report.json", "--seed", "1"]
    options += ["--freq", f"{target_mhz:g}", "--timing-allow-fail", "--log", "nextpnr.log"]
    run_yowasp(f"yowasp_{program}", f"run_{program}", options, folder)
    report = json.loads((folder / "report.json").read_text("utf-8"))
    clocks = {name: clock["achieved"] for name, clock in report["fmax"].items()}
    return Placement(
        cells={name: use["used"] for name, use in report["utilization"].items() if use["used"]},
        fmax_mhz=round(min(mhz for name, mhz in clocks.items() if UNTIMED not in name), 2),
        has_untimed_paths=_has_unregistered_dsp(folder),
    )


def _has_unregistered_dsp(folder: Path) -> bool:
    modules = json.loads((folder / "netlist.json").read_text("utf-8"))["modules"].values()
    cells = (cell for module in modules for cell in module.get("cells", {}).values())
    for settings in (cell["parameters"] for cell in cells if cell["type"] == "SB_MAC16"):
        a, b, bottom, top, inner = (
            int(settings[name], 2)
            for name in (
                "A_REG",
                "B_REG",
                "BOTOUTPUT_SELECT",
                "TOPOUTPUT_SELECT",
                "PIPELINE_16x16_MULT_REG1",
            )
        )
        if not (a and b and (inner or bottom == top == 1)):
            return True
    return False


def exhausted(folder: Path) -> list[str]:
    """What nextpnr's log says ran out."""
    log = folder / "nextpnr.log"
    uses = re.findall(
        r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", log.read_text("utf-8") if log.exists() else ""
    )
    return [f"{used} {name} of {there}" for name, used, there in uses if int(used) > int(there)]

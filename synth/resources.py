"""What a core's Verilog costs on a device, by Yosys."""

import json
import re
from dataclasses import dataclass

from ..hdl.tools import run_yosys, scratch_folder
from .devices import device_named


@dataclass(frozen=True)
class Resources:
    device: str
    lut: int
    ff: int
    carry: int
    lut_ram: int
    bram: int
    dsp: int
    cells: dict[str, int]
    """Every cell type by its own name, including those that no count above covers."""
    tools: dict[str, str]


def count_resources(verilog: str, top: str, device_name: str, dsp: bool = False) -> Resources:
    device = device_named(device_name)
    with scratch_folder() as folder:
        (folder / "core.v").write_text(verilog, "utf-8")
        synthesis = f"{device.synthesis} {device.dsp_options[dsp]} -top {top}"
        run_yosys(f"read_verilog core.v; {synthesis}; tee -q -o stat.json stat -json", folder)
        report = json.loads((folder / "stat.json").read_text("utf-8"))
    cells = {
        kind: count
        for kind, count in report["design"]["num_cells_by_type"].items()
        if kind != "$scopeinfo"
    }
    counts = dict.fromkeys(("lut", "ff", "carry", "lut_ram", "bram", "dsp"), 0)
    for kind, count in cells.items():
        for pattern, (resource, each) in device.cells.items():
            if re.fullmatch(pattern, kind):
                counts[resource] += count * each
    tools = {"yosys": report["creator"].split()[1]}
    return Resources(device_name, **counts, cells=cells, tools=tools)

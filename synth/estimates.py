"""What a core will take of each device, from its word-level netlist, in a second or two.

Yosys only tidies the netlist. Its adders, multiplexers and registers are then counted in bits, and
each device has a price for each kind of bit. The prices are a least-squares fit to placed cores,
and `tests/synth/test_estimates.py` holds them to synthesis.
"""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..hdl.lib.memories import tiling
from ..hdl.tools import run_yosys, scratch_folder
from ..model.store.built import Estimate
from .devices import DEVICES, Device

SCRIPT = (
    "read_verilog core.v; proc; opt -nodffe -nosdff; opt; wreduce; opt -full; wreduce; "
    "memory -nomap; opt_clean -purge; write_json core.json"
)
ADDERS = "$add", "$sub", "$neg"
COMPARATORS = "$lt", "$le", "$gt", "$ge"
GATES = "$and", "$or", "$xor", "$xnor"
TABLES = "$shiftx", "$shift", "$shr", "$sshr", "$shl", "$sshl"
# A synthesiser makes logic of a ROM of fewer bits than this.
MIN_BLOCK_ROM = 300

Cell = dict[str, Any]


class Memory(NamedTuple):
    width: int
    depth: int
    is_written: bool
    is_large: bool
    """Whether it is meant for a large RAM of one port."""


class Census(NamedTuple):
    bits: Counter[str]
    """Of each kind of logic."""
    memories: list[Memory]
    products: list[tuple[int, int]]
    """The bits of each one's operands."""


def estimate(verilog: str, dsp: bool) -> dict[str, Estimate]:
    found = census_of(verilog)
    return {name: _on(device, found, dsp) for name, device in DEVICES.items()}


def fits(used: Estimate, device: Device, margin: float = 1) -> bool:
    there = device.capacity | {"cells": device.capacity["lut"]}
    return all(count <= margin * there.get(resource, 0) for resource, count in used)


def census_of(verilog: str) -> Census:
    with scratch_folder() as folder:
        (folder / "core.v").write_text(verilog, "utf-8")
        run_yosys(SCRIPT, folder)
        [module] = json.loads((folder / "core.json").read_text("utf-8"))["modules"].values()
    cells, found = module["cells"], Census(Counter(), [], [])
    uses = Counter(bit for cell in cells.values() for bit in set(_nets(cell, "input")))
    logic = {
        b for cell in cells.values() if "Y" in cell["connections"] for b in _nets(cell, "output")
    }
    found.bits["port"] = sum(len(port["bits"]) for port in module["ports"].values())
    for name, cell in cells.items():
        kind, wires = cell["type"], cell["connections"]
        heard, given = set(_nets(cell, "input")), sum(b in uses for b in _nets(cell, "output"))
        if kind == "$mem_v2":
            width, depth, ports = (
                int(cell["parameters"][k], 2) for k in ("WIDTH", "SIZE", "WR_PORTS")
            )
            found.memories.append(Memory(width, depth, ports > 0, "single_port" in name))
        elif kind == "$mul":
            found.products.append((len(wires["A"]), len(wires["B"])))
        elif "Q" in wires:
            # A flip-flop shares the cell of the logic that feeds it alone.
            found.bits["lone"] += sum(
                not (b in logic and uses[b] == 1) for b in wires["D"] if b in uses
            )
        elif kind in ADDERS + COMPARATORS:
            found.bits["chain"] += 1
            found.bits["sum"] += len(wires["Y"]) if kind in ADDERS else len(heard) // 2
        elif kind in ("$mux", "$pmux"):
            found.bits["mux"] += given * len(wires["S"])
        elif kind in TABLES:
            found.bits["table"] += given * math.ceil(
                min(len(wires["A"]), 2 ** len(wires["B"])) / 16
            )
        elif kind in GATES:
            found.bits["gate"] += given
        elif kind != "$not":
            found.bits["test"] += len(heard)
    return found


def _nets(cell: Cell, direction: str) -> Iterator[int]:
    for port, bits in cell["connections"].items():
        if cell["port_directions"][port] == direction:
            yield from (bit for bit in bits if isinstance(bit, int))


def priced_bits(device: Device, found: Census, dsp: bool) -> tuple[Counter[str], Counter[str]]:
    """The bits that take cells, and the blocks that the rest takes."""
    bits, blocks = Counter(found.bits), Counter[str]()
    for width, depth, is_written, is_large in found.memories:
        if is_large and "spram" in device.capacity:
            blocks["spram"] += math.ceil(width / 16) * math.ceil(depth / 16384)
        elif width * depth < (device.min_block_bits if is_written else MIN_BLOCK_ROM):
            bits["ram" if is_written else "table"] += width * math.ceil(depth / 16)
        elif device.block_ram_widths:
            shapes = ((wide, (1 << 14) // (wide - wide // 9)) for wide in device.block_ram_widths)
            blocks["bram"] += min(math.ceil(width / w) * math.ceil(depth / d) for w, d in shapes)
        else:
            blocks["bram"] += tiling(width, depth, is_written)[0]
    for sizes in found.products:
        pairs = zip(sorted(sizes), device.multiplier_bits, strict=True)
        for parts in itertools.product(*itertools.starmap(_pieces, pairs)):
            if dsp and min(parts) > 1 and sum(parts) >= device.min_product_bits:
                blocks["dsp"] += 1
            else:
                bits["sum"] += 2 * math.prod(parts)
    return bits, blocks


def _pieces(bits: int, most: int) -> list[int]:
    whole, rest = divmod(bits, most)
    return [most] * whole + [rest] * bool(rest)


def _on(device: Device, found: Census, dsp: bool) -> Estimate:
    bits, blocks = priced_bits(device, found, dsp)
    cells = sum(device.prices.get(kind, 0) * count for kind, count in bits.items())
    return Estimate(cells=round(cells), **blocks)

"""A core's Verilog as an Amaranth module, by way of Yosys's netlist of it."""

import json
import operator
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from ...model.errors import BadInput
from ..tools import run_yosys, scratch_folder

SCRIPT = (
    "read_verilog core.v; hierarchy -top {top}; proc -norom; flatten; pmuxtree; memory_collect; "
    "setundef -zero -undriven -params; opt_clean; write_json core.json"
)
# Each takes its operands with the signs that Verilog gives them.
CELLS: dict[str, Callable[..., Value]] = {
    **{
        f"${n}": getattr(operator, n)
        for n in ["add", "sub", "mul", "neg", "pos", "eq", "ne", "lt", "le", "gt", "ge", "xor"]
    },
    "$and": operator.and_,
    "$or": operator.or_,
    "$not": operator.invert,
    "$logic_not": lambda a: ~a.any(),
    "$logic_and": lambda a, b: a.any() & b.any(),
    "$logic_or": lambda a, b: a.any() | b.any(),
    "$reduce_or": Value.any,
    "$reduce_bool": Value.any,
    "$reduce_and": Value.all,
    "$reduce_xor": Value.xor,
    "$shl": operator.lshift,
    "$sshl": operator.lshift,
    "$shr": lambda a, b: a.as_unsigned() >> b,
    "$sshr": operator.rshift,
    "$shiftx": lambda a, b: a.as_unsigned() >> b.as_unsigned(),
    "$mux": lambda a, b, s: Mux(s, b, a),
}
WIDENED = "$not", "$shr"

Bits = list[int | str]


def from_verilog(verilog: str, top: str, ports: Mapping[str, Value]) -> Module:
    """All its flip-flops are in the `sync` domain, whatever is given for its clock."""
    with scratch_folder() as folder:
        (folder / "core.v").write_text(verilog, "utf-8")
        run_yosys(SCRIPT.format(top=top), folder)
        netlist = json.loads((folder / "core.json").read_text("utf-8"))["modules"][top]
    return _Importer(netlist, ports).m


class _Importer:
    def __init__(self, netlist: dict[str, Any], ports: Mapping[str, Value]) -> None:
        self.m = m = Module()
        self._bits: dict[int | str, tuple[Value, int]] = {n: (Const(int(n), 1), 0) for n in "01"}
        ones = {
            bit
            for net in netlist["netnames"].values()
            for bit, value in zip(
                net["bits"], net["attributes"].get("init", "")[::-1], strict=False
            )
            if value == "1"
        }
        for name, port in netlist["ports"].items():
            if port["direction"] == "input":
                self._drives(Value.cast(ports[name]) | Const(0, len(port["bits"])), port["bits"])
        cells, outputs = list(netlist["cells"].values()), []
        for cell in cells:
            wires = cell["connections"]
            bits = wires.get("Y") or wires.get("Q") or wires.get("RD_DATA") or []
            init = sum(1 << n for n, bit in enumerate(bits) if bit in ones and "Q" in wires)
            outputs.append(self._drives(Signal(len(bits), init=init, reset_less=True), bits))
        for cell, output in zip(cells, outputs, strict=True):
            if cell["type"] == "$dff":
                m.d.sync += output.eq(self._value(cell["connections"]["D"]))
            elif cell["type"] == "$mem_v2":
                self._memory(cell, output)
            else:
                # In a module of its own, it is simulated only when its operands change.
                m.submodules += (own := Module())
                own.d.comb += output.eq(self._logic(cell, len(output)))
        for name, port in netlist["ports"].items():
            if port["direction"] == "output":
                m.d.comb += ports[name].eq(self._value(port["bits"]))

    def _drives(self, value: Value, bits: Bits) -> Value:
        self._bits |= {bit: (value, n) for n, bit in enumerate(bits)}
        return value

    def _value(self, bits: Bits) -> Value:
        places = enumerate(self._bits.get(bit, self._bits["0"]) for bit in bits)
        runs = [list(run) for _, run in groupby(places, lambda p: (id(p[1][0]), p[1][1] - p[0]))]
        return Cat(run[0][1][0][run[0][1][1] :][: len(run)] for run in runs)

    def _logic(self, cell: dict[str, Any], width: int) -> Value:
        kind, wires, operands = cell["type"], cell["connections"], []
        if kind not in CELLS:
            raise BadInput(
                f"the Verilog has a {kind} cell, which Amaranth's simulator cannot be given"
            )
        for name in (one for one in "ABS" if one in wires):
            value = self._value(wires[name])
            is_signed = int(cell["parameters"].get(f"{name}_SIGNED", "0"), 2)
            value = value.as_signed() if is_signed else value
            operands.append(value | Const(0, width) if kind in WIDENED and name == "A" else value)
        if kind in WIDENED:
            operands[0] = operands[0][: max(width, len(wires["A"]))]
        return CELLS[kind](*operands)

    def _memory(self, cell: dict[str, Any], output: Value) -> None:
        wires, settings = cell["connections"], cell["parameters"]
        width, depth, bits = (int(settings[name], 2) for name in ("WIDTH", "SIZE", "ABITS"))
        contents = int(settings["INIT"].replace("x", "0"), 2)
        words = [contents >> n * width & (1 << width) - 1 for n in range(depth)]
        self.m.submodules += (memory := Memory(shape=width, depth=depth, init=words))
        for n in range(int(settings["RD_PORTS"], 2)):
            read = memory.read_port(domain="comb")
            self.m.d.comb += read.addr.eq(self._value(wires["RD_ADDR"][n * bits :][:bits]))
            self.m.d.comb += output.word_select(n, width).eq(read.data)
        for n in range(int(settings["WR_PORTS"], 2)):
            write = memory.write_port(granularity=1)
            for port, name in ((write.addr, "ADDR"), (write.data, "DATA"), (write.en, "EN")):
                size = bits if name == "ADDR" else width
                self.m.d.comb += port.eq(self._value(wires[f"WR_{name}"][n * size :][:size]))

"""The ports of a core, for its Verilog and for everything that describes or drives it."""

from typing import NamedTuple

from ...model.core.design import WORD_BITS
from ...model.spec import Spec


class Port(NamedTuple):
    name: str
    is_input: bool
    width: int
    meaning: str

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def ports_of(spec: Spec) -> list[Port]:
    inputs = [
        Port("s_axis_tdata", True, spec.input_width, _sample(spec)),
        Port("s_axis_tvalid", True, 1, "a sample is on offer"),
        Port("s_axis_tready", False, 1, "the core takes it"),
        *[Port("s_axis_tlast", True, 1, "it ends a packet")] * spec.input.packets,
    ]
    if spec.input.format == "comparator":
        inputs = [
            Port("sense", True, 1, "1 when the input is above the capacitor; asynchronous"),
            Port("feedback", False, 1, "to the resistor"),
        ]
    return [
        Port("aclk", True, 1, "clock"),
        Port("aresetn", True, 1, "synchronous reset, active low; one clock is enough"),
        *inputs,
        Port("m_axis_tdata", False, WORD_BITS, "signed: frequency / sample rate * 2**32"),
        Port("m_axis_tuser", False, 8, "flags: use a result only if this is 0"),
        Port("m_axis_tlast", False, 1, "always 1"),
        Port("m_axis_tvalid", False, 1, "a result is on offer"),
        Port("m_axis_tready", True, 1, "it is taken"),
    ]


def _sample(spec: Spec) -> str:
    port = spec.input
    if port.is_stream:
        return "bit 0: 1 is +1, 0 is -1" if port.used_bits == 1 else "bits 1:0: -1, 0 or +1"
    code = "offset binary" if port.encoding == "offset" else "two's complement"
    low = f"bits {port.bits - 1}:0"
    if spec.signal.is_complex:
        return f"I in {low}, Q in {port.width + port.bits - 1}:{port.width}, {code}"
    return f"{low}, {code}"


def vivado_attributes(port: Port, spec: Spec) -> dict[str, str]:
    """From these, Vivado's block designs infer the buses and which clock they are on."""
    info, parameter = "X_INTERFACE_INFO", "X_INTERFACE_PARAMETER"
    if port.name == "aclk":
        buses = "m_axis" if spec.input.format == "comparator" else "s_axis:m_axis"
        return {
            info: "xilinx.com:signal:clock:1.0 aclk CLK",
            parameter: f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET aresetn",
        }
    if port.name == "aresetn":
        return {info: "xilinx.com:signal:reset:1.0 aresetn RST", parameter: "POLARITY ACTIVE_LOW"}
    bus, _, signal = port.name.rpartition("_")
    return {info: f"xilinx.com:interface:axis:1.0 {bus} {signal.upper()}"} if bus else {}

"""The ports of a core, for its Verilog and for everything that describes or drives it."""

from typing import NamedTuple

from ...model.checks.flags import FLAG_BITS, Flag
from ...model.core.interface import InputLayout, Interface
from ...model.fixed.kernel import WORD_BITS


class Port(NamedTuple):
    name: str
    is_input: bool
    width: int
    meaning: str

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def ports_of(interface: Interface) -> list[Port]:
    layout = interface.input
    channel_bits = layout.channel_bits
    inputs = [
        Port("s_axis_tdata", True, layout.width, _sample(layout)),
        Port("s_axis_tvalid", True, 1, "a sample is on offer"),
        Port("s_axis_tready", False, 1, "the core takes it"),
        Port("s_axis_tlast", True, int(layout.packets), "it ends a packet"),
        Port("s_axis_tid", True, channel_bits, "its channel, from 0"),
    ]
    if layout.loop_clocks:
        inputs = [
            Port("sense", True, 1, "1 when the input is above the capacitor; asynchronous"),
            Port("feedback", False, 1, "to the resistor"),
        ]
    ports = [
        Port("aclk", True, 1, "clock"),
        Port("aresetn", True, 1, "synchronous reset, active low; one clock is enough"),
        *inputs,
        Port("m_axis_tdata", False, interface.result_width, _result(interface)),
        Port("m_axis_tuser", False, FLAG_BITS, "flags: use a result only if this is 0"),
        Port("m_axis_tid", False, channel_bits, "the result's channel"),
        Port("m_axis_tlast", False, 1, "always 1"),
        Port("m_axis_tvalid", False, 1, "a result is on offer"),
        Port("m_axis_tready", True, 1, "it is taken"),
    ]
    if interface.is_corrected:
        ports += [
            Port("m_iq_axis_tdata", False, layout.width, "a sample, turned back by its result"),
            Port("m_iq_axis_tuser", False, FLAG_BITS, "that result's flags"),
            Port("m_iq_axis_tlast", False, 1, "it is that result's last sample"),
            Port("m_iq_axis_tvalid", False, 1, "a sample is on offer"),
            Port("m_iq_axis_tready", True, 1, "it is taken"),
        ]
    return [port for port in ports if port.width]


def flags_of(interface: Interface, method: str) -> dict[int, str]:
    """When each bit of `m_axis_tuser` is set. The others never are."""
    layout, settling = interface.input, interface.settling_results
    meanings = {
        Flag.NO_SIGNAL: "there is no signal within the spec"
        + ", or the packet was short" * layout.packets,
        Flag.OUT_OF_BAND: "the signal is out of band",
        Flag.CLIPPED: "the input is clipped",
        Flag.SETTLING: f"the core is settling: the first {settling} after reset" * bool(settling),
        Flag.LOST: "earlier results were lost while the output was stalled"
        * bool(layout.loop_clocks),
        Flag.COARSE: "no line or pair of tones confirmed it, so it is only a coarse estimate"
        * (method == "spectral"),
    }
    return {flag.place: meaning for flag, meaning in meanings.items() if meaning}


def _result(interface: Interface) -> str:
    frequency = f"signed: the frequency, in units of the sample rate over 2^{WORD_BITS}"
    others = ", ".join(field.name for field in interface.fields[1:])
    return f"{frequency}; above it a word each for {others}" if others else frequency


def _sample(layout: InputLayout) -> str:
    if layout.format != "pcm":
        return "bit 0: 1 is +1, 0 is -1" if layout.bits == 1 else "bits 1:0: -1, 0 or +1"
    code = "offset binary" if layout.encoding == "offset" else "two's complement"
    low, lane = f"bits {layout.bits - 1}:0", layout.lane_width
    if layout.is_complex:
        return f"I in {low}, Q in {lane + layout.bits - 1}:{lane}, {code}"
    return f"{low}, {code}"


def vivado_attributes(port: Port, interface: Interface) -> dict[str, str]:
    """From these, Vivado's block designs infer the buses and which clock they are on."""
    info, parameter = "X_INTERFACE_INFO", "X_INTERFACE_PARAMETER"
    if port.name == "aclk":
        names = (each.name for each in ports_of(interface) if each.name.endswith("_tvalid"))
        buses = ":".join(name.removesuffix("_tvalid") for name in names)
        return {
            info: "xilinx.com:signal:clock:1.0 aclk CLK",
            parameter: f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET aresetn",
        }
    if port.name == "aresetn":
        return {info: "xilinx.com:signal:reset:1.0 aresetn RST", parameter: "POLARITY ACTIVE_LOW"}
    bus, _, signal = port.name.rpartition("_")
    return {info: f"xilinx.com:interface:axis:1.0 {bus} {signal.upper()}"} if bus else {}

"""A built core, for use in an Amaranth design."""

from os import PathLike
from pathlib import Path

from amaranth import ClockSignal, Instance, Module, ResetSignal, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..model.checks.flags import FLAG_BITS, FLAGS_FIELD
from ..model.fixed.kernel import WORD_BITS
from ..model.store.built import BuiltCore, open_core
from .top.netlist import from_verilog
from .top.ports import ports_of


class BuiltComponent(wiring.Component):
    """The core in the `sync` domain, with streams `i` and `o`.

    A result has `word` for the frequency, each other field by its name, and `flags`.
    With packets it also has `last`. With channels it has `channel` beside `i`, and in each result.
    With `corrected` it has a stream of that name, of `data`, `last` and `flags`.
    A comparator core has `sense` and `feedback` in place of `i`.
    A platform gets the directory's own Verilog. With no platform, as in Amaranth's simulator, it
    is Yosys's netlist of that Verilog.
    """

    def __init__(self, core: BuiltCore | str | PathLike[str]) -> None:
        self.core = core if isinstance(core, BuiltCore) else open_core(Path(core))
        self._interface = interface = self.core.design.interface
        inputs = {"i": In(stream.Signature(interface.input.width))}
        if interface.input.packets:
            inputs["last"] = In(1)
        channel = {"channel": interface.input.channel_bits} if interface.input.channels > 1 else {}
        inputs |= {name: In(bits) for name, bits in channel.items()}
        if interface.input.loop_clocks:
            inputs = {"sense": In(1), "feedback": Out(1)}
        names = [
            "word",
            *("flags_word" if f.name == FLAGS_FIELD else f.name for f in interface.fields[1:]),
        ]
        result = data.StructLayout(
            dict.fromkeys(names, signed(WORD_BITS)) | {"flags": FLAG_BITS} | channel
        )
        outputs = {"o": Out(stream.Signature(result))}
        if interface.is_corrected:
            sample = {"data": interface.input.width, "last": 1, "flags": FLAG_BITS}
            outputs["corrected"] = Out(stream.Signature(data.StructLayout(sample)))
        super().__init__(inputs | outputs)

    def elaborate(self, platform: Platform | None) -> Module:
        m, built, wires = Module(), self.core, self._wires()
        ports = ports_of(self._interface)
        if platform is not None:
            platform.add_file(built.manifest.verilog, built.verilog)
            joined = (("i" if p.is_input else "o", p.name, wires[p.name]) for p in ports)
            m.submodules.core = Instance(built.spec.name, *joined)
            return m
        m.submodules.core = from_verilog(built.verilog, built.spec.name, wires)
        return m

    def _wires(self) -> dict[str, Value]:
        """For each of the Verilog's ports."""
        wires = {
            "aclk": ClockSignal(),
            "aresetn": ~ResetSignal(allow_reset_less=True),
            "m_axis_tdata": self.o.payload.as_value()[: self._interface.result_width],
            "m_axis_tuser": self.o.payload.flags,
            "m_axis_tlast": Signal(),
            "m_axis_tvalid": self.o.valid,
            "m_axis_tready": self.o.ready,
        }
        if self._interface.input.loop_clocks:
            return wires | {"sense": self.sense, "feedback": self.feedback}
        if self._interface.is_corrected:
            given = self.corrected.payload
            parts = {"data": given.data, "user": given.flags, "last": given.last}
            parts |= {"valid": self.corrected.valid, "ready": self.corrected.ready}
            wires |= {f"m_iq_axis_t{name}": wire for name, wire in parts.items()}
        if self._interface.input.channels > 1:
            wires |= {"s_axis_tid": self.channel, "m_axis_tid": self.o.payload.channel}
        if self._interface.input.packets:
            wires["s_axis_tlast"] = self.last
        wires |= {"s_axis_tdata": self.i.payload, "s_axis_tvalid": self.i.valid}
        return wires | {"s_axis_tready": self.i.ready}

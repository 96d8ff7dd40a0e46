"""A built core, for use in an Amaranth design."""

from os import PathLike
from pathlib import Path

from amaranth import ClockSignal, Instance, Module, ResetSignal, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..model.core.design import WORD_BITS
from ..model.core.flags import FLAG_BITS
from ..model.store.built import BuiltCore, open_core
from .top.core import Core
from .top.ports import ports_of


class BuiltComponent(wiring.Component):
    """The core in the `sync` domain, with streams `i` and `o`.

    With packets it also has `last`. A comparator core has `sense` and `feedback` in place of `i`.
    A platform gets the directory's own Verilog. Amaranth's simulator cannot run that, so with no
    platform the logic is made again from the design.
    """

    def __init__(self, core: BuiltCore | str | PathLike[str]) -> None:
        self.core = core if isinstance(core, BuiltCore) else open_core(Path(core))
        port = self.core.spec.input
        inputs = {"i": In(stream.Signature(self.core.spec.input_width))}
        if port.packets:
            inputs["last"] = In(1)
        if port.format == "comparator":
            inputs = {"sense": In(1), "feedback": Out(1)}
        super().__init__(
            inputs
            | {
                "o": Out(
                    stream.Signature(
                        data.StructLayout({"word": signed(WORD_BITS), "flags": FLAG_BITS})
                    )
                )
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, built, wires = Module(), self.core, self._wires()
        ports = ports_of(built.spec)
        if platform is not None:
            platform.add_file(built.manifest.verilog, built.verilog)
            joined = (("i" if p.is_input else "o", p.name, wires[p.name]) for p in ports)
            m.submodules.core = Instance(built.spec.name, *joined)
            return m
        m.submodules.core = core = Core(built.spec, built.design, built.manifest.datapath, False)
        for port in ports:
            inner, outer = getattr(core, port.name), wires[port.name]
            m.d.comb += inner.eq(outer) if port.is_input else outer.eq(inner)
        return m

    def _wires(self) -> dict[str, Value]:
        """For each of the Verilog's ports."""
        wires = {
            "aclk": ClockSignal(),
            "aresetn": ~ResetSignal(allow_reset_less=True),
            "m_axis_tdata": self.o.payload.word,
            "m_axis_tuser": self.o.payload.flags,
            "m_axis_tlast": Signal(),
            "m_axis_tvalid": self.o.valid,
            "m_axis_tready": self.o.ready,
        }
        if self.core.spec.input.format == "comparator":
            return wires | {"sense": self.sense, "feedback": self.feedback}
        if self.core.spec.input.packets:
            wires["s_axis_tlast"] = self.last
        wires |= {"s_axis_tdata": self.i.payload, "s_axis_tvalid": self.i.valid}
        return wires | {"s_axis_tready": self.i.ready}

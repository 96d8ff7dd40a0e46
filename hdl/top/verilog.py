"""A Design as one self-contained Verilog-2005 module."""

import json
import re
import textwrap

from amaranth.back import rtlil

from ...model.core.design import Design
from ...model.files.templates import templates_beside
from ...model.fixed.kernel import WORD_BITS
from ...model.spec import ResolvedSpec
from ...model.store.built import Datapath, Timing
from ..tools import run_yosys, scratch_folder
from .datapaths import Datapaths, datapaths_of
from .ports import flags_of, ports_of

HEADER_WIDTH = 86

# A full `proc` leaves only assignments and clocked blocks. An `always @*` block might never run
# at time zero in a four-state simulator. Amaranth fills every memory, which a large RAM cannot be.
SCRIPT = (
    "read_rtlil core.il; delete t:$meminit_v2 r:MEMID=*single_port %i; "
    "proc -norom; flatten -noscopeinfo -separator _; memory_collect; "
    "opt_expr -keepdc; opt_clean; attrmap -remove amaranth.decoding -remove hdlname; "
    "attrmap -modattr -remove generator -remove top; write_verilog core.v"
)
READ_REGISTER = re.compile(r"^  reg (?:\[\d+:0\] )?(_\d+_);\n(?=  always @\(posedge)", re.M)
SIMULATED_START = "\\g<0>`ifndef SYNTHESIS\n  initial \\1 = 0;\n`endif\n"
# Yosys reads an initial block in a time that grows as the square of its length, so they are cut.
ROWS_OF_A_MEMORY = re.compile(r"(?:^    \S+ ?\[\d+\] = .*\n){64}(?=    )", re.M)


def to_verilog(spec: ResolvedSpec, design: Design, datapath: Datapath) -> str:
    return verilog_of(spec, datapaths_of(spec, design), datapath)


def verilog_of(spec: ResolvedSpec, datapaths: Datapaths, datapath: Datapath) -> str:
    """The module alone, with no header."""
    core = datapaths.core(datapath)
    module = netlist_to_verilog(rtlil.convert(core, name=spec.name, emit_src=False))
    # Lanes multiply stale words by zero, which four-state simulators take for unknown. A block
    # RAM's read register cannot have an initial value, so only they are given one.
    return READ_REGISTER.sub(SIMULATED_START, module) if datapath == "lanes" else module


def with_header(module: str, spec: ResolvedSpec, design: Design, timing: Timing) -> str:
    sections = {
        name: textwrap.wrap(
            ", ".join(
                f"{key}={json.dumps(value, separators=(',', ':'))}".replace("Infinity", "inf")
                for key, value in keys.items()
            ),
            HEADER_WIDTH,
        )
        for name, keys in spec.table().items()
        if isinstance(keys, dict) and keys
    }
    return (
        templates_beside(__file__)
        .get_template("core.v")
        .render(
            spec=spec,
            summary=design.summary(),
            interface=design.interface,
            ports=ports_of(design.interface),
            flags=flags_of(design.interface, design.method),
            timing=timing,
            sections=sections,
            module=module,
            WORD_BITS=WORD_BITS,
        )
    )


def netlist_to_verilog(netlist: str) -> str:
    with scratch_folder() as folder:
        (folder / "core.il").write_text(netlist, "utf-8")
        run_yosys(SCRIPT, folder)
        # The first line is Yosys's banner, which names the paths that it was compiled in.
        module = (folder / "core.v").read_text("utf-8").partition("\n")[2].strip()
    return ROWS_OF_A_MEMORY.sub("\\g<0>  end\n  initial begin\n", module)

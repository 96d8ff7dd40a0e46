"""A Design as one self-contained Verilog-2005 module."""

from amaranth.back import rtlil

from ...model.core.design import Design
from ...model.files.templates import templates_beside
from ...model.spec import ResolvedSpec, spec_to_toml
from ...model.store.built import Datapath
from ..tools import run_yosys, scratch_folder
from .datapaths import datapaths_of

# A full `proc` leaves only assignments and clocked blocks. An `always @*` block might never run
# at time zero in a four-state simulator. Amaranth fills every memory, which a large RAM cannot be.
SCRIPT = (
    "read_rtlil core.il; delete t:$meminit_v2 r:MEMID=*single_port %i; "
    "proc -norom; flatten -noscopeinfo -separator _; memory_collect; "
    "opt_expr -keepdc; opt_clean; attrmap -remove amaranth.decoding -remove hdlname; "
    "attrmap -modattr -remove generator -remove top; write_verilog core.v"
)


def to_verilog(spec: ResolvedSpec, design: Design, datapath: Datapath) -> str:
    core = datapaths_of(spec, design).core(datapath)
    netlist = rtlil.convert(core, name=spec.name, emit_src=False)
    template = templates_beside(__file__).get_template("core.v")
    return template.render(
        name=spec.name,
        summary=design.summary(),
        spec=spec_to_toml(spec),
        module=netlist_to_verilog(netlist),
    )


def netlist_to_verilog(netlist: str) -> str:
    with scratch_folder() as folder:
        (folder / "core.il").write_text(netlist, "utf-8")
        run_yosys(SCRIPT, folder)
        # The first line is Yosys's banner, which names the paths that it was compiled in.
        return (folder / "core.v").read_text("utf-8").partition("\n")[2].strip()

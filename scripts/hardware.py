"""Finding the smallest Verilog for a Design that keeps up with its input."""

import logging
from dataclasses import dataclass

from amaranth.hdl import Fragment

from ..hdl.top.datapaths import datapaths_of
from ..hdl.top.inventory import Inventory, inventory_of
from ..hdl.top.verilog import to_verilog, with_header
from ..model.core.design import Design
from ..model.core.goals import USUAL_CLOCK_HZ
from ..model.core.interface import InputLayout
from ..model.errors import CheckFailed
from ..model.spec import ResolvedSpec
from ..model.store.built import Datapath, Timing
from ..verif.equality import check_in_volume
from ..verif.harness import compile_harness
from ..verif.timing import measure_timing

log = logging.getLogger(__name__)

CHECKED_CLOCKS = 10_000_000


class TooSlow(CheckFailed):
    """The core cannot keep up with its input at the spec's clock."""


@dataclass(frozen=True)
class Hardware:
    spec: ResolvedSpec
    """With `optimize` as it was built."""
    design: Design
    """With that spec's input."""
    verilog: str
    timing: Timing
    datapath: Datapath

    def inventory(self) -> Inventory:
        core = datapaths_of(self.spec, self.design).core(self.datapath)
        return inventory_of(Fragment.get(core, platform=None))

    @property
    def clock_hz(self) -> float:
        """The spec's, or else a usual one that is fast enough."""
        needed_hz = self.timing.cycles_per_sample * self.spec.transfer_rate
        return self.spec.input.clock_hz or max(needed_hz, USUAL_CLOCK_HZ)


def checked_hardware(spec: ResolvedSpec, design: Design, may_pipeline: bool = False) -> Hardware:
    """Verilog that has been shown equal to the model, and its measured timing.

    With `may_pipeline`, a core for area that cannot keep up becomes one for speed.
    """
    if spec.input.format != "comparator":
        return _keeping_up(spec, design, may_pipeline)
    # A stall shows only on a port that has a handshake.
    as_stream = spec.with_input(format="bitstream")
    return _measured(spec, design, _keeping_up(as_stream, design, may_pipeline).datapath)


def _keeping_up(spec: ResolvedSpec, design: Design, may_pipeline: bool) -> Hardware:
    """The smallest datapath that is fast enough."""
    clock, optimize = spec.input.clock_hz, spec.core.optimize
    for datapath, allowed in datapaths_of(spec, design).candidates(may_pipeline):
        hardware = _measured(spec, design, datapath)
        if (spacing := hardware.timing.cycles_per_sample) <= allowed:
            break
        log.info("it would need %d clocks a sample", spacing)
    if (
        optimize == "speed"
        and spacing > 1
        and (design.interface.is_gathered or datapath != "pipeline")
    ):
        raise TooSlow(
            f"core.optimize = 'speed' is missed: {design.summary()} takes {spacing} clocks a "
            "sample. Leave core.optimize out, and give input.clock_hz"
        )
    if optimize == "speed" and spacing > 1:
        raise TooSlow(
            f"core.optimize = 'speed' is missed: {design.summary()} takes "
            f"{hardware.timing.cycles_per_result} clocks a result, which has "
            f"{design.samples_per_result} samples. Leave core.optimize out, or lengthen it"
        )
    if clock is not None and spacing * spec.transfer_rate > clock * (1 + 1e-9):
        raise TooSlow(
            f"input.clock_hz = {clock:.10g} is too slow: with optimize = {optimize!r} the core "
            f"needs {spacing} clocks a sample, which is {spacing * spec.transfer_rate:.10g} Hz"
        )
    return hardware


def _measured(spec: ResolvedSpec, design: Design, datapath: Datapath) -> Hardware:
    log.info("generating Verilog for a %s, and checking it against the model", datapath)
    if datapath == "pipeline":
        spec = spec.with_core(optimize="speed")
    design = design.changed(input=InputLayout.of(spec))
    verilog = to_verilog(spec, design, datapath)
    with compile_harness(verilog, spec, design) as harness:
        timing = measure_timing(harness, design, datapaths_of(spec, design).slack(datapath))
        results = CHECKED_CLOCKS // max(timing.cycles_per_result, 20 * design.samples_per_result)
        if results > 3:
            check_in_volume(harness, design, results)
    return Hardware(spec, design, with_header(verilog, spec, design, timing), timing, datapath)

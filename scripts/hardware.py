"""Finding the smallest Verilog for a Design that keeps up with its input, and fits its device."""

import logging
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from amaranth.hdl import Fragment

from ..hdl.top.datapaths import Datapaths, datapaths_of, size_of
from ..hdl.top.inventory import Inventory, inventory_of
from ..hdl.top.verilog import verilog_of, with_header
from ..model.core.design import Design
from ..model.core.goals import USUAL_CLOCK_HZ
from ..model.core.interface import InputLayout
from ..model.errors import CheckFailed
from ..model.plan.cost import SLACK, Size, clocks_per_packet, needed_clock_hz
from ..model.spec import ResolvedSpec
from ..model.store.built import Datapath, Estimate, Timing
from ..synth.devices import DEFAULT_DEVICE, DEVICES
from ..synth.estimates import estimate, fits
from ..synth.resources import Resources, count_resources
from ..verif.equality import check_in_volume
from ..verif.harness import compile_harness
from ..verif.timing import measure_timing
from .report.synthesis import advice_to_fit

log = logging.getLogger(__name__)

CHECKED_CLOCKS = 10_000_000
# A streamed loop and lanes reach about this share of the clock of a device's simplest cores.
CUT_SPEED = 0.625
# An estimate is within this factor of synthesis.
ESTIMATE_MARGIN = 1.25


class TooSlow(CheckFailed):
    """The core cannot keep up with its input at the spec's clock."""


@dataclass(frozen=True)
class Hardware:
    spec: ResolvedSpec
    """With `optimize` and `dsp` as it was built."""
    design: Design
    """With that spec's input."""
    verilog: str
    timing: Timing
    datapath: Datapath
    datapaths: Datapaths
    estimates: dict[str, Estimate]
    placed: Resources | None = None
    """On `core.device`."""

    def inventory(self) -> Inventory:
        return inventory_of(Fragment.get(self.datapaths.core(self.datapath), platform=None))

    @property
    def needed_hz(self) -> float:
        return needed_clock_hz(self.spec, self.timing)

    @property
    def clock_hz(self) -> float:
        """The spec's, or else a usual one that is fast enough."""
        return self.spec.input.clock_hz or max(self.needed_hz, USUAL_CLOCK_HZ)

    @property
    def smallest_device(self) -> str | None:
        """That holds it, and can run at its clock. Packets may pause for any time."""
        port = self.spec.input
        clock_hz = port.clock_hz or self.needed_hz * (
            not port.packets or bool(port.packets_per_second)
        )
        holding = [name for name, used in self.estimates.items() if fits(used, DEVICES[name])]
        if self.placed and self.placed.device not in holding:
            holding = sorted([*holding, self.placed.device], key=list(DEVICES).index)
        is_cut = self.datapath in ("streamed loop", "lanes")
        reached = {name: DEVICES[name].max_hz * (CUT_SPEED if is_cut else 1) for name in holding}
        reached |= {self.placed.device: math.inf} if self.placed else {}
        return next((name for name in holding if clock_hz <= reached[name]), None)


def checked_hardware(
    spec: ResolvedSpec, design: Design, may_pipeline: bool = False, may_choose_dsp: bool = False
) -> Hardware:
    """The smallest Verilog that keeps up, shown equal to the model, with its measured timing.

    With `may_pipeline`, a core for area that cannot keep up becomes one for speed.
    """
    # A stall shows only on a port that has a handshake.
    is_loop, refusal = spec.input.format == "comparator", None
    tried = spec.with_input(format="bitstream") if is_loop else spec
    for hardware in _keeping_up(tried, design, may_pipeline, may_choose_dsp):
        if is_loop:
            own = hardware.spec.with_input(format="comparator")
            hardware = _measured(datapaths_of(own, _on_the_ports(own, design)), hardware.datapath)
        name = spec.core.device
        if refusal and name and not fits(hardware.estimates[name], DEVICES[name], ESTIMATE_MARGIN):
            continue
        try:
            return _placed(hardware) if spec.core.device else hardware
        except CheckFailed as missed:
            refusal = refusal or missed
            log.info("%s", missed)
    assert refusal
    raise refusal


def _keeping_up(
    spec: ResolvedSpec, design: Design, may_pipeline: bool, may_choose_dsp: bool
) -> Iterator[Hardware]:
    """Smallest first. It gives at least one, or raises `TooSlow`."""
    may_pipeline |= spec.core.optimize == "speed"
    is_free = may_pipeline and spec.core.optimize != "speed"
    found, slow, large = False, list[Hardware](), list[Hardware]()
    unstated = spec.with_core(optimize=None) if is_free else spec
    for choice in _with_and_without_dsp(unstated, design) if may_choose_dsp else [unstated]:
        datapaths = datapaths_of(choice, _on_the_ports(choice, design))
        for datapath in datapaths.candidates(may_pipeline):
            hardware = _measured(datapaths, datapath)
            if not _keeps_up(hardware):
                log.info("it would need %d clocks a sample", hardware.timing.cycles_per_sample)
                slow.append(hardware)
            elif may_choose_dsp and not spec.core.device and _wants_dsp(hardware):
                large.append(hardware)
                break
            else:
                found = True
                yield hardware
                # What follows is larger, and no easier to route.
                if hardware.datapath == "lanes":
                    break
    if found:
        return
    fastest = min(large or slow, key=lambda one: one.timing.cycles_per_result)
    if not large:
        _refuse_if_bound(fastest, spec)
    yield fastest


def _with_and_without_dsp(spec: ResolvedSpec, design: Design) -> list[ResolvedSpec]:
    """A device's DSP blocks are there to be used. With none named, they are the last resort."""
    plain, with_dsp = (spec.with_core(dsp=dsp) for dsp in (False, True))
    if spec.signal.kind == "cfo":
        return [spec]
    if spec.core.device:
        return [with_dsp, plain]
    is_hopeless = size_of(plain, design) > max(size_of(with_dsp, design), Size.PARALLEL)
    return [with_dsp] if is_hopeless else [plain, with_dsp]


def _wants_dsp(hardware: Hardware) -> bool:
    """Whether it could have them, and does not keep up in a small device without."""
    if hardware.spec.core.dsp or not hardware.datapaths.uses_dsp(hardware.datapath):
        return False
    small, used = DEVICES[DEFAULT_DEVICE], hardware.estimates[DEFAULT_DEVICE]
    if hardware.datapath == "lanes":
        # With DSP blocks there are fewer lanes, and so fewer block RAMs too.
        return hardware.clock_hz > small.max_hz or not fits(used, small)
    return used.cells > small.capacity["lut"]


def _keeps_up(hardware: Hardware) -> bool:
    timing, datapaths = hardware.timing, hardware.datapaths
    allowed = datapaths.clocks_per_transfer
    if timing.cycles_per_sample <= allowed:
        return True
    per_packet = clocks_per_packet(datapaths.spec) * hardware.spec.input.channels
    return (
        timing.cycles_in_a_packet or math.inf
    ) <= allowed and timing.cycles_per_result <= per_packet


def _refuse_if_bound(hardware: Hardware, spec: ResolvedSpec) -> None:
    """A spec that names no pace takes the fastest core that there is."""
    design, timing, clock = hardware.design, hardware.timing, spec.input.clock_hz
    spacing = timing.cycles_per_sample
    if spec.core.optimize == "speed" and (
        design.interface.is_gathered or hardware.datapath != "pipeline"
    ):
        raise TooSlow(
            f"core.optimize = 'speed' is missed: {design.summary()} takes {spacing} clocks a "
            "sample. Leave core.optimize out, and give input.clock_hz"
        )
    if spec.core.optimize == "speed":
        raise TooSlow(
            f"core.optimize = 'speed' is missed: {design.summary()} takes "
            f"{timing.cycles_per_result} clocks a result, which has "
            f"{design.samples_per_result} samples. Leave core.optimize out, or lengthen it"
        )
    if clock is not None:
        raise TooSlow(
            f"input.clock_hz = {clock:.10g} is too slow: with optimize = {spec.core.optimize!r} "
            f"the core needs {spacing} clocks a sample, which is {hardware.needed_hz:.10g} Hz"
        )


def _placed(hardware: Hardware) -> Hardware:
    spec, name = hardware.spec, hardware.spec.core.device or DEFAULT_DEVICE
    log.info(
        "placing and routing it on %s" if DEVICES[name].router else "synthesising it for %s", name
    )
    used = count_resources(hardware.verilog, spec.name, name, spec.core.dsp)
    stated = f"core.device = {name!r} is missed: {hardware.design.summary()}"
    if used.exhausted:
        advice = advice_to_fit(spec, hardware.datapath, hardware.timing, name, used.exhausted)
        raise CheckFailed(f"{stated} needs {used.exhausted}. {advice}")
    may_pause = spec.input.packets and not spec.input.packets_per_second
    clock_hz = spec.input.clock_hz or hardware.needed_hz * (not may_pause)
    if used.fmax_mhz and used.fmax_mhz * 1e6 * SLACK < clock_hz:
        raise CheckFailed(
            f"{stated} reaches {used.fmax_mhz:g} MHz there, and needs {clock_hz / 1e6:g} MHz. "
            + ("Lower input.clock_hz" if spec.input.clock_hz else "Give a lower input.clock_hz")
            + ", or take a faster device"
        )
    return replace(hardware, placed=used)


def _on_the_ports(spec: ResolvedSpec, design: Design) -> Design:
    return design.changed(input=InputLayout.of(spec))


def _measured(datapaths: Datapaths, datapath: Datapath) -> Hardware:
    spec, design = datapaths.spec, datapaths.design
    has_dsp = spec.core.dsp and datapaths.uses_dsp(datapath)
    log.info(
        "generating Verilog (%s), and checking it against the model",
        datapath + ", with DSP blocks" * has_dsp,
    )
    is_idle = spec.signal.kind == "tone" and not datapaths.uses_dsp(datapath)
    spec = spec.with_core(
        optimize=_optimize_for(datapaths, datapath), dsp=spec.core.dsp and not is_idle
    )
    verilog = verilog_of(spec, datapaths, datapath)
    with ThreadPoolExecutor() as pool:
        estimates = pool.submit(estimate, verilog, spec.core.dsp)
        with compile_harness(verilog, spec, design) as harness:
            timing = measure_timing(
                harness, design, datapaths.slack(datapath), datapaths.lag(datapath)
            )
            results = CHECKED_CLOCKS // max(
                timing.cycles_per_result, 20 * design.samples_per_result
            )
            if results > 3:
                check_in_volume(harness, design, results)
    verilog = with_header(verilog, spec, design, timing)
    return Hardware(spec, design, verilog, timing, datapath, datapaths, estimates.result())


def _optimize_for(datapaths: Datapaths, datapath: Datapath) -> str | None:
    """What a resolved spec must say to build this datapath again."""
    spec = datapaths.spec
    if datapath in ("pipeline", "mixer") and not datapaths.design.interface.is_gathered:
        return "speed"
    is_between = datapath in ("streamed loop", "lanes", "pipeline")
    return spec.core.optimize or (None if is_between else "area")

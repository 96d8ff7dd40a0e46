"""Finding the smallest Verilog for a Design that keeps up with its input, and fits its device."""

import logging
import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from amaranth.hdl import Fragment

from ..hdl.top.datapaths import PACKING, Datapaths, datapaths_of, size_of
from ..hdl.top.inventory import Inventory, inventory_of
from ..hdl.top.verilog import verilog_of, with_header
from ..model.carrier.planner import coarser_method
from ..model.core.design import Design
from ..model.core.goals import USUAL_CLOCK_HZ
from ..model.core.interface import InputLayout
from ..model.errors import CheckFailed, Remedy, TooSlow, rounded
from ..model.plan.cost import SLACK, Size, clocks_per_packet, needed_clock_hz, planned_clock_hz
from ..model.spec import ResolvedSpec
from ..model.store.built import Datapath, Estimate, Timing
from ..synth.devices import DEFAULT_DEVICE, DEVICES
from ..synth.estimates import estimate, fits
from ..synth.resources import Resources, count_resources
from ..verif.equality import check_in_volume
from ..verif.harness import compile_harness
from ..verif.timing import measure_timing

log = logging.getLogger(__name__)

CHECKED_CLOCKS = 10_000_000
# These reach about this share of the clock of a device's simplest cores.
SPEEDS = {"streamed loop": 0.625, "lanes": 0.625, "mixer": 0.55}
# Where no core keeps up, the clock is raised in steps of this factor until one does.
CLOCK_STEP = 1.25
# A clock is suggested this far under the one that was reached, since routing scatters.
CLOCK_MARGIN = 0.85
# An estimate is within this factor of synthesis.
ESTIMATE_MARGIN = 1.25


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
    def binding_hz(self) -> float:
        """That its device must reach. Packets with no stated rate may pause for any time."""
        port = self.spec.input
        may_pause = port.packets and not port.packets_per_second
        return port.clock_hz or self.needed_hz * (not may_pause)

    @property
    def smallest_device(self) -> str | None:
        """That holds it, and can run at its clock."""
        for name, used in self.estimates.items():
            is_placed = self.placed and self.placed.device == name
            if is_placed or _suits(name, used, self.datapath, self.binding_hz):
                return name
        return None


def _suits(device: str, used: Estimate, datapath: Datapath, clock_hz: float) -> bool:
    return fits(used, DEVICES[device]) and clock_hz <= _usual_hz(device, datapath)


def _usual_hz(device: str, datapath: Datapath) -> float:
    return SPEEDS.get(datapath, 1) * DEVICES[device].max_hz


@dataclass(frozen=True)
class _Draft:
    """Verilog that has not yet been simulated."""

    datapaths: Datapaths
    datapath: Datapath
    spec: ResolvedSpec
    verilog: str
    estimates: Future[dict[str, Estimate]]

    @classmethod
    def of(cls, datapaths: Datapaths, datapath: Datapath) -> "_Draft":
        spec, uses_dsp = datapaths.spec, datapaths.uses_dsp(datapath)
        has_dsp = spec.core.dsp and (uses_dsp or spec.signal.kind != "tone")
        log.info("generating Verilog (%s)", datapath + ", with DSP blocks" * (has_dsp and uses_dsp))
        spec = spec.with_core(optimize=_optimize_for(datapaths, datapath), dsp=has_dsp)
        verilog, pool = verilog_of(spec, datapaths, datapath), ThreadPoolExecutor()
        estimates = pool.submit(estimate, verilog, has_dsp)
        pool.shutdown(wait=False)
        return cls(datapaths, datapath, spec, verilog, estimates)

    def wants_dsp(self) -> bool:
        """Whether it could have them, and does not keep up in a small device without."""
        if self.spec.core.dsp or not self.datapaths.uses_dsp(self.datapath):
            return False
        used = self.estimates.result()[DEFAULT_DEVICE]
        if self.datapath != "lanes":
            return used.cells > DEVICES[DEFAULT_DEVICE].capacity["lut"]
        # With DSP blocks there are fewer lanes, and so fewer block RAMs too.
        return not _suits(DEFAULT_DEVICE, used, "lanes", planned_clock_hz(self.datapaths.spec))

    def measured(self) -> Hardware:
        log.info("checking it against the model")
        datapaths, datapath, design = self.datapaths, self.datapath, self.datapaths.design
        with compile_harness(self.verilog, self.spec, design) as harness:
            timing = measure_timing(
                harness, design, datapaths.slack(datapath), datapaths.lag(datapath)
            )
            results = CHECKED_CLOCKS // max(
                timing.cycles_per_result, 20 * design.samples_per_result
            )
            if results > 3:
                check_in_volume(harness, design, results)
        verilog = with_header(self.verilog, self.spec, design, timing)
        return Hardware(
            self.spec, design, verilog, timing, datapath, datapaths, self.estimates.result()
        )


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
            hardware = _Draft.of(
                datapaths_of(own, _on_the_ports(own, design)), hardware.datapath
            ).measured()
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
    found, slow, large = False, list[Hardware](), list[_Draft]()
    unstated = spec.with_core(optimize=None) if is_free else spec

    def drafts() -> Iterator[_Draft]:
        for choice in _with_and_without_dsp(unstated, design) if may_choose_dsp else [unstated]:
            datapaths = datapaths_of(choice, _on_the_ports(choice, design))
            for datapath in datapaths.candidates(may_pipeline):
                draft = _Draft.of(datapaths, datapath)
                if may_choose_dsp and not spec.core.device and draft.wants_dsp():
                    large.append(draft)
                    break
                yield draft
                # What follows is larger, and no easier to route.
                if found and datapath == "lanes":
                    break
        yield from () if found else large

    for draft in drafts():
        # One that kept up has been refused by its device. A larger one is tried only if it may fit.
        name = spec.core.device if found else None
        if name and not fits(draft.estimates.result()[name], DEVICES[name], ESTIMATE_MARGIN):
            continue
        if _keeps_up(hardware := draft.measured()):
            found = True
            yield hardware
        else:
            log.info("it would need %d clocks a sample", hardware.timing.cycles_per_sample)
            slow.append(hardware)
    if not found:
        faster = unstated.with_core(dsp=True) if may_choose_dsp else unstated
        slow += (draft.measured() for draft in _for_a_faster_clock(faster, design, slow[0]))
        fastest = min(slow, key=lambda one: one.timing.cycles_per_result)
        _refuse_if_bound(fastest, spec)
        yield fastest


def _for_a_faster_clock(spec: ResolvedSpec, design: Design, slow: Hardware) -> Iterator[_Draft]:
    """The core that the slowest workable clock would bring, if that is a faster one."""
    if spec.core.optimize == "speed" or size_of(spec, design) != Size.TOO_SLOW:
        return
    clocks = slow.datapaths.clocks_per_transfer
    while (clocks := math.ceil(CLOCK_STEP * max(clocks, 1))) < slow.timing.cycles_per_sample:
        faster = spec.with_input(clock_hz=clocks * spec.transfer_rate)
        if size_of(faster, design) < Size.UNFIT:
            datapaths = datapaths_of(faster, _on_the_ports(faster, design))
            draft = _Draft.of(datapaths, next(datapaths.candidates(may_pipeline=False)))
            yield replace(draft, spec=draft.spec.with_input(clock_hz=spec.input.clock_hz))
            return


def _with_and_without_dsp(spec: ResolvedSpec, design: Design) -> list[ResolvedSpec]:
    """A device's DSP blocks are there to be used. With none named, they are the last resort."""
    plain, with_dsp = (spec.with_core(dsp=dsp) for dsp in (False, True))
    if spec.signal.kind == "cfo":
        return [spec]
    if spec.core.device:
        return [with_dsp, plain]
    is_hopeless = size_of(plain, design) > max(size_of(with_dsp, design), Size.PARALLEL)
    return [with_dsp] if is_hopeless else [plain, with_dsp]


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
    if spec.core.optimize == "speed":
        raise TooSlow(
            f"core.optimize = 'speed' is missed: {design.summary()} takes "
            f"{timing.cycles_per_result} clocks for a result's {design.samples_per_result} samples",
            {"core.optimize": None},
            coarser_method(spec),
        )
    if clock is not None:
        raise TooSlow(
            f"input.clock_hz = {clock:.10g} is too slow: "
            f"the core needs {spacing} clocks a sample, which is {hardware.needed_hz:.10g} Hz",
            {
                "input.clock_hz": math.ceil(PACKING * hardware.needed_hz / spec.transfer_rate)
                * spec.transfer_rate
            },
            coarser_method(spec),
        )


def _placed(hardware: Hardware) -> Hardware:
    spec, name = hardware.spec, hardware.spec.core.device or DEFAULT_DEVICE
    stated = f"core.device = {name!r} is missed: {hardware.design.summary()}"
    larger: list[Remedy] = [
        {"core.device": one}
        for one in [*DEVICES][[*DEVICES].index(name) + 1 :]
        if hardware.binding_hz <= _usual_hz(one, hardware.datapath)
    ]
    reached_hz, used = _usual_hz(name, hardware.datapath), None
    if (router := DEVICES[name].router) or hardware.binding_hz <= reached_hz:
        log.info("%s %s", "placing and routing it on" if router else "synthesising it for", name)
        used = count_resources(hardware.verilog, spec.name, name, spec.core.dsp)
        if used.exhausted:
            raise CheckFailed(f"{stated} needs {used.exhausted}", *larger, {"core.device": None})
        reached_hz = 1e6 * used.fmax_mhz if used.fmax_mhz else reached_hz
    if reached_hz * SLACK < hardware.binding_hz:
        slower_hz = rounded(CLOCK_MARGIN * reached_hz)
        may_slow = spec.input.clock_hz and slower_hz >= spec.transfer_rate
        raise CheckFailed(
            f"{stated} {'reaches' if router else 'is unlikely to pass'} "
            f"{reached_hz / 1e6:g} MHz there, and needs {hardware.binding_hz / 1e6:g} MHz",
            {"input.clock_hz": slower_hz} if may_slow else {},
            *larger,
        )
    return replace(hardware, placed=used)


def _on_the_ports(spec: ResolvedSpec, design: Design) -> Design:
    return design.changed(input=InputLayout.of(spec))


def _optimize_for(datapaths: Datapaths, datapath: Datapath) -> str | None:
    """What a resolved spec must say to build this datapath again."""
    spec = datapaths.spec
    if datapath in ("pipeline", "mixer") and not datapaths.design.interface.is_gathered:
        return "speed"
    is_between = datapath in ("streamed loop", "lanes", "pipeline")
    return spec.core.optimize or (None if is_between else "area")

"""Finding the smallest Verilog for a Design that keeps up with its input."""

import logging
from dataclasses import dataclass

from ..hdl.verilog import to_verilog
from ..model.built import Datapath, Timing
from ..model.cores.design import Design
from ..model.errors import CheckFailed
from ..model.spec import Spec
from ..verif.equality import check_in_volume
from ..verif.harness import compile_harness
from ..verif.timing import measure_timing

log = logging.getLogger(__name__)

# The crystal of the slowest common boards, for a spec that names no clock.
USUAL_CLOCK_HZ = 12e6
# A core that would leave its input waiting for longer gets a buffer at any clock.
LONGEST_STALL = 4096
# No frame this long is done within that stall.
ALWAYS_BUFFERED_FRAME = 64
# No program for the sequencer is shorter than this for each decimated sample.
LEAST_CLOCKS_PER_SAMPLE = 16
CHECKED_CLOCKS = 10_000_000


class TooSlow(CheckFailed):
    """The core cannot keep up with its input at the spec's clock."""


@dataclass(frozen=True)
class Hardware:
    spec: Spec
    """With `optimize` as it was built."""
    verilog: str
    timing: Timing
    datapath: Datapath


def checked_hardware(spec: Spec, design: Design) -> Hardware:
    """Verilog that has been shown equal to the model, and its measured timing."""
    if spec.input.format != "comparator":
        return _keeping_up(spec, design)
    # A stall shows only on a port that has a handshake.
    as_stream = spec.model_copy(
        update={"input": spec.input.model_copy(update={"format": "bitstream"})}
    )
    return _measured(spec, design, _keeping_up(as_stream, design).datapath)


def _keeping_up(spec: Spec, design: Design) -> Hardware:
    """The smallest datapath that is fast enough."""
    clock, optimize = spec.input.clock_hz, spec.core.optimize
    every_clock = optimize == "speed" or (design.front.on_stream and clock is None)
    allowed = 1 if every_clock else (clock or USUAL_CLOCK_HZ) / spec.input_rate * (1 + 1e-9)
    may_pipeline = optimize == "speed" or "optimize" not in spec.core.model_fields_set
    worth_trying = optimize == "area" or design.front.ratio >= LEAST_CLOCKS_PER_SAMPLE

    if worth_trying and not every_clock and design.estimator.frame < ALWAYS_BUFFERED_FRAME:
        hardware = _measured(spec, design, "sequencer")
        if hardware.timing.cycles_per_sample <= max(min(allowed, LONGEST_STALL), 1):
            return hardware
    if worth_trying:
        hardware = _measured(spec, design, "buffered sequencer")
        spacing = hardware.timing.cycles_per_sample
        if spacing <= allowed or not (clock or (every_clock and may_pipeline)):
            return hardware
        if may_pipeline:
            log.info("the sequencer would need %d clocks a sample", spacing)
    if may_pipeline:
        hardware = _measured(spec, design, "pipeline")
    spacing = hardware.timing.cycles_per_sample
    if clock is not None and spacing * spec.input_rate > clock * (1 + 1e-9):
        raise TooSlow(
            f"input.clock_hz = {clock:.10g} is too slow: with optimize = {optimize!r} the core "
            f"needs {spacing} clocks a sample, which is {spacing * spec.input_rate:.10g} Hz"
        )
    return hardware


def _measured(spec: Spec, design: Design, datapath: Datapath) -> Hardware:
    log.info("generating Verilog for a %s, and checking it against the model", datapath)
    if datapath == "pipeline":
        spec = spec.with_core(optimize="speed")
    verilog = to_verilog(spec, design, datapath)
    with compile_harness(verilog, spec, design.samples_per_result) as harness:
        slack = design.front.ratio * (1 if datapath == "sequencer" else design.estimator.frame)
        timing = measure_timing(harness, design, slack)
        results = CHECKED_CLOCKS // max(timing.cycles_per_result, 20 * design.samples_per_result)
        if results > 3:
            check_in_volume(harness, design, results)
    return Hardware(spec, verilog, timing, datapath)

"""Finding the smallest Verilog for a Design that keeps up with its input."""

import logging
from dataclasses import dataclass

from ..hdl.verilog import to_verilog
from ..model.built import Timing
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
CHECKED_CLOCKS = 10_000_000


@dataclass(frozen=True)
class Hardware:
    verilog: str
    timing: Timing
    buffered: bool


def checked_hardware(spec: Spec, design: Design) -> Hardware:
    """Verilog that has been shown equal to the model, and its measured timing."""
    if spec.input.format != "comparator":
        return _keeping_up(spec, design)
    # A stall shows only on a port that has a handshake.
    as_stream = spec.model_copy(
        update={"input": spec.input.model_copy(update={"format": "bitstream"})}
    )
    return _measured(spec, design, _keeping_up(as_stream, design).buffered)


def _keeping_up(spec: Spec, design: Design) -> Hardware:
    clock = spec.input.clock_hz
    allowed = (clock or USUAL_CLOCK_HZ) / spec.input_rate * (1 + 1e-9)
    # Unless a clock says otherwise, a stream may come on every clock.
    if design.estimator.frame < ALWAYS_BUFFERED_FRAME and (clock or not spec.input.is_stream):
        hardware = _measured(spec, design, buffered=False)
        spacing = hardware.timing.cycles_per_sample
        if spacing <= max(min(allowed, LONGEST_STALL), 1):
            return hardware
    hardware = _measured(spec, design, buffered=True)
    spacing = hardware.timing.cycles_per_sample
    if clock is not None and spacing > allowed:
        raise CheckFailed(
            f"input.clock_hz = {clock:.10g} is too slow: the core needs {spacing} clocks a "
            f"sample, which is {spacing * spec.input_rate:.10g} Hz"
        )
    return hardware


def _measured(spec: Spec, design: Design, buffered: bool) -> Hardware:
    log.info("generating Verilog%s, and checking it against the model", " with a buffer" * buffered)
    verilog = to_verilog(spec, design, buffered)
    with compile_harness(verilog, spec, design.samples_per_result) as harness:
        slack = design.front.ratio * (design.estimator.frame if buffered else 1)
        timing = measure_timing(harness, design, slack)
        results = CHECKED_CLOCKS // max(timing.cycles_per_result, 5 * design.samples_per_result)
        if results > 3:
            check_in_volume(harness, design, results)
    return Hardware(verilog, timing, buffered)

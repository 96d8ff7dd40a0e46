"""`build`: from a spec to a directory that holds a checked core."""

import json
import logging
from os import PathLike
from pathlib import Path

from ...hdl.verilog import to_verilog
from ...model import built
from ...model.accuracy import Accuracy, measure
from ...model.built import BuiltCore, Manifest, Timing
from ...model.cores.design import Design
from ...model.errors import CheckFailed
from ...model.plan import design_core
from ...model.signals.bounds import band_centre_error
from ...model.spec import Spec, load_spec, spec_to_toml
from ...verif.equality import check_in_volume
from ...verif.harness import compile_harness
from ...verif.timing import measure_timing
from ..output import check_folder_is_usable, publish

log = logging.getLogger(__name__)

# The crystal of the slowest common boards, for a spec that names no clock.
USUAL_CLOCK_HZ = 12e6
# A core that would leave its input waiting for longer gets a buffer at any clock.
LONGEST_STALL = 4096
CHECKED_CLOCKS = 10_000_000


def build(spec: Spec | str | PathLike[str], output: str | PathLike[str]) -> BuiltCore:
    """Design the core of a spec or spec file, check its Verilog, and write it to `output`."""
    folder = Path(output)
    asked = spec if isinstance(spec, Spec) else load_spec(Path(spec))
    verilog_name = f"{asked.name}.v"
    check_folder_is_usable(folder, [verilog_name, built.SPEC, built.DESIGN])

    resolved, design = design_core(asked)
    log.info("measuring the error of %s", design.estimator.summary())
    worst = _judge(resolved, design)
    verilog, timing, buffered = _checked_verilog(resolved, design)

    files = {
        verilog_name: verilog,
        built.SPEC: spec_to_toml(resolved),
        built.DESIGN: design.model_dump_json() + "\n",
    }
    manifest = Manifest(
        format=built.FORMAT,
        name=resolved.name,
        method=design.estimator.method,
        summary=design.estimator.summary(),
        sample_rate=resolved.signal.sample_rate,
        verilog=verilog_name,
        input_width=resolved.input.width,
        samples_per_result=design.samples_per_result,
        settling_results=0,
        buffered=buffered,
        rms_error_hz=worst.rms_error_hz,
        bound_hz=worst.bound_hz,
        band_centre_error_hz=band_centre_error(resolved.signal.band),
        files={name: built.digest(text) for name, text in files.items()},
        **timing.model_dump(),
    )
    description = json.dumps({"format": built.FORMAT} | manifest.model_dump(), indent=2)
    publish(folder, files | {built.MANIFEST: description + "\n"})
    return BuiltCore(folder, manifest, resolved, design)


def _judge(spec: Spec, design: Design) -> Accuracy:
    """The error at the worst SNR, if the core is worth having and meets its goal."""
    worst, best = (measure(spec, design, snr_db) for snr_db in spec.signal.snr_db)
    guess = band_centre_error(spec.signal.band)
    # The margin is for the measurement's own scatter, so that a constant answer cannot pass.
    if best.rms_error_hz >= guess * (1 - 2 / best.trials**0.5):
        raise CheckFailed(
            f"{design.estimator.summary()} is no better than answering the band's centre: its "
            f"error at {best.snr_db:g} dB is {best.rms_error_hz:.3g} Hz against {guess:.3g} Hz. "
            "Give it a longer frame"
        )
    goal = spec.goal.rms_error_hz
    if goal is not None and worst.rms_error_hz > goal:
        raise CheckFailed(
            f"goal.rms_error_hz = {goal:g} is missed: {design.estimator.summary()} reached "
            f"{worst.rms_error_hz:.3g} Hz at {worst.snr_db:g} dB and {worst.level_dbfs:g} dBFS, "
            f"where the bound is {worst.bound_hz:.3g} Hz"
        )
    return worst


def _checked_verilog(spec: Spec, design: Design) -> tuple[str, Timing, bool]:
    """The smallest Verilog that keeps up with the input, shown equal to the model."""
    clock = spec.input.clock_hz
    clocks_per_sample = (clock or USUAL_CLOCK_HZ) / spec.input_rate
    for buffered in (False, True):
        log.info("generating Verilog%s", " with an input buffer" if buffered else "")
        verilog = to_verilog(spec, design, buffered)
        with compile_harness(verilog, spec, design.samples_per_result) as harness:
            timing = measure_timing(harness, design.estimator.frame if buffered else 1)
            if not buffered and timing.cycles_per_sample > min(clocks_per_sample, LONGEST_STALL):
                continue
            if clock is not None and timing.cycles_per_sample > clocks_per_sample:
                raise CheckFailed(
                    f"input.clock_hz = {clock:.10g} is too slow: the core needs "
                    f"{timing.cycles_per_sample} clocks a sample, which is "
                    f"{timing.cycles_per_sample * spec.input_rate:.10g} Hz"
                )
            log.info("checking the Verilog against the model")
            check_in_volume(harness, design, max(CHECKED_CLOCKS // timing.cycles_per_result, 3))
            break
    return verilog, timing, buffered

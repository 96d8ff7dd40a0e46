"""`build`: from a spec to a directory that holds a checked core."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...hdl.top.datapaths import size_of
from ...model.core.accuracy import measure
from ...model.core.design import Design
from ...model.errors import BadInput, CheckFailed, Mismatch
from ...model.kinds import design_core
from ...model.plan.cost import Size
from ...model.spec import (
    AskedSpec,
    AskedToneSpec,
    ResolvedSpec,
    Spec,
    asked_spec,
    warn_of_idle_choices,
)
from ...model.store.built import BuiltCore
from ...synth.devices import DEVICES
from ...synth.estimates import fits
from ..advice import with_a_suggestion
from ..arguments import checks_arguments
from ..bundle.files import bundle, file_names
from ..hardware import Hardware, checked_hardware
from ..judging import Verdict, judge
from ..output import check_folder_is_usable, publish
from .bitstream import warn_of_stale_boards

log = logging.getLogger(__name__)

# So many of the planner's choices are judged before a tone is refused.
MAX_LAYOUTS = 3
CURVE_POINTS = 5
CURVE_SAMPLES = 4_000_000


@checks_arguments
def build(
    spec: Spec | dict[str, Any] | str | PathLike[str],
    output: str | PathLike[str],
    suggest: bool = True,
) -> BuiltCore:
    """Design the core of a spec or spec file, check its Verilog, and write it to `output`.

    If it refuses the spec, it goes on to find a change that builds, unless `suggest` is false.
    """
    folder = Path(output)
    with _warnings() as remarks:
        asked = asked_spec(spec)
        check_folder_is_usable(folder, file_names(asked))
    has_choices = isinstance(asked, AskedToneSpec) and not asked.goal.standard
    try:
        core, files = _made(asked, folder, remarks, MAX_LAYOUTS if has_choices else 1)
    except (BadInput, CheckFailed) as refusal:
        if not suggest or isinstance(refusal, Mismatch):
            raise
        raise with_a_suggestion(asked, refusal, lambda other: _made(other, folder, [], 1)) from None
    publish(folder, files)
    warn_of_stale_boards(core)
    return core


def _made(
    asked: AskedSpec, folder: Path, remarks: list[str], layouts: int
) -> tuple[BuiltCore, dict[str, str]]:
    """The core and its files, of which none is written yet."""
    resolved, design, verdict, chosen = _judged(asked, layouts)
    ends = verdict.ends
    # The Verilog's tools leave a processor free.
    with _warnings() as warnings, ThreadPoolExecutor() as pool:
        middle = pool.map(
            lambda snr_db: measure(resolved, design, snr_db, samples=CURVE_SAMPLES),
            np.linspace(*resolved.signal.snr_db, CURVE_POINTS)[1:-1].tolist() * (len(ends) - 1),
        )
        hardware = checked_hardware(
            resolved, design, asked.core.optimize is None, asked.core.dsp is None
        )
        warn_of_idle_choices(asked, hardware.spec)
        _warn_if_it_fits_nothing(hardware)
    curve = [ends[0], *middle, *ends[1:]]
    manifest, files = bundle(design, hardware, curve, verdict, remarks + chosen + warnings)
    return BuiltCore(folder, manifest, hardware.spec, design, hardware.verilog), files


def _judged(asked: AskedSpec, layouts: int) -> tuple[ResolvedSpec, Design, Verdict, list[str]]:
    """The planner's first choice that passes, of so many, and the warnings about it."""
    refused: dict[tuple[object, ...], CheckFailed] = {}

    def layout_of(spec: ResolvedSpec) -> tuple[object, ...]:
        return (
            spec.core.method,
            spec.core.frame,
            spec.core.frames,
            getattr(spec.core, "decimation", 1),
        )

    def costing(spec: ResolvedSpec, design: Design) -> Size:
        return Size.REFUSED if layout_of(spec) in refused else size_of(spec, design)

    while len(refused) < layouts:
        with _warnings() as warnings:
            try:
                resolved, design = design_core(asked, costing)
            except CheckFailed:
                if not refused:
                    raise
                break
            design = design.with_its_kernels()
            log.info("chose %s; measuring its error", design.summary())
            try:
                return resolved, design, judge(resolved, design), warnings
            except CheckFailed as refusal:
                log.info("%s", refusal)
                refused[layout_of(resolved)] = refusal
    raise next(iter(refused.values()))


def _warn_if_it_fits_nothing(hardware: Hardware) -> None:
    if hardware.smallest_device is not None:
        return
    if any(fits(used, DEVICES[name]) for name, used in hardware.estimates.items()):
        log.warning(
            "it needs a clock of %.4g MHz to keep up, which none of %s is likely to reach. "
            "Ask for fewer goal.results_per_second, or let the source wait for s_axis_tready",
            *(hardware.clock_hz / 1e6, ", ".join(hardware.estimates)),
        )
    else:
        name, used = list(hardware.estimates.items())[-1]
        log.warning(
            "it suits none of %s: on %s it would take about %d LUTs, %d block RAMs and %d DSP "
            "blocks, at %.4g MHz",
            *(", ".join(hardware.estimates), name, used.cells, used.bram, used.dsp),
            hardware.clock_hz / 1e6,
        )


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """This thread's, for the datasheet."""
    kept, thread = list[str](), threading.get_ident()

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and record.getMessage() not in kept:
                kept.append(record.getMessage())
                # With no other handler, logging would have printed it.
                if is_alone and logging.lastResort:
                    logging.lastResort.handle(record)

    everything = logging.getLogger("hertzforge")
    is_alone = not everything.hasHandlers()
    everything.addHandler(keeper := Keeper(logging.WARNING))
    try:
        yield kept
    finally:
        everything.removeHandler(keeper)

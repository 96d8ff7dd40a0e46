"""`build`: from a spec to a directory that holds a checked core."""

import logging
from os import PathLike
from pathlib import Path

import numpy as np

from ...model.core.accuracy import Accuracy, measure
from ...model.core.design import Design
from ...model.errors import CheckFailed
from ...model.kinds import design_core
from ...model.signals.bounds import band_centre_error
from ...model.spec import ResolvedSpec, Spec, asked_spec, warn_of_idle_choices
from ...model.store.built import BuiltCore
from ..bundle.files import bundle, file_names
from ..hardware import checked_hardware
from ..output import check_folder_is_usable, publish
from .bitstream import warn_of_stale_boards

log = logging.getLogger(__name__)

MAX_FLAGGED = 0.5
MAX_MISLEADING = 0.02
CURVE_POINTS = 5
CURVE_SAMPLES = 4_000_000


def build(spec: Spec | str | PathLike[str], output: str | PathLike[str]) -> BuiltCore:
    """Design the core of a spec or spec file, check its Verilog, and write it to `output`."""
    folder = Path(output)
    asked = asked_spec(spec)
    check_folder_is_usable(folder, file_names(asked))
    resolved, design = design_core(asked)
    log.info("chose %s; measuring its error", design.summary())
    ends = judge(resolved, design)
    hardware = checked_hardware(resolved, design, may_pipeline=asked.core.optimize is None)
    warn_of_idle_choices(asked, hardware.spec)
    between = np.linspace(*resolved.signal.snr_db, CURVE_POINTS)[1:-1].tolist() * (len(ends) - 1)
    middle = [measure(resolved, design, snr_db, samples=CURVE_SAMPLES) for snr_db in between]
    manifest, files = bundle(design, hardware, [ends[0], *middle, *ends[1:]])
    publish(folder, files)
    core = BuiltCore(folder, manifest, hardware.spec, design, hardware.verilog)
    warn_of_stale_boards(core)
    return core


def judge(spec: ResolvedSpec, design: Design) -> list[Accuracy]:
    """The error at the worst SNR and the best, if the core is worth having and meets its goal."""
    ends = [measure(spec, design, snr_db) for snr_db in sorted(set(spec.signal.snr_db))]
    worst, best = ends[0], ends[-1]
    guess = band_centre_error(spec.signal.band)
    # The margin is for the measurement's own scatter, so that a constant answer cannot pass.
    if best.rms_error_hz >= guess * (1 - 2 / best.trials**0.5):
        raise CheckFailed(
            f"{design.summary()} is no better than answering the band's centre: its "
            f"error at {best.snr_db:g} dB is {best.rms_error_hz:.3g} Hz against {guess:.3g} Hz. "
            "Give it a larger core.frame or core.frames"
        )
    for accuracy in ends:
        # A carrier's range may reach into the noise, as the paper's does. Flags then say so.
        may_drown = spec.signal.is_complex and accuracy is not best
        if may_drown and accuracy.flagged > MAX_FLAGGED:
            log.warning("at %g dB, %.0f%% are flagged", accuracy.snr_db, 100 * accuracy.flagged)
        shares = (
            (accuracy.flagged, 1 if may_drown else MAX_FLAGGED, "flagged"),
            (accuracy.misleading, MAX_MISLEADING, "far off with no flag"),
        )
        for share, most, fault in shares:
            if share > most:
                raise CheckFailed(
                    f"{design.summary()} cannot measure this signal: at {accuracy.snr_db:g} dB and "
                    f"{accuracy.level_dbfs:g} dBFS, {share:.0%} of its results are {fault}. It "
                    "needs a longer frame, another method, a narrower band or a higher snr_db"
                )
    goal = spec.goal.rms_error_hz
    if goal is not None and worst.rms_error_hz > goal:
        raise CheckFailed(
            f"goal.rms_error_hz = {goal:g} is missed: {design.summary()} reached "
            f"{worst.rms_error_hz:.3g} Hz at {worst.snr_db:g} dB and {worst.level_dbfs:g} dBFS, "
            f"where the bound is {worst.bound_hz:.3g} Hz"
        )
    return ends

"""Trying layouts, smallest first, until one is near the bound."""

import functools
import logging
import math
import statistics
from collections.abc import Callable

import numpy as np

from ..arrays import rms
from ..core.goals import USUAL_CLOCK_HZ
from ..signals.bounds import tone_bound
from ..signals.seeds import Purpose, generator
from ..spec import AskedToneSpec, ResolvedToneSpec
from ..threads import side_by_side
from .checks.residuals import MIN_LINE_FRAMES
from .phase.planner import FIT_CLOCKS, PhasePlanner
from .sizing.layout import Candidate, Layout, Planner
from .sizing.residuals import needs_fit
from .sizing.trial import Trial, draw_trial, shortened

log = logging.getLogger(__name__)

# The search stops at a core whose error is within this factor of the bound for the whole time.
NEAR_THE_BOUND = 1.17
# Where none is, a smaller core is chosen over one whose error is lower by less than this.
WORTH_MORE_AREA = 1.06
# Beyond this factor, `build` says what stopped it.
REMARKABLE = 1.25
# Unless the spec gives a clock, a slow core is better than one this far from the bound.
POOR = 1.5
# Tones for each estimate of a candidate's error. This many give an RMS to about 2%.
TRIAL_TONES = 2000
# With fewer cycles than this in a result, the tone's image and DC raise even the exact bound.
FEW_CYCLES = 2.2
# About the fewest clocks that a sequencer takes for each decimated sample.
SEQUENCER_CLOCKS = 50
# Each pass of a fit takes about this many for each of them, and more for each harmonic.
PASS_CLOCKS, HARMONIC_CLOCKS, MAX_USUAL_PASSES = 200, 130, 6
# Overlapping windows may each be worked afresh while that takes a clock no faster than this.
SPARE_CLOCK_HZ = 6e6
# DC may hide this share of a band through zero, for the sake of shorter frames.
MAX_BLIND_SHARE = 0.01


def best_candidate(spec: AskedToneSpec, planners: list[Planner], longest: int) -> Candidate | None:
    plans = [
        (planner, layout)
        for planner in planners
        for layout in planner.worth_trying(longest, len(planners) == 1)
    ]
    # A pipelined fit is larger than a small device, so it is the last resort.
    plans = [plan for plan in plans if not _is_too_fast_to_fit(*plan)] or plans
    plans = _affordable(plans)
    if len(plans) < 2:
        return next((planner.design(layout) for planner, layout in plans), None)
    snrs = sorted({spec.signal.snr_db[0], spec.signal.clean_snr_db})
    tried: list[tuple[float, Candidate]] = []
    for planner, layout in sorted(plans, key=lambda plan: _share_of_a_device(*plan)):
        time = layout.samples if spec.core.frame and spec.core.frames else longest
        # No estimator makes up for a layout whose own bound is too high.
        if any(
            layout.framing.bound(0) / tone_bound(spec.signal, 0, time) >= score
            for score, _ in tried
        ):
            continue
        candidate = planner.design(layout)
        has_a_stand_in = any(spec.input.clock_hz or score < POOR for score, _ in tried)
        if has_a_stand_in and _converges_too_slowly(candidate):
            continue
        ratios = _over_the_bound(candidate, snrs, time)
        log.info(
            "tried %s, decimation %d, frames %d: up to %.3g times the bound",
            *(candidate.estimator.summary(), layout.decimation, layout.frames, max(ratios)),
        )
        if max(ratios) <= NEAR_THE_BOUND:
            return candidate
        # A floor that all share at the higher SNR must not hide how they differ at the lower.
        tried.append((statistics.geometric_mean(ratios), candidate))
    enough = WORTH_MORE_AREA * min(score for score, _ in tried)
    return next(candidate for score, candidate in tried if score <= enough)


def _affordable(plans: list[tuple[Planner, Layout]]) -> list[tuple[Planner, Layout]]:
    """Without those that repeat too much work, hide too much near DC, or give a poor rate."""
    if not plans:
        return plans
    low, high = plans[0][1].spec.signal.relative_band
    blind = max(MAX_BLIND_SHARE * (high - low), 1.25 * min(layout.blind for _, layout in plans))
    rules: list[Callable[[Layout], bool]] = [
        lambda one: one.blind <= blind,
        lambda one: one.repeats == 1 or one.load * FIT_CLOCKS < SPARE_CLOCK_HZ * one.decimation,
        lambda one: not (one.wants("rate_hz_per_s") and 2 < one.frames < MIN_LINE_FRAMES),
    ]
    for rule in rules:
        plans = [plan for plan in plans if rule(plan[1])] or plans
    return plans


def _converges_too_slowly(candidate: Candidate) -> bool:
    """Whether its fit takes unusually many passes, and so a faster clock than it will have."""
    fit, layout = candidate.estimator.own_fit, Layout.of(candidate.spec)
    if fit is None or fit.passes <= MAX_USUAL_PASSES:
        return False
    clocks = fit.passes * (PASS_CLOCKS + HARMONIC_CLOCKS * len(fit.harmonics))
    clock_hz = layout.spec.input.clock_hz or USUAL_CLOCK_HZ
    return clocks * layout.load > clock_hz * layout.decimation


def _is_too_fast_to_fit(planner: Planner, layout: Layout) -> bool:
    has_fit = isinstance(planner, PhasePlanner) or needs_fit(layout)
    return has_fit and layout.outruns(FIT_CLOCKS)


def _share_of_a_device(planner: Planner, layout: Layout) -> float:
    footprint = planner.footprint(layout)
    if not isinstance(planner, PhasePlanner) and needs_fit(layout):
        footprint = footprint.with_fit(layout.frame)
    return footprint.share(layout.frame, layout.may_be_pipelined(SEQUENCER_CLOCKS))


def _over_the_bound(candidate: Candidate, snrs: list[float], samples: int) -> list[float]:
    signal = candidate.spec.signal
    return side_by_side(
        lambda snr: error_of(candidate, snr) / tone_bound(signal, snr, samples), snrs
    )


@functools.lru_cache(maxsize=64)
def error_of(candidate: Candidate, snr_db: float, spec: ResolvedToneSpec | None = None) -> float:
    """In cycles per sample at the weakest level, from results of a few frames."""
    layout = Layout.of(spec or candidate.spec)
    rng, weakest = generator(layout.spec.seed, Purpose.SIZING), layout.spec.signal.level_dbfs[0]
    drawn = draw_trial(
        layout,
        candidate.decimator,
        rng,
        snr_db,
        weakest,
        TRIAL_TONES,
        twice_instant=candidate.estimator.twice_centre,
    )
    errors, short = (
        Trial(layout, candidate.decimator, candidate.estimator, *drawn).errors,
        shortened(layout),
    )
    # More frames wear noise down fast, but also bring more slips.
    slipped = np.abs(errors) > short.framing.gross_error(snr_db)
    noise = rms(errors * ~slipped) * layout.framing.bound(snr_db) / short.framing.bound(snr_db)
    return math.hypot(noise, rms(errors * slipped) * math.sqrt(short.frames / layout.frames))


def say_what_stops_it(candidate: Candidate, longest: int) -> None:
    """If the core is well short of the bound, find the cause by taking each suspect away."""
    spec, layout = candidate.spec, Layout.of(candidate.spec)
    signal, worst = spec.signal, spec.signal.snr_db[0]
    snrs = sorted({worst, signal.clean_snr_db})
    ratios = dict(zip(snrs, _over_the_bound(candidate, snrs, longest), strict=True))
    snr_db = max(ratios, key=ratios.__getitem__)
    if ratios[snr_db] <= REMARKABLE:
        return
    without = {
        "the harmonics of signal.harmonics_dbc": spec.changed(
            signal=signal.changed(harmonics_dbc=-math.inf)
        ),
        "the tone of signal.interference_dbc": spec.changed(
            signal=signal.changed(interference_dbc=-math.inf)
        ),
        "the converter's own noise at the weakest level": spec.changed(
            signal=signal.changed(level_dbfs=(signal.level_dbfs[1],) * 2)
        ),
    }
    error = ratios[snr_db] * tone_bound(signal, snr_db, longest)
    without = {cause: one for cause, one in without.items() if one != spec}
    errors = side_by_side(lambda one: error_of(candidate, snr_db, one), without.values())
    gains = {cause: error / less for cause, less in zip(without, errors, strict=True)}
    gains["frames that are averaged, or too few to fill the time"] = layout.framing.bound(
        0
    ) / tone_bound(signal, 0, longest)
    gains["frames that do not stand out of the noise"] = (
        layout.lost_frames if snr_db == worst else 1
    )
    if layout.time_constants and layout.sweeps:
        gains["a sweep that must be followed back to the ring-down's start"] = 2
    cause = max(gains, key=gains.__getitem__)
    if gains[cause] < math.sqrt(min(ratios[snr_db], 2)):
        is_near = layout.clearance_bins * layout.frames < FEW_CYCLES
        cause = (
            "too few cycles clear of DC or Nyquist"
            if is_near
            else f"the {spec.core.method} method's own error"
        )
        if layout.outruns(FIT_CLOCKS) and spec.core.method != "phase":
            cause += ", and too few clocks a sample for the phase method on a sequencer"
    log.warning(
        "at %g dB the error is about %.3g times the bound. What stops it: %s",
        snr_db,
        ratios[snr_db],
        cause,
    )

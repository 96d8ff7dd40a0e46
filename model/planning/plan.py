"""Choosing what a spec leaves out, and making its Design."""

import logging
import math
from dataclasses import dataclass

from ..arrays import rms
from ..cores.design import Design
from ..cores.front import Front
from ..cores.methods import METHODS, load, method_named
from ..cores.parts import Estimator
from ..errors import BadInput, CheckFailed
from ..signals.bounds import cramer_rao, samples_for_error
from ..signals.tones import Purpose, generator
from ..spec import Spec
from .circuit import with_loop_parts
from .combining import Trial, draw_trial, shortened, size_combiner
from .guarding import size_guard
from .layout import MOST_TRANSFERS, Layout, Planner, check_layout

log = logging.getLogger(__name__)

# A smaller core is chosen over one whose error is lower by less than this.
WORTH_MORE_AREA = 1.12
# With no goal, a result is long enough for the bound to be this share of the band.
USUAL_RESOLUTION = 1 / 150
# Observations are planned so that a goal is this many times the bound.
GOAL_OVER_BOUND = 1.6


@dataclass(frozen=True)
class Candidate:
    spec: Spec
    front: Front
    estimator: Estimator


def design_core(spec: Spec) -> tuple[Spec, Design]:
    """The spec with every choice made, and its Design."""
    check_layout(spec)
    spec = _with_implied_layout(with_loop_parts(spec))
    planners = _planners(spec)
    longest, allowed = _observation(spec)
    best = _best_candidate(spec, planners, longest)
    goal = spec.goal.rms_error_hz
    for _ in range(3):
        if goal is None or longest >= allowed:
            break
        # The margin is for the scatter between this trial and the final measurement.
        shortfall = 1.08 * _error(best, spec.signal.snr_db[0]) * spec.signal.sample_rate / goal
        if shortfall <= 1:
            break
        power = 2 / 3 if spec.core.combine == "coherent" else 2
        longest = min(math.ceil(1.1 * longest * shortfall**power), allowed)
        best = _best_candidate(spec, planners, longest)
    return best.spec, complete(best.spec, best.front, best.estimator)


def complete(spec: Spec, front: Front, estimator: Estimator) -> Design:
    """The estimator with a combiner and a guard sized for it."""
    layout = Layout.of(spec)
    combiner = size_combiner(layout, estimator)
    rng = generator(spec.seed, Purpose.SIZING)
    settles = front.history > layout.lead_in or spec.input.format == "comparator"
    return Design(
        front=front,
        estimator=estimator,
        combiner=combiner,
        guard=size_guard(layout, front, estimator, combiner, rng),
        lead_in=layout.lead_in,
        settling_results=int(settles),
    )


def _with_implied_layout(spec: Spec) -> Spec:
    core, goal = spec.core, spec.goal
    if core.frame is None or goal.results_per_second or goal.rms_error_hz:
        return spec
    return spec.with_core(frames=core.frames or 1, decimation=core.decimation or 1)


def _planners(spec: Spec) -> list[Planner]:
    methods = [method_named(spec.core.method)] if spec.core.method else METHODS.values()
    planners: list[Planner] = [load(method.planner)(spec) for method in methods]
    able, refusals = [], []
    for planner in [one for one in planners if one.is_asked_for()] or planners:
        try:
            planner.check()
            able.append(planner)
        except BadInput as refusal:
            refusals.append(refusal)
    if not able:
        raise refusals[-1]
    return able


def _observation(spec: Spec) -> tuple[int, int]:
    """The samples that a result should take, and the most that it may."""
    signal, goal, core = spec.signal, spec.goal, spec.core
    rate, snr_db = signal.sample_rate, signal.snr_db[0]
    allowed = MOST_TRANSFERS // spec.input.transfers_per_sample
    if goal.results_per_second:
        allowed = min(int(rate / goal.results_per_second * (1 + 1e-12)), allowed)
    if goal.rms_error_hz and allowed > 1:
        _check_goal_against_bound(spec, allowed, goal.rms_error_hz)
    if goal.results_per_second or (core.frame and core.frames):
        return allowed, allowed

    low, high = signal.relative_band
    frame = max(4 / min(low, 0.5 - high), 16, (core.frame or 0) * (core.decimation or 1))
    frame = max(frame, 16 * (core.decimation or 1)) + 3 * spec.input.packets * (
        core.decimation or 1
    )
    wanted = frame * (core.frames or 1)
    if goal.rms_error_hz:
        wanted = max(wanted, samples_for_error(snr_db, goal.rms_error_hz / rate / GOAL_OVER_BOUND))
    elif not core.frames:
        wanted = max(wanted, samples_for_error(snr_db, USUAL_RESOLUTION * (high - low)))
    return min(math.ceil(wanted), allowed), allowed


def _check_goal_against_bound(spec: Spec, allowed: int, goal_hz: float) -> None:
    rate, snr_db = spec.signal.sample_rate, spec.signal.snr_db[0]
    bound_hz = cramer_rao(snr_db, allowed) * rate
    if goal_hz < bound_hz:
        needed = samples_for_error(snr_db, goal_hz / rate)
        raise CheckFailed(
            f"goal.rms_error_hz = {goal_hz:g} is below the Cramér–Rao bound, {bound_hz:.3g} Hz "
            f"for {allowed} samples at {snr_db:g} dB. The bound meets it with results_per_second "
            f"at most {rate / needed:.3g}, or snr_db from "
            f"{snr_db + 20 * math.log10(bound_hz / goal_hz):.1f}; real cores need a little more"
        )


def _best_candidate(spec: Spec, planners: list[Planner], longest: int) -> Candidate:
    specs = [
        one for planner in planners for one in planner.worth_trying(longest, len(planners) == 1)
    ]
    if not specs:
        core = spec.core
        least = (core.frame or 8) * (core.frames or 1) * (core.decimation or 1)
        raise CheckFailed(
            f"goal.results_per_second = {spec.goal.results_per_second} is missed: a result takes "
            f"at least {least} samples, which gives {spec.signal.sample_rate / least:g}"
        )
    candidates = [
        Candidate(one, *load(method_named(one.core.method or "").designer)(one)) for one in specs
    ]
    if len(candidates) == 1:
        return candidates[0]
    worst, best = spec.signal.snr_db
    scores = [math.sqrt(_error(one, worst) * _error(one, (worst + best) / 2)) for one in candidates]
    for one, score in zip(candidates, scores, strict=True):
        layout = Layout.of(one.spec)
        log.info(
            "tried %s, decimation %d, frames %d: about %.3g Hz",
            *(one.estimator.summary(), layout.decimation, layout.frames),
            score * spec.signal.sample_rate,
        )
    enough = WORTH_MORE_AREA * min(scores)
    return next(one for one, score in zip(candidates, scores, strict=True) if score <= enough)


def _error(candidate: Candidate, snr_db: float) -> float:
    """In cycles per sample at the weakest level, from results of a few frames."""
    spec, layout = candidate.spec, Layout.of(candidate.spec)
    rng = generator(spec.seed, Purpose.SIZING)
    drawn = draw_trial(layout, candidate.front, rng, snr_db, spec.signal.level_dbfs[0], 2000)
    error = rms(Trial(layout, candidate.estimator, *drawn).errors)
    return error * layout.bound(snr_db) / shortened(layout).bound(snr_db)

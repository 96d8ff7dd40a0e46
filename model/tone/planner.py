"""Choosing what a spec leaves out, and making its Design."""

import logging
import math

from ..blocks.cic import CicDecimator
from ..core.design import Design
from ..core.goals import MAX_ERROR_DEVIATIONS, MAX_RETRIES, rate_missed, samples_at_rate
from ..errors import BadInput, CheckFailed, rounded
from ..plan.cost import Costing, unhurried
from ..signals.bounds import samples_for_error, tone_bound
from ..signals.tones import interference_gap
from ..spec import AskedToneSpec, Goal, ResolvedToneSpec
from .assembly import complete
from .circuit import with_loop_parts
from .fft.planner import FRAMES as FFT_FRAMES
from .fft.planner import FftPlanner
from .mlp.planner import MlpPlanner
from .phase.planner import PhasePlanner
from .search import best_candidate, error_of, say_what_stops_it
from .sizing.layout import (
    MAX_LEAD_IN,
    MAX_TRANSFERS,
    SAFE_FRAME_SNR,
    Candidate,
    Layout,
    Planner,
    check_layout,
    overlapping_period,
    window_samples,
    with_its_drift,
)
from .synchrophasor.sizing import check_standard, design_synchrophasor

log = logging.getLogger(__name__)

PLANNERS: dict[str, type[Planner]] = {"mlp": MlpPlanner, "fft": FftPlanner, "phase": PhasePlanner}

# With no goal, a result is long enough for the bound to be this share of the band.
USUAL_RESOLUTION = 1 / 150
# Observations are planned so that a goal is this many times the bound.
GOAL_OVER_BOUND = 1.3

# A goal that is so many times the bound is nearly always met, in the worst part of the band too.
REACHED_OVER_BOUND = 1.8
# Where no rate is asked for, a result has room for a frame of at least this many decimated samples,
PLANNED_FRAME = 16
# that keeps the band this many bins from DC and Nyquist,
PLANNED_CLEARANCE_BINS = 4
# and that reaches this many times SAFE_FRAME_SNR.
FRAME_SNR_MARGIN = 2

# A trial must beat the goal by this factor, for the scatter between it and the final measurement.
TRIAL_MARGIN = 1.08
# Error falls as length**-1.5 when frames combine by phase, and as length**-0.5 in a mean.
LENGTH_EXPONENTS = {"coherent": 2 / 3, "mean": 2}
# A retry is this much longer than that law asks, so that it seldom falls just short.
RETRY_OVERSHOOT = 1.1
# After this many time constants, a longer window gains under 10%.
RING_DOWN_TIME_CONSTANTS = 3
# In samples. A shorter ring-down is a click.
MIN_TIME_CONSTANT = 2


def design_tone(
    spec: AskedToneSpec, costing: Costing = unhurried
) -> tuple[ResolvedToneSpec, Design]:
    """The spec with every choice made, and its Design."""
    check(spec)
    if spec.goal.standard:
        return design_synchrophasor(with_loop_parts(spec))
    spec = _with_implied_layout(with_loop_parts(spec))
    planners = _planners(spec)
    longest, allowed = _observation(spec)
    best = _best_candidate(spec, planners, longest, costing)
    goal = spec.goal.planned_error_hz
    for _ in range(MAX_RETRIES):
        if goal is None or longest >= allowed:
            break
        fastest = best.spec.changed(signal=best.spec.signal.at_its_fastest_decay())
        error = error_of(best, spec.signal.snr_db[0], fastest)
        shortfall = TRIAL_MARGIN * error * spec.signal.sample_rate / goal
        if shortfall <= 1:
            break
        # While the frame can still grow, even a mean gains as fast as a line through phases.
        may_grow = not spec.core.frame and 2 * best.spec.core.frame <= FFT_FRAMES[-1]
        power = LENGTH_EXPONENTS[
            "coherent" if may_grow and best.spec.core.method != "mlp" else spec.core.combine
        ]
        longest = min(math.ceil(RETRY_OVERSHOOT * longest * shortfall**power), allowed)
        best = _best_candidate(spec, planners, longest, costing)
    core = spec.core
    say_what_stops_it(best, best.layout.samples if core.frame and core.frames else longest)
    _warn_of_limits(best.layout, best.decimator)
    resolved = with_its_drift(best.spec)
    return resolved, complete(resolved, best.decimator, best.estimator)


def check(spec: AskedToneSpec) -> None:
    """Refuse what the spec alone rules out. It takes no time."""
    if spec.goal.standard:
        return check_standard(spec)
    check_layout(spec)
    _planners(spec)
    _observation(_with_implied_layout(spec))
    signal = spec.signal
    if signal.decay_s and (samples := signal.decay_s[0] * signal.sample_rate) < MIN_TIME_CONSTANT:
        shortest = rounded(PLANNED_FRAME / signal.sample_rate)
        raise BadInput(
            f"signal.decay_s = {signal.decay_s[0]:g} is {samples:.3g} samples: a ring-down must "
            f"last at least {MIN_TIME_CONSTANT}",
            {"signal.decay_s": [shortest, max(shortest, signal.decay_s[1])]},
        )
    return None


def variants(spec: AskedToneSpec) -> list[AskedToneSpec]:
    """Specs of every method and several sizes, for the same signal and no error goal.

    All get the same observation time, unless the spec gives a frame and no goal.
    """
    if spec.goal.standard:
        return [spec]
    check_layout(spec)
    spec = _with_implied_layout(spec)
    goal, frame, longest = Goal(), spec.core.frame, _observation(spec)[0]
    free = dict.fromkeys(("method", "frame", "search", "hidden", "weight_bits", "activation_bits"))
    if frame is None or spec.goal != Goal():
        goal, frame = Goal(results_per_second=spec.signal.sample_rate / longest), None
        if overlapping_period(spec):
            goal = Goal(
                results_per_second=spec.goal.results_per_second, window_s=spec.goal.window_s
            )
        free |= {"frames": None, "decimation": None}
    spec = spec.with_core(**free).model_copy(update={"goal": goal})
    return [
        spec.with_core(method=name, **keys)
        for name, planner in PLANNERS.items()
        if name == "phase" or not spec.signal.decay_s
        for keys in planner(spec).variants(frame, longest)
    ]


def _with_implied_layout(spec: AskedToneSpec) -> AskedToneSpec:
    core, goal = spec.core, spec.goal
    if core.frame is None or goal != Goal():
        return spec
    return spec.with_core(frames=core.frames or 1, decimation=core.decimation or 1)


def _planners(spec: AskedToneSpec) -> list[Planner]:
    """Of the method that the spec names, or implies by its keys, or else of all that can serve."""
    every: dict[str, Planner] = {name: planner(spec) for name, planner in PLANNERS.items()}
    implied = [name for name, planner in every.items() if planner.is_asked_for()]
    names = implied or list(every)
    if spec.core.method is not None:
        names = [spec.core.method]
    able, refusals = [], []
    for name in names:
        try:
            every[name].check()
            able.append(every[name])
        except BadInput as refusal:
            refusals.append(refusal)
    if not able:
        raise refusals[-1]
    return able


def _warn_of_limits(layout: Layout, decimator: CicDecimator) -> None:
    rate = layout.spec.signal.sample_rate
    if decimator.order < layout.alias_proof_order:
        log.warning(
            "core.decimation = %d can fold tones above %.6g Hz into the band: filter them first",
            *(layout.decimation, rate / layout.decimation / 2),
        )


def _observation(spec: AskedToneSpec) -> tuple[int, int]:
    """The samples that a result should take, and the most that it may."""
    signal, goal, core = spec.signal, spec.goal, spec.core
    rate, snr_db = signal.sample_rate, signal.snr_db[0]
    allowed = MAX_TRANSFERS // spec.input.transfers_per_sample
    if goal.results_per_second and not overlapping_period(spec):
        allowed = min(samples_at_rate(rate, goal.results_per_second), allowed)
    allowed = min(window_samples(spec) or allowed, allowed)
    if spec.input.packets_per_second:
        allowed = min(samples_at_rate(rate, spec.input.packets_per_second), allowed)
    for key, deviations in (("rms_error_hz", 1), ("max_error_hz", MAX_ERROR_DEVIATIONS)):
        if getattr(goal, key) and allowed > 1:
            _check_goal_against_bound(spec, allowed, key, deviations)
    if goal.results_per_second or goal.window_s or (core.frame and core.frames):
        return allowed, allowed

    low, high = signal.relative_band
    decimated = max(core.frame or 0, PLANNED_FRAME) + MAX_LEAD_IN * spec.input.packets
    safe = SAFE_FRAME_SNR / 10 ** (snr_db / 10) / (1 + signal.is_complex)
    frame = max(
        PLANNED_CLEARANCE_BINS / signal.clearance((low, high)),
        decimated * (core.decimation or 1),
        FRAME_SNR_MARGIN * safe,
    )
    wanted = frame * (core.frames or 1)
    if signal.interference_dbc > -math.inf:
        wanted = max(wanted, PLANNED_CLEARANCE_BINS / interference_gap(signal))
    if error_hz := goal.planned_error_hz:
        wanted = max(
            wanted, samples_for_error(snr_db, error_hz / rate / GOAL_OVER_BOUND, signal.is_complex)
        )
    elif not core.frames:
        wanted = max(
            wanted, samples_for_error(snr_db, USUAL_RESOLUTION * (high - low), signal.is_complex)
        )
    if signal.decay_s:
        wanted = _for_a_ring_down(spec, wanted)
    return min(math.ceil(wanted), allowed), allowed


def _for_a_ring_down(spec: AskedToneSpec, steady: float) -> float:
    """Longer than a steady tone's time, until the goal is met or the fastest decay is over."""
    signal, error_hz = spec.signal.at_its_fastest_decay(), spec.goal.planned_error_hz
    whole = RING_DOWN_TIME_CONSTANTS / signal.relative_decays[1]
    if error_hz is None:
        return max(steady, whole)
    wanted, error = steady, error_hz / signal.sample_rate / GOAL_OVER_BOUND
    while wanted < 2 * whole and tone_bound(signal, signal.snr_db[0], wanted) > error:
        wanted *= RETRY_OVERSHOOT
    return wanted


def _check_goal_against_bound(
    spec: AskedToneSpec, allowed: int, key: str, deviations: float
) -> None:
    goal_hz = getattr(spec.goal, key)
    rate, snr_db = spec.signal.sample_rate, spec.signal.snr_db[0]
    bound_hz = deviations * tone_bound(spec.signal.at_its_fastest_decay(), snr_db, allowed) * rate
    if goal_hz < bound_hz:
        needed = samples_for_error(snr_db, goal_hz / rate / deviations, spec.signal.is_complex)
        can_wait = needed * spec.input.transfers_per_sample <= MAX_TRANSFERS
        can_wait &= spec.signal.decay_s is None
        slower = f", or results_per_second at most {rate / needed:.3g}" * can_wait
        if can_wait and spec.goal.window_s:
            slower = f", or window_s at least {needed / rate:.3g}"
        raise CheckFailed(
            f"goal.{key} = {goal_hz:g} is below the Cramér–Rao bound, {bound_hz:.3g} Hz "
            f"for {allowed} samples at {snr_db:g} dB. The bound meets it with snr_db from "
            f"{snr_db + 20 * math.log10(bound_hz / goal_hz):.1f}{slower}; real cores need a "
            "little more",
            {f"goal.{key}": rounded(REACHED_OVER_BOUND * bound_hz)},
        )


def _best_candidate(
    spec: AskedToneSpec, planners: list[Planner], longest: int, costing: Costing
) -> Candidate:
    if best := best_candidate(spec, planners, longest, costing):
        return best
    core = spec.core
    shortest = Layout(spec, core.frame or FFT_FRAMES[0], core.decimation or 1, core.frames or 1)
    min_samples = shortest.samples + shortest.lead_in * shortest.decimation
    if longest == window_samples(spec):
        raise CheckFailed(
            f"goal.window_s = {spec.goal.window_s:g} allows {longest} samples, and a result takes "
            f"at least {max(min_samples, longest + 1)}",
            {"goal.window_s": rounded(2 * max(min_samples, longest) / spec.signal.sample_rate)},
        )
    raise rate_missed(spec.signal.sample_rate, longest, min_samples)

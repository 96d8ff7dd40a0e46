"""Trying layouts, smallest first, until one is near the bound."""

import functools
import heapq
import logging
import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import rms
from ..errors import TooSlow
from ..plan.cost import Costing, Size
from ..signals.bounds import tone_bound
from ..signals.seeds import Purpose, generator
from ..signals.tones import meets_a_harmonic
from ..spec import AskedToneSpec, ResolvedToneSpec
from ..threads import side_by_side
from .assembly import drafted
from .checks.residuals import MIN_LINE_FRAMES
from .phase.planner import MIN_FRAME, PhasePlanner
from .sizing.layout import Candidate, Layout, Planner
from .sizing.residuals import needs_fit
from .sizing.trial import Trial, draw_trial, shortened

log = logging.getLogger(__name__)

# The search stops at a core whose error is within this factor of the bound for the whole time.
NEAR_THE_BOUND = 1.17
# Where a sequencer is too slow, the next core may be much larger, so this is near enough.
NEAR_FOR_A_FAST_CORE = 1.2
# Where none is, a smaller core is chosen over one whose error is lower by less than this.
WORTH_MORE_AREA = 1.06
# Beyond this factor, `build` says what stopped it.
REMARKABLE = 1.25
# Tones for each estimate of a candidate's error. This many give an RMS to about 2%.
TRIAL_TONES = 2000
# A harmonic that folds within this many bins of the tone moves it in any core. Where at most this
# share of tones meet one, those few would decide a comparison by chance, so it leaves them out.
FOLD_BINS, RARE_SHARE = 1.5, 0.05
# With fewer cycles than this in a result, the tone's image and DC raise even the exact bound.
FEW_CYCLES = 2.2
# Overlapping windows may each be worked afresh for up to so many decimated samples a second.
SPARE_SAMPLE_RATE = 6667
# DC may hide this share of a band through zero, for the sake of shorter frames.
MAX_BLIND_SHARE = 0.01


class _Plan(NamedTuple):
    """They sort by the hardware that they need, and then by their memory."""

    size: Size
    bits: int
    number: int
    planner: Planner
    layout: Layout
    is_costed: bool = False


class _Tried(NamedTuple):
    size: Size
    score: float
    is_near: bool
    candidate: Candidate


def best_candidate(
    spec: AskedToneSpec, planners: list[Planner], longest: int, costing: Costing
) -> Candidate | None:
    """The first, from the smallest, that keeps up and is near the bound. Or else the best."""
    usual = {one: one.worth_trying(longest, len(planners) == 1) for one in planners}
    offered, queue, tried = list[tuple[Planner, Layout]](), list[_Plan](), list[_Tried]()

    def offer(layouts: dict[Planner, list[Layout]], size: Size) -> None:
        for plan in _affordable([(p, one) for p, some in layouts.items() for one in some]):
            heapq.heappush(queue, _Plan(size, _memory_bits(*plan), len(offered), *plan))
            offered.append(plan)

    def size_of(candidate: Candidate) -> Size:
        size = _size(spec, candidate, costing)
        if Size.SEQUENCER < size < Size.REFUSED and usual:
            offer({p: p.for_speed(longest, usual.pop(p)) for p in list(usual)}, Size.SEQUENCER)
        return size

    offer(usual, Size.SEQUENCER)
    while queue and not any(one.is_near and one.size <= queue[0].size for one in tried):
        plan = heapq.heappop(queue)
        planner, layout = plan.planner, plan.layout
        time = layout.samples if spec.core.frame and spec.core.frames else longest
        # No estimator makes up for a layout whose own bound is too high.
        floor = layout.framing.bound(0) / tone_bound(spec.signal, 0, time)
        if any(floor >= one.score and plan.size >= one.size for one in tried):
            continue
        if plan.size == Size.REFUSED:
            break
        if not plan.is_costed and (sketch := _sketch(planner, layout)):
            size, hurried = size_of(sketch), (planner, replace(layout, is_hurried=True))
            offer({planner: planner.smaller(layout, size)}, Size.SEQUENCER)
            if (
                size in (Size.SEQUENCER, Size.REFUSED)
                or layout.is_hurried
                or hurried not in offered
            ):
                # Lanes are the fewer for a longer frame, which gives them more time.
                bits = -layout.frame * layout.decimation if size >= Size.LANES else plan.bits
                heapq.heappush(queue, plan._replace(size=size, bits=bits, is_costed=True))
        elif plan.size == Size.TOO_SLOW and spec.core.optimize == "speed" and not tried:
            raise TooSlow(
                "core.optimize = 'speed' is missed: no core for this signal, with results of "
                f"{layout.samples} samples, takes a sample on every clock",
                {"core.optimize": None},
            )
        elif plan.size < Size.UNFIT or not any(one.size < plan.size for one in tried):
            candidate = planner.design(layout)
            if (size := size_of(candidate)) == Size.REFUSED:
                continue
            # A mixer's words are sized to be near the bound, and its rivals are far larger.
            if layout.is_mixed or not (queue or tried):
                return candidate
            tried.append(_tried(candidate, size, time))
    near = [one for one in tried if one.is_near and one.size < Size.UNFIT]
    smallest = min((one.size for one in tried), default=Size.UNFIT)
    fitting = near or [one for one in tried if one.size <= max(smallest, Size.PARALLEL)]
    enough = WORTH_MORE_AREA * min((one.score for one in fitting), default=0)
    good = [one for one in fitting if one.is_near or one.score <= enough]
    return min(good, key=lambda one: one.size).candidate if good else None


def _size(spec: AskedToneSpec, candidate: Candidate, costing: Costing) -> Size:
    """What the spec leaves open stays open, and is not the resolved spec's default."""
    asked = candidate.spec.with_core(optimize=spec.core.optimize, dsp=spec.core.dsp is not False)
    return costing(asked, drafted(*candidate))


def _sketch(planner: Planner, layout: Layout) -> Candidate | None:
    """A network has none until it is trained, but costs no less than the fit that checks it."""
    if (own := planner.sketch(layout)) or layout.frame < MIN_FRAME or not needs_fit(layout):
        return own
    checker = PhasePlanner(planner.spec.with_core(method="phase"))
    return checker.sketch(replace(layout, is_hurried=True))


def _tried(candidate: Candidate, size: Size, time: int) -> _Tried:
    signal, core = candidate.spec.signal, candidate.spec.core
    snrs = sorted({signal.snr_db[0], signal.clean_snr_db})
    ratios = _over_the_bound(candidate, snrs, time, skips_folds=True)
    log.info(
        "tried %s, decimation %d, frames %d: up to %.3g times the bound",
        *(candidate.estimator.summary(), core.decimation, core.frames, max(ratios)),
    )
    # A floor that all share at the higher SNR must not hide how they differ at the lower.
    score = statistics.geometric_mean(ratios)
    near = NEAR_THE_BOUND if size == Size.SEQUENCER else NEAR_FOR_A_FAST_CORE
    return _Tried(size, score, max(ratios) <= near, candidate)


def _affordable(plans: list[tuple[Planner, Layout]]) -> list[tuple[Planner, Layout]]:
    """Without those that repeat too much work, hide too much near DC, or give a poor rate."""
    if not plans:
        return plans
    low, high = plans[0][1].spec.signal.relative_band
    blind = max(MAX_BLIND_SHARE * (high - low), 1.25 * min(layout.blind for _, layout in plans))
    rules: list[Callable[[Layout], bool]] = [
        lambda one: one.blind <= blind,
        lambda one: (
            one.repeats == 1 or one.is_hurried or one.load < SPARE_SAMPLE_RATE * one.decimation
        ),
        lambda one: not (one.wants("rate_hz_per_s") and 2 < one.frames < MIN_LINE_FRAMES),
    ]
    for rule in rules:
        plans = [plan for plan in plans if rule(plan[1])] or plans
    return plans


def _memory_bits(planner: Planner, layout: Layout) -> int:
    if layout.is_mixed:
        return 0
    footprint = planner.footprint(layout)
    if not isinstance(planner, PhasePlanner) and needs_fit(layout):
        footprint = footprint.with_fit(layout.frame)
    return footprint.bits(layout.frame)


def _over_the_bound(
    candidate: Candidate, snrs: list[float], samples: int, skips_folds: bool = False
) -> list[float]:
    signal = candidate.spec.signal
    return side_by_side(
        lambda snr: error_of(candidate, snr, None, skips_folds) / tone_bound(signal, snr, samples),
        snrs,
    )


@functools.lru_cache(maxsize=64)
def error_of(
    candidate: Candidate,
    snr_db: float,
    spec: ResolvedToneSpec | None = None,
    skips_folds: bool = False,
) -> float:
    """In cycles per sample at the weakest level, from results of a few frames."""
    layout = candidate._replace(spec=spec or candidate.spec).layout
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
    folded = meets_a_harmonic(drawn[0].frequency, layout.spec.signal, FOLD_BINS / short.samples)
    if skips_folds and folded.mean() <= RARE_SHARE:
        errors = errors[~folded]
    # More frames wear noise down fast, but also bring more slips.
    slipped = np.abs(errors) > short.framing.gross_error(snr_db)
    noise = rms(errors * ~slipped) * layout.framing.bound(snr_db) / short.framing.bound(snr_db)
    return math.hypot(noise, rms(errors * slipped) * math.sqrt(short.frames / layout.frames))


def say_what_stops_it(candidate: Candidate, longest: int) -> None:
    """If the core is well short of the bound, find the cause by taking each suspect away."""
    spec, layout = candidate.spec, candidate.layout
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
    log.warning(
        "at %g dB the error is about %.3g times the bound. What stops it: %s",
        snr_db,
        ratios[snr_db],
        cause,
    )

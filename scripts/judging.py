"""Measuring a Design, trying to fool it, and refusing one that is not worth having."""

import logging
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.carrier.challenges import challenge_carrier, challenge_with_faults
from ..model.carrier.planner import coarser_method
from ..model.core.accuracy import Accuracy, BandPart, measure
from ..model.core.challenge import Challenge
from ..model.core.design import Design
from ..model.core.goals import MAX_ERROR_DEVIATIONS
from ..model.errors import CheckFailed, Remedy, rounded
from ..model.signals.bounds import band_centre_error
from ..model.signals.events import CHANGE_OF_NOTE
from ..model.spec import CarrierSignal, Input, ResolvedSpec, ToneSignal
from ..model.spec.asked import MAX_FRAMES
from ..model.spec.sections import CLEAR_MARGIN_DB
from ..model.threads import side_by_side
from ..model.tone.challenges import challenge
from ..model.tone.sizing.layout import MAX_FRAME_SAMPLES, MAX_TRANSFERS
from ..model.tone.sizing.residuals import MIN_FITTED_SAMPLES
from ..model.tone.synchrophasor.conformance import Margin, conformance

log = logging.getLogger(__name__)

MAX_FLAGGED = 0.5
MAX_MISLEADING = 0.02
# At a clear SNR, a part of the band is not measured if it has more flags than this share.
MAX_PART_FLAGGED = 0.1
# One whose error is this many times the stated one is held to the spec's goals by itself.
MAX_PART_ERRORS = 2
# The shares of noise, and of events in a tone, that may give a wrong result with no flag.
MAX_FOOLED_BY_NOISE, MAX_FOOLED_BY_EVENTS = 0.005, 0.05
# A very short frame cannot tell all noise from a tone.
MAX_FOOLED_WHEN_SHORT = 0.05
# A share is held against a core only if its count is this many deviations over what is allowed.
SURE_DEVIATIONS = 3
BAND_SAMPLES, CHALLENGE_SAMPLES = 10_000_000, 1_000_000
CARRIER_CHALLENGE_SAMPLES, FAULT_SAMPLES = 3_000_000, 1_500_000
# A carrier's largest error is sought at so many SNRs, with so many samples of each modulation.
CARRIER_SNRS, MODULATION_SAMPLES = 5, 1_000_000
# A goal that was missed is offered at this many times what was reached, which scatters.
GOAL_MARGIN = 1.25
# With this many cycles in a result, a fit can tell the tone from its image and from DC.
ENOUGH_CYCLES = 1.5


class Verdict(NamedTuple):
    ends: list[Accuracy]
    """At the worst SNR, and at the best if that differs."""
    clear: Accuracy | None
    """Of a tone core, at a clear SNR and with every harmonic at its limit."""
    challenges: list[Challenge]
    conformance: list[Margin]


def judge(spec: ResolvedSpec, design: Design) -> Verdict:
    """Raises `CheckFailed` with the cause, and what might help."""
    signal, margins = spec.signal, []
    if spec.goal.standard:
        log.info("running the standard's tests")
        margins = conformance(spec, design.interface, design.results)
    ends = [measure(spec, design, snr_db) for snr_db in sorted(set(signal.snr_db))]
    _judge_errors(spec, design, ends)
    clear, largest = None, 0.0
    log.info("trying to fool it")
    if isinstance(signal, ToneSignal):
        stated = ends[0].rms_error_hz
        clear = measure(spec, design, signal.clear_snr_db, samples=BAND_SAMPLES, at_limits=True)
        if uneven := _judge_band(spec, design, clear, stated):
            largest = MAX_ERROR_DEVIATIONS * uneven.rms_error_hz
            _judge_goals(
                spec, design, replace(clear, rms_error_hz=uneven.rms_error_hz, max_error_hz=largest)
            )
        snrs = sorted({signal.clear_snr_db, signal.snr_db[0]}, reverse=True)
        tried = side_by_side(
            lambda snr: challenge(spec, design, stated, snr, CHALLENGE_SAMPLES), snrs
        )
        _judge_challenges(spec, design, tried[0])
        challenges = [one for some in tried for one in some]
    else:
        largest = _largest_error_of_a_carrier(spec, design)
        challenges = challenge_carrier(spec, design, CARRIER_CHALLENGE_SAMPLES)
        worst = max(challenges, key=lambda one: one.wrong)
        if _exceeds(worst.wrong, MAX_FOOLED_BY_NOISE, worst.trials):
            remedy = (
                "" if design.method == "spectral" else ". The spectral method can tell them apart"
            )
            log.warning(
                "%.0f%% of %s passes for a carrier%s", 100 * worst.wrong, worst.event, remedy
            )
        challenges += challenge_with_faults(spec, design, FAULT_SAMPLES)
    ends[0] = replace(ends[0], max_error_hz=max(ends[0].max_error_hz, largest))
    _judge_goals(spec, design, ends[0])
    return Verdict(ends, clear, challenges, margins)


def _largest_error_of_a_carrier(spec: ResolvedSpec, design: Design) -> float:
    """Of its worst modulation and SNR. At the lowest SNR, few results may be left unflagged."""
    signal = spec.signal
    assert isinstance(signal, CarrierSignal)
    each = [spec.changed(signal=signal.changed(modulations=(one,))) for one in signal.modulations]
    snrs = np.unique(np.linspace(*signal.snr_db, CARRIER_SNRS)).tolist()
    return max(
        measure(one, design, snr_db, samples=MODULATION_SAMPLES).max_error_hz
        for one in each
        for snr_db in snrs
    )


def _judge_errors(spec: ResolvedSpec, design: Design, ends: list[Accuracy]) -> None:
    best = ends[-1]
    guess = band_centre_error(spec.signal.band)
    # The margin is for the measurement's own scatter, so that a constant answer cannot pass.
    if best.rms_error_hz >= guess * (1 - 2 / best.trials**0.5):
        raise CheckFailed(
            f"{design.summary()} is no better than answering the band's centre: its "
            f"error at {best.snr_db:g} dB is {best.rms_error_hz:.3g} Hz against {guess:.3g} Hz",
            *_longer(spec, design),
            _cleaner(spec),
        )
    for accuracy in ends:
        # A carrier's range may reach into the noise, as the paper's does. Flags then say so.
        may_drown = spec.signal.kind == "cfo" and accuracy is not best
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
                    f"{accuracy.level_dbfs:g} dBFS, {share:.0%} of its results are {fault}",
                    *_remedies(spec, design),
                )


def _judge_goals(spec: ResolvedSpec, design: Design, worst: Accuracy) -> None:
    for key in ("rms_error_hz", "max_error_hz"):
        goal, reached = getattr(spec.goal, key), getattr(worst, key)
        if goal is not None and reached > goal:
            raise CheckFailed(
                f"goal.{key} = {goal:g} is missed: {design.summary()} reached {reached:.3g} Hz at "
                f"{worst.snr_db:g} dB and {worst.level_dbfs:g} dBFS, where the bound is "
                f"{worst.bound_hz:.3g} Hz",
                {f"goal.{key}": rounded(GOAL_MARGIN * reached)},
                coarser_method(spec),
            )


def _judge_band(
    spec: ResolvedSpec, design: Design, clear: Accuracy, stated_hz: float
) -> BandPart | None:
    """It gives the worst part of the band, if its error is far above the stated one."""
    # Where the spec has one SNR, noise alone raises some flags, and scatters the parts.
    slack = 2 if spec.signal.clear_snr_db < spec.signal.snr_db[0] + CLEAR_MARGIN_DB else 1
    for part in clear.by_frequency:
        if _exceeds(part.flagged, slack * MAX_PART_FLAGGED, part.trials):
            raise CheckFailed(
                f"{design.summary()} cannot measure {part.low_hz:.6g} to {part.high_hz:.6g} Hz: "
                f"at {clear.snr_db:g} dB, {part.flagged:.0%} of its results are flagged"
                + _shortage(spec, design),
                *_remedies(spec, design, part),
            )
    worst = max(clear.by_frequency, key=lambda part: part.rms_error_hz)
    # A standard has limits of its own on the error.
    if worst.rms_error_hz <= slack * MAX_PART_ERRORS * stated_hz or spec.goal.standard:
        return None
    log.warning(
        "its error is uneven: with every disturbance at its limit, it is %.3g Hz from %.6g to "
        "%.6g Hz, against %.3g Hz overall",
        *(worst.rms_error_hz, worst.low_hz, worst.high_hz, stated_hz),
    )
    return worst


def _judge_challenges(spec: ResolvedSpec, design: Design, challenges: list[Challenge]) -> None:
    by_noise = MAX_FOOLED_WHEN_SHORT if _is_short(spec, design) else MAX_FOOLED_BY_NOISE
    signal = spec.signal
    assert isinstance(signal, ToneSignal)
    # A change of note by less than the spec's drift passes for a sweep, and reads as its middle.
    swept = (signal.drift_hz_per_s or 0) * design.window.length / spec.input_rate
    as_sweeps = {CHANGE_OF_NOTE: 2 * swept / (signal.band[1] - signal.band[0])}
    for one in sorted(challenges, key=lambda one: -one.wrong):
        by_events = max(MAX_FOOLED_BY_EVENTS, as_sweeps.get(one.event, 0))
        if _exceeds(one.wrong, by_events if one.has_tone else by_noise, one.trials):
            cause = (
                f"is fooled when {one.event}"
                if one.has_tone
                else f"cannot tell {one.event} from a tone"
            )
            raise CheckFailed(
                f"{design.summary()} {cause}: {one.wrong:.1%} of its results are wrong with no "
                f"flag{_shortage(spec, design)}",
                *_remedies(spec, design),
            )


def _is_short(spec: ResolvedSpec, design: Design) -> bool:
    return design.window.length < MIN_FITTED_SAMPLES * spec.input.transfers_per_sample


def _exceeds(share: float, allowed: float, trials: int) -> bool:
    return share * trials > allowed * trials + SURE_DEVIATIONS * math.sqrt(allowed * trials) + 1


def _clear_hz(spec: ResolvedSpec, design: Design) -> float:
    """How far a real tone must be from DC and Nyquist, if the band is not. Otherwise 0."""
    signal, room = spec.signal, ENOUGH_CYCLES * spec.input_rate / design.window.length
    clearance = min(signal.band[0], signal.sample_rate / 2 - signal.band[1])
    return room * (clearance < room and not signal.is_complex)


def _shortage(spec: ResolvedSpec, design: Design) -> str:
    if _clear_hz(spec, design):
        return ". A result holds too few cycles"
    return ". A result holds too few samples" * _is_short(spec, design)


def _longer(spec: ResolvedSpec, design: Design, times: float = 2) -> list[Remedy]:
    """The ways to an observation that is so many times as long. There are none at a limit."""
    transfers = times * design.window.length
    each = spec.input.transfers_per_sample * getattr(spec.core, "decimation", 1)
    if transfers > min(MAX_TRANSFERS, MAX_FRAME_SAMPLES * each) or getattr(
        spec.signal, "decay_s", None
    ):
        return []
    seconds, goal = transfers / spec.input_rate, spec.goal
    timed = {"goal.window_s": rounded(seconds)} if goal.window_s else {}
    if not goal.window_s or (spec.input.packets and goal.results_per_second):
        timed["goal.results_per_second"] = rounded(0.99 / seconds)
    return [{"core.frames": min(math.ceil(times * spec.core.frames), MAX_FRAMES)}, timed]


def _cleaner(spec: ResolvedSpec) -> Remedy:
    worst, best = spec.signal.snr_db
    return {"signal.snr_db": [worst + CLEAR_MARGIN_DB, max(worst + CLEAR_MARGIN_DB, best)]}


def _remedies(spec: ResolvedSpec, design: Design, part: BandPart | None = None) -> list[Remedy]:
    """For a core that flags too much, or too little."""
    signal, found = spec.signal, list[Remedy]()
    (low, high), nyquist = signal.band, signal.sample_rate / 2
    if room := _clear_hz(spec, design):
        found += [{"signal.band": [max(low, rounded(room)), min(high, nyquist - rounded(room))]}]
        return [*found, *_longer(spec, design, room / min(low, nyquist - high))]
    if isinstance(signal, ToneSignal):
        for key in ("interference_dbc", "harmonics_dbc"):
            if (level := getattr(signal, key)) > type(signal).model_fields[key].default:
                found.append({f"signal.{key}": level - CLEAR_MARGIN_DB})
    else:
        found += [{"input.bits": max(spec.input.bits, Input().bits)}, coarser_method(spec)]
    if part and (part.low_hz == low) != (part.high_hz == high):
        inner = (part.high_hz, high) if part.low_hz == low else (low, part.low_hz)
        found.append({"signal.band": [float(f"{edge:.6g}") for edge in inner]})
    return [*_longer(spec, design), *found, _cleaner(spec)]

"""Measuring a Design, trying to fool it, and refusing one that is not worth having."""

import logging
import math
from typing import NamedTuple

from ..model.carrier.challenges import challenge_carrier
from ..model.core.accuracy import Accuracy, BandPart, measure
from ..model.core.challenge import Challenge
from ..model.core.design import Design
from ..model.errors import CheckFailed
from ..model.signals.bounds import band_centre_error
from ..model.signals.events import CHANGE_OF_NOTE
from ..model.spec import ResolvedSpec, ToneSignal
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
# At a clear SNR, a part of the band is not measured if it has more flags than this share,
MAX_PART_FLAGGED = 0.1
# or an error of this many times the stated one.
MAX_PART_ERRORS = 2
# The shares of noise, and of events in a tone, that may give a wrong result with no flag.
MAX_FOOLED_BY_NOISE, MAX_FOOLED_BY_EVENTS = 0.005, 0.05
# A very short frame cannot tell all noise from a tone.
MAX_FOOLED_WHEN_SHORT = 0.05
# A share is held against a core only if its count is this many deviations over what is allowed.
SURE_DEVIATIONS = 3
BAND_SAMPLES, CHALLENGE_SAMPLES = 10_000_000, 1_000_000
CARRIER_CHALLENGE_SAMPLES = 3_000_000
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
    """Raises `CheckFailed` with the cause and a remedy."""
    signal, margins = spec.signal, []
    if spec.goal.standard:
        log.info("running the standard's tests")
        margins = conformance(spec, design.interface, design.results)
    ends = [measure(spec, design, snr_db) for snr_db in sorted(set(signal.snr_db))]
    _judge_errors(spec, design, ends)
    clear = None
    log.info("trying to fool it")
    if isinstance(signal, ToneSignal):
        stated = ends[0].rms_error_hz
        clear = measure(spec, design, signal.clear_snr_db, samples=BAND_SAMPLES, at_limits=True)
        _judge_band(spec, design, clear, stated)
        snrs = sorted({signal.clear_snr_db, signal.snr_db[0]}, reverse=True)
        tried = side_by_side(
            lambda snr: challenge(spec, design, stated, snr, CHALLENGE_SAMPLES), snrs
        )
        _judge_challenges(spec, design, tried[0])
        challenges = [one for some in tried for one in some]
    else:
        challenges = challenge_carrier(spec, design, CARRIER_CHALLENGE_SAMPLES)
        worst = max(challenges, key=lambda one: one.wrong)
        if _exceeds(worst.wrong, MAX_FOOLED_BY_NOISE, worst.trials):
            remedy = (
                "" if design.method == "spectral" else ". The spectral method can tell them apart"
            )
            log.warning(
                "%.0f%% of %s passes for a carrier%s", 100 * worst.wrong, worst.event, remedy
            )
    _judge_goals(spec, design, ends[0])
    return Verdict(ends, clear, challenges, margins)


def _judge_errors(spec: ResolvedSpec, design: Design, ends: list[Accuracy]) -> None:
    best = ends[-1]
    guess = band_centre_error(spec.signal.band)
    # The margin is for the measurement's own scatter, so that a constant answer cannot pass.
    if best.rms_error_hz >= guess * (1 - 2 / best.trials**0.5):
        raise CheckFailed(
            f"{design.summary()} is no better than answering the band's centre: its "
            f"error at {best.snr_db:g} dB is {best.rms_error_hz:.3g} Hz against {guess:.3g} Hz. "
            + _either(_longer(spec, design), "widen signal.band", "raise signal.snr_db")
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
                    f"{accuracy.level_dbfs:g} dBFS, {share:.0%} of its results are {fault}. "
                    + _either(
                        _longer(spec, design),
                        "try another core.method",
                        "narrow signal.band",
                        "raise signal.snr_db",
                    )
                )


def _judge_goals(spec: ResolvedSpec, design: Design, worst: Accuracy) -> None:
    for key in ("rms_error_hz", "max_error_hz"):
        goal, reached = getattr(spec.goal, key), getattr(worst, key)
        if goal is not None and reached > goal:
            raise CheckFailed(
                f"goal.{key} = {goal:g} is missed: {design.summary()} reached {reached:.3g} Hz at "
                f"{worst.snr_db:g} dB and {worst.level_dbfs:g} dBFS, where the bound is "
                f"{worst.bound_hz:.3g} Hz"
            )


def _judge_band(spec: ResolvedSpec, design: Design, clear: Accuracy, stated_hz: float) -> None:
    # Where the spec has one SNR, noise alone raises some flags, and scatters the parts.
    slack = 2 if spec.signal.clear_snr_db < spec.signal.snr_db[0] + CLEAR_MARGIN_DB else 1
    for part in clear.by_frequency:
        if _exceeds(part.flagged, slack * MAX_PART_FLAGGED, part.trials):
            fault = f"{part.flagged:.0%} of its results are flagged"
        # A standard has limits of its own on the error.
        elif part.rms_error_hz > slack * MAX_PART_ERRORS * stated_hz and not spec.goal.standard:
            fault = f"its error is {part.rms_error_hz:.3g} Hz, against {stated_hz:.3g} Hz overall"
        else:
            continue
        raise CheckFailed(
            f"{design.summary()} cannot measure {part.low_hz:.6g} to {part.high_hz:.6g} Hz: "
            f"at {clear.snr_db:g} dB, {fault}. {_remedy(spec, design, part)}"
        )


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
                f"flag. {_remedy(spec, design)}"
            )


def _is_short(spec: ResolvedSpec, design: Design) -> bool:
    return design.window.length < MIN_FITTED_SAMPLES * spec.input.transfers_per_sample


def _exceeds(share: float, allowed: float, trials: int) -> bool:
    return share * trials > allowed * trials + SURE_DEVIATIONS * math.sqrt(allowed * trials) + 1


def _either(*ways: str) -> str:
    *others, last = filter(None, ways)
    sentence = f"{', '.join(others)}, or {last}" if others else last
    return sentence[0].upper() + sentence[1:]


def _longer(spec: ResolvedSpec, design: Design, seconds: float | None = None) -> str:
    """The way to a longer observation, perhaps of so many `seconds`. Empty at a limit."""
    transfers = seconds * spec.input_rate if seconds else 2 * design.window.length
    each = spec.input.transfers_per_sample * getattr(spec.core, "decimation", 1)
    if transfers > min(MAX_TRANSFERS, MAX_FRAME_SAMPLES * each):
        return ""
    if spec.goal.window_s:
        return f"set goal.window_s to {seconds:.3g} or more" if seconds else "raise goal.window_s"
    if seconds:
        return f"set goal.results_per_second to {1 / seconds:.3g} or less"
    if spec.goal.results_per_second:
        return "lower goal.results_per_second"
    return "raise core.frames" * (
        spec.core.frames < MAX_FRAMES and not getattr(spec.signal, "decay_s", None)
    )


def _remedy(spec: ResolvedSpec, design: Design, part: BandPart | None = None) -> str:
    signal = spec.signal
    assert isinstance(signal, ToneSignal)
    (low, high), nyquist = signal.band, signal.sample_rate / 2
    room, clearance = (
        ENOUGH_CYCLES * spec.input_rate / design.window.length,
        min(low, nyquist - high),
    )
    if clearance < room and not signal.is_complex:
        edge = f"start signal.band at {room:.3g} Hz or above" * (room < high)
        if clearance < low:
            edge = f"end signal.band at {nyquist - room:.6g} Hz or below" * (nyquist - room > low)
        longer = _longer(spec, design, ENOUGH_CYCLES / clearance)
        return "A result holds too few cycles. " + _either(
            edge, longer, "change signal.sample_rate" * (not (edge or longer))
        )
    if _is_short(spec, design):
        return "A result holds too few samples. " + _either(
            "raise core.frame", _longer(spec, design)
        )
    loud = [
        f"signal.{key}"
        for key in ("harmonics_dbc", "interference_dbc")
        if getattr(signal, key) > -math.inf
    ]
    return _either(
        "leave [core] for build to choose",
        f"leave {part.low_hz:.6g} to {part.high_hz:.6g} Hz out of signal.band"
        if part
        else "narrow signal.band",
        f"lower {' or '.join(loud)} with a filter ahead of the core" * bool(loud),
    )

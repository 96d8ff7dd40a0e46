"""How large each of a core's residuals may be."""

import math

import numpy as np

from ...arrays import Floats
from ...checks.calibration import upper_limit
from ...checks.check import Check, Limit, Term, at_least, at_most, check
from ...core.accuracy import BAND_PARTS
from ..checks.residuals import (
    MIN_LINE_FRAMES,
    RESIDUALS,
    WITHIN_FRAMES,
    Groups,
)
from ..fit.envelope import Envelope
from ..fit.moments import block_times, parabola
from ..fit.sine import SineFit
from ..frames.estimator import Estimator
from .fit import block_gain
from .harm import MIN_CYCLES, Tolerance, mean_size
from .layout import Layout
from .residuals import allowed_drift, drift_shows
from .trial import TRIAL_FRAMES, Trial, shortened

# A real tone's phase wanders by this many turns from one part of a result to the next.
MIN_WANDER = 2e-4
# The share of good results at the worst SNR that a check may flag. Those that see a jump of phase
# must be tight, since one that does harm is only just above the noise.
FALSE_ALARMS, TIGHT = 1.6e-4, {"block cusum": 0.0082, "frame cusum": 0.0082, "slip": 0.0026}
# The same at the lowest level alone, and for a statistic over the noise that is measured beside it.
QUIET_ALARMS, RATIO_ALARMS = 0.018, 3.4e-4
# A slip is the size of one normal value, whose logarithm has a long tail downwards instead.
SLIP_ALARMS = 3.4e-6
# For a statistic, a measure of the noise that a fault raises much less. Its limit may follow that.
REFERENCES = {
    **dict.fromkeys(("lower tone", "block cusum"), "residual"),
    **dict.fromkeys(("frame cusum", "slip"), "phase noise"),
}
# These move in step with the result, so a goal that lets it move further raises their limits.
OF_PHASES = set(RESIDUALS) - {"residual", "lower tone", "fade", "decay"}
# Between bins, the Hann window loses up to 1.4 dB. A bin within this share of the strongest may
# therefore hold the stronger tone.
MAX_RIVAL = 0.75, 0.82
# A limit that follows the noise stays this far above what harmonics and rounding give,
DISTORTION_MARGIN = 1.3
# and above this share of its highest, where a fault moves a result by under three errors.
HARMLESS_SHARE = 0.3
# At a simple fraction of the rate, harmonics keep step with the frames and the oscillator.
# Few tones of a trial fall there, so the limit is this far above the worst of them.
IN_STEP_MARGIN = 1.5
# A sweeping tone may fade by this many times what its fit can follow, which does little harm.
SWELL_LATITUDE = 2.5
# The share of the noisiest tones that the limit on their decay may flag.
DECAY_ALARMS = 0.001
# From this SNR of a decimated sample up, the residual shows a tone that is there only in part.
FADING_SNR = 4
# A limit follows the noise only if that can lower it by this factor.
WORTH_FOLLOWING = 1.3
# A limit in proportion to the amplitude may be this much higher, for a factor of fewer adders.
LATITUDE = 1.03


def residual_checks(
    layout: Layout,
    estimator: Estimator,
    fit: SineFit | None,
    corners: list[Trial],
    alone: list[Trial],
    at_edges: Trial,
    tolerance: Tolerance,
    turn: int,
) -> list[Check]:
    """The first two corners are at the worst SNR. The last, and the edges, are at the best.

    All have the spec's interference, which raises the noise. `alone` are the corners without it.
    `turn` is a cycle per sample, in the result's unit.
    """
    growth, drifting, signal = (
        growth_of(layout),
        from_drift(layout, estimator.phase_bits, fit),
        layout.spec.signal,
    )
    is_placed = "other harmonic" in at_edges.found

    def checks_of(name: str) -> list[Check]:
        if name == "decay":
            assert fit and fit.envelope
            return [_decay_check(fit.envelope, corners)]
        is_proportional, grown = name in WITHIN_FRAMES, growth.get(name, 1)

        def relative(trial: Trial) -> Floats:
            return (
                grown
                * trial.found[name]
                / (np.maximum(trial.found["level"], 1) if is_proportional else 1)
            )

        # A fine search tells which of the lower tones may be this one's fundamental.
        checked = "other harmonic" if name == "lower tone" and is_placed else name

        def as_limit(reached: float) -> Limit:
            most = reached + drifting.get(name, 0)
            part = Term.ratio("level", most, LATITUDE * most) if is_proportional else most
            return at_most(checked, part)

        # The tones are at the two edges in turn.
        clean = [relative(at_edges)[::2], relative(at_edges)[1::2], relative(corners[-1])]
        if fit and fit.harmonics:
            # Where two harmonics fold onto each other, the fit leaves more of both.
            by_frequency = clean[-1][np.argsort(corners[-1].tones.frequency)]
            clean[2:2] = np.array_split(by_frequency, BAND_PARTS)
        distortion = max(upper_limit(each, FALSE_ALARMS) for each in clean)
        if name == "disagreement" or (name == "block curvature" and layout.frames > 1):
            distortion = max(distortion, IN_STEP_MARGIN * clean[-1].max())
        noisy = [relative(trial) for trial in corners[:2]]
        noise = max(
            upper_limit(np.concatenate(noisy), TIGHT.get(name, FALSE_ALARMS)),
            upper_limit(noisy[0], QUIET_ALARMS),
        )
        at_clear_snr = noise * 10 ** ((signal.snr_db[0] - signal.clear_snr_db) / 20)
        highest = max(
            noise, math.hypot(distortion, at_clear_snr) if at_clear_snr < noise else distortion
        )
        lowest = max(DISTORTION_MARGIN * distortion, HARMLESS_SHARE * highest)
        if name in OF_PHASES and tolerance.latitude > 1:
            lowest = highest = max(highest, tolerance.latitude * noise)
        reference, fixed = REFERENCES.get(name, ""), check(checked, as_limit(highest))
        if name == "residual" and fit and not fit.envelope and tolerance.other_tone:
            tone = layout.frame * (1 + fit.is_complex) * mean_size(tolerance.other_tone)
            return _beside_a_tone(
                layout, estimator, as_limit(highest), as_limit(math.hypot(highest, tone)), turn
            )
        may_follow = reference in at_edges.found and (
            name in ("lower tone", "slip") or drift_shows(layout)
        )
        if not may_follow or highest < WORTH_FOLLOWING * lowest:
            return [fixed]
        ratios = np.concatenate(
            [np.maximum(t.found[name], 1) / np.maximum(t.found[reference], 1) for t in alone[:2]]
        )
        # A ratio's tail is long, and that of its logarithm is not.
        tail = math.exp(upper_limit(np.log(ratios), RATIO_ALARMS))
        if name == "slip":
            tail = min(tail, upper_limit(ratios, SLIP_ALARMS))
        # One that is mostly zero has no such tail.
        ratio = grown * min(tail, 2 * ratios.max())
        if fit is None:
            ratio *= (shortened(layout).frames - 2) / (layout.frames - 2)
        following = at_most(checked, Term.ratio(reference, ratio, LATITUDE * ratio))
        return [fixed, check(f"{checked} over the noise", following, as_limit(lowest))]

    names = [name for name in RESIDUALS if name in at_edges.found]
    is_followed = fit is not None and fit.envelope is not None
    is_strong = 10 ** (signal.snr_db[0] / 10) * layout.decimation >= FADING_SNR
    if (is_strong or is_followed) and "fade" in names:
        names.remove("fade")
    rival = check("two tones", at_most("other tone", Term.ratio("strongest bin", *MAX_RIVAL)))
    return [one for name in names for one in checks_of(name)] + [rival] * is_placed


def _beside_a_tone(
    layout: Layout, estimator: Estimator, alone: Limit, with_a_tone: Limit, turn: int
) -> list[Check]:
    """The residual may hold another tone, but for a result that is near zero.

    There, and wherever no search looks for it, only the residual shows a lower fundamental.
    """
    clear = MIN_CYCLES / layout.samples
    if layout.spans_an_octave:
        clear = max(clear, estimator.parts_octaves_from / layout.decimation)
    if clear >= max(map(abs, layout.spec.signal.relative_band)):
        return [check("residual", alone)]
    checks = [check("residual", with_a_tone)]
    if layout.spec.signal.spans_zero or min(map(abs, layout.spec.signal.relative_band)) < clear:
        checks.append(check("residual near zero", alone, at_least("offset", clear * turn)))
    return checks


def _decay_check(envelope: Envelope, corners: list[Trial]) -> Check:
    """A clean tone that is cut short leaves no more than the worst noise does, but falls faster."""
    reached = np.quantile([t.found["decay"] for t in corners[:2]], 1 - DECAY_ALARMS)
    allowed = envelope.limits[1] * (1 if envelope.setting_bits else SWELL_LATITUDE)
    return check("decay", at_most("decay", max(reached, allowed)))


def growth_of(layout: Layout) -> dict[str, float]:
    """From a trial's few frames to a whole result, for white noise on the frames' phases."""
    if not layout.coherent or layout == shortened(layout):
        return {"disagreement": layout.frames / shortened(layout).frames}
    allows_drift = drift_shows(layout)

    def sizes(frames: int) -> Floats:
        """The deviations of the largest running sum and of the second moment."""
        count, stride, length = Groups.of(frames, allows_drift)
        places = np.arange(frames) - stride * np.arange(count)[:, None]
        sums, powers = (
            (places >= 0) & (places < length),
            np.vander(np.arange(count), 2 + allows_drift),
        )
        running = np.cumsum(sums - powers @ np.linalg.lstsq(powers, sums)[0], axis=0)
        return np.array(
            [np.linalg.norm(running, axis=1).max(), np.linalg.norm(parabola(count) @ sums)]
        )

    cusum, curvature = (sizes(layout.frames) / sizes(TRIAL_FRAMES)).tolist()
    return {
        "frame cusum": cusum,
        "frame curvature": curvature,
        "fade": _extreme(layout.frames) / _extreme(TRIAL_FRAMES),
    }


def from_drift(layout: Layout, phase_bits: int, fit: SineFit | None) -> dict[str, float]:
    """What a tone that drifts as far as it may adds to each statistic."""
    drift, added = allowed_drift(layout), dict[str, float]()

    def second_moment(count: int, spacing: int) -> float:
        """Of the phase in turns, at that many instants so many decimated samples apart."""
        times = np.array(block_times(count)) * spacing * layout.decimation / 2
        return float(parabola(count) @ times**2) * drift / (2 * layout.samples)

    if layout.coherent and layout.frames >= MIN_LINE_FRAMES:
        count, stride, length = Groups.of(layout.frames, drift_shows(layout))
        one_turn = length << phase_bits
        added["frame curvature"] = second_moment(count, stride * layout.frame) * one_turn
        added["frame cusum"] = MIN_WANDER * one_turn
    if fit:
        count = layout.frame // fit.block_length - fit.block_order + 1
        gain = block_gain(fit) / 2**fit.noise_shift
        bend = 0 if fit.sweep else second_moment(count, fit.block_length)
        added["block curvature"] = bend * math.tau * gain
        added["block cusum"] = MIN_WANDER * math.tau * gain
        added["scatter"] = drift * layout.decimation * 2**fit.turn_bits
    return added


def _extreme(frames: int) -> float:
    """The range of that many normal values, over their sum's size, but for a constant."""
    return math.sqrt(math.log(frames)) / frames

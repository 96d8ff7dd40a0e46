"""Which residuals a core needs, how large they may be, and the error bars that follow from them."""

import math

import numpy as np

from ...arrays import Floats, rms
from ...blocks.cic import CicDecimator
from ...checks.calibration import SHOULDER, deviations, upper_limit
from ...checks.check import Check, Limit, Term, at_most, check
from ...checks.flags import FLAGS_FIELD
from ...core.accuracy import BAND_PARTS
from ...fixed.gains import Gain
from ...fixed.kernel import WORD_BITS, Kernel
from ...fixed.values import Value
from ...signals.bounds import decay_loss
from ..checks.residuals import (
    LINE_BLOCKS,
    MIN_LINE_FRAMES,
    PARABOLA_BLOCKS,
    RESIDUALS,
    WITHIN_FRAMES,
    Curve,
    Groups,
    blocks_wanted,
)
from ..fields.noise import DB_PER_STEP, NoiseScale
from ..fit.envelope import Envelope
from ..fit.moments import block_times, parabola
from ..fit.sine import SineFit
from ..frames.estimator import Estimator
from .fit import FitShape, block_gain, size_fit, with_enough_passes
from .layout import SWEEP_UNDER_NOISE, Layout
from .solver import setting_decays
from .trial import TRIAL_FRAMES, Trial, shortened

# A result this many errors from the truth is wrong, and must be flagged.
WRONG_ERRORS = 8
# Fewer samples than this cannot tell noise from a tone, however well they are fitted.
MIN_FITTED_SAMPLES = 32
# Second differences of fewer frames' phases than this give too rough a measure of the noise.
MIN_JITTER_FRAMES = 16
# Among many frames, a few blocks in each are enough.
FEW_BLOCKS = 4
# A ring-down has most to say within its first few.
BLOCKS_PER_TIME_CONSTANT, MAX_BLOCKS = 5, 64
# A line's coefficients, and a parabola's, keep this many bits below those that the noise reaches.
CURVE_BITS, DB_PER_BIT = {False: 4, True: 7}, 6
# The curve is taken off to this many bits below the noise.
PROJECTION_BITS = 4
# Advances of phase are followed this many deviations of a frame's phase from the first, and this
# many turns further for the estimator's bias. One beyond that is flagged, whatever its size.
ADVANCE_DEVIATIONS, ADVANCE_BIAS = 20, 0.01
# A fit that only sets flags resolves noise this far below the spec's worst.
CHECKING_MARGIN_DB = 12

# A real tone's phase wanders by this many turns from one part of a result to the next.
MIN_WANDER = 2e-4
# A drift of this many times the bound moves the phases no further from a line than noise does.
UNSEEN_DRIFT = 8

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

# The noise at the worst SNR is this share of what its word can hold,
NOISE_HEADROOM = 1 / 4
# and at the best SNR it keeps this many bits.
NOISE_BITS = 6
# An error this many times what the noise explains has a bias in it.
BIASED = 1.15


def wants_noise(layout: Layout) -> bool:
    return layout.wants("uncertainty_hz", "snr_db")


def allowed_drift(layout: Layout) -> float:
    """In cycles per sample, from a result's start to its end."""
    return layout.drift * layout.samples


def drift_shows(layout: Layout) -> bool:
    """Whether the drift that is allowed would bend the phases visibly beyond their noise."""
    return allowed_drift(layout) > UNSEEN_DRIFT * layout.framing.bound(layout.spec.signal.snr_db[0])


def curve_for(layout: Layout) -> Curve:
    """Words are sized for the best SNR, so at the worst the noise alone has bits to spare."""
    worst, best = layout.spec.signal.snr_db
    fraction_bits = max(CURVE_BITS[drift_shows(layout)] - int((best - worst) / DB_PER_BIT), 0)
    drift = allowed_drift(layout) * layout.frame * layout.decimation
    reach = ADVANCE_DEVIATIONS / math.sqrt(layout.frame_snr) / math.tau + 2 * drift + ADVANCE_BIAS
    shift = max(math.floor(-math.log2(reach)), 1)
    over_noise = allowed_drift(layout) / layout.framing.bound(worst)
    return Curve(
        allows_drift=drift_shows(layout),
        fraction_bits=fraction_bits,
        projection_bits=max(
            int(over_noise).bit_length() + PROJECTION_BITS, Curve().projection_bits
        ),
        advance_shift=shift,
    )


def needs_fit(layout: Layout) -> bool:
    """Whether the residuals must come from the samples, since the frames' phases are too few."""
    (low, high), worst = layout.spec.signal.relative_band, layout.spec.signal.snr_db[0]
    if layout.is_mixed:
        return False
    if layout.wants("amplitude", "phase_rad") or must_fit_sweep(layout):
        return True
    # Near zero, a harmonic of I/Q lies within the fundamental's own bins.
    if layout.spec.signal.spans_zero:
        return True
    if layout.coherent:
        return layout.frames < (MIN_JITTER_FRAMES if wants_noise(layout) else LINE_BLOCKS)
    # In a band this narrow no result can be far off.
    is_harmless = WRONG_ERRORS * layout.framing.bound(worst) >= high - low
    return wants_noise(layout) or not is_harmless or layout.samples >= MIN_FITTED_SAMPLES


def must_fit_sweep(layout: Layout) -> bool:
    """Whether a frame's own phases must bend with the sweep, for a field or to leave only noise."""
    if layout.frames == 1 and layout.wants("rate_hz_per_s"):
        return True
    if layout.frames == 1 and (layout.wants("phase_rad") or layout.time_constants):
        return bool(layout.sweeps)
    return False


def sweep_shows(layout: Layout) -> bool:
    """Whether a fit that did not follow the sweep would leave more than the noise."""
    signal = layout.spec.signal
    snr_db = signal.snr_db[1] if wants_noise(layout) else signal.clear_snr_db
    noise = 1 / math.sqrt(10 ** (snr_db / 10) * layout.decimation)
    return must_fit_sweep(layout) or layout.sweep_bins > SWEEP_UNDER_NOISE * noise


def blocks_for(layout: Layout) -> int:
    """Of each frame's fit."""
    if layout.coherent and layout.frames >= MIN_LINE_FRAMES:
        return MIN_LINE_FRAMES if sweep_shows(layout) else FEW_BLOCKS
    if layout.time_constants:
        wanted = math.ceil(BLOCKS_PER_TIME_CONSTANT * layout.time_constants)
        return min(max(wanted, PARABOLA_BLOCKS), MAX_BLOCKS)
    return blocks_wanted(drift_shows(layout) or wants_noise(layout) or sweep_shows(layout))


def checking_fit(
    layout: Layout, decimator: CicDecimator, estimator: Estimator, rng: np.random.Generator | None
) -> SineFit | None:
    """A fit for the residuals alone. With no `rng` for trials, it has the fewest passes."""
    # A harmonic in the band has steady phases too. Only a spectrum or a fit shows it up.
    hides_harmonics = layout.spans_an_octave and estimator.method == "mlp"
    if estimator.own_fit or not (needs_fit(layout) or hides_harmonics):
        return None
    signal = layout.spec.signal
    snr_db = signal.snr_db[1]
    if not layout.wants(*set(layout.spec.output.fields) - {FLAGS_FIELD}):
        snr_db = min(snr_db, signal.snr_db[0] + CHECKING_MARGIN_DB)

    def coarse(k: Kernel) -> tuple[Value, int]:
        return estimator.estimate(k, decimator.span).frequency, estimator.result_bits

    order = 2 if signal.interference_dbc > -math.inf else 1
    instant = estimator.twice_centre - decimator.skipped
    shape = FitShape(blocks_for(layout), order, False, sweep_shows(layout), instant)
    fit = size_fit(layout, decimator, snr_db, shape)
    if rng is None:
        return fit
    return with_enough_passes(fit, layout, decimator, snr_db, coarse, estimator.measure, rng)


def residual_checks(
    layout: Layout,
    estimator: Estimator,
    fit: SineFit | None,
    corners: list[Trial],
    alone: list[Trial],
    at_edges: Trial,
) -> list[Check]:
    """The first two corners are at the worst SNR. The last, and the edges, are at the best.

    All have the spec's interference, which raises the noise. `alone` are the corners without it.
    """
    growth, drifting, signal = (
        _growth(layout),
        from_drift(layout, estimator.phase_bits, fit),
        layout.spec.signal,
    )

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

        def as_limit(reached: float) -> Limit:
            most = reached + drifting.get(name, 0)
            return at_most(
                name, Term.ratio("level", most, LATITUDE * most) if is_proportional else most
            )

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
        reference, fixed = REFERENCES.get(name, ""), check(name, as_limit(highest))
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
        following = at_most(name, Term.ratio(reference, ratio, LATITUDE * ratio))
        return [fixed, check(f"{name} over the noise", following, as_limit(lowest))]

    names = [name for name in RESIDUALS if name in at_edges.found]
    is_followed = fit is not None and fit.envelope is not None
    is_strong = 10 ** (signal.snr_db[0] / 10) * layout.decimation >= FADING_SNR
    if (is_strong or is_followed) and "fade" in names:
        names.remove("fade")
    return [one for name in names for one in checks_of(name)]


def _decay_check(envelope: Envelope, corners: list[Trial]) -> Check:
    """A clean tone that is cut short leaves no more than the worst noise does, but falls faster."""
    reached = np.quantile([t.found["decay"] for t in corners[:2]], 1 - DECAY_ALARMS)
    allowed = envelope.limits[1] * (1 if envelope.setting_bits else SWELL_LATITUDE)
    return check("decay", at_most("decay", max(reached, allowed)))


def _growth(layout: Layout) -> dict[str, float]:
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


def size_noise_scale(layout: Layout, corners: list[Trial]) -> NoiseScale:
    """So that errors over their uncertainty have an RMS of 1, and the SNR reads true."""
    signal, short, (noisy, *_, clean) = layout.spec.signal, shortened(layout), corners
    worst, best = signal.snr_db
    level_shift, ratio_bits = 0, 0
    if has_fit := "residual" in noisy.found:
        usual = float(np.median(noisy.found["noise"] / np.maximum(noisy.found["level"], 1)))
        level_shift = max(math.ceil(math.log2(usual / NOISE_HEADROOM)), 0)
        ratio_bits = (
            math.ceil(math.log2(2**level_shift / usual * 10 ** ((best - worst) / 20))) + NOISE_BITS
        ) + int(np.log2(decay_loss(np.array(layout.time_constants))))

    def words(trial: Trial) -> Floats:
        if has_fit:
            return (
                trial.found["noise"]
                * 2.0 ** (ratio_bits - level_shift)
                / np.maximum(trial.found["level"], 1)
                + 1
            )
        return trial.found["noise"] * (layout.frames - 2) / (short.frames - 2) + 1

    # Each setting's bound, as a share of the fastest decay's.
    losses = decay_loss(setting_decays(layout.time_constants))
    losses /= losses.max()

    def errors(trial: Trial) -> tuple[Floats, Floats]:
        """Of whole results in Hz, and their words. Those that slipped are flagged."""
        kept = np.abs(trial.errors) < short.framing.gross_error(worst)
        scale = signal.sample_rate * layout.framing.bound(worst) / short.framing.bound(worst)
        widening = losses[trial.found["setting"]] if len(losses) > 1 else 1
        return scale * trial.errors[kept], (words(trial) * widening)[kept]

    hertz_per_step = rms(np.concatenate([np.divide(*errors(trial)) for trial in corners[:2]]))
    # By a quantile, so that a harmonic's alias in a sliver of the band does not widen every bar.
    usual_ratio = np.quantile(np.abs(np.divide(*errors(clean))), 2 * SHOULDER - 1)
    is_biased = usual_ratio / deviations(SHOULDER) > BIASED * hertz_per_step
    return NoiseScale(
        level_shift=level_shift,
        ratio_bits=min(ratio_bits, WORD_BITS - 1),
        hertz_per_step=hertz_per_step,
        by_decay=Gain.near(losses, NOISE_BITS - int(np.log2(losses.min())))
        if losses[1:].any()
        else None,
        floor=round(rms(errors(clean)[0]) / hertz_per_step) if is_biased else 0,
        snr_offset=round(float(np.mean(worst + 20 * np.log10(words(corners[1])))) / DB_PER_STEP),
    )


def _extreme(frames: int) -> float:
    """The range of that many normal values, over their sum's size, but for a constant."""
    return math.sqrt(math.log(frames)) / frames

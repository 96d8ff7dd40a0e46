"""Setting a tone core's checks just outside what signals within the spec reach."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...blocks.cic import CicDecimator
from ...checks.calibration import highest_reached, lowest_reached
from ...checks.check import Check, Term, at_least, at_most, band_checks, check
from ...checks.flags import Flag
from ...fixed.kernel import Kernel
from ...signals.bounds import decay_loss
from ...signals.converter import largest_dc
from ...signals.tones import draw_tones
from ..checks.analysis import SEARCH_FLAGS, analyse
from ..checks.instruments import Instruments, SampleMeter
from ..checks.residuals import RESIDUALS
from ..fields.noise import NoiseScale
from ..frames.combiner import Combiner
from ..frames.estimator import Estimator
from ..mixer import Mixer
from .error_bars import size_noise_scale
from .harm import Tolerance, tolerance_for
from .layout import Layout
from .limits import residual_checks
from .residuals import (
    allowed_drift,
    checking_fit,
    curve_for,
    wants_noise,
)
from .samples import Budget, affordable, draw_samples
from .trial import Trial, draw_trial, shortened

# The share of the hardest signals within the spec that each check may flag.
FALSE_ALARMS = 0.002
# Tones at each corner of the spec. This many put ten beyond the FALSE_ALARMS quantile.
CORNER_TONES = 5000
# The level limits are 2 dB beyond the spec's, where tones still measure well,
LEVEL_MARGIN = 1.25
# or further, if noise would take more than this share of tones past them.
LEVEL_ALARMS = 0.01
# The swing limit lies just above the highest ratio measured,
PURITY_MARGIN = 1.01
# and may be this much higher again, for a factor that needs fewer adders.
PURITY_LATITUDE = 1.11
# The same freedom for the detuning limit. It is narrower, since it moves the band's edge.
DETUNING_LATITUDE = 0.97, 1.04

# Results are flagged within this share of the part of the band that DC hides.
BLIND_SHARE = 0.9
# The band's margin is this many of the worst errors at most, which flags nothing within the spec.
FULL_MARGIN_ERRORS = 4
# A narrower one still covers this many errors at the middle SNR,
MIDDLE_MARGIN_ERRORS = 3
# this many of the worst from the band's centre, which is 99% of results,
CENTRE_MARGIN_ERRORS = 2.6
# and this share of the band's width.
MIN_MARGIN_SHARE = 1 / 4

# A quantile of |x|, and where it lies for a normal x of unit deviation.
USUAL_QUANTILE, USUAL_DEVIATIONS = 0.95, 1.96
TAIL_QUANTILE, TAIL_DEVIATIONS = 0.99, 2.58

# Only a mean is wanted of the tones at the margin, so fewer do than at a corner.
DETUNING_BUDGET = Budget(min_tones=200, max_tones=2000, inputs=1e6)
# Each frame's own noise stays in the detuning, so averaging is credited with only this many frames.
MAX_DETUNING_FRAMES = 4

# A frame's mean is wanted to within this share of the weakest tone.
MEAN_PRECISION = 0.05
# Stands in for a DC of zero, which asks for no precision.
NEGLIGIBLE_DC = 1e-9
# From this frame length on, distances lose their low bits, to keep their sum short.
LONG_FRAME = 128
# The weakest tone's distances then keep this many bits.
DISTANCE_BITS = 6
# The share of full scale at which a sample counts as clipped.
RAIL = 1 - 1 / 64
# A decimator rounds off a clipped peak, so behind one the rails begin sooner.
DECIMATED_RAIL = 0.85
# Clipping fewer samples than this does no harm worth a flag.
CLIPPED_SHARE = 1 / 8

# Terms are integers, so rounding alone scatters them by up to half a step.
MIN_SCATTER = 0.5
# The largest of n normal values is near sqrt(2 ln n) deviations. The limit is this many beyond.
SPREAD_DEVIATIONS = 1.5
# However noisy the spec, a frame that slips a turn or finds another peak must be flagged.
MAX_SPREAD_TURNS = 0.7
MAX_SPREAD_BINS = 2


def band_margin(width: float, worst_error: float, middle_error: float) -> float:
    """How far outside the band a result may fall unflagged.

    Four times the worst error would flag nothing within the spec. Where that error is much of
    the band, so wide a margin would hide tones that are well outside it. Where it is more
    than the band, the margin must be wide after all.
    """
    needed = max(
        MIDDLE_MARGIN_ERRORS * middle_error,
        CENTRE_MARGIN_ERRORS * worst_error - width / 2,
        MIN_MARGIN_SHARE * width,
    )
    return min(FULL_MARGIN_ERRORS * worst_error, needed)


def instruments_for(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    rng: np.random.Generator | None,
    may_fit: bool = True,
) -> Instruments:
    fit = checking_fit(layout, decimator, estimator, rng) if may_fit else None
    return Instruments(meter=_meter(layout, decimator), fit=fit, curve=curve_for(layout))


def size_checks(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    instruments: Instruments,
    rng: np.random.Generator,
) -> tuple[tuple[Check, ...], NoiseScale | None]:
    """From trials at the corners of the spec's SNRs and levels."""
    signal, meter, fit = layout.spec.signal, instruments.meter, instruments.fit or estimator.own_fit
    *trials, at_edges = every = _corner_trials(layout, decimator, estimator, instruments, rng, True)
    alone = trials
    if signal.interference_dbc > -math.inf:
        *alone, _ = _corner_trials(layout, decimator, estimator, instruments, rng, False)
    # Axes: corner, tone. Each is scaled to a whole result.
    amplitude, detuning, deviation, excess = (
        np.array([trial.found[name] for trial in every]) * layout.frames / shortened(layout).frames
        for name in ("amplitude", "detuning", "deviation", "excess")
    )
    weakest, strongest = _amplitude_limits(amplitude)
    amplitude, margin, turn = (
        np.maximum(amplitude, 1),
        _margin(layout, trials),
        2**combiner.result_bits,
    )

    scale = layout.framing.bound(0) / shortened(layout).framing.bound(0)
    tolerance = tolerance_for(layout, scale * max(_usual(trial.errors) for trial in trials[:2]))

    checks = _search_checks(layout)
    checks.append(check("too weak", at_least("amplitude", max(int(weakest), layout.frames))))
    checks += residual_checks(layout, estimator, fit, trials, alone, at_edges, tolerance, turn)
    if meter and not fit:
        checks.append(_deviation_check(layout, deviation, amplitude))
    if estimator.needs_known_level:
        checks.append(check("too strong", at_most("amplitude", int(strongest))))
    if max_spread := _spread_limit(layout, estimator, every, tolerance):
        checks.append(check("spread", at_most("spread", max_spread)))
    if estimator.sees_detuning:
        at_margin = _detuning_at(layout, decimator, estimator, margin, rng)
        ratio = max(at_margin, highest_reached((detuning / amplitude)[2:-1], FALSE_ALARMS))
        most = Term.ratio("amplitude", *(ratio * each for each in DETUNING_LATITUDE))
        checks.append(check("detuning", at_most("detuning", most), flag=Flag.OUT_OF_BAND))
    low, high = signal.relative_band
    low, high = max(low - margin, -0.5 * signal.is_complex), min(high + margin, 0.5)
    checks += band_checks(math.floor(low * turn), high * turn)
    if hidden := int(BLIND_SHARE * layout.blind * turn):
        checks.append(check("hidden by DC", at_least("offset", hidden), flag=Flag.OUT_OF_BAND))

    # Only the start of a ring-down can clip.
    samples = (layout.frame - decimator.skipped) * layout.frames
    samples = int(samples / max(2 * layout.time_constants, 1))
    excess_of_one = estimator.excess_of_a_sample if isinstance(estimator, Mixer) else 0
    excess_of_one = decimator.span[1] - meter.clip_level if meter else excess_of_one
    max_excess = max(highest_reached(excess, FALSE_ALARMS), CLIPPED_SHARE * samples * excess_of_one)
    checks.append(check("clipping", at_most("excess", int(max_excess)), flag=Flag.CLIPPED))
    noise = size_noise_scale(layout, alone, tolerance) if wants_noise(layout) else None
    return tuple(checks), noise


def nominal_checks(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    instruments: Instruments,
) -> tuple[Check, ...]:
    """Those that `size_checks` is likely to set, at limits that mean nothing."""
    k = Kernel(combiner.frames, layout.frame, decimator.skipped, rolled=True)
    found = analyse(k, decimator, estimator, combiner, instruments).statistics
    limits = [at_least("amplitude", 1)]
    limits += [at_most(name, Term.ratio("level", 0.3, 0.3)) for name in RESIDUALS if name in found]
    limits += [at_most(name, 1) for name in ["spread"] * (layout.frames > 2) + ["excess"]]
    return *_search_checks(layout), *(check("", one) for one in limits), *band_checks(1, 2)


def _search_checks(layout: Layout) -> list[Check]:
    """A mixer's result has the flags of its search."""
    searched = SEARCH_FLAGS.items() if layout.is_mixed else ()
    return [check(name, at_least(name, 0), flag=flag) for name, flag in searched]


def _corner_trials(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    instruments: Instruments,
    rng: np.random.Generator,
    is_interfered: bool,
) -> list[Trial]:
    """Noisy and quiet, noisy and loud, middling and quiet, clean and loud, the band's edges."""
    signal = layout.spec.signal
    (worst, best), (quiet, loud) = signal.snr_db, signal.level_dbfs
    corners = (worst, quiet), (worst, loud), ((worst + best) / 2, quiet), (best, loud)
    drawn = (
        draw_trial(
            layout,
            decimator,
            rng,
            snr,
            level,
            CORNER_TONES,
            any_order=True,
            at_edges=n == len(corners),
            twice_instant=estimator.twice_centre,
            is_interfered=is_interfered,
        )
        for n, (snr, level) in enumerate([*corners, (best, quiet)])
    )
    return [
        Trial(layout, decimator, estimator, tones, frames, instruments) for tones, frames in drawn
    ]


def _amplitude_limits(amplitude: Floats) -> tuple[float, float]:
    typical = np.median(amplitude, axis=1)
    weakest = min(typical.min() / LEVEL_MARGIN, lowest_reached(amplitude, LEVEL_ALARMS))
    return weakest, max(typical.max() * LEVEL_MARGIN, highest_reached(amplitude, LEVEL_ALARMS))


def _deviation_check(layout: Layout, deviation: Floats, amplitude: Floats) -> Check:
    """Noise, and any tone outside the band, move the samples more than the amplitude explains.

    It has a ratio from the loud corners, and a constant for what the quiet ones need beyond it.
    DC and a converter's own noise do not grow with the tone. In the ratio, they would blind the
    check at every level.
    """
    quiet, loud = layout.spec.signal.level_dbfs
    purity = PURITY_MARGIN * highest_reached((deviation / amplitude)[1:4:2], FALSE_ALARMS)
    more = max(highest_reached(deviation - purity * amplitude, FALSE_ALARMS), 0) * (quiet < loud)
    ratio = Term.ratio("amplitude", purity, PURITY_LATITUDE * purity)
    return check("deviation", at_most("deviation", ratio, more))


def _margin(layout: Layout, trials: list[Trial]) -> float:
    low, high = layout.spec.signal.relative_band
    # A network that knows the band errs less than the bound, but the notch does not.
    errors = [
        max(_usual(t.errors), shortened(layout).framing.bound(t.tones.snr_db[0])) for t in trials
    ]
    fastest = float(decay_loss(np.array(layout.time_constants)))
    worst = max(
        *errors[:2], fastest * shortened(layout).framing.bound(layout.spec.signal.snr_db[0])
    )
    return band_margin(high - low, worst, errors[2])


def _usual(errors: Floats) -> float:
    """A deviation that ignores outliers: those are what the flags are for."""
    return float(np.quantile(np.abs(errors), USUAL_QUANTILE)) / USUAL_DEVIATIONS


def _detuning_at(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    margin: float,
    rng: np.random.Generator,
) -> float:
    """Detuning over amplitude, for a tone that is `margin` outside the band."""
    signal = layout.spec.signal
    margin *= math.sqrt(min(layout.frames, MAX_DETUNING_FRAMES))
    edges = np.add(signal.relative_band, (-margin, margin))
    count = affordable(decimator, layout.frame, DETUNING_BUDGET)
    tones = draw_tones(signal.narrowed(snr_db=float(np.mean(signal.snr_db))), rng, count)
    tones = replace(tones, frequency=np.resize(edges, count))
    estimate = estimator.estimates(
        draw_samples(layout.spec, decimator, tones, rng, layout.frame), decimator.span
    )
    return float(estimate.detuning.sum() / max(estimate.amplitude.sum(), 1))


def _meter(layout: Layout, decimator: CicDecimator) -> SampleMeter | None:
    if layout.is_mixed:
        return None
    samples = layout.frame - decimator.skipped
    dc = 0 if decimator.mirrored else largest_dc(layout.spec)
    weakest = layout.spec.signal.amplitudes[0]
    precision = MEAN_PRECISION * weakest / max(dc, NEGLIGIBLE_DC)
    shift = (samples - 1).bit_length()
    while abs(round(2**shift / samples) * samples / 2**shift - 1) > precision:
        shift += 1
    rail = RAIL if decimator.ratio == 1 else DECIMATED_RAIL
    spare_bits = max(math.floor(math.log2(weakest * decimator.full_scale)) - DISTANCE_BITS, 0)
    return SampleMeter(
        mean_factor=round(2**shift / samples) if dc > weakest else 0,
        mean_shift=shift,
        size_shift=min(spare_bits, shift) if layout.frame >= LONG_FRAME else 0,
        clip_level=min(int(rail * decimator.span[1]), decimator.span[1] - 1),
    )


def _spread_limit(
    layout: Layout, estimator: Estimator, trials: list[Trial], tolerance: Tolerance
) -> int | None:
    """How much the frames of one steady or slowly drifting tone can disagree."""
    # It takes two terms to disagree, and a coherent term lies between two frames.
    if layout.frames < (3 if layout.coherent else 2):
        return None
    scatter = MIN_SCATTER
    for terms in (trial.found["terms"] for trial in trials):
        count, deviations = terms.shape[1], terms - terms.mean(axis=1, keepdims=True)
        # A quantile, since the rare frame that slips a whole turn is what the check is for.
        tail = np.quantile(np.abs(deviations), TAIL_QUANTILE)
        scatter = max(scatter, float(tail / TAIL_DEVIATIONS * math.sqrt(count / (count - 1))))
    one_bin = (
        2**estimator.phase_bits if layout.coherent else 2**estimator.result_bits / layout.frame
    )
    drift = allowed_drift(layout) * layout.frame * layout.decimation * one_bin
    extreme = math.sqrt(2 * math.log(layout.frames)) + SPREAD_DEVIATIONS
    spread = 2 * tolerance.latitude * scatter * extreme + drift
    return math.ceil(
        min(spread, one_bin * (MAX_SPREAD_TURNS if layout.coherent else MAX_SPREAD_BINS))
    )

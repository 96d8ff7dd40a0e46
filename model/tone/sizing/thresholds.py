"""Setting the guard's thresholds just outside what signals within the spec reach."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...blocks.cic import CicDecimator
from ...fixed.kernel import Kernel
from ...fixed.limits import ProportionalLimit
from ...signals.bounds import decay_loss
from ...signals.converter import largest_dc
from ...signals.tones import draw_tones
from ..checks.analysis import analyse
from ..checks.guard import BLIND_SHARE, Guard, Instruments, Readings, SampleMeter
from ..checks.residuals import ResidualLimit
from ..fields.noise import NoiseScale
from ..frames.combiner import Combiner
from ..frames.estimator import Estimator
from ..mixer import Mixer
from .layout import Layout
from .residuals import (
    allowed_drift,
    checking_fit,
    curve_for,
    residual_limits,
    size_noise_scale,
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


def size_guard(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    rng: np.random.Generator,
    may_fit: bool,
) -> tuple[Guard, NoiseScale | None]:
    """Each threshold, from trials at the corners of the spec's SNRs and levels."""
    signal, meter = layout.spec.signal, _meter(layout, decimator)
    fit = checking_fit(layout, decimator, estimator, rng) if may_fit else None
    instruments = Instruments(meter=meter, fit=fit, curve=curve_for(layout))
    *trials, at_edges = _corner_trials(layout, decimator, estimator, instruments, rng, True)
    alone = trials
    if signal.interference_dbc > -math.inf:
        *alone, _ = _corner_trials(layout, decimator, estimator, instruments, rng, False)
    tried = shortened(layout).frames
    # Axes: corner, tone. Each is scaled to a whole result.
    amplitude, detuning, deviation, excess = (
        np.array([trial.found[name] for trial in (*trials, at_edges)]) * (layout.frames / tried)
        for name in Readings._fields
    )

    weakest, strongest = _amplitude_limits(amplitude)
    amplitude = np.maximum(amplitude, 1)

    low, high = signal.relative_band
    margin = _margin(layout, trials)
    max_detuning = None
    if estimator.sees_detuning:
        at_margin = _detuning_at(layout, decimator, estimator, margin, rng)
        ratio = max(at_margin, _highest((detuning / amplitude)[2:-1]))
        below, above = DETUNING_LATITUDE
        max_detuning = ProportionalLimit.between(below * ratio, above * ratio)

    samples, any_fit = (layout.frame - decimator.skipped) * layout.frames, fit or estimator.own_fit
    # Only the start of a ring-down can clip.
    samples = int(samples / max(2 * layout.time_constants, 1))
    excess_of_one = estimator.excess_of_a_sample if isinstance(estimator, Mixer) else 0
    excess_of_one = decimator.span[1] - meter.clip_level if meter else excess_of_one
    guard = Guard(
        **dict(instruments),
        min_amplitude=max(int(weakest), layout.frames),
        max_amplitude=int(strongest) if estimator.needs_known_level else None,
        max_deviation=None
        if any_fit or not meter
        else _deviation_limit(layout, deviation, amplitude),
        max_detuning=max_detuning,
        max_excess=int(max(_highest(excess), CLIPPED_SHARE * samples * excess_of_one)),
        max_spread=_spread_limit(layout, estimator, [*trials, at_edges]),
        band=(
            math.floor(max(low - margin, -0.5 * signal.is_complex) * 2**combiner.result_bits),
            math.ceil(min(high + margin, 0.5) * 2**combiner.result_bits),
        ),
        max_residuals=residual_limits(layout, estimator, any_fit, trials, alone, at_edges),
        min_offset=int(BLIND_SHARE * layout.blind * 2**combiner.result_bits),
    )
    return guard, size_noise_scale(layout, alone) if wants_noise(layout) else None


def nominal_guard(
    layout: Layout, decimator: CicDecimator, estimator: Estimator, combiner: Combiner
) -> Guard:
    """Every check that `size_guard` might set, at limits that mean nothing."""
    fit = checking_fit(layout, decimator, estimator, None)
    instruments = Instruments(meter=_meter(layout, decimator), fit=fit, curve=curve_for(layout))
    k = Kernel(combiner.frames, layout.frame, decimator.skipped, rolled=True)
    found = analyse(k, decimator, estimator, combiner, instruments).residuals.statistics
    limit = ResidualLimit(highest=ProportionalLimit.between(0.3, 0.3))
    return Guard(
        **dict(instruments),
        min_amplitude=1,
        max_excess=1,
        max_spread=1 if layout.frames > 2 else None,
        band=(1, 2),
        max_residuals=dict.fromkeys(found, limit),
    )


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
    lows, typical, highs = np.quantile(amplitude, [LEVEL_ALARMS, 0.5, 1 - LEVEL_ALARMS], axis=1)
    weakest = min(typical.min() / LEVEL_MARGIN, lows.min())
    return weakest, max(typical.max() * LEVEL_MARGIN, highs.max())


def _deviation_limit(layout: Layout, deviation: Floats, amplitude: Floats) -> ProportionalLimit:
    """A ratio from the loud corners, and a constant for what the quiet ones need beyond it.

    DC and a converter's own noise do not grow with the tone. In the ratio, they would blind the
    check at every level.
    """
    quiet, loud = layout.spec.signal.level_dbfs
    purity = PURITY_MARGIN * _highest((deviation / amplitude)[1:4:2])
    allowance = math.ceil(max(_highest(deviation - purity * amplitude), 0)) * (quiet < loud)
    return ProportionalLimit.between(purity, PURITY_LATITUDE * purity, allowance)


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


def _highest(by_corner: Floats) -> float:
    return float(np.quantile(by_corner, 1 - FALSE_ALARMS, axis=1).max())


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


def _spread_limit(layout: Layout, estimator: Estimator, trials: list[Trial]) -> int | None:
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
    spread = 2 * scatter * (math.sqrt(2 * math.log(layout.frames)) + SPREAD_DEVIATIONS) + drift
    return math.ceil(
        min(spread, one_bin * (MAX_SPREAD_TURNS if layout.coherent else MAX_SPREAD_BINS))
    )

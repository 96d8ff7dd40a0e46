"""Setting the guard's thresholds just outside what signals within the spec reach."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..fixed.limits import ProportionalLimit
from ..signals.converter import largest_dc
from ..signals.tones import draw_tones
from .combiner import Combiner
from .decimator import CicDecimator
from .estimator import Estimator
from .frames import affordable, draw_samples
from .guard import Guard, SampleMeter
from .layout import Layout
from .trial import Trial, draw_trial, shortened

# The share of the hardest signals within the spec that each check may flag.
FALSE_ALARMS = 0.002
LEVEL_ALARMS = 0.01
LEVEL_MARGIN = 1.25
LONG_FRAME = 128
# Clipping fewer samples than this does no harm worth a flag.
CLIPPED_SHARE = 1 / 8
# A frequency may drift by this share of itself during one result, as a power grid's does, and
# by at most MAX_DRIFT_TURNS turns over the result's length.
DRIFT = 0.002
MAX_DRIFT_TURNS = 2
MAX_SPREAD_TURNS = 0.7
MAX_SPREAD_BINS = 2


def band_margin(width: float, worst_error: float, middle_error: float) -> float:
    """How far outside the band a result may fall unflagged.

    Four times the worst error would flag nothing within the spec. Where that error is much of
    the band, so wide a margin would hide tones that are well outside it. Where it is more
    than the band, the margin must be wide after all.
    """
    needed = max(3 * middle_error, 2.6 * worst_error - width / 2, width / 4)
    return min(4 * worst_error, needed)


def size_guard(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    combiner: Combiner,
    rng: np.random.Generator,
) -> Guard:
    signal, meter = layout.spec.signal, _meter(layout, decimator)
    (worst, best), (quiet, loud) = signal.snr_db, signal.level_dbfs
    corners = (worst, quiet), (worst, loud), ((worst + best) / 2, quiet), (best, loud)
    trials = [
        Trial(
            layout,
            decimator,
            estimator,
            *draw_trial(layout, decimator, rng, snr, level, 5000, any_order=True),
        )
        for snr, level in corners
    ]
    tried = shortened(layout).frames
    # Axes: corner, tone. Each is scaled to a whole result.
    amplitude, detuning, deviation, excess = np.swapaxes(
        [trial.readings(meter) for trial in trials], 0, 1
    ) * (layout.frames / tried)

    # Levels a little beyond the spec's still measure well, and scatter is added to that.
    lows, typical, highs = np.quantile(amplitude, [LEVEL_ALARMS, 0.5, 1 - LEVEL_ALARMS], axis=1)
    weakest = min(typical.min() / LEVEL_MARGIN, lows.min())
    strongest = max(typical.max() * LEVEL_MARGIN, highs.max())
    amplitude = np.maximum(amplitude, 1)

    # DC and a converter's own noise do not grow with the tone. In the ratio, they would blind the
    # check at every level.
    purity = 1.01 * _highest((deviation / amplitude)[1::2])
    allowance = math.ceil(max(_highest(deviation - purity * amplitude), 0)) * (quiet < loud)

    low, high = signal.relative_band
    # A network that knows the band errs less than the bound, but the notch does not.
    errors = [
        max(_usual(t.errors), shortened(layout).framing.bound(t.tones.snr_db[0])) for t in trials
    ]
    margin = band_margin(high - low, max(errors[:2]), errors[2])
    max_detuning = None
    if estimator.sees_detuning:
        at_margin = _detuning_at(layout, decimator, estimator, margin, rng)
        ratio = max(at_margin, _highest((detuning / amplitude)[2:]))
        max_detuning = ProportionalLimit.between(0.97 * ratio, 1.04 * ratio)

    samples = (layout.frame - decimator.skipped) * layout.frames
    max_spread, max_curvature = _fit_limits(layout, estimator, trials)
    return Guard(
        meter=meter,
        min_amplitude=max(int(weakest), layout.frames),
        max_amplitude=int(strongest) if estimator.needs_known_level else None,
        max_deviation=ProportionalLimit.between(purity, 1.11 * purity, allowance),
        max_detuning=max_detuning,
        max_excess=int(
            max(_highest(excess), CLIPPED_SHARE * samples * (decimator.span[1] - meter.clip_level))
        ),
        max_spread=max_spread,
        max_curvature=max_curvature,
        band=(
            max(math.floor((low - margin) * 2**combiner.result_bits), 0),
            math.ceil(min(high + margin, 0.5) * 2**combiner.result_bits),
        ),
    )


def _highest(by_corner: Floats) -> float:
    return float(np.quantile(by_corner, 1 - FALSE_ALARMS, axis=1).max())


def _usual(errors: Floats) -> float:
    """A deviation that ignores outliers: those are what the flags are for."""
    return float(np.quantile(np.abs(errors), 0.95)) / 1.96


def _detuning_at(
    layout: Layout,
    decimator: CicDecimator,
    estimator: Estimator,
    margin: float,
    rng: np.random.Generator,
) -> float:
    """Detuning over amplitude, for a tone that is `margin` outside the band."""
    signal = layout.spec.signal
    # Each frame's own noise stays in the detuning, however many frames are averaged.
    margin *= math.sqrt(min(layout.frames, 4))
    edges = np.add(signal.relative_band, (-margin, margin))
    count = affordable(decimator, layout.frame, 2000, 200, 1e6)
    tones = draw_tones(signal.narrowed(snr_db=float(np.mean(signal.snr_db))), rng, count)
    tones = replace(tones, frequency=np.resize(edges, count))
    estimate = estimator.estimates(
        draw_samples(layout.spec, decimator, tones, rng, layout.frame), decimator.span
    )
    return float(estimate.detuning.sum() / max(estimate.amplitude.sum(), 1))


def _meter(layout: Layout, decimator: CicDecimator) -> SampleMeter:
    samples = layout.frame - decimator.skipped
    dc = 0 if decimator.mirrored else largest_dc(layout.spec)
    weakest = layout.spec.signal.amplitudes[0]
    # The mean is wanted to within a twentieth of the weakest tone.
    precision = 0.05 * weakest / max(dc, 1e-9)
    shift = (samples - 1).bit_length()
    while abs(round(2**shift / samples) * samples / 2**shift - 1) > precision:
        shift += 1
    # A decimator rounds off a clipped peak, so behind one the rails begin sooner.
    rail = 1 - 1 / 64 if decimator.ratio == 1 else 0.85
    spare_bits = max(math.floor(math.log2(weakest * decimator.full_scale)) - 6, 0)
    return SampleMeter(
        mean_factor=round(2**shift / samples) if dc > weakest else 0,
        mean_shift=shift,
        size_shift=min(spare_bits, shift) if layout.frame >= LONG_FRAME else 0,
        clip_level=min(int(rail * decimator.span[1]), decimator.span[1] - 1),
    )


def _fit_limits(
    layout: Layout, estimator: Estimator, trials: list[Trial]
) -> tuple[int | None, int | None]:
    """How much the frames of one steady or slowly drifting tone can disagree."""
    if layout.frames < (3 if layout.coherent else 2):
        return None, None
    scatter = 0.5
    for trial in trials:
        count = trial.terms.shape[1]
        deviations = trial.terms - trial.terms.mean(axis=1, keepdims=True)
        # A quantile, since the rare frame that slips a whole turn is what the check is for.
        typical = np.quantile(np.abs(deviations), 0.99) / 2.58 * math.sqrt(count / (count - 1))
        scatter = max(scatter, float(typical))
    span = layout.frame * layout.decimation
    drift = min(DRIFT * layout.spec.signal.relative_band[1], MAX_DRIFT_TURNS / layout.samples)
    if layout.coherent:
        drift *= span << estimator.phase_bits
    else:
        drift *= layout.decimation << estimator.result_bits
    spread = 2 * scatter * (math.sqrt(2 * math.log(layout.frames)) + 1.5) + drift
    curvature = 4.5 * scatter * layout.frames + drift * layout.frames**2 / 6
    # However noisy the spec, a frame that slips a turn or finds another peak must be flagged.
    one_bin = (
        2**estimator.phase_bits if layout.coherent else 2**estimator.result_bits / layout.frame
    )
    spread = min(spread, one_bin * (MAX_SPREAD_TURNS if layout.coherent else MAX_SPREAD_BINS))
    return math.ceil(spread), math.ceil(curvature) if layout.coherent else None

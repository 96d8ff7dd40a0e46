"""Which residuals a core needs, and the fit and the curve that give them."""

import math

import numpy as np

from ...blocks.cic import CicDecimator
from ...checks.flags import FLAGS_FIELD
from ...core.goals import WRONG_ERRORS
from ...fixed.kernel import Kernel
from ...fixed.values import Value
from ..checks.residuals import (
    LINE_BLOCKS,
    MIN_LINE_FRAMES,
    PARABOLA_BLOCKS,
    Curve,
    blocks_wanted,
)
from ..fit.sine import SineFit
from ..frames.estimator import Estimator
from .fit import FitShape, size_fit, with_enough_passes
from .layout import SWEEP_UNDER_NOISE, Layout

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

# A drift of this many times the bound moves the phases no further from a line than noise does.
UNSEEN_DRIFT = 8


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

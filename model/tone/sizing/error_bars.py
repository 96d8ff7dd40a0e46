"""The scale from what a fit leaves to a result's error bar and SNR."""

import math

import numpy as np

from ...arrays import Floats, rms
from ...checks.calibration import SHOULDER, deviations, upper_limit
from ...checks.check import Term
from ...fixed.gains import Gain
from ...fixed.kernel import WORD_BITS
from ...signals.bounds import decay_loss
from ..fields.noise import DB_PER_STEP, NoiseScale
from .harm import Tolerance
from .layout import Layout
from .limits import growth_of
from .solver import setting_decays
from .trial import Trial, shortened

# The noise at the worst SNR is this share of what its word can hold,
NOISE_HEADROOM = 1 / 4
# and at the best SNR it keeps this many bits.
NOISE_BITS = 6
# An error this many times what the noise explains has a bias in it.
BIASED = 1.15
# For the same CUSUM, a phase that walks at random moves a result this many times as far as white
# noise does. White noise alone passes for that in this share of results.
WANDER_GAIN, WANDER_ALARMS = 4, 0.05
# Another tone counts as at least this share of the white noise that leaves the same residual.
LEAK = 0.25


def size_noise_scale(layout: Layout, corners: list[Trial], tolerance: Tolerance) -> NoiseScale:
    """So that errors over their uncertainty have an RMS of 1, and the SNR reads true."""
    signal, short, (noisy, *_, clean) = layout.spec.signal, shortened(layout), corners
    worst, best = signal.snr_db
    latitude, level_shift, ratio_bits = tolerance.latitude, 0, 0
    if has_fit := "residual" in noisy.found:
        usual = float(np.median(noisy.found["noise"] / np.maximum(noisy.found["level"], 1)))
        level_shift = max(math.ceil(math.log2(latitude * usual / NOISE_HEADROOM)), 0)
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
    wander = None
    if latitude > 1 and "block cusum" in noisy.found:
        wander = _wander("block cusum", noisy.found["block cusum"] / (noisy.found["noise"] + 1))
    elif latitude > 1 and "frame cusum" in noisy.found:
        cusum = noisy.found["frame cusum"] * growth_of(layout).get("frame cusum", 1)
        wander = _wander("frame cusum", cusum / words(noisy))
    elif has_fit and tolerance.other_tone and "block cusum" in noisy.found:
        wander = _leak(noisy, clean)
    return NoiseScale(
        wander=wander,
        level_shift=level_shift,
        ratio_bits=min(ratio_bits, WORD_BITS - 1),
        hertz_per_step=hertz_per_step,
        by_decay=Gain.near(losses, NOISE_BITS - int(np.log2(losses.min())))
        if losses[1:].any()
        else None,
        floor=round(rms(errors(clean)[0]) / hertz_per_step) if is_biased else 0,
        snr_offset=round(float(np.mean(worst + 20 * np.log10(words(corners[1])))) / DB_PER_STEP),
    )


def _wander(cusum: str, ratios: Floats) -> Term:
    """The CUSUM beyond what the noise explains, from trials of its ratio to white noise."""
    gain = WANDER_GAIN / float(np.median(ratios))
    return _term({cusum: gain, "noise": -gain * upper_limit(ratios, WANDER_ALARMS)}, gain)


def _leak(noisy: Trial, clean: Trial) -> Term:
    """The residual beyond what the noise and the spec's harmonics explain.

    Blocks can alias another tone to within a bin, where it tilts their phases and looks like little
    noise. The samples' residual still holds all of it.
    """
    gain = LEAK * float(np.mean(noisy.found["noise"]) / np.mean(noisy.found["residual"]))
    usual = np.median(clean.found["residual"] / np.maximum(clean.found["level"], 1))
    return _term({"residual": gain, "level": -gain * float(usual), "noise": -LEAK}, min(gain, LEAK))


def _term(weights: dict[str, float], least: float) -> Term:
    """With enough bits for a weight as small as `least`."""
    shift = max(NOISE_BITS - math.floor(math.log2(least)), 0)
    return Term(weights={name: round(w * 2**shift) for name, w in weights.items()}, shift=shift)

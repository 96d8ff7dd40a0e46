"""What errors are judged against."""

import math

import numpy as np

from ..arrays import Floats, rms
from ..spec import ToneSignal

# Time constants across a spec's range, for the mean of their bounds.
DECAY_POINTS = 64


def cramer_rao(snr_db: float, samples: float) -> float:
    """The least RMS error, in cycles per sample, of an unbiased estimate of a real tone."""
    snr = 10 ** (snr_db / 10)
    return math.sqrt(12 / (snr * samples * (samples**2 - 1))) / (2 * math.pi)


def tone_bound(signal: ToneSignal, snr_db: float, samples: float) -> float:
    """The same for a spec's tones, real or complex. Over ring-downs it is the bounds' RMS."""
    steady = (carrier_bound if signal.is_complex else cramer_rao)(snr_db, samples)
    if signal.decay_s is None:
        return steady
    slowest, fastest = signal.relative_decays
    decays = slowest * (fastest / slowest) ** ((np.arange(DECAY_POINTS) + 0.5) / DECAY_POINTS)
    return steady * rms(decay_loss(decays * samples))


def decay_loss(time_constants: Floats) -> Floats:
    """The bound for a window that holds so many, over that for a tone that does not decay."""
    x = np.maximum(time_constants, 1e-3)
    power = -np.expm1(-2 * x) / (2 * x)
    # The variance of the time, weighted by the tone's power.
    spread = (1 / x**2 - 1 / np.sinh(np.minimum(x, 100)) ** 2) / 4
    return 1 / np.sqrt(12 * power * spread)


def rate_bound(signal: ToneSignal, snr_db: float, samples: float) -> float:
    """For the rate of a tone that does not decay, in cycles per sample for each sample."""
    return math.sqrt(180 / ((1 + signal.is_complex) * 10 ** (snr_db / 10) * samples**5)) / math.pi


def carrier_bound(snr_db: float, samples: float) -> float:
    """The same for a complex carrier whose symbols are known. No blind estimate comes near it."""
    return cramer_rao(snr_db, samples) / math.sqrt(2)


def blind_error(snr_db: float, samples: float, samples_per_symbol: float) -> float:
    """The RMS error, in cycles per sample, of the angle of lag 1 on the hardest modulation.

    That is FSK of index 1, whose surplus of ones or zeros moves its spectrum.
    """
    noise = 10 ** (-snr_db / 10)
    from_noise = (noise + noise**2 / 2) / (2 * math.pi) ** 2
    return math.sqrt((from_noise + 1 / (4 * samples_per_symbol)) / samples)


def band_centre_error(band: tuple[float, float]) -> float:
    """The RMS error of always answering the band's centre, in the band's unit."""
    return (band[1] - band[0]) / math.sqrt(12)


def samples_for_error(snr_db: float, error: float, is_complex: bool) -> int:
    """Enough samples for the bound to fall to `error` cycles per sample."""
    snr = 10 ** (snr_db / 10) * (1 + is_complex)
    return math.ceil((12 / (snr * (2 * math.pi * error) ** 2)) ** (1 / 3) + 0.5)

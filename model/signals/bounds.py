"""The two lines that every error is shown beside."""

import math


def cramer_rao(snr_db: float, samples: float) -> float:
    """The least RMS error, in cycles per sample, of an unbiased estimate of a real tone."""
    snr = 10 ** (snr_db / 10)
    return math.sqrt(12 / (snr * samples * (samples**2 - 1))) / (2 * math.pi)


def carrier_bound(snr_db: float, samples: float) -> float:
    """The same for a complex carrier whose symbols are known. No blind estimate comes near it."""
    return cramer_rao(snr_db, samples) / math.sqrt(2)


def band_centre_error(band: tuple[float, float]) -> float:
    """The RMS error of always answering the band's centre, in the band's unit."""
    return (band[1] - band[0]) / math.sqrt(12)


def samples_for_error(snr_db: float, error: float) -> int:
    """Enough samples for the bound to fall to `error` cycles per sample."""
    return math.ceil((12 / (10 ** (snr_db / 10) * (2 * math.pi * error) ** 2)) ** (1 / 3) + 0.5)

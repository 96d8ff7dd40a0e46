"""What errors are judged against."""

import math


def cramer_rao(snr_db: float, samples: float) -> float:
    """The least RMS error, in cycles per sample, of an unbiased estimate of a real tone."""
    snr = 10 ** (snr_db / 10)
    return math.sqrt(12 / (snr * samples * (samples**2 - 1))) / (2 * math.pi)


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


def samples_for_error(snr_db: float, error: float) -> int:
    """Enough samples for the bound to fall to `error` cycles per sample."""
    return math.ceil((12 / (10 ** (snr_db / 10) * (2 * math.pi * error) ** 2)) ** (1 / 3) + 0.5)

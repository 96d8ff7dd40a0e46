"""Classical estimators in floating point, which the integer models are held to."""

import numpy as np

from .arrays import Floats


def spectral_estimate(
    frames: Floats, bins: tuple[int, int], window: str, interpolation: str
) -> Floats:
    """Cycles per sample, from the strongest of `bins` (first, last) and its two neighbours."""
    size = frames.shape[-1]
    if window == "hann":
        frames = frames * np.sin(np.pi * np.arange(size) / size) ** 2
    spectrum = np.abs(np.fft.rfft(frames))
    peak = bins[0] + np.argmax(spectrum[:, bins[0] : bins[1] + 1], axis=1)
    below, centre, above = (spectrum[np.arange(len(frames)), peak + step] for step in (-1, 0, 1))
    if interpolation == "peak":
        offset = np.zeros(len(frames))
    elif interpolation == "quadratic":
        offset = (above - below) / (2 * (2 * centre - below - above))
    elif window == "hann":
        offset = 2 * (above - below) / (below + 2 * centre + above)
    else:
        offset = (above - below) / (below + centre + above)
    return (peak + offset) / size

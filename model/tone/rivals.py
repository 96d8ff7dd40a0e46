"""Classical estimators of a real tone, in floating point. Each is told the band.

They take a row for each frame, and give cycles per sample. The integer models are held to them.
"""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Complexes, Floats

Band = tuple[float, float]
Rival = Callable[[Floats, Band], Floats]

REFINEMENTS = 5
GRID_PER_BIN = 128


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
    return (peak + np.clip(offset, -1, 1)) / size


def _bins(band: Band, size: int) -> tuple[int, int]:
    """Those nearest to some frequency of the band, but never DC or Nyquist."""
    first, last = (min(max(round(edge * size), 1), size // 2 - 1) for edge in band)
    return first, last


def _from_magnitudes(window: str, interpolation: str) -> Rival:
    def estimate(frames: Floats, band: Band) -> Floats:
        return spectral_estimate(frames, _bins(band, frames.shape[1]), window, interpolation)

    return estimate


def _around_the_peak(frames: Floats, band: Band) -> tuple[Floats, Complexes]:
    """The strongest bin, and the spectrum below, at and above it."""
    (first, last), spectrum = _bins(band, frames.shape[1]), np.fft.rfft(frames)
    peak = first + np.abs(spectrum[:, first : last + 1]).argmax(axis=1)
    return peak, np.take_along_axis(spectrum, peak[:, None] + np.arange(-1, 2), axis=1).T


def candan(frames: Floats, band: Band) -> Floats:
    size, (peak, (below, centre, above)) = frames.shape[1], _around_the_peak(frames, band)
    offset = ((below - above) / (2 * centre - below - above)).real
    return (peak + np.clip(offset * np.tan(np.pi / size) * size / np.pi, -1, 1)) / size


def aboutanios_mulgrew(frames: Floats, band: Band) -> Floats:
    """Balances the spectrum half a bin to either side, once the tone's image is taken off."""
    size, peak = frames.shape[1], _around_the_peak(frames, band)[0]
    time, bins, amplitude = np.arange(size), peak.astype(float), np.zeros(len(frames), complex)
    above = np.exp(-1j * np.pi * time / size)
    for _ in range(REFINEMENTS):
        back = np.exp(-2j * np.pi * bins[:, None] * time / size)
        turned, image = frames * back, back**2
        for _ in range(2):
            amplitude = (turned.sum(axis=1) - amplitude.conj() * image.sum(axis=1)) / size
        turned -= amplitude.conj()[:, None] * image
        upper, lower = turned @ above, turned @ above.conj()
        bins = np.clip(bins + 0.5 * ((upper + lower) / (upper - lower)).real, peak - 1, peak + 1)
    return bins / size


def maximum_likelihood(frames: Floats, band: Band) -> Floats:
    """The frequency in the band whose cosine and sine explain most of the frame."""
    size = frames.shape[1]
    steps = max(math.ceil((band[1] - band[0]) * size * GRID_PER_BIN), GRID_PER_BIN)
    step = (band[1] - band[0]) / steps
    grid = band[0] + step * np.arange(-1, steps + 2)
    explained = sum((frames @ (b / np.linalg.norm(b, axis=0))) ** 2 for b in _waves(grid, size))
    best = np.asarray(explained)[:, 1:-1].argmax(axis=1) + 1
    below, peak, above = np.take_along_axis(np.asarray(explained), best[:, None] + [-1, 0, 1], 1).T
    offset = (above - below) / np.maximum(2 * (2 * peak - below - above), 1e-300)
    return np.clip(grid[best] + step * np.clip(offset, -1, 1), *band)


def _waves(frequencies: Floats, size: int) -> tuple[Floats, Floats]:
    """Cosines and sines, a column each. About the frame's centre, the two are orthogonal."""
    angles = 2 * np.pi * np.outer(np.arange(size) - (size - 1) / 2, frequencies)
    return np.cos(angles), np.sin(angles)


def zero_crossings(frames: Floats, band: Band) -> Floats:
    """Half-cycles between the first crossing and the last, each placed by a straight line."""
    before, after = frames[:, :-1], frames[:, 1:]
    crosses = (before < 0) != (after < 0)
    times = np.arange(before.shape[1]) + before / np.where(crosses, before - after, 1)
    first = times.min(axis=1, where=crosses, initial=frames.shape[1])
    span = times.max(axis=1, where=crosses, initial=0) - first
    rate = (crosses.sum(axis=1) - 1) / np.maximum(2 * span, 1e-300)
    return np.where(span > 0, np.minimum(rate, 0.5), band_centre(frames, band))


def band_centre(frames: Floats, band: Band) -> Floats:
    return np.full(len(frames), (band[0] + band[1]) / 2)


def phase_slope(frames: Floats, band: Band, coarse: Floats | None = None) -> Floats:
    """The line through the phases of consecutive frames. Axes are tone, frame and sample.

    Whole turns come from each frame's `coarse` frequency, or else from the band's centre.
    """
    count, size = frames.shape[1:]
    centre = band_centre(frames[:1], band)
    real, imaginary = (frames @ b[:, 0] / (b**2).sum() for b in _waves(centre, size))
    expected = size * (centre if coarse is None else coarse[:, 1:])
    advances = np.diff(np.arctan2(-imaginary, real), axis=1) / (2 * np.pi)
    advances += np.rint(expected - advances)
    weights = np.arange(1, count) * np.arange(count - 1, 0, -1)
    return advances @ weights / (weights.sum() * size)


RIVALS: dict[str, Rival] = {
    "peak": _from_magnitudes("none", "peak"),
    "quadratic": _from_magnitudes("none", "quadratic"),
    "barycentric": _from_magnitudes("none", "barycentric"),
    "Hann barycentric": _from_magnitudes("hann", "barycentric"),
    "Candan": candan,
    "Aboutanios–Mulgrew": aboutanios_mulgrew,
    "zero crossings": zero_crossings,
    "maximum likelihood": maximum_likelihood,
}

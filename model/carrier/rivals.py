"""Classical estimators of a carrier's offset, in floating point. None is told the modulation.

Each takes a row of I/Q for each frame, and gives cycles per sample.
"""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from ..arrays import Complexes, Floats

LAGS = 4
WIDTHS = np.geomspace(0.03, 0.4, 9)
# A line is sought within this share of the signal's width, and must stand well above the rest.
SEARCHED = 0.2
LINE_OVER_FLOOR = 20
# Two tones give a kurtosis of 1, and noise at least 3.
TWO_TONES_KURTOSIS = 1.6


def kay(frames: Complexes) -> Floats:
    """The mean of the phase differences, weighted by a parabola."""
    steps = np.arange(1, frames.shape[1])
    weights = steps * steps[::-1]
    return _advances(frames) @ weights / weights.sum()


def kay_squared(frames: Complexes) -> Floats:
    return kay(frames**2) / 2


def autocorrelation(frames: Complexes) -> Floats:
    """The peak of the spectrum that a few lags give. Those after the first fade as SNR rises."""
    length = frames.shape[1]
    lags = np.stack([np.vecdot(frames[:, : length - k], frames[:, k:]) for k in range(LAGS + 1)], 1)
    noisiness = 1 - np.abs(lags[:, 1:2] / lags[:, :1])
    lags[:, 2:] *= (noisiness**2) ** np.arange(1, LAGS) * np.linspace(1, 0.5, LAGS - 1)
    lags[:, 0] = 0
    return (scipy.fft.fft(lags, 4096).real.argmax(axis=1) / 4096 + 0.5) % 1 - 0.5


def spectral(frames: Complexes) -> Floats:
    """The spectrum's centre, a filter there, then the line of x² or x⁴, or FSK's two tones."""
    centre = autocorrelation(frames)
    time = np.arange(frames.shape[1])
    spectrum = scipy.fft.fft(frames * np.exp(-2j * np.pi * centre[:, None] * time))
    width = _width(np.abs(spectrum) ** 2)[:, None]
    distance = np.abs(np.fft.fftfreq(len(time))) / width
    baseband, wider = (scipy.fft.ifft(spectrum * (distance <= reach)) for reach in (0.7, 1.5))
    between, has_two_tones = _between_two_tones(wider)
    (squared, by_square), (fourth, by_fourth) = (_line(baseband, n, width) for n in (2, 4))
    found = [has_two_tones, by_square > LINE_OVER_FLOOR, by_fourth > LINE_OVER_FLOOR]
    return centre + np.select(found, [between, squared, fourth])


def _advances(frames: Complexes) -> Floats:
    return np.angle(frames[:, 1:] * frames[:, :-1].conj()) / (2 * np.pi)


def _width(power: Floats) -> Floats:
    """Of the stretch around zero that stands out most from the noise."""
    noise = np.quantile(power, 0.3, axis=1, keepdims=True) / -np.log(0.7)
    stretches = np.abs(np.fft.fftfreq(power.shape[1]))[:, None] <= WIDTHS / 2
    return 1.15 * WIDTHS[((power - noise) @ stretches / WIDTHS**0.4).argmax(axis=1)]


def _line(baseband: Complexes, power: int, width: Floats) -> tuple[Floats, Floats]:
    """The offset that the strongest line near zero stands for, and its height over the rest."""
    raised, length = baseband**power, baseband.shape[1]
    bins = np.fft.fftfreq(4 * length)
    near = np.abs(bins) <= 0.1
    heights = np.abs(scipy.fft.fft(raised, 4 * length)[:, near]) ** 2
    sought = heights * (np.abs(bins[near]) <= SEARCHED * width)
    frequency, time = bins[near][sought.argmax(axis=1)], np.arange(length) - (length - 1) / 2
    turned = raised * np.exp(-2j * np.pi * frequency[:, None] * time)
    # One step of Newton's method to the peak of the periodogram.
    level, slope, bend = (turned @ time**n for n in range(3))
    curvature = (bend * level.conj()).real - np.abs(slope) ** 2
    step = (slope * level.conj()).imag / np.maximum(curvature, 1e-30) / (2 * np.pi)
    frequency = frequency + np.clip(step, -0.25 / length, 0.25 / length)
    # FSK has humps here, which are wider than a line.
    apart = np.abs(bins[near] - frequency[:, None]) * length
    beside = (apart > 2) & (apart < 16)
    floor = np.maximum((heights * beside).sum(axis=1) / beside.sum(axis=1), 1e-30)
    return frequency / power, sought.max(axis=1) / floor


def _between_two_tones(baseband: Complexes) -> tuple[Floats, NDArray[np.bool_]]:
    """Unlike the spectrum's centre, this does not depend on how often each tone was sent."""
    advances = _advances(baseband)
    spread = advances - advances.mean(axis=1, keepdims=True)
    squares = spread**2
    variance = np.maximum(squares.mean(axis=1), 1e-30)
    # The mean of a two-point distribution lies off their middle by half its skew.
    middle = advances.mean(axis=1) + (squares * spread).mean(axis=1) / (2 * variance)
    return middle, (squares**2).mean(axis=1) < TWO_TONES_KURTOSIS * variance**2


RIVALS: dict[str, Callable[[Complexes], Floats]] = {
    "Kay": kay,
    "Kay²": kay_squared,
    "autocorrelation": autocorrelation,
    "spectral": spectral,
}

"""What the network learns from: tones in the band, and tones just outside it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from ....arrays import Floats
from ....blocks.cic import CicDecimator
from ....signals.bounds import tone_bound
from ....signals.tones import Tones, draw_tones
from ....spec import MlpSpec
from ...sizing.layout import Layout
from ...sizing.samples import Budget, affordable, draw_samples, reachable_error
from ...sizing.thresholds import MIDDLE_MARGIN_ERRORS, band_margin
from ..estimator import Gain, Probes, interleaved
from .levenberg import Problem
from .network import Network
from .quantise import Scales

# Even the largest network gets several examples for each parameter.
EXAMPLES = Budget(min_tones=6_000, max_tones=24_000, inputs=3e7)
# At this SNR, what error is left comes from the converter and the decimator.
NOISELESS_DB = 150
# No small network gets nearer than about this share of the band's half-width. Without the
# floor, examples of high SNR would drown the rest.
ERROR_FLOOR = 0.015
# Unwrapping has half a bin to spare. It gains nothing from an error below this many bins.
COARSE_BINS = 0.04
# On a narrow band that floor is held to this share of the half-width, so that something is learnt.
MAX_COARSE_FLOOR = 0.3
# Added to a coherent core's mean squared error, so that rounding may cost four times as much.
COHERENT_HARMLESS = 3.0
# In half-widths. Always answering the centre errs by 0.58, so no example is allowed more than this.
MAX_ERROR = 0.5
# Large weights cost digits, and magnify the table's rounding.
DECAY = 3e-4

# The guard cannot tell a tone within about this many bins of a probe from one in the band, so
# the network must place such tones outside. Behind a notch it need only reach the margin.
BLIND_BINS = 0.62
# Few examples lie outside, so that they take little from the accuracy within the band.
OUTSIDE_SHARE = 0.06
# They only set a flag, so they are allowed at least this many times the error at the middle SNR.
OUTSIDE_ERRORS = 1.5
# They go only this share of the way to DC or Nyquist, where a tone meets its own image.
OUTSIDE_ROOM = 0.7

# Many more tones than a frame has samples, for the covariance of clean frames.
SUBSPACE_TONES = 2000
# Directions 50 dB weaker than the strongest are taken to hold no signal.
SUBSPACE_FLOOR = 1e-5


@dataclass(frozen=True)
class Lesson:
    problem: Problem
    scales: Scales
    basis: torch.Tensor
    """The directions in which a frame can hold a signal."""
    inputs_for: Callable[[Tones], Floats]
    """Fresh frames of these tones, as the network sees them."""


def prepare(
    spec: MlpSpec,
    decimator: CicDecimator,
    probes: Probes,
    gain: Gain | None,
    rng: np.random.Generator,
) -> Lesson:
    layout, frame = Layout.of(spec), spec.core.frame
    low, high = layout.band
    centre, half_width = (low + high) / 2, (high - low) / 2
    count = affordable(decimator, frame, EXAMPLES)

    # Errors are in half-widths of the band.
    at_0_db = tone_bound(spec.signal, 0, frame) / math.sqrt(layout.decimation) / half_width
    from_decimator = reachable_error(spec, decimator, frame, NOISELESS_DB, rng) / half_width
    coarse = min(COARSE_BINS / (frame * half_width), MAX_COARSE_FLOOR)
    floor = max(ERROR_FLOOR, layout.coherent * coarse)

    def reachable(snr_db: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
        decimator_part = from_decimator * spec.signal.amplitudes[0] / amplitude
        return np.sqrt(at_0_db**2 * 10 ** (-snr_db / 10) + decimator_part**2 + floor**2)

    ends = np.array([spec.signal.snr_db[0], np.mean(spec.signal.snr_db)])
    worst, middle = reachable(ends, np.array(spec.signal.amplitudes[0]))
    margin = band_margin(2, worst, middle)
    beyond = 1 + margin + MIDDLE_MARGIN_ERRORS * middle
    blind = (BLIND_BINS / frame) / half_width - 2 / len(probes.filters.weights)
    reach = min(blind, margin + middle) if probes.notch else blind

    tones, outside = _tones(layout, reach * half_width / layout.decimation, count, rng)

    def as_seen(some: Tones) -> Floats:
        frames = interleaved(draw_samples(spec, decimator, some, rng, frame, any_order=True))
        scale = gain.factor(probes.measure(frames)[0])[:, None] / 2**gain.bits if gain else 1.0
        return frames[:, decimator.skipped :] * scale

    inputs = as_seen(tones)
    fraction = round(math.log2(max(np.sqrt(2 * np.mean(inputs**2)), 1)))
    targets = (decimator.frequency(tones.frequency) - centre) / half_width
    errors = np.minimum(reachable(tones.snr_db, tones.amplitude), MAX_ERROR)
    errors[outside] = np.maximum(errors[outside], OUTSIDE_ERRORS * middle)

    network = Network((inputs.shape[1], *spec.core.hidden, 1))
    problem = Problem(
        network,
        inputs=torch.from_numpy(inputs / 2**fraction),
        targets=torch.from_numpy(np.clip(targets, -beyond, beyond)),
        open_side=torch.from_numpy(np.sign(targets) * (np.abs(targets) > beyond)),
        weights=torch.from_numpy(1 / errors),
        harmless=COHERENT_HARMLESS * layout.coherent,
        decay=torch.full((network.parameter_count,), DECAY, dtype=torch.float64),
    )
    basis = _signal_subspace(
        replace(tones, frequency=decimator.frequency(tones.frequency)), inputs, rng
    )
    scales = Scales(fraction, centre, half_width, gain is not None)
    return Lesson(problem, scales, basis, lambda some: as_seen(some) / 2**fraction)


def _tones(
    layout: Layout, reach: float, count: int, rng: np.random.Generator
) -> tuple[Tones, np.ndarray]:
    signal, (low, high) = layout.spec.signal, layout.swept_band
    if layout.sweeps:
        signal = signal.changed(band=(low * signal.sample_rate, high * signal.sample_rate))
    tones = draw_tones(signal, rng, count)
    # Past DC or Nyquist a tone is its own image, on the wrong side.
    room = (
        np.array([layout.band[0] + 0.5 * signal.is_complex, 0.5 - layout.band[1]])
        / layout.decimation
    )
    below, above = np.minimum(reach, OUTSIDE_ROOM * (room[::-1] if layout.mirrored else room))
    outside = rng.random(count) < OUTSIDE_SHARE
    distance = rng.uniform(-below, above, count)
    moved = np.where(distance < 0, low, high) + distance
    return replace(tones, frequency=np.where(outside, moved, tones.frequency)), outside


def _signal_subspace(tones: Tones, inputs: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    some = tones[:SUBSPACE_TONES]
    clean = replace(some, snr_db=np.full(len(some), np.inf), amplitude=np.ones(len(some)))
    length = inputs.shape[1] >> tones.is_complex
    waves = replace(clean, dc=some.dc / some.amplitude).waveform(rng, length).view(float)
    power, directions = np.linalg.eigh(waves.T @ waves)
    return torch.from_numpy(directions[:, power > SUBSPACE_FLOOR * power[-1]].copy())

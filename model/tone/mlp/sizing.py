"""The network's decimator, probes and gain control, which are settled before training."""

import math

import numpy as np

from ...arrays import Floats, rms
from ...fixed.cordic import Cordic
from ...fixed.linear import Linear
from ...signals.converter import largest_dc
from ...signals.tones import HARMONICS
from ..decimator import CicDecimator
from ..frames import reachable_error
from ..layout import Layout
from ..trial import draw_trial
from .estimator import Gain, Probes

# Ramps between weights cost half as much area again, so they must gain this much.
RAMPS_MUST_GAIN = 1.1
BINS_PER_PROBE = 0.7
NEAR_BINS = 0.2
# A probe may let in this much more noise than the matched filter, to keep the rest out.
MAX_NOISE_GAIN = 1.15
# A network learns this spread of levels more cheaply than gain control removes it.
LEVELS_LEARNT_DB = 1.5


def choose_decimator(layout: Layout, rng: np.random.Generator) -> CicDecimator:
    spec = layout.spec
    worst, best = spec.signal.snr_db
    if spec.input.is_stream:
        held, ramped = (layout.decimator(order, on_stream=True) for order in (1, 2))
        if layout.alias_proof_order > 1:
            return ramped
        snr_db = min((worst + best) / 2, worst + 10)
        errors = [reachable_error(spec, one, layout.frame, snr_db, rng) for one in (held, ramped)]
        return ramped if errors[0] > RAMPS_MUST_GAIN * errors[1] else held
    decimator = layout.decimator()
    # Bits far below the least noise carry nothing: a step of half its deviation adds 2% to it. A
    # single frame can take twice that step, since at its best SNR the network's own error leads.
    noise = spec.signal.amplitudes[0] / math.sqrt(2 * layout.decimation * 10 ** (best / 10))
    step = (
        min(noise, spec.signal.amplitudes[0] / 32)
        * decimator.full_scale
        / (1 + (layout.frames > 1))
    )
    return decimator.model_copy(update={"shift": -max(math.floor(math.log2(step)), 0)})


def size_probes(layout: Layout, decimator: CicDecimator) -> Probes:
    signal = layout.spec.signal
    count = max(math.ceil(layout.width_bins / BINS_PER_PROBE), 1)
    edges = np.linspace(*signal.relative_band, count + 1)
    filters = [_filter(layout, decimator, *edges[n : n + 2]) for n in range(count)]

    # Phase must stay well inside its own noise. A level alone is wanted to a few percent.
    phase_noise = 1 / math.sqrt(10 ** (signal.snr_db[1] / 10) * layout.frame * layout.decimation)
    if layout.coherent:
        fine = min(max(math.ceil(-math.log2(phase_noise)), 5), 11)
        weight_bits, amplitude_bits, cordic = min(fine, 9), fine + 2, Cordic.with_phase(fine + 2)
    elif has_gain_control(layout):
        weight_bits, amplitude_bits, cordic = 5, 7, Cordic(steps=4)
    else:
        weight_bits, amplitude_bits, cordic = 3, 4, Cordic(steps=3)

    low, high = layout.band
    near = np.linspace(low - NEAR_BINS / layout.frame, high + NEAR_BINS / layout.frame, 16 * count)
    waves = np.exp(2j * np.pi * np.outer(np.arange(layout.frame - decimator.skipped), near))

    def in_integers(taps: list[np.ndarray], bits: int, response: float) -> Linear:
        rows = np.array([part for pair in taps for part in (pair.real, pair.imag)])
        # Short weights are much better at some scales than at others.
        scales = np.linspace(0.7, 1, 40) * (2 ** (bits - 1) - 0.51) / np.abs(rows).max()
        scale = min(
            scales, key=lambda scale: np.abs((np.rint(rows * scale) / scale - rows) @ waves).max()
        )
        weights = np.rint(rows * scale).astype(int)
        if largest_dc(layout.spec) and not decimator.mirrored:
            weights = _with_no_dc(weights, rows * scale)
        weakest = response * scale * signal.amplitudes[0] * decimator.full_scale / 2
        shift = max(math.floor(math.log2(weakest)) - amplitude_bits, 0)
        return Linear(
            weights=np.pad(weights, ((0, 0), (decimator.skipped, 0))).tolist(), shift=shift
        )

    notch = None
    # Phases place a tone beyond the band by themselves, and a network for a wide band can.
    if count == 1 and not layout.coherent:
        taps = _filter(layout, decimator, *signal.relative_band, notched=True)
        # Narrow bands leave so little at the edges that rounding must be finer.
        finer = max(round(-math.log2(layout.width_bins / 0.2)), 0)
        notch = in_integers([taps], min(4 + finer, 10), min(layout.width_bins, 1))
    return Probes(filters=in_integers(filters, weight_bits, 1), cordic=cordic, notch=notch)


def _filter(
    layout: Layout, decimator: CicDecimator, low: float, high: float, notched: bool = False
) -> np.ndarray:
    """The filter that passes the middle of low..high, and least of the image, DC and harmonics.

    It is conjugate-symmetric, so it reads the phase at the frame's centre at any frequency.
    Notched, it passes what grows or turns during the frame, and nothing of the middle itself.
    """
    signal, length = layout.spec.signal, layout.frame - decimator.skipped
    time = np.arange(length) - (length - 1) / 2

    def covariance(frequencies: Floats, amplitude: float | Floats) -> np.ndarray:
        waves = np.exp(2j * np.pi * np.outer(time, frequencies)) * amplitude
        return waves @ waves.conj().T / len(frequencies)

    tones = np.linspace(low, high, 33)
    # Tones just outside the band must be measured well too, to be told from those inside.
    near = np.linspace(-NEAR_BINS, NEAR_BINS, 33) / layout.frame
    unwanted = covariance(-np.sort(decimator.frequency(tones)) - near, 1)
    if not decimator.mirrored:
        unwanted += covariance(np.zeros(1), 2 * largest_dc(layout.spec) / signal.amplitudes[0])
    for order in HARMONICS:
        apparent = decimator.frequency(order * tones)
        amplitude = 10 ** (signal.harmonics_dbc / 20) * decimator.gain(apparent)
        unwanted += covariance(apparent, amplitude) + covariance(-apparent, amplitude)
    wanted = np.exp(2j * np.pi * time * decimator.frequency(tones[16]))
    if notched:
        unwanted += covariance(decimator.frequency(tones[16:17]), 10)
        wanted = wanted * time / rms(time)
    noise = 2 / (10 ** (signal.snr_db[1] / 10) * layout.decimation * layout.frames)
    while True:
        taps = np.linalg.solve(unwanted + max(noise, 1e-8) * np.eye(length), wanted)
        taps = (taps / (wanted.conj() @ taps)).conj()
        if length * np.sum(np.abs(taps) ** 2) <= MAX_NOISE_GAIN:
            return taps
        noise *= 2


def _with_no_dc(weights: np.ndarray, exact: Floats) -> np.ndarray:
    """Round again, in mirrored pairs, until each row has the DC gain that it was designed with."""
    for row, ideal in zip(weights, exact, strict=True):
        while abs(surplus := row.sum() - ideal.sum()) > 1:
            index = np.argmax((row - ideal) * np.sign(surplus))
            row[[index, -1 - index]] -= int(np.sign(surplus))
    return weights


def has_gain_control(layout: Layout) -> bool:
    quiet, loud = layout.spec.signal.level_dbfs
    return loud - quiet > LEVELS_LEARNT_DB


def size_gain(
    layout: Layout, decimator: CicDecimator, probes: Probes, rng: np.random.Generator
) -> Gain | None:
    if not has_gain_control(layout):
        return None
    signal = layout.spec.signal
    frames = draw_trial(layout, decimator, rng, signal.snr_db[0], signal.level_dbfs[0], 2000)[1]
    reference = max(int(0.8 * np.quantile(probes.measure(frames)[0], 0.002)), 1)
    # The strongest tone's gain keeps six bits.
    bits = math.ceil(math.log2(signal.amplitudes[1] / signal.amplitudes[0])) + 7
    return Gain(reference=reference, bits=bits)

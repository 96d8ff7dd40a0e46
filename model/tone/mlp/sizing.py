"""The network's decimator, probes and gain control, which are settled before training."""

import math

import numpy as np

from ...arrays import Floats, rms
from ...blocks.cic import CicDecimator
from ...fixed.cordic import Cordic
from ...fixed.linear import Linear
from ...signals.converter import largest_dc
from ...signals.tones import HARMONICS
from ..sizing.layout import Layout
from ..sizing.samples import reachable_error
from ..sizing.trial import draw_trial
from .estimator import Gain, Probes, interleaved

# Ramps between weights cost half as much area again, so they must gain this much.
# A taper costs less.
RAMP_COST, TAPER_COST = 1.1, 1.03
# They are compared at most this far above the worst SNR, so that a wide range of SNRs does not
# buy ramps for its clean end alone.
RAMP_TRIAL_DB = 10
# However noisy the spec, the weakest tone's amplitude keeps this many steps.
MIN_AMPLITUDE_STEPS = 32

# A tone at the edge of a probe's part of the band is then under 2 dB down.
BINS_PER_PROBE = 0.7
# Tones this far outside the band must be measured well too, to be told from those inside.
NEAR_BINS = 0.2
# A probe may let in this much more noise than the matched filter, to keep the rest out.
MAX_NOISE_GAIN = 1.15
# Frequencies at which a probe is designed. The count is odd, so that one is the middle.
DESIGN_POINTS = 33
# Frequencies for each probe at which its rounding is judged.
CHECK_POINTS = 16
# The notch rejects the band's centre as if it were this many times as strong as the image.
NOTCH_WEIGHT = 10
# Diagonal loading that keeps the covariance invertible at any SNR.
MIN_LOADING = 1e-8

# Bits that resolve the phase noise are held within these limits, which bound a probe's area.
MIN_PHASE_BITS, MAX_PHASE_BITS = 5, 11
# The sums and the CORDIC get this many more, so that their rounding stays well inside that noise.
PHASE_GUARD_BITS = 2
# Weights need fewer, as their rounding errors partly cancel over a frame.
MAX_PROBE_WEIGHT_BITS = 9
# Weight bits, amplitude bits and CORDIC steps. Gain control wants the level to a few percent.
GAIN_PROBE = 5, 7, 4
# The same where the level only sets flags.
FLAG_PROBE = 3, 4, 3
# A notch's weights have NOTCH_BITS on a band of NOTCH_BINS or more. A narrower band leaves so
# little at its edges that each halving takes another bit.
NOTCH_BINS, NOTCH_BITS, MAX_NOTCH_BITS = 0.2, 4, 10
# Short weights are much better at some scales than at others. These are shares of the largest.
SCALES = np.linspace(0.7, 1, 40)
# Just over a half, so that the largest weight rounds to within its word.
WEIGHT_HEADROOM = 0.51

# A network learns this spread of levels more cheaply than gain control removes it.
LEVELS_LEARNT_DB = 1.5
# The gain saturates at 1, so its reference is this share of a low quantile of the weakest tones.
REFERENCE_SHARE, REFERENCE_QUANTILE = 0.8, 0.002
# Enough to put four below that quantile.
REFERENCE_TONES = 2000
# Beyond the bits that the range of levels takes. The strongest tone's gain then keeps six.
GAIN_BITS = 7


def choose_decimator(layout: Layout, rng: np.random.Generator) -> CicDecimator:
    spec = layout.spec
    worst, best = spec.signal.snr_db
    if spec.input.is_stream and not layout.hop:
        held, ramped = (layout.decimator(order, on_stream=True) for order in (1, 2))
        if layout.alias_proof_order > 1:
            return ramped
        snr_db = min((worst + best) / 2, worst + RAMP_TRIAL_DB)
        costs = {held: 1.0, ramped: RAMP_COST}
        if not (held.ternary or held.mirrored):
            costs[held.changed(tapered=True)] = TAPER_COST
        # All meet the same tones and noise.
        seed = rng.integers(1 << 32)
        return min(
            costs,
            key=lambda one: (
                costs[one]
                * reachable_error(spec, one, layout.frame, snr_db, np.random.default_rng(seed))
            ),
        )
    decimator = layout.decimator()
    # Bits far below the least noise carry nothing: a step of half its deviation adds 2% to it. A
    # single frame can take twice that step, since at its best SNR the network's own error leads.
    noise = spec.signal.amplitudes[0] / math.sqrt(2 * layout.decimation * 10 ** (best / 10))
    step = (
        min(noise, spec.signal.amplitudes[0] / MIN_AMPLITUDE_STEPS)
        * decimator.full_scale
        / (1 + (layout.frames > 1))
    )
    return decimator.model_copy(update={"shift": -max(math.floor(math.log2(step)), 0)})


def size_probes(layout: Layout, decimator: CicDecimator) -> Probes:
    signal = layout.spec.signal
    count = max(math.ceil(layout.width_bins / BINS_PER_PROBE), 1)
    edges = np.linspace(*layout.swept_band, count + 1)
    filters = [_filter(layout, decimator, *edges[n : n + 2]) for n in range(count)]

    weight_bits, amplitude_bits, cordic = _probe_precision(layout)

    low, high = layout.band
    near = np.linspace(
        low - NEAR_BINS / layout.frame, high + NEAR_BINS / layout.frame, CHECK_POINTS * count
    )
    waves = np.exp(2j * np.pi * np.outer(np.arange(layout.frame - decimator.skipped), near))

    if decimator.is_complex:
        waves = np.stack([waves, -1j * waves], axis=1).reshape(-1, len(near))

    def in_integers(taps: list[np.ndarray], bits: int, response: float) -> Linear:
        if decimator.is_complex:
            taps = [np.column_stack([each, 1j * each]).ravel() for each in taps]
        rows = np.array([row for pair in taps for row in (pair.real, pair.imag)])
        scales = SCALES * (2 ** (bits - 1) - WEIGHT_HEADROOM) / np.abs(rows).max()
        scale = min(
            scales, key=lambda scale: np.abs((np.rint(rows * scale) / scale - rows) @ waves).max()
        )
        weights = np.rint(rows * scale).astype(int)
        if largest_dc(layout.spec) and not (decimator.mirrored or decimator.is_complex):
            weights = _with_no_dc(weights, rows * scale)
        weakest = (
            response
            * scale
            * signal.amplitudes[0]
            * decimator.full_scale
            / (2 - decimator.is_complex)
        )
        shift = max(math.floor(math.log2(weakest)) - amplitude_bits, 0)
        return Linear(
            weights=np.pad(weights, ((0, 0), (decimator.skipped, 0))).tolist(), shift=shift
        )

    notch = None
    # Phases place a tone beyond the band by themselves, and a network for a wide band can.
    if count == 1 and not layout.coherent:
        taps = _filter(layout, decimator, *signal.relative_band, notched=True)
        finer = max(round(-math.log2(layout.width_bins / NOTCH_BINS)), 0)
        bits = min(NOTCH_BITS + finer, MAX_NOTCH_BITS)
        notch = in_integers([taps], bits, min(layout.width_bins, 1))
    return Probes(filters=in_integers(filters, weight_bits, 1), cordic=cordic, notch=notch)


def _probe_precision(layout: Layout) -> tuple[int, int, Cordic]:
    """The bits of a probe's weights and of the weakest tone's amplitude, and its CORDIC."""
    if not layout.coherent:
        weight_bits, amplitude_bits, steps = GAIN_PROBE if has_gain_control(layout) else FLAG_PROBE
        return weight_bits, amplitude_bits, Cordic(steps=steps)
    best_snr = 10 ** (layout.spec.signal.snr_db[1] / 10)
    phase_noise = 1 / math.sqrt(best_snr * layout.frame * layout.decimation)
    bits = min(max(math.ceil(-math.log2(phase_noise)), MIN_PHASE_BITS), MAX_PHASE_BITS)
    guarded = bits + PHASE_GUARD_BITS
    return min(bits, MAX_PROBE_WEIGHT_BITS), guarded, Cordic.with_phase(guarded)


def _filter(
    layout: Layout, decimator: CicDecimator, low: float, high: float, notched: bool = False
) -> np.ndarray:
    """The filter that passes the middle of low..high, and least of the image, DC and harmonics.

    It is a minimum-variance distortionless (MVDR) filter, loaded to meet MAX_NOISE_GAIN.
    It is conjugate-symmetric, so it reads the phase at the frame's centre at any frequency.
    Notched, it passes what grows or turns during the frame, and nothing of the middle itself.
    """
    signal, length = layout.spec.signal, layout.frame - decimator.skipped
    time = np.arange(length) - (length - 1) / 2

    def covariance(frequencies: Floats, amplitude: float | Floats) -> np.ndarray:
        waves = np.exp(2j * np.pi * np.outer(time, frequencies)) * amplitude
        return waves @ waves.conj().T / len(frequencies)

    tones, middle = np.linspace(low, high, DESIGN_POINTS), DESIGN_POINTS // 2
    near = np.linspace(-NEAR_BINS, NEAR_BINS, DESIGN_POINTS) / layout.frame
    unwanted = covariance(-np.sort(decimator.frequency(tones)) - near, not signal.is_complex)
    if not decimator.mirrored:
        unwanted += covariance(np.zeros(1), 2 * largest_dc(layout.spec) / signal.amplitudes[0])
    for order in HARMONICS:
        apparent = decimator.frequency(order * tones)
        amplitude = 10 ** (signal.harmonics_dbc / 20) * decimator.gain(apparent)
        unwanted += covariance(apparent, amplitude)
        unwanted += covariance(-apparent, amplitude * (not signal.is_complex))
    wanted = np.exp(2j * np.pi * time * decimator.frequency(tones[middle]))
    if notched:
        unwanted += covariance(decimator.frequency(tones[middle : middle + 1]), NOTCH_WEIGHT)
        wanted = wanted * time / rms(time)
    noise = 2 / (10 ** (signal.snr_db[1] / 10) * layout.decimation * layout.frames)
    while True:
        taps = np.linalg.solve(unwanted + max(noise, MIN_LOADING) * np.eye(length), wanted)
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
    snr_db, level_dbfs = signal.snr_db[0], signal.level_dbfs[0]
    frames = draw_trial(layout, decimator, rng, snr_db, level_dbfs, REFERENCE_TONES)[1]
    weakest = np.quantile(probes.measure(interleaved(frames))[0], REFERENCE_QUANTILE)
    reference = max(int(REFERENCE_SHARE * weakest), 1)
    bits = math.ceil(math.log2(signal.amplitudes[1] / signal.amplitudes[0])) + GAIN_BITS
    return Gain(reference=reference, bits=bits)

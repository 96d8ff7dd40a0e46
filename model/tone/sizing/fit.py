"""The sine fit's blocks, tables and word lengths, for the least noise that it must resolve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, rms
from ...blocks.cic import CicDecimator
from ...fixed.cordic import Cordic
from ...fixed.kernel import WORD_BITS, Kernel, sample_inputs
from ...fixed.numpy_backend import evaluate
from ...fixed.scaling import Scaling
from ...fixed.values import Value
from ...signals.bounds import decay_loss, rate_bound
from ...signals.tones import HARMONICS
from ..fit.sine import MIXER_BITS, SineFit, Sweep
from .layout import Layout
from .solver import STEERING_BITS, Geometry, length_gain, size_envelope, size_solver
from .trial import draw_trial

# A block more or fewer than was asked for must save this share of the samples, or more in a
# fast core, whose lanes have work to do for each.
BLOCK_COST, LEAN_BLOCK_COST = 0.002, 0.005
# The weakest tone's noise is at least this many steps, so that rounding adds about 2% to it,
NOISE_STEPS = 3
# and its amplitude at least this many, for the coarse transform's sake.
MIN_AMPLITUDE_STEPS = 128
# The tone that is taken off is this much purer than the least noise, in amplitude.
TABLE_MARGIN = 2
# A tone near zero meets few of the table's entries, so their errors do not average out.
NEAR_ZERO_MARGIN = 8
MIN_TABLE_BITS, MAX_TABLE_BITS = 5, 9
# The RMS error of straight lines between cosines, over the square of their spacing in radians.
CHORD_ERROR = 0.037
# The CORDIC's last step is this many bits below the noise of a frame's phase.
ANGLE_SPARE_BITS = 2
# The noise of a frame's vector is at least this many of the CORDIC's steps.
VECTOR_NOISE_STEPS = 8
# The fit may follow a tone this many bins beyond the band, so that it is seen to be there.
BEYOND_THE_BAND_BINS = 1.5

# It follows a sweep this many times the spec's, and this many deviations of its noise beyond.
SWEEP_MARGIN, SWEEP_DEVIATIONS = 1.25, 5
# Harmonics are worth fitting from this far above the least noise,
VISIBLE_HARMONIC_DB = 3
# in a frame with samples to spare for them, and a band too low for any to fold onto the tone.
MIN_HARMONIC_FRAME, HIGHEST_WITH_HARMONICS = 32, 0.98 / (max(HARMONICS) + 1)
# Two can still fold onto each other, and whole steps would then overshoot for ever.
HARMONIC_STEP = 0.75

# The second pass is the first that has a residual to show.
PASSES = (2, 3, 4, 6, 9, 13, 18, 24)
# A sweep or a decay starts from a guess, and so takes more.
MOVING_PASSES = (3, 4, 5, 6, 7, 9, 12)
# With this many cycles in a frame, each pass leaves under a tenth of the error before it.
MANY_CYCLES = 8
# Passes are enough when the error and the residual are within these factors of where they settle.
NEAR_ERROR, NEAR_RESIDUAL = 1.05, 1.25
# The rest of a wide band settles sooner.
NEAR_AT_A_WIDE_BANDS_EDGE = 1.08
# With no error bar to serve, a lean fit's residual need only stay under the worst noise.
LEAN_NEAR, LEAN_RESIDUAL = 1.07, 4
# Its error comes from the few tones that settle slowly, so it is tried on more.
LEAN_TONES = 3000
PASS_TONES = 600
# The largest errors are left out: they are tones that the coarse search lost.
TYPICAL_SHARE = 0.98


def block_length(samples: int, blocks: int, cost: float = BLOCK_COST) -> int:
    """For that many blocks, or a few more or fewer if that wastes fewer samples."""
    lengths = {
        max(samples // count, 1) for count in range(blocks - blocks // 4, blocks + blocks // 2 + 1)
    }
    return min(lengths, key=lambda n: samples % n / samples + cost * abs(samples // n - blocks))


def spare_bits(layout: Layout, decimator: CicDecimator, snr_db: float) -> int:
    """How many bits the decimator's samples have beyond what the fit needs. It may be negative."""
    weakest = layout.spec.signal.amplitudes[0] * decimator.full_scale
    noise = weakest / math.sqrt(2 * _snr(layout, snr_db))
    return math.floor(math.log2(min(noise / NOISE_STEPS, weakest / MIN_AMPLITUDE_STEPS)))


def may_fit_harmonics(layout: Layout) -> bool:
    """Whether they can stand out of a frame's noise, and none can fold onto the tone."""
    signal = layout.spec.signal
    return (
        layout.frame >= MIN_HARMONIC_FRAME
        and layout.band[1] <= HIGHEST_WITH_HARMONICS
        and not (layout.mirrored or signal.is_complex or signal.decay_s)
        and signal.harmonics_dbc + signal.snr_db[1] > VISIBLE_HARMONIC_DB
    )


class FitShape(NamedTuple):
    blocks: int
    order: int
    with_harmonics: bool = False
    with_sweep: bool = False
    twice_instant: int | None = None
    """Where an estimator has its own. Otherwise the blocks' centre, or a ring-down's start."""
    is_lean: bool = False


def size_fit(layout: Layout, decimator: CicDecimator, snr_db: float, shape: FitShape) -> SineFit:
    """With the fewest passes. `with_enough_passes` finds how many it needs."""
    signal, geometry = (
        layout.spec.signal,
        _geometry(layout, layout.frame - decimator.skipped, shape),
    )
    samples, snr = geometry.samples, _snr(layout, snr_db)
    sample_shift = -spare_bits(layout, decimator, snr_db)
    full_scale = decimator.full_scale * 2**sample_shift
    purity = 1 / ((NEAR_ZERO_MARGIN if signal.spans_zero else TABLE_MARGIN) * math.sqrt(snr))
    phase_noise = 1 / math.sqrt(snr * samples * (1 + signal.is_complex))
    table_bits = _bits(math.tau / math.sqrt(purity / CHORD_ERROR))
    if shape.with_harmonics:
        # They are read with no interpolation, so each is off by up to half a step of phase.
        harmonic = 10 ** (signal.harmonics_dbc / 20)
        table_bits = max(table_bits, _bits(math.tau * harmonic / (math.sqrt(3) * purity)))
    table_bits = min(max(table_bits, MIN_TABLE_BITS), MAX_TABLE_BITS)
    cosine_bits, steps = max(_bits(1 / purity) + 1, table_bits + 2), 1 << table_bits
    cordic = Cordic.with_phase(max(_bits(1 / phase_noise) + ANGLE_SPARE_BITS, table_bits + 2))
    turn_bits = min(max(_bits(math.tau * samples / phase_noise), cordic.phase_bits), WORD_BITS)
    mixer = _unipolar(math.tau * (np.arange(steps + steps // 4) + 0.5) / steps, MIXER_BITS)
    gain = _sample_gain(mixer, signal.is_complex)
    weakest = signal.amplitudes[0] * full_scale
    vector_shift = max(_bits(VECTOR_NOISE_STEPS / (phase_noise * weakest)), 0)
    sweep = _sweep(layout, samples, turn_bits) if shape.with_sweep else None
    has_envelope = bool(signal.decay_s) or bool(
        shape.with_sweep and layout.sweeps and layout.frames < 3
    )
    # An envelope that may grow starts below 1, so the samples show only this much of a step.
    headroom = math.exp(-geometry.max_growth * has_envelope)
    beyond = np.array([-1, 1]) * BEYOND_THE_BAND_BINS / samples
    low, high = np.clip(np.add(layout.band, beyond), -0.5 * signal.is_complex, 0.5) * 2**turn_bits
    return SineFit(
        passes=PASSES[0],
        is_complex=signal.is_complex,
        block_length=geometry.block_length,
        block_order=shape.order,
        twice_instant=geometry.twice_instant,
        sample_shift=sample_shift,
        turn_bits=turn_bits,
        phase_bits=min(cordic.phase_bits - 1, turn_bits),
        frequency_limits=(int(low), int(high) - 1),
        cosines=_unipolar(
            math.tau * np.arange(steps + 1 + steps // 4 * signal.is_complex) / steps, cosine_bits
        ),
        cosine_bits=cosine_bits,
        interpolation_bits=min(cosine_bits - table_bits + 2, turn_bits - table_bits),
        mixer=mixer,
        solver=size_solver(
            geometry,
            cordic,
            turn_bits,
            sweep.extra_bits if sweep else 0,
            vector_shift,
            gain * geometry.block_length ** (shape.order - 1) * headroom,
            full_scale,
        ),
        length_gain=length_gain(
            geometry, cordic, has_envelope, cosine_bits + 3 * layout.wants("amplitude")
        ),
        mean_gain=Scaling.near(1 / samples, STEERING_BITS),
        fits_dc=not signal.is_complex or signal.dc > 0,
        harmonics=HARMONICS * shape.with_harmonics,
        harmonic_gain=Scaling.near(HARMONIC_STEP / (gain * samples), STEERING_BITS)
        if shape.with_harmonics
        else None,
        sweep=sweep,
        envelope=size_envelope(geometry, purity, cosine_bits) if has_envelope else None,
    )


def _geometry(layout: Layout, samples: int, shape: FitShape) -> Geometry:
    cost = LEAN_BLOCK_COST if shape.is_lean else BLOCK_COST
    length, instant = block_length(samples, shape.blocks, cost), shape.twice_instant
    if instant is None:
        instant = 0 if layout.time_constants else samples // length * length + shape.order - 2
    return Geometry(
        samples, length, shape.order, instant, 1 + shape.with_sweep, layout.time_constants
    )


def _sweep(layout: Layout, samples: int, turn_bits: int) -> Sweep:
    signal, extra_bits = layout.spec.signal, _bits(samples)
    noise = rate_bound(signal, signal.snr_db[0], samples * layout.decimation)
    noise *= float(decay_loss(np.array(layout.time_constants))) ** 2
    limit = (SWEEP_MARGIN * layout.drift + SWEEP_DEVIATIONS * noise) * layout.decimation**2
    return Sweep(extra_bits=extra_bits, limit=math.ceil(limit * 2 ** (turn_bits + extra_bits)))


def block_gain(fit: SineFit) -> float:
    """A block's sum, for a residual that is the tone itself at unit amplitude."""
    return _sample_gain(fit.mixer, fit.is_complex) * fit.block_length**fit.block_order


def _sample_gain(mixer: Sequence[int], is_complex: bool) -> float:
    steps = len(mixer) * 4 // 5
    wave = np.array(mixer[:steps]) - 2 ** (MIXER_BITS - 1)
    cosine = np.cos(math.tau * (np.arange(steps) + 0.5) / steps)
    return float(np.mean(wave * cosine)) * (1 + is_complex)


def _unipolar(angles: Floats, bits: int) -> tuple[int, ...]:
    half = 1 << bits - 1
    return tuple(np.rint(half + (half - 1) * np.cos(angles)).astype(int).tolist())


def _snr(layout: Layout, snr_db: float) -> float:
    """Of a decimated sample."""
    return 10 ** (snr_db / 10) * layout.decimation


def _bits(ratio: float) -> int:
    return math.ceil(math.log2(ratio))


def with_enough_passes(
    fit: SineFit,
    layout: Layout,
    decimator: CicDecimator,
    snr_db: float,
    coarse: Callable[[Kernel], tuple[Value, int]],
    measure: Callable[[Ints], dict[str, Ints]],
    rng: np.random.Generator,
    is_lean: bool = False,
) -> SineFit:
    """The fewest after which more would change little, at the band's edges, where it is slowest.

    In a fast core each pass may be a loop of its own, so a lean fit is judged on the whole band.
    """
    is_lean &= layout.clearance_bins >= MANY_CYCLES and not (fit.sweep or fit.envelope)
    single, weakest = replace(layout, frames=1), layout.spec.signal.level_dbfs[0]
    tones, frames = draw_trial(
        single,
        decimator,
        rng,
        snr_db,
        weakest,
        LEAN_TONES if is_lean else PASS_TONES,
        at_edges=not is_lean,
        twice_instant=fit.twice_instant,
    )
    inputs = sample_inputs(frames) | measure(frames)

    def outcome(passes: int) -> Floats:
        k = Kernel(1, layout.frame, decimator.skipped)
        fitted = fit.changed(passes=passes).refine(k, decimator.span, *coarse(k))
        frequency, residual = evaluate(k, [fitted.frequency, fitted.residual], inputs)
        errors = frequency[:, 0] / 2**fit.turn_bits - decimator.frequency(tones.frequency)
        errors /= decay_loss(tones.decay * layout.samples)
        typical = [
            rms(np.sort(np.abs(errors[edge::2]))[: int(TYPICAL_SHARE * len(errors) / 2)])
            for edge in (0, 1)
        ]
        return np.array([*([rms(errors)] * 2 if is_lean else typical), residual.mean()])

    counts: tuple[int, ...] = (
        PASSES if layout.clearance_bins < MANY_CYCLES else PASSES[: 5 if fit.harmonics else 3]
    )
    if layout.spec.signal.spans_zero and not is_lean:
        # Near zero the coarse mixer's error does not average out either, and slows each pass.
        counts = counts[1:]
    if fit.sweep or fit.envelope:
        counts = tuple(sorted({*MOVING_PASSES, *(n for n in counts if n > MOVING_PASSES[-1])}))
    settled = outcome(counts[-1])
    near = NEAR_ERROR if layout.width_bins < layout.clearance_bins else NEAR_AT_A_WIDE_BANDS_EDGE
    near = LEAN_NEAR if is_lean else near
    limits = np.array([near, near, NEAR_RESIDUAL])
    if is_lean and not layout.wants("uncertainty_hz", "snr_db"):
        limits[-1] = LEAN_RESIDUAL
    enough = (n for n in counts if all(outcome(n) <= settled * limits))
    return fit.changed(passes=next(enough))

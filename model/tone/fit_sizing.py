"""The sine fit's blocks, tables and word lengths, for the least noise that it must resolve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, rms
from ..fixed.cordic import Cordic
from ..fixed.kernel import SAMPLES, WORD_BITS, Kernel
from ..fixed.numpy_backend import evaluate
from ..fixed.scaling import Scaling
from ..fixed.values import Value
from ..signals.tones import HARMONICS
from .decimator import CicDecimator
from .fit import MIXER_BITS, SineFit, block_times
from .layout import Layout
from .trial import draw_trial

# A block more or fewer than was asked for must save this share of the samples.
BLOCK_COST = 0.002
# The weakest tone's noise is at least this many steps, so that rounding adds about 2% to it,
NOISE_STEPS = 3
# and its amplitude at least this many, for the coarse transform's sake.
MIN_AMPLITUDE_STEPS = 128
# The tone that is taken off is this much purer than the least noise, in amplitude.
TABLE_MARGIN = 2
MIN_TABLE_BITS, MAX_TABLE_BITS = 5, 9
# The RMS error of straight lines between cosines, over the square of their spacing in radians.
CHORD_ERROR = 0.037
# The CORDIC's last step is this many bits below the noise of a frame's phase.
ANGLE_SPARE_BITS = 2
# The noise of a frame's vector is at least this many of the CORDIC's steps.
VECTOR_NOISE_STEPS = 8
# A gain that only steers the corrections is good to 2**-this. Where they settle does not change.
STEERING_BITS = 6
# The fit may follow a tone this many bins beyond the band, so that it is seen to be there.
BEYOND_THE_BAND_BINS = 1.5

# Harmonics are worth fitting from this far above the least noise,
VISIBLE_HARMONIC_DB = 3
# in a frame with samples to spare for them, and a band too low for any to fold onto the tone.
MIN_HARMONIC_FRAME, HIGHEST_WITH_HARMONICS = 32, 0.98 / (max(HARMONICS) + 1)
# Two can still fold onto each other, and whole steps would then overshoot for ever.
HARMONIC_STEP = 0.75

# The second pass is the first that has a residual to show.
PASSES = (2, 3, 4, 6, 9, 13, 18, 24)
# With this many cycles in a frame, each pass leaves under a tenth of the error before it.
MANY_CYCLES = 8
# Passes are enough when the error and the residual are within these factors of where they settle.
NEAR_ERROR, NEAR_RESIDUAL = 1.05, 1.25
# The rest of a wide band settles sooner.
NEAR_AT_A_WIDE_BANDS_EDGE = 1.08
PASS_TONES = 600
# The largest errors are left out: they are tones that the coarse search lost.
TYPICAL_SHARE = 0.98


def block_length(samples: int, blocks: int) -> int:
    """For that many blocks, or a few more or fewer if that wastes fewer samples."""
    lengths = {
        max(samples // count, 1) for count in range(blocks - blocks // 4, blocks + blocks // 2 + 1)
    }
    return min(
        lengths, key=lambda n: samples % n / samples + BLOCK_COST * abs(samples // n - blocks)
    )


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
        and not layout.mirrored
        and signal.harmonics_dbc + signal.snr_db[1] > VISIBLE_HARMONIC_DB
    )


def size_fit(
    layout: Layout,
    decimator: CicDecimator,
    snr_db: float,
    blocks: int,
    order: int,
    with_harmonics: bool = False,
) -> SineFit:
    """With the fewest passes. `with_enough_passes` finds how many it needs."""
    samples, snr = layout.frame - decimator.skipped, _snr(layout, snr_db)
    length, sample_shift = (
        block_length(samples, blocks),
        -spare_bits(layout, decimator, snr_db),
    )
    weakest = layout.spec.signal.amplitudes[0] * decimator.full_scale * 2**sample_shift
    purity, phase_noise = 1 / (TABLE_MARGIN * math.sqrt(snr)), 1 / math.sqrt(snr * samples)

    table_bits = _bits(math.tau / math.sqrt(purity / CHORD_ERROR))
    table_bits = min(max(table_bits, MIN_TABLE_BITS), MAX_TABLE_BITS)
    cosine_bits, steps = max(_bits(1 / purity) + 1, table_bits + 2), 1 << table_bits
    cordic = Cordic.with_phase(max(_bits(1 / phase_noise) + ANGLE_SPARE_BITS, table_bits + 2))
    turn_bits = min(max(_bits(math.tau * samples / phase_noise), cordic.phase_bits), WORD_BITS)

    angles = math.tau * (np.arange(steps + steps // 4) + 0.5) / steps
    mixer = _unipolar(angles, MIXER_BITS)
    runs = samples // length
    times, gain = np.array(block_times(runs - order + 1)), _block_gain(mixer, length, order)
    vector_shift = max(_bits(VECTOR_NOISE_STEPS / (phase_noise * weakest)), 0)
    # From the centre to each of the two vectors, in halves of a block.
    reach = runs / 2
    cordic_gain = math.prod(math.hypot(1, 2.0**-step) for step in range(cordic.steps))
    low, high = np.add(layout.band, np.array([-1, 1]) * BEYOND_THE_BAND_BINS / samples)
    return SineFit(
        passes=PASSES[0],
        block_length=length,
        block_order=order,
        sample_shift=sample_shift,
        turn_bits=turn_bits,
        phase_bits=min(cordic.phase_bits - 1, turn_bits),
        frequency_limits=(int(max(low, 0) * 2**turn_bits), int(min(high, 0.5) * 2**turn_bits) - 1),
        cosines=_unipolar(math.tau * np.arange(steps + 1) / steps, cosine_bits),
        cosine_bits=cosine_bits,
        interpolation_bits=min(cosine_bits - table_bits + 2, turn_bits - table_bits),
        mixer=mixer,
        cordic=cordic,
        vector_shift=vector_shift,
        level_gain=Scaling.near(2**vector_shift / (gain * len(times)), STEERING_BITS),
        slope_gain=Scaling.near(2**vector_shift * reach / (gain * times @ times), STEERING_BITS),
        step_gain=Scaling.near(
            2.0 ** (turn_bits - cordic.phase_bits) / (reach * length), STEERING_BITS
        ),
        length_gain=Scaling.near(1 / (2 * cordic_gain * 2**vector_shift), cosine_bits),
        mean_gain=Scaling.near(1 / samples, STEERING_BITS),
        harmonics=HARMONICS * with_harmonics,
        harmonic_gain=Scaling.near(HARMONIC_STEP / _block_gain(mixer, samples, 1), STEERING_BITS)
        if with_harmonics
        else None,
    )


def block_gain(fit: SineFit) -> float:
    """A block's sum, for a residual that is the tone itself at unit amplitude."""
    return _block_gain(fit.mixer, fit.block_length, fit.block_order)


def _block_gain(mixer: Sequence[int], length: int, order: int) -> float:
    steps = len(mixer) * 4 // 5
    wave = np.array(mixer[:steps]) / 2 ** (MIXER_BITS - 1) - 1
    return (
        float(np.mean(wave * np.cos(math.tau * (np.arange(steps) + 0.5) / steps))) * length**order
    )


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
) -> SineFit:
    """The fewest after which more would change little, at the band's edges, where it is slowest."""
    single, weakest = replace(layout, frames=1), layout.spec.signal.level_dbfs[0]
    tones, frames = draw_trial(single, decimator, rng, snr_db, weakest, PASS_TONES, at_edges=True)
    inputs = {SAMPLES: frames, **measure(frames)}

    def outcome(passes: int) -> Floats:
        k = Kernel(1, layout.frame, decimator.skipped)
        fitted = fit.changed(passes=passes).refine(k, k.samples(decimator.span), *coarse(k))
        frequency, residual = evaluate(k, [fitted.frequency, fitted.residual], inputs)
        errors = frequency[:, 0] / 2**fit.turn_bits - decimator.frequency(tones.frequency)
        typical = [
            rms(np.sort(np.abs(errors[edge::2]))[: int(TYPICAL_SHARE * len(errors) / 2)])
            for edge in (0, 1)
        ]
        return np.array([*typical, residual.mean()])

    counts = PASSES if layout.clearance_bins < MANY_CYCLES else PASSES[: 5 if fit.harmonics else 3]
    settled = outcome(counts[-1])
    near = NEAR_ERROR if layout.width_bins < layout.clearance_bins else NEAR_AT_A_WIDE_BANDS_EDGE
    enough = (n for n in counts if all(outcome(n) <= settled * [near, near, NEAR_RESIDUAL]))
    return fit.changed(passes=next(enough))

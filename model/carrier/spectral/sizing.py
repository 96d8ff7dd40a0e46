"""A spectral core's filter, powers, search and limits, from the spec and from trials."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, rms
from ...checks.calibration import lowest_reached
from ...checks.check import at_least, at_most, check
from ...checks.flags import Flag
from ...core.interface import InputLayout
from ...fixed.cordic import Cordic
from ...fixed.kernel import Kernel
from ...fixed.numpy_backend import evaluate
from ...fixed.scaling import Scaling
from ...signals.carriers import Scene, at_the_input
from ...signals.converter import digitise
from ...signals.seeds import Purpose, generator
from ...spec import CarrierSignal, SpectralSpec
from ..autocorr import INDEX_BITS, LagEstimator
from ..sizing import (
    CLEAR_COHERENCE,
    LAG_SYMBOLS,
    LONGEST_LAG,
    TrialLags,
    centring_for,
    errors_by_coherence,
    with_gains,
)
from .checks import checks_for
from .design import ROUGHNESS_BITS, SNR_STEP_DB, Limits, SpectralDesign
from .look_alikes import with_look_alikes_flagged
from .polar import IS_STEEP, LEVELS, LEVELS_PER_OCTAVE, SIZE_BITS, TURN
from .recipes import FREQUENCY_KEYED, RECIPES, Recipe, recipes_for
from .stages import USUAL_LENGTH, Baseband, LineSearch, PhaseLags, Power, TwoTones
from .tuner import NARROWNESS_BITS, Tuner
from .verdict import (
    ADVANCE_BITS,
    FLOOR_BITS,
    FRACTION_BITS,
    PARABOLA_BITS,
    SHARE_BITS,
    LineReader,
    ToneReader,
)

PEAK_WEIGHT, LAG_PEAK, LAG_SUM_BITS, LAG_STEPS = 15, 7, 11, 8
# The symbols' own luck moves the lags' estimate by this, over the root of samples times sps.
COARSE_ERROR = 0.32
# The search reaches this many of those errors, and no further than this share of the blocks' band.
REACH_ERRORS, MAX_REACH = 3.6, 0.8
# A longer block is taken if it reaches this many.
MIN_REACH_ERRORS = 2.9
MIN_BLOCK, MIN_BLOCKS = 4, 16
# The moving sum is this share of the fastest symbol, or of a middling one if that is less.
FILTER_SYMBOLS, MIDDLING_FILTER_SYMBOLS, MAX_TAPS = 1, 0.7, 32
# After it, a sample at the frame's mean level has this length. Five levels above that count.
MEAN_LEVEL_LENGTH, MIDDLE_LEVEL, LEVEL_ROWS = 6.4, 10, 16
# Its table's greatest length is at most this.
MAX_MIXED = 31
# The deviation of a constant envelope over its mean. PSK's is 0.23 at the least.
MAX_RIPPLE = 0.19
# The fraction bits of the mean length, from which that deviation is counted.
LENGTH_BITS = 2
TRIAL_SAMPLES, FINE_TRIAL_SAMPLES = 6 << 20, 1 << 20
LOWEST_SNR_DB, HIGHEST_SNR_DB = -10, 20
# A line's error in bins, over the floor's share of its peak.
LINE_ERROR = 0.42
# A line is believed only so near where it is expected that pi/4-QPSK's is this many errors
# further. That is never less than this many.
TWIN_ERRORS, MIN_TOLERANCE_ERRORS = 3.4, 2.3
TOLERANCE_POINTS, TOLERANCE_SNR_DB = 5, 8
# 16QAM's line must be as high as its floor would ask at this quantile.
MIN_FLOOR_QUANTILE = 0.01


def design_spectral(spec: SpectralSpec) -> SpectralDesign:
    signal, frame = spec.signal, spec.core.frame
    recipes = recipes_for(signal)
    (fastest, slowest), highest = (
        signal.samples_per_symbol,
        max((r.order for r in recipes), default=2),
    )
    middling, centring = math.sqrt(fastest * slowest), centring_for(spec, frame)
    coarse_error = COARSE_ERROR / math.sqrt(frame * middling)
    search = _search(frame, highest * coarse_error)
    result_bits = frame.bit_length() + highest.bit_length() - 1 + FRACTION_BITS
    tuner, taps = (
        _tuner(spec, centring.bits),
        round(min(FILTER_SYMBOLS * fastest, MIDDLING_FILTER_SYMBOLS * middling, MAX_TAPS)),
    )
    is_keyed, unit = bool(set(FREQUENCY_KEYED) & set(signal.modulations)), 2**result_bits
    lag, gap = (min(max(round(each), 1), MAX_TAPS // 2) for each in (fastest / 2, middling / 4))
    # An index of 1 gives FSK's largest advance.
    square_bits = (math.ceil(min(TURN * lag / (2 * fastest), TURN // 2) ** 2) - 1).bit_length()
    two_tones = TwoTones(gap=gap, warm_up=taps + lag + gap, square_bits=square_bits)
    design = SpectralDesign(
        input=InputLayout.of(spec),
        fields=spec.output.fields,
        centring=centring,
        frames=spec.core.frames,
        tuner=tuner,
        baseband=_baseband(max(taps, 1), tuner.estimator.cordic.phase_bits),
        lag=lag,
        two_tones=two_tones if is_keyed else None,
        powers=tuple(
            Power(order=r.order, weights=tuple(PEAK_WEIGHT * w for w in r.weights)) for r in recipes
        ),
        search=search,
        max_scatter=_max_scatter(frame),
        tone_reader=_tone_reader(lag, signal, unit, coarse_error) if is_keyed else None,
        line_reader=_line_reader(recipes, search, result_bits) if recipes else None,
        result_bits=result_bits,
        limits=Limits(
            fine_margin=math.ceil(unit * (coarse_error / 2 if is_keyed else 0.2 / frame)),
            coarse_errors=(1,) * (1 << INDEX_BITS),
            tolerances=(1,) * (1 << NARROWNESS_BITS),
            gross_error=2 * coarse_error if is_keyed else 0.5 / frame,
        ),
    )
    return _calibrated(spec, design.changed(checks=tuple(checks_for(signal, design, coarse_error))))


def _search(frame: int, line_error: float) -> LineSearch:
    """`line_error` is how far the lags leave the highest power's line from zero."""
    longest = MAX_REACH / (2 * MIN_REACH_ERRORS * line_error)
    block = min(max(1 << max(int(longest), 1).bit_length() - 1, MIN_BLOCK), frame // MIN_BLOCKS)
    blocks = frame // block
    return LineSearch(
        block=block,
        blocks=blocks,
        block_shift=block.bit_length() - 3,
        reach=min(math.ceil(2 * frame * REACH_ERRORS * line_error), int(MAX_REACH * blocks)),
        shift=max(blocks.bit_length() // 2 - 2, 0),
    )


def _baseband(taps: int, tuning_bits: int) -> Baseband:
    shape = MEAN_LEVEL_LENGTH * 2 ** ((np.arange(LEVEL_ROWS) - MIDDLE_LEVEL) / LEVELS_PER_OCTAVE)
    shift = int(math.log2(MAX_MIXED * taps / shape[-1]))
    lengths = np.round(shape * 2**shift / taps, 3).tolist()
    return Baseband(tuning_bits=tuning_bits, lengths=lengths, taps=taps, shift=shift)


def _max_scatter(frame: int) -> tuple[int, ...]:
    """No envelope is constant whose mean is far from where gain control puts one."""
    means = (np.arange(1 << SIZE_BITS + LENGTH_BITS) + 0.5) / 2**LENGTH_BITS
    squares = (MAX_RIPPLE * (means + 0.5)) ** 2 + (means - USUAL_LENGTH) ** 2
    return tuple((frame * squares * (np.abs(means - USUAL_LENGTH) < 2.5)).astype(int).tolist())


def _tone_reader(lag: int, signal: CarrierSignal, unit: int, coarse_error: float) -> ToneReader:
    per_cycle = 2 * lag << ADVANCE_BITS
    return ToneReader(
        gain=Scaling.near(unit / (2 * per_cycle), 10),
        uncertainty=math.ceil(unit * coarse_error / (1.5 if "gmsk" in signal.modulations else 7)),
    )


def _line_reader(recipes: list[Recipe], search: LineSearch, result_bits: int) -> LineReader:
    frame, highest = search.block * search.blocks, max(recipe.order for recipe in recipes)
    per_bin = 2**result_bits / (frame * highest)
    return LineReader(
        reach=search.reach,
        floor=Scaling.near(2**FLOOR_BITS / search.bins, 5),
        centring=Scaling.near(1, 1),
        fractions=_fractions(),
        uncertainty=Scaling.near(LINE_ERROR * per_bin / 2 ** (SHARE_BITS + FLOOR_BITS), 4),
        shifts=tuple((highest // recipe.order).bit_length() - 1 for recipe in recipes),
    )


def _fractions() -> tuple[int, ...]:
    """A parabola is not quite the shape of a line's main lobe."""
    true = np.linspace(0, 0.5, 100)
    below, peak, above = (np.sinc((true - side) / 2) for side in (-1, 0, 1))
    read = (above - below) / (2 * peak - above - below) * 2**PARABOLA_BITS
    found = np.interp(np.arange(1 << PARABOLA_BITS) + 0.5, read, true)
    return tuple(np.floor(found * 2**FRACTION_BITS).astype(int).tolist())


def _tuner(spec: SpectralSpec, centred_bits: int) -> Tuner:
    """With no gains yet."""
    signal, frame = spec.signal, spec.core.frame
    fastest, slowest = signal.samples_per_symbol
    longest = min(max(round(LAG_SYMBOLS * math.sqrt(fastest * slowest)), 2), LONGEST_LAG)
    lags = (
        (1, longest)
        if longest <= 4
        else (1, min(round(math.sqrt(longest)), max(int(fastest / 2), 2)), longest)
    )
    sums = PhaseLags(
        lags=lags, peak=LAG_PEAK, shift=max((LAG_PEAK * frame).bit_length() + 1 - LAG_SUM_BITS, 0)
    )
    cordic = Cordic.with_phase(LAG_STEPS)
    half = 1 << cordic.phase_bits - 1
    low, high = (round(edge * 2 * half) for edge in signal.relative_band)
    is_clear = np.arange(1 << INDEX_BITS) >= CLEAR_COHERENCE
    return Tuner(
        frame=frame,
        lags=sums,
        estimator=LagEstimator(lags=(0, *lags), cordic=cordic, gains=()),
        max_level=int(LEVELS.max()) + LEVELS_PER_OCTAVE * max(centred_bits - 1 - SIZE_BITS, 0),
        usual_level=MIDDLE_LEVEL,
        is_steep=IS_STEEP.tolist(),
        clamp=(
            np.where(is_clear, -half, low).tolist(),
            np.where(is_clear, half - 1, high).tolist(),
        ),
    )


class _Trials:
    def __init__(self, spec: SpectralSpec) -> None:
        self._spec, self._rng = spec, generator(spec.seed, Purpose.SIZING)
        worst = max(spec.signal.snr_db[0], LOWEST_SNR_DB)
        self.scene = replace(Scene.of(spec.signal), snr_db=(worst, max(worst, HIGHEST_SNR_DB)))

    def played(self, samples: int, **changes: Any) -> tuple[Ints, Floats, Floats]:
        """The inputs, and each frame's offset and SNR."""
        spec, frame = self._spec, self._spec.core.frame
        batches = replace(self.scene, **changes).batches(self._rng, samples // frame, frame)
        waves, offsets, snrs = map(np.concatenate, zip(*batches, strict=True))
        inputs = digitise(at_the_input(spec.signal, self._rng, waves).ravel(), spec.input.bits)
        return inputs, offsets, snrs


def _calibrated(spec: SpectralSpec, design: SpectralDesign) -> SpectralDesign:
    trials = _Trials(spec)
    design = _with_its_tuner(trials, design)
    if design.line_reader:
        design = _with_min_peaks(trials, _with_tolerances(trials, design))
    design = with_look_alikes_flagged(
        spec, design, trials.scene, generator(spec.seed, Purpose.TRAINING)
    )
    if "snr_db" not in design.fields:
        return design
    inputs, _, snrs = trials.played(2 * FINE_TRIAL_SAMPLES, snr_db=(-12, 35))
    return design.changed(snrs=_snr_table(design, inputs, snrs))


def _with_its_tuner(trials: _Trials, design: SpectralDesign) -> SpectralDesign:
    """The lags' gains and errors, and how narrow a listed signal can be."""
    (inputs, offsets, snrs), tuner = trials.played(TRIAL_SAMPLES), design.tuner
    k, turn = Kernel(frame=1), 2 * tuner.estimator.half_turn
    lags = TrialLags(k, tuner.vectors(k), design.first_pass(inputs))
    tuner = tuner.changed(estimator=with_gains(tuner.estimator, lags, offsets * turn, snrs))
    frequency, _, coherence, *_ = lags.values(tuner.estimator.read(lags.vectors))
    errors = errors_by_coherence(frequency - offsets * turn, coherence)
    coarse_errors = tuple(math.ceil(each / turn * 2**design.result_bits) for each in errors)
    if shaped := tuple(m for m in trials.scene.modulations if m not in FREQUENCY_KEYED):
        slowest = (trials.scene.samples_per_symbol[1],) * 2
        inputs, *_ = trials.played(
            FINE_TRIAL_SAMPLES // 2, modulations=shaped, samples_per_symbol=slowest, snr_db=(60, 60)
        )
        [longest] = evaluate(k, lags.vectors.lengths[-1:], design.first_pass(inputs))
        whole = lags.vectors.lengths[0].span[0]
        # Real pulses may be squarer or slower than the spec's, so this is a third of the way on.
        limit = at_most("last lag", int((2 * longest.max() + whole) / 3))
        design = design.with_checks(check("too narrow", limit, flag=Flag.COARSE, place="tuner"))
    return design.changed(tuner=tuner, limits=design.limits.changed(coarse_errors=coarse_errors))


def _with_tolerances(trials: _Trials, design: SpectralDesign) -> SpectralDesign:
    """Where a line is expected, and how far from there it may be. In the frame's half bins."""
    assert design.line_reader
    half_bins, found = 2 * design.centring.frame, []
    spacings = np.unique(np.geomspace(*trials.scene.samples_per_symbol, TOLERANCE_POINTS))
    for spacing in spacings:
        inputs, offsets, _ = trials.played(
            FINE_TRIAL_SAMPLES,
            modulations=("qpsk", "pi4qpsk"),
            samples_per_symbol=(spacing, spacing),
            snr_db=(TOLERANCE_SNR_DB,) * 2,
        )
        words = design.changed(powers=()).measure(inputs)
        left = half_bins * (offsets - words["tuning"] / 2**design.baseband.tuning_bits)
        found.append((left, words["strong"], words["narrowness"].mean()))
    left, strong, _ = found[len(found) // 2]
    gain, points = max(left @ strong / (strong @ strong + 1), 1e-3), []
    for spacing, (left, strong, narrowness) in zip(spacings, found, strict=True):
        error = rms(left - gain * strong)
        clear = half_bins / (8 * spacing) - TWIN_ERRORS * error
        points.append((narrowness, max(clear, MIN_TOLERANCE_ERRORS * error)))
    tolerances = np.interp(np.arange(1 << NARROWNESS_BITS), *np.transpose(sorted(points)))
    centring = Scaling.near(gain * max(power.order for power in design.powers), 3)
    return design.changed(
        line_reader=design.line_reader.changed(centring=centring),
        limits=design.limits.changed(tolerances=tuple(np.rint(tolerances).astype(int).tolist())),
    )


def _with_min_peaks(trials: _Trials, design: SpectralDesign) -> SpectralDesign:
    reader, qam = design.line_reader, RECIPES[-1]
    if reader is None or qam.modulations[0] not in trials.scene.modulations:
        return design
    inputs, *_ = trials.played(
        FINE_TRIAL_SAMPLES // 2, modulations=qam.modulations, snr_db=(10, 10)
    )
    totals = design.changed(powers=design.powers[-1:]).measure(inputs)["total_0"]
    peak = qam.over_floor * lowest_reached(totals, MIN_FLOOR_QUANTILE) / design.search.bins
    # Its weights leave a constant envelope no floor, so that rounding would pass for a line.
    n = len(design.powers) - 1
    return design.with_checks(
        check("a faint line", at_least(f"peak_{n}", int(peak) + 1), place=f"line {n}")
    )


def _snr_table(design: SpectralDesign, inputs: Ints, snrs: Floats) -> tuple[int, ...]:
    """The roughness falls as the SNR rises, so the two are matched rank for rank."""
    sums = design.changed(powers=(), snrs=(0,)).measure(inputs)
    shares = np.sort(sums["rough"] / (4 * sums["size"] + 1)) * 2**ROUGHNESS_BITS
    table = np.interp(np.arange(1 << ROUGHNESS_BITS) + 0.5, shares, np.sort(snrs)[::-1])
    return tuple(np.rint(table / SNR_STEP_DB).astype(int).tolist())

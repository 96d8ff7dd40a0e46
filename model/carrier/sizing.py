"""Words, gains and thresholds for the lags, from the spec and from trials on its signals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Complexes, Floats, Ints, rms
from ..checks.calibration import highest_reached, lowest_reached
from ..checks.check import Term, at_least, at_most, band_checks, check
from ..checks.flags import Flag
from ..core.interface import InputLayout
from ..fixed.cordic import Cordic
from ..fixed.kernel import Kernel
from ..fixed.numpy_backend import evaluate
from ..fixed.values import Value
from ..signals.carriers import Scene, at_the_input, complex_noise
from ..signals.converter import digitise
from ..signals.seeds import Purpose, generator
from ..spec import CarrierSignal, ResolvedCarrierSpec
from .autocorr import INDEX_BITS, LagEstimator, Vectors
from .centring import Centring
from .correlator import Correlator
from .design import CarrierDesign

# The weakest signal's RMS is at least this many of the centred samples' steps.
WEAKEST_STEPS = 48
# The lags' sums keep this many bits, which sets the sequencer's word.
SUM_BITS = 12
# From this length they keep a bit more, and another at each doubling, since errors are smaller.
LONG_RESULT = 4096
# The longest lag is this share of a middling symbol, where an angle says most about the frequency.
LAG_SYMBOLS = 3 / 8
# It leaves room for lag 2 below it, and each sample of it costs a stage of delay line.
MIN_LONGEST_LAG, LONGEST_LAG = 3, 16
# The middle lag is near the geometric mean of 1 and the longest. This leans its rounding upwards.
MIDDLE_LAG_BIAS = 0.25
# The sequencer has time for this many CORDIC steps within USUAL_RESULT clocks.
CORDIC_STEPS, USUAL_RESULT = 9, 1024

# These bound the time that the trials take, for long results and for short ones.
TRIAL_SAMPLES = 20 << 20
MAX_TRIALS = 20_000
# Longer results are sized from results this long. Their noise is then overstated, which is safe.
LONGEST_TRIAL = 4096
# At USUAL_RESULT samples. Below it the lags see too little to fit gains to.
MIN_SNR_DB = -10
# In much noise the error goes as noise power / sqrt(length), so ten times the length is worth this.
DB_PER_DECADE = 5
# Above this the symbols' own luck outweighs the noise, so cleaner trials would add nothing.
MAX_SNR_DB = 15
# The share of trials whose noise is filtered, as a real receiver's is.
COLOURED_SHARE = 0.15

# An empirical weight of squared noise in an error's variance, beside 1 each for symbols and noise.
SQUARED_NOISE_WEIGHT = 0.3
# Each cell's fit is damped by this many typical trials, so one that few reach stays near zero.
PRIOR_TRIALS = 3
# Errors beyond this many cycles per sample lose weight, or a few slips would decide the gains.
SLIP = 0.04
# Rounds of iteratively reweighted least squares, for those weights to settle.
REWEIGHTINGS = 4

# Lag 0 must reach a low quantile of the trials' over this margin, so only far weaker input fails.
POWER_QUANTILE, POWER_MARGIN = 0.01, 4
# The share of results on noise alone that may pass unflagged.
NOISE_PASSED = 0.003
# Noise is drawn in batches, to save memory: this many, each this many times fewer than the trials.
NOISE_BATCHES, NOISE_BATCH_DIVISOR = 32, 64
# The evidence asked for rises to this share of a low quantile of the noisiest carriers',
EVIDENCE_SHARE, EVIDENCE_QUANTILE = 0.5, 0.005
# of which there are this many times fewer than the trials.
NOISIEST_DIVISOR = 6
# It may be this much higher again, for a factor that needs fewer adders.
EVIDENCE_LATITUDE = 1.04
# Fewer errors than this give no RMS worth using.
MIN_SPREAD_TRIALS = 20
# The band's margin is this many RMS errors, which few carriers within the band exceed,
MARGIN_ERRORS = 3
# but at most half a turn over this, so that carriers well outside are flagged in any noise.
MAX_MARGIN_DIVISOR = 8
# Below this coherence, an estimate beyond the band is more likely noise than news.
CLEAR_COHERENCE = 2
# Clipping fewer samples than this does no harm worth a flag.
CLIPPED_SHARE = 1 / 4


def size_lags(spec: ResolvedCarrierSpec, size_bits: int, dithers: bool = False) -> CarrierDesign:
    frame, frames = spec.core.frame, spec.core.frames
    centring, length = centring_for(spec, frame), frame * frames
    tried = frame * max(min(frames, LONGEST_TRIAL // frame), 1)
    trial = _Trial(spec, centring, tried, _correlator(spec, centring, tried, size_bits, dithers))
    # A longer lag needs a step fewer. Four times the length halves the error, and takes one more.
    has_long_lag = trial.correlator.lags[-1] > MIN_LONGEST_LAG
    steps = CORDIC_STEPS - has_long_lag + (length // USUAL_RESULT).bit_length() // 2
    bare = LagEstimator(lags=trial.correlator.lags, cordic=Cordic.with_phase(steps), gains=())
    sums, offset, snr_db = trial.carriers(trial.signal, trial.count, COLOURED_SHARE)
    lags, truth = trial.in_polar_form(bare, sums), offset * 2 * bare.half_turn
    estimator = with_gains(bare, lags, truth, snr_db)
    frequency, power, coherence, *_ = lags.values(estimator.read(lags.vectors))

    half, levels = bare.half_turn, range(1 << INDEX_BITS)
    correlator = _correlator(spec, centring, length, size_bits, dithers)
    power_ratio = length / trial.length * 2.0 ** (trial.correlator.sum_shift - correlator.sum_shift)
    low, high = (edge * 2 * half for edge in spec.signal.relative_band)
    design = CarrierDesign(
        input=InputLayout.of(spec),
        fields=spec.output.fields,
        centring=centring,
        frames=frames,
        correlator=correlator,
        estimator=estimator.changed(fine_bits=(estimator.lags[-1] - 1).bit_length() - 1),
        band=(math.floor(low), math.ceil(high)),
        margins=_margins(frequency - truth, coherence, half),
        clamp_margins=tuple(2 * half * (level >= CLEAR_COHERENCE) for level in levels),
    )
    max_clipped = int(length * CLIPPED_SHARE) >> design.clipped_shift
    weakest = lowest_reached(power, POWER_QUANTILE) * power_ratio / POWER_MARGIN
    checks = (
        check("too weak", at_least("power", max(round(weakest), 1))),
        check("evidence", at_least("evidence", _min_evidence(trial, estimator, length))),
        *band_checks(*design.band, "margin"),
        check("clipping", at_most("clipped", max_clipped), flag=Flag.CLIPPED),
        check("a broken rail", at_least("rails", 1)),
    )
    return design.changed(checks=checks)


def errors_by_coherence(errors: Floats, coherence: Ints) -> list[float]:
    """The RMS of those at each coherence, or at it and above if that is larger."""
    spreads = [
        max(_spread(errors[coherence == level]), _spread(errors[coherence >= level]))
        for level in range(1 << INDEX_BITS)
    ]
    return [spread or min(filter(None, spreads)) for spread in spreads]


def _margins(errors: Floats, coherence: Ints, half_turn: int) -> tuple[int, ...]:
    spreads, max_margin = errors_by_coherence(errors, coherence), half_turn // MAX_MARGIN_DIVISOR
    return tuple(min(math.ceil(MARGIN_ERRORS * spread), max_margin) for spread in spreads)


def _spread(errors: Floats) -> float:
    """Zero where there are too few to tell."""
    return rms(errors) if len(errors) >= MIN_SPREAD_TRIALS else 0.0


def centring_for(spec: ResolvedCarrierSpec, frame: int) -> Centring:
    bits, removes_dc = spec.input.bits, spec.signal.dc > 0 or spec.core.method == "resnet"
    spare = math.floor(math.log2(spec.signal.amplitudes[0] * 2 ** (bits - 1) / WEAKEST_STEPS))
    # Dropping bits leaves half a step of DC.
    dropped = max(spare, 0)
    return Centring(
        frame=frame,
        dropped_bits=dropped,
        kept_bits=bits - dropped,
        fraction_bits=max(-spare, 0) * removes_dc,
        removes_dc=removes_dc,
    )


def _lags(signal: CarrierSignal) -> tuple[int, ...]:
    """Zero, one, a middle lag within half of the fastest symbol, and the longest."""
    fastest, slowest = signal.samples_per_symbol
    longest = round(LAG_SYMBOLS * math.sqrt(fastest * slowest))
    longest = min(max(longest, MIN_LONGEST_LAG), LONGEST_LAG)
    middle = min(round(math.sqrt(longest) + MIDDLE_LAG_BIAS), int(fastest / 2))
    return 0, 1, max(middle, 2), longest


def _correlator(
    spec: ResolvedCarrierSpec, centring: Centring, length: int, size_bits: int, dithers: bool
) -> Correlator:
    full_scale = 1 << centring.bits - 2
    weakest, strongest = (
        math.log2(each * full_scale) - size_bits for each in spec.signal.amplitudes
    )
    max_shift = max(centring.bits - 2 - size_bits, 0)
    min_shift = min(max(math.floor(weakest), 0), max_shift)
    largest_sum = 2 * ((1 << size_bits) - 1) * length
    sum_bits = SUM_BITS + (length // LONG_RESULT).bit_length()
    return Correlator(
        lags=_lags(spec.signal),
        size_bits=size_bits,
        shifts=(min_shift, max_shift),
        first_shift=min(max(round((weakest + strongest) / 2) + 1, min_shift), max_shift),
        frame=centring.frame,
        sum_shift=max(largest_sum.bit_length() + 1 - sum_bits, 0),
        watches_rails=True,
        dithers=dithers,
    )


class TrialLags(NamedTuple):
    """A trial's vectors, as a kernel's inputs and as their numbers."""

    kernel: Kernel
    vectors: Vectors
    measured: dict[str, Ints]

    def values(self, wanted: Sequence[Value]) -> list[Ints]:
        return evaluate(self.kernel, wanted, self.measured)


class _Trial:
    """Results' sums, for signals of one length."""

    def __init__(
        self, spec: ResolvedCarrierSpec, centring: Centring, length: int, correlator: Correlator
    ) -> None:
        self._spec, self._centring, self.length = spec, centring, length
        self._rng = generator(spec.seed, Purpose.SIZING)
        self.correlator = correlator
        self.count = min(TRIAL_SAMPLES // length, MAX_TRIALS)
        worst = max(
            spec.signal.snr_db[0], MIN_SNR_DB - DB_PER_DECADE * math.log10(length / USUAL_RESULT)
        )
        self.signal = spec.signal.model_copy(update={"snr_db": (worst, max(worst, MAX_SNR_DB))})

    def sums(self, batches: Iterable[Complexes]) -> Ints:
        waves = (at_the_input(self.signal, self._rng, each) for each in batches)
        frames = (self._centring.apply(digitise(w.ravel(), self._spec.input.bits)) for w in waves)
        shortened = (self.correlator.shortened(f.reshape(-1, self.length, 2)) for f in frames)
        return np.concatenate([self.correlator.sums(*each) for each in shortened])

    def carriers(
        self, signal: CarrierSignal, count: int, coloured: float
    ) -> tuple[Ints, Floats, Floats]:
        """Also each one's offset and SNR."""
        scene = replace(Scene.of(signal), coloured=coloured)
        samples, offsets, snrs = zip(*scene.batches(self._rng, count, self.length), strict=True)
        return self.sums(samples), np.concatenate(offsets), np.concatenate(snrs)

    def in_polar_form(self, estimator: LagEstimator, sums: Ints) -> TrialLags:
        k, radius = Kernel(), self.correlator.radius(self.length)
        return TrialLags(k, estimator.vectors(k, radius), estimator.measure(sums))

    def noise(self) -> Ints:
        count = self.count // NOISE_BATCH_DIVISOR
        return self.sums(complex_noise(self._rng, count, self.length) for _ in range(NOISE_BATCHES))


def with_gains(
    estimator: LagEstimator, lags: TrialLags, truth: Floats, snr_db: Floats
) -> LagEstimator:
    """Least squares in each cell, with each error taken against what its SNR allows."""
    noise, cells = 10 ** (-snr_db / 10), 1 << 2 * INDEX_BITS
    weight = 1 / (1 + noise + SQUARED_NOISE_WEIGHT * noise**2)
    for n, lag in enumerate(estimator.lags[2:], 2):
        so_far = estimator.read(lags.vectors)
        row = so_far.coherence << INDEX_BITS
        correction = estimator.correction(lags.vectors, n, so_far.frequency, row)
        frequency, miss, cell = lags.values([so_far.frequency, *correction])
        caution = PRIOR_TRIALS * np.median(weight * miss**2) + 1
        trust = weight
        for _ in range(REWEIGHTINGS):
            agreement = np.bincount(cell, trust * miss * (truth - frequency), cells)
            gains = agreement / (np.bincount(cell, trust * miss**2, cells) + caution)
            left = np.abs(truth - frequency - gains[cell] * miss) / (2 * estimator.half_turn)
            trust = weight / np.maximum(left / SLIP, 1) ** 2
        rounded = np.rint(np.clip(gains, 0, 1 / lag) * 2**estimator.gain_bits).astype(int)
        estimator = estimator.model_copy(
            update={"gains": (*estimator.gains, tuple(rounded.tolist()))}
        )
    return estimator


def _min_evidence(trial: _Trial, estimator: LagEstimator, length: int) -> Term:
    """Above what noise gives, and higher still where the spec's weakest carriers allow."""

    def shares(sums: Ints) -> Floats:
        lags = trial.in_polar_form(estimator, sums)
        _, power, _, evidence, _ = lags.values(estimator.read(lags.vectors))
        return evidence / np.maximum(power, 1)

    noise = highest_reached(shares(trial.noise()), NOISE_PASSED) * math.sqrt(trial.length / length)
    worst = trial.signal.narrowed(snr_db=trial.signal.snr_db[0])
    noisiest = trial.carriers(worst, trial.count // NOISIEST_DIVISOR, coloured=0)[0]
    weakest = lowest_reached(shares(noisiest), EVIDENCE_QUANTILE)
    min_share = float(max(noise, EVIDENCE_SHARE * weakest))
    return Term.ratio("power", min_share, EVIDENCE_LATITUDE * min_share)

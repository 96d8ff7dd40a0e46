"""Words, gains and thresholds for the lags, from the spec and from trials on its signals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Complexes, Floats, Ints, rms
from ..core.interface import InputLayout
from ..fixed.cordic import Cordic
from ..fixed.kernel import Kernel
from ..fixed.limits import ProportionalLimit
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
from .guard import CarrierGuard

# The weakest signal's RMS is at least this many of the centred samples' steps.
WEAKEST_STEPS = 48
SUM_BITS = 12
LONGEST_LAG = 16
TRIAL_SAMPLES = 20 << 20
MAX_TRIALS = 20_000
# Longer results are sized from results this long. Their noise is then overstated, which is safe.
LONGEST_TRIAL = 4096
# At 1024 samples. Below it the lags see too little to fit gains to.
MIN_SNR_DB = -10
MAX_SNR_DB = 15
SLIP = 0.04
NOISE_PASSED = 0.003
MARGIN_ERRORS = 3
# Below this coherence, an estimate beyond the band is more likely noise than news.
CLEAR_COHERENCE = 2
CLIPPED_SHARE = 1 / 4


def size_lags(spec: ResolvedCarrierSpec, size_bits: int) -> CarrierDesign:
    frame, frames = spec.core.frame, spec.core.frames
    centring, length = _centring(spec, frame), frame * frames
    trial = _Trial(spec, centring, frame * max(min(frames, LONGEST_TRIAL // frame), 1), size_bits)
    # The sequencer has no time for more within 1024 clocks. A longer lag needs fewer.
    steps = 9 - (trial.correlator.lags[-1] > 3) + (length // 1024).bit_length() // 2
    bare = LagEstimator(lags=trial.correlator.lags, cordic=Cordic.with_phase(steps), gains=())
    sums, offset, snr_db = trial.carriers(trial.signal, trial.count, coloured=0.15)
    lags, truth = trial.in_polar_form(bare, sums), offset * 2 * bare.half_turn
    estimator = _with_gains(bare, lags, truth, snr_db)
    frequency, power, coherence, _ = lags.values(estimator.read(lags.vectors))

    half, levels = bare.half_turn, range(1 << INDEX_BITS)
    errors = frequency - truth
    spreads = [_spread(errors[coherence >= level]) for level in levels]
    spreads = [max(_spread(errors[coherence == n]), spreads[n]) for n in levels]
    spreads = [spread or min(filter(None, spreads)) for spread in spreads]
    correlator = _correlator(spec, centring, length, size_bits)
    power_ratio = length / trial.length * 2.0 ** (trial.correlator.sum_shift - correlator.sum_shift)
    low, high = (edge * 2 * half for edge in spec.signal.relative_band)
    guard = CarrierGuard(
        min_power=max(round(np.quantile(power, 0.01) * power_ratio / 4), 1),
        min_evidence=_min_evidence(trial, estimator, length),
        max_clipped=0,
        band=(math.floor(low), math.ceil(high)),
        margins=tuple(min(math.ceil(MARGIN_ERRORS * spread), half // 8) for spread in spreads),
        clamp_margins=tuple(2 * half * (level >= CLEAR_COHERENCE) for level in levels),
    )
    design = CarrierDesign(
        input=InputLayout.of(spec),
        centring=centring,
        frames=frames,
        correlator=correlator,
        estimator=estimator,
        guard=guard,
    )
    max_clipped = int(length * CLIPPED_SHARE) >> design.clipped_shift
    return design.model_copy(
        update={"guard": guard.model_copy(update={"max_clipped": max_clipped})}
    )


def _spread(errors: Floats) -> float:
    """Zero where there are too few to tell."""
    return rms(errors) if len(errors) >= 20 else 0.0


def _centring(spec: ResolvedCarrierSpec, frame: int) -> Centring:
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
    """Out to 3/8 of a middling symbol, where an angle says most about the frequency."""
    fastest, slowest = signal.samples_per_symbol
    longest = min(max(round(3 / 8 * math.sqrt(fastest * slowest)), 3), LONGEST_LAG)
    return 0, 1, max(min(round(math.sqrt(longest) + 0.25), int(fastest / 2)), 2), longest


def _correlator(
    spec: ResolvedCarrierSpec, centring: Centring, length: int, size_bits: int
) -> Correlator:
    full_scale = 1 << centring.bits - 2
    weakest, strongest = (
        math.log2(each * full_scale) - size_bits for each in spec.signal.amplitudes
    )
    most = max(centring.bits - 2 - size_bits, 0)
    least = min(max(math.floor(weakest), 0), most)
    largest_sum = 2 * ((1 << size_bits) - 1) * length
    return Correlator(
        lags=_lags(spec.signal),
        size_bits=size_bits,
        shifts=(least, most),
        first_shift=min(max(round((weakest + strongest) / 2) + 1, least), most),
        frame=centring.frame,
        sum_shift=max(largest_sum.bit_length() + 1 - SUM_BITS - (length // 4096).bit_length(), 0),
    )


class _Lags(NamedTuple):
    """A trial's vectors, as a kernel's inputs and as their numbers."""

    kernel: Kernel
    vectors: Vectors
    measured: dict[str, Ints]

    def values(self, wanted: Sequence[Value]) -> list[Ints]:
        return evaluate(self.kernel, wanted, self.measured)


class _Trial:
    """Results' sums, for signals of one length."""

    def __init__(
        self, spec: ResolvedCarrierSpec, centring: Centring, length: int, size_bits: int
    ) -> None:
        self._spec, self._centring, self.length = spec, centring, length
        self._rng = generator(spec.seed, Purpose.SIZING)
        self.correlator = _correlator(spec, centring, length, size_bits)
        self.count = min(TRIAL_SAMPLES // length, MAX_TRIALS)
        least = max(spec.signal.snr_db[0], MIN_SNR_DB - 5 * math.log10(length / 1024))
        self.signal = spec.signal.model_copy(update={"snr_db": (least, max(least, MAX_SNR_DB))})

    def sums(self, batches: Iterable[Complexes]) -> Ints:
        waves = (at_the_input(self.signal, self._rng, each) for each in batches)
        frames = (self._centring.apply(digitise(w.ravel(), self._spec.input.bits)) for w in waves)
        return np.concatenate([self.correlator.sums(f.reshape(-1, self.length, 2)) for f in frames])

    def carriers(
        self, signal: CarrierSignal, count: int, coloured: float
    ) -> tuple[Ints, Floats, Floats]:
        """Also each one's offset and SNR."""
        scene = replace(Scene.of(signal), coloured=coloured)
        samples, offsets, snrs = zip(*scene.batches(self._rng, count, self.length), strict=True)
        return self.sums(samples), np.concatenate(offsets), np.concatenate(snrs)

    def in_polar_form(self, estimator: LagEstimator, sums: Ints) -> _Lags:
        k, radius = Kernel(), self.correlator.radius(self.length)
        return _Lags(k, estimator.vectors(k, radius), estimator.measure(sums))

    def noise(self) -> Ints:
        return self.sums(complex_noise(self._rng, self.count // 64, self.length) for _ in range(32))


def _with_gains(
    estimator: LagEstimator, lags: _Lags, truth: Floats, snr_db: Floats
) -> LagEstimator:
    """Least squares in each cell, with each error taken against what its SNR allows."""
    noise, cells = 10 ** (-snr_db / 10), 1 << 2 * INDEX_BITS
    weight = 1 / (1 + noise + 0.3 * noise**2)
    for n, lag in enumerate(estimator.lags[2:], 2):
        so_far = estimator.read(lags.vectors)
        row = so_far.coherence << INDEX_BITS
        correction = estimator.correction(lags.vectors, n, so_far.frequency, row)
        frequency, miss, cell = lags.values([so_far.frequency, *correction])
        # A cell that few trials reach stays near no correction.
        caution = 3 * np.median(weight * miss**2) + 1
        trust = weight
        for _ in range(4):
            agreement = np.bincount(cell, trust * miss * (truth - frequency), cells)
            gains = agreement / (np.bincount(cell, trust * miss**2, cells) + caution)
            # A few slips of a whole turn would otherwise decide the gains.
            left = np.abs(truth - frequency - gains[cell] * miss) / (2 * estimator.half_turn)
            trust = weight / np.maximum(left / SLIP, 1) ** 2
        rounded = np.rint(np.clip(gains, 0, 1 / lag) * 2**estimator.gain_bits).astype(int)
        estimator = estimator.model_copy(
            update={"gains": (*estimator.gains, tuple(rounded.tolist()))}
        )
    return estimator


def _min_evidence(trial: _Trial, estimator: LagEstimator, length: int) -> ProportionalLimit:
    """Above what noise gives, and higher still where the spec's weakest carriers allow."""

    def shares(sums: Ints) -> Floats:
        lags = trial.in_polar_form(estimator, sums)
        _, power, _, evidence = lags.values(estimator.read(lags.vectors))
        return evidence / np.maximum(power, 1)

    noise = np.quantile(shares(trial.noise()), 1 - NOISE_PASSED) * math.sqrt(trial.length / length)
    worst = trial.signal.narrowed(snr_db=trial.signal.snr_db[0])
    weakest = np.quantile(shares(trial.carriers(worst, trial.count // 6, 0)[0]), 0.005)
    least = float(max(noise, 0.5 * weakest))
    return ProportionalLimit.between(least, 1.04 * least)

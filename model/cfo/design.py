"""A core that measures a carrier's offset: its parts, and their golden model."""

import numpy as np

from ..arrays import Ints, fold
from ..cores.design import WORD_BITS, Design, Results
from ..cores.guard import Flag, Share
from ..cores.parts import Frozen
from .autocorr import Correlator, LagEstimator, Reading
from .centring import Centring
from .resnet import Network


class CarrierGuard(Frozen):
    """Flags from the lags, which see the whole spectrum. Tables are by `Reading.coherence`."""

    least_power: int
    least_evidence: Share
    """Of the power."""
    most_clipped: int
    band: tuple[int, int]
    margins: tuple[int, ...]
    """How far beyond the band the lags may read with no flag."""
    reaches: tuple[int, ...]
    """How far beyond the band a result may lie. In much noise, the edge is the better guess."""
    doubts: tuple[int, ...] = ()
    """How far a network's result may be from that of the lags."""

    def flags(self, reading: Reading, clipped: Ints, estimate: Ints) -> Ints:
        frequency, power, coherence, evidence = reading
        no_signal = (power < self.least_power) | (evidence < self.least_evidence.of(power))
        if self.doubts:
            no_signal |= fold(estimate - frequency) > np.array(self.doubts)[coherence]
        outside = frequency != self._within(frequency, self.margins, coherence)
        return (
            no_signal * Flag.NO_SIGNAL.value
            + outside * Flag.OUT_OF_BAND.value
            + (clipped > self.most_clipped) * Flag.CLIPPED.value
        )

    def result(self, reading: Reading, estimate: Ints) -> Ints:
        return self._within(estimate, self.reaches, reading.coherence)

    def _within(self, values: Ints, beyond: tuple[int, ...], coherence: Ints) -> Ints:
        extra = np.array(beyond)[coherence]
        return np.clip(values, self.band[0] - extra, self.band[1] + extra)


class CarrierDesign(Design):
    """The lags give the result, or only the flags where there is a network."""

    centring: Centring
    frames: int
    correlator: Correlator
    estimator: LagEstimator
    guard: CarrierGuard
    network: Network | None = None
    settling_results: int = 0

    @property
    def method(self) -> str:
        return "resnet" if self.network else "autocorr"

    @property
    def samples_per_result(self) -> int:
        return self.centring.frame * self.frames

    @property
    def centre(self) -> float:
        return (self.samples_per_result - 1) / 2

    @property
    def effort(self) -> int:
        return 8 if self.network else 2

    @property
    def clipped_shift(self) -> int:
        """Bits dropped from the count of clipped samples."""
        return self.samples_per_result.bit_length() - 6

    def summary(self) -> str:
        lags = ", ".join(map(str, self.correlator.lags[1:]))
        way = "IQ-ResNet" if self.network else f"autocorrelation at lags {lags}"
        frames = f"{self.frames} frames of " if self.frames > 1 else ""
        return f"{way} on {frames}{self.centring.frame} samples"

    def results(self, inputs: Ints) -> Results:
        length = self.samples_per_result
        inputs = inputs[: len(inputs) // length * length]
        if not len(inputs):
            return Results(*np.zeros((2, 0), np.int64))
        frames = self.centring.apply(inputs)
        sums = self.correlator.sums(frames.reshape(-1, length, 2))
        reading = self.estimator.read(self.estimator.vectors(sums))
        estimate = (
            self.network.frequency(frames, self.frames) if self.network else reading.frequency
        )
        clipped = self.centring.clipped(inputs).reshape(-1, length).sum(axis=1)
        flags = self.guard.flags(reading, clipped >> self.clipped_shift, estimate)
        half = self.estimator.half_turn
        result = np.clip(self.guard.result(reading, estimate), -half, half - 1)
        return Results(result << WORD_BITS - self.estimator.cordic.phase_bits, flags)

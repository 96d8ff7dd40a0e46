"""A core that measures a carrier's offset: its parts, and their golden model."""

import numpy as np

from ..arrays import Ints
from ..core.design import WORD_BITS, Design, Results
from ..spec import Signal
from .autocorr import Correlator, LagEstimator
from .centring import Centring
from .guard import CarrierGuard
from .resnet.network import Network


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

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        return 0.1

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

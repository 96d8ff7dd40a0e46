"""A core that measures a carrier's offset: its parts, and their golden model."""

from ..arrays import Ints
from ..core.design import Design, Observation
from ..fixed.kernel import Kernel
from ..fixed.values import Rate
from ..spec import Signal
from .autocorr import LagEstimator
from .centring import Centring
from .correlator import Correlator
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

    @property
    def method(self) -> str:
        return "resnet" if self.network else "autocorr"

    @property
    def samples_per_result(self) -> int:
        return self.centring.frame * self.frames

    @property
    def window(self) -> Observation:
        return Observation(self.samples_per_result, (self.samples_per_result - 1) / 2)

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

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        length, frames = self.samples_per_result, self.centring.apply(inputs)
        measured = self.estimator.measure(self.correlator.sums(frames.reshape(-1, length, 2)))
        clipped = self.centring.clipped(inputs).reshape(-1, length).sum(axis=1)
        if self.network:
            measured["total"] = self.network.total(frames, self.frames)
        return measured | {"clipped": clipped >> self.clipped_shift}

    def kernel(self) -> Kernel:
        k, length, estimator = Kernel(), self.samples_per_result, self.estimator
        reading = estimator.read(estimator.vectors(k, self.correlator.radius(length)))
        estimate = self.network.frequency(k, length) if self.network else reading.frequency
        clipped = k.input("clipped", (0, length >> self.clipped_shift), Rate.RESULT)
        self.guard.check(k, reading, clipped, estimate)
        frequency = self.guard.clamped(estimate, reading.coherence, estimator.half_turn)
        self.give_frequency(k, frequency, estimator.cordic.phase_bits)
        return k

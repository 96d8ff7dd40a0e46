"""A core that measures a carrier's offset: its parts, and their golden model."""

from ..arrays import Ints
from ..checks.check import raise_flags
from ..fixed import operations as op
from ..fixed.kernel import Kernel
from ..fixed.values import Rate, Value
from ..signals.bounds import blind_error
from ..spec import CarrierSignal, Signal
from .autocorr import LagEstimator
from .base import CentredDesign
from .correlator import Correlator
from .resnet.network import Network

# In cycles per sample. A lag that slips a turn moves a result by more than this.
ALWAYS_GROSS = 0.1
# `blind_error` is itself generous, so few of its multiples are needed.
GROSS_DEVIATIONS = 5


class CarrierDesign(CentredDesign):
    """The lags give the result, or only the flags where there is a network."""

    correlator: Correlator
    estimator: LagEstimator
    band: tuple[int, int]
    margins: tuple[int, ...]
    """How far beyond the band the lags may read with no flag, by `Reading.coherence`."""
    clamp_margins: tuple[int, ...]
    """How far beyond the band a result may lie. In much noise, the edge is the better guess."""
    network: Network | None = None

    @property
    def method(self) -> str:
        return "resnet" if self.network else "autocorr"

    @property
    def effort(self) -> int:
        return 8 if self.network else 2

    @property
    def clipped_shift(self) -> int:
        """Bits dropped from the count of clipped samples."""
        return self.samples_per_result.bit_length() - 6

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        """Where the band is narrow, that is a result worse than any answer of its centre."""
        assert isinstance(signal, CarrierSignal)
        low, high = signal.relative_band
        usual = blind_error(snr_db, self.samples_per_result, signal.samples_per_symbol[0])
        return min(max((high - low) / 2, GROSS_DEVIATIONS * usual), ALWAYS_GROSS)

    def summary(self) -> str:
        lags = ", ".join(map(str, self.correlator.lags[1:]))
        way = "IQ-ResNet" if self.network else f"autocorrelation at lags {lags}"
        frames = f"{self.frames} frames of " if self.frames > 1 else ""
        return f"{way} on {frames}{self.centring.frame} samples"

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        length, frames = self.samples_per_result, self.centring.apply(inputs)
        short, ternary = self.correlator.shortened(frames.reshape(-1, length, 2))
        measured = self.estimator.measure(self.correlator.sums(short, ternary))
        measured["rails"] = self.correlator.has_two_rails(short)
        clipped = self.centring.clipped(inputs).reshape(-1, length).sum(axis=1)
        if self.network:
            measured["total"] = self.network.total(frames, self.frames)
        return measured | {"clipped": clipped >> self.clipped_shift}

    def write_kernel(self, rolled: bool) -> Kernel:
        k, length, estimator = Kernel(), self.samples_per_result, self.estimator
        reading = estimator.read(estimator.vectors(k, self.correlator.radius(length)))
        estimate = self.network.frequency(k, length) if self.network else reading.frequency
        statistics = reading._asdict() | {
            "margin": op.lookup(self.margins, reading.coherence),
            "disagreement": op.fold(estimate - reading.frequency),
            "clipped": k.input("clipped", (0, length >> self.clipped_shift), Rate.RESULT),
            "rails": k.input("rails", (0, 1), Rate.RESULT),
        }
        raise_flags(k, self.checks, statistics)
        finest, extra = (estimate, 0) if self.network else (reading.fine, estimator.fine_bits)
        frequency = self._clamped(finest, reading.coherence, extra)
        self.give_frequency(k, frequency, estimator.cordic.phase_bits + extra)
        self.give_fields(k, {})
        return k

    def _clamped(self, estimate: Value, coherence: Value, extra: int) -> Value:
        """`estimate` has `extra` bits more than the band."""
        (low, high), half = self.band, self.estimator.half_turn
        lows = [max(low - margin, -half) << extra for margin in self.clamp_margins]
        highs = [min(high + margin, half - 1) << extra for margin in self.clamp_margins]
        return op.clip(estimate, op.lookup(lows, coherence), op.lookup(highs, coherence))

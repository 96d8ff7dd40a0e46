"""Fresh signals of a spec's kind, and the bound that errors on them are judged against."""

from collections.abc import Iterator
from dataclasses import dataclass

from numpy.random import Generator

from ..arrays import Floats
from ..spec import CarrierSignal, Signal, Spec, ToneSignal
from .bounds import carrier_bound, cramer_rao
from .carriers import Scene, at_the_input
from .tones import draw_tones


@dataclass(frozen=True)
class Trials:
    spec: Spec
    signal: Signal
    """The spec's own, or a part of its ranges."""
    at_limits: bool = False
    """Whether every harmonic is as strong as the spec allows."""

    def batches(self, rng: Generator, count: int, samples: int) -> Iterator[tuple[Floats, Floats]]:
        """Frequencies in cycles per sample, and a row at the input's rate for each."""
        signal, oversampling = self.signal, self.spec.input.transfers_per_sample
        if isinstance(signal, CarrierSignal):
            for carriers in Scene.of(signal).batches(rng, count, samples):
                yield carriers.offset, at_the_input(signal, rng, carriers.samples)
        else:
            assert isinstance(signal, ToneSignal)
            for tones in draw_tones(signal, rng, count, self.at_limits).batches(
                samples * oversampling
            ):
                yield tones.frequency, tones.waveform(rng, samples, oversampling)

    def bound(self, snr_db: float, samples: int) -> float:
        return (carrier_bound if self.signal.is_complex else cramer_rao)(snr_db, samples)

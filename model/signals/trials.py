"""Fresh signals of a spec's kind, and what errors on them are judged against."""

import abc
from collections.abc import Iterator
from dataclasses import dataclass

from numpy.random import Generator

from ..arrays import Floats
from ..kinds import KINDS, load
from ..spec import Signal, Spec
from ..tone.layout import Layout
from .bounds import carrier_bound, cramer_rao
from .carriers import Scene, at_the_input
from .tones import draw_tones


@dataclass(frozen=True)
class Trials(abc.ABC):
    spec: Spec
    signal: Signal
    """The spec's own, or a part of its ranges."""

    @abc.abstractmethod
    def batches(self, rng: Generator, count: int, samples: int) -> Iterator[tuple[Floats, Floats]]:
        """Frequencies in cycles per sample, and a row at the input's rate for each."""

    @abc.abstractmethod
    def bound(self, snr_db: float, samples: int) -> float: ...

    @abc.abstractmethod
    def gross_error(self, snr_db: float) -> float:
        """In cycles per sample. A result that is further off must be flagged."""


class ToneTrials(Trials):
    def batches(self, rng: Generator, count: int, samples: int) -> Iterator[tuple[Floats, Floats]]:
        oversampling = self.spec.input.transfers_per_sample
        for tones in draw_tones(self.signal, rng, count).batches(samples * oversampling):
            yield tones.frequency, tones.waveform(rng, samples, oversampling)

    def bound(self, snr_db: float, samples: int) -> float:
        return cramer_rao(snr_db, samples)

    def gross_error(self, snr_db: float) -> float:
        return Layout.of(self.spec).gross_error(snr_db)


class CarrierTrials(Trials):
    def batches(self, rng: Generator, count: int, samples: int) -> Iterator[tuple[Floats, Floats]]:
        for carriers in Scene.of(self.signal).batches(rng, count, samples):
            yield carriers.offset, at_the_input(self.signal, rng, carriers.samples)

    def bound(self, snr_db: float, samples: int) -> float:
        return carrier_bound(snr_db, samples)

    def gross_error(self, snr_db: float) -> float:
        return 0.1


def trials_of(spec: Spec, signal: Signal | None = None) -> Trials:
    return load(KINDS[spec.signal.kind].trials)(spec, signal or spec.signal)

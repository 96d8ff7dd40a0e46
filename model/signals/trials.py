"""Fresh signals of a spec's kind, and the bound that errors on them are judged against."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from numpy.random import Generator

from ..arrays import Floats
from ..spec import CarrierSignal, Signal, Spec, ToneSignal
from .bounds import carrier_bound, tone_bound
from .carriers import Scene, at_the_input
from .tones import STREAM_BATCHES, clear_of_zero, draw_tones, sweeping

Truth = dict[str, Floats]
"""What each field of a result should be, by the field's name."""


@dataclass(frozen=True)
class Trials:
    spec: Spec
    signal: Signal
    """The spec's own, or a part of its ranges."""
    at_limits: bool = False
    """Whether every harmonic is as strong as the spec allows, and the drift as fast."""
    swell_window: float | None = None
    """For a core that follows sweeps: its window, in samples."""
    blind: float = 0
    """No tone is nearer to zero than this, in cycles per sample."""

    def batches(
        self, rng: Generator, count: int, samples: int, instant: float = 0
    ) -> Iterator[tuple[Truth, Floats]]:
        """The truth at sample `instant`, and a row at the input's rate for each signal."""
        signal, oversampling = self.signal, self.spec.input.transfers_per_sample
        rate = signal.sample_rate
        if isinstance(signal, CarrierSignal):
            for carriers in Scene.of(signal).batches(rng, count, samples):
                waves = at_the_input(signal, rng, carriers.samples)
                yield {"frequency_hz": carriers.offset * rate}, waves
            return
        assert isinstance(signal, ToneSignal)
        drawn = draw_tones(signal, rng, count, self.at_limits)
        if self.swell_window or self.at_limits:
            drawn = sweeping(drawn, signal, rng, self.swell_window or math.inf, self.at_limits)
        drawn = clear_of_zero(drawn, signal.relative_band, self.blind)
        for tones in drawn.batches(samples * max(oversampling // STREAM_BATCHES, 1)):
            waves, phase = tones.played(rng, samples, oversampling, instant)
            truth = {"frequency_hz": tones.frequency * rate, "rate_hz_per_s": tones.drift * rate**2}
            yield truth | {"amplitude": tones.amplitude, "phase_rad": phase}, waves

    def bound(self, snr_db: float, samples: float) -> float:
        if isinstance(self.signal, ToneSignal):
            return tone_bound(self.signal, snr_db, samples)
        return carrier_bound(snr_db, samples)

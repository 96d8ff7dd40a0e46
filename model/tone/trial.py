"""Trying an estimator and its combiner on tones within the spec."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..signals.tones import Tones, draw_tones
from .combiner import Combiner
from .combiner_sizing import size_combiner
from .decimator import CicDecimator
from .estimator import Estimator, FrameEstimate
from .frames import affordable, draw_samples
from .layout import Layout

# Trials use at most this many frames a result. More frames only scale the error down.
TRIAL_FRAMES = 12


def shortened(layout: Layout) -> Layout:
    return replace(layout, frames=min(layout.frames, TRIAL_FRAMES))


def draw_trial(
    layout: Layout,
    decimator: CicDecimator,
    rng: np.random.Generator,
    snr_db: float,
    level_dbfs: float,
    most: int,
    any_order: bool = False,
) -> tuple[Tones, Ints]:
    """Tones within the spec, and the frames of one shortened result of each."""
    spec, length = layout.spec, layout.frame * shortened(layout).frames
    count = affordable(decimator, length, most, 200, 600 * most)
    tones = draw_tones(spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs), rng, count)
    samples = draw_samples(spec, decimator, tones, rng, length, any_order)
    return tones, samples.reshape(-1, layout.frame)


@dataclass(frozen=True)
class Trial:
    """An estimator at work on what `draw_trial` gave."""

    layout: Layout
    estimator: Estimator
    tones: Tones
    frames: Ints

    @cached_property
    def combiner(self) -> Combiner:
        return size_combiner(shortened(self.layout), self.estimator)

    @cached_property
    def estimate(self) -> FrameEstimate:
        return self.estimator.estimate(self.frames)

    @cached_property
    def terms(self) -> Ints:
        return self.combiner.terms(self.estimate)

    @cached_property
    def errors(self) -> Floats:
        """In cycles per sample."""
        result = self.combiner.combine(self.terms)
        return result / 2**self.combiner.result_bits - self.tones.frequency

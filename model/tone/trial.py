"""Trying an estimator and its combiner on tones within the spec."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..fixed.kernel import SAMPLES, Kernel
from ..fixed.numpy_backend import evaluate
from ..signals.tones import Tones, draw_tones
from .combiner_sizing import size_combiner
from .decimator import CicDecimator
from .estimator import Estimator
from .frames import Budget, affordable, draw_samples
from .guard import SampleMeter
from .layout import Layout

# Trials use at most this many frames a result. More frames only scale the error down.
TRIAL_FRAMES = 12
# Results of more inputs than this get fewer tones, so that a trial's time stays the same,
INPUTS_PER_TONE = 600
# down to this many, which still give an RMS to about 5%.
MIN_TONES = 200


def shortened(layout: Layout) -> Layout:
    return replace(layout, frames=min(layout.frames, TRIAL_FRAMES))


def draw_trial(
    layout: Layout,
    decimator: CicDecimator,
    rng: np.random.Generator,
    snr_db: float,
    level_dbfs: float,
    max_tones: int,
    any_order: bool = False,
) -> tuple[Tones, Ints]:
    """Tones within the spec, and the frames of one shortened result of each."""
    spec, length = layout.spec, layout.frame * shortened(layout).frames
    count = affordable(decimator, length, Budget(MIN_TONES, max_tones, INPUTS_PER_TONE * max_tones))
    tones = draw_tones(spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs), rng, count)
    samples = draw_samples(spec, decimator, tones, rng, length, any_order)
    return tones, samples.reshape(-1, layout.frame)


class Trial:
    """An estimator, and its combiner for a shortened result, at work on what `draw_trial` gave."""

    def __init__(
        self,
        layout: Layout,
        decimator: CicDecimator,
        estimator: Estimator,
        tones: Tones,
        frames: Ints,
    ) -> None:
        combiner = size_combiner(shortened(layout), estimator)
        self.tones, self._span = tones, decimator.span
        self._kernel = Kernel(combiner.frames, layout.frame, decimator.skipped)
        self._inputs = {SAMPLES: frames, **estimator.measure(frames)}
        self._estimate = estimator.estimate(self._kernel, self._span)
        frequency, term, _ = combiner.combine(self._kernel, self._estimate)
        found, self.terms = evaluate(self._kernel, [frequency, term], self._inputs)
        self.errors: Floats = found / 2**combiner.result_bits - tones.frequency
        """In cycles per sample."""

    def readings(self, meter: SampleMeter) -> list[Ints]:
        k = self._kernel
        return evaluate(k, meter.read(k, k.samples(self._span), self._estimate), self._inputs)

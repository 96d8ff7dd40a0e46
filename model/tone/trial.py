"""Trying an estimator and its combiner on tones within the spec."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..core.accuracy import BAND_PARTS
from ..fixed.kernel import SAMPLES, Kernel
from ..fixed.numpy_backend import evaluate
from ..fixed.values import Value
from ..signals.tones import Tones, draw_tones
from .analysis import analyse
from .combiner_sizing import size_combiner
from .decimator import CicDecimator
from .estimator import Estimator
from .frames import Budget, affordable, draw_samples
from .guard import Instruments
from .layout import Layout

# Trials use at most this many frames a result. More frames only scale the error down.
TRIAL_FRAMES = 24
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
    at_edges: bool = False,
) -> tuple[Tones, Ints]:
    """Tones within the spec, and the frames of one shortened result of each.

    With `at_edges`, the tones are in the band's outer twentieths, with every harmonic at its limit.
    """
    spec, length = layout.spec, layout.frame * shortened(layout).frames
    count = affordable(decimator, length, Budget(MIN_TONES, max_tones, INPUTS_PER_TONE * max_tones))
    tones = draw_tones(
        spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs), rng, count, at_edges
    )
    if at_edges:
        low, high = spec.signal.relative_band
        inward = (tones.frequency - low) / BAND_PARTS
        edges = np.where(np.arange(count) % 2, low + inward, high - inward)
        tones = replace(tones, frequency=edges)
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
        instruments: Instruments | None = None,
    ) -> None:
        """With `instruments`, it also takes all that the guard would read."""
        combiner = size_combiner(shortened(layout), estimator)
        k = Kernel(combiner.frames, layout.frame, decimator.skipped)
        wanted: dict[str, Value] = {}
        if instruments is None:
            combined = combiner.combine(k, estimator.estimate(k, decimator.span))
        else:
            combined, readings, residuals = analyse(
                k, decimator.span, estimator, combiner, instruments
            )
            wanted = {**readings._asdict(), "level": residuals.level, "noise": residuals.noise}
            wanted |= {str(name): value for name, value in residuals.statistics.items()}
            wanted |= {f"{name} yardstick": value for name, value in residuals.yardsticks.items()}
        wanted |= {"frequency": combined.frequency, "terms": combined.term}
        found = evaluate(k, list(wanted.values()), {SAMPLES: frames, **estimator.measure(frames)})
        self.tones, self.found = tones, dict(zip(wanted, found, strict=True))
        self.errors: Floats = self.found["frequency"] / 2**combiner.result_bits - tones.frequency
        """In cycles per sample."""

"""Trying an estimator and its combiner on tones within the spec."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints
from ...blocks.cic import CicDecimator
from ...core.accuracy import BAND_PARTS
from ...fixed.kernel import Kernel, sample_inputs
from ...fixed.numpy_backend import evaluate
from ...fixed.values import Value
from ...signals.tones import Tones, clear_of_zero, draw_tones, sweeping, with_interference
from ..checks.analysis import analyse
from ..checks.instruments import Instruments
from ..frames.estimator import Estimator
from ..mixer import Mixer
from .combiner import size_combiner
from .layout import Layout
from .samples import Budget, affordable, draw_samples

# Trials use at most this many frames a result. More frames only scale the error down.
TRIAL_FRAMES = 24
# Results of more inputs than this get fewer tones, so that a trial's time stays the same,
INPUTS_PER_TONE = 600
# down to this many, which still give an RMS to about 5%.
MIN_TONES = 200


def shortened(layout: Layout) -> Layout:
    return layout if layout.is_mixed else replace(layout, frames=min(layout.frames, TRIAL_FRAMES))


def draw_trial(
    layout: Layout,
    decimator: CicDecimator,
    rng: np.random.Generator,
    snr_db: float,
    level_dbfs: float,
    max_tones: int,
    any_order: bool = False,
    at_edges: bool = False,
    twice_instant: int | None = None,
    is_interfered: bool | None = None,
) -> tuple[Tones, Ints]:
    """Tones within the spec, and the frames of one shortened result of each.

    With `at_edges`, the tones are in the band's outer twentieths, with every harmonic at its limit.
    `twice_instant` is that of a frame's estimate, where a sweep makes it matter. The
    spec's interference is at its limit if `is_interfered`, absent if not, and otherwise anywhere.
    """
    spec, length = layout.spec, layout.frame * shortened(layout).frames
    budget = Budget(MIN_TONES, max_tones, INPUTS_PER_TONE * max_tones)
    count = affordable(decimator, layout.frames if layout.is_mixed else length, budget)
    tones = draw_tones(
        spec.signal.narrowed(snr_db=snr_db, level_dbfs=level_dbfs), rng, count, at_edges
    )
    if is_interfered is not None and spec.signal.interference_dbc > -math.inf:
        tones = with_interference(tones, spec.signal, rng)
        tones = replace(tones, interference=is_interfered * tones.interference)
    if at_edges:
        low, high = spec.signal.relative_band
        inward = (tones.frequency - low) / BAND_PARTS
        edges = np.where(np.arange(count) % 2, low + inward, high - inward)
        tones = replace(tones, frequency=edges)
    if layout.sweeps:
        tones = sweeping(tones, spec.signal, rng, length * layout.decimation, at_edges)
    tones = clear_of_zero(tones, spec.signal.relative_band, layout.blind)
    if at_edges and spec.signal.spans_zero:
        # There a tone meets DC and its own harmonics, so every other one goes there instead.
        near = np.resize([1, 1, -1, -1], count) * (layout.blind + inward / 2)
        near = np.where((low <= near) & (near <= high), near, -near)
        tones = replace(tones, frequency=np.where(np.arange(count) % 2, near, tones.frequency))
    if layout.is_mixed:
        # Its blocks will be drawn without their samples, from this seed.
        return tones, rng.integers(1 << 32, size=1)
    if twice_instant is None:
        twice_instant = 0 if spec.signal.decay_s else layout.frame - 1
    instant = (length - layout.frame + twice_instant) / 2
    samples = draw_samples(spec, decimator, tones, rng, length, any_order, instant)
    return tones, samples.reshape(-1, layout.frame, *samples.shape[2:])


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
        """With `instruments`, it also takes every statistic that a check could name."""
        combiner = size_combiner(shortened(layout), estimator)
        k = Kernel(combiner.frames, layout.frame, decimator.skipped)
        wanted: dict[str, Value] = {}
        if instruments is None:
            combined = combiner.combine(k, estimator.estimate(k, decimator.span))
        else:
            combined, wanted, fitted, _ = analyse(k, decimator, estimator, combiner, instruments)
            wanted |= {"setting": k.last(fitted.setting)} if fitted else {}
        wanted |= {"frequency": combined.frequency, "terms": combined.term}
        if isinstance(estimator, Mixer):
            inputs = estimator.drawn(tones, layout.frames, np.random.default_rng(frames))
        else:
            inputs = sample_inputs(frames) | estimator.measure(frames)
        found = evaluate(k, list(wanted.values()), inputs)
        self.tones, self.found = tones, dict(zip(wanted, found, strict=True))
        self.errors: Floats = self.found["frequency"] / 2**combiner.result_bits - tones.frequency
        """In cycles per sample, at the instant that the tones were drawn for."""

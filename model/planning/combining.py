"""Sizing the combiner, and trying an estimator with it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..cores.combiner import Combiner, Unwrapping
from ..cores.front import Front
from ..cores.parts import Estimator, Look
from ..signals.tones import Tones, draw_tones, narrowed
from .frames import affordable, draw_samples
from .layout import Layout

# Trials use at most this many frames a result. More frames only scale the error down.
TRIAL_FRAMES = 12


def size_combiner(layout: Layout, estimator: Estimator) -> Combiner:
    frames, coarse_bits = layout.frames, estimator.result_bits
    if frames == 1 and layout.decimation == 1:
        return Combiner(
            frames=1, unwrapping=None, scale=1, shift=0, base=0, result_bits=coarse_bits
        )
    low, high = layout.band
    # The decimated frequency is start + total * unit, and `reach` is the most that total gets.
    if layout.coherent:
        per_cycle = layout.frame << estimator.phase_bits
        unwrapping = Unwrapping(
            frame=layout.frame,
            frequency_bits=coarse_bits,
            phase_bits=estimator.phase_bits,
            origin=round((low + high) / 2 * per_cycle),
        )
        start, unit = unwrapping.origin / per_cycle, 6 / (per_cycle * frames * (frames**2 - 1))
        reach = (high - low) / unit
    else:
        unwrapping, start, unit = None, 0.0, 2.0**-coarse_bits / frames
        reach = high / unit
    start, unit = start / layout.decimation, unit / layout.decimation
    if layout.mirrored:
        start, unit = 0.5 - start, -unit

    finest = layout.bound(layout.spec.signal.snr_db[1]) / 4
    bits = min(max(math.ceil(-math.log2(finest)), 12), 32)
    exact, shift = unit * 2**bits, 0
    while abs(round(exact * 2**shift) / 2**shift - exact) * reach > 0.5:
        shift += 1
    return Combiner(
        frames=frames,
        unwrapping=unwrapping,
        scale=round(exact * 2**shift),
        shift=shift,
        base=round(start * 2**bits + (0.5 if shift else 0)),
        result_bits=bits,
    )


def shortened(layout: Layout) -> Layout:
    return replace(layout, frames=min(layout.frames, TRIAL_FRAMES))


def draw_trial(
    layout: Layout,
    front: Front,
    rng: np.random.Generator,
    snr_db: float,
    level_dbfs: float,
    most: int,
    any_order: bool = False,
) -> tuple[Tones, Ints]:
    """Tones within the spec, and the frames of one shortened result of each."""
    spec, length = layout.spec, layout.frame * shortened(layout).frames
    count = affordable(front, length, most, 200, 600 * most)
    tones = draw_tones(narrowed(spec.signal, snr_db=snr_db, level_dbfs=level_dbfs), rng, count)
    samples = draw_samples(spec, front, tones, rng, length, any_order)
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
    def look(self) -> Look:
        return self.estimator.look(self.frames)

    @cached_property
    def terms(self) -> Ints:
        return self.combiner.terms(self.look)

    @cached_property
    def errors(self) -> Floats:
        """In cycles per sample."""
        result = self.combiner.combine(self.terms)
        return result / 2**self.combiner.result_bits - self.tones.frequency

"""How strong a recording is, and the values in it that must not count."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import BadInput
from ..spec import Spec, ToneSignal
from .recording import Recording

log = logging.getLogger(__name__)

# Samples over which the start of the fastest ring-down is measured.
MIN_STRETCH = 16
# A signal reaches near its peak more than so many times in so many samples. A spike does not,
MAX_SPIKES, SPIKE_RUN = 3, 256
# and lies beyond the signal by over this many times its swing.
SPIKE_SWINGS = 3


def hears_dc(spec: Spec) -> bool:
    """Whether the file's mean may be the very signal that is to be measured."""
    return spec.signal.spans_zero if spec.signal.kind == "tone" else not spec.signal.dc


def finite(recording: Recording) -> Iterator[Floats]:
    start = 0
    for block in recording.blocks():
        if not np.isfinite(block).all():
            bad = int(np.argmin(np.isfinite(block)))
            value = "NaN" if np.isnan(block[bad]) else "infinite"
            raise BadInput(f"{recording.path}: sample {start + bad} is {value}")
        start += len(block)
        yield block


def without_spikes(recording: Recording) -> Recording:
    """Clipped as a converter would, so that a logger's mark for overrange cannot set the scale."""
    low, high, least, most = math.inf, -math.inf, math.inf, -math.inf
    for block in finite(recording):
        values = np.ascontiguousarray(block).view(float)
        runs = (
            np.array_split(values, max(len(values) // SPIKE_RUN, 1))
            if len(values) % SPIKE_RUN
            else values.reshape(-1, SPIKE_RUN)
        )
        least, most = min(least, values.min(initial=least)), max(most, values.max(initial=most))
        # Only a block that may hold a spike, or the first of a stronger signal, need be sorted.
        if least < 2 * low - high or most > 2 * high - low:
            for run in (np.sort(run) for run in runs if len(run) > 4 * MAX_SPIKES):
                low, high = min(low, run[MAX_SPIKES]), max(high, run[~MAX_SPIKES])
    low, high = low - SPIKE_SWINGS * (high - low), high + SPIKE_SWINGS * (high - low)
    if not low < high or low <= least <= most <= high:
        return recording
    log.warning(
        "%s has lone values as far out as %.6g: they are clipped at %.6g and %.6g",
        *(recording.path, most if most > high else least, low, high),
    )

    def clipped(block: Floats) -> Floats:
        return np.ascontiguousarray(block).view(float).clip(low, high).view(block.dtype)

    return replace(recording, blocks=lambda: map(clipped, recording.blocks()))


class Level:
    """That of the strongest stretch, so that pauses do not count: a tone's peak, or I/Q's RMS."""

    def __init__(self, spec: Spec, rate: float) -> None:
        signal = spec.signal
        stretch = max(0 if signal.is_complex else 20 / signal.band[0], 500 / signal.sample_rate)
        if isinstance(signal, ToneSignal) and signal.decay_s:
            stretch = min(stretch, max(signal.decay_s[0] / 2, MIN_STRETCH / signal.sample_rate))
        self._is_centred = not hears_dc(spec)
        self._crest = 1 if signal.is_complex else math.sqrt(2)
        self._length = min(max(round(stretch * rate), 2), 1 << 21)
        self._rest: Floats = np.zeros(0)
        self._power: float | None = None
        self._total, self._count = 0j, 0

    def watching(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            values = np.concatenate([self._rest, block])
            filled = len(values) // self._length * self._length
            if filled:
                power = self._powers(values[:filled].reshape(-1, self._length)).max()
                self._power = max(self._power or 0, float(power))
            self._rest = values[filled:]
            self._total, self._count = self._total + block.sum(), self._count + len(block)
            yield block

    def _powers(self, rows: Floats) -> Any:
        return rows.var(axis=-1) if self._is_centred else np.mean(np.abs(rows) ** 2, axis=-1)

    def mean(self) -> complex:
        return self._total / max(self._count, 1)

    def strongest(self) -> float:
        counts = len(self._rest) > (0 if self._power is None else self._length // 4)
        return self._crest * math.sqrt(
            max(self._power or 0, self._powers(self._rest) if counts else 0)
        )

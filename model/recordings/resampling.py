"""Changing a recording's rate, block by block, without moving it in time."""

import itertools
from collections.abc import Iterator

import numpy as np
import soxr

from ..arrays import Floats
from .recording import BLOCK, joined

# soxr is flat to this share of the lower rate. A band beyond it needs a steeper filter.
SOXR_FLAT = 0.45
MAX_TAPS = 20_001


def resampled(blocks: Iterator[Floats], rate: float, target: float, top: float) -> Iterator[Floats]:
    """`top` is the highest frequency, in Hz, that must come through whole."""
    if rate == target:
        return blocks
    if top > SOXR_FLAT * rate:
        doubled = (np.column_stack([2 * block, 0 * block]).ravel() for block in blocks)
        blocks, rate = _lower_half(doubled, top / rate), 2 * rate
    if top > SOXR_FLAT * target:
        return _every_other(_lower_half(_by_soxr(blocks, rate, 2 * target), top / target))
    return _by_soxr(blocks, rate, target)


def _by_soxr(blocks: Iterator[Floats], rate: float, target: float) -> Iterator[Floats]:
    first = next(blocks, np.zeros(0))
    parts = 2 if np.iscomplexobj(first) else 1
    resampler = soxr.ResampleStream(rate, target, parts, dtype="float64", quality="VHQ")
    piece = max(int(BLOCK * min(rate / target, 1)), 1)

    def converted(block: Floats, last: bool = False) -> Floats:
        columns = np.column_stack([block.real, block.imag][:parts])
        return joined(list(resampler.resample_chunk(columns, last).T))

    for block in itertools.chain([first], blocks):
        for start in range(0, len(block), piece):
            yield converted(block[start : start + piece])
    yield converted(first[:0], last=True)


def _lower_half(blocks: Iterator[Floats], top: float) -> Iterator[Floats]:
    """A half-band filter at twice a rate, flat to `top` times that rate."""
    from scipy import signal

    count, beta = signal.kaiserord(90, 1 - 2 * top)
    taps = signal.firwin(min(count | 1, MAX_TAPS), 0.5, window=("kaiser", beta))
    held = padding = np.zeros(len(taps) // 2)
    for block in itertools.chain(blocks, [padding]):
        held = np.concatenate([held, block])
        if len(held) >= len(taps):
            yield signal.oaconvolve(held, taps, "valid")
            held = held[1 - len(taps) :]


def _every_other(blocks: Iterator[Floats]) -> Iterator[Floats]:
    start = 0
    for block in blocks:
        yield block[start::2]
        start = (start + len(block)) % 2

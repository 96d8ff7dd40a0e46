"""From a recording's values to a core's samples: rate, scale and rounding."""

import logging
from collections.abc import Iterator

import numpy as np
import soxr

from ..arrays import Floats, Ints
from ..errors import BadInput
from ..signals.converter import digitise
from ..spec import Spec
from .recording import BLOCK, Options, Recording

log = logging.getLogger(__name__)

MOST_RESAMPLING = 1e5


def core_samples(recording: Recording, options: Options, spec: Spec) -> Iterator[Ints]:
    rate = options.rate or recording.rate
    if rate is None:
        raise BadInput(f"{recording.path} does not say its sample rate: give --rate")
    full_scale = options.full_scale or recording.full_scale or 1.0
    values: Iterator[Floats] = (block / full_scale for block in _finite(recording))
    if rate != spec.input_rate:
        _check_rate(recording, rate, spec)
        log.info("resampling from %.10g Hz to the core's %.10g Hz", rate, spec.input_rate)
        values = _resampled(values, rate, spec.input_rate)
    return (digitise(spec.input, block) for block in values)


def _finite(recording: Recording) -> Iterator[Floats]:
    start = 0
    for block in recording.blocks():
        if len(bad := np.flatnonzero(~np.isfinite(block))):
            value = "NaN" if np.isnan(block[bad[0]]) else "infinite"
            raise BadInput(f"{recording.path}: sample {start + bad[0]} is {value}")
        start += len(block)
        yield block


def _check_rate(recording: Recording, rate: float, spec: Spec) -> None:
    top = spec.signal.band[1]
    if rate <= 2 * top:
        raise BadInput(
            f"{recording.path} is sampled at {rate:.10g} Hz, too slowly to hold the core's band, "
            f"which reaches {top:.10g} Hz"
        )
    if not 1 / MOST_RESAMPLING <= rate / spec.input_rate <= MOST_RESAMPLING:
        raise BadInput(
            f"{recording.path} is sampled at {rate:.10g} Hz and the core at "
            f"{spec.input_rate:.10g} Hz: they may differ by at most {MOST_RESAMPLING:g} times"
        )


def _resampled(blocks: Iterator[Floats], rate: float, target: float) -> Iterator[Floats]:
    resampler = soxr.ResampleStream(rate, target, 1, dtype="float64", quality="VHQ")
    piece = max(int(BLOCK * min(rate / target, 1)), 1)
    for block in blocks:
        for start in range(0, len(block), piece):
            yield resampler.resample_chunk(block[start : start + piece])
    yield resampler.resample_chunk(np.zeros(0), last=True)

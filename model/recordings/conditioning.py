"""From a recording's values to a core's samples: rate, offset, scale and conversion."""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..errors import BadInput
from ..signals.converter import Converter
from ..spec import Spec, ToneSignal
from .recording import Options, Recording
from .resampling import resampled

log = logging.getLogger(__name__)

MAX_RESAMPLING = 1e6
# No integer file has a full scale of so few counts, so a smaller --full-scale is a share.
MIN_COUNTS = 4
# Levels this far outside the spec's still measure well.
LEVEL_SLACK_DB = 1.5
# A mean this far beyond the spec's DC, in shares of full scale, is an offset to remove.
DC_SLACK = 0.05
# Narrower noise looks like a carrier.
MIN_FILLED = 0.75
# Samples over which the start of the fastest ring-down is measured.
MIN_STRETCH = 16


def core_samples(recording: Recording, options: Options, spec: Spec) -> Iterator[Ints]:
    return (block for [block] in channel_samples([recording], options, spec))


def channel_samples(
    recordings: Sequence[Recording], options: Options, spec: Spec
) -> Iterator[tuple[Ints, ...]]:
    """Blocks of each channel, side by side. All have one scale, so that amplitudes compare."""
    first = recordings[0]
    if first.modulated:
        return zip(_as_captured(first, options, spec), strict=True)
    rate = _rate(first, options, spec)
    offsets, scales = zip(*(_scale(each, options, spec, rate) for each in recordings), strict=True)
    full_scale = max(scales) or 1
    if not (first.full_scale or options.full_scale):
        log.info(
            "the values have no full scale of their own: centred on %s and scaled so that %.6g "
            "from there is full scale",
            *(", ".join(f"{offset:.6g}" for offset in offsets), full_scale),
        )
    if rate != spec.signal.sample_rate:
        log.info("resampling from %.10g Hz to the core's %.10g Hz", rate, spec.input_rate)

    def converted(recording: Recording, offset: float) -> Iterator[Ints]:
        values = ((block - offset) / full_scale for block in _finite(recording))
        at_the_cores_rate = resampled(values, rate, spec.input_rate, spec.signal.highest_hz)
        return _converted(at_the_cores_rate, recording, full_scale, spec)

    return zip(*map(converted, recordings, offsets), strict=True)


def _as_captured(recording: Recording, options: Options, spec: Spec) -> Iterator[Ints]:
    fits = (
        ("ternary",) if recording.modulated == "ternary" else ("ternary", "bitstream", "comparator")
    )
    if spec.input.format not in fits:
        raise BadInput(
            f"{recording.path} is a captured {recording.modulated} stream, and the core's input "
            f"is {spec.input.format}"
        )
    if options.full_scale or not math.isclose(options.rate or spec.input_rate, spec.input_rate):
        raise BadInput(
            f"{recording.path} is a captured stream, which can be neither scaled nor resampled: "
            f"it must be at the core's {spec.input_rate:.10g} Hz"
        )
    return (block.astype(np.int64) for block in recording.blocks())


def _rate(recording: Recording, options: Options, spec: Spec) -> float:
    rate, top = options.rate or recording.rate, spec.signal.highest_hz
    if rate is None:
        raise BadInput(f"{recording.path} does not say its sample rate: give --rate")
    if recording.rate and not math.isclose(rate, recording.rate):
        log.info("taking the rate as %.10g Hz, though the file says %.10g Hz", rate, recording.rate)
    if rate <= 2 * top:
        raise BadInput(
            f"{recording.path} has a sample rate of {rate:.10g} Hz, too low to hold the core's "
            f"band, which reaches {top:.10g} Hz. If that rate is wrong, give --rate"
        )
    if not 1 / MAX_RESAMPLING <= rate / spec.input_rate <= MAX_RESAMPLING:
        raise BadInput(
            f"{recording.path} is sampled at {rate:.10g} Hz and the core at "
            f"{spec.input_rate:.10g} Hz: they may differ by at most {MAX_RESAMPLING:g} times"
        )
    if spec.signal.kind == "cfo" and rate < MIN_FILLED * spec.signal.sample_rate:
        log.warning(
            "the file fills only %.0f%% of the core's sample rate, so noise alone will not be "
            "flagged: build the core with sample_rate = %.10g",
            *(100 * rate / spec.signal.sample_rate, rate),
        )
    same = math.isclose(rate, spec.signal.sample_rate, rel_tol=1e-11)
    return spec.signal.sample_rate if same else rate


def _finite(recording: Recording) -> Iterator[Floats]:
    start = 0
    for block in recording.blocks():
        if len(bad := np.flatnonzero(~np.isfinite(block))):
            value = "NaN" if np.isnan(block[bad[0]]) else "infinite"
            raise BadInput(f"{recording.path}: sample {start + bad[0]} is {value}")
        start += len(block)
        yield block


def _scale(recording: Recording, options: Options, spec: Spec, rate: float) -> tuple[float, float]:
    """The file's values that become the core's zero and its full scale, or 0 if it is flat."""
    given, own = options.full_scale, recording.full_scale
    if given and given < MIN_COUNTS < (own or 0):
        given *= own or 1
        log.info("--full-scale is taken as a share of the format's range: %g counts", given)
    if own and not given:
        return 0, own
    mean = sum(block.sum() for block in _finite(recording)) / max(recording.length, 1)
    if _hears_dc(spec):
        mean = 0
    if given:
        if _largest_part(mean) / given <= spec.signal.dc + DC_SLACK:
            return 0, given
        log.info("centring on the mean, %s", f"{mean:.6g}")
        return mean, given
    level, core_rate = _Level(spec, spec.signal.sample_rate), spec.signal.sample_rate
    centred = (block - mean for block in recording.blocks())
    for block in resampled(centred, rate, core_rate, spec.signal.highest_hz):
        level.watch(block)
    # What rounding leaves of a constant is not a signal to magnify.
    is_flat = level.strongest() <= 1e-12 * abs(mean)
    return mean, 0 if is_flat else level.strongest() / _best_amplitude(spec)


def _hears_dc(spec: Spec) -> bool:
    """Whether the file's mean may be the very signal that is to be measured."""
    return spec.signal.kind == "tone" and spec.signal.spans_zero


def _largest_part(value: complex) -> float:
    return max(abs(value.real), abs(value.imag))


def _best_amplitude(spec: Spec) -> float:
    quiet, loud = spec.signal.level_dbfs
    return 10 ** (max(loud - 3, (quiet + loud) / 2) / 20)


def _converted(
    blocks: Iterator[Floats], recording: Recording, full_scale: float, spec: Spec
) -> Iterator[Ints]:
    converter, level, total, count = Converter(spec), _Level(spec, spec.input_rate), 0.0, 0
    for block in blocks:
        level.watch(block)
        total, count = total + block.sum(), count + len(block)
        yield converter.convert(block)
    quiet, loud = spec.signal.level_dbfs
    if level.strongest() < 1e-9:
        return
    dbfs, offset = 20 * math.log10(level.strongest()), _largest_part(total / count)
    is_offset = not _hears_dc(spec) and offset > spec.signal.dc + min(DC_SLACK, level.strongest())
    if is_offset or not quiet - LEVEL_SLACK_DB <= dbfs <= loud + LEVEL_SLACK_DB:
        fitting = full_scale * level.strongest() / _best_amplitude(spec)
        if fitting < MIN_COUNTS < (recording.full_scale or 0):
            fitting /= recording.full_scale or 1
        log.warning(
            "the recording is at %.1f dBFS with an offset of %.2g, and the spec is for %g to %g "
            "and %g: try --full-scale %.6g",
            *(dbfs, offset, quiet, loud, spec.signal.dc, fitting),
        )


class _Level:
    """That of the strongest stretch, so that pauses do not count: a tone's peak, or I/Q's RMS."""

    def __init__(self, spec: Spec, rate: float) -> None:
        signal = spec.signal
        stretch = max(0 if signal.is_complex else 20 / signal.band[0], 500 / signal.sample_rate)
        if isinstance(signal, ToneSignal) and signal.decay_s:
            stretch = min(stretch, max(signal.decay_s[0] / 2, MIN_STRETCH / signal.sample_rate))
        self._is_centred = not _hears_dc(spec)
        self._crest = 1 if signal.is_complex else math.sqrt(2)
        self._length = min(round(stretch * rate), 1 << 21)
        self._rest: Floats = np.zeros(0)
        self._power: float | None = None

    def watch(self, block: Floats) -> None:
        values = np.concatenate([self._rest, block])
        filled = len(values) // self._length * self._length
        if filled:
            power = self._powers(values[:filled].reshape(-1, self._length)).max()
            self._power = max(self._power or 0, float(power))
        self._rest = values[filled:]

    def _powers(self, rows: Floats) -> Any:
        return rows.var(axis=-1) if self._is_centred else np.mean(np.abs(rows) ** 2, axis=-1)

    def strongest(self) -> float:
        counts = len(self._rest) > (0 if self._power is None else self._length // 4)
        return self._crest * math.sqrt(
            max(self._power or 0, self._powers(self._rest) if counts else 0)
        )

"""From a recording's values to a core's samples: rate, offset, scale and conversion."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..errors import BadInput
from ..signals.converter import Converter
from ..spec import Spec
from .levels import Level, finite, hears_dc, without_spikes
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
# Where resampling leaves less than the first share of a level, more gain is seldom the cure. Below
# the second, what is left is not magnified unasked.
MOSTLY_REMOVED, FAINTEST_LEFT = 0.1, 1e-3
# Interpolating between uneven samples takes this many of them in a cycle.
MIN_UNEVEN_SAMPLES = 4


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
    if not first.full_scale:
        recordings = [without_spikes(each) for each in recordings]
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
        before, after, converter = Level(spec, rate), Level(spec, spec.input_rate), Converter(spec)
        values: Iterator[Floats] = ((block - offset) / full_scale for block in finite(recording))
        if rate != spec.input_rate:
            values = resampled(
                before.watching(values), rate, spec.input_rate, spec.signal.highest_hz
            )
        yield from map(converter.convert, after.watching(values))
        _advise(recording, full_scale, spec, before if rate != spec.input_rate else after, after)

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
        raise BadInput(
            f"{recording.path} does not say its sample rate: give --rate, or rate= in Python"
        )
    if recording.rate and not math.isclose(rate, recording.rate):
        log.info("taking the rate as %.10g Hz, though the file says %.10g Hz", rate, recording.rate)
    if rate <= 2 * top:
        raise BadInput(
            f"{recording.path} has a sample rate of {rate:.10g} Hz, too low to hold the core's "
            f"band, which reaches {top:.10g} Hz. If that rate is wrong, give --rate"
        )
    if recording.lowest_rate and recording.lowest_rate < MIN_UNEVEN_SAMPLES * top:
        raise BadInput(
            f"{recording.path} slows to {recording.lowest_rate:.6g} samples a second, too few for "
            f"a band that reaches {top:.10g} Hz: export its faster part"
        )
    if not 1 / MAX_RESAMPLING <= rate / spec.input_rate <= MAX_RESAMPLING:
        raise BadInput(
            f"{recording.path} is sampled at {rate:.10g} Hz and the core at "
            f"{spec.input_rate:.10g} Hz: they may differ by at most {MAX_RESAMPLING:g} times"
        )
    has_lags_alone = getattr(spec.core, "method", None) in ("autocorr", "resnet")
    if has_lags_alone and rate < MIN_FILLED * spec.signal.sample_rate:
        log.warning(
            "the file fills only %.0f%% of the core's sample rate, so noise alone will not be "
            "flagged: build the core with sample_rate = %.10g",
            *(100 * rate / spec.signal.sample_rate, rate),
        )
    same = math.isclose(rate, spec.signal.sample_rate, rel_tol=1e-11)
    return spec.signal.sample_rate if same else rate


def _scale(recording: Recording, options: Options, spec: Spec, rate: float) -> tuple[float, float]:
    """The file's values that become the core's zero and its full scale, or 0 if it is flat."""
    given, own = options.full_scale, recording.full_scale
    if given and given < MIN_COUNTS < (own or 0):
        given *= own or 1
        log.info("--full-scale is taken as a share of the format's range: %g counts", given)
    if own and not given:
        return 0, own
    totals = [(block.sum(), len(block)) for block in finite(recording) if not hears_dc(spec)]
    mean = sum(total for total, _ in totals) / max(sum(count for _, count in totals), 1)
    if given:
        if _largest_part(mean) / given <= spec.signal.dc + DC_SLACK:
            return 0, given
        log.info("centring on the mean, %s", f"{mean:.6g}")
        return mean, given
    core_rate, whole = spec.signal.sample_rate, Level(spec, rate)
    level, centred = whole, whole.watching(block - mean for block in finite(recording))
    if rate != core_rate:
        level = Level(spec, core_rate)
        centred = level.watching(resampled(centred, rate, core_rate, spec.signal.highest_hz))
    deque(centred, maxlen=0)
    # What rounding leaves of a constant, or resampling of a higher tone, is no signal to magnify.
    strongest = (
        level.strongest()
        if level.strongest() > FAINTEST_LEFT * whole.strongest()
        else whole.strongest()
    )
    return mean, 0 if strongest <= 1e-12 * abs(mean) else strongest / _best_amplitude(spec)


def _largest_part(value: complex) -> float:
    return max(abs(value.real), abs(value.imag))


def _best_amplitude(spec: Spec) -> float:
    quiet, loud = spec.signal.level_dbfs
    return 10 ** (max(loud - 3, (quiet + loud) / 2) / 20)


def _advise(
    recording: Recording, full_scale: float, spec: Spec, before: Level, after: Level
) -> None:
    """If the level is outside the spec's. `before` is the file's, and `after` what the core got."""
    (quiet, loud), strongest = spec.signal.level_dbfs, after.strongest()
    if before.strongest() < 1e-9:
        return
    dbfs, offset = 20 * math.log10(strongest or 1e-15), _largest_part(after.mean())
    is_offset = not hears_dc(spec) and offset > spec.signal.dc + min(DC_SLACK, strongest)
    if not is_offset and quiet - LEVEL_SLACK_DB <= dbfs <= loud + LEVEL_SLACK_DB:
        return
    if dbfs < quiet and strongest < MOSTLY_REMOVED * before.strongest():
        log.warning(
            "the recording is at %.1f dBFS, but nearly all of it lies above %.6g Hz, half the "
            "core's sample rate, and was removed: check its rate and the spec's band",
            *(20 * math.log10(before.strongest()), spec.signal.sample_rate / 2),
        )
        return
    fitting = full_scale * strongest / _best_amplitude(spec)
    if fitting < MIN_COUNTS < (recording.full_scale or 0):
        fitting /= recording.full_scale or 1
    log.warning(
        "the recording is at %.1f dBFS with an offset of %.2g, and the spec is for %g to %g "
        "and %g: try --full-scale %.6g",
        *(dbfs, offset, quiet, loud, spec.signal.dc, fitting),
    )

"""COMTRADE, the fault records of relays and disturbance recorders (IEEE C37.111)."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadInput
from . import time_axis
from .recording import Options, Recording, in_blocks, joined

MAX_BYTES = 1 << 30
# A spline of this degree loses under 0.01% of a tone with eight samples a cycle.
SPLINE_DEGREE = 5


def read_comtrade(path: Path, options: Options) -> Recording:
    record = _loaded(path, path.stat().st_mtime_ns, options.encoding or "utf-8-sig")
    names = [name.strip() for name in record.analog_channel_ids]
    if not names:
        raise BadInput(f"{path} has no analogue channel")
    values = joined([np.asarray(record.analog[n]) for n in options.pick_parts(path, names)])
    times, rates = np.asarray(record.time), [rate for rate, _ in record.cfg.sample_rates]
    if len(times) <= SPLINE_DEGREE or not (np.diff(times) > 0).all():
        raise BadInput(f"{path} is cut short, or its times do not advance")
    if len(set(rates)) == 1 and rates[0] > 0:
        return Recording(path, rates[0], in_blocks(values), None)
    if min(rates) <= 0 and not time_axis.first_irregularity(times):
        return Recording(path, time_axis.rate_of(times), in_blocks(values), None)
    if len(missing := np.flatnonzero(~np.isfinite(values))):
        raise BadInput(f"{path}: sample {missing[0]} is missing")

    # Many relays follow the grid's frequency with their sample clock.
    from scipy.interpolate import make_interp_spline

    steps = np.diff(times)
    rate, spline = float(round(1 / steps.min())), make_interp_spline(times, values, SPLINE_DEGREE)
    if rate * (times[-1] - times[0]) > 100 * len(times):
        raise BadInput(
            f"{path} changes its rate from {rate:g} to {1 / steps.max():.3g} Hz: export one part"
        )
    even = spline(np.arange(times[0], times[-1], 1 / rate))
    return Recording(path, rate, in_blocks(even), None, lowest_rate=1 / steps.max())


@functools.lru_cache(maxsize=1)
def _loaded(path: Path, _changed: int, encoding: str) -> Any:
    """Once for all of a core's channels."""
    import comtrade

    files = [path]
    if path.suffix.lower() != ".cff":
        files = [_beside(path, suffix) for suffix in (".cfg", ".dat")]
    if files[-1].stat().st_size > MAX_BYTES:
        raise BadInput(f"{files[-1]} is over {MAX_BYTES >> 30} GiB, the limit for COMTRADE")
    record = comtrade.Comtrade(
        use_numpy_arrays=True, use_double_precision=True, ignore_warnings=True
    )
    try:
        if len(files) == 1:
            return record.load(str(path))
        # Some recorders end a line with two carriage returns.
        config, data = (
            files[0].read_bytes().decode(encoding, "replace").replace("\r", ""),
            files[1].read_bytes(),
        )
        record.cfg.read(config)
        is_text = record.cfg.ft.upper() == "ASCII"
        record.read(
            config, [*filter(str.strip, data.decode("latin-1").splitlines())] if is_text else data
        )
        return record
    except Exception:  # a malformed line surfaces as any kind of error
        raise BadInput(f"{path} is cut short, or is not COMTRADE of 1991 to 2013") from None


def _beside(path: Path, suffix: str) -> Path:
    for file in map(path.with_suffix, (suffix, suffix.upper())):
        if file.is_file():
            return file
    raise BadInput(
        f"{path} has no {path.stem}{suffix} beside it. If it is not COMTRADE, give --format"
    )

"""A table's column of times or row numbers: which it is, its rate, and its gaps."""

import math
import re

import numpy as np

from ..arrays import Floats

TIME_NAME = re.compile(r"^(t|x|x-axis|sec|seconds?)$|time|zeit|temps\b|tiempo", re.IGNORECASE)
INDEX_NAME = re.compile(
    r"(n|i|no\.?|nr\.?|#|id|idx|index|row|sequence|samples?( ?(no|number|#)\.?)?)", re.I
)
FITTED_TIMES = 200_000
# U+FFFD is a micro sign that was not saved as UTF-8.
SECONDS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msec|milliseconds?|millis": 1e-3,
    "[u\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}\ufffd]s(ec)?|microseconds?|micros": 1e-6,
    r"ns|nanoseconds?": 1e-9,
    r"ps": 1e-12,
    r"min|minutes?": 60.0,
}


def unit_in_seconds(heading: list[str]) -> float | None:
    for word in reversed(re.split(r"[\s()\[\]_/,]+", " ".join(heading))):
        for pattern, seconds in SECONDS.items():
            if re.fullmatch(pattern, word, re.IGNORECASE):
                return seconds
    return None


def is_named_time(cell: str) -> bool:
    """A bare x or t may as well be a channel."""
    return len(cell) > 1 and bool(TIME_NAME.search(cell))


def is_axis(heading: list[str], values: Floats) -> bool:
    """By its name, or because it rises all the way, as no tone does."""
    if any(map(is_named_time, heading)):
        return True
    return len(values) > 2 and bool(values[-1] > values[0] and np.mean(np.diff(values) >= 0) > 0.99)


def counts_rows(heading: list[str], values: Floats) -> bool:
    if any(INDEX_NAME.fullmatch(cell) for cell in heading):
        return True
    is_named = unit_in_seconds(heading) or any(TIME_NAME.search(cell) for cell in heading)
    return not is_named and bool(np.median(np.diff(values)) == 1)


def first_irregularity(times: Floats) -> tuple[int, str] | None:
    """The row at which even sampling breaks, and how."""
    steps = np.diff(times)
    if steps.min() > 0.96 * steps.max() and _astray(times).max() < steps[0] / 4:
        return None
    if len(backwards := np.flatnonzero(steps < 0)) or times[-1] == times[0]:
        return 1 + int(backwards[0] if len(backwards) else 0), "time does not advance"
    usual = float(np.mean(steps[steps <= 3 * np.quantile(steps, 0.9)])) or float(steps.mean())
    # Times rounded more coarsely than half a step hide more than a missing sample would show.
    rounding = _last_digit(times) if np.mean(np.abs(steps - usual) > usual / 20) > 0.1 else 0
    if len(odd := np.flatnonzero(np.abs(steps - usual) > max(usual / 2, 1.001 * rounding))):
        found = "a gap in time" if steps[odd[0]] > usual else "a repeated time"
        return int(odd[0]) + 1, f"{found}: a step of {steps[odd[0]]:.6g} among steps of {usual:.6g}"
    astray = _astray(times)
    if astray.max() > usual / 2 + rounding:
        return int(astray.argmax()), "the sample rate changes"
    return None


def _astray(times: Floats) -> Floats:
    even = np.linspace(times[0], times[-1], len(times))
    return np.abs(np.subtract(times, even, out=even), out=even)


def _last_digit(times: Floats) -> float:
    """The place value of the last digit that the greatest times were written with."""
    greatest = times[np.abs(times) >= np.abs(times).max() / 2]
    top = math.ceil(math.log10(np.abs(greatest).max()))
    places = (10.0**power for power in range(top, top - 13, -1))
    return next((p for p in places if np.allclose(greatest / p, np.rint(greatest / p), 0, 1e-3)), 0)


def rate_of(times: Floats, unit: float = 1) -> float:
    """The roundest rate that fits these times to within their own scatter."""
    stride = len(times) // FITTED_TIMES + 1
    times, unit = times[::stride], unit / stride
    rows = np.arange(len(times)) - (len(times) - 1) / 2
    centred = times - times.mean()
    step = float(rows @ centred / (rows @ rows))
    disagreement = max(float(np.abs(centred - step * rows).max() / (step * len(times))), 1e-12)
    roundings = (float(f"{1 / step / unit:.{digits}g}") for digits in range(1, 18))
    return next(rate for rate in roundings if abs(rate * step * unit - 1) <= disagreement)

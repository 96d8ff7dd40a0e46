"""Sigma-delta modulators: the integer one that `hdl` also builds, and the comparator's RC loop."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints

LEVEL_BITS = 16
ONE = 1 << (LEVEL_BITS - 1)


@functools.cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Feedback cannot be vectorised over time. Imported late, so PCM cores never wait for it."""
    import numba

    return numba.njit(nogil=True)(loop)


@dataclass(frozen=True)
class Modulator:
    """Error feedback: output = input + (1 - 1/z)**order * error, with no delay to the signal."""

    order: int
    ternary: bool

    @property
    def error_bits(self) -> int:
        """The error saturates at this width, which is what ends an overload."""
        return LEVEL_BITS + (3 if self.order == 2 else 0)

    def modulate(self, levels: Ints, errors: Ints | None = None) -> Ints:
        """-1, 0 or +1 for each 16-bit level. `errors`, the two latest, is carried on in place."""
        errors = np.zeros(2, np.int64) if errors is None else errors
        limit = 1 << (self.error_bits - 1)
        return _compiled(_feed_back_errors)(levels, errors, self.order, self.ternary, limit)


def _feed_back_errors(levels: Ints, errors: Ints, order: int, ternary: bool, limit: int) -> Ints:
    output = np.empty_like(levels)
    latest, earlier = errors[0], errors[1]
    for index in range(len(levels)):
        wanted = levels[index] + (2 * latest - earlier if order == 2 else latest)
        if ternary:
            chosen = int(wanted >= ONE // 2) - int(wanted < -ONE // 2)
        else:
            chosen = 2 * int(wanted >= 0) - 1
        output[index] = chosen
        latest, earlier = min(max(wanted - chosen * ONE, -limit), limit - 1), latest
    errors[0], errors[1] = latest, earlier
    return output


# The analogue faults that a comparator core is trained for and measured with. Voltages are
# shares of full scale, which is half the supply.
PART_TOLERANCE = 0.1
COMPARATOR_OFFSET = 0.01
COMPARATOR_NOISE = 0.001


@dataclass(frozen=True)
class RcLoop:
    """A comparator between the input and its own output, filtered by R and C."""

    time_constant: float
    """R times C, in periods of the loop."""
    clocks_per_period: int
    offset: float = 0.0

    def as_built(self, rng: np.random.Generator) -> "RcLoop":
        """One board's loop: parts within tolerance, and some offset."""
        resistor, capacitor = 1 + PART_TOLERANCE * rng.uniform(-1, 1, 2)
        offset = COMPARATOR_OFFSET * rng.uniform(-1, 1)
        return RcLoop(self.time_constant * resistor * capacitor, self.clocks_per_period, offset)

    def modulate(self, wave: Floats, state: Floats) -> Ints:
        """-1 or +1 for each value. `state`, capacitor and feedback, is carried on in place."""
        # The synchroniser leaves the old feedback in place for a period's first clock.
        late = 1 / self.clocks_per_period
        decays = (math.exp(-share / self.time_constant) for share in (late, 1 - late))
        return _compiled(_track)(wave + self.offset, state, *decays)


def _track(wave: Floats, state: Floats, before: float, after: float) -> Ints:
    output = np.empty(len(wave), np.int64)
    voltage, feedback = state[0], state[1]
    for index in range(len(wave)):
        decision = 2.0 * (wave[index] > voltage) - 1
        voltage = feedback + (voltage - feedback) * before
        feedback = decision
        voltage = feedback + (voltage - feedback) * after
        output[index] = int(decision)
    state[0], state[1] = voltage, feedback
    return output

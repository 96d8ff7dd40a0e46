"""The standard's test signals, each with the phasor, frequency and rate that it truly has."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from . import standard as s

# Points across each range that is swept, and results judged at each.
POINTS, RESULTS = 11, 4
MODULATION_SHARES = (0.2, 0.4, 0.6, 0.8, 1)
# A step is repeated at this many moments within a reporting period, to resolve its response.
STEP_MOMENTS = 10


@dataclass(frozen=True)
class Signal:
    """cos(2 pi nominal t + angle(t)), times size(t). Results are judged from t = 0 to `seconds`."""

    seconds: float
    offset_hz: float = 0
    level: float = 1
    other: tuple[float, float] = (0, 0)
    """Another tone's frequency, and its share of the rated amplitude."""
    modulation: tuple[float, float, float] = (0, 0, 0)
    """Its frequency, and its depth in amplitude and in radians."""
    ramp: tuple[float, float, float] = (0, 0, 0)
    """Its rate, start and end."""
    step: tuple[float, float, float] = (0, 0, 0)
    """Its moment, and its size in amplitude and in radians."""

    def size(self, time: Floats) -> Floats:
        hertz, depth, _ = self.modulation
        stepped = self.step[1] * (time >= self.step[0])
        return self.level * (1 + depth * np.cos(math.tau * hertz * time) + stepped)

    def motion(self, time: Floats) -> tuple[Floats, Floats, Floats]:
        """The angle in radians, the frequency's offset from the nominal, and its rate."""
        (hertz, _, depth), (rate, start, end) = self.modulation, self.ramp
        swing, ramped = math.tau * hertz * time, np.clip(time, start, end) - start
        turns = self.offset_hz * time + rate * ramped * (time - start - ramped / 2)
        return (
            math.tau * turns - depth * np.cos(swing) + self.step[2] * (time >= self.step[0]),
            self.offset_hz + rate * ramped + depth * hertz * np.sin(swing),
            rate * ((start < time) & (time < end)) + math.tau * depth * hertz**2 * np.cos(swing),
        )


def steady(standard: s.Standard) -> Iterator[Signal]:
    offsets = np.linspace(-1, 1, 2 * POINTS - 1) * standard.range_hz
    for offset, level in zip(offsets, itertools.cycle((*s.LEVELS, 1))):
        yield Signal(RESULTS / standard.reporting_rate, offset, level)


def harmonics(standard: s.Standard, sample_rate: float) -> Iterator[Signal]:
    for hertz in (order * standard.nominal_hz for order in s.HARMONIC_ORDERS):
        if hertz < sample_rate / 2:
            yield Signal(2 / standard.reporting_rate, other=(hertz, standard.harmonic))


def modulated(standard: s.Standard) -> Iterator[Signal]:
    for share, depths in itertools.product(
        MODULATION_SHARES, [(s.MODULATION, 0.0), (0.0, s.MODULATION)]
    ):
        hertz = share * standard.modulation_hz
        yield Signal(1.5 / hertz, modulation=(hertz, *depths))


def ramps(standard: s.Standard) -> Iterator[Signal]:
    excused = standard.periods / standard.reporting_rate
    seconds = 2 * standard.range_hz / s.RAMP_HZ_PER_S - 2 * excused
    for sign in (1, -1):
        ramp = sign * s.RAMP_HZ_PER_S, -excused, seconds + excused
        yield Signal(seconds, -sign * standard.range_hz, ramp=ramp)


def interfered_with(standard: s.Standard) -> Iterator[Signal]:
    nominal, gap = standard.nominal_hz, standard.reporting_rate / 2
    # Most are near the passband, where the filter has least to spare.
    shares = np.linspace(0, 1, POINTS // 2 + 1) ** 2
    below = nominal - gap - shares * (nominal - gap - s.LOWEST_INTERFERENCE_HZ)
    above = nominal + gap + shares * (nominal - gap)
    others = [*below[(nominal - below >= gap) & (below > 0)], *above[above <= 2 * nominal]]
    for hertz, offset in itertools.product(others, (-0.1 * gap, 0, 0.1 * gap)):
        yield Signal(2 * RESULTS / standard.reporting_rate, offset, other=(hertz, s.INTERFERENCE))


def steps(
    standard: s.Standard, sizes: tuple[float, float], either_side_s: float
) -> Iterator[Signal]:
    for shift in np.arange(STEP_MOMENTS) / STEP_MOMENTS / standard.reporting_rate:
        yield Signal(2 * either_side_s, step=(either_side_s + shift, *sizes))

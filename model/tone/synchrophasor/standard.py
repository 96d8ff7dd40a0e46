"""The ranges and limits of IEC/IEEE 60255-118-1, for a nominal frequency and a reporting rate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import BadInput
from ...spec import Spec

NOMINAL_HZ = 50, 60
MIN_REPORTING_RATE = 10
# Shares of the rated amplitude, and radians for the phase.
LEVELS, MODULATION, STEP, PHASE_STEP, INTERFERENCE = (0.8, 1.2), 0.1, 0.1, math.radians(10), 0.1
RAMP_HZ_PER_S = 1
HARMONIC_ORDERS = range(2, 51)
LOWEST_INTERFERENCE_HZ = 10


class Limits(NamedTuple):
    """On the total vector error, the frequency in Hz and its rate in Hz/s. None is no limit."""

    tve: float
    frequency: float
    rate: float | None


@dataclass(frozen=True)
class Standard:
    is_measurement: bool
    """Class M, rather than P, which is for protection."""
    nominal_hz: int
    reporting_rate: float

    @classmethod
    def of(cls, spec: Spec) -> "Standard":
        centre, stated = sum(spec.signal.band) / 2, f"goal.standard = {spec.goal.standard!r}"
        nominal = min(NOMINAL_HZ, key=lambda hertz: abs(hertz - centre))
        if not math.isclose(centre, nominal):
            raise BadInput(f"{stated} needs signal.band centred on 50 or 60 Hz, not {centre:g}")
        rate = spec.goal.results_per_second or nominal
        if rate < MIN_REPORTING_RATE or (nominal % rate and rate % nominal):
            raise BadInput(
                f"{stated} needs goal.results_per_second of at least {MIN_REPORTING_RATE}, that "
                f"divides {nominal} or is a multiple of it, not {rate:g}"
            )
        return cls(spec.goal.standard == "pmu-m", nominal, rate)

    @property
    def name(self) -> str:
        return f"class {'M' if self.is_measurement else 'P'}"

    @property
    def range_hz(self) -> float:
        """Either side of the nominal."""
        return min(self.reporting_rate / 5, 5) if self.is_measurement else 2

    @property
    def modulation_hz(self) -> float:
        rate = self.reporting_rate
        return min(rate / 5, 5) if self.is_measurement else min(rate / 10, 2)

    @property
    def harmonic(self) -> float:
        return 0.1 if self.is_measurement else 0.01

    @property
    def periods(self) -> int:
        """Of reporting, that the latency may be, and that a ramp's ends are excused for."""
        return 7 if self.is_measurement else 2

    @property
    def steady(self) -> Limits:
        return Limits(0.01, 0.005, 0.1 if self.is_measurement else 0.4)

    @property
    def with_a_harmonic(self) -> Limits:
        if not self.is_measurement:
            return self.steady
        return Limits(0.01, 0.025 if self.reporting_rate > 20 else 0.005, None)

    @property
    def modulated(self) -> Limits:
        fastest = self.modulation_hz
        # The standard's table gives these to two digits.
        rate = float(f"{0.18 * math.pi * fastest**2:.2g}")
        return Limits(0.03, (0.06 if self.is_measurement else 0.03) * fastest, rate)

    @property
    def ramping(self) -> Limits:
        return Limits(0.01, 0.01, 0.2 if self.is_measurement else 0.4)

    @property
    def interfered_with(self) -> Limits:
        return Limits(0.013, 0.01, None)

    @property
    def response_s(self) -> Limits:
        """How long a step may keep each error beyond its steady limit."""
        if not self.is_measurement:
            return Limits(2 / self.nominal_hz, 4.5 / self.nominal_hz, 6 / self.nominal_hz)
        slower = 14 / min(self.reporting_rate, self.nominal_hz)
        return Limits(7 / self.reporting_rate, slower, slower)

    @property
    def step_delay_s(self) -> float:
        return 1 / (4 * self.reporting_rate)

    @property
    def overshoot(self) -> float:
        return 0.1 if self.is_measurement else 0.05

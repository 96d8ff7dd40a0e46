"""A synchrophasor core: one complex filter at the nominal frequency, read at several instants."""

import itertools
import math
from typing import NamedTuple

from ...arrays import Ints
from ...checks.check import raise_flags
from ...fixed import operations as op
from ...fixed.cordic import Cordic
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel, sample_inputs
from ...fixed.scaling import Scaling
from ...fixed.values import Value, as_value, weighted_sum
from ...spec import Signal
from ..fields.readouts import Droop, fitting_a_word
from ..frames.windows import WindowedDesign


class PhasorFilter(Frozen):
    """A low-pass filter, shifted to the nominal frequency. It gives the phasor at its centre."""

    taps: tuple[tuple[int, ...], tuple[int, ...]]
    """The real and imaginary parts, plus a half, as fractions of `bits` bits.

    They have zeros on either side, so that each phasor reads them from a start of its own.
    """
    phasors: int
    bits: int
    spacing: int
    """Samples from one phasor to the next."""
    cordic: Cordic
    radius: int

    def phasor(self, k: Kernel, sample: Value, number: Value) -> tuple[Value, Value]:
        """The length and angle of that one, from the oldest."""
        start, last = (self.phasors - 1 - number) * self.spacing, len(self.taps[0]) - 1
        index = k.ramp(start, as_value(1), last.bit_length(), 0)[0].known_within(0, last)
        half = k.frame_sum(sample) >> 1
        real, imaginary = (
            k.frame_sum(op.times_fraction(sample, op.lookup(taps, index), self.bits)) - half
            for taps in self.taps
        )
        within = -self.radius, self.radius
        return op.polar(
            self.cordic, real.known_within(*within), imaginary.known_within(*within), self.radius
        )


class Trajectory(NamedTuple):
    """From the oldest phasor to the newest."""

    lengths: list[Value]
    angles: list[Value]
    """Of the last two only."""
    advances: list[Value]
    """From each angle to the next, less the nominal."""


class Smoothness(Frozen):
    """A difference of high order. It is small for all that the standard allows, but not a step."""

    weights: tuple[int, ...]
    """Of the changes from each phasor to the next."""
    shift: int

    def of(self, changes: list[Value]) -> Value:
        return op.fold(weighted_sum(zip(self.weights, changes, strict=True), self.shift))


class SynchrophasorDesign(WindowedDesign):
    """decimator -> several phasors -> differences of their angles.

    The newest three give the frequency and its rate. Class M reports the middle one of those. Class
    P has no time to look ahead, so it reports the newest and extrapolates the frequency to it. The
    older ones serve only the flags.
    """

    standard: str
    length: int
    instant: int
    """The index of the sample that the reported phasor is centred on."""
    filter: PhasorFilter
    looks_ahead: bool
    nominal_advance: int
    result_bits: int
    nominal: int
    step_gain: Scaling
    """From twice an advance to a frequency."""
    droop: Droop
    amplitude_scale: float
    smoothness: tuple[Smoothness, ...]
    size_shift: int
    clip_level: int

    @property
    def method(self) -> str:
        return "phase"

    @property
    def frame(self) -> int:
        return self.length

    @property
    def frames(self) -> int:
        return 1

    @property
    def twice_instant(self) -> int:
        return 2 * self.instant

    @property
    def follows_sweeps(self) -> bool:
        return True

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        return 1 / (4 * self.length * self.decimator.decimation)

    def summary(self) -> str:
        decimated = f", decimated by {self.decimator.decimation}" * (self.decimator.decimation > 1)
        return f"{self.standard} synchrophasor of {self.length}{decimated}"

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        return sample_inputs(self.framed(inputs))

    def trajectory(self, k: Kernel) -> Trajectory:
        """A pass for each phasor. Those before it move along a row of variables."""

        passes = self.filter.phasors

        def with_earlier(value: Value, count: int) -> list[Value]:
            row = [value]
            for _ in range(count):
                row.insert(0, earlier := k.carried(as_value(0), value.span, passes))
                k.carry(earlier, row[1])
            return row

        number = k.carried(as_value(0), (0, passes - 1), passes)
        k.carry(number, op.minimum(number + 1, passes - 1))
        length, angle = self.filter.phasor(k, k.samples(self.decimator.span), number)
        angles, bits = with_earlier(angle, 1), self.filter.cordic.phase_bits
        advance = op.wrapped(angles[1] - angles[0] - self.nominal_advance, bits)
        rows = with_earlier(length, passes - 1), angles, with_earlier(advance, passes - 2)
        return Trajectory(*([k.last(value) for value in row] for row in rows))

    def statistics(self, k: Kernel, path: Trajectory) -> dict[str, Value]:
        """A tone that the filter hides has more `deviation` than its `length` explains."""
        size = op.fold(k.samples(self.decimator.span))
        swellings = [b - a for a, b in itertools.pairwise(path.lengths)]
        found = {
            "length": path.lengths[-1 - self.looks_ahead],
            "deviation": k.total(size >> self.size_shift),
            "excess": k.total(op.maximum(size - self.clip_level, 0) >> self.size_shift),
        }
        for number, difference in enumerate(self.smoothness):
            found[f"turning {number}"] = difference.of(path.advances)
            found[f"swelling {number}"] = difference.of(swellings)
        return found

    def write_kernel(self, rolled: bool) -> Kernel:
        k, bits = Kernel(frame=self.length, rolled=rolled), self.filter.cordic.phase_bits
        path = self.trajectory(k)
        *_, earlier, later = path.advances
        twice = later + earlier if self.looks_ahead else 3 * later - earlier
        frequency, found = self.step_gain.of(twice) + self.nominal, self.statistics(k, path)
        length = found["length"]
        raise_flags(k, self.checks, found | {"frequency": frequency})
        self.give_frequency(k, op.maximum(frequency, 0), self.result_bits)
        spacing_s = self.filter.spacing * self.decimator.decimation / self.input.sample_rate
        # The CORDIC's angles are a quarter turn short.
        phase = op.wrapped(path.angles[-1 - self.looks_ahead] + (1 << bits - 2), bits)
        words = {
            "amplitude": fitting_a_word(self.droop.undone(length, frequency), self.amplitude_scale),
            "phase_rad": (phase, math.tau / 2**bits),
            "rate_hz_per_s": (later - earlier, 1 / (2**bits * spacing_s**2)),
        }
        self.give_fields(k, words)
        return k

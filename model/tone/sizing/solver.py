"""The gains of the sine fit's solver and envelope, from the normal equations of each setting."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...fixed.cordic import Cordic
from ...fixed.gains import Gain, Gains
from ...signals.bounds import decay_loss
from ...signals.tones import SWELL
from ..fit.envelope import WEIGHT_BITS, Envelope
from ..fit.moments import block_times, parabola
from ..fit.solver import Solver

# A gain that only steers the corrections is good to 2**-this. Where they settle does not change.
STEERING_BITS = 6
# Nodes lie this many deviations of the weighted time from its mean: for a line, for a parabola,
# and for a ring-down, where a wrong first guess must not turn a node's vector round.
LINE_REACH, PARABOLA_REACH, DECAYING_REACH = math.sqrt(3) / 2, 1.2, 0.55
# The fit follows decays this many times the spec's fastest,
DECAY_MARGIN = 1.5
# with settings that are evenly spaced up to about this many time constants in the frame.
KNEE = 2.5
# From this many time constants on, there are twice as many settings.
SETTING_BITS, MANY_TIME_CONSTANTS = 5, 10
# A node's vector saturates at this many times the greatest amplitude.
MAX_VECTOR = 2


def setting_bits(time_constants: float) -> int:
    return SETTING_BITS + (time_constants > MANY_TIME_CONSTANTS) if time_constants else 0


def setting_decays(time_constants: float) -> Floats:
    """The time constants in a frame that each setting is for, where a spec allows so many."""
    count, fastest = 1 << setting_bits(time_constants), DECAY_MARGIN * time_constants
    shares = (np.arange(count) + 0.5) / count
    used = int(count * fastest / (fastest + KNEE)) + 2
    return np.minimum(KNEE * shares / (1 - shares), fastest)[:used]


@dataclass(frozen=True)
class Geometry:
    """How a frame's samples count in its blocks."""

    samples: int
    block_length: int
    block_order: int
    twice_instant: int
    degree: int
    """Of the phase: 1, or 2 with a sweep."""
    time_constants: float
    """The most that a frame may hold, or 0 for no ring-down."""

    @property
    def blocks(self) -> int:
        return self.samples // self.block_length - self.block_order + 1

    @property
    def max_decay(self) -> float:
        """In time constants a frame."""
        return DECAY_MARGIN * self.time_constants

    @property
    def max_growth(self) -> float:
        """Of an envelope, in nepers a frame."""
        return 0 if self.time_constants else DECAY_MARGIN * SWELL

    @property
    def gain_bits(self) -> int:
        """A table's entries grow as the square of the decay."""
        return STEERING_BITS + math.ceil(2 * math.log2(1 + 2 * self.max_decay))

    @cached_property
    def moments(self) -> list[list[int]]:
        count = self.blocks
        if self.time_constants:
            # Counted from the start, where the tone is, they cancel far less.
            return [[block**power for block in range(count)] for power in range(self.degree + 1)]
        return [[1] * count, block_times(count), parabola(count)][: self.degree + 1]

    @cached_property
    def _sample_weights(self) -> Floats:
        """Of each sample in each moment."""
        place = np.arange(self.samples) / self.block_length - np.arange(self.blocks)[:, None]
        shape = (place >= 0) & (place < 1)
        return np.array(self.moments) @ (
            shape if self.block_order == 1 else np.maximum(1 - abs(place - 1), 0)
        )

    def nodes(self, decay: float) -> tuple[Floats, Floats]:
        """Their times in frames from the first sample, and the gains from the moments to them."""
        time = np.arange(self.samples) / self.samples
        fading = np.exp(-decay * time)
        weights = self._sample_weights * fading
        if self.time_constants:
            weights = weights * np.floor(fading * (2**WEIGHT_BITS - 1e-6)) / 2**WEIGHT_BITS
        mean = np.average(time, weights=weights[0])
        deviation = math.sqrt(np.average((time - mean) ** 2, weights=weights[0]))
        reach = PARABOLA_REACH if self.degree == 2 else LINE_REACH
        reach *= DECAYING_REACH / LINE_REACH if self.time_constants else 1
        nodes = mean + reach * deviation * np.linspace(-1, 1, self.degree + 1)
        normal = weights @ np.vander(time, len(nodes))
        return nodes, np.vander(nodes, len(nodes)) @ np.linalg.inv(normal)

    @cached_property
    def each_setting(self) -> tuple[Floats, Floats]:
        times, gains = zip(*map(self.nodes, setting_decays(self.time_constants)), strict=True)
        return np.array(times), np.array(gains)

    @property
    def lines(self) -> Floats:
        """For each setting, from the nodes' values to a line's value at time 0, and its slope."""
        times = self.each_setting[0]
        return np.linalg.pinv(np.stack([np.ones_like(times), times], axis=2))


def size_solver(
    geometry: Geometry,
    cordic: Cordic,
    turn_bits: int,
    sweep_bits: int,
    vector_shift: int,
    sample_gain: float,
    max_amplitude: float,
) -> Solver:
    """`sample_gain` is what one sample of the tone itself, at unit amplitude, adds to a block."""
    (times, gains), bits, count = geometry.each_setting, geometry.gain_bits, geometry.degree + 1
    from_instant = times * geometry.samples - geometry.twice_instant / 2
    powers = np.stack([from_instant**n / math.factorial(n) for n in range(count)], axis=2)
    # The angle at each node is the first one's and the tilts up to it.
    steps = np.linalg.inv(powers) @ np.tril(np.ones((count, count - 1)), -1)
    units = 2.0 ** (turn_bits - cordic.phase_bits + np.array([0, 0, sweep_bits]))
    return Solver(
        moments=tuple(map(tuple, geometry.moments)),
        nodes=tuple(
            Gains.near(gains[:, n] * 2**vector_shift / sample_gain, bits) for n in range(count)
        ),
        vector_shift=vector_shift,
        max_vector=int(MAX_VECTOR * max_amplitude) << vector_shift
        if geometry.time_constants
        else None,
        cordic=cordic,
        turn_bits=turn_bits,
        steps=tuple(Gains.near(steps[:, n] * units[n], bits) for n in range(count)),
    )


def length_gain(geometry: Geometry, cordic: Cordic, has_envelope: bool, bits: int) -> Gains:
    """Its weights must sum to exactly what undoes the CORDIC's gain, or the amplitude is biased."""
    count = geometry.degree + 1
    weights = geometry.lines[:, 0] if has_envelope else np.full((1, count), 1 / count)
    return Gains.near(weights / cordic.gain, bits + 2 * has_envelope)


def size_envelope(geometry: Geometry, purity: float, bits: int) -> Envelope:
    """`purity` is the share of the amplitude that the table may be off by."""
    per_neper = 1 << max(math.ceil(-math.log2(8 * purity) / 2), 1)
    growth = geometry.max_growth
    fastest = geometry.max_decay or growth
    entries = math.ceil(per_neper * min(growth + fastest, (bits + 1) * math.log(2))) + 2
    table = np.rint(((1 << bits) - 1) * np.exp(-np.arange(entries) / per_neper)).astype(int)
    low_bits = max(math.ceil(math.log2(geometry.samples / per_neper)), 0) + bits
    unit, slopes = per_neper * 2**low_bits / geometry.samples, geometry.lines[:, 1]
    # The fall from the first node to the last, over the sum of the lengths, is a proper fraction.
    gains = slopes[:, -1:] * (geometry.degree + 1) * unit / 2 ** (bits + 2)
    decays = 2 * setting_decays(geometry.time_constants)
    quietness = np.sqrt(decays / -np.expm1(-decays)) if geometry.time_constants else None
    return Envelope(
        table=table.tolist(),
        bits=bits,
        low_bits=low_bits,
        interpolation_bits=bits - per_neper.bit_length() + 2,
        start=math.ceil(growth * unit) * geometry.samples,
        limits=(-math.ceil(growth * unit), math.ceil(fastest * unit)),
        first_guess=round(math.sqrt(geometry.time_constants) * unit),
        slope_bits=bits + 2,
        step=Gains.near(gains, geometry.gain_bits),
        max_loss=float(decay_loss(np.array(geometry.time_constants))),
        evening=None if quietness is None else Gain.near(quietness, STEERING_BITS + 2),
        knee=round(KNEE * unit),
        setting_bits=setting_bits(geometry.time_constants),
    )

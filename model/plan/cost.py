"""How fast a core must be, and what hardware that takes."""

import enum
import math
from collections.abc import Callable
from typing import Protocol

from ..core.design import Design
from ..core.goals import USUAL_CLOCK_HZ
from ..spec import ResolvedSpec, Spec

# A spec that names no clock must keep up at this one, which a sequencer reaches on any device.
UNSTATED_CLOCK_HZ = 36e6
# Keeps a quotient that should be an integer from rounding down to the one below.
SLACK = 1 + 1e-9


class Size(enum.IntEnum):
    """The engine that a design needs to keep up. Each is larger than the one before."""

    SEQUENCER = 0
    STREAMED = 1
    """A streamed loop beside the sequencer, or a small network's pipeline."""
    STREAMED_SEARCH = 2
    """The same with a search that is all in logic."""
    ONE_LANE = 3
    LANES = 4
    PARALLEL = 5
    """Logic for every step of a transform, or of a larger network."""
    UNFIT = 6
    """Logic for every step of a fit, which fills a small device several times."""
    TOO_SLOW = 7
    REFUSED = 8
    """It was built and failed the user, so the planner must choose another."""


Costing = Callable[[ResolvedSpec, Design], Size]
"""It counts the clocks of the design's real program, so it comes from the hardware's side."""


def unhurried(spec: ResolvedSpec, design: Design) -> Size:
    """The costing for a design that only the golden model will run."""
    return Size.SEQUENCER


def planned_clock_hz(spec: Spec) -> float:
    """That a core is made to keep up at."""
    is_speed = getattr(spec.core, "optimize", None) == "speed"
    return spec.input.clock_hz or max(UNSTATED_CLOCK_HZ * (not is_speed), spec.transfer_rate)


def clocks_per_transfer(spec: Spec, is_for_a_fast_stream: bool = False) -> float:
    """The most that the core may take while input is coming."""
    port, optimize = spec.input, getattr(spec.core, "optimize", None)
    if optimize == "speed":
        return 1
    if port.clock_hz:
        return math.floor(port.clock_hz / spec.transfer_rate * SLACK)
    if is_for_a_fast_stream:
        return max(USUAL_CLOCK_HZ / spec.transfer_rate * SLACK, 1)
    # Packets may be any time apart.
    if optimize == "area" or (port.packets and not port.packets_per_second):
        return math.inf
    return max(math.floor(UNSTATED_CLOCK_HZ / spec.transfer_rate * SLACK), 1)


def clocks_per_packet(spec: Spec) -> float:
    """From one packet to the next of any channel, or 0 where there may be no pause between them."""
    port = spec.input
    if not port.packets_per_second or getattr(spec.core, "optimize", None) == "speed":
        return 0
    return planned_clock_hz(spec) / (port.packets_per_second * port.channels) * SLACK


class Paced(Protocol):
    cycles_per_result: int
    cycles_per_sample: int
    cycles_in_a_packet: int | None


def needed_clock_hz(spec: Spec, timing: Paced) -> float:
    """The slowest at which a source that cannot wait is never stalled."""
    steady, port = timing.cycles_per_sample * spec.transfer_rate, spec.input
    if not (timing.cycles_in_a_packet and port.packets_per_second):
        return steady
    within = timing.cycles_in_a_packet * spec.transfer_rate
    return min(steady, max(within, timing.cycles_per_result * port.packets_per_second))

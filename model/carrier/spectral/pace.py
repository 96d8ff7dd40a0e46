"""How much of a spectral core must work at once, to keep up with its input."""

from typing import NamedTuple

from ...core.goals import USUAL_CLOCK_HZ
from ...spec import ResolvedSpec
from .design import SpectralDesign
from .stages import LineSearch

# Each program takes up to this many clocks for a frame. With every power, the verdict takes more.
# `build` states the timing that it measures.
PROGRAM_CLOCKS = 1024
# Around each power's scan, when stages overlap and when they take turns.
SPARE_CLOCKS, DRAIN_CLOCKS = 8, 40
# When they take turns, the passes over the samples take this many clocks for each.
SAMPLE_CLOCKS = 8


class Pace(NamedTuple):
    lanes: int
    """Bins of the line search that are worked on at once."""
    overlaps: bool
    """Whether each stage has a frame of its own in hand, or they take turns on one."""

    def passes(self, search: LineSearch) -> int:
        return -(-search.bins // self.lanes)

    def pass_clocks(self, search: LineSearch) -> int:
        return max(search.blocks + 1, self.lanes + 2)

    def clocks(self, design: SpectralDesign) -> int:
        """For each frame, at the most."""
        search, powers, frame = design.search, len(design.powers), design.centring.frame
        scan = self.passes(search) * self.pass_clocks(search)
        if self.overlaps:
            return max(powers * (scan + SPARE_CLOCKS), PROGRAM_CLOCKS, frame)
        scans = powers * (scan + self.lanes + DRAIN_CLOCKS)
        return scans + (2 + bool(design.tone_reader)) * PROGRAM_CLOCKS + SAMPLE_CLOCKS * frame


def pace_for(spec: ResolvedSpec, design: SpectralDesign) -> tuple[Pace, bool]:
    """The smallest that keeps up, or else the fastest. Also whether it does.

    With no clock in the spec, the usual one is the aim, and `build` says if it needs more.
    """
    is_speed, clock = spec.core.optimize == "speed", spec.input.clock_hz
    spacing = 1 if is_speed else int((clock or USUAL_CLOCK_HZ) / spec.transfer_rate * (1 + 1e-9))
    allowed = max(spacing, 1) * design.centring.frame
    lanes = range(1, design.search.bins + 1)
    paces = [Pace(count, overlaps) for count in lanes for overlaps in (False, True)]
    # The two paces differ by more area than a few lanes take.
    for pace in sorted(paces, key=lambda pace: pace.lanes + 2.5 * pace.overlaps):
        if pace.clocks(design) <= allowed:
            return pace, True
    return min(paces, key=lambda pace: pace.clocks(design)), not (is_speed or clock)

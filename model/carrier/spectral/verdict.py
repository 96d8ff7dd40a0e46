"""What a frame's lines and tones say: a fine frequency, and whether to believe it."""

from typing import NamedTuple

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.scaling import Scaling
from ...fixed.stages import stage
from ...fixed.values import Operand, Value, as_value
from .polar import ANGLE_BITS
from .stages import SKIRT, Line

FRACTION_BITS, PARABOLA_BITS = 7, 6
"""Of a half bin, and of half of one."""
TWIN_OVER_FLOOR = 7
"""In halves. A second peak so high is a line too."""
ADVANCE_BITS = 10
"""Of a tone's mean advance, as a share of half a turn."""
SHARE_BITS = 6
FLOOR_BITS = 2
"""The floors have this many fraction bits."""


class Finding(NamedTuple):
    doubt: Value
    """It is to be believed where this is negative."""
    offset: Value
    """From the tuning, in the result's unit."""
    uncertainty: Value


def both(*doubts: Value) -> Value:
    """Negative where all of them are."""
    return doubts[0] if len(doubts) == 1 else op.maximum(doubts[0], both(*doubts[1:]))


def first_believed(preferred: Finding, other: Finding) -> Finding:
    pairs = zip(preferred, other, strict=True)
    return Finding(*(op.select(preferred.doubt < 0, mine, its) for mine, its in pairs))


class LineTest(Frozen):
    """A line must stand out of the whole scan, and out of its own surroundings.

    That is a constant false alarm rate (CFAR) test. Filtered noise has a hump where a carrier has a
    line, and so raises the second floor above the first.

    It must also lie near the coarse estimate. The fourth power of pi/4-QPSK is that of QPSK an
    eighth of the symbol rate away, and only that can tell the two apart.
    """

    over_floor: Scaling
    over_hump: Scaling
    over_rival: Scaling
    min_peak: int = 0
    """For weights that leave a constant envelope no floor, where rounding would pass for a line."""
    max_distance: Scaling
    """From the tuner's tolerance to half bins."""
    vetoes_the_next: bool
    """If it finds two lines. The next test is of the same power, but hears them less well."""

    def doubt(self, line: Line[Value], floor: Value, distance: Value, tolerance: Value) -> Value:
        around = line.near - line.below - line.peak - line.above
        hump = op.maximum(Scaling.near(2**FLOOR_BITS / (2 * SKIRT - 2), 5).of(around) - floor, 0)
        needed = self.over_floor.of(floor) + self.over_hump.of(hump)
        return both(
            op.maximum(op.maximum(needed, self.min_peak), self.over_rival.of(line.rival))
            - line.peak,
            distance - self.max_distance.of(tolerance),
        )


class LineReader(Frozen):
    reach: int
    floor: Scaling
    """From a scan's total."""
    centring: Scaling
    """From the strong samples' advance to where the highest power's line is expected."""
    tests: tuple[LineTest, ...]
    shifts: tuple[int, ...]
    """For each power, from a fraction of a half bin to the result's unit."""
    fractions: tuple[int, ...]
    """Where a line is, for each place that a parabola through its top three bins gives."""
    uncertainty: Scaling
    """From the floor's share of the peak, for the highest power."""

    @stage("line tests")
    def best(self, lines: list[Line[Value]], strong: Value, tolerance: Value) -> Finding:
        """Of the first that is believed."""
        rows, vetoes, centre = [], list[Value](), self.centring.of(strong)
        for line, test, shift in zip(lines, self.tests, self.shifts, strict=True):
            place = line.position - (self.reach + SKIRT)
            floor = self.floor.of(line.total) + (1 << FLOOR_BITS - 1)
            doubt = both(
                test.doubt(line, floor, op.fold(place - (centre >> shift)), tolerance), *vetoes
            )
            vetoes = [
                line.rival - (floor * TWIN_OVER_FLOOR >> FLOOR_BITS + 1)
            ] * test.vetoes_the_next
            rows.append([doubt, place, line.below, line.peak, line.above, floor, as_value(shift)])
        chosen = rows[-1]
        for row in rows[-2::-1]:
            chosen = [
                op.select(row[0] < 0, mine, its) for mine, its in zip(row, chosen, strict=True)
            ]
        doubt, place, below, peak, above, floor, shift_wanted = chosen
        tilt, bend = above - below, 2 * peak - above - below
        size = op.proper_fraction(op.fold(tilt), op.maximum(bend, 0), PARABOLA_BITS)
        offset = (place << FRACTION_BITS) + op.with_sign_of(tilt, op.lookup(self.fractions, size))
        found = [offset, op.proper_fraction(self.uncertainty.of(floor), peak, SHARE_BITS)]
        for doubling in range(max(self.shifts)):
            found = [op.select(shift_wanted > doubling, 2 * each, each) for each in found]
        return Finding(doubt, *found)


class ToneReader(Frozen):
    """FSK is known by a constant envelope and two clusters that lie apart."""

    min_count: int
    min_gap: int
    """Between the clusters' mean advances."""
    gain: Scaling
    """From their difference to the result's unit."""
    uncertainty: int

    @stage("FSK's tones")
    def midpoint(self, sums: dict[str, Value], envelope_doubt: Value) -> Finding:
        counts = [sums[f"{side}_count"] for side in ("lower", "upper")]
        lower, upper = (
            op.proper_fraction(sums[f"{side}_sum"], count << ANGLE_BITS - 1, ADVANCE_BITS)
            for side, count in zip(("lower", "upper"), counts, strict=True)
        )
        # The lower advances were folded, which took one off each.
        offset = self.gain.of(upper - lower - (1 << ADVANCE_BITS - ANGLE_BITS + 1))
        enough: Operand = self.min_count - op.minimum(*counts)
        doubt = both(envelope_doubt, as_value(enough), self.min_gap - upper - lower)
        return Finding(doubt, offset, as_value(self.uncertainty))

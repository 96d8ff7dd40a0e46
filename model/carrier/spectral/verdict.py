"""What a frame's lines and tones say: a fine frequency, and whether to believe it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...checks.check import Check, Statistics, all_of
from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.scaling import Scaling
from ...fixed.stages import stage
from ...fixed.values import Value, as_value
from .polar import ANGLE_BITS
from .stages import SKIRT, Line

FRACTION_BITS, PARABOLA_BITS = 7, 6
"""Of a half bin, and of half of one."""
ADVANCE_BITS = 10
"""Of a tone's mean advance, as a share of half a turn."""
SHARE_BITS = 6
VARIANCE_BITS = 2
"""The fraction bits of the advances' variance."""
TONES_STAGE = "FSK's tones"
FLOOR_BITS = 2
"""The floors have this many fraction bits."""


class Finding(NamedTuple):
    doubt: Value
    """It is to be believed where this is negative."""
    offset: Value
    """From the tuning, in the result's unit."""
    uncertainty: Value


def doubt_of(checks: Iterable[Check], statistics: Statistics) -> Value:
    """Negative where they all pass."""
    passes = [one.passes(statistics) for one in checks]
    return all_of(passes).test if passes else as_value(-1)


def first_believed(preferred: Finding, other: Finding) -> Finding:
    pairs = zip(preferred, other, strict=True)
    return Finding(*(op.select(preferred.doubt < 0, mine, its) for mine, its in pairs))


class LineReader(Frozen):
    """Each power's strongest line has these statistics, whose names end in that power's number:

    peak, rival  its height, and that of the highest other local maximum
    floor        the mean height of the scan
    excess       how much higher than that the line's own surroundings are
    distance     from where the coarse estimate expects it, in half bins
    """

    reach: int
    floor: Scaling
    """From a scan's total."""
    centring: Scaling
    """From the strong samples' advance to where the highest power's line is expected."""
    shifts: tuple[int, ...]
    """For each power, from a fraction of a half bin to the result's unit."""
    fractions: tuple[int, ...]
    """Where a line is, for each place that a parabola through its top three bins gives."""
    uncertainty: Scaling
    """From the floor's share of the peak, for the highest power."""

    @stage("line tests")
    def statistics(self, words: Statistics) -> dict[str, Value]:
        found, centre = dict[str, Value](), self.centring.of(words["strong"])
        for n, shift in enumerate(self.shifts):
            line = Line(*(words[f"{name}_{n}"] for name in Line._fields))
            place = line.position - (self.reach + SKIRT)
            floor = self.floor.of(line.total) + (1 << FLOOR_BITS - 1)
            around = line.near - line.below - line.peak - line.above
            skirt = Scaling.near(2**FLOOR_BITS / (2 * SKIRT - 2), 5).of(around)
            found |= {f"place_{n}": place, f"distance_{n}": op.fold(place - (centre >> shift))}
            found |= {f"floor_{n}": floor, f"excess_{n}": op.maximum(skirt - floor, 0)}
        return found

    @stage("line tests")
    def best(self, found: Statistics, doubts: Sequence[Value]) -> Finding:
        """Of the first that is believed."""
        names = "place", "below", "peak", "above", "floor"
        rows = [
            [doubt, *(found[f"{name}_{n}"] for name in names), as_value(shift)]
            for n, (doubt, shift) in enumerate(zip(doubts, self.shifts, strict=True))
        ]
        chosen = rows[-1]
        for row in rows[-2::-1]:
            chosen = [
                op.select(row[0] < 0, mine, its) for mine, its in zip(row, chosen, strict=True)
            ]
        doubt, place, below, peak, above, floor, shift_wanted = chosen
        tilt, bend = above - below, 2 * peak - above - below
        size = op.proper_fraction(op.fold(tilt), op.maximum(bend, 0), PARABOLA_BITS)
        offset = (place << FRACTION_BITS) + op.with_sign_of(tilt, op.lookup(self.fractions, size))
        scaled = [offset, op.proper_fraction(self.uncertainty.of(floor), peak, SHARE_BITS)]
        for doubling in range(max(self.shifts)):
            scaled = [op.select(shift_wanted > doubling, 2 * each, each) for each in scaled]
        return Finding(doubt, *scaled)


class ToneReader(Frozen):
    """The middle of FSK's two clusters of phase advance. It gives these statistics:

    counted     the samples in both clusters
    fewer       those in the smaller one
    gap         between the clusters' mean advances
    imbalance   how much further from the tuning one is than the other
    dispersion  the variance of the advances' sizes. For two steady tones it is only the noise
    """

    gain: Scaling
    """From their difference to the result's unit."""
    uncertainty: int

    @stage(TONES_STAGE)
    def statistics(self, sums: Statistics) -> dict[str, Value]:
        counts = [sums[f"{side}_count"] for side in ("lower", "upper")]
        lower, upper = (
            op.proper_fraction(sums[f"{side}_sum"], count << ANGLE_BITS - 1, ADVANCE_BITS)
            for side, count in zip(("lower", "upper"), counts, strict=True)
        )
        # The lower advances were folded, which took one off each.
        difference, counted = (
            upper - lower - (1 << ADVANCE_BITS - ANGLE_BITS + 1),
            sum(counts[1:], counts[0]),
        )
        found = {"counted": counted, "fewer": op.minimum(*counts), "gap": upper + lower}
        if "advance_squares" in sums:
            # The sum of the squares, less each cluster's sum times its mean, in half turns.
            of_means = (
                op.times_fraction(sums[f"{side}_sum"], mean, ADVANCE_BITS)
                for side, mean in (("lower", lower), ("upper", upper))
            )
            left = op.maximum(sums["advance_squares"] - sum(of_means), 0)
            found["dispersion"] = op.proper_fraction(left, counted, ANGLE_BITS - 1 + VARIANCE_BITS)
        return found | {"imbalance": op.fold(difference), "midpoint": self.gain.of(difference)}

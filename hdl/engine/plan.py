"""The fewest lanes and loops that finish a frame in the time that there is."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import Kernel
from ...model.tone.fit.sine import MIXER_BITS
from ..frames.buffer import READ_CLOCKS
from ..pipeline.schedule import Fabric
from .cut import Frames
from .lowering import HEAD, RESULT, Lowering, Pass
from .scheduling import DoesNotFit, Machine, Timetable
from .tasks import Call, Task, Word, needed
from .units import Timing, Unit, timing_of, unit_of

# A weight then fills an 18-bit multiplier, or takes five rows of multiplexers.
DSP_DIGIT_BITS, LOGIC_DIGIT_BITS = 16, 3
# With more, the register files would outgrow the logic that the lanes replace.
MAX_LANES = 8
# A round grows by this factor until its tasks fit.
GROWTH = 1.1
# No timetable is found for a lane or a file that would be busier than this.
MAX_LOAD = 0.9
# A round need not have more clocks than this for each step, nor so many machines be tried.
AMPLE, MAX_TRIED = 2, 16
# The control store has a row for each clock of a round.
MAX_ROUND = 1 << 15


@dataclass(frozen=True)
class LanePlan:
    kernel: Kernel
    frames: Frames
    fabric: Fabric
    digit_bits: int
    lowering: Lowering
    read: set[Word]
    units: dict[Hashable, tuple[Unit, Timing]]
    timetable: Timetable

    @property
    def word_bits(self) -> int:
        return max(signed_bits(*word.span) for word in self.read)

    @property
    def rounds(self) -> int:
        """That a frame takes."""
        result = self.lowering.result
        return (self.timetable.placed[result][1] + len(result.reads)) // self.timetable.interval + 1


def plan_lanes(kernel: Kernel, frames: Frames, fabric: Fabric, clocks: float) -> LanePlan | None:
    """A plan whose rounds take no more than `clocks`, if there is one.

    A loop is larger than a lane, so the passes share one wherever they have the time. A lone lane
    with time to spare also does the CORDIC's work.
    """
    digit_bits = DSP_DIGIT_BITS if fabric.dsp else LOGIC_DIGIT_BITS
    may_share = 1 < kernel.graph().passes <= clocks / kernel.frame
    for shares_loop, has_cordic in itertools.product((True, False)[not may_share :], (False, True)):
        lowering = Lowering(kernel, digit_bits, shares_loop, has_cordic)
        tasks, read = needed([lowering.head, lowering.result])
        lanes = MAX_LANES if has_cordic else 1
        if sum(len(task.reads) for task in tasks) > MAX_LOAD * lanes * clocks:
            continue
        calls: dict[Hashable, list[Call]] = defaultdict(list)
        for task in tasks:
            if isinstance(task, Call) and task.unit != RESULT:
                task.outputs = {name: w for name, w in task.outputs.items() if w in read}
                calls[task.unit].append(task)
        units = {
            name: unit_of(some, read, lowering, kernel, frames) for name, some in calls.items()
        }
        # One loop has DSP blocks to spare for its mixers.
        own = (
            fabric._replace(min_dsp_bits=MIXER_BITS)
            if shares_loop and not fabric.is_ice40
            else fabric
        )
        timed = {name: (u, timing_of(u, frames, own, READ_CLOCKS)) for name, u in units.items()}
        loops = (u.interval * len(calls[n]) for n, u in units.items() if isinstance(n, Pass))
        every = range(max([units[HEAD].interval, *loops]), int(min(clocks, MAX_ROUND)) + 1)
        # Results are evenly spaced only if the input waits for the rounds, or keeps step with them.
        lengths = [n for n in every if n * kernel.frames >= frames.period or not frames.period % n]
        if lengths and (timetable := _timetable(tasks, timed, lengths, lanes)):
            return LanePlan(kernel, frames, own, digit_bits, lowering, read, timed, timetable)
    return None


def _timetable(
    tasks: list[Task | Call],
    units: dict[Hashable, tuple[Unit, Timing]],
    lengths: list[int],
    lanes: int,
) -> Timetable | None:
    """On the smallest machine that the longest round suits, in about the shortest round."""
    steps = sum(len(task.reads) for task in tasks)
    products = sum(len(task.reads) for task in tasks if isinstance(task, Task) and task.multiplies)
    writes = sum(len(task.outputs) if isinstance(task, Call) else 1 for task in tasks)
    offered = {name: (unit.interval, timing) for name, (unit, timing) in units.items()}
    offered[RESULT] = 1, Timing({}, 0)

    def is_roomy(size: Machine, length: int) -> bool:
        loads = zip((steps, products, writes), size, strict=True)
        return all(work < MAX_LOAD * count * length for work, count in loads)

    def fitted(size: Machine, length: int) -> Timetable | None:
        with suppress(DoesNotFit):
            return Timetable(tasks, offered, length, size) if is_roomy(size, length) else None
        return None

    lengths = lengths[: bisect.bisect(lengths, AMPLE * steps) + 1]
    every = map(Machine._make, itertools.product(range(1, lanes + 1), repeat=3))
    sizes = [size for size in every if size.lanes == max(size) and is_roomy(size, lengths[-1])]
    sizes.sort(key=lambda one: one.lanes * (2 + one.files) + 3 * one.multipliers)
    for size in sizes[:MAX_TRIED]:
        if longest := fitted(size, lengths[-1]):
            shortest = 0.0
            for length in lengths[:-1]:
                if length >= shortest:
                    if timetable := fitted(size, length):
                        return timetable
                    shortest = GROWTH * length
            return longest
    return None

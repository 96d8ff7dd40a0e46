"""Modulo scheduling: a time for each task, such that frames one round apart never collide."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .tasks import Call, Task, Word
from .units import Timing

SUM_CLOCKS = 5
"""From a step's operand to the accumulator."""
FILE_CLOCKS = 5
"""From a value that is to be written, to that word as an operand."""
FIRST_TIME = 4
"""The control store has been read by then."""
# A unit that would be busier than this gets a copy.
MAX_UNIT_LOAD = 0.8
MAX_ATTEMPTS = 8


class DoesNotFit(Exception):
    """Some task found no room in a round of this length."""


class Machine(NamedTuple):
    lanes: int
    multipliers: int
    """So many of the lanes have one. The others only add."""
    files: int


@dataclass(eq=False)
class Copy:
    """Of a unit. It listens to one lane, and writes to one file."""

    unit: Hashable
    file: int
    lane: int | None = None
    times: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Write:
    time: int
    file: int
    source: Hashable
    """A lane's number, or a copy of a unit and the name of its output."""


class Timetable:
    """Times count from the start of a frame's first round, and a round has `interval` clocks.

    Each task takes the earliest clocks in which a lane is free, in every round. Lanes and units
    write to `files`, each of which takes one word a clock, and every lane can read any file.
    """

    def __init__(
        self,
        tasks: Sequence[Task | Call],
        units: Mapping[Hashable, tuple[int, Timing]],
        interval: int,
        size: Machine,
    ) -> None:
        """`tasks` are in an order that they could run in. Each unit has its own interval."""
        self.interval, self._units = interval, units
        self.lanes, self.multipliers, self.files = size
        self._not_before: dict[Task | Call, int] = {}
        for _ in range(MAX_ATTEMPTS):
            self._start_afresh(tasks)
            self._place_all(tasks)
            # A task may have read a word of the round before sooner than that was written.
            late = {
                t: self._earliest(t) for t, (_, at) in self.placed.items() if self._earliest(t) > at
            }
            if not late:
                return
            self._not_before |= late
        raise DoesNotFit

    def _start_afresh(self, tasks: Sequence[Task | Call]) -> None:
        interval = self.interval
        self.placed: dict[Task | Call, tuple[int, int]] = {}
        """Each one's lane, and the time of its first operand."""
        self.writes: dict[Word, Write] = {}
        self._busy: dict[Hashable, int] = defaultdict(int)
        """A bit for each clock of a round."""
        self.copies: list[Copy] = []
        for unit, (clocks, _) in self._units.items():
            calls = sum(isinstance(task, Call) and task.unit == unit for task in tasks)
            if clocks > interval:
                raise DoesNotFit
            each = (
                max(int(MAX_UNIT_LOAD * interval / clocks), 1)
                if calls * clocks > interval
                else calls
            )
            for _ in range(-(-calls // each)):
                self.copies.append(Copy(unit, ~len(self.copies) % self.files))

    def _place_all(self, tasks: Sequence[Task | Call]) -> None:
        """Whichever could start soonest goes next, which leaves few gaps."""
        number = {task: n for n, task in enumerate(tasks)}
        waits, followers = dict[int, int](), defaultdict(list)
        for n, task in enumerate(tasks):
            makers = {number[word.source.task] for word in task.reads if word and word.source.task}
            for maker in (earlier := [maker for maker in makers if maker < n]):
                followers[maker].append(n)
            waits[n] = len(earlier)
        queue = sorted((self._earliest(tasks[n]), n) for n, count in waits.items() if not count)
        while queue:
            _, n = heapq.heappop(queue)
            self._place(tasks[n])
            for follower in followers[n]:
                waits[follower] -= 1
                if not waits[follower]:
                    heapq.heappush(queue, (self._earliest(tasks[follower]), follower))

    def _earliest(self, task: Task | Call) -> int:
        ready = (
            self.writes[word.source].time + FILE_CLOCKS - self.interval * bool(word.later) - n
            for n, word in enumerate(task.reads)
            if word and word.source in self.writes
        )
        return max([self._not_before.get(task, FIRST_TIME), *ready])

    def _is_free(self, resource: Hashable, time: int, clocks: int = 1) -> bool:
        return not self._busy[resource] & self._clocks(time, clocks)

    def _take(self, resource: Hashable, time: int, clocks: int = 1) -> None:
        self._busy[resource] |= self._clocks(time, clocks)

    def _clocks(self, time: int, count: int) -> int:
        run = (1 << count) - 1 << time % self.interval
        return (run | run >> self.interval) & (1 << self.interval) - 1

    def _place(self, task: Task | Call) -> None:
        earliest, length = self._earliest(task), len(task.reads)
        multiplies = isinstance(task, Task) and task.multiplies
        for time in range(earliest, earliest + self.interval * (length <= self.interval)):
            for lane in reversed(range(self.multipliers if multiplies else self.lanes)):
                if self._is_free(("lane", lane), time, length) and (
                    self._finishes(task, lane, time + length - 1 + SUM_CLOCKS)
                    if isinstance(task, Task)
                    else self._calls(task, lane, time)
                ):
                    self._take(("lane", lane), time, length)
                    self.placed[task] = lane, time
                    return
        raise DoesNotFit

    def _finishes(self, task: Task, lane: int, time: int) -> bool:
        file = lane % self.files
        if is_free := self._is_free(("file", file), time):
            self._take(("file", file), time)
            self.writes[task.word] = Write(time, file, lane)
        return is_free

    def _calls(self, call: Call, lane: int, time: int) -> bool:
        clocks, timing = self._units[call.unit]
        for copy in self.copies:
            if copy.unit != call.unit or copy.lane not in (None, lane):
                continue
            if not self._is_free(copy, time, clocks):
                continue
            file, writes = ("file", copy.file), dict[Word, Write]()
            for name, window in sorted(timing.windows.items(), key=lambda item: item[1].stop):
                taken = {write.time % self.interval for write in writes.values()}
                times = (time + t for t in window if (time + t) % self.interval not in taken)
                if name in call.outputs:
                    if (free := next((t for t in times if self._is_free(file, t)), None)) is None:
                        return False
                    writes[call.outputs[name]] = Write(free, copy.file, (copy, name))
            for write in writes.values():
                self._take(file, write.time)
            self._take(copy, time, clocks)
            self.writes |= writes
            copy.lane = lane
            copy.times.append(time)
            return True
        return False

"""Results that share their frames: each frame is worked on once, and what it shows is kept."""

from collections.abc import Mapping

from ...model.arrays import Ints
from ...model.fixed.kernel import Kernel
from ...model.fixed.numpy_backend import evaluate
from ...model.fixed.spans import union
from ...model.fixed.stages import stage
from ...model.fixed.values import Constant, Rate, Value
from .assembler import Assembler
from .backend import FrameSource, KernelWriter
from .cells import Cell
from .steps import Program


class HistoryWriter(KernelWriter):
    """Each channel has a ring with a row for each of its last frames.

    A row holds those of a frame's own values that the rest of the kernel needs. Each frame comes
    behind a header, which is its channel, less 2**channel_bits unless it ends a result. When it
    does, the rest of the kernel goes over the ring. After reset, every row is that of silence.
    """

    def __init__(self, p: Assembler, kernel: Kernel, source: FrameSource, channels: int) -> None:
        super().__init__(p, kernel, source)
        self._channels, self._own = channels, self._graph.within_one_frame()
        users = self._graph.users
        self._kept = [
            value
            for value in self._own
            if not isinstance(value, Constant) and any(u not in self._own for u in users[value])
        ]
        self._ring_words = kernel.frames * len(self._kept)
        span = union(*(value.span for value in self._kept))
        self._row = p.variable(*span, len(self._kept))
        self._rings = p.variable(*span, channels * self._ring_words)
        self._place = p.variable(self._rings.address, self._rings.array.stop)
        self._end = p.variable(*self._place.span)

    @stage("history of frames")
    def shared_program(self, rails: int, fresh_frames: int, silence: Mapping[str, Ints]) -> Program:
        """`silence` is the kernel's inputs for a result of zeros."""
        p, channels, whole = self._p, self._channels, 1 << (self._channels - 1).bit_length()
        ends = p.table([self._rings.address + (n + 1) * self._ring_words for n in range(channels)])
        oldest = p.variable(*self._place.span, channels)
        self._fill(silence, oldest)
        p.begin_each_result()
        header, channel = p.variable(-whole, channels - 1), p.variable(-whole, 2 * whole)
        with p.repeat_while_negative(fresh_frames):
            for _ in range(rails):
                p.take(header)
            self._new_frame()
            for number, value in enumerate(self._kept):
                self._load(value).store(self._row[number])
            p.load(header).store(channel).fold().load(header).add(whole).store_if_folded(channel)
            number_of = channel.known_within(0, channels - 1)
            p.load(ends.via(p.load(number_of).add(ends.address).keep())).store(self._end)
            slot = oldest.via(p.load(number_of).add(oldest.address).keep())
            p.load(slot).store(self._place)
            self._copy_row(to_ring=True)
            p.load(self._place).store(slot).load(header)
        self._cells = {
            value: self._row[n].known_within(*value.span) for n, value in enumerate(self._kept)
        }
        self._over_the_frames(lambda: self._copy_row(to_ring=False))
        return self._finish()

    @stage("after reset")
    def _fill(self, silence: Mapping[str, Ints], oldest: Cell) -> None:
        p = self._p
        for number, found in enumerate(evaluate(self._kernel, self._kept, silence)):
            p.load(int(found.flat[0])).store(self._row[number])
        for number in range(self._channels):
            p.load(self._rings.address + number * self._ring_words).store(oldest[number])
        p.load(self._rings.address).store(self._place)
        p.load(self._rings.array.stop).store(self._end)
        with p.repeat(self._channels * self._kernel.frames):
            self._copy_row(to_ring=True)

    @stage("history of frames")
    def _copy_row(self, to_ring: bool) -> None:
        """It then moves on to the next row, round the ring."""
        p, count = self._p, len(self._kept)
        with p.repeat(count) as counter:
            in_row = self._row.via(p.load(counter).add(self._row.address + count).keep())
            source, target = (in_row, self._rings.via(self._place))[:: 1 if to_ring else -1]
            p.load(source).store(target)
            p.load(self._place).add(1).store_known(self._place)
        p.load(self._end).subtract(self._place).subtract(1).fold()
        p.load(self._end).subtract(self._ring_words).known_within(*self._place.span)
        p.store_if_folded(self._place)

    def _target(self, total: Value) -> Value:
        return total

    def _needs_it_kept(self, user: Value | None, scope: tuple[Rate, int]) -> bool:
        return user not in self._own and super()._needs_it_kept(user, scope)

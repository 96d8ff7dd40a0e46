"""The guard's steps: totals over a result's frames, and the flags that follow from them."""

from ....model.core.flags import Flag
from ....model.fixed.limits import ProportionalLimit
from ....model.tone.guard import Guard
from ...sequencer import Assembler, Cell
from ...sequencer.routines import Total, weighted_sum
from .combiner import CombinerRoutine
from .routine import FrameEstimate, Routine


class GuardRoutine:
    def __init__(self, p: Assembler, guard: Guard, frame: int, frames: int) -> None:
        self._p, self._guard, self._frame = p, guard, frame
        self._swing, self._excess = Total(p, frame * frames), Total(p, frame * frames)
        count = (frames > 1) * (2 if guard.max_detuning else 1)
        self._totals = [Total(p, frames) for _ in range(count)]

    def watch_samples(self, estimator: Routine) -> None:
        p, meter, mean = self._p, self._guard.meter, None
        if meter.mean_factor:
            total = Total(p, self._frame)
            for sample in estimator.samples():
                p.load(sample)
                total.add()
            mean = weighted_sum(p, [(meter.mean_factor, total.cell)], meter.mean_shift).keep()
        for sample in estimator.samples():
            (p.load(sample).subtract(mean) if mean else p.load(sample)).magnitude()
            p.halve(meter.size_shift)
            self._swing.add()
            p.load(sample).magnitude().subtract(meter.clip_level).rectify()
            self._excess.add()

    def add_frame(self, estimate: FrameEstimate) -> None:
        self._levels = [estimate.amplitude, *([estimate.detuning] if estimate.detuning else [])]
        for index, total in enumerate(self._totals):
            self._p.load(self._levels[index])
            total.add()
            self._levels[index] = total.cell

    def raise_flags(self, combiner: CombinerRoutine, result: Cell) -> None:
        p, guard, amplitude = self._p, self._guard, self._levels[0]
        p.load(amplitude).subtract(guard.min_amplitude).flag_if_negative(Flag.NO_SIGNAL)
        if guard.max_amplitude is not None:
            self._flag_above(p.load(amplitude), guard.max_amplitude, Flag.NO_SIGNAL)
        self._flag_beyond(self._swing.cell, guard.max_deviation, Flag.NO_SIGNAL)
        if guard.max_spread is not None:
            self._flag_above(combiner.spread(), guard.max_spread, Flag.NO_SIGNAL)
        if guard.max_curvature is not None:
            self._flag_above(combiner.curvature().magnitude(), guard.max_curvature, Flag.NO_SIGNAL)
        if guard.max_detuning is not None:
            self._flag_beyond(self._levels[1], guard.max_detuning, Flag.OUT_OF_BAND)
        p.load(result).subtract(guard.band[0]).flag_if_negative(Flag.OUT_OF_BAND)
        self._flag_above(p.load(result), guard.band[1], Flag.OUT_OF_BAND)
        self._flag_above(p.load(self._excess.cell), guard.max_excess, Flag.CLIPPED)

    @staticmethod
    def _flag_above(value: Assembler, most: int, flag: Flag) -> None:
        if value.span[1] > most:
            value.complement().add(most + 1).flag_if_negative(flag)

    def _flag_beyond(self, value: Cell, share: ProportionalLimit, flag: Flag) -> None:
        limit = weighted_sum(self._p, [(share.factor, self._levels[0])], share.shift)
        (limit.add(share.allowance) if share.allowance else limit).subtract(value).flag_if_negative(
            flag
        )

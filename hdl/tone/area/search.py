"""Frames that are kept whole for a fit, with a copy for the transform to overwrite."""

from collections.abc import Iterator

from ....model.fixed.scaling import Scaling
from ....model.fixed.spans import Span, sum_span
from ....model.tone.fft.estimator import Fft
from ....model.tone.phase.estimator import Phase
from ...sequencer import Assembler, Cell
from ...sequencer.backend import FrameSource
from ...sequencer.routines import at_least, at_most, weighted_sum
from .fft import FftRoutine


class StoredFrameRoutine(FrameSource):
    """`Phase.measure`, or `Fft.measure` ahead of a guard's fit."""

    def __init__(self, p: Assembler, span: Span, estimator: Phase | Fft) -> None:
        self._p, self._estimator, self._span = p, estimator, span
        self._fft = estimator.search if isinstance(estimator, Phase) else estimator
        self._search = FftRoutine(p, self._fft) if self._fft else None
        self.stored = self._array = p.variable(*span, estimator.frame)

    def take_frame(self) -> None:
        for sample in self.samples():
            self._p.take(sample)

    def samples(self) -> Iterator[Cell]:
        with self._p.repeat(self._estimator.frame) as counter:
            yield self._sample(counter, self._estimator.frame)

    def _sample(self, counter: Cell, offset: int) -> Cell:
        return self._array.via(self._p.load(counter).add(self._array.address + offset).keep())

    def measure(self) -> dict[str, Cell]:
        if self._fft is None or self._search is None:
            return {}
        p, estimator, size = self._p, self._estimator, self._fft.frame
        if isinstance(estimator, Phase) and estimator.is_padded:
            mean, count = (
                self._mean(estimator.fit.mean_gain, self._fft.sample_limit),
                estimator.frame,
            )
            for slot in self._search.samples():
                p.load(mean).store(slot)
            padding = estimator.padding
        else:
            count, padding = size, 0
        with p.repeat(count) as counter:
            place = p.load(counter).add(count + padding).keep()
            p.load(self._sample(counter, count)).store(self._search.slot(place))
        return self._search.measure()

    def _mean(self, gain: Scaling, limit: int) -> Cell:
        p = self._p
        total = p.variable(*sum_span([(self._estimator.frame, self._span)]))
        p.load(0).store(total)
        for sample in self.samples():
            p.load(sample).add(total).store_known(total)
        return at_most(
            at_least(weighted_sum(p, [(gain.factor, total)], gain.shift), -limit), limit
        ).keep()

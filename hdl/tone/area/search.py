"""Frames that are kept whole for a fit, with a copy for the transform to overwrite."""

from collections.abc import Iterator

from ....model.blocks.cic import CicDecimator
from ....model.fixed.spans import sum_span
from ....model.fixed.stages import stage
from ....model.tone.fft.estimator import Fft
from ....model.tone.fit.sine import SineFit
from ....model.tone.phase.estimator import Phase
from ...sequencer import Assembler, Cell
from ...sequencer.backend import FrameSource
from ...sequencer.cells import Operand
from ...sequencer.routines import at_least, at_most, weighted_sum
from .fft import FftRoutine


class StoredFrame(FrameSource):
    """The samples alone, in an array for each rail."""

    def __init__(self, p: Assembler, decimator: CicDecimator, frame: int) -> None:
        self._p, self._frame = p, frame
        self.stored = [p.variable(*decimator.span, frame) for _ in range(1 + decimator.is_complex)]

    def take_frame(self) -> None:
        for rails in self.samples():
            for rail in rails:
                self._p.take(rail)

    def arrivals(self) -> list[Cell]:
        return [rail[n] for n in range(self._frame) for rail in self.stored]

    def samples(self) -> Iterator[list[Cell]]:
        with self._p.repeat(self._frame) as counter:
            yield self._sample(counter, self._frame)

    def _sample(self, counter: Cell, offset: int) -> list[Cell]:
        p = self._p
        return [rail.via(p.load(counter).add(rail.address + offset).keep()) for rail in self.stored]

    def measure(self) -> dict[str, Cell]:
        return {}


class SearchedFrame(StoredFrame):
    """`Phase.measure`, or `Fft.measure` ahead of a guard's fit."""

    def __init__(
        self, p: Assembler, decimator: CicDecimator, estimator: Phase | Fft, fft: Fft
    ) -> None:
        self._estimator, self._fft, self._search = estimator, fft, FftRoutine(p, fft)
        super().__init__(p, decimator, estimator.frame)

    @stage("copy for the FFT")
    def measure(self) -> dict[str, Cell]:
        p, estimator, count, padding = self._p, self._estimator, self._fft.frame, 0
        if isinstance(estimator, Phase) and estimator.is_padded:
            means, count, padding = self._means(estimator.fit), estimator.frame, estimator.padding
            for slots in self._search.samples():
                for mean, slot in zip(means, slots, strict=True):
                    p.load(mean).store(slot)
        with p.repeat(count) as counter:
            slots = self._search.slot(p.load(counter).add(count + padding).keep())
            for sample, slot in zip(self._sample(counter, count), slots, strict=True):
                p.load(sample).store(slot)
        return self._search.measure()

    @stage("copy for the FFT")
    def _means(self, fit: SineFit) -> list[Operand]:
        p, gain, limit = self._p, fit.mean_gain, self._fft.sample_limit
        if not fit.fits_dc:
            return [0] * len(self.stored)
        totals = [p.variable(*sum_span([(self._frame, rail.span)])) for rail in self.stored]
        for total in totals:
            p.load(0).store(total)
        for rails in self.samples():
            for sample, total in zip(rails, totals, strict=True):
                p.load(sample).add(total).store_known(total)
        means = (weighted_sum(p, [(gain.factor, total)], gain.shift) for total in totals)
        return [at_most(at_least(mean, -limit), limit).keep() for mean in means]

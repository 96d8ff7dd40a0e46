"""What tone cores share: a decimator, and the window of its samples that each result has."""

import abc
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Ints
from ...blocks.cic import CicDecimator
from ...core.design import Design, Observation


class WindowedDesign(Design):
    """A result is made of `frames` frames of `frame` decimated samples, the last that have come."""

    decimator: CicDecimator
    lead_in: int
    """Samples dropped before each result's first frame, so that a packet stands alone."""
    hop: int | None = None
    """From one result to the next, where windows overlap. Samples before reset count as zeros."""

    @property
    @abc.abstractmethod
    def frame(self) -> int: ...

    @property
    @abc.abstractmethod
    def frames(self) -> int: ...

    @property
    @abc.abstractmethod
    def twice_instant(self) -> int:
        """Twice the index of the sample that one frame's estimate is for."""

    @property
    def extra_words(self) -> int:
        """That follow each frame's samples in hardware."""
        return 0

    @property
    def window_length(self) -> int:
        """In decimated samples."""
        return self.lead_in + self.frame * self.frames

    @property
    def samples_per_result(self) -> int:
        return (self.hop or self.window_length) * self.decimator.ratio

    @property
    def window(self) -> Observation:
        decimator = self.decimator
        used = self.frame * self.frames - decimator.skipped
        length = used * decimator.ratio + (decimator.order - 1) * (decimator.ratio - 1)
        off_centre = (self.twice_instant - (self.frame - 1)) * decimator.ratio
        return Observation(length, (length - 1 - off_centre) / 2)

    def without_overlap(self) -> Self:
        if self.hop is None:
            return self
        return self.changed(hop=None, lead_in=self.decimator.history, settling_results=0)

    def behind_its_decimator(self) -> Self:
        """What is left to do with each whole window of decimated samples."""
        cic = self.decimator
        passing = CicDecimator(input_span=cic.span, is_complex=cic.is_complex)
        return self.changed(decimator=passing, hop=None, settling_results=0)

    def framed(self, inputs: Ints) -> Ints:
        """A row for each frame of each result."""
        samples, length, shape = self.decimator.apply(inputs), self.window_length, self.input.shape
        if self.hop:
            padded = np.concatenate([np.zeros((length - self.hop, *shape), np.int64), samples])
            samples = np.moveaxis(sliding_window_view(padded, length, axis=0)[:: self.hop], -1, 1)
        return samples.reshape(-1, length, *shape)[:, self.lead_in :].reshape(
            -1, self.frame, *shape
        )

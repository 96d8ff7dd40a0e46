"""What a method's part of the program provides."""

import abc
from collections.abc import Iterator
from typing import NamedTuple

from ...sequencer import Cell


class FrameEstimate(NamedTuple):
    """Where the model's `FrameEstimate` is in memory."""

    frequency: Cell
    amplitude: Cell
    phase: Cell | None = None
    detuning: Cell | None = None


class Routine(abc.ABC):
    """Made from an assembler, the decimator and the estimator, while memory is still empty."""

    @abc.abstractmethod
    def take_frame(self) -> None: ...

    @abc.abstractmethod
    def samples(self) -> Iterator[Cell]:
        """Steps written for each cell that this yields run once for each sample of the frame."""

    @abc.abstractmethod
    def estimate(self) -> FrameEstimate:
        """Estimate. The samples may be overwritten."""

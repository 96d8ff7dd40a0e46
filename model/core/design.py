"""A whole core as frozen data, and its golden model."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..fixed.frozen import Frozen
from ..spec import Signal
from .flags import Flag

WORD_BITS = 32


class Results(NamedTuple):
    words: Ints
    """`m_axis_tdata`, signed."""
    flags: Ints
    """`m_axis_tuser`."""

    def hertz(self, sample_rate: float) -> Floats:
        return self.words * (sample_rate / 2**WORD_BITS)


class Design(Frozen, abc.ABC):
    """Inputs have one transfer a row: a number, or I and Q."""

    settling_results: int

    @property
    @abc.abstractmethod
    def method(self) -> str: ...

    @property
    @abc.abstractmethod
    def samples_per_result(self) -> int: ...

    @property
    @abc.abstractmethod
    def centre(self) -> float:
        """The middle of the inputs that a result covers, counted from its first transfer."""

    @property
    def effort(self) -> int:
        """Roughly, the golden model's time for a sample, over the usual."""
        return 1

    @abc.abstractmethod
    def gross_error(self, signal: Signal, snr_db: float) -> float:
        """In cycles per sample. A result that is further off must be flagged."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The core in a few words, for tables."""

    @abc.abstractmethod
    def results(self, inputs: Ints) -> Results:
        """What the core gives for these inputs after reset. A partial result gives nothing."""

    def packet_results(self, packets: Sequence[Ints]) -> Results:
        """One result for each packet, from its first samples. A short one is padded with zeros."""
        length = self.samples_per_result
        zeros = np.zeros((length, *packets[0].shape[1:]), np.int64)
        fitted = [part for packet in packets for part in (packet[:length], zeros[len(packet) :])]
        words, flags = self.results(np.concatenate(fitted))
        short = np.array([len(packet) < length for packet in packets])
        return Results(words, flags | short * Flag.NO_SIGNAL.value)


class Replay:
    """`Design.results` for a long input that arrives in pieces."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._pieces: list[Ints] = []
        self._waiting = 0
        self._repeated = 0

    def feed(self, inputs: Ints) -> Results:
        length = self._design.samples_per_result
        self._pieces.append(inputs)
        self._waiting += len(inputs)
        if self._waiting < length * (self._repeated + 1):
            return Results(*np.zeros((2, 0), np.int64))
        inputs = np.concatenate(self._pieces)
        words, flags = self._design.results(inputs)
        fresh = Results(words[self._repeated :], flags[self._repeated :])
        # The decimator's memory is no longer than its settling, so going over that much again
        # restores it.
        self._repeated = self._design.settling_results
        self._pieces = [inputs[(len(words) - self._repeated) * length :]]
        self._waiting = len(self._pieces[0])
        return fresh

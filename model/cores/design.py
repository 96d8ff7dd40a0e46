"""A whole core as frozen data, and its golden model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import SerializeAsAny, field_validator

from ..arrays import Floats, Ints
from .combiner import Combiner
from .front import Front
from .guard import Flag, Guard
from .methods import METHODS
from .parts import Estimator, Frozen, Linear

WORD_BITS = 32


class Results(NamedTuple):
    words: Ints
    """`m_axis_tdata`, signed."""
    flags: Ints
    """`m_axis_tuser`."""

    def hertz(self, sample_rate: float) -> Floats:
        return self.words * (sample_rate / 2**WORD_BITS)


class Design(Frozen):
    front: Front
    estimator: SerializeAsAny[Estimator]
    combiner: Combiner
    guard: Guard
    lead_in: int
    """Samples dropped before each result's first frame, so that a packet stands alone."""
    settling_results: int

    @field_validator("estimator", mode="before")
    @classmethod
    def _of_its_method(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("method") in METHODS:
            return METHODS[value["method"]].estimator.model_validate(value)
        if not isinstance(value, Estimator):
            raise ValueError("unknown method")
        return value

    @property
    def samples_per_result(self) -> int:
        return (self.lead_in + self.estimator.frame * self.combiner.frames) * self.front.ratio

    @property
    def stream_layer(self) -> Linear | None:
        return self.estimator.on_samples if self.front.on_stream else None

    @property
    def extra_words(self) -> int:
        """The stream layer's sums, which in hardware follow each frame's samples."""
        return len(self.stream_layer.weights) if self.stream_layer else 0

    @property
    def centre(self) -> float:
        """The middle of the inputs that a result covers, counted from its first transfer."""
        front = self.front
        unused = (self.lead_in + front.skipped) * front.ratio
        return (self.samples_per_result - 1 + unused - (front.order - 1) * (front.ratio - 1)) / 2

    def summary(self) -> str:
        parts = [self.estimator.summary()]
        if self.front.decimation > 1:
            parts.append(f"decimated by {self.front.decimation}")
        if self.combiner.frames > 1:
            way = "by phase" if self.combiner.unwrapping else "averaged"
            parts.append(f"{self.combiner.frames} frames {way}")
        return ", ".join(parts)

    def results(self, inputs: Ints) -> Results:
        """What the core gives for these inputs after reset. A partial result gives nothing."""
        length = self.samples_per_result
        samples = self.front.apply(inputs[: len(inputs) // length * length])
        frames = samples.reshape(-1, length // self.front.ratio)[:, self.lead_in :]
        frames = frames.reshape(-1, self.estimator.frame)
        look = self.estimator.look(frames)
        terms = self.combiner.terms(look)
        result = self.combiner.combine(terms)
        readings = self.guard.meter.read(frames, look, self.combiner.frames)
        flags = self.guard.flags(readings, self.combiner, terms, result)
        flags[: self.settling_results] |= Flag.SETTLING
        return Results(result << (WORD_BITS - self.combiner.result_bits), flags)

    def packet_results(self, packets: Sequence[Ints]) -> Results:
        """One result for each packet, from its first samples. A short one is padded with zeros."""
        length = self.samples_per_result
        whole = [np.pad(packet[:length], (0, max(length - len(packet), 0))) for packet in packets]
        words, flags = self.results(np.concatenate(whole))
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
            return Results(inputs[:0], inputs[:0])
        inputs = np.concatenate(self._pieces)
        words, flags = self._design.results(inputs)
        fresh = Results(words[self._repeated :], flags[self._repeated :])
        # The decimator's memory is no longer than its settling, so going over that much again
        # restores it.
        self._repeated = self._design.settling_results
        self._pieces = [inputs[(len(words) - self._repeated) * length :]]
        self._waiting = len(self._pieces[0])
        return fresh

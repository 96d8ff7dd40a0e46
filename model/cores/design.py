"""A whole core as frozen data, and its golden model."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import SerializeAsAny, field_validator

from ..arrays import Floats, Ints
from .methods import METHODS
from .parts import Estimator, Frozen

WORD_BITS = 32


class Results(NamedTuple):
    words: Ints
    """`m_axis_tdata`, signed."""
    flags: Ints
    """`m_axis_tuser`."""

    def hertz(self, sample_rate: float) -> Floats:
        return self.words * (sample_rate / 2**WORD_BITS)


class Design(Frozen):
    estimator: SerializeAsAny[Estimator]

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
        return self.estimator.frame

    def results(self, samples: Ints) -> Results:
        """What the core gives for these samples after reset. A partial result gives nothing."""
        count = len(samples) // self.samples_per_result
        frames = samples[: count * self.samples_per_result].reshape(count, self.estimator.frame)
        words = self.estimator.estimate(frames) << (WORD_BITS - self.estimator.result_bits)
        return Results(words, np.zeros_like(words))


class Replay:
    """`Design.results` for a long input that arrives in pieces."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._waiting = np.zeros(0, np.int64)

    def feed(self, samples: Ints) -> Results:
        samples = np.concatenate([self._waiting, samples])
        results = self._design.results(samples)
        self._waiting = samples[len(results.words) * self._design.samples_per_result :]
        return results

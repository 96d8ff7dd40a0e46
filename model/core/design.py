"""A whole core as frozen data, and its golden model."""

import abc
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ..arrays import Floats, Ints
from ..checks.check import Check
from ..checks.flags import FLAGS_FIELD, Flag
from ..fixed.frozen import Frozen
from ..fixed.kernel import WORD_BITS, Kernel
from ..fixed.numpy_backend import kernel_results
from ..fixed.recording import RecordedKernel
from ..fixed.values import Value, as_value
from ..spec import Signal
from .interface import InputLayout, Interface, ResultField

RESULT_KERNELS = "result", "rolled result"


class Results(NamedTuple):
    words: Ints
    """`m_axis_tdata`: a row for each result, and a signed word for each field."""
    flags: Ints
    """`m_axis_tuser`."""

    def hertz(self, sample_rate: float) -> Floats:
        return self.words[:, 0] * (sample_rate / 2**WORD_BITS)


class Observation(NamedTuple):
    """The input that a result's own frames cover, in transfers."""

    length: int
    delay: float
    """From the instant that the estimate is for, to the last transfer."""


class Design(Frozen, abc.ABC):
    """Every weight, table and threshold of a core.

    Its arithmetic has two parts. `measure` is written by hand for each engine, and works on
    samples. `kernel` is written once, and makes results of what that gives.
    Inputs have one transfer a row: a number, or I and Q.
    """

    input: InputLayout
    settling_results: int = 0
    fields: tuple[str, ...] = ()
    """The result's words after the frequency."""
    checks: tuple[Check, ...] = ()
    kernels: dict[str, RecordedKernel] = Field(default_factory=dict)
    """Each as it was built. A stored design keeps its results by these."""

    @property
    @abc.abstractmethod
    def method(self) -> str: ...

    @property
    @abc.abstractmethod
    def samples_per_result(self) -> int: ...

    @property
    @abc.abstractmethod
    def window(self) -> Observation: ...

    @abc.abstractmethod
    def write_kernel(self, rolled: bool) -> Kernel: ...

    @property
    def kernel_writers(self) -> dict[str, Callable[[], Kernel]]:
        """By name. A design may add kernels that its `measure` runs."""
        return {name: partial(self.write_kernel, bool(n)) for n, name in enumerate(RESULT_KERNELS)}

    def named_kernel(self, name: str) -> Kernel:
        return self.kernels[name].kernel() if self.kernels else self.kernel_writers[name]()

    def kernel(self, rolled: bool = False) -> Kernel:
        """That makes the result. `rolled` is for the sequencer: see `Kernel.scan`."""
        return self.named_kernel(RESULT_KERNELS[rolled])

    def with_its_kernels(self) -> Self:
        recorded = {
            name: RecordedKernel.of(self.named_kernel(name)) for name in self.kernel_writers
        }
        return self.changed(kernels=recorded)

    def checks_at(self, place: str) -> list[Check]:
        return [one for one in self.checks if one.place == place]

    def with_checks(self, *more: Check) -> Self:
        return self.changed(checks=(*self.checks, *more), kernels={})

    def without(self, *names: str) -> Self:
        """With no check of these names."""
        kept = tuple(one for one in self.checks if one.name not in names)
        return self.changed(checks=kept, kernels={})

    @abc.abstractmethod
    def measure(self, inputs: Ints) -> dict[str, Ints]:
        """The kernel's inputs, with a row for each frame, from whole results' transfers."""

    @abc.abstractmethod
    def gross_error(self, signal: Signal, snr_db: float) -> float:
        """In cycles per sample. A result that is further off must be flagged."""

    @abc.abstractmethod
    def summary(self) -> str:
        """The core in a few words, for tables."""

    @property
    def effort(self) -> int:
        """Roughly, the golden model's time for a sample, over the usual."""
        return 1

    @property
    def follows_sweeps(self) -> bool:
        """Whether it was made for more drift than the slight one that every core bears."""
        return False

    @property
    def blind(self) -> float:
        """Nearer to zero than this many cycles per sample, a tone is lost in DC and is flagged."""
        return 0

    @property
    def is_corrected(self) -> bool:
        """Whether it also gives each result's own samples, turned back by that result."""
        return False

    def corrected(self, inputs: Ints, results: Results) -> Ints:
        """Those samples, for these inputs and their results."""
        raise ValueError("this core gives no corrected samples")

    def without_overlap(self) -> Self:
        """The same result for each window, with none between them. Trials then cost far less."""
        return self

    @property
    def interface(self) -> Interface:
        kernel, hop = self.kernel(), self.samples_per_result
        return Interface(
            input=self.input,
            hop=hop,
            window=self.window.length,
            delay=self.window.delay,
            settling_results=self.settling_results,
            is_corrected=self.is_corrected,
            is_gathered=self.input.channels > 1 or self.without_overlap() is not self,
            fields=tuple(ResultField(name=out.name, scale=out.scale) for out in kernel.outputs),
        )

    def give_frequency(self, k: Kernel, frequency: Value, bits: int) -> None:
        """The first word of every result, from a value in 2**-bits cycles per sample."""
        k.give("frequency_hz", frequency, self.input.sample_rate / 2**WORD_BITS, WORD_BITS - bits)

    def give_fields(self, k: Kernel, offered: Mapping[str, tuple[Value, float]]) -> None:
        """Those that the spec asked for, from each one's word and scale."""
        # Some flags are raised outside the kernel, so their word is filled in there.
        words = {**offered, FLAGS_FIELD: (as_value(0), 1)}
        for name in self.fields:
            k.give(name, *words[name])

    def results(self, inputs: Ints, checked: bool = False) -> Results:
        """What the core gives for these inputs after reset. A partial result gives nothing.

        If `checked`, every value of the kernel is held to its span.
        """
        kernel, length = self.kernel(), self.samples_per_result
        if len(inputs) < length:
            return Results(np.zeros((0, len(kernel.outputs)), np.int64), np.zeros(0, np.int64))
        measured = self.measure(inputs[: len(inputs) // length * length])
        words, flags = kernel_results(kernel, measured, checked)
        flags[: self.settling_results] |= Flag.SETTLING
        return self.flagged(words, flags)

    def packet_results(self, packets: Sequence[Ints]) -> Results:
        """One result for each packet, from its first samples. A short one is padded with zeros."""
        words, flags = self.results(self.fitted(packets))
        short = np.array([len(packet) < self.samples_per_result for packet in packets])
        return self.flagged(words, flags | short * Flag.NO_SIGNAL.value)

    def fitted(self, packets: Sequence[Ints]) -> Ints:
        length = self.samples_per_result
        zeros = np.zeros((length, *self.input.shape), np.int64)
        return np.concatenate(
            [part for one in packets for part in (one[:length], zeros[len(one) :])]
        )

    def flagged(self, words: Ints, flags: Ints) -> Results:
        """With the flags in their own field too, if there is one."""
        if FLAGS_FIELD in self.fields:
            words[:, 1 + self.fields.index(FLAGS_FIELD)] = flags
        return Results(words, flags)


class Replay:
    """`Design.results` for a long input that arrives in pieces."""

    def __init__(self, design: Design) -> None:
        interface = design.interface
        self._design, self._hop = design, interface.hop
        # Going over this many results again restores all that the core remembers.
        self._history = max(interface.settling_results, (interface.window - 1) // interface.hop)
        self._none = design.results(np.zeros(0, np.int64))
        self._pieces: list[Ints] = []
        self._waiting = self._repeated = 0

    def feed(self, inputs: Ints) -> Results:
        self._pieces.append(inputs)
        self._waiting += len(inputs)
        if self._waiting < self._hop * (self._repeated + 1):
            return self._none
        inputs = np.concatenate(self._pieces)
        words, flags = self._design.results(inputs)
        fresh = Results(words[self._repeated :], flags[self._repeated :])
        self._repeated = min(self._history, len(words))
        self._pieces = [inputs[(len(words) - self._repeated) * self._hop :]]
        self._waiting = len(self._pieces[0])
        return fresh

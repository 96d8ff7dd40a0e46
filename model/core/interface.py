"""What a core takes and gives. Its ports, and all that drives or describes them, follow."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..arrays import Floats, Ints
from ..checks.flags import FLAGS_FIELD
from ..fixed.frozen import Frozen
from ..fixed.kernel import WORD_BITS
from ..spec import Spec
from ..spec.values import InputFormat

TLAST = 1 << 48
"""Marks a port word as the last of its packet."""
TID_PLACE = 49
"""Of its channel in a port word. A simulated result has its channel just above its flags."""


class InputLayout(Frozen):
    """How samples lie in input transfers."""

    format: InputFormat
    bits: int
    """That count, of each number."""
    encoding: Literal["signed", "offset"]
    is_complex: bool
    packets: bool
    channels: int = 1
    sample_rate: float
    transfers_per_sample: int
    loop_clocks: int | None
    """A comparator has no handshake, and is read once in this many clocks."""

    @classmethod
    def of(cls, spec: Spec) -> "InputLayout":
        port = spec.input
        return cls(
            format=port.format,
            bits=port.used_bits,
            encoding=port.encoding,
            is_complex=spec.signal.is_complex,
            packets=port.packets,
            channels=port.channels,
            sample_rate=spec.signal.sample_rate,
            transfers_per_sample=port.transfers_per_sample,
            loop_clocks=spec.clocks_per_input if port.format == "comparator" else None,
        )

    @property
    def rate(self) -> float:
        """Transfers a second."""
        return self.sample_rate * self.transfers_per_sample

    @property
    def channel_bits(self) -> int:
        return (self.channels - 1).bit_length()

    @property
    def lane_width(self) -> int:
        """Bits of the port for one number."""
        return 1 if self.loop_clocks else 8 * math.ceil(self.bits / 8)

    @property
    def width(self) -> int:
        """Of `s_axis_tdata` or `sense`."""
        return self.lane_width * math.prod(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one transfer in an array."""
        return (2,) if self.is_complex else ()

    def words(self, samples: Ints, junk: np.random.Generator | None = None) -> Ints:
        """What to drive on the input. `junk` fills the bits that the core must ignore."""
        if self.bits == 1:
            samples = (samples + 1) >> 1
        elif self.encoding == "offset":
            samples = samples + (1 << (self.bits - 1))
        words = samples & ((1 << self.bits) - 1)
        if junk is not None:
            words |= (
                junk.integers(1 << (self.lane_width - self.bits), size=words.shape) << self.bits
            )
        return words[:, 0] | words[:, 1] << self.lane_width if self.is_complex else words

    def samples(self, words: Ints) -> Ints:
        """The I and Q that port words stand for."""
        half = 1 << self.bits - 1
        codes = words[:, None] >> np.array([0, self.lane_width]) & 2 * half - 1
        return (codes if self.encoding == "offset" else codes ^ half) - half


class ResultField(Frozen):
    """One signed word of `m_axis_tdata`. Its value is the word times `scale`."""

    name: str
    scale: float


class Interface(Frozen):
    """Counts are of one channel's input transfers."""

    input: InputLayout
    hop: int
    """From one result to the next."""
    window: int
    """How many a result depends on, back from its last."""
    delay: float
    """From the instant that a result is for, to its last transfer."""
    settling_results: int
    fields: tuple[ResultField, ...]
    """From the lowest word up. The first is the frequency."""

    is_corrected: bool = False
    is_gathered: bool = False
    """Whether samples wait in a memory until a window is whole: for channels, or for overlap."""

    @property
    def result_width(self) -> int:
        return WORD_BITS * len(self.fields)

    @property
    def measured_fields(self) -> dict[int, ResultField]:
        """By their words' numbers: all but the frequency and the flags."""
        return {n: field for n, field in enumerate(self.fields) if n and field.name != FLAGS_FIELD}

    @property
    def results_per_second(self) -> float:
        return self.input.rate / self.hop

    def instants(self, results: Ints) -> Floats:
        """In transfers from the first, for results numbered from 0."""
        return (results + 1) * self.hop - 1 - self.delay

    def values(self, words: Ints) -> Floats:
        """Each field in its own unit."""
        return words * np.array([field.scale for field in self.fields])

    def packed(self, words: Sequence[int]) -> int:
        """One result as `m_axis_tdata`."""
        return sum(word % (1 << WORD_BITS) << WORD_BITS * n for n, word in enumerate(words))

    def unpacked(self, data: Sequence[int]) -> Ints:
        """A row of words for each value of `m_axis_tdata`."""
        joined = b"".join(each.to_bytes(self.result_width // 8, "little") for each in data)
        return np.frombuffer(joined, "<i4").reshape(-1, len(self.fields)).astype(np.int64)

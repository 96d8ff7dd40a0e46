"""The phase method for a fast ADC: only a mixer and its sums run at the sample rate."""

import math
from typing import ClassVar, Literal

import numpy as np

from ..arrays import Ints
from ..checks.flags import ALL_FLAGS
from ..core.design import Results
from ..fixed import operations as op
from ..fixed.cordic import Cordic
from ..fixed.kernel import SAMPLES, WORD_BITS, Kernel
from ..fixed.numpy_backend import emitted
from ..fixed.spans import Span
from ..fixed.stages import stage
from ..fixed.values import as_value
from ..signals.tones import Tones
from .frames.estimator import Estimator, FrameEstimate, Tuned

# A search is this many deviations off at most, which turns the phase this far in a block.
SEARCH_DEVIATIONS, MAX_BLOCK_TURNS = 4.5, 0.4


class Mixer(Estimator):
    """z[b] = the sum of x[n] exp(-2 pi j n tuning), weighted by a triangle over blocks b - 1 and b.

    Each frame is one block, and gives only the phase of its z. A slow FFT core searches a snapshot
    of each result's first samples. It has the rest of that result's time to do so, and tunes the
    mixer for the next. The first block after retuning only starts a triangle.
    """

    is_mixed: ClassVar[bool] = True
    method: Literal["mixer"] = "mixer"
    sample_span: Span
    cosines: tuple[int, ...]
    """In the middle of each step of a whole turn."""
    dropped_bits: int
    """Of each sum."""
    cordic: Cordic
    clip_level: int

    @property
    def phase_bits(self) -> int:
        return self.cordic.phase_bits

    @property
    def tuning_span(self) -> Span:
        return 0, (1 << self.result_bits - 1) - 1

    @stage("mixer")
    def stream_kernel(self, frames: int) -> Kernel:
        """Its one frame is a whole result's samples."""
        k, steps, bits = (
            Kernel(frame=self.frame * (frames + 1)),
            len(self.cosines),
            self.result_bits,
        )
        tuning, sample = k.input("tuning", self.tuning_span), k.samples(self.sample_span)
        index = k.ramp(as_value(0), tuning, bits, bits + 1 - steps.bit_length())[0]
        for name, lead in (("real", 0), ("imaginary", steps // 4)):
            factor = op.lookup(self.cosines[lead:] + self.cosines[:lead], index)
            k.emit(
                name, k.decimating_sum(op.times(sample, factor), self.frame, 2), self.dropped_bits
            )
        is_clipped = op.select(op.fold(sample) > self.clip_level, 1, 0)
        k.emit("clipped", k.decimating_sum(is_clipped, self.frame, 2), self.frame.bit_length())
        return k

    @property
    def excess_of_a_sample(self) -> float:
        """What one that is clipped adds to the result's count."""
        return self.frame / 2 ** self.frame.bit_length()

    @property
    def word_spans(self) -> dict[str, Span]:
        """Of the kernel's inputs, in the order in which they come for each block.

        The last two are the search's latest answer, which changes with a result's last block.
        """
        found = {"found": self.tuning_span, "found_flags": (0, ALL_FLAGS)}
        return self.stream_kernel(1).output_spans | found

    def mixed_down(self, kernel: Kernel, rows: Ints, searched: Results) -> dict[str, Ints]:
        """The kernel's inputs, from a row of samples for each result since reset."""
        found = searched.words[:, 0] >> WORD_BITS - self.result_bits
        tuning = np.append(0, found[:-1])
        return self._words(
            emitted(kernel, {SAMPLES: rows, "tuning": tuning}), tuning, found, searched.flags
        )

    def drawn(self, tones: Tones, frames: int, rng: np.random.Generator) -> dict[str, Ints]:
        """The same for one result of each tone, without its samples, which would take too long.

        Each is tuned as badly as a search may leave it.
        """
        length, unit, shape = self.frame, 2**self.result_bits, (len(tones), frames + 1)
        found = rng.normal(tones.frequency, MAX_BLOCK_TURNS / SEARCH_DEVIATIONS / length) * unit
        tuning = np.clip(found, *self.tuning_span).astype(np.int64)
        offset, time = (
            (tones.frequency - tuning / unit)[:, None],
            (np.arange(frames) - (frames - 1) / 2) * length,
        )
        turns = rng.random(offset.shape) + offset * time + np.outer(tones.drift, time**2 / 2)
        tone = (
            np.exp(1j * math.tau * turns - np.outer(tones.decay, time))
            * np.sinc(offset * length) ** 2
        )
        runs = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
        # Neighbouring triangles share a run. Each keeps 2/3 of the noise, and 1/6 is in common.
        noise = (runs[:, 1:] + (2 - math.sqrt(3)) * runs[:, :-1]) * math.sqrt(
            (2 + math.sqrt(3)) / 6
        )
        blocks = tone + noise / np.sqrt(10 ** (tones.snr_db[:, None] / 10) * length)
        blocks *= self.full_scale * tones.amplitude[:, None]
        sums = {"real": np.rint(blocks.real), "imaginary": np.rint(blocks.imag)}
        return self._words(sums | {"clipped": np.zeros(blocks.shape)}, tuning, tuning, 0 * tuning)

    @property
    def full_scale(self) -> float:
        """A block's length for a tone of full scale. Each cosine is held for its whole step."""
        steps = len(self.cosines)
        peak = abs(np.fft.rfft(self.cosines)[1]) * 2 / steps * np.sinc(1 / steps)
        return float(-self.sample_span[0] * peak * self.frame**2 / 2 ** (self.dropped_bits + 1))

    @staticmethod
    def _words(sums: dict[str, Ints], tuning: Ints, found: Ints, flags: Ints) -> dict[str, Ints]:
        count = sums["real"].shape[1]
        latest = np.column_stack([*[tuning] * (count - 1), found])
        words = sums | {"found": latest, "found_flags": np.repeat(flags, count)}
        return {name: each.ravel().astype(np.int64) for name, each in words.items()}

    @stage("each block's phase")
    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        real, imaginary, clipped, found, flags = (
            k.input(*each) for each in self.word_spans.items()
        )
        amplitude, phase = op.polar(self.cordic, real, imaginary)
        tuned = Tuned(
            k.at_frame(found, 0), k.last(found), k.last(flags), k.total(clipped), self.result_bits
        )
        return FrameEstimate(as_value(0), amplitude, phase, as_value(0), tuned=tuned)

    def summary(self) -> str:
        return f"mixer, blocks of {self.frame}"

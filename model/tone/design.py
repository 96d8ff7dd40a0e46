"""A core that measures a tone: its four parts, and their golden model."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Self

from pydantic import Field

from ..arrays import Ints
from ..checks.check import raise_flags
from ..core.design import Observation
from ..fixed.kernel import Kernel, sample_inputs
from ..fixed.linear import Linear
from ..fixed.values import as_value
from ..spec import Signal
from .checks.analysis import Analysis, analyse
from .checks.instruments import Instruments
from .fft.estimator import Fft
from .fields.noise import NoiseScale
from .fields.readouts import MEAN_BITS, Observed, Readouts, Words
from .fit.sine import SineFit
from .frames.bounds import Framing
from .frames.combiner import Combiner
from .frames.estimator import FrameEstimate
from .frames.windows import WindowedDesign
from .mixer import Mixer
from .mlp.estimator import Mlp
from .phase.estimator import Phase


class ToneDesign(WindowedDesign):
    """decimator -> estimator, for each frame -> combiner -> result, with the checks beside them."""

    estimator: Annotated[Mlp | Fft | Phase | Mixer, Field(discriminator="method")]
    search: "ToneDesign | None" = None
    """The core that tunes a mixer."""
    combiner: Combiner
    instruments: Instruments
    blind_zone: float = 0
    noise_scale: NoiseScale | None = None
    readouts: Readouts | None = None
    sweeps: bool = False

    @property
    def frame(self) -> int:
        return self.estimator.frame

    @property
    def frames(self) -> int:
        return self.combiner.frames

    @property
    def twice_instant(self) -> int:
        return self.estimator.twice_centre

    @property
    def follows_sweeps(self) -> bool:
        return self.sweeps

    @property
    def blind(self) -> float:
        return self.blind_zone

    @property
    def fit(self) -> SineFit | None:
        return self.instruments.fit or self.estimator.own_fit

    @property
    def effort(self) -> int:
        once = 1 + (self.fit.passes if self.fit else bool(self.search)) // self.decimator.ratio
        return once * self.window_length // (self.hop or self.window_length)

    @property
    def method(self) -> str:
        return "phase" if self.estimator.is_mixed else self.estimator.method

    @property
    def window(self) -> Observation:
        length = self.samples_per_result
        # A mixer is tuned by the result before, and its triangles start from nothing.
        return Observation(2 * length, length / 2 - 1) if self.search else super().window

    @property
    def kernel_writers(self) -> dict[str, Callable[[], Kernel]]:
        writers = super().kernel_writers
        if isinstance(self.estimator, Mixer):
            writers["mixer"] = partial(self.estimator.stream_kernel, self.frames)
        return writers

    def with_its_kernels(self) -> Self:
        search = self.search and self.search.with_its_kernels()
        return super().with_its_kernels().changed(search=search)

    @property
    def stream_layer(self) -> Linear | None:
        return self.estimator.on_samples if self.decimator.on_stream else None

    @property
    def extra_words(self) -> int:
        """The stream layer's sums, which in hardware follow each frame's samples."""
        return len(self.stream_layer.weights) if self.stream_layer else 0

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        frames, coherent = self.combiner.frames, self.combiner.unwrapping is not None
        framing = Framing(
            self.frame * self.decimator.decimation, frames, coherent, signal.is_complex
        )
        snr_db -= 20 * math.log10(
            self.fit.envelope.max_loss if self.fit and self.fit.envelope else 1
        )
        return framing.gross_error(snr_db)

    def summary(self) -> str:
        parts = [self.estimator.summary()]
        if self.search:
            parts.append(f"tuned by FFT {self.search.frame}")
        if self.decimator.decimation > 1:
            parts.append(f"decimated by {self.decimator.decimation}")
        if self.combiner.frames > 1:
            way = "by phase" if self.combiner.unwrapping else "averaged"
            parts.append(f"{self.combiner.frames} frames {way}")
        if self.hop:
            parts.append(f"every {self.samples_per_result}")
        return ", ".join(parts)

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        if self.search and isinstance(self.estimator, Mixer):
            rows = inputs.reshape(-1, self.samples_per_result)
            searched = self.search.results(rows[:, : self.search.frame].ravel())
            return self.estimator.mixed_down(self.named_kernel("mixer"), rows, searched)
        frames = self.framed(inputs)
        return sample_inputs(frames) | self.estimator.measure(frames)

    def write_kernel(self, rolled: bool) -> Kernel:
        k = Kernel(self.frames, self.frame, self.decimator.skipped, rolled)
        found = analyse(k, self.decimator, self.estimator, self.combiner, self.instruments)
        combined, statistics, fitted, estimate = found
        raise_flags(k, self.checks, statistics)
        self.give_frequency(k, combined.frequency, self.combiner.result_bits)
        words: Words = {}
        if self.noise_scale:
            words |= self.noise_scale.words(statistics, fitted and k.last(fitted.setting))
        if self.readouts:
            tuning = estimate.tuning(bits := self.combiner.result_bits)
            # By the result's instant, halfway through it, a mixer has turned this far.
            turned = (
                tuning * self.samples_per_result >> bits + 1 - self.readouts.phase_bits - MEAN_BITS
            )
            words |= self.readouts.words(
                k, self._observed(found), combined.frequency - tuning, turned
            )
        self.give_fields(k, words)
        return k

    def _observed(self, found: Analysis) -> Observed:
        """A fit that only checks the estimator has phases of its own to unwrap."""
        estimate, fitted = found.estimate, found.fitted
        advance = (
            found.combined.term if self.combiner.unwrapping and not self.instruments.fit else None
        )
        if fitted is None:
            return Observed(estimate, advance, estimate.phase, as_value(0))
        own = FrameEstimate(fitted.frequency, fitted.fine_amplitude, fitted.mean_phase, as_value(0))
        return Observed(own, advance, fitted.phase, fitted.sweep)

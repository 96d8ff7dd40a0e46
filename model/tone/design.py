"""A core that measures a tone: its four parts, and their golden model."""

import math
from typing import Annotated

from pydantic import Field

from ..arrays import Ints
from ..fixed.kernel import Kernel, sample_inputs
from ..fixed.linear import Linear
from ..fixed.values import as_value
from ..spec import Signal
from .checks.analysis import Analysis, analyse
from .checks.guard import BLIND_SHARE, Guard
from .fft.estimator import Fft
from .fields.noise import NoiseScale
from .fields.readouts import Observed, Readouts, Words
from .fit.sine import SineFit
from .frames.bounds import Framing
from .frames.combiner import Combiner
from .frames.estimator import FrameEstimate
from .frames.windows import WindowedDesign
from .mlp.estimator import Mlp
from .phase.estimator import Phase


class ToneDesign(WindowedDesign):
    """decimator -> estimator, for each frame -> combiner -> result, with the guard beside them."""

    estimator: Annotated[Mlp | Fft | Phase, Field(discriminator="method")]
    combiner: Combiner
    guard: Guard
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
        return self.guard.min_offset / BLIND_SHARE / 2**self.combiner.result_bits

    @property
    def fit(self) -> SineFit | None:
        return self.guard.fit or self.estimator.own_fit

    @property
    def effort(self) -> int:
        once = 1 + (self.fit.passes if self.fit else 0) // self.decimator.ratio
        return once * self.window_length // (self.hop or self.window_length)

    @property
    def method(self) -> str:
        return self.estimator.method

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
        if self.decimator.decimation > 1:
            parts.append(f"decimated by {self.decimator.decimation}")
        if self.combiner.frames > 1:
            way = "by phase" if self.combiner.unwrapping else "averaged"
            parts.append(f"{self.combiner.frames} frames {way}")
        if self.hop:
            parts.append(f"every {self.samples_per_result}")
        return ", ".join(parts)

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        frames = self.framed(inputs)
        return sample_inputs(frames) | self.estimator.measure(frames)

    def write_kernel(self, rolled: bool) -> Kernel:
        k = Kernel(self.frames, self.frame, self.decimator.skipped, rolled)
        found = analyse(k, self.decimator, self.estimator, self.combiner, self.guard)
        combined, readings, residuals, fitted, _ = found
        self.guard.check(k, readings, combined, residuals)
        self.give_frequency(k, combined.frequency, self.combiner.result_bits)
        words: Words = {}
        if self.noise_scale:
            words |= self.noise_scale.words(residuals, fitted and k.last(fitted.setting))
        if self.readouts:
            words |= self.readouts.words(k, self._observed(found), combined.frequency)
        self.give_fields(k, words)
        return k

    def _observed(self, found: Analysis) -> Observed:
        """A fit that only checks the estimator has phases of its own to unwrap."""
        estimate, fitted = found.estimate, found.fitted
        advance = found.combined.term if self.combiner.unwrapping and not self.guard.fit else None
        if fitted is None:
            return Observed(estimate, advance, estimate.phase, as_value(0))
        own = FrameEstimate(fitted.frequency, fitted.fine_amplitude, fitted.mean_phase, as_value(0))
        return Observed(own, advance, fitted.phase, fitted.sweep)

"""A core that measures a tone: its four parts, and their golden model."""

from typing import Annotated

from pydantic import Field

from ..arrays import Ints
from ..core.design import Design, Observation
from ..fixed.kernel import SAMPLES, Kernel
from ..fixed.linear import Linear
from ..spec import Signal
from .analysis import analyse
from .combiner import Combiner
from .decimator import CicDecimator
from .fft.estimator import Fft
from .fields import NoiseScale
from .fit import SineFit
from .framing import Framing
from .guard import Guard
from .mlp.estimator import Mlp
from .phase.estimator import Phase


class ToneDesign(Design):
    """decimator -> estimator, for each frame -> combiner -> result, with the guard beside them."""

    decimator: CicDecimator
    estimator: Annotated[Mlp | Fft | Phase, Field(discriminator="method")]
    combiner: Combiner
    guard: Guard
    lead_in: int
    """Samples dropped before each result's first frame, so that a packet stands alone."""
    noise_scale: NoiseScale | None = None

    @property
    def fit(self) -> SineFit | None:
        return self.guard.fit or self.estimator.own_fit

    @property
    def effort(self) -> int:
        return 1 + (self.fit.passes if self.fit else 0) // self.decimator.ratio

    @property
    def method(self) -> str:
        return self.estimator.method

    @property
    def samples_per_result(self) -> int:
        return (self.lead_in + self.estimator.frame * self.combiner.frames) * self.decimator.ratio

    @property
    def stream_layer(self) -> Linear | None:
        return self.estimator.on_samples if self.decimator.on_stream else None

    @property
    def extra_words(self) -> int:
        """The stream layer's sums, which in hardware follow each frame's samples."""
        return len(self.stream_layer.weights) if self.stream_layer else 0

    @property
    def window(self) -> Observation:
        decimator = self.decimator
        unused = (self.lead_in + decimator.skipped) * decimator.ratio
        length = self.samples_per_result - unused + (decimator.order - 1) * (decimator.ratio - 1)
        off_centre = (self.estimator.twice_centre - (self.estimator.frame - 1)) * decimator.ratio
        return Observation(length, (length - 1 - off_centre) / 2)

    def gross_error(self, signal: Signal, snr_db: float) -> float:
        frames, coherent = self.combiner.frames, self.combiner.unwrapping is not None
        framing = Framing(self.estimator.frame * self.decimator.decimation, frames, coherent)
        return framing.gross_error(snr_db)

    def summary(self) -> str:
        parts = [self.estimator.summary()]
        if self.decimator.decimation > 1:
            parts.append(f"decimated by {self.decimator.decimation}")
        if self.combiner.frames > 1:
            way = "by phase" if self.combiner.unwrapping else "averaged"
            parts.append(f"{self.combiner.frames} frames {way}")
        return ", ".join(parts)

    def measure(self, inputs: Ints) -> dict[str, Ints]:
        samples = self.decimator.apply(inputs)
        frames = samples.reshape(-1, self.samples_per_result // self.decimator.ratio)
        frames = frames[:, self.lead_in :].reshape(-1, self.estimator.frame)
        return {SAMPLES: frames, **self.estimator.measure(frames)}

    def kernel(self, rolled: bool = False) -> Kernel:
        k, guard = (
            Kernel(self.combiner.frames, self.estimator.frame, self.decimator.skipped, rolled),
            self.guard,
        )
        combined, readings, residuals = analyse(
            k, self.decimator.span, self.estimator, self.combiner, guard
        )
        guard.check(k, readings, combined, residuals)
        self.give_frequency(k, combined.frequency, self.combiner.result_bits)
        self.give_fields(k, self.noise_scale.words(residuals) if self.noise_scale else {})
        return k

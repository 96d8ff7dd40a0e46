"""The phase method: a coarse search, refined by a fit to the phases of blocks."""

from typing import Literal

import numpy as np

from ...arrays import Ints
from ...fixed.integers import shift_left
from ...fixed.kernel import Kernel
from ...fixed.spans import Span
from ...fixed.values import as_value
from ..fft.estimator import Fft
from ..fit.sine import SineFit
from ..frames.estimator import Estimator, FrameEstimate


class Phase(Estimator):
    """A transform finds the tone to a fraction of a bin, and `SineFit` takes it from there."""

    method: Literal["phase"] = "phase"
    search: Fft | None
    """None where the band is so narrow that its centre is near enough.

    A shorter transform sees the frame's start. A longer one has the frame in its middle, and the
    frame's mean on either side.
    """
    centre: int
    """Of the band, as a frequency of the fit."""
    fit: SineFit

    @property
    def phase_bits(self) -> int:
        return self.fit.phase_bits

    @property
    def twice_centre(self) -> int:
        return self.fit.twice_instant

    @property
    def measurement(self) -> Fft | None:
        return self.search

    @property
    def own_fit(self) -> SineFit:
        return self.fit

    @property
    def parts_octaves_from(self) -> float:
        return self.search.parts_octaves_from if self.search else super().parts_octaves_from

    @property
    def padding(self) -> int:
        """Samples that the transform sees ahead of the frame."""
        return max(self.search.frame - self.frame, 0) // 2 if self.search else 0

    @property
    def is_padded(self) -> bool:
        return self.search is not None and self.search.frame > self.frame

    def measure(self, frames: Ints) -> dict[str, Ints]:
        if self.search is None:
            return {}
        if not self.is_padded:
            return self.search.measure(frames[:, : self.search.frame])
        gain, limit = self.fit.mean_gain, self.search.sample_limit
        mean = np.clip(shift_left(frames.sum(axis=1) * gain.factor, -gain.shift), -limit, limit)
        padded = np.repeat(self.fit.fits_dc * mean[:, None], self.search.frame, axis=1)
        padded[:, self.padding : self.padding + self.frame] = frames
        return self.search.measure(padded)

    def coarse(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        """Its frequency is in the fit's own unit."""
        if self.search is None:
            return FrameEstimate(as_value(self.centre), as_value(0), as_value(0), as_value(0))
        found = self.search.estimate(k, sample_span)
        return found._replace(
            frequency=found.frequency << self.result_bits - self.search.result_bits
        )

    def estimate(self, k: Kernel, sample_span: Span) -> FrameEstimate:
        coarse = self.coarse(k, sample_span)
        fitted = self.fit.refine(k, sample_span, coarse.frequency, self.result_bits)
        return coarse._replace(
            frequency=fitted.frequency,
            amplitude=fitted.amplitude,
            phase=fitted.mean_phase,
            fitted=fitted,
        )

    def summary(self) -> str:
        search = f" from FFT {self.search.frame}" if self.search else ""
        envelope = self.fit.envelope
        follows = {"sweep": self.fit.sweep, "decay": envelope and envelope.setting_bits}
        moving = " and ".join(name for name, is_fitted in follows.items() if is_fitted)
        return f"phase fit of {self.frame}{search}{moving and ' with its '}{moving}"

"""The errors that follow from how a result is cut into frames, whatever the estimator."""

import math
from dataclasses import dataclass

from ...signals.bounds import carrier_bound, cramer_rao

# Noise alone leaves an error this many times its deviation less than once in 10**14 results.
GROSS_DEVIATIONS = 8
# A phase that slips one turn moves a result by up to 1.5 bins of the whole result.
SLIP_BINS = 0.5
# An estimate this far from its tone, in bins of one frame, was made around another peak.
WRONG_PEAK_BINS = 1.25


@dataclass(frozen=True)
class Framing:
    frame_samples: int
    """At the spec's sample rate."""
    frames: int
    coherent: bool
    is_complex: bool = False

    def bound(self, snr_db: float) -> float:
        """The least error that this way of combining could reach, in cycles per sample."""
        bound = carrier_bound if self.is_complex else cramer_rao
        if self.coherent:
            samples = self.frame_samples * self.frames
            return bound(snr_db, samples) / math.sqrt(1 - self.frames**-2)
        return bound(snr_db, self.frame_samples) / math.sqrt(self.frames)

    def gross_error(self, snr_db: float) -> float:
        """Noise alone does not explain more: the phase slipped, or the wrong peak was found."""
        bins = SLIP_BINS / self.frames if self.coherent else WRONG_PEAK_BINS
        return max(bins / self.frame_samples, GROSS_DEVIATIONS * self.bound(snr_db))

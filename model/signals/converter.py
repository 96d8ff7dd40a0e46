"""From a waveform to a core's samples, and from samples to `s_axis_tdata`."""

import numpy as np

from ..arrays import Floats, Ints
from ..spec import Input


def sample_range(port: Input) -> tuple[int, int]:
    half = 1 << (port.bits - 1)
    return -half, half - 1


def digitise(port: Input, waveform: Floats) -> Ints:
    """Round and saturate as an ADC does. Full scale is 1."""
    low, high = sample_range(port)
    return np.clip(np.rint(waveform * -low), low, high).astype(np.int64)


def port_words(port: Input, samples: Ints, junk: np.random.Generator | None = None) -> Ints:
    """What to drive on `s_axis_tdata`. `junk` fills the bits that the core must ignore."""
    if port.encoding == "offset":
        samples = samples + (1 << (port.bits - 1))
    words = samples & ((1 << port.bits) - 1)
    if junk is not None:
        words |= junk.integers(1 << (port.width - port.bits), size=words.shape) << port.bits
    return words

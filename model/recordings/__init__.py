"""Users' recordings, read in blocks and made into a core's samples."""

from .conditioning import channel_samples, core_samples
from .formats import USUAL_NAMES, as_a_file, open_recording
from .numpy_arrays import read_array
from .recording import Options, Recording

__all__ = [
    "USUAL_NAMES",
    "Options",
    "Recording",
    "as_a_file",
    "channel_samples",
    "core_samples",
    "open_recording",
    "read_array",
]

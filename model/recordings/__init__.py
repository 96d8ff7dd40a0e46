"""Users' recordings, read in blocks and made into a core's samples."""

from .conditioning import channel_samples, core_samples
from .formats import FORMATS, open_recording
from .recording import Options, Recording

__all__ = ["FORMATS", "Options", "Recording", "channel_samples", "core_samples", "open_recording"]

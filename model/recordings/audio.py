"""WAV and FLAC."""

import re
from collections.abc import Iterator
from pathlib import Path

import soundfile

from ..arrays import Floats
from ..errors import BadInput
from .recording import BLOCK, Options, Recording, joined

# A writer that streams to a pipe cannot go back to the header, and leaves a size this large.
UNKNOWN_SIZE = 0x7FFF0000


def read_audio(path: Path, options: Options) -> Recording:
    try:
        info = soundfile.info(path)
    except (soundfile.SoundFileError, TypeError) as error:
        raise BadInput(f"{path} cannot be read as WAV or FLAC: {_reason(error)}") from None
    # libsndfile reads a short file without complaint, and mentions it only in its log.
    short = re.search(r"^(?:data|\s*Riff size) : (\d+) \(should be (\d+)\)", info.extra_info, re.M)
    if (
        short
        and int(short[2]) < int(short[1])
        and (info.format == "RF64" or int(short[1]) < UNKNOWN_SIZE)
    ):
        raise BadInput(
            f"{path} is cut short: its header promises {short[1]} bytes, and {short[2]} are there"
        )
    parts = options.pick_parts(path, [""] * info.channels)
    bits = re.fullmatch(r"PCM_[SU]?(\d+)", info.subtype)
    full_scale = 2.0 ** (int(bits[1]) - 1) if bits else 1.0

    def blocks() -> Iterator[Floats]:
        try:
            with soundfile.SoundFile(path) as file:
                while len(block := file.read(BLOCK, always_2d=True)):
                    yield joined([block[:, part] * full_scale for part in parts])
        except soundfile.SoundFileError as error:
            raise BadInput(f"{path} is damaged or cut short: {_reason(error)}") from None

    return Recording(path, info.samplerate, info.frames, blocks, full_scale)


def _reason(error: Exception) -> str:
    return str(getattr(error, "error_string", error))

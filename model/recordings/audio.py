"""WAV, FLAC and raw 24-bit samples, all of which libsndfile decodes."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import soundfile

from ..arrays import Floats
from ..errors import BadInput
from .packed import Rows, Stretches
from .recording import BLOCK, Options, Recording, joined
from .riff import wav_layout

SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
# What libsndfile gives as the length of a FLAC that was written to a pipe.
UNKNOWN_LENGTH = (1 << 63) - 1


class _Unseekable(soundfile.SoundFile):
    """soundfile seeks after each read, which fails at the end of a FLAC of unknown length."""

    def seekable(self) -> bool:
        return False


def read_audio(path: Path, options: Options) -> Recording:
    layout = wav_layout(path)
    try:
        info = soundfile.info(io.BytesIO(_with_no_samples(layout.format)) if layout else path)
    except (soundfile.SoundFileError, TypeError) as error:
        raise BadInput(f"{path} cannot be read as WAV or FLAC: {_reason(error)}") from None

    def rows() -> Iterator[Floats]:
        count = 0
        try:
            with _Unseekable(path) as file:
                while len(block := file.read(BLOCK, always_2d=True)):
                    count += len(block)
                    yield block
        except soundfile.SoundFileError as error:
            raise BadInput(f"{path} is damaged or cut short: {_reason(error)}") from None
        if count < info.frames < UNKNOWN_LENGTH:
            raise BadInput(f"{path} is cut short: it has {count} of its {info.frames} samples")

    if layout and info.subtype not in SAMPLE_BYTES:
        raise BadInput(f"{path} is compressed, and its header's sizes are wrong: save it again")
    read = (
        _raw(Stretches.of_a_file(path, layout.extents), info.subtype, info.channels)
        if layout
        else rows
    )
    return _recording(path, read, info.subtype, info.channels, info.samplerate, options)


def read_24_bits(path: Path, options: Options) -> Recording:
    data, channels = Stretches.of_a_file(path), options.core_channel[1]
    data.count_rows(path, 3 * channels)
    return _recording(path, _raw(data, "PCM_24", channels), "PCM_24", channels, None, options)


def _recording(
    path: Path, rows: Rows, subtype: str, channels: int, rate: float | None, options: Options
) -> Recording:
    parts, bits = (
        options.pick_parts(path, [""] * channels),
        re.fullmatch(r"PCM_[SU]?(\d+)", subtype),
    )
    scale = 2.0 ** (int(bits[1]) - 1) if bits else 1.0
    return Recording(
        path, rate, lambda: (joined([row[:, n] * scale for n in parts]) for row in rows()), scale
    )


def _raw(data: Stretches, subtype: str, channels: int) -> Rows:
    shape = {"format": "RAW", "subtype": subtype, "channels": channels, "endian": "LITTLE"}
    return lambda: (
        soundfile.read(io.BytesIO(piece), always_2d=True, samplerate=1, **shape)[0]
        for piece in data.pieces(SAMPLE_BYTES[subtype] * channels)
    )


def _with_no_samples(format_chunk: bytes) -> bytes:
    body = b"WAVE" + format_chunk + bytes(len(format_chunk) % 2) + b"data" + bytes(4)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def _reason(error: Exception) -> str:
    return str(getattr(error, "error_string", error))

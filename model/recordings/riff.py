"""Where a WAV file's samples lie, whatever its sizes say.

libsndfile trusts them. They are wrong in a file that was streamed, never closed, or over 4 GiB, and
some recorders write a data chunk for each block.
"""

import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from ..errors import BadInput

log = logging.getLogger(__name__)

# A writer that streams to a pipe cannot go back to the header, and leaves a size this large.
UNKNOWN_SIZE = 0x7FFF0000
WRAP = 1 << 32
ID3V1_BYTES = 128


class Chunk(NamedTuple):
    name: bytes
    start: int
    stop: int


class WavLayout(NamedTuple):
    format: bytes
    """The whole `fmt ` chunk."""
    extents: list[range]


def wav_layout(path: Path) -> WavLayout | None:
    """None for another kind of file, and for a WAV that is as its header says."""
    end = path.stat().st_size
    with path.open("rb") as file:
        magic, riff_size, form = struct.unpack("<4sI4s", file.read(12).ljust(12))
        if magic not in (b"RIFF", b"RF64", b"BW64") or form != b"WAVE":
            return None
        heads: dict[bytes, bytes] = {}
        for data in _chunks(file, 12, end):
            if data.name == b"data":
                break
            file.seek(data.start - 8)
            heads[data.name] = file.read(min(data.stop - data.start + 8, 256))
        else:
            raise BadInput(f"{path} is cut short: it ends before its samples begin")
        size = stated = data.stop - data.start
        if is_long := len(heads.get(b"ds64", b"")) >= 24:
            riff_size, size = struct.unpack("<QQ", heads[b"ds64"][8:24])
        there = end - data.start
        if size > there and (is_long or size < UNKNOWN_SIZE):
            raise BadInput(
                f"{path} is cut short: its header promises {size} bytes, and {there} are there"
            )
        for whole in range(size, there + 1, WRAP):
            if (later := _to_the_end(file, data.start + whole, end)) is not None:
                break
        else:
            # A header that was finished has the file's true size, and then the rest is not samples.
            is_finished = 0 < size <= there and riff_size + 8 == end
            whole, later = size if is_finished else there, []
            if size < whole and size < UNKNOWN_SIZE:
                log.warning(
                    "%s: its header says %d bytes of samples; all %d are read", path, size, there
                )
    extents = [range(data.start, data.start + whole)]
    extents += [range(chunk.start, chunk.stop) for chunk in later if chunk.name == b"data"]
    if extents[-1].stop > end:
        raise BadInput(
            f"{path} is cut short: its last data chunk lacks {extents[-1].stop - end} bytes"
        )
    is_plain = len(extents) == 1 and whole == (size if is_long else stated) and magic != b"BW64"
    return None if is_plain or b"fmt " not in heads else WavLayout(heads[b"fmt "], extents)


def _chunks(file: IO[bytes], start: int, end: int) -> Iterator[Chunk]:
    """For as long as they have names."""
    while start + 8 <= end:
        file.seek(start)
        head = file.read(9)
        # A chunk of odd size is followed by a zero, which some writers leave out.
        if head[0] == 0 and len(head) == 9:
            head, start = head[1:], start + 1
        name, size = struct.unpack("<4sI", head[:8])
        if not (name.isascii() and name.decode().isprintable()):
            return
        yield Chunk(name, start + 8, start := start + 8 + size)


def _to_the_end(file: IO[bytes], start: int, end: int) -> list[Chunk] | None:
    """The chunks from `start` on, unless what is there is more samples."""
    chunks = []
    for chunk in _chunks(file, start, end):
        if chunk.stop > end and chunk.name not in (b"data", b"LIST", b"id3 ", b"ID3 "):
            break
        chunks.append(chunk)
        start = chunk.stop
    file.seek(min(start, end))
    rest = file.read(4).removeprefix(b"\0")[:3]
    is_tag = rest == b"ID3" or (rest == b"TAG" and end - start <= ID3V1_BYTES + 1)
    return chunks if end - start < 8 or is_tag or len(chunks) > 1 else None

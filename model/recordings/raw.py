"""Files with no header: raw I/Q, raw real samples, and packed streams."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..arrays import Floats
from .packed import Stretches, pick_columns, recording_of
from .recording import Options, Recording


def read_raw(
    kind: str, is_complex: bool, path: Path, options: Options, full_scale: float | None = None
) -> Recording:
    """Its channels are interleaved, and are as many as the core's."""
    part, channels, data = np.dtype(kind), options.core_channel[1], Stretches.of_a_file(path)
    width = channels << is_complex
    data.count_rows(path, width * part.itemsize)
    columns = pick_columns(path, options, channels, is_complex)
    # An RTL-SDR's zero lies between two codes.
    zero = 127.5 if is_complex and kind == "u1" else None
    recording = recording_of(path, data.rows(part, width), part, columns, zero=zero)
    return replace(recording, full_scale=full_scale or recording.full_scale)


def read_stream(
    stream: Literal["bitstream", "ternary"],
    order: Literal["big", "little"],
    path: Path,
    options: Options,
) -> Recording:
    """One bit a sample, 1 being +1; or two bits a sample, in two's complement."""
    options.pick_channel(path, [""])

    def blocks() -> Iterator[Floats]:
        for piece in Stretches.of_a_file(path).pieces(1):
            for part in np.array_split(np.frombuffer(piece, np.uint8), 8):
                bits = np.unpackbits(part, bitorder=order).astype(float)
                yield (
                    2 * bits - 1 if stream == "bitstream" else np.where(bits[::2], -1.0, bits[1::2])
                )

    return Recording(path, None, blocks, 1, stream)

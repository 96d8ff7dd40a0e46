"""Samples that lie side by side in stretches of a file, as most binary formats have them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import BadInput
from .recording import BLOCK, Options, Recording, joined

Rows = Callable[[], Iterator[NDArray[Any]]]
"""Blocks from the start, with a column for each real channel, or for I and for Q in turn."""


@dataclass(frozen=True)
class Stretches:
    opened: Callable[[], AbstractContextManager[IO[bytes]]]
    extents: Sequence[range]
    """Of bytes."""

    @classmethod
    def of_a_file(cls, path: Path, extents: Sequence[range] | None = None) -> "Stretches":
        whole = [range(path.stat().st_size)]
        return cls(lambda: path.open("rb"), whole if extents is None else extents)

    def count_rows(self, path: Path, row_bytes: int) -> int:
        rows, extra = divmod(sum(map(len, self.extents)), row_bytes)
        if extra:
            raise BadInput(f"{path} is cut short: its last sample has {extra} of {row_bytes} bytes")
        return rows

    def pieces(self, row_bytes: int) -> Iterator[bytes]:
        """Each holds whole rows."""
        size, held = max(8 * BLOCK // row_bytes, 1) * row_bytes, bytearray()
        with self.opened() as file:
            for extent in self.extents:
                file.seek(extent.start)
                for start in extent[::size]:
                    held += file.read(min(size, extent.stop - start))
                    if len(held) >= size:
                        yield bytes(held[:size])
                        del held[:size]
        if len(held) >= row_bytes:
            yield bytes(held[: len(held) // row_bytes * row_bytes])

    def rows(self, kind: np.dtype[Any], columns: int) -> Rows:
        return lambda: (
            np.frombuffer(piece, kind).reshape(-1, columns)
            for piece in self.pieces(kind.itemsize * columns)
        )


def recording_of(
    path: Path,
    rows: Rows,
    kind: np.dtype[Any],
    columns: Sequence[int],
    rate: float | None = None,
    zero: float | None = None,
) -> Recording:
    """`columns` are those of the real values, or of I and of Q."""
    # No converter has 64 bits: such integers are NumPy's default, and carry no scale.
    half = 2.0 ** (8 * kind.itemsize - 1) if kind.kind in "iu" and kind.itemsize < 8 else None
    centre = (zero or half or 0.0) if kind.kind == "u" else 0.0
    return Recording(
        path,
        rate,
        lambda: (joined([row[:, n].astype(float) - centre for n in columns]) for row in rows()),
        half,
    )


def pick_columns(path: Path, options: Options, channels: int, is_complex: bool) -> list[int]:
    if not is_complex:
        return options.pick_parts(path, [""] * channels)
    if options.is_complex and str(options.channel).count(",") < options.core_channel[1]:
        first = 2 * options.pick_channel(path, [""] * channels)
        return [first, first + 1]
    if options.channel is None:
        raise BadInput(
            f"{path} holds complex I/Q samples, and this core takes real ones. Build it with "
            "signal.complex = true, or give --channel i or --channel q and lose the sign"
        )
    numbers = ["", *map(str, range(1, channels))]
    return options.pick_parts(path, [part + number for number in numbers for part in "iq"])

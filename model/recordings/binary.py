"""Files that are plain arrays: SigMF, raw I/Q, NumPy and packed streams."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..arrays import Floats
from ..errors import BadInput
from .recording import BLOCK, Options, Recording, joined


@dataclass(frozen=True)
class Array:
    """Rows of real numbers in a file. A complex channel is two columns, I and Q."""

    file: Path
    start: int
    rows: int
    columns: int
    kind: np.dtype[Any]

    def column(self, index: int) -> Iterator[Floats]:
        step = max(BLOCK // self.columns, 1)
        with self.file.open("rb") as file:
            file.seek(self.start)
            for first in range(0, self.rows, step):
                count = min(step, self.rows - first) * self.columns
                yield np.fromfile(file, self.kind, count)[index :: self.columns].astype(float)


def _recording(
    path: Path, parts: list[tuple[Array, int]], rate: float | None = None, zero: float | None = None
) -> Recording:
    """`parts` holds the array and column of the real values, or of I and of Q."""
    kind, rows = parts[0][0].kind, parts[0][0].rows
    # No converter has 64 bits: such integers are NumPy's default, and carry no scale.
    half = 2.0 ** (8 * kind.itemsize - 1) if kind.kind in "iu" and kind.itemsize < 8 else None
    centre = (zero or half or 0) if kind.kind == "u" else 0

    def blocks() -> Iterator[Floats]:
        for each in zip(*(array.column(column) for array, column in parts), strict=True):
            yield joined([block - centre for block in each])

    return Recording(path, rate, rows, blocks, half)


def _pick(path: Path, options: Options, channels: int, is_complex: bool) -> list[int]:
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


def read_raw_iq(kind: str, path: Path, options: Options) -> Recording:
    pair = 2 * np.dtype(kind).itemsize
    rows, extra = divmod(path.stat().st_size, pair)
    if extra:
        raise BadInput(f"{path} is cut short: its last sample has {extra} of {pair} bytes")
    array = Array(path, 0, rows, 2, np.dtype(kind))
    # An RTL-SDR's zero lies between two codes.
    return _recording(path, [(array, n) for n in _pick(path, options, 1, True)], zero=127.5)


def read_npy(path: Path, options: Options) -> Recording:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        cause = "it is cut short" if "mmap length" in str(error) else error
        raise BadInput(f"{path} cannot be read as a NumPy array: {cause}") from None
    shape = [size for size in mapped.shape if size != 1] or [1]
    if mapped.dtype.kind not in "iufc" or len(shape) > 2 or not mapped.size:
        raise BadInput(
            f"{path} holds {mapped.dtype} of shape {mapped.shape}: a recording is numbers, with "
            "one axis for time and at most one for channels"
        )
    is_complex = mapped.dtype.kind == "c"
    kind, parts = mapped.real.dtype, 1 + is_complex
    # Time is the longer axis.
    length, channels = max(shape), math.prod(shape) // max(shape)
    columns = _pick(path, options, channels, is_complex)
    if shape[0 if mapped.flags.c_contiguous else -1] == length:
        array = Array(path, mapped.offset, length, channels * parts, kind)
        return _recording(path, [(array, column) for column in columns])
    starts = [mapped.offset + n * length * mapped.dtype.itemsize for n in range(channels)]
    return _recording(
        path, [(Array(path, starts[n // parts], length, parts, kind), n % parts) for n in columns]
    )


def read_sigmf(path: Path, options: Options) -> Recording:
    from sigmf import sigmffile

    names = sigmffile.get_sigmf_filenames(path)
    if path.suffix == ".sigmf-data" and not names["meta_fn"].is_file():
        raise BadInput(f"{path} has no {names['meta_fn'].name} beside it")
    try:
        # The library only warns of a file that is cut short.
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Data source")
            described = sigmffile.fromfile(path)
        info = sigmffile.dtype_info(described.get_global_field("core:datatype"))
        rate = float(described.get_global_field("core:sample_rate") or 0)
        captures = described.get_captures()
        _check_continuous(path, captures)
    except BadInput:
        raise
    except Exception as error:  # malformed metadata surfaces as any kind of error
        cause = "is cut short" if isinstance(error, Warning) else "cannot be read as SigMF"
        raise BadInput(f"{path} {cause}: {error}") from None
    if described.data_file is None:
        raise BadInput(f"{path} has no {names['data_fn'].name} beside it")
    channels, parts = described.num_channels, 1 + info["is_complex"]
    start = described.data_offset or sum(one.get("core:header_bytes", 0) for one in captures)
    array = Array(
        described.data_file,
        start,
        described.sample_count,
        channels * parts,
        info["component_dtype"],
    )
    columns = _pick(path, options, channels, info["is_complex"])
    return _recording(path, [(array, n) for n in columns], rate if 0 < rate < math.inf else None)


def _check_continuous(path: Path, captures: list[dict[str, Any]]) -> None:
    def dropped(capture: dict[str, Any]) -> int:
        return (
            capture.get("core:global_index", capture["core:sample_start"])
            - capture["core:sample_start"]
        )

    for capture in captures[1:]:
        retuned = capture.get("core:frequency") not in (None, captures[0].get("core:frequency"))
        if dropped(capture) != dropped(captures[0]) or capture.get("core:header_bytes") or retuned:
            raise BadInput(
                f"{path} has a gap in time or a retuning at sample "
                f"{capture['core:sample_start']}: split the recording there"
            )


def read_packed(
    stream: Literal["bitstream", "ternary"],
    order: Literal["big", "little"],
    path: Path,
    options: Options,
) -> Recording:
    """One bit a sample, 1 being +1; or two bits a sample, in two's complement."""
    options.pick_channel(path, [""])
    array = Array(path, 0, path.stat().st_size, 1, np.dtype("u1"))

    def blocks() -> Iterator[Floats]:
        for block in array.column(0):
            bits = np.unpackbits(block.astype(np.uint8), bitorder=order).astype(float)
            yield 2 * bits - 1 if stream == "bitstream" else np.where(bits[::2], -1.0, bits[1::2])

    return Recording(
        path, None, array.rows * (8 if stream == "bitstream" else 4), blocks, 1, stream
    )

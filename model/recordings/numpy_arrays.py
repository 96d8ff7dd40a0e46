"""NumPy arrays, in a file or in memory. Time is the longer axis."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import BadInput
from .packed import pick_columns, recording_of
from .recording import BLOCK, Options, Recording

IN_MEMORY = Path("the array")


def read_npy(path: Path, options: Options) -> Recording:
    try:
        # Mapped afresh for each block, the file never fills the memory.
        return _recording(path, lambda: np.lib.format.open_memmap(path, mode="r"), options)
    except BadInput:
        raise
    except (ValueError, EOFError) as error:
        cause = "it is cut short" if "mmap length" in str(error) else error
        raise BadInput(f"{path} cannot be read as a NumPy array: {cause}") from None


def read_array(array: NDArray[Any], options: Options) -> Recording:
    if np.ma.is_masked(array):
        raise BadInput(f"{IN_MEMORY} has masked samples: fill them, or split it there")
    return _recording(IN_MEMORY, lambda: np.asarray(array), options)


def _recording(path: Path, opened: Callable[[], NDArray[Any]], options: Options) -> Recording:
    array = opened()
    shape = [size for size in array.shape if size != 1] or [1]
    if array.dtype.kind not in "iufc" or len(shape) > 2 or not array.size:
        raise BadInput(
            f"{path} holds {array.dtype} of shape {array.shape}: a recording is numbers, with "
            "one axis for time and at most one for channels"
        )
    length, channels, kind = max(shape), math.prod(shape) // max(shape), array.real.dtype
    step = max(BLOCK // channels, 1)

    def rows() -> Iterator[NDArray[Any]]:
        for start in range(0, length, step):
            whole = opened().reshape(shape[0], -1)
            block = (whole if shape[0] == length else whole.T)[start : start + step]
            yield np.ascontiguousarray(block).view(kind)

    return recording_of(
        path, rows, kind, pick_columns(path, options, channels, array.dtype.kind == "c")
    )

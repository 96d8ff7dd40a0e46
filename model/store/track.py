"""A core's results over time. They wait in a temporary file, so length costs no memory."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints

ROW = np.dtype([("time_s", "f8"), ("frequency_hz", "f8"), ("flags", "i8")])
CSV_HEADER = "time_s,frequency_hz,flags"
BLOCK = 1 << 15


class Track:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, time_s: Floats, frequency_hz: Floats, flags: Ints) -> None:
        self._file.seek(self._length * ROW.itemsize)
        self._file.write(np.rec.fromarrays([time_s, frequency_hz, flags], dtype=ROW).tobytes())
        self._length += len(time_s)

    def rows(self, start: int = 0, count: int | None = None) -> NDArray[np.void]:
        self._file.seek(start * ROW.itemsize)
        return np.frombuffer(self._file.read(-1 if count is None else count * ROW.itemsize), ROW)

    def blocks(self, size: int = BLOCK) -> Iterator[NDArray[np.void]]:
        return (self.rows(start, size) for start in range(0, len(self), size))

    @property
    def time_s(self) -> Floats:
        return self.rows()["time_s"]

    @property
    def frequency_hz(self) -> Floats:
        return self.rows()["frequency_hz"]

    @property
    def flags(self) -> Ints:
        return self.rows()["flags"]

    def write_csv(self, file: TextIO) -> None:
        file.write(CSV_HEADER + "\n")
        for block in self.blocks():
            file.writelines(f"{t:.14g},{hz:.13g},{flags}\n" for t, hz, flags in block.tolist())

    def write_json(self, file: TextIO) -> None:
        opening = "["
        for block in self.blocks():
            for t, hz, flags in block.tolist():
                file.write(f'{opening}\n{{"time_s": {t}, "frequency_hz": {hz}, "flags": {flags}}}')
                opening = ","
        file.write("\n]\n")

"""A core's results over time. They wait in a temporary file, so length costs no memory."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..core.design import Results
from ..core.interface import Interface

CSV_HEADER = "time_s,frequency_hz,flags"
BLOCK = 1 << 15


class Track:
    """Has `time_s`, `frequency_hz`, `flags` and each other field of the core, as arrays.

    With several channels, each instant has a result for each in turn, and there is `channel` too.
    """

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        others = [(field.name, "f8") for field in interface.measured_fields.values()]
        self.channels = interface.input.channels
        others += [("channel", "i8")] * (self.channels > 1)
        self._row = np.dtype([("time_s", "f8"), ("frequency_hz", "f8"), ("flags", "i8"), *others])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, results: Results) -> None:
        interface, count = self._interface, len(results.flags)
        numbers, channel = np.divmod(self._length + np.arange(count), self.channels)
        time_s = interface.instants(numbers) / interface.input.rate
        frequency, *others = interface.values(results.words)[:, [0, *interface.measured_fields]].T
        others += [channel] * (self.channels > 1)
        rows = np.rec.fromarrays([time_s, frequency, results.flags, *others], dtype=self._row)
        self._file.seek(self._length * self._row.itemsize)
        self._file.write(rows.tobytes())
        self._length += count

    def rows(self, start: int = 0, count: int | None = None) -> NDArray[np.void]:
        self._file.seek(start * self._row.itemsize)
        return np.frombuffer(
            self._file.read(-1 if count is None else count * self._row.itemsize), self._row
        )

    def blocks(self, size: int = BLOCK) -> Iterator[NDArray[np.void]]:
        return (self.rows(start, size) for start in range(0, len(self), size))

    @property
    def columns(self) -> tuple[str, ...]:
        return self._row.names or ()

    def __getattr__(self, column: str) -> NDArray[Any]:
        if column.startswith("_") or column not in self.columns:
            raise AttributeError(f"this core's results have no {column}")
        return self.rows()[column]

    def write_csv(self, file: TextIO) -> None:
        file.write(",".join(self.columns) + "\n")
        line = "%.14g,%.13g,%d" + ",%.10g" * (len(self.columns) - 3) + "\n"
        for block in self.blocks():
            cells = np.column_stack([block[column] for column in self.columns])
            file.write(line * len(block) % tuple(cells.ravel().tolist()))

    def write_json(self, file: TextIO) -> None:
        line = "\n{" + ", ".join(f'"{column}": %r' for column in self.columns) + "}"
        for number, block in enumerate(self.blocks()):
            file.write(("," if number else "[") + ",".join(line % row for row in block.tolist()))
        file.write("\n]\n")

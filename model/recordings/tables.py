"""CSV and TSV, as oscilloscopes and spreadsheets save them."""

import csv
import itertools
import logging
import math
from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import BadInput
from . import time_axis
from .recording import BLOCK, Options, Recording, joined
from .table_layout import MISSING, TableLayout, find_layout, is_value, split_rows

log = logging.getLogger(__name__)

MAX_BYTES = 2 << 30
HEAD_LINES = 2000


def read_table(path: Path, options: Options) -> Recording:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(
            f"{path} is over {MAX_BYTES >> 30} GiB, the limit for text: save it as WAV or .npy"
        )
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = list(itertools.islice(file, HEAD_LINES))
            layout = find_layout(path, head)
            axes, channels = _roles(layout, head)
            names = [" ".join(layout.heading(column)[:1]) for column in channels]
            if len(names) == 1 and time_axis.is_named_time(names[0]) and not axes:
                raise BadInput(f"{path} has only its column of times, and no values beside them")
            parts = [channels[part] for part in options.pick_parts(path, names)]
            read, lines = _numbers(path, layout, itertools.chain(head, file), parts + axes[:1])
            values, times = joined(read[: len(parts)]), read[len(parts) :]
    except csv.Error as error:
        raise BadInput(f"{path} cannot be read as a table: {error}") from None

    if not axes and any(map(time_axis.is_named_time, *layout.preamble[-1:] or [[]])):
        log.warning("%s: its times are not numbers or ISO times, so gaps cannot be seen", path)
    promised = layout.stated("record length")
    if promised and is_value(promised) and layout.number(promised) > len(values):
        log.warning(
            "%s is cut short: it has %d of the %s rows that it states", path, len(values), promised
        )
    rate = None
    if step := layout.stated("increment|sample interval"):
        seconds = _or_nan(layout, step)
        rate = float(f"{1 / seconds:.14g}") if seconds > 0 else None
    if times and len(values) > 1:
        rate = _rate(path, layout, axes[0], times[0], lines, options) or rate
    starts = range(0, len(values), BLOCK)
    return Recording(path, rate, len(values), lambda: (values[n : n + BLOCK] for n in starts), None)


def _roles(layout: TableLayout, head: list[str]) -> tuple[list[int], list[int]]:
    """The columns that count time or rows, times first, and the channels."""
    rows = list(split_rows(head, layout.separator))[len(layout.preamble) :]
    axes: dict[int, bool] = {}
    for column in layout.columns if len(layout.columns) > 1 else []:
        cells = [row[column] for row in rows if column < len(row)]
        values = np.array(
            [value for cell in cells if math.isfinite(value := _or_nan(layout, cell))]
        )
        heading = layout.heading(column)
        if len(axes) < len(layout.columns) - 1 and time_axis.is_axis(heading, values):
            axes[column] = len(values) > 1 and time_axis.counts_rows(heading, values)
    return sorted(axes, key=axes.__getitem__), [n for n in layout.columns if n not in axes]


def _or_nan(layout: TableLayout, cell: str) -> float:
    try:
        return layout.number(cell)
    except ValueError:
        return math.nan


def _numbers(
    path: Path, layout: TableLayout, lines: Iterable[str], columns: list[int]
) -> tuple[list[Floats], "array[int]"]:
    """Each column's numbers, and the line that each row came from."""
    numbers, origins = [array("d") for _ in columns], array("q")
    skipped: tuple[int, str] | None = None
    rows = enumerate(split_rows(lines, layout.separator), 1)
    for line, row in itertools.islice(rows, len(layout.preamble), None):
        row += [""] * (layout.columns[-1] + 1 - len(row))
        first = row[layout.columns[0]]
        # Words may follow the numbers, as a total does. Among them they are a fault.
        if not is_value(first) and (first or not any(is_value(row[n]) for n in columns)):
            # Beside times, an empty line hides nothing that the times would not show.
            if any(row) or len(columns) == 1:
                skipped = skipped or (line, first)
            continue
        if skipped:
            raise _not_a_number(path, *skipped)
        if any(map(is_value, row[layout.columns[-1] + 1 :])):
            raise BadInput(
                f"{path}, line {line}: more numbers than in the other rows. If numbers hold "
                "commas, save the table with semicolons"
            )
        origins.append(line)
        for column, found in zip(columns, numbers, strict=True):
            found.append(_or_nan(layout, row[column]))
            if not math.isfinite(found[-1]):
                raise _not_a_number(path, line, row[column])
    if skipped and skipped[1]:
        log.warning(
            "%s: line %d and what follows are not samples, and are left out", path, skipped[0]
        )
    return [np.frombuffer(found) for found in numbers], origins


def _not_a_number(path: Path, line: int, cell: str) -> BadInput:
    if not cell:
        return BadInput(f"{path}, line {line}: a value is missing, or the file is cut short")
    kind = "NaN or infinite" if MISSING.fullmatch(cell) else "not a number"
    return BadInput(f"{path}, line {line}: {cell[:40]!r} is {kind}")


def _rate(
    path: Path,
    layout: TableLayout,
    column: int,
    times: Floats,
    lines: "array[int]",
    options: Options,
) -> float | None:
    if fault := time_axis.first_irregularity(times):
        where = f"{path}, line {lines[fault[0]]}: {fault[1]}"
        if options.rate is None:
            raise BadInput(
                f"{where}. Split the file there, or give --rate to take its rows as even"
            )
        log.warning("%s; the rows are taken as evenly spaced", where)
        return None
    heading = layout.heading(column)
    if time_axis.counts_rows(heading, times):
        return None
    unit = time_axis.unit_in_seconds([layout.stated("horizontal units") or "", *heading])
    return time_axis.rate_of(times * (unit or 1))

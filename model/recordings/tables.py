"""CSV and TSV, as oscilloscopes and spreadsheets save them."""

import csv
import itertools
import logging
from collections import deque
from pathlib import Path
from typing import TextIO

import numpy as np

from ..arrays import Floats, Ints
from ..errors import BadInput
from . import time_axis
from .recording import Options, Recording, in_blocks, joined
from .table_layout import BLANK, TableLayout, cell, find_layout

log = logging.getLogger(__name__)

MAX_BYTES = 2 << 30
HEAD_LINES, PIECE_CHARACTERS = 2000, 1 << 20
# Instruments write 9.9e37 for a value beyond their range.
OVERRANGE = 1e30


def read_table(path: Path, options: Options) -> Recording:
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is over {MAX_BYTES >> 30} GiB, the limit for text: use WAV or .npy")
    try:
        with path.open(encoding=options.encoding or "utf-8-sig", errors="replace") as file:
            head = list(itertools.islice(file, options.skip_rows, options.skip_rows + HEAD_LINES))
            layout = find_layout(path, head, options)
            axes, channels = _roles(layout, head[len(layout.preamble) :])
            names = [" ".join(layout.heading(column)[:1]) for column in channels]
            if len(names) == 1 and time_axis.is_named_time(names[0]) and not axes:
                raise BadInput(f"{path} has only its column of times, and no values beside them")
            parts = [channels[part] for part in options.pick_parts(path, names)]
            read, lines = _samples(layout, file, parts + axes[:1])
    except (csv.Error, UnicodeError) as error:
        raise BadInput(f"{path} cannot be read as a table: {error}; try --encoding") from None

    if not axes and any(map(time_axis.is_named_time, *layout.preamble[-1:] or [[]])):
        log.warning("%s: its times are not numbers or ISO times, so gaps cannot be seen", path)
    if (promised := layout.number(layout.stated("record length"))) > len(lines):
        log.warning("%s is cut short: it has %d of its %d rows", path, len(lines), promised)
    rate = _rate(layout, axes[0], read[-1], lines, options) if axes and len(lines) > 1 else None
    return Recording(
        path, rate or layout.stated_rate(), in_blocks(joined(list(read[: len(parts)]))), None
    )


def _roles(layout: TableLayout, rows: list[str]) -> tuple[list[int], list[int]]:
    """The columns that count time or rows, times first, and the channels."""
    axes: dict[int, bool] = {}
    for column, values in zip(
        layout.columns, layout.numbers("".join(rows), layout.columns), strict=True
    ):
        values, heading = values[np.isfinite(values)], layout.heading(column)
        if len(axes) < len(layout.columns) - 1 and time_axis.is_axis(heading, values):
            axes[column] = len(values) > 1 and time_axis.counts_rows(heading, values)
    return sorted(axes, key=axes.__getitem__), [n for n in layout.columns if n not in axes]


def _samples(layout: TableLayout, file: TextIO, columns: list[int]) -> tuple[Floats, Ints]:
    """Each column's numbers, and each row's line. Words may follow them, as a total does."""
    pieces, line = [], layout.first_line
    _line(file, line - 1)
    while text := file.read(PIECE_CHARACTERS) + file.readline():
        pieces.append(layout.numbers(text, columns, line))
        line += pieces[-1].shape[1]
    read = np.hstack(pieces)
    is_good = np.all((read < OVERRANGE) & (read > -OVERRANGE), axis=0)
    # Beside times, an empty line hides nothing that the times would not show.
    is_empty = np.all(read == BLANK, axis=0) & (len(columns) > 1)
    for bad in np.flatnonzero(~is_good & ~is_empty)[:1].tolist():
        line, place = layout.first_line + bad, columns[np.argmin(np.abs(read[:, bad]) < OVERRANGE)]
        text = cell(next(layout.rows(_line(file, line))), place)
        fault = (
            f"{text[:40]!r} is not a number, or is NaN or overrange"
            if text
            else "a value is missing"
        )
        if is_good[bad:].any() or not bad:
            raise BadInput(f"{layout.path}, line {line}: {fault}")
        if text:
            log.warning("%s, line %d: %s; the rest is left out", layout.path, line, fault)
    return read if is_good.all() else read[:, is_good], layout.first_line + np.flatnonzero(is_good)


def _line(file: TextIO, number: int) -> str:
    """The line of that number, from 1. The file is left just after it."""
    file.seek(0)
    return "".join(deque((file.readline() for _ in range(number)), maxlen=1))


def _rate(
    layout: TableLayout, column: int, times: Floats, lines: Ints, options: Options
) -> float | None:
    if fault := time_axis.first_irregularity(times):
        where = f"{layout.path}, line {lines[fault[0]]}: {fault[1]}"
        if options.rate is None:
            raise BadInput(
                f"{where}. Split the file there, or give --rate to take its rows as even"
            )
        log.warning("%s; the rows are taken as evenly spaced", where)
    elif not time_axis.counts_rows(heading := layout.heading(column), times[:HEAD_LINES]):
        unit = time_axis.unit_in_seconds([layout.stated("horizontal units"), *heading])
        return time_axis.rate_of(times, unit or 1)
    return None

"""What a table's first lines say of it: separators, where the numbers start, and their names."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..errors import BadInput

Row = list[str]

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")  # noqa: RUF001
CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:?\d\d)?")
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|#[\w/]+[!?]", re.IGNORECASE)
GROUPED = r"[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?"


@dataclass(frozen=True)
class TableLayout:
    separator: str
    decimal: str
    columns: list[int]
    """Those that hold numbers."""
    preamble: list[Row]

    def heading(self, column: int) -> list[str]:
        """A column's name and unit: its cells in the full rows just above the numbers."""
        cells: list[str] = []
        for row in reversed([row for row in self.preamble if any(row)][-2:]):
            if sum(bool(_cell(row, n)) for n in self.columns) < max(len(self.columns) - 1, 1):
                break
            cells.insert(0, _cell(row, column))
            if not any(_is_unit(_cell(row, n)) for n in self.columns):
                break
        return [cell for cell in cells if cell]

    def stated(self, key: str) -> str | None:
        """The value beside or below a word of the preamble."""
        for row, below in zip(self.preamble, [*self.preamble[1:], []], strict=False):
            for column, cell in enumerate(row):
                if re.fullmatch(key, cell, re.IGNORECASE):
                    return _cell(row, column + 1) or _cell(below, column) or None
                if joined := re.fullmatch(rf"(?:{key})\s*[,:=]\s*(\S+)", cell, re.IGNORECASE):
                    return joined[1]
        return None

    def number(self, cell: str) -> float:
        """A date or time of day gives seconds. Raises ValueError."""
        if ":" in cell:
            moment = datetime.fromisoformat(cell if cell[4:5] == "-" else f"1970-01-01T{cell}")
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        grouping = "," if self.decimal == "." else "."
        if grouping in cell:
            if not _is_grouped(cell, grouping):
                raise ValueError(cell)
            cell = cell.replace(grouping, "")
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        return (line.removeprefix("#").split() for line in lines)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in rows)


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell) or MISSING.fullmatch(cell))


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_unit(cell: str) -> bool:
    return bool(re.fullmatch(r"[(\[]?(\S?[sVA]|sec|seconds?|volts?|sequence)[)\]]?", cell, re.I))


def _is_grouped(cell: str, grouping: str) -> bool:
    decimal = "," if grouping == "." else "."
    return bool(re.fullmatch(GROUPED.format(re.escape(grouping), re.escape(decimal)), cell))


def find_layout(path: Path, lines: list[str]) -> TableLayout:
    """From the file's first lines."""
    digits = [line for line in lines if re.search(r"\d", line)]
    body = digits[len(digits) // 2 :]
    marks = [mark for mark in ";\t|," if 2 * sum(mark in line for line in body) > len(body)]
    # Spaces separate only where commas do not: "1, 2" is not "1,5 2,5".
    if marks in ([], [","]) and all(re.search(r"\d +[-+.\d]", line) for line in body):
        marks = [" "]
    layout = _layout(path, lines, marks[0] if marks else ";")
    if layout.separator == "," and _commas_are_decimal(path, layout, lines):
        return _layout(path, lines, ";")
    names = layout.preamble[-1] if layout.preamble else []
    if (
        layout.separator == ","
        and 1 < len(names) <= layout.columns[-1]
        and "." not in "".join(body)
    ):
        raise BadInput(
            f"{path}, line {len(layout.preamble) + 1}: the rows have more cells than the "
            f"{len(names)} names above them. If numbers hold commas, save it with semicolons"
        )
    return layout


def _layout(path: Path, lines: list[str], separator: str) -> TableLayout:
    rows = list(split_rows(lines, separator))
    shapes = [tuple(n for n, cell in enumerate(row) if is_value(cell)) for row in rows]
    commonest = Counter(filter(None, shapes)).most_common(1)
    if not commonest:
        raise BadInput(
            f"{path} has no numbers in its first {len(lines)} lines; a table must be UTF-8 text"
        )
    columns = list(commonest[0][0])
    start = next(n for n, shape in enumerate(shapes) if set(columns) <= set(shape))

    def follows_names(row: int) -> bool:
        above = rows[row - 1] if row else []
        return not shapes[row - 1] and all(_cell(above, n) for n in columns)

    # A first row with a hole in it is data, to be named as faulty, and not a title.
    while start and (
        columns[0] in shapes[start - 1]
        or (set(columns) & set(shapes[start - 1]) and follows_names(start - 1))
    ):
        start -= 1
    by_column = [
        [_cell(row, n) for row in rows[start:] if NUMBER.fullmatch(_cell(row, n))] for n in columns
    ]
    return TableLayout(separator, _decimal_mark(path, by_column), columns, rows[:start])


def _decimal_mark(path: Path, columns: list[list[str]]) -> str:
    numbers = [cell for column in columns for cell in column]
    for mark in ".,":
        if any(mark in cell and not _is_grouped(cell, mark) for cell in numbers):
            return mark
    for column in columns:
        marked = [cell for cell in column if "," in cell or "." in cell]
        if marked and len(marked) < len(column):
            raise BadInput(
                f"{path}: {marked[0]} may have a decimal mark or a thousands separator; save "
                "the table without thousands separators"
            )
    return "," if any("," in cell for cell in numbers) else "."


def _commas_are_decimal(path: Path, layout: TableLayout, lines: list[str]) -> bool:
    """Whether rows such as 12,5 are one column and not two."""
    data = [line.strip() for line in lines[len(layout.preamble) :] if line.strip()]
    if len(layout.columns) != 2 or not all(
        re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", d) for d in data
    ):
        return False
    if any(re.match(r"-0,|.*,0\d", line) for line in data):
        return True
    if names := [row for row in layout.preamble if any(row)]:
        return len(names[-1]) == 1
    firsts = [int(line.partition(",")[0]) for line in data]
    if firsts == sorted(set(firsts)):
        return False
    raise BadInput(
        f"{path}: {data[0]} may be one number with a decimal comma, or two numbers; add a first "
        "line that names each column"
    )

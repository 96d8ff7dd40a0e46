"""What a table's first lines say of it: separators, where the numbers start, and their names."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import BadInput
from .recording import Options

Row = list[str]

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")  # noqa: RUF001
CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:?\d\d)?")
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|#[\w/]+[!?]", re.IGNORECASE)
RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs)(?: ?[(\[_]([kmg]?)(?:hz|sa?/s|sps)[)\]]?)?[ \t:=,;]+"
    r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\d.]|,\d)[ \t,;]*(?:([kmg]?)(?:hz|sa?/s|sps)\b|$)",
    re.IGNORECASE | re.MULTILINE,
)
MAYBE_DECIMAL = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
AS_IN_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
BLANK = -math.inf
COMMAS = "If numbers hold commas, save the table with semicolons"
GROUPED = r"[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?"


@dataclass(frozen=True)
class TableLayout:
    path: Path
    separator: str
    decimal: str = "."
    columns: list[int] = field(default_factory=list)
    """Those that hold numbers."""
    preamble: list[Row] = field(default_factory=list)
    first_line: int = 1

    def rows(self, text: str) -> Iterator[Row]:
        lines = text.removesuffix("\n").split("\n")
        if self.separator == " ":
            return (line.removeprefix("#").split() for line in lines)
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        return ([text.strip() for text in row] for row in rows)

    def heading(self, column: int) -> list[str]:
        """A column's name and unit: its cells in the full rows just above the numbers."""
        cells: list[str] = []
        for row in reversed([row for row in self.preamble if any(row)][-2:]):
            if sum(bool(cell(row, n)) for n in self.columns) < max(len(self.columns) - 1, 1):
                break
            cells.insert(0, cell(row, column))
            if not any(_is_unit(cell(row, n)) for n in self.columns):
                break
        return [text for text in cells if text]

    def stated(self, key: str) -> str:
        """The value beside or below a word of the preamble."""
        for row, below in zip(self.preamble, [*self.preamble[1:], []], strict=False):
            for column, text in enumerate(row):
                if re.fullmatch(key, text, re.IGNORECASE):
                    return cell(row, column + 1) or cell(below, column)
                if joined := re.fullmatch(rf"(?:{key})\s*[,:=]\s*(\S+)", text, re.IGNORECASE):
                    return joined[1]
        return ""

    def stated_rate(self) -> float | None:
        if (step := self.number(self.stated("increment|sample interval"))) > 0:
            return float(f"{1 / step:.14g}")
        found = RATE.search("\n".join(map(self.separator.join, self.preamble)))
        if not found or ("." in found[2] and self.decimal == ","):
            return None
        return float(found[2]) * 1e3 ** " kmg".index((found[1] or found[3] or " ").lower()) or None

    def number(self, text: str) -> float:
        """Or NaN. A date or a time of day gives seconds."""
        grouping = "," if self.decimal == "." else "."
        try:
            if ":" in text:
                moment = datetime.fromisoformat(text if text[4:5] == "-" else f"1970-01-01T{text}")
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if grouping in text and not _is_grouped(text, grouping):
                return math.nan
            return float(text.replace(grouping, "").translate(AS_IN_PYTHON))
        except ValueError:
            return math.nan

    def numbers(self, text: str, columns: list[int], line: int = 0) -> Floats:
        """For each column, each line's number, NaN or `BLANK`. Arrow reads plain rows faster."""
        from pyarrow import ArrowException, BufferOutputStream, csv, float64

        kinds, width = {f"f{n}": float64() for n in columns}, self.columns[-1] + 1
        read = csv.ReadOptions(autogenerate_column_names=True)
        parse = csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False)
        convert = csv.ConvertOptions(column_types=kinds, null_values=[], decimal_point=self.decimal)
        # A thread of Arrow's that frees Python's memory while Python exits aborts the process.
        (its_own := BufferOutputStream()).write(text.encode())
        with suppress(ArrowException, KeyError):
            table = csv.read_csv(its_own.getvalue(), read, parse, convert)
            if self.separator != " " or table.num_columns == width:
                return np.array([table[name].to_numpy() for name in kinds])
        rows = list(self.rows(text))
        for number, row in enumerate(rows if line else (), line):
            if any(map(is_value, row[width:])) and is_value(cell(row, self.columns[0])):
                raise BadInput(f"{self.path}, line {number}: more numbers than above. {COMMAS}")
        return np.array(
            [[self.number(cell(r, n)) if any(r) else BLANK for r in rows] for n in columns]
        )


def is_value(text: str) -> bool:
    return bool(NUMBER.fullmatch(text) or CLOCK.fullmatch(text) or MISSING.fullmatch(text))


def cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_unit(text: str) -> bool:
    return bool(re.fullmatch(r"[(\[]?(\S?[sVA]|sec|seconds?|volts?|sequence)[)\]]?", text, re.I))


def _is_grouped(text: str, grouping: str) -> bool:
    decimal = "," if grouping == "." else "."
    return bool(re.fullmatch(GROUPED.format(re.escape(grouping), re.escape(decimal)), text))


def find_layout(path: Path, lines: list[str], options: Options) -> TableLayout:
    """From the file's first lines."""
    digits = [line for line in lines if re.search(r"\d", line)]
    body = digits[len(digits) // 2 :]
    marks = [mark for mark in ";\t|," if 2 * sum(mark in line for line in body) > len(body)]
    # Spaces separate only where commas do not: "1, 2" is not "1,5 2,5".
    if marks in ([], [","]) and all(re.search(r"\d +[-+.\d]", line) for line in body):
        marks = [" "]
    layout = _layout(path, lines, options.separator or [*marks, ";"][0], options.skip_rows)
    if layout.separator == "," and not options.separator and _commas_are_decimal(layout, lines):
        return _layout(path, lines, ";", options.skip_rows)
    names = len(layout.preamble[-1]) if layout.preamble else 0
    if layout.separator == "," and 1 < names <= layout.columns[-1] and "." not in "".join(body):
        raise BadInput(f"{path}, line {layout.first_line}: more cells than names. {COMMAS}")
    return layout


def _layout(path: Path, lines: list[str], separator: str, skipped: int) -> TableLayout:
    rows = list(TableLayout(path, separator).rows("".join(lines)))
    shapes = [tuple(n for n, text in enumerate(row) if is_value(text)) for row in rows]
    commonest = Counter(filter(None, shapes)).most_common(1)
    if not commonest:
        raise BadInput(f"{path} begins with no numbers: try --encoding or --skip-rows")
    columns = list(commonest[0][0])
    start = next(n for n, shape in enumerate(shapes) if set(columns) <= set(shape))

    def follows_names(row: int) -> bool:
        above = rows[row - 1] if row else []
        return not shapes[row - 1] and all(cell(above, n) for n in columns)

    # A first row with a hole in it is data, to be named as faulty, and not a title.
    while start and (
        columns[0] in shapes[start - 1]
        or (set(columns) & set(shapes[start - 1]) and follows_names(start - 1))
    ):
        start -= 1
    by_column = [
        [cell(row, n) for row in rows[start:] if NUMBER.fullmatch(cell(row, n))] for n in columns
    ]
    decimal = _decimal_mark(path, by_column)
    return TableLayout(path, separator, decimal, columns, rows[:start], skipped + start + 1)


def _decimal_mark(path: Path, columns: list[list[str]]) -> str:
    numbers = [text for column in columns for text in column]
    for mark in ".,":
        if any(mark in text and not _is_grouped(text, mark) for text in numbers):
            return mark
    for column in columns:
        marked = [text for text in column if "," in text or "." in text]
        if marked and len(marked) < len(column):
            raise BadInput(f"{path}: {marked[0]} may hold a thousands separator; save it with none")
    return "," if any("," in text for text in numbers) else "."


def _commas_are_decimal(layout: TableLayout, lines: list[str]) -> bool:
    """Whether rows such as 12,5 are one column and not two."""
    data = [line.strip() for line in lines[len(layout.preamble) :] if line.strip()]
    if len(layout.columns) != 2 or not all(map(MAYBE_DECIMAL.fullmatch, data)):
        return False
    names = [len(row) for row in layout.preamble if any(row)]
    if (is_sure := any(re.match(r"-0,|.*,0\d", line) for line in data)) or names:
        return is_sure or names[-1] == 1
    if (firsts := [int(line.partition(",")[0]) for line in data]) == sorted(set(firsts)):
        return False
    raise BadInput(f"{layout.path}: is {data[0]} one number or two? Give --separator ';' or ','")

"""Delimited tables as spreadsheets save them: any usual separator, decimal commas, a title, blank rows."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import Origins
from pedcore.io.parsing.text import line_error

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 100
_NUMBERS_IN_A_ROW = 4  # a line above the header with this many is no title
_MAX_HEADER_LENGTH = 10_000
_ROWS_PER_BATCH = 512  # small enough that a batch dies young, which spares the garbage collector
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*")


def heading_key(heading: str) -> str:
    """Reduce a heading such as "X Min (px)" to "xmin"."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.casefold())


class Table:
    """The rows below a header.

    Parameters
    ----------
    path, text
        The file and its contents.
    is_header
        Says whether a row, given as `heading_key` of each cell, is the header. If none is, `headings` is empty.
    """

    def __init__(self, path: Path, text: str, is_header: Callable[[list[str]], bool]) -> None:
        self.path = path
        self.headings: list[str] = []
        self._lines = io.StringIO(text)
        self._delimiter = ","
        self._header_line = 0
        self._decimal_marks: dict[str, tuple[int, str]] = {}
        self._comma_is_decimal = False
        stray_row = 0
        for number, line in enumerate(itertools.islice(self._lines, _HEADER_SEARCH_LINES), 1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter, skipinitialspace=True), [])
                keys = [heading_key(cell) for cell in cells]
                if not stray_row and sum(map(str.isdecimal, keys)) >= _NUMBERS_IN_A_ROW:
                    stray_row = number
                if is_header(keys):
                    if 0 < stray_row < number:
                        raise line_error(path, stray_row, f"a row of data stands above the header on line {number}")
                    self.headings, self._delimiter, self._header_line = keys, delimiter, number
                    return

    def read(
        self, texts: Mapping[str, str], numbers: Mapping[str, str]
    ) -> tuple[Origins, dict[str, list[str]], dict[str, NDArray[np.float64]]]:
        """Read columns of text and of numbers, each given as {name to return: heading}. An empty number is NaN."""
        for heading in (*texts.values(), *numbers.values()):
            if self.headings.count(heading) != 1:
                raise line_error(self.path, self._header_line, f"the header must name the column {heading!r} once")
        all_lines: list[int] = []
        text_columns: dict[str, list[str]] = {name: [] for name in texts}
        batches = {name: [np.empty(0)] for name in numbers}
        for lines, rows in self._batches():
            columns = dict(zip(self.headings, zip(*rows, strict=True), strict=True))
            all_lines += lines
            for name, heading in texts.items():
                text_columns[name] += columns[heading]
            for name, heading in numbers.items():
                batches[name].append(self._numbers(columns[heading], lines, heading))
        self._check_decimal_marks()
        return Origins(self.path, all_lines), text_columns, {name: np.concatenate(b) for name, b in batches.items()}

    def _batches(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        width = len(self.headings)
        lines: list[int] = []
        rows: list[list[str]] = []
        try:
            for row in reader:
                line = self._header_line + reader.line_num
                if len(row) != width or not row[0]:
                    if not "".join(row).strip():
                        continue
                    if "".join(row[width:]).strip():
                        problem = f"{len(row)} cells under {width} headings; quote cells that hold {self._delimiter!r}"
                        raise line_error(self.path, line, problem)
                    row = (row + [""] * width)[:width]
                lines.append(line)
                rows.append(row)
                if len(rows) == _ROWS_PER_BATCH:
                    yield lines, rows
                    lines, rows = [], []
        except csv.Error as error:
            raise line_error(self.path, self._header_line + reader.line_num, f"bad CSV ({error})") from None
        if rows:
            yield lines, rows

    def _numbers(self, cells: Sequence[str], lines: Sequence[int], heading: str) -> NDArray[np.float64]:
        if "." not in self._decimal_marks:
            for line, cell in zip(lines, cells, strict=True):
                if "." in cell:
                    self._decimal_marks["."] = (line, cell)
                    break
        try:
            values = np.array(cells, dtype=np.float64)
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass
        return np.array([self._number(cell, line, heading) for line, cell in zip(lines, cells, strict=True)])

    def _number(self, cell: str, line: int, heading: str) -> float:
        if not cell.strip():
            return np.nan
        if "," in cell:
            self._decimal_marks.setdefault(",", (line, cell))
            self._comma_is_decimal = self._comma_is_decimal or not _MAYBE_THOUSANDS.fullmatch(cell)
        try:
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = np.nan
        if not -np.inf < value < np.inf:
            raise line_error(self.path, line, f"{heading} must be a plain, finite number, not {cell!r}")
        return value

    def _check_decimal_marks(self) -> None:
        """Refuse a table in which a comma or a point may group thousands."""
        if "," not in self._decimal_marks:
            return
        line, cell = self._decimal_marks[","]
        if "." in self._decimal_marks:
            other_line, other = self._decimal_marks["."]
            problem = f"{cell!r} has a comma but {other!r} on line {other_line} has a point"
        elif self._comma_is_decimal or self._delimiter == ";":
            return
        else:
            problem = f"the comma in {cell!r} may mark decimals or thousands"
        raise line_error(self.path, line, f"{problem}; write numbers with one decimal mark and no thousands separator")

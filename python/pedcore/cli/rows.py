"""The rows of ``count`` and ``events``, as CSV or JSON lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from pedcore.cli.run import Run
from pedcore.io.formats import delimiter_of
from pedcore.io.parsing.spreadsheet import text_cell

Cell = str | float | None


class Rows:
    """Opens a run's output, and hands each row to its reader at once."""

    def __init__(self, run: Run, format: str, columns: Sequence[str]) -> None:
        self._text, self._delimiter = run.text(), delimiter_of(run.output)
        self._json, self._columns = format == "jsonl", columns
        if not self._json:
            self.write(columns)

    def write(self, cells: Iterable[Cell]) -> None:
        """Write a row. Fractions are rounded to thousandths, and None leaves a cell empty."""
        cells = [round(cell, 3) if isinstance(cell, float) else cell for cell in cells]
        if self._json:
            line = json.dumps(dict(zip(self._columns, cells, strict=True)))
        else:
            line = self._delimiter.join(map(_csv_cell, cells))
        self._text.write(line + "\n")
        self._text.flush()


def _csv_cell(cell: Cell) -> str:
    return "" if cell is None else text_cell(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")

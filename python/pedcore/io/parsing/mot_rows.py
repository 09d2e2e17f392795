"""The rows of a MOTChallenge file, whose frames and pixels are counted from 1."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import BoxRows, Origins
from pedcore.io.parsing.text import line_error, numbered_lines

_FORM = "frame,id,left,top,width,height,conf"


def _cells(line: str) -> list[str]:
    line = line.replace('"', "").replace("\N{MINUS SIGN}", "-")
    if ";" in line:
        line = line.replace(",", ".").replace(";", ",")
    line = line.rstrip(", ")
    return line.split(",") if "," in line else line.split()


def looks_like_mot(text: str) -> bool:
    """Say whether the first line is a row of six or more numbers."""
    first = next((line for _, line in numbered_lines(text[:4096])), "")
    try:
        return len([float(cell) for cell in _cells(first)]) >= 6
    except ValueError:
        return False


def read_mot_rows(path: Path, text: str) -> tuple[BoxRows, NDArray[np.float64]]:
    """Return the 0-based boxes, with conf as their scores, and the (N, 0 or more) columns that follow conf."""
    lines: list[int] = []
    values: list[float] = []
    width = 0
    for number, line in numbered_lines(text):
        cells = _cells(line)
        if not cells or (not lines and cells[0].strip("# ").casefold() in ("frame", "sep=")):
            continue
        width = width or max(len(cells), 6)
        if len(cells) != width:
            raise line_error(path, number, f"expected {width} values that begin {_FORM}, not {len(cells)}")
        try:
            values += map(float, cells)
        except ValueError:
            raise line_error(path, number, f"expected the numbers {_FORM}, not {line[:80]!r}") from None
        lines.append(number)
    table = np.array(values).reshape(len(lines), width or 7)
    origins = Origins(path, lines)
    origins.refuse(~np.isfinite(table).all(axis=1), "every value must be finite")
    xywh = table[:, 2:6] - (1, 1, 0, 0)
    origins.check_boxes(xywh)
    scores = table[:, 6] if table.shape[1] > 6 else None
    frames, tracks = origins.frames(table[:, 0], first=1), table[:, 1].clip(-1, 2**53).astype(np.int64)
    return BoxRows(origins, xywh, frames=frames, scores=scores, tracks=tracks), table[:, 7:]

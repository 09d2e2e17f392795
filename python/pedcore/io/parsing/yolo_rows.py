"""The rows of a YOLO text file, whose coordinates are normalised by the image's width and height.

A row is a class, then a box, a box with keypoints or a polygon, then perhaps a score, then perhaps a tracker's id.
Nothing in the file says which, so the numbers have to.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import BoxRows, Origins
from pedcore.io.parsing.text import line_error, numbered_lines, read_text

#: Boxes may leave the image a little, but a larger value can only be in pixels.
_MAX_NORMALISED = 2.0
_COCO_KEYPOINTS = 17
#: Files that list the classes, one name to a line.
NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def is_label_file(path: Path) -> bool:
    """Tell a text file that may hold boxes from a list of classes."""
    return path.name.lower() not in NAME_LISTS


def _crossings(points: NDArray[np.float64]) -> int:
    """Count the origins where the closed line through `points` crosses itself."""
    edges, offsets = np.roll(points, -1, axis=0) - points, points - points[:, None]
    sides = edges[:, :1] * offsets[..., 1] - edges[:, 1:] * offsets[..., 0]
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return int((straddles & straddles.T).sum()) // 2


def _keypoint_values(values: list[float]) -> int:
    """Return how many of a row's values are keypoints that follow a box."""
    if len(values) < 7 or max(map(abs, values[:-1])) > _MAX_NORMALISED:
        return 0
    flags = [min(flag, _MAX_NORMALISED) for flag in values[6::3]]
    if 2 in flags and set(flags) <= {0, 1, 2}:  # Labels mark a visible keypoint with 2, which no coordinate is.
        return 3 * len(flags)
    for count in (2 * _COCO_KEYPOINTS, 3 * _COCO_KEYPOINTS):
        if 0 <= len(values) - 4 - count <= 2:
            # A polygon may have as many values, but does not cross itself. The last pair may be a score and an id.
            corners = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
            return count if _crossings(corners) > 1 and _crossings(corners[:-1]) > 1 else 0
    return 0


def _split_row(cells: list[str], keypoints: bool, scored: bool) -> tuple[list[float], float, int]:
    """Return the coordinates of a row's box or polygon, its score or NaN, and its id or -1."""
    values = list(map(float, cells))
    points = len(values) - 4 if keypoints else _keypoint_values(values)
    if points:
        cells, values = cells[:4] + cells[4 + points :], values[:4] + values[4 + points :]
    track = -1
    if len(values) > 4 and cells[-1].isdecimal():
        # A last 1 may also be a full score, or the foot of the image.
        is_extra = len(values) == 6 or scored == (len(values) % 2 == 0)
        if values[-1] > 1 or (values[-1] == 1 and is_extra):
            track = int(min(values.pop(), 2**31))
    return values[: len(values) // 2 * 2], values[-1] if len(values) % 2 else math.nan, track


def have_scores(files: Iterable[Path]) -> bool:
    """Tell whether one run's results were saved with scores, by the first row that does not end in 1."""
    for file in files:
        for row, (_, line) in enumerate(numbered_lines(read_text(file))):
            if line.split()[-1] != "1":
                scores = read_yolo_rows(file).scores
                return scores is not None and not math.isnan(scores[row])
    return True


def read_yolo_rows(path: Path, *, keypoints: bool = False, scored: bool = False) -> BoxRows:
    """Read the boxes, which stay normalised. Pass `keypoints` or `scored` where the rows are known to have those."""
    lines, categories, boxes, scores, tracks = [], [], [], [], []
    for number, line in numbered_lines(read_text(path)):
        cells = line.replace(",", ".").split()
        try:
            valid = len(cells) >= 5 and all(math.isfinite(float(cell)) for cell in cells)
        except ValueError:
            valid = False
        if not valid or (category := float(cells[0])) < 0 or not category.is_integer():
            raise line_error(path, number, f"expected the numbers 'class cx cy w h', not {line[:80]!r}")
        values, score, track = _split_row(cells[1:], keypoints, scored)
        if max(map(abs, values)) >= _MAX_NORMALISED:
            raise line_error(path, number, "coordinates must be divided by the image's width and height")
        if len(values) == 4:
            cx, cy, width, height = values
            boxes.append((cx - width / 2, cy - height / 2, width, height))
        else:
            xs, ys = values[0::2], values[1::2]
            boxes.append((min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))
        lines.append(number)
        categories.append(str(int(category)))
        scores.append(score)
        tracks.append(track)
    rows = BoxRows(Origins(path, lines), np.array(boxes).reshape(-1, 4), scores=np.array(scores), categories=categories)
    rows.tracks = np.array(tracks, dtype=np.int64)
    rows.origins.check_boxes(rows.xywh)
    return rows

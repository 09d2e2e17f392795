"""The rows of a YOLO text file, whose coordinates are shares of the image's width and height.

A row is a class, then a box, a box with keypoints or a polygon, then perhaps a score, then perhaps a tracker's id.
Nothing in the file says which, so the numbers have to.
"""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.parsing.rows import BoxRows, Places
from pedcore.parsing.text import line_error, numbered_lines, read_text

#: Boxes may leave the image a little, but a larger value can only be in pixels.
_MAX_SHARE = 2.0
_FEWEST_KEYPOINTS, _COCO_KEYPOINTS = 4, 17
#: Files that list the classes, one name to a line.
NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def is_label_file(path: Path) -> bool:
    """Tell a text file that may hold boxes from a list of classes."""
    return path.name.lower() not in NAME_LISTS


def _near_box(points: NDArray[np.float64], box: list[float]) -> NDArray[np.bool_]:
    return np.asarray((np.abs(points[:, :2] - box[:2]) <= np.multiply(box[2:], 0.6)).all(axis=1))


def _has_triples(values: list[float]) -> bool:
    """Tell keypoints of x, y and visibility from a polygon's corners."""
    points = np.reshape(values[4 : len(values) - (len(values) - 4) % 3], (-1, 3))
    if points[:, 2].max() == 2 and np.isin(points[:, 2], (0, 1, 2)).all():
        return True
    if len(points) < _FEWEST_KEYPOINTS:
        return False
    points = points[points[:, :2].any(axis=1)]  # hidden ones are at 0, 0
    if len(points) < 2:
        return True
    # Like values come back at every third place among keypoints, and at every second in a polygon.
    flat, seen = points.ravel(), points[points[:, 2] > 0.5]
    in_threes = np.abs(flat[3:] - flat[:-3]).mean() < np.abs(flat[2:] - flat[:-2]).mean()
    return bool(in_threes and _near_box(seen, values[:4]).sum() >= 0.75 * len(seen))


def _keypoint_values(values: list[float]) -> int:
    """Return how many of a row's values are keypoints that follow a box."""
    if len(values) < 7 or max(map(abs, values[:-1])) > _MAX_SHARE:
        return 0
    if _has_triples([*values[:-1], min(abs(values[-1]), _MAX_SHARE)]):
        return (len(values) - 4) // 3 * 3
    pairs = 2 * _COCO_KEYPOINTS
    if 0 <= len(values) - 4 - pairs <= 2:
        # A polygon's second corner lies near its first, and so inside the box that the two would make.
        points = np.reshape(values[2 : 4 + pairs], (-1, 2))
        inside = _near_box(points, values[:4])
        if not inside[0] and (inside | ~points.any(axis=1))[1:].all():
            return pairs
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
        after_score = len(values) == 6 or (scored and len(values) % 2 == 0)
        if values[-1] > 1 or (values[-1] == 1 and after_score):
            track = int(min(values.pop(), 2**31))
    return values[: len(values) // 2 * 2], values[-1] if len(values) % 2 else math.nan, track


def read_yolo_rows(path: Path, *, keypoints: bool = False, scored: bool = False) -> BoxRows:
    """Read the boxes, which stay in shares. Pass `keypoints` or `scored` where the rows are known to have those."""
    lines, kinds, boxes, scores, tracks = [], [], [], [], []
    for number, line in numbered_lines(read_text(path)):
        cells = line.replace(",", ".").split()
        try:
            valid = len(cells) >= 5 and all(math.isfinite(float(cell)) for cell in cells)
        except ValueError:
            valid = False
        if not valid or (kind := float(cells[0])) < 0 or not kind.is_integer():
            raise line_error(path, number, f"expected the numbers 'class cx cy w h', not {line[:80]!r}")
        values, score, track = _split_row(cells[1:], keypoints, scored)
        if max(map(abs, values)) >= _MAX_SHARE:
            raise line_error(path, number, "coordinates must be divided by the image's width and height")
        if len(values) == 4:
            cx, cy, width, height = values
            boxes.append((cx - width / 2, cy - height / 2, width, height))
        else:
            xs, ys = values[0::2], values[1::2]
            boxes.append((min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))
        lines.append(number)
        kinds.append(str(int(kind)))
        scores.append(score)
        tracks.append(track)
    rows = BoxRows(Places(path, lines), np.array(boxes).reshape(-1, 4), scores=np.array(scores), kinds=kinds)
    rows.tracks = np.array(tracks, dtype=np.int64)
    rows.places.check_boxes(rows.xywh)
    return rows

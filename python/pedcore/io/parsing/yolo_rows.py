"""The rows of a YOLO text file, whose coordinates are shares of the image's width and height.

A row is a class, then a box, a box with keypoints or a polygon, then perhaps a score, then perhaps a tracker's id.
Nothing in the file says which, so the numbers have to.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import BoxRows, Places
from pedcore.io.parsing.text import line_error, numbered_lines, read_text

#: Boxes may leave the image a little, but a larger value can only be in pixels.
_MAX_SHARE = 2.0
_FEWEST_KEYPOINTS, _COCO_KEYPOINTS = 4, 17
_MOST_CORNERS = 256  # looked at for crossings, which takes the square of that
#: Files that list the classes, one name to a line.
NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def is_label_file(path: Path) -> bool:
    """Tell a text file that may hold boxes from a list of classes."""
    return path.name.lower() not in NAME_LISTS


def _near_box(points: NDArray[np.float64], box: list[float]) -> NDArray[np.bool_]:
    return np.asarray((np.abs(points[:, :2] - box[:2]) <= np.multiply(box[2:], 0.6)).all(axis=1))


def _are_keypoints(points: NDArray[np.float64], box: list[float]) -> bool:
    """Tell whether rows of x, y and a confidence are more likely that than a polygon's corners."""
    if len(points) < _FEWEST_KEYPOINTS:
        return False
    shown = points[points[:, :2].any(axis=1)]  # hidden ones are at 0, 0
    if len(shown) < 2:
        return True
    # Like values come back at every third place among keypoints, and at every second in a polygon.
    flat, seen = shown.ravel(), shown[shown[:, 2] > 0.5]
    in_threes = np.abs(flat[3:] - flat[:-3]).mean() < np.abs(flat[2:] - flat[:-2]).mean()
    return bool((in_threes or len(points) == _COCO_KEYPOINTS) and _near_box(seen, box).sum() >= 0.75 * len(seen))


def _crossings(points: NDArray[np.float64]) -> int:
    """Count the places where the closed line through `points` crosses itself."""
    edges, offsets = np.roll(points, -1, axis=0) - points, points - points[:, None]
    sides = edges[:, :1] * offsets[..., 1] - edges[:, 1:] * offsets[..., 0]
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return int((straddles & straddles.T).sum()) // 2


def _is_tangled(values: list[float]) -> bool:
    """Tell that a row is no polygon, with or without a score and an id: its outline would cross itself."""
    corners = np.reshape(values[: len(values) // 2 * 2], (-1, 2))[:_MOST_CORNERS]
    return _crossings(corners) > 1 and _crossings(corners[:-1]) > 1


def _keypoint_values(values: list[float]) -> int:
    """Return how many of a row's values are keypoints that follow a box."""
    if len(values) < 7 or max(map(abs, values[:-1])) > _MAX_SHARE:
        return 0
    box, rest = values[:4], np.minimum(values[4:], _MAX_SHARE)
    triples = rest[: len(rest) // 3 * 3].reshape(-1, 3)
    if triples[:, 2].max() == 2 and np.isin(triples[:, 2], (0, 1, 2)).all():  # labels' flags of visibility
        return triples.size
    pairs = 2 * _COCO_KEYPOINTS
    if 0 <= len(rest) - pairs <= 2 and _near_box(rest[:pairs].reshape(-1, 2), box).sum() >= _FEWEST_KEYPOINTS:
        return pairs * _is_tangled(values)
    return triples.size * (_are_keypoints(triples, box) and _is_tangled(values))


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

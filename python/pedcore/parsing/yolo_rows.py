"""The rows of a YOLO text file, whose coordinates are shares of the image's width and height."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from pedcore.parsing.rows import BoxRows, Places
from pedcore.parsing.text import line_error, numbered_lines, read_text

#: Boxes may leave the image a little, but a larger value can only be in pixels.
_MAX_SHARE = 2.0
#: Files that list the classes, one name to a line.
NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


def is_label_file(path: Path) -> bool:
    """Tell a text file that may hold boxes from a list of classes."""
    return path.name.lower() not in NAME_LISTS


def read_yolo_rows(path: Path, *, keypoints: bool = False) -> BoxRows:
    """Read rows of ``class cx cy w h [score]`` or of a class and a polygon; the boxes stay in shares.

    With `keypoints`, a longer row is a box followed by points, and not a polygon.
    """
    lines, kinds, boxes, scores = [], [], [], []
    for number, line in numbered_lines(read_text(path)):
        try:
            kind, *values = map(float, line.replace(",", ".").split())
        except ValueError:
            kind, values = -1.0, []
        if len(values) < 4 or kind < 0 or not kind.is_integer() or not np.isfinite(values).all():
            raise line_error(path, number, f"expected the numbers 'class cx cy w h', not {line[:80]!r}")
        score = values.pop() if len(values) % 2 and not (keypoints and len(values) > 5) else np.nan
        if keypoints or len(values) == 4:
            values = values[:4]
            cx, cy, width, height = values
            boxes.append((cx - width / 2, cy - height / 2, width, height))
        else:
            xs, ys = values[0::2], values[1::2]
            boxes.append((min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))
        if max(map(abs, values)) >= _MAX_SHARE:
            problem = "coordinates must be divided by the image's width and height"
            raise line_error(path, number, problem + (" (keypoints need kpt_shape in data.yaml)" * (len(values) > 4)))
        lines.append(number)
        kinds.append(str(int(kind)))
        scores.append(score)
    rows = BoxRows(Places(path, lines), np.array(boxes).reshape(-1, 4), scores=np.array(scores), kinds=kinds)
    rows.places.check_boxes(rows.xywh)
    return rows

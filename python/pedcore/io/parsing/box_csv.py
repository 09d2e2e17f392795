"""CSV files of boxes, whether labels or results."""

from __future__ import annotations

from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.classes import Classes, names_people
from pedcore.io.parsing.rows import BoxRows, Origins, as_tracks
from pedcore.io.parsing.spreadsheet import cell_text
from pedcore.io.parsing.table import Table, heading_key

# For each column, its headings, best first.
_TEXTS = {
    "image": "image filename file imagename imagepath imagefile filepath path img imageid name",
    "ignore": "ignore ignored iscrowd difficult",
    "track": "trackid trackerid id",
}
_CLASS_HEADINGS = (
    *(
        f"{owner}{word}{part}"
        for part in ("", "name", "label", "id", "idx", "index", "number", "no")
        for word in ("class", "label", "category", "cls")
        for owner in ("", "object", "obj", "annotation")
    ),
    *("classes", "labels", "categories", "objecttype", "objectname", "annotationtag", "tagname"),
    *("name", "type", "object", "obj", "objects", "kind", "tag", "tags"),
)
_SHAPE_NAMES = {"box", "bbox", "boundingbox", "rect", "rectangle"}
_NUMBERS = {"score": "score confidence conf probability prob", "frame": "frame", "visibility": "visibility"}
_LEFT, _TOP = "xmin x1 left x bboxx bbleft", "ymin y1 top y bboxy bbtop"
_SIZE = {"w": "bboxwidth bboxw bbwidth boxwidth w width", "h": "bboxheight bboxh bbheight boxheight h height"}
# Corners come first: beside them, "width" and "height" are often those of the image.
_LAYOUTS = {
    "corners": {"x": _LEFT, "y": _TOP, "w": "xmax x2 right", "h": "ymax y2 bottom"},
    "size": {"x": _LEFT, "y": _TOP, **_SIZE},
    "centre": {"x": "cx xcenter xcentre centerx centrex", "y": "cy ycenter ycentre centery centrey", **_SIZE},
}
_IMAGE_SIZE = {
    "image_w": "imagewidth imgwidth imagew imgw width",
    "image_h": "imageheight imgheight imageh imgh height",
}
_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(["", "0", "0.0", "false", "no"], False)


def _find(columns: dict[str, str], headings: list[str]) -> dict[str, str]:
    found = {name: next((h for h in known.split() if h in headings), None) for name, known in columns.items()}
    return {name: heading for name, heading in found.items() if heading}


def _layout(headings: list[str]) -> str | None:
    return next((layout for layout, columns in _LAYOUTS.items() if len(_find(columns, headings)) == 4), None)


def _is_header(headings: list[str]) -> bool:
    return _layout(headings) is not None and "image" in _find(_TEXTS, headings)


def box_columns(path: Path, text: str) -> set[str]:
    """Return which of image, score and so on a table of boxes has, or nothing if `text` is no such table."""
    return set(_find(_TEXTS | _NUMBERS, Table(path, text, _is_header).headings))


def _flags(cells: list[str], origins: Origins) -> NDArray[np.bool_]:
    flags = [_FLAGS.get(cell.strip().casefold()) for cell in cells]
    if None in flags:
        raise origins.error(flags.index(None), f"ignore must be 0 or 1, not {cells[flags.index(None)]!r}")
    return np.array(flags, dtype=bool)


def _size_columns(headings: list[str], box: dict[str, str]) -> dict[str, str]:
    columns = _find(_IMAGE_SIZE, [heading for heading in headings if heading not in box.values()])
    return columns if len(columns) == 2 else {}


def _categories(spare: dict[str, list[str]], present: NDArray[np.bool_], classes: Classes) -> list[str] | None:
    """Find the class among the spare columns: the one that names people, or else one that is headed like a class."""
    values = {heading: {cell.strip() for cell in set(compress(cells, present))} for heading, cells in spare.items()}
    headed = [h for h in _CLASS_HEADINGS if h in spare and set(map(heading_key, values[h])) - _SHAPE_NAMES - {""}]
    # A column of remarks is mostly empty.
    filled = [
        h for h in spare if "" not in values[h] or 2 * sum(map(bool, compress(spare[h], present))) > present.sum()
    ]
    others = [h for h in filled if not all(map(str.isdecimal, values[h]))]
    heading = next((h for h in (*headed, *others) if names_people(values[h], classes)), next(iter(headed), None))
    return None if heading is None else [cell.strip().removesuffix(".0") for cell in spare[heading]]


def read_box_csv(path: Path, text: str, *, image_sizes: bool = False, classes: Classes = None) -> BoxRows:
    """Read a table that has an image and at most one box in each row, and if asked any `image_sizes` too.

    The `classes` that are sought only help to find their column.
    """
    table = Table(path, text, _is_header)
    layout = _layout(table.headings)
    if layout is None:
        raise ValueError(f"{path} has no header that names image,x,y,width,height or image,xmin,ymin,xmax,ymax")
    columns = _find(_LAYOUTS[layout] | _NUMBERS, table.headings)
    if image_sizes:
        columns |= _size_columns(table.headings, columns)
    named = _find(_TEXTS, table.headings)
    taken = {*columns.values(), *named.values(), "", "time"}
    spare = [h for h in table.headings if h not in taken and (h in _CLASS_HEADINGS or table.headings.count(h) == 1)]
    origins, texts, numbers = table.read(named | {f"spare {heading}": heading for heading in spare}, columns)
    xywh = np.column_stack([numbers[side] for side in "xywh"])
    rows = BoxRows(origins, xywh, scores=numbers.get("score"), visibility=numbers.get("visibility"))
    present = rows.present
    if rows.scores is not None:
        origins.refuse(~present & ~np.isnan(rows.scores), "there is a score but no box")
    if layout == "corners":
        xywh[:, 2:] -= xywh[:, :2]
    elif layout == "centre":
        xywh[:, :2] -= xywh[:, 2:] / 2
    origins.check_boxes(xywh, present)
    if present.any() and (xywh[present] <= 1).all():
        raise origins.error(
            int(present.argmax()), "every box lies within one pixel; give pixels, not normalised coordinates"
        )

    names = {cell: cell_text(cell) for cell in set(texts["image"])}
    if "" in names:
        raise origins.error(texts["image"].index(""), "the image's name is missing")
    rows.names = [names[cell] for cell in texts["image"]]
    if "frame" in numbers:
        rows.frames = origins.frames(numbers["frame"], first=0)
    rows.categories = _categories({heading: texts[f"spare {heading}"] for heading in spare}, present, classes)
    if "track" in texts:
        rows.tracks = as_tracks(texts["track"])
    if "ignore" in texts:
        rows.ignored = _flags(texts["ignore"], origins)
    if "image_w" in numbers:
        sizes = np.column_stack([numbers["image_w"], numbers["image_h"]])
        # "width" and "height" may also repeat the size of the box, with its last pixel counted or not.
        if columns["image_w"] != "width" or (np.abs(sizes - xywh[:, 2:]) > 1.5).any():
            rows.image_sizes = sizes
    return rows

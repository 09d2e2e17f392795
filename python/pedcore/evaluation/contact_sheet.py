"""A picture of a detector's worst mistakes, and the layout of such sheets."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from pedcore._atomic import atomic_path, check_suffix
from pedcore.evaluation.protocol import Mistake
from pedcore.io.dataset import Dataset
from pedcore.io.formats import REPORT_MARK

SHEET_SUFFIXES = (".png", ".jpg", ".jpeg")
_TILE_WIDTH, _TILE_HEIGHT = 120, 180
_GAP, _CAPTION, _HEADING = 6, 30, 28
_COLUMNS = 8
_CONTEXT = 1.4  # a tile shows this much more than the box
_FALSE_POSITIVE_COLOUR, _MISS_COLOUR = "#ff3030", "#ffc800"


def _tile(photo: Image.Image, mistake: Mistake, colour: str) -> Image.Image:
    x, y, width, height = mistake.xywh
    step = _CONTEXT * max(width / _TILE_WIDTH, height / _TILE_HEIGHT, 0.01)
    left, top = x + (width - step * _TILE_WIDTH) / 2, y + (height - step * _TILE_HEIGHT) / 2
    shrink = max(1, min(int(step), *photo.size))  # averages first, since the transform only samples
    extent = [edge / shrink for edge in (left, top, left + step * _TILE_WIDTH, top + step * _TILE_HEIGHT)]
    tile = photo.reduce(shrink).transform(
        (_TILE_WIDTH, _TILE_HEIGHT), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor="#404040"
    )
    corners = [(x - left) / step, (y - top) / step, (x + width - left) / step, (y + height - top) / step]
    ImageDraw.Draw(tile).rectangle(corners, outline=colour, width=2)
    return tile


def contact_sheet(
    data: Dataset, false_positives: list[Mistake], misses: list[Mistake], path: str | os.PathLike[str] | None
) -> Image.Image:
    """Lay out the false positives above the misses; see `Report.contact_sheet`."""
    if path is not None:
        check_suffix(path, SHEET_SUFFIXES)
    tiles = {}
    # In the data set's order, which reads a video once.
    for index, mistake in sorted(enumerate(false_positives + misses), key=lambda item: item[1].image):
        sample = data[mistake.image]
        colour = _MISS_COLOUR if mistake.score is None else _FALSE_POSITIVE_COLOUR
        figure = f"{mistake.xywh[3]:.0f} px" if mistake.score is None else f"score {mistake.score:.4g}"
        tiles[index] = _tile(Image.fromarray(sample.image).convert("RGB"), mistake, colour), figure, sample.name
    ordered = [tiles[index] for index in sorted(tiles)]
    sections = {
        "False positives, highest score first": ordered[: len(false_positives)],
        "Missed at 1 FPPI, tallest first": ordered[len(false_positives) :],
    }
    return paint_sheet(sections, _COLUMNS, _TILE_WIDTH, path)


def paint_sheet(
    sections: Mapping[str, Sequence[tuple[Image.Image, str, str]]],
    columns: int,
    width: int,
    path: str | os.PathLike[str] | None,
) -> Image.Image:
    """Lay out pictures of up to `width`, each with a caption and a file's name, under the headings of `sections`."""
    across = width + _GAP
    down = max((tile.height for tiles in sections.values() for tile, _, _ in tiles), default=0) + _CAPTION + _GAP
    heights = [_HEADING + down * math.ceil(len(tiles) / columns) for tiles in sections.values()]
    sheet = Image.new("RGB", (_GAP + across * columns, sum(heights)), "white")
    pen, small, start = ImageDraw.Draw(sheet), ImageFont.load_default(11), 0
    for (heading, tiles), height in zip(sections.items(), heights, strict=True):
        pen.text((_GAP, start + _GAP), heading if tiles else f"{heading}: none", "black", ImageFont.load_default(15))
        for rank, (tile, caption, file) in enumerate(tiles):
            left, top = _GAP + across * (rank % columns), start + _HEADING + down * (rank // columns)
            sheet.paste(tile, (left, top))
            name = PurePosixPath(file).name
            while small.getlength(name) > width:
                name = name[1:]
            pen.text((left, top + tile.height + 2), f"{caption}\n{name}", "black", small, spacing=2)
        start += height
    if path is not None:
        text = PngInfo()
        text.add_text("Creator", REPORT_MARK)
        with atomic_path(path) as draft:
            sheet.save(draft, quality=90, comment=REPORT_MARK, pnginfo=text)
    return sheet

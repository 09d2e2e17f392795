"""A picture of a detector's worst mistakes."""

from __future__ import annotations

import math
import os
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
    sections = [
        ("False positives, highest score first", _FALSE_POSITIVE_COLOUR, false_positives),
        ("Missed at 1 FPPI, tallest first", _MISS_COLOUR, misses),
    ]
    across, down = _TILE_WIDTH + _GAP, _TILE_HEIGHT + _CAPTION + _GAP
    heights = [_HEADING + down * math.ceil(len(mistakes) / _COLUMNS) for *_, mistakes in sections]
    sheet = Image.new("RGB", (_GAP + across * _COLUMNS, sum(heights)), "white")
    pen, small = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    placed = []
    for top, (heading, colour, mistakes) in zip((0, heights[0]), sections, strict=True):
        pen.text((_GAP, top + _GAP), heading if mistakes else f"{heading}: none", "black", ImageFont.load_default(15))
        for rank, mistake in enumerate(mistakes):
            row, column = divmod(rank, _COLUMNS)
            placed.append((mistake, colour, _GAP + across * column, top + _HEADING + down * row))
    # In the data set's order, which reads a video once.
    for mistake, colour, left, top in sorted(placed, key=lambda item: item[0].image):
        sample = data[mistake.image]
        sheet.paste(_tile(Image.fromarray(sample.image).convert("RGB"), mistake, colour), (left, top))
        name = PurePosixPath(sample.name).name
        while small.getlength(name) > _TILE_WIDTH:
            name = name[1:]
        figure = f"{mistake.xywh[3]:.0f} px" if mistake.score is None else f"score {mistake.score:.4g}"
        pen.text((left, top + _TILE_HEIGHT + 2), f"{figure}\n{name}", "black", small, spacing=2)
    if path is not None:
        text = PngInfo()
        text.add_text("Creator", REPORT_MARK)
        with atomic_path(path) as draft:
            sheet.save(draft, comment=REPORT_MARK, pnginfo=text)
    return sheet

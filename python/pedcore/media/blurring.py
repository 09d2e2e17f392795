"""Makes people unrecognisable.

A true blur keeps every detail, only fainter, so it can be undone. Here a box's pixels are thrown away, and a smooth
patch is painted from a few rounded mean colours.
"""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcore._checks import number
from pedcore.media.images import ImageLike, as_pixels
from pedcore.media.images.files import open_photo
from pedcore.media.images.orientation import tagged_orientation, upright

_CELLS = 4  # along a box's longer side, so that a face that fills the box still gets only 16 colours
_SMALLEST_CELL = 8  # pixels
_SAMPLES = 32  # along a cell's side, at least, where it has them
_LEVEL_BITS = 5
_PLAIN_MODES = ("RGBA", "LA", "CMYK", "YCbCr", "I;16", "I;16B", "I", "F")  # whose arrays are their pixels


def blur(xywh: NDArray[np.float64], image: ImageLike, margin: float) -> Any:
    """Implement `Detections.blur`."""
    grown = number("margin", margin, 0, 100) * xywh[:, 2:]
    boxes = np.hstack([xywh[:, :2] - grown, xywh[:, :2] + xywh[:, 2:] + grown])
    pixels = as_pixels(image)  # which also refuses what is no picture
    if isinstance(image, np.ndarray):
        return _painted_over(image, boxes)
    if isinstance(image, Image.Image) and image.mode in _PLAIN_MODES and tagged_orientation(image) == 1:
        return Image.frombytes(image.mode, image.size, _painted_over(np.asarray(image), boxes).tobytes())
    alpha = _alpha(image)
    return Image.fromarray(_painted_over(pixels if alpha is None else np.dstack([pixels, alpha]), boxes))


def _alpha(image: ImageLike) -> NDArray[np.uint8] | None:
    """Return a picture's upright opacity, if any. What was erased often lies under it, and must not come back."""
    if isinstance(image, bytearray | memoryview):
        image = bytes(image)
    if isinstance(image, str | os.PathLike | bytes):
        with open_photo(image) as opened:
            return _alpha(opened)
    if isinstance(image, Image.Image) and image.has_transparency_data:
        image.load()
        return np.asarray(upright(image).convert("RGBA").getchannel("A"))
    return None


def _painted_over(pixels: NDArray[Any], xyxy: NDArray[np.float64]) -> NDArray[Any]:
    """Paint the largest box last, since small ones inside it would show finer detail."""
    canvas = pixels.copy()
    source, target = np.atleast_3d(pixels), np.atleast_3d(canvas)
    height, width = pixels.shape[:2]
    edges = np.hstack([np.floor(xyxy[:, :2]), np.ceil(xyxy[:, 2:])]).clip(0, (width, height) * 2).astype(int)
    for left, top, right, bottom in edges[np.lexsort([*edges.T, (edges[:, 2:] - edges[:, :2]).max(axis=1)])].tolist():
        if right > left and bottom > top:
            target[top:bottom, left:right] = _patch(source[top:bottom, left:right])
    return canvas


def _patch(crop: NDArray[Any]) -> NDArray[np.float32]:
    height, width, channels = crop.shape
    side = max(max(height, width) / _CELLS, _SMALLEST_CELL)
    rows, columns = max(1, round(height / side)), max(1, round(width / side))
    step = max(1, int(side) // _SAMPLES)
    samples = np.nan_to_num(crop[::step, ::step].astype(np.float32), posinf=0, neginf=0)
    cells = _means(samples.shape[1], columns) @ np.tensordot(_means(len(samples), rows), samples, 1)
    # Rounded, since exact means from many frames of a video would add up to a finer picture.
    unit = 2.0 ** (math.frexp(np.abs(cells).max())[1] - _LEVEL_BITS)
    cells = ((np.floor(cells / unit) + 0.5) * unit).clip(samples.min(), samples.max())
    wide = (_spread(width, columns) @ cells).reshape(rows, -1)
    patch: NDArray[np.float32] = (_spread(height, rows) @ wide).reshape(height, width, channels)
    return patch if crop.dtype.kind == "f" else np.rint(patch, out=patch)


def _means(length: int, cells: int) -> NDArray[np.float32]:
    """Return the (cells, length) weights that average each cell."""
    inside = np.arange(length) * cells // length == np.arange(cells)[:, None]
    return np.asarray(inside / inside.sum(axis=1, keepdims=True), np.float32)


def _spread(length: int, cells: int) -> NDArray[np.float32]:
    """Return the (length, cells) weights that interpolate between the cells' centres."""
    places = ((np.arange(length) + 0.5) * cells / length - 0.5).clip(0, cells - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(places[:, None] - np.arange(cells))), np.float32)

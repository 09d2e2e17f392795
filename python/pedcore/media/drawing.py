"""Draws detections on a picture."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pedcore.boxes import PEDESTRIAN_ASPECT, BoxesByImage, match_images
from pedcore.media.images import ImageLike, as_pixels
from pedcore.media.images.depth import black_and_white

Colour = tuple[int, int, int]
Mark = tuple[NDArray[np.float64], Colour, str]
GREEN: Colour = (0, 220, 0)  # The same in RGB and BGR.
BLUE: Colour = (0, 90, 255)
RED: Colour = (255, 30, 30)


def draw(image: ImageLike, marks: list[Mark], bgr: bool) -> Any:
    """Implement `Detections.draw`."""
    pixels = as_pixels(image)
    source = np.atleast_3d(image if isinstance(image, np.ndarray) else pixels)
    canvas = np.repeat(source, 3, axis=2) if source.shape[2] == 1 else source.copy()
    black, white = black_and_white(source)
    opaque = canvas[..., 3:].max(initial=0) or white
    bgr = bgr and isinstance(image, np.ndarray)
    thickness = max(2, round(min(canvas.shape[:2]) / 300))
    for xywh, colour, label in reversed(marks):
        ink = np.append(np.interp(colour[::-1] if bgr else colour, (0, 255), (black, white)), opaque)[: canvas.shape[2]]
        left, top, right, bottom = (round(edge) for edge in (*xywh[:2], *(xywh[:2] + xywh[2:])))
        line = thickness if label else thickness // 2
        for x, y, width, height in (
            (left, top, right - left, line),
            (left, bottom - line, right - left, line),
            (left, top, line, bottom - top),
            (right - line, top, line, bottom - top),
        ):
            canvas[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = ink
        if label and right > 0 and bottom > 0 and top < canvas.shape[0]:
            text = _lettering(label, 6 * thickness)
            tag = canvas[max(top - len(text), 0) :, max(left, 0) :][: text.shape[0], : text.shape[1]]
            tag[:] = ink
            cover = text[: tag.shape[0], : tag.shape[1], None]
            tag[..., :3] = ink[:3] * (1 - cover) + (black if colour is GREEN else white) * cover
    return canvas if isinstance(image, np.ndarray) else Image.fromarray(canvas)


def marks_of(
    xywh: NDArray[np.float64],
    scores: NDArray[np.float64],
    ids: NDArray[np.int64] | None,
    truth: NDArray[np.float64] | None,
) -> list[Mark]:
    """List the boxes with their colours and labels. A missed person has no label."""
    colours, missed = [GREEN] * len(xywh), np.empty((0, 4))
    if truth is not None:
        boxes, people, nothing = (BoxesByImage.join([part]) for part in (xywh, truth, truth[:0]))
        [claimed] = match_images(boxes, scores, people, nothing, [0.5], aspect=PEDESTRIAN_ASPECT)
        colours = [BLUE if person >= 0 else RED for person in claimed]
        missed = np.delete(truth, claimed[claimed >= 0], axis=0)
    labels = [f"{score:.2f}" for score in scores] if ids is None else [f"#{id}" for id in ids]
    return list(zip(xywh, colours, labels, strict=True)) + [(box, RED, "") for box in missed]


@functools.lru_cache(512)  # The frames of a video repeat their labels.
def _lettering(label: str, size: int) -> NDArray[np.float64]:
    """Return how much of each pixel the letters cover."""
    font = ImageFont.load_default(size)
    _, top, right, bottom = font.getbbox(label)
    tag = Image.new("L", (int(right) + 4, int(bottom - top) + 4))
    ImageDraw.Draw(tag).text((2, 2 - top), label, fill=255, font=font)
    return np.asarray(tag, np.float64) / 255

"""The filter behind the `roi` option."""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore.filters.base import Filter

if TYPE_CHECKING:
    from pedcore.grid import Bounds, Grid, Scan

_FORMS = "pass a box (x, y, width, height), three or more (x, y) points, or a boolean mask of the image's size"
_FARTHEST = 1e9


class Region(Filter):
    """Keeps the people whose centres lie in a region of the image.

    Parameters
    ----------
    roi : array_like
        In pixels: a box (x, y, width, height), a polygon of (x, y) points, or a mask of the image's height and width.
        A mask is boolean, or of whole numbers of which all but 0 are inside.
    """

    def __init__(self, roi: ArrayLike) -> None:
        try:
            values = np.asarray(roi)
        except ValueError:
            raise ValueError(f"roi has rows of different lengths; {_FORMS}") from None
        if values.dtype.kind not in "biuf":
            raise TypeError(f"roi is {roi!r:.80}; {_FORMS}")
        if values.ndim == 3 and values.shape[1:] == (1, 2):  # An OpenCV contour.
            values = values[:, 0]
        self._mask: NDArray[np.bool_] | None = None
        self._corners: list[list[float]] = []
        if values.ndim == 2 and (values.dtype == bool or (values.dtype.kind != "f" and min(values.shape) > 4)):
            self._mask = np.array(values, bool, order="C")
            if not self._mask.any():
                raise ValueError("roi is a mask with no pixel set; set those where a person's centre may be")
        else:
            self._corners = _corners(values)

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        return _anchors_of(self, scan.grid)

    def admits(self, grid: Grid, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        if not grid.reach:
            return True
        centres = np.floor(xywh[:, :2] + xywh[:, 2:] / 2)
        pixels = _core.Pyramid.of_windows((1, 1), [grid.size] * len(xywh), centres)
        return self._holds(grid.size, pixels, (0, 0, 1, 1))

    def roi_bounds(self, grid: Grid) -> Bounds:
        return _bounds_of(self, grid.size)

    def stretched(self, size: tuple[int, int], to: tuple[int, int]) -> ArrayLike:
        """Return the `roi` that is the same part of the scene, in a picture that has changed its `size`."""
        self._bounds(size)
        if self._mask is None:
            return np.multiply(self._corners, to) / size
        columns, rows = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(size, to, strict=True))
        return self._mask[np.ix_(rows, columns)]

    def _holds(
        self, size: tuple[int, int], pyramid: _core.Pyramid, box: tuple[float, float, float, float]
    ) -> NDArray[np.bool_]:
        if self._mask is None:
            return _core.polygon_filter(size, pyramid, box, self._corners)
        return _core.pixels_filter(size, pyramid, box, self._mask.view(np.uint8))

    def _bounds(self, size: tuple[int, int]) -> NDArray[np.float64]:
        """Return the least and the greatest x and y, or raise if the region does not suit a picture of `size`."""
        if self._mask is not None:
            if self._mask.shape != size[::-1]:
                raise ValueError(f"roi is a mask of shape {self._mask.shape}; pass one of the image's, {size[::-1]}")
            return np.transpose([np.flatnonzero(self._mask.any(axis))[[0, -1]] + [0.0, 1.0] for axis in (0, 1)])
        corners, whole = np.array(self._corners), _core.Pyramid(size, [size], size, (0, 0))
        if not (_outline_enters(corners, size) or self._holds(size, whole, (0, 0, 1, 1))[0]):
            raise ValueError(f"roi lies wholly outside the {size[0]}x{size[1]} picture; pass a region in its pixels")
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def __repr__(self) -> str:
        if self._mask is None:
            return f"Region({self._corners})"
        # A resumed run knows its options by their text.
        return f"Region(<mask of shape {self._mask.shape}, checksum {zlib.crc32(self._mask.data):08x}>)"


@lru_cache(maxsize=8)
def _bounds_of(region: Region, size: tuple[int, int]) -> Bounds:
    (left, top), (right, bottom) = region._bounds(size).tolist()
    return left, top, right - left, bottom - top


@lru_cache(maxsize=8)
def _anchors_of(region: Region, grid: Grid) -> NDArray[np.bool_]:
    """Return the anchors that may report someone in the region. Where boxes stray from them, `admits` decides."""
    low, high = region._bounds(grid.size)
    if grid.reach:
        boxes = grid.boxes(np.arange(len(grid)))
        centres, slack = boxes[:, :2] + boxes[:, 2:] / 2, grid.reach * boxes[:, 3:]
        anchors = np.asarray(((centres >= low - slack) & (centres <= high + slack)).all(axis=1))
    else:
        anchors = region._holds(grid.size, grid.pyramid, grid.box)
    anchors.flags.writeable = False
    return anchors


def _outline_enters(corners: NDArray[np.float64], size: tuple[int, int]) -> bool:
    """Tell whether a part of some edge lies strictly inside the picture, by clipping each to it."""
    along = np.roll(corners, -1, axis=0) - corners
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.array([-corners, size - corners]) / along
    return bool((crossings.min(axis=0).max(axis=1).clip(0) < crossings.max(axis=0).min(axis=1).clip(max=1)).any())


def _corners(values: NDArray[Any]) -> list[list[float]]:
    is_box = values.shape == (4,)
    if not (is_box or (values.ndim == 2 and values.shape[1] == 2 and len(values) >= 3)):
        raise ValueError(f"roi has shape {values.shape} and dtype {values.dtype}; {_FORMS}")
    values = values.astype(np.float64)
    farthest = np.abs(values).max()
    if not farthest <= _FARTHEST:
        raise ValueError(f"roi holds {farthest}; pass coordinates in pixels, within {_FARTHEST:g} of the image")
    if is_box:
        x, y, width, height = values.tolist()
        if width <= 0 or height <= 0:
            raise ValueError(f"roi is {width:g} wide and {height:g} high; pass (x, y, width, height) with sizes over 0")
    if farthest <= 1:
        raise ValueError("roi is no larger than one pixel; pass coordinates in pixels, not as shares of the image")
    if is_box:
        return [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
    offsets = values - values[0]
    along = offsets[np.abs(offsets).sum(axis=1).argmax()]
    if not (offsets[:, 0] * along[1] - offsets[:, 1] * along[0]).any():
        raise ValueError("roi has all its points on one line; pass a polygon with an inside")
    return values.tolist()  # type: ignore[no-any-return]

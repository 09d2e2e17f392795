"""The front door: image, then filter, features, scores and clusters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import SetOnce, number, thread_count
from pedcore._windows import Windows
from pedcore.clustering import ClusteringLike, resolve_clustering
from pedcore.detections import Detections, Stats
from pedcore.grid import Layout, Scan, build_pyramid
from pedcore.images import ImageLike, as_pixels
from pedcore.models import ModelLike, load_model

if TYPE_CHECKING:
    from pedcore.filters import Filter, FilterLike
    from pedcore.streaming import Frame

MIN_HEIGHT = 64


class Detector(SetOnce):
    """A model with its options. It is immutable, picklable and safe to share between threads.

    Parameters
    ----------
    model : str, path or Model
        "default", "opencv-hog", "hog-svm", "pls-qda", "orf-pls", "orf-svm", a model file or a model.
    filter : str, Filter or a list of them, optional
        "entropy", "magnitude", "random", "saliency", "motion" (streams only) or an object of `pedcore.filters`.
        A window is scored only if all of them keep it.
    threshold : float
        The lowest score reported, from 0 to 1. At 0.5 a box is as likely right as wrong.
    min_height, max_height : float
        The heights of people to search for, in pixels. The image is enlarged where the model needs it.
    scale : float, optional
        The factor between pyramid levels. The model's own by default; exactly 1 scans one level.
    stride : int, optional
        The step between windows, in pixels of a level. The model's own by default.
    clustering : str, Clustering or None
        "nms", "overlap", "meanshift", an object of `pedcore.clustering`, or None for raw windows.
    roi : array_like, optional
        Where a person's centre may be: a box (x, y, width, height), a polygon of (x, y) points or a boolean mask.
    threads : int, optional
        By default PEDCORE_THREADS, or else the cores that this process may use. Results do not depend on it.
    """

    def __init__(
        self,
        model: ModelLike = "default",
        *,
        filter: FilterLike = None,
        threshold: float = 0.5,
        min_height: float = MIN_HEIGHT,
        max_height: float | None = None,
        scale: float | None = None,
        stride: int | None = None,
        clustering: ClusteringLike = "nms",
        roi: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        self.model = load_model(model)
        self.filter = _filter_of(filter, roi)
        self.threshold = number("threshold", threshold, 0, 1)
        self.layout = self.model.layout_with(scale, stride)
        self.layout.check_heights(min_height, max_height)
        self.min_height, self.max_height = min_height, max_height
        self.clustering = resolve_clustering(clustering, voting=self.model.voting, dense=self.model.kind == "cascade")
        self._threads = None if threads is None else thread_count(threads)
        self._options: dict[str, Any] = {
            "model": self.model,
            "filter": list(filter) if isinstance(filter, list) else filter,
            "threshold": threshold,
            "min_height": min_height,
            "max_height": max_height,
            "scale": scale,
            "stride": stride,
            "clustering": clustering,
            "roi": None if roi is None else deepcopy(roi),
            "threads": threads,
        }

    @property
    def threads(self) -> int:
        """The number of threads that a call may use, in this process."""
        return self._threads or thread_count(None)

    def replace(self, **options: Any) -> Detector:
        """Return a detector like this one, with other `options`."""
        return Detector(**self._options | options)

    def __repr__(self) -> str:
        return f"Detector({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"

    def __call__(self, image: ImageLike) -> Detections:
        """Find the people in an array, a PIL image or a file. The order of the colour channels does not matter."""
        return self._detect(image, self.filter)

    def stream(self, source: Any, every: int = 1) -> Iterator[tuple[Frame, Detections]]:
        """Yield each frame of `source` with its people, in order.

        Parameters
        ----------
        source
            A video, folder, glob, camera number, stream address or iterable of images.
        every : int
            Take only every so many frames.
        """
        from pedcore.streaming import stream

        return stream(self, source, every=every)

    def for_stream(self) -> Callable[[ImageLike], Detections]:
        """Return a function to call on the frames of one stream, in order. It holds the motion filter's memory."""
        if self.filter is None:
            return self
        remembering = self.filter.for_stream()
        return lambda image: self._detect(image, remembering)

    def candidates(self, image: ImageLike) -> Windows:
        """Return the windows that this detector would score."""
        return _kept_windows(image, self.layout, self.filter, self.min_height, self.max_height, self.threads)

    def prepare(self, image: ImageLike) -> Scan:
        """Take the first step of a call: lay the windows on `image`. For code that reuses the steps."""
        return _prepare(as_pixels(image), self.layout, self.min_height, self.max_height, self.threads)

    @property
    def floor(self) -> float:
        """The lowest raw score of a window that the clustering takes in."""
        lowest = self.threshold if self.clustering is None else self.clustering.floor
        return max(self.model.floor, self.model.raw_score(lowest) - 1e-4)

    def conclude(self, scan: Scan, numbers: NDArray[np.int64], raw_scores: NDArray[np.float64]) -> Detections:
        """Take the last step of a call: turn the windows that reach `floor` into people."""
        found = Detections(scan.object_boxes(numbers), self.model.probability(raw_scores))
        if self.clustering is not None and len(found):
            found = self.clustering(found)
            if self._options["clustering"] == "nms" and self.model.support:
                found = Detections(
                    found.xywh, self.model.with_support(found.scores, found.votes, self.layout), found.votes
                )
        corners = found.xyxy.clip(0, scan.image.size * 2)
        corners[:, 2:] -= corners[:, :2]
        shown = (found.scores >= self.threshold) & corners[:, 2:].all(axis=1)
        found.xywh, found.scores, found.votes = corners[shown], found.scores[shown], found.votes[shown]
        return found

    def _detect(self, image: ImageLike, filter: Filter | None) -> Detections:
        start = perf_counter()
        scan = self.prepare(image)
        prepared = perf_counter()
        mask = None if filter is None else filter.keep(scan)
        filtered = perf_counter()
        numbers, raw_scores, scoring_share = self.model.score(scan, mask, self.floor)
        scored = perf_counter()
        found = self.conclude(scan, numbers, raw_scores)
        seconds = {
            "image": prepared - start,
            "filter": filtered - prepared,
            "features": (scored - filtered) * (1 - scoring_share),
            "scoring": (scored - filtered) * scoring_share,
            "clustering": perf_counter() - scored,
        }
        total = scan.pyramid.windows
        found.stats = Stats(total, total if mask is None else int(np.count_nonzero(mask)), seconds)
        if filter is not None:
            filter.observe(scan, numbers, found)
        return found


def detect(
    image: ImageLike,
    *,
    model: ModelLike = "default",
    filter: FilterLike = None,
    threshold: float = 0.5,
    min_height: float = MIN_HEIGHT,
    max_height: float | None = None,
    scale: float | None = None,
    stride: int | None = None,
    clustering: ClusteringLike = "nms",
    roi: ArrayLike | None = None,
    threads: int | None = None,
) -> Detections:
    """Find the people in an image. This is ``Detector(model, **options)(image)``; see `Detector` for the options.

    Parameters
    ----------
    image : array, PIL image or path
        Arrays are uint8, uint16 or floats from 0 to 1, of shape (H, W) or (H, W, C) with 1, 3 or 4 channels.
        RGB and BGR give the same result, and a fourth channel is ignored.
    """
    return Detector(
        model,
        filter=filter,
        threshold=threshold,
        min_height=min_height,
        max_height=max_height,
        scale=scale,
        stride=stride,
        clustering=clustering,
        roi=roi,
        threads=threads,
    )(image)


def windows(
    image: ImageLike,
    *,
    filter: FilterLike = None,
    min_height: float = 96,
    max_height: float | None = None,
    scale: float = 1.15,
    stride: int = 8,
    roi: ArrayLike | None = None,
    threads: int | None = None,
) -> Windows:
    """Return the 64x128 windows that `filter` keeps, for a classifier of your own.

    The defaults are the filtering study's: no window leaves the image, and the first level is the image itself, since
    a person in the window is 96 pixels tall. The options are those of `Detector`.
    """
    layout = Layout(scale=scale, stride=stride)
    layout.check_heights(min_height, max_height)
    return _kept_windows(image, layout, _filter_of(filter, roi), min_height, max_height, thread_count(threads))


def _filter_of(filter: FilterLike, roi: ArrayLike | None) -> Filter | None:
    if filter is None and roi is None:
        return None
    from pedcore.filters import resolve_filter  # Most programs use none, and start sooner without them.

    return resolve_filter(filter, roi)


def _prepare(pixels: NDArray[np.uint8], layout: Layout, least: float, most: float | None, threads: int) -> Scan:
    pyramid = build_pyramid(layout, (pixels.shape[1], pixels.shape[0]), least, most)  # First, as it may refuse.
    return Scan(_core.Image(pixels), pyramid, layout, threads)


def _kept_windows(
    image: ImageLike, layout: Layout, filter: Filter | None, least: float, most: float | None, threads: int
) -> Windows:
    pixels = as_pixels(image)
    scan = _prepare(pixels, layout, least, most, threads)
    numbers = np.arange(scan.pyramid.windows) if filter is None else np.flatnonzero(filter.keep(scan))
    return Windows(scan, numbers, colour=pixels.ndim == 3 and pixels.shape[2] > 1)

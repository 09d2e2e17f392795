"""The front door: grid, mask, raw detections, clusters, heights and region, threshold."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol

import numpy as np
from numpy.typing import ArrayLike

from pedcore._checks import MAX_PIXELS, SetOnce, number, thread_count
from pedcore._sliding import Layout, WindowSearch
from pedcore._windows import Windows
from pedcore.clustering import NAMES, Clustering, ClusteringLike
from pedcore.detections import Detections, Stats
from pedcore.grid import Grid, RawDetections, Scan, Search
from pedcore.media.images import ImageLike, as_picture, as_pixels
from pedcore.models import Model, ModelLike, load_model

if TYPE_CHECKING:
    from pedcore.filters import Filter, FilterLike
    from pedcore.media.frame import Frame

Options = ParamSpec("Options")


class Detector(SetOnce):
    """A model with its options. It is immutable, picklable and safe to share between threads.

    Parameters
    ----------
    model : str, path or Model
        "default", "cascade", "opencv-hog", "hog-svm", "pls-qda", "orf-pls", "orf-svm", a model file or a model.
    filter : str, Filter or a list of them, optional
        "entropy", "magnitude", "random", "saliency", "motion" (streams only) or an object of `pedcore.filters`.
        An anchor may report only if all of them keep it.
    threshold : float
        The lowest score reported, from 0 to 1. At 0.5 a box is as likely right as wrong.
    min_height, max_height : float, optional
        The heights of people to search for, in pixels. The image is enlarged where the model needs it. By default
        the least is 64 for a window model, and follows the picture's size for the network.
    scale : float, optional
        The factor between a window model's levels. Its own by default; exactly 1 scans one level.
    stride : int, optional
        The step between its windows, in pixels of a level. Its own by default.
    clustering : str, Clustering or None
        "nms", "overlap", "meanshift", an object of `pedcore.clustering`, or None for raw detections.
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
        min_height: float | None = None,
        max_height: float | None = None,
        scale: float | None = None,
        stride: int | None = None,
        clustering: ClusteringLike = "nms",
        roi: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        model, filter, roi = load_model(model), list(filter) if isinstance(filter, list) else filter, deepcopy(roi)
        self._options: dict[str, Any] = {name: value for name, value in locals().items() if name != "self"}
        self.model = model
        self.filter, self.roi = _filter_of(filter, roi), roi
        self.threshold = number("threshold", threshold, 0, 1)
        self.search = model.search(min_height, max_height, scale, stride)
        self.min_height, self.max_height = self.search.min_height, self.search.max_height
        self.clustering = _clustering_of(clustering, model, self.search)
        self._threads = None if threads is None else thread_count(threads)

    @property
    def threads(self) -> int:
        """The number of threads that a call may use, in this process."""
        return self._threads or thread_count(None)

    @property
    def stateful(self) -> bool:
        """Whether, in a stream, a frame's result depends on the frames before it."""
        return self.filter is not None and self.filter.stateful

    def replace(self, **options: Any) -> Detector:
        """Return a detector like this one, with other `options`."""
        return Detector(**self._options | options)

    def __repr__(self) -> str:
        return f"Detector({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"

    def __call__(self, image: ImageLike) -> Detections:
        """Find the people in an array, a PIL image or a file. The order of the colour channels does not matter."""
        return self._detect(image, self.model, self.filter)

    def stream(
        self, source: Any, every: int = 1, *, track: bool = False, fps: float | None = None, insecure: bool = False
    ) -> Iterator[tuple[Frame, Detections]]:
        """Yield each frame of `source` with its people, in order. Files that failed raise an OSError at the end.

        Parameters
        ----------
        source
            A photo, video, folder, glob, camera number or stream address; a list of those; or an iterable of images
            or paths, which is not read ahead.
        every : int
            Take only every so many frames.
        track : bool
            Follow people from frame to frame, and give them `ids`. Each video has its own, as has a run of photos.
        fps : float, optional
            The real frames a second, of photos, arrays or a time-lapse. It overrides a file's time stamps.
        insecure : bool
            Accept any certificate, for a camera that signs its own.
        """
        from pedcore.pipeline import FrameResult, Pipeline, select, tasks_of

        tasks = tasks_of(source, every, fps=fps, insecure=insecure)
        results = select(FrameResult, Pipeline(self, track=track).run(tasks), tasks)
        return ((result.frame, result.found) for result in results)

    def for_stream(self) -> Callable[[ImageLike], Detections]:
        """Return a function to call on the frames of one stream, in order. It holds the motion filter's memory."""
        if self.filter is None or not self.stateful:
            return self
        filter, model = self.filter.for_stream(self.model)
        return partial(self._detect, model=model, filter=filter)

    def candidates(self, image: ImageLike) -> Windows:
        """Return the windows of the anchors that may report."""
        return _kept_windows(image, self.search, self.filter, self.threads)

    def check(self) -> None:
        """Refuse options that pass a limit even on a picture twice as tall as the smallest person."""
        side = round(2 * min(self.min_height or 1, MAX_PIXELS))
        self.search.grid((side, side))

    def least_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return how far a decoder may shrink a picture of `size`, a width and a height, for this detector."""
        return self.search.grid(size).least_size

    def prepare(self, image: ImageLike) -> Scan:
        """Take the first step of a call: lay the grid on `image`. For code that reuses the steps."""
        picture, threads = as_picture(image), self.threads
        grid = self.search.grid(picture.size)  # First, as it may refuse.
        return Scan(picture.planes(grid.least_size, threads), grid, threads)

    @property
    def floor(self) -> float:
        """The lowest raw score that the clustering takes in."""
        lowest = self.threshold if self.clustering is None else self.clustering.floor
        return max(self.model.floor, self.model.raw_score(lowest) - 1e-4)

    def conclude(self, grid: Grid, raw: RawDetections) -> Detections:
        """Take the last step of a call: turn the raw detections that reach `floor` into people."""
        found = Detections(raw.xywh, self.model.probability(raw.scores))
        if not len(found):
            return found
        if self.clustering is not None:
            found = self.clustering(found)
        boxes = np.minimum(np.maximum(found.xyxy, 0), grid.size * 2)
        boxes[:, 2:] -= boxes[:, :2]
        shown = (found.scores >= self.threshold) & boxes[:, 2:].all(axis=1) & self.search.admits(boxes)
        if self.filter is not None:
            shown &= self.filter.admits(grid, boxes)
        found.xywh, found.scores, found.votes = boxes[shown], found.scores[shown], found.votes[shown]
        return found

    def _detect(self, image: ImageLike, model: Model, filter: Filter | None) -> Detections:
        start = perf_counter()
        scan = self.prepare(image)
        prepared = perf_counter()
        mask = None if filter is None else filter.keep(scan)
        roi = None if filter is None else filter.roi_bounds(scan.grid)
        filtered = perf_counter()
        raw = model.find(scan, mask, self.floor, roi)
        scored = perf_counter()
        found = self.conclude(scan.grid, raw)
        seconds = {
            "image": prepared - start,
            "filter": filtered - prepared,
            "features": (scored - filtered) * (1 - raw.scoring_share),
            "scoring": (scored - filtered) * raw.scoring_share,
            "clustering": perf_counter() - scored,
        }
        total = len(scan.grid)
        kept = total if mask is None else int(np.count_nonzero(mask))
        found.stats = Stats(total, min(kept, math.ceil(total * raw.fresh_share)), seconds)
        if filter is not None:
            filter.observe(scan, raw.anchors, found)
        return found


class _Detect(Protocol[Options]):
    def __call__(self, image: ImageLike, *model: Options.args, **options: Options.kwargs) -> Detections: ...


def _with_options_of(make: Callable[Options, Detector]) -> _Detect[Options]:
    """Return `detect`, with the detector's options in its signature for type checkers and for `help`."""

    def detect(image: ImageLike, *model: Options.args, **options: Options.kwargs) -> Detections:
        """Find the people in an image. This is ``Detector(**options)(image)``; see `Detector` for the options.

        Parameters
        ----------
        image : array, PIL image or path
            Arrays are uint8, deeper integers or floats, of shape (H, W) or (H, W, C) with 1, 3 or 4 channels.
            RGB and BGR give the same result, and a fourth channel is ignored.
        """
        return make(*model, **options)(image)

    own = inspect.signature(detect)
    parameters = [own.parameters["image"], *inspect.signature(make).parameters.values()]
    vars(detect)["__signature__"], detect.__qualname__ = own.replace(parameters=parameters), "detect"
    return detect


detect = _with_options_of(Detector)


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
    search = WindowSearch(min_height, max_height, Layout(scale=scale, stride=stride))
    return _kept_windows(image, search, _filter_of(filter, roi), thread_count(threads))


def _filter_of(filter: FilterLike, roi: ArrayLike | None) -> Filter | None:
    if filter is None and roi is None:
        return None
    from pedcore.filters import resolve_filter  # Most programs use none, and start sooner without them.

    return resolve_filter(filter, roi)


def _clustering_of(clustering: ClusteringLike, model: Model, search: Search) -> Clustering | None:
    if clustering is None or isinstance(clustering, Clustering):
        return clustering
    if isinstance(clustering, str) and clustering in NAMES:
        return model.clustering(clustering, search)
    raise (ValueError if isinstance(clustering, str) else TypeError)(
        f"clustering is {clustering!r}; pass {', '.join(map(repr, NAMES))}, an object of pedcore.clustering or None"
    )


def _kept_windows(image: ImageLike, search: Search, filter: Filter | None, threads: int) -> Windows:
    pixels = as_pixels(image)
    grid = search.grid((pixels.shape[1], pixels.shape[0]))
    scan = Scan(as_picture(pixels).planes(grid.least_size, threads), grid, threads)
    numbers = np.arange(len(grid)) if filter is None else np.flatnonzero(filter.keep(scan))
    return Windows(scan, numbers, colour=pixels.ndim == 3 and pixels.shape[2] > 1)

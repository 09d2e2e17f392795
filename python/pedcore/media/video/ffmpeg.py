"""PyAV, and what reading and writing both need of it. Importing this imports ``av``."""

from __future__ import annotations

import threading
import warnings
from typing import Any, cast

try:
    import av
    from av.filter import Graph
    from av.sidedata.sidedata import SideDataContainer
    from av.video.reformatter import ColorRange, VideoReformatter
except ImportError as error:
    raise ImportError(f'video needs PyAV ({error}). Install the extra with: pip install ".[video]"') from error

__all__ = ["FULL_RANGE", "Clock", "SideDataContainer", "av", "filter_chain", "open_input", "reformat"]

FULL_RANGE = ColorRange.JPEG
# Before PyAV 19, a title that is not UTF-8 would keep a file from opening.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_ALWAYS = {"correct_ts_overflow": "0"}  # or a joined MPEG-TS file with earlier stamps seems 26 hours later
_WRAP = 2**33 / 90_000  # seconds after which MPEG's stamps start again; FFmpeg steps back and forth by it there
_thread = threading.local()


def open_input(file: Any, options: dict[str, str] | None = None, **settings: Any) -> av.container.InputContainer:
    """Call `av.open`, with `options` for whichever protocol and format `file` turns out to have."""
    warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)
    settings |= _ANY_METADATA | {"container_options": _ALWAYS | (options or {})}
    return cast(av.container.InputContainer, av.open(file, "r", **settings))


class Clock:
    """Turns time stamps into seconds from `origin`, or from the first. It runs on where they lack or start again."""

    def __init__(self, origin: float | None = None) -> None:
        self.origin = origin
        self._last: float | None = None

    def time(self, stamp: float | None, step: float) -> float:
        """Return the next frame's time, which is expected `step` seconds after the last."""
        time = 0.0 if self._last is None else self._last + step
        if stamp is not None:
            jump = 0.0 if self.origin is None or self._last is None else stamp - self.origin - self._last
            if self.origin is None or jump < -1 or abs(jump - _WRAP) < 10:
                self.origin = stamp - time
            if self._last is None or stamp - self.origin > self._last:
                time = stamp - self.origin
        self._last = time
        return time


def filter_chain(frame: av.VideoFrame | av.AudioFrame, name: str, options: str | None = None) -> Graph:
    """Return a graph that passes frames like `frame` through one filter."""
    graph = Graph()
    graph.threads = 1
    if isinstance(frame, av.VideoFrame):
        like = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        first = graph.add("buffer", f"{like}:colorspace={frame.colorspace}:range={frame.color_range}:time_base=1")
    else:
        first = graph.add_abuffer(sample_rate=frame.rate, format=frame.format.name, layout=frame.layout.name)
    last = graph.add("buffersink" if isinstance(frame, av.VideoFrame) else "abuffersink")
    graph.link_nodes(first, graph.add(name, options), last).configure()
    return graph


def reformat(frame: av.VideoFrame, **options: Any) -> av.VideoFrame:
    """Convert a frame with this thread's scaler, which keeps its tables from one to the next."""
    scaler: VideoReformatter = vars(_thread).setdefault("scaler", VideoReformatter())
    return scaler.reformat(frame, threads=1, **options)

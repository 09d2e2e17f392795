"""PyAV, and what reading and writing both need of it. Importing this imports ``av``."""

from __future__ import annotations

import threading
from typing import Any

try:
    import av
    from av.sidedata.sidedata import SideDataContainer
except ImportError as error:
    raise ImportError(f'video needs PyAV ({error}). Install the extra with: pip install ".[video]"') from error

__all__ = ["FULL_RANGE", "Clock", "SideDataContainer", "av", "filter_chain", "reformat"]

FULL_RANGE = av.video.reformatter.ColorRange.JPEG
_thread = threading.local()


class Clock:
    """Turns time stamps into seconds from `origin`, or from the first. It runs on where they lack or start again."""

    def __init__(self, origin: float | None = None) -> None:
        self.origin = origin
        self._last: float | None = None

    def time(self, stamp: float | None, step: float) -> float:
        """Return the next frame's time, which is expected `step` seconds after the last."""
        time = 0.0 if self._last is None else self._last + step
        if stamp is not None:
            if self.origin is None or (self._last is not None and stamp - self.origin < self._last - 1):
                self.origin = stamp - time
            if self._last is None or stamp - self.origin > self._last:
                time = stamp - self.origin
        self._last = time
        return time


def filter_chain(frame: av.VideoFrame | av.AudioFrame, name: str, options: str | None = None) -> av.filter.Graph:
    """Return a graph that passes frames like `frame` through one filter."""
    graph = av.filter.Graph()
    graph.threads = 1
    if isinstance(frame, av.VideoFrame):
        like = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        kind, like = "buffer", f"{like}:colorspace={frame.colorspace}:range={frame.color_range}:time_base=1"
    else:
        kind, like = (
            "abuffer",
            f"sample_rate={frame.rate}:sample_fmt={frame.format.name}:channel_layout={frame.layout.name}",
        )
    graph.link_nodes(graph.add(kind, like), graph.add(name, options), graph.add(f"{kind}sink")).configure()
    return graph


def reformat(frame: av.VideoFrame, **options: Any) -> av.VideoFrame:
    """Convert a frame with this thread's scaler, which keeps its tables from one to the next."""
    scaler: av.video.reformatter.VideoReformatter = vars(_thread).setdefault(
        "scaler", av.video.reformatter.VideoReformatter()
    )
    return scaler.reformat(frame, threads=1, **options)

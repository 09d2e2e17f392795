"""PyAV, and what reading and writing both need of it. Importing this imports ``av``."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

try:
    import av
    from av.sidedata.sidedata import SideDataContainer
    from av.video.reformatter import ColorRange, VideoReformatter
except ImportError as error:
    raise ImportError(f'video needs PyAV ({error}). Install the extra with: pip install ".[video]"') from error

__all__ = ["ANY_METADATA", "FULL_RANGE", "Clock", "SideDataContainer", "av", "filter_chain", "log", "reformat"]

FULL_RANGE = ColorRange.JPEG
# Before PyAV 19, a title that is not UTF-8 would keep a file from opening.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_thread = threading.local()


class _Log:
    """PyAV's one log for the whole process. Some damage shows nowhere else, and its lines may quote a password."""

    def __init__(self) -> None:
        self._lock, self._undo = threading.RLock(), ExitStack()
        self._borrowers = self._concealed = 0
        self._strays: list[tuple[int, str, str]] = []

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Turn it on and keep it from any handler, until the last borrower has done."""
        with self._lock:
            self._borrowers += 1
            if self._borrowers == 1:
                self._strays = self._undo.enter_context(av.logging.Capture(local=False))  # type: ignore[arg-type]
                self._undo.callback(av.logging.set_level, av.logging.get_level())
                self._undo.callback(av.logging.set_skip_repeated, av.logging.get_skip_repeated())
                av.logging.set_level(av.logging.INFO)
                av.logging.set_skip_repeated(False)
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._undo.close()

    def concealments(self) -> int:
        """Count the frames, of any video, that decoders' own threads have patched up. Their other lines are dropped."""
        with self._lock:
            while self._strays:
                self._concealed += self._strays.pop()[2].startswith("concealing")
            return self._concealed


log = _Log()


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

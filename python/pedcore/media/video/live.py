"""Frames from cameras and streams: always the newest, and on through a lost connection."""

from __future__ import annotations

import itertools
import queue
import threading
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, cast

from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.media.sources import VIDEO_SUFFIXES, Source
from pedcore.media.video.ffmpeg import av
from pedcore.media.video.reader import PLAYLISTS, Capture

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0  # seconds between tries to reconnect
_BURST = 500  # more frames than a live stream sends in its first second
_NO_STAMPS = cast(int, av.format.Flags.no_timestamps.value)
_PATIENCE = 10.0  # seconds that the search may lag behind what could be a download, but has no file's name


def live_frames(source: Source, every: int = 1, threads: int | None = None) -> Generator[Frame]:
    """Yield the newest frame each time one is asked for, for as long as the source lasts.

    An address that turns out to serve a recording is read whole instead. Only the first connection may fail: a typing
    mistake should not look like a camera that is down.
    """
    began, capture = time.monotonic(), Capture(source, threads)
    if capture.finite or (_may_be_download(capture) and _comes_at_once(capture, began)):
        yield from capture.recording(every)
        return
    receiver = _Receiver(capture, every, threads)
    receiver.start()
    try:
        while receiver.is_alive() or receiver.newest.full():
            with suppress(queue.Empty):
                yield receiver.newest.get(timeout=0.1)
        if receiver.error:
            raise receiver.error
    finally:
        receiver.stopping.set()
        receiver.join(1)  # FFmpeg cannot be called back from a silent connection; the thread ends when that times out


def _may_be_download(capture: Capture) -> bool:
    return capture.source.location.lower().startswith("http") and capture.format not in ("mpjpeg", *PLAYLISTS)


def _comes_at_once(capture: Capture, began: float) -> bool:
    opened = time.monotonic()  # which may have taken in seconds of a live stream
    for count, _ in enumerate(_marks_ahead(capture)):
        if count == _BURST or time.monotonic() > opened + 1:
            return count == _BURST
    return time.monotonic() < began + 1


def _marks_ahead(capture: Capture) -> Iterator[tuple[int | None, int]]:
    ahead, capture.packets = itertools.tee(capture.packets)
    return map(_mark, ahead)


def _mark(packet: av.Packet[Any]) -> tuple[int | None, int]:
    return packet.pts, zlib.crc32(packet)


class _Receiver(threading.Thread):
    """Reads as fast as the source sends, so that nothing queues up in the network's buffers."""

    def __init__(self, capture: Capture, every: int, threads: int | None) -> None:
        super().__init__(name="pedcore-live", daemon=True)
        self.newest, self.stopping = queue.Queue[Frame](1), threading.Event()
        self.error: Exception | None = None
        self._capture, self._every, self._threads, self._source = capture, every, threads, capture.source
        self._index, self._origin, self._time = 0, 0.0, 0.0
        self._seen: deque[tuple[int | None, int]] = deque(maxlen=4 * _BURST)
        self._download = _may_be_download(capture)
        self._first = self._download and next(_marks_ahead(capture), None)

    def run(self) -> None:
        try:
            while True:
                try:
                    with closing(self._capture):
                        self._receive(self._capture)
                except OSError as loss:  # which counts only if this turns out to be a recording
                    self.error = loss if self._download else None
                if not self._reconnect():
                    return
                self.error = None
        except Exception as error:
            self.error = error

    def _receive(self, capture: Capture) -> None:
        named = self._source.suffix in VIDEO_SUFFIXES
        stamped = self._download and not capture.container.format.flags & _NO_STAMPS
        if capture.format in PLAYLISTS:
            capture.packets = filter(self._is_new, capture.packets)
        began = shown = due = 0.0
        for frame in capture:
            now, seconds = time.monotonic(), frame.time or 0
            self._origin = self._origin or now
            began = began or max(now, self._origin + self._time)
            if capture.format in PLAYLISTS:  # seconds of it come at once, so play it as a player does
                due, shown = due + min(seconds - shown, 1), seconds
                self.stopping.wait(began + due - now)
            self._time = (began + seconds if stamped else time.monotonic()) - self._origin
            if self._index % self._every == 0:
                frame = replace(frame, index=self._index, time=round(self._time, 6))
                self._hand_over(frame, wait=self._download and (named or now < began + seconds + _PATIENCE))
            self._index += 1
            if self.stopping.is_set():
                return

    def _hand_over(self, frame: Frame, wait: bool) -> None:
        while wait and not self.stopping.is_set():
            with suppress(queue.Full):
                return self.newest.put(frame, timeout=0.1)
        with suppress(queue.Empty):
            self.newest.get_nowait()
        return self.newest.put(frame)

    def _is_new(self, packet: av.Packet[Any]) -> bool:
        """Tell apart the segments that a playlist repeats to a new connection."""
        if new := (mark := _mark(packet)) not in self._seen:
            self._seen.append(mark)
        return new

    def _reconnect(self) -> bool:
        wait = _FIRST_WAIT
        while not self.stopping.wait(wait):
            capture = None
            with suppress(OSError):
                capture = Capture(self._source, self._threads)
            if capture and self._starts_over(capture):
                capture.close()
                break
            if wait == _FIRST_WAIT:
                warn(f"{self._source.name}: connection lost after {self._index} frames; reconnecting")
            if capture:
                self._capture = capture
                return True
            wait = min(2 * wait, _LONGEST_WAIT)
        return False

    def _starts_over(self, capture: Capture) -> bool:
        """Tell whether a download is offered again, or a broadcast's recording has taken its place."""
        if self._download:
            return next(_marks_ahead(capture), None) == self._first
        return capture.format in PLAYLISTS and capture.finite

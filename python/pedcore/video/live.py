"""Frames from cameras and streams: always the newest, and on through a lost connection."""

from __future__ import annotations

import atexit
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress

from pedcore._progress import warn
from pedcore.video.frame import Frame
from pedcore.video.reader import Capture, open_capture
from pedcore.video.sources import Source

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0  # seconds between tries to reconnect


def live_frames(source: Source, every: int = 1) -> Generator[Frame]:
    """Yield the newest frame each time one is asked for, without end.

    An address that turns out to serve a recording is read whole instead. Only the first connection may fail: a typing
    mistake should not look like a camera that is down.
    """
    with ExitStack() as connection:
        capture = connection.enter_context(open_capture(source))
        if capture.count:
            yield from capture.frames(every)
            return
        receiver = _Receiver(source, every, capture, connection.pop_all())
    receiver.start()
    atexit.register(receiver.stop)  # Python aborts if it shuts down around a thread inside OpenCV
    try:
        while True:
            yield receiver.newest()
    finally:
        receiver.stop()
        atexit.unregister(receiver.stop)


class _Receiver(threading.Thread):
    """Reads as fast as the source sends, so that nothing queues up in the network's buffers."""

    def __init__(self, source: Source, every: int, capture: Capture, connection: ExitStack) -> None:
        super().__init__(name="pedcore-live", daemon=True)
        self._stopping = threading.Event()
        self._source, self._every = source, every
        self._capture, self._connection = capture, connection
        self._arrived = threading.Condition()
        self._latest: Frame | Exception | None = None
        self._index = 0
        self._origin: float | None = None

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def newest(self) -> Frame:
        with self._arrived:
            while self._latest is None:
                self._arrived.wait(0.2)  # with a timeout, or Windows holds back Ctrl-C
            latest, self._latest = self._latest, None
        if isinstance(latest, Exception):
            raise latest
        return latest

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                with self._connection, suppress(OSError):
                    self._receive()
                self._reconnect()
        except Exception as error:
            self._offer(error)
        finally:
            self._connection.close()

    def _receive(self) -> None:
        while not self._stopping.is_set() and self._capture.grab():
            now = time.monotonic()
            self._origin = self._origin or now
            if self._index % self._every == 0:
                self._offer(Frame(self._index, round(now - self._origin, 6), self._source.name, self._capture.pixels()))
            self._index += 1

    def _reconnect(self) -> None:
        if not self._stopping.is_set():
            warn(f"{self._source.name}: connection lost after {self._index} frames; reconnecting")
        wait = _FIRST_WAIT
        while not self._stopping.wait(wait):
            with suppress(OSError):
                self._capture = self._connection.enter_context(open_capture(self._source))
                return
            wait = min(2 * wait, _LONGEST_WAIT)

    def _offer(self, item: Frame | Exception) -> None:
        with self._arrived:
            self._latest = item
            self._arrived.notify()

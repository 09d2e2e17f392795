"""Shares the cores among the cameras."""

from __future__ import annotations

import threading
from collections import deque


class Turns:
    """A semaphore that serves in order of arrival, so that under overload every camera gets as many searches.

    Python's own lets a thread that has just left go in again first, and the system would favour the cheap cameras.
    """

    def __init__(self, places: int) -> None:
        self._free, self._lock = places, threading.Lock()
        self._waiting: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(called := threading.Event())
        called.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1

"""Chooses the number of PyTorch's threads by the clock.

Its threads wait for each other after every operation. If another program has one of the cores, two threads are several
times slower than one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import torch

_PATIENCE = 40  # A number of threads is tried again after so many times as long as its step took.


class Pace:
    """Runs like steps on `most` threads, on half of them or on one: whichever was quickest when last tried."""

    def __init__(self, most: int) -> None:
        self._seconds = dict.fromkeys((1, max(most // 2, 1), most), 0.0)
        self._due = dict(self._seconds)
        self._is_warm = False
        torch.set_num_threads(1)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Time one step, and set the threads for the next."""
        began, threads = monotonic(), torch.get_num_threads()
        yield
        if not self._is_warm:  # The first step after a change builds the kernels anew.
            self._is_warm = True
            return
        now = monotonic()
        self._seconds[threads], self._due[threads] = now - began, now + _PATIENCE * (now - began)
        chosen = min(self._seconds, key=lambda count: (self._due[count] > now, self._seconds[count]))
        if chosen != threads:
            torch.set_num_threads(chosen)
            self._is_warm = False

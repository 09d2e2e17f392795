"""Ctrl-C and SIGTERM. Both raise KeyboardInterrupt, but not in the middle of writing a result."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Uninterrupted:
    """A block that the first signal waits for. A second one does not, in case the block is stuck."""

    def __init__(self) -> None:
        self.inside = self.waiting = False

    def __enter__(self) -> None:
        self.inside = True

    def __exit__(self, *_: object) -> None:
        self.inside = False
        if self.waiting:
            self.interrupt()

    def interrupt(self, *_: object) -> None:
        self.waiting = self.inside and not self.waiting
        if not self.waiting:
            raise KeyboardInterrupt


uninterrupted = _Uninterrupted()


@contextmanager
def handling_signals() -> Iterator[None]:
    """Take the signals over for the block, unless they are ignored or some other program's to handle."""
    usual: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    on_main = threading.current_thread() is threading.main_thread()
    taken = [number for number, handler in usual.items() if on_main and signal.getsignal(number) == handler]
    for number in taken:
        signal.signal(number, uninterrupted.interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, usual[number])

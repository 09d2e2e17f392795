"""Progress and warnings on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 0.5  # quick jobs show nothing, and do not pay for importing tqdm
_LOG_SECONDS = 10.0


def progress(
    iterable: Iterable[T], description: str = "", *, total: int | None = None, unit: str = "image", show: bool = True
) -> Iterator[T]:
    """Yield from `iterable`, with its count on standard error: a bar on a terminal, and at most ten lines in a log."""
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    if show and sys.stderr is not None and sys.stderr.isatty():
        return _with_bar(iter(iterable), description, total, unit)
    return _with_lines(iterable, description, total if show else None, unit)


def _with_bar(items: Iterator[T], description: str, total: int | None, unit: str) -> Iterator[T]:
    deadline = time.monotonic() + _QUIET_SECONDS
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > deadline:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # no thread that outlives the bar
            yield from tqdm(items, description, total, leave=False, initial=done, unit=unit, miniters=1)


def _with_lines(items: Iterable[T], description: str, total: int | None, unit: str) -> Iterator[T]:
    deadline, tenths = time.monotonic() + _LOG_SECONDS, 0
    for done, item in enumerate(items, 1):
        yield item
        if total and done < total and 10 * done // total > tenths and time.monotonic() > deadline:
            deadline, tenths = time.monotonic() + _LOG_SECONDS, 10 * done // total
            note(f"{description}: {done:,} of {total:,} {unit}s".removeprefix(": "))


def note(message: str) -> None:
    """Print a line on standard error without tearing a progress bar."""
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)


def warn(message: str) -> None:
    """Log a warning under the name "pedcore", which Python prints on standard error unless told otherwise."""
    import logging

    logging.getLogger("pedcore").warning("%s", message)


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Show the warnings of the block as the command line does: marked as such, and clear of any progress bar."""
    import logging

    class Printer(logging.Handler):
        last = ""

        def emit(self, record: logging.LogRecord) -> None:
            if record.getMessage() != self.last:  # a file that is read twice warns twice
                self.last = record.getMessage()
                note(f"Warning: {self.last}")

    logger, printer = logging.getLogger("pedcore"), Printer(logging.WARNING)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)

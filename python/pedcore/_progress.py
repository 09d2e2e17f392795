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
    """Yield from `iterable`, with its count and rate on standard error: live on a terminal, now and then in a log."""
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    items = iter(iterable)
    if not show or sys.stderr is None:
        yield from items
        return
    terminal = sys.stderr.isatty()
    deadline = time.monotonic() + (_QUIET_SECONDS if terminal else _LOG_SECONDS)
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > deadline:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # no thread that outlives the bar

            interval = 0.1 if terminal else _LOG_SECONDS
            yield from tqdm(
                items, description, total, leave=False, mininterval=interval, initial=done, unit=unit, miniters=1
            )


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
        def emit(self, record: logging.LogRecord) -> None:
            note(f"Warning: {record.getMessage()}")

    logger, printer = logging.getLogger("pedcore"), Printer(logging.WARNING)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)

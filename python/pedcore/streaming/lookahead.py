"""Working ahead of a consumer, on threads that end when it stops."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_BYTES_PER_THREAD = 96 << 20


def map_ahead(work: Callable[[T], R], items: Iterable[T], threads: int, nbytes: Callable[[R], int]) -> Generator[R]:
    """Yield ``work(item)`` in order, with as many under way as keep `threads` busy and fit a fixed budget.

    The size of the results to come is judged by the last one's `nbytes`.
    """
    pending: deque[Future[R]] = deque()
    room = 2
    pool = ThreadPoolExecutor(threads, "pedcore")
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while len(pending) >= room:
                result = pending.popleft().result()
                room = max(2, min(4 * threads, threads * _BYTES_PER_THREAD // max(1, nbytes(result))))
                yield result
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

"""Working ahead of a consumer, on threads that end when it stops."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_BYTES_PER_THREAD = 96 << 20


def map_ahead(work: Callable[[T], R], items: Iterable[T], threads: int, nbytes: Callable[[R], int]) -> Generator[R]:
    """Yield ``work(item)`` in order, with as many under way as keep `threads` busy and fit a fixed budget.

    The size of the results to come is judged by the last one's `nbytes`.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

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


def read_ahead(items: Generator[T], nbytes: Callable[[T], int]) -> Generator[T]:
    """Yield `items`, which one other thread makes."""
    with closing(items):
        end: Any = object()
        with closing(
            map_ahead(lambda _: next(items, end), iter(int, 1), 1, lambda item: 0 if item is end else nbytes(item))
        ) as ahead:
            for item in ahead:
                if item is end:
                    return
                yield item

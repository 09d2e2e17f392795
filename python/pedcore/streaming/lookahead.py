"""Working ahead of a consumer, on threads that end when it stops."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TypeVar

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
    """Yield `items`, none of which is None, while one other thread makes the next few."""
    ahead = map_ahead(lambda _: next(items, None), itertools.count(), 1, lambda item: nbytes(item) if item else 0)
    with closing(items), closing(ahead):
        while (item := next(ahead)) is not None:
            yield item

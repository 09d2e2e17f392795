"""Working ahead of a consumer, on threads that end when it stops."""

from __future__ import annotations

import itertools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_BYTES_PER_THREAD = 96 << 20
_BURST_SECONDS = 0.003  # a handover takes about a hundredth of this
_BURST_BYTES = 1 << 20  # more would push each other out of the cache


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
    """Yield `items`, while one other thread makes the next few. Small ones are handed over several at a time."""

    def burst(_: int) -> list[T]:
        made, room, deadline = [], _BURST_BYTES, time.perf_counter() + _BURST_SECONDS
        for item in items:
            made.append(item)
            if (room := room - nbytes(item)) < 0 or time.perf_counter() > deadline:
                break
        return made

    bursts = map_ahead(burst, itertools.count(), 1, lambda made: sum(map(nbytes, made)))
    with closing(items), closing(bursts):
        for made in itertools.takewhile(bool, bursts):
            made.reverse()
            while made:  # so that each is let go in its turn
                yield made.pop()

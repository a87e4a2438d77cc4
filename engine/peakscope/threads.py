"""Work on blocks side by side. NumPy and SciPy release the interpreter while they compute."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")
NUMBA = threading.Lock()
"""Held around numba's parallel code: its default pool ends the process if two threads enter it."""
_THREADS = min(4, os.cpu_count() or 1)


def in_threads(work: Callable[[S], T], blocks: Iterable[S]) -> Iterator[T]:
    """`map`, in order. Unlike an executor's own, it holds only a few blocks at a time."""
    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for block in blocks:
            pending.append(pool.submit(work, block))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:  # the collector may close this in any thread, where waiting could deadlock
        pool.shutdown(wait=False, cancel_futures=True)

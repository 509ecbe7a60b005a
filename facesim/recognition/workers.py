"""Spreading work over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(work: Callable[[T], R], items: Iterable[T], workers: int, ahead: int = 8) -> Iterator[R]:
    """Give the results in order. Each worker gets at most `ahead` items ahead of whoever reads them."""
    pool = ThreadPoolExecutor(workers, "facesim")
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            while running and (running[0].done() or len(running) >= ahead * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

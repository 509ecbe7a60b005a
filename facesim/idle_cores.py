"""Letting a lone call use the cores that no other call of this process needs.

A call says that it is `working`, and hands its independent steps to `spread`. When every core has a call of its own,
`spread` is a plain loop, so it costs no throughput.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from facesim.config import MAX_WORKERS

T = TypeVar("T")
R = TypeVar("R")


class _ThisThread(threading.local):
    cores = 0
    """How many cores the call in this thread may share with others. It is 0 outside a call."""


_this_thread = _ThisThread()
_lock = threading.Lock()
_busy_cores = 0
# A thread is started only when it is first needed.
_helpers = ThreadPoolExecutor(MAX_WORKERS, "facesim-helper")


@contextmanager
def working(cores: int) -> Iterator[None]:
    """Count this thread as a busy core. Its steps may be spread while fewer than `cores` are busy."""
    if _this_thread.cores:
        yield
        return
    _count_as_busy(1)
    _this_thread.cores = cores
    try:
        yield
    finally:
        _this_thread.cores = 0
        _count_as_busy(-1)


def idle() -> int:
    """Return how many more cores the call in this thread could use now."""
    return max(_this_thread.cores - _busy_cores, 0)


@contextmanager
def borrowing(at_most: int) -> Iterator[int]:
    """Count some idle cores as busy, for a library that runs threads of its own. Yield how many there are."""
    borrowed = _reserve(at_most)
    try:
        yield borrowed
    finally:
        _count_as_busy(-borrowed)


def spread(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return the result of `work` for each item, as a loop would. Of several errors, the earliest item's is raised."""
    helper_count = _reserve(at_most=len(items) - 1)
    if not helper_count:
        return [work(item) for item in items]
    cores = _this_thread.cores
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def take_items() -> None:
        while not errors:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = work(item)
            except Exception as error:  # It is raised again in the calling thread.
                errors[position] = error

    def help_on_a_reserved_core() -> None:
        _this_thread.cores = cores
        try:
            take_items()
        finally:
            _count_as_busy(-1)

    helpers = [_helpers.submit(help_on_a_reserved_core) for _ in range(helper_count)]
    take_items()
    # A helper that has not begun has nothing left to do.
    started = [helper for helper in helpers if not helper.cancel()]
    _count_as_busy(len(started) - helper_count)
    # While this thread waits, its core is free for the others.
    _count_as_busy(-1)
    try:
        wait(started)
    finally:
        _count_as_busy(1)
    if errors:
        raise errors.pop(min(errors))
    return [results[position] for position in range(len(items))]


def _reserve(at_most: int) -> int:
    """Count some idle cores as busy, and return how many. The caller has to give them back."""
    global _busy_cores
    with _lock:
        reserved = max(min(idle(), at_most), 0)
        _busy_cores += reserved
    return reserved


def _count_as_busy(change: int) -> None:
    global _busy_cores
    with _lock:
        _busy_cores += change

"""The API's worker pools. Each kind of work has its own limit on threads, so that reads never wait behind writes."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

MAX_WAITING = 64
P = ParamSpec("P")
R = TypeVar("R")


class WorkerPool:
    """A limit on the threads for one kind of request. `waiting` counts the requests that are queued or running."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.waiting = 0
        self._limiter = CapacityLimiter(threads)

    def __call__(self, work: Callable[P, R]) -> Callable[P, Awaitable[R]]:
        """Decorate a route, which then runs in this pool."""

        @wraps(work)
        async def run(*arguments: P.args, **options: P.kwargs) -> R:
            if self.waiting >= MAX_WAITING:
                raise HTTPException(429, "Too many requests are waiting. Try again shortly.")
            self.waiting += 1
            try:
                # A request is cancelled only when the app stops, which must not wait for the thread.
                call = partial(work, *arguments, **options)
                return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._limiter)
            finally:
                self.waiting -= 1

        return run


class WorkerPools:
    def __init__(self, cores: int) -> None:
        # With at least three threads, an ordinary photo does not wait until two huge ones are done. More than one
        # beyond the cores would only take turns at Python's global lock.
        self.photos = WorkerPool("photos", max(cores, 2) + 1)
        self.reading = WorkerPool("reading", 4)
        self.writing = WorkerPool("writing", cores)
        # Anybody may ask for the health, so it must neither fill another pool nor fail because one is full.
        self.health = WorkerPool("health", 1)
        self.all = self.photos, self.reading, self.writing, self.health

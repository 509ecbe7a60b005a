"""The API's queues. Each kind of work has threads of its own, so that reading never waits behind a writer."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from starlette.exceptions import HTTPException

MAX_WAITING = 64
P = ParamSpec("P")
R = TypeVar("R")


class WorkerPool:
    def __init__(self, name: str, threads: int) -> None:
        self.name, self.waiting = name, 0
        self._threads = ThreadPoolExecutor(threads, f"facesim-{name}")

    def __call__(self, work: Callable[P, R]) -> Callable[P, Awaitable[R]]:
        """Decorate a route, which then runs on this lane."""

        @wraps(work)
        async def run(*arguments: P.args, **options: P.kwargs) -> R:
            if self.waiting >= MAX_WAITING:
                raise HTTPException(429, "Too many requests are waiting. Try again shortly.")
            self.waiting += 1
            try:
                return await asyncio.wrap_future(self._threads.submit(partial(work, *arguments, **options)))
            finally:
                self.waiting -= 1

        return run


class WorkerPools:
    def __init__(self, cores: int) -> None:
        # With a few threads to spare, an ordinary photo does not wait until two huge ones are done.
        self.photos = WorkerPool("photos", cores + 2)
        self.reading, self.writing = WorkerPool("reading", 4), WorkerPool("writing", cores)
        # Anybody may ask for the health, so it must neither fill another lane nor fail because one is full.
        self.health = WorkerPool("health", 1)
        self.all = self.photos, self.reading, self.writing, self.health

"""The API's worker pools. Each kind of work has its own limit on threads, so that reads never wait behind writes."""

import asyncio
import math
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
        self._slots = CapacityLimiter(threads)
        # Without a limiter, `run_sync` would use anyio's default one, which all pools and Starlette would share.
        self._unlimited = CapacityLimiter(math.inf)

    def __call__(self, work: Callable[P, R]) -> Callable[P, Awaitable[R]]:
        """Decorate a route, which then runs in this pool."""

        @wraps(work)
        async def run(*arguments: P.args, **options: P.kwargs) -> R:
            if self.waiting >= MAX_WAITING:
                raise HTTPException(429, "Too many requests are waiting. Try again shortly.")
            self.waiting += 1
            try:
                return await self._run_in_thread(partial(work, *arguments, **options))
            finally:
                self.waiting -= 1

        return run

    async def _run_in_thread(self, work: Callable[[], R]) -> R:
        """Run `work` once a slot is free. A request that is cancelled returns at once, whether it waits or runs."""
        # `run_sync` frees its limiter's slot when it is cancelled, although the thread goes on. So the slot is taken
        # here, and is held by a shielded task, which only the event loop's shutdown cancels.
        borrower = object()
        await self._slots.acquire_on_behalf_of(borrower)

        def free_the_slot(task: asyncio.Task[R]) -> None:
            self._slots.release_on_behalf_of(borrower)
            if not task.cancelled():
                # After a cancelled request nobody awaits the task, and asyncio would log its error as never retrieved.
                task.exception()

        task = asyncio.create_task(to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._unlimited))
        task.add_done_callback(free_the_slot)
        return await asyncio.shield(task)


class WorkerPools:
    def __init__(self, cores: int) -> None:
        # With a few threads to spare, an ordinary photo does not wait until two huge ones are done.
        self.photos = WorkerPool("photos", cores + 2)
        self.reading = WorkerPool("reading", 4)
        self.writing = WorkerPool("writing", cores)
        # Anybody may ask for the health, so it must neither fill another pool nor fail because one is full.
        self.health = WorkerPool("health", 1)
        self.all = self.photos, self.reading, self.writing, self.health

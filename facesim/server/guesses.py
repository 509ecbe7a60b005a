"""Slowing down whoever keeps giving wrong keys. A right key never comes here, so nobody can be locked out."""

import asyncio
import time

from starlette.requests import HTTPConnection

FREE_GUESSES, LONGEST_DELAY_SECONDS = 3, 4.0
_FIRST_DELAY_SECONDS, _FORGET_AFTER_SECONDS = 0.25, 600
_MOST_ADDRESSES = 10_000


class Guesses:
    def __init__(self) -> None:
        self._wrong: dict[str, tuple[int, float]] = {}
        """For each address, how many there were, and when the last one was. The latest address comes last."""

    async def slow_down(self, connection: HTTPConnection) -> None:
        address, now = connection.client.host if connection.client else "", time.monotonic()
        count, last = self._wrong.pop(address, (0, now))
        count = 1 + (count if now - last < _FORGET_AFTER_SECONDS else 0)
        self._wrong[address] = count, now
        if len(self._wrong) > _MOST_ADDRESSES:
            del self._wrong[next(iter(self._wrong))]
        if count > FREE_GUESSES:
            doublings = min(count - FREE_GUESSES - 1, 30)
            await asyncio.sleep(min(_FIRST_DELAY_SECONDS * 2**doublings, LONGEST_DELAY_SECONDS))

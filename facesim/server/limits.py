"""Bounds on what one request may send, and on how long it may take to send it."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesim.server.answers import refusal_of
from facesim.server.auth import admitted

MAX_BODY = 25 * 10**6
DEADLINE_SECONDS = 20
MAX_UPLOADS_OF_A_KEY = 256
# A request gets one more second for every this many bytes, so that a large photo gets through a slow line.
_BYTES_A_SECOND = 100_000
_MAX_FORM = 10_000


class Limits:
    """Middleware that limits the requests to the API and the sign-in form. Streamlit limits its own uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._uploads = Counter[object]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A client that hangs up halfway is nothing to report.
        with suppress(ClientDisconnect):
            is_limited = scope["type"] == "http" and scope["path"].startswith(("/api/", "/sign-"))
            if is_limited:
                await self._within_limits(scope, receive, send)
            else:
                await self._app(scope, receive, send)

    async def _within_limits(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = _MAX_FORM if scope["path"].startswith("/sign-") else MAX_BODY
        too_large = f"The request is over the limit of {limit / 10**6:g} MB."
        caller = admitted(scope)
        began = time.monotonic()
        received = 0
        is_counted = False

        async def receive_within_limits() -> Message:
            nonlocal received, is_counted
            if caller and not is_counted:
                if self._uploads[caller] >= MAX_UPLOADS_OF_A_KEY:
                    raise HTTPException(429, "This key has too many uploads under way. Try again shortly.")
                self._uploads[caller] += 1
                is_counted = True
            deadline = began + DEADLINE_SECONDS + received / _BYTES_A_SECOND
            seconds_left = deadline - time.monotonic()
            try:
                async with asyncio.timeout(min(seconds_left, DEADLINE_SECONDS)):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The request did not arrive in time.", {"Connection": "close"}) from None
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        if float(Headers(scope=scope).get("content-length", 0)) > limit:
            await refusal_of(scope, 413, "too_large", too_large)(scope, receive, send)
            return
        try:
            await self._app(scope, receive_within_limits, send)
        except asyncio.CancelledError:
            # The app is stopping, and has waited for long enough. uvicorn would answer 500, and print a traceback.
            with suppress(RuntimeError):
                await refusal_of(scope, 503, "stopping", "facesim is stopping. Try again later.")(scope, receive, send)
        finally:
            if is_counted:
                self._uploads[caller] -= 1

"""Bounds on what one request may send, and on how many may wait."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesim.server.answers import error_response

LARGEST_BODY = 25 * 10**6
MOST_WAITING = 64
LONGEST_SILENCE_SECONDS = 20
_LARGEST_SIGN_IN = 10_000


class Limits:
    """Limits the requests to the API and the sign-in form. Streamlit limits its own uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._waiting = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(("/api/", "/sign-in")):
            await self._app(scope, receive, send)
            return
        limit = _LARGEST_SIGN_IN if scope["path"].startswith("/sign-in") else LARGEST_BODY
        too_large, received = f"The request is over the limit of {limit / 10**6:g} MB.", 0
        # Those who have not signed in must not be able to fill the queue, nor a full queue to fail a health check.
        queued = scope["path"].startswith("/api/") and scope["path"] != "/api/v1/health"

        async def receive_within_limit() -> Message:
            nonlocal received
            try:
                # A client that drops off the network mid-request would otherwise hold its place in the queue for good.
                message = await asyncio.wait_for(receive(), LONGEST_SILENCE_SECONDS)
            except TimeoutError:
                raise HTTPException(408, "The rest of the request did not arrive.") from None
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        if float(Headers(scope=scope).get("content-length", 0)) > limit:
            await error_response(413, "too_large", too_large)(scope, receive, send)
        elif queued and self._waiting >= MOST_WAITING:
            await error_response(429, "busy", "Too many requests are waiting. Try again shortly.")(scope, receive, send)
        else:
            self._waiting += queued
            try:
                await self._app(scope, receive_within_limit, send)
            finally:
                self._waiting -= queued

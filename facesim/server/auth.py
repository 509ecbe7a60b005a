"""Every request and socket passes here before Streamlit or the API sees it."""

import asyncio
from contextlib import suppress
from urllib.parse import urlencode
from uuid import uuid4

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesim.errors import ForbiddenError, GalleryError
from facesim.roles import WITHOUT_A_KEY, Caller
from facesim.server.access import Access
from facesim.server.answers import html_page, refusal_of
from facesim.server.keyring import FRESH_SECONDS, Keyring
from facesim.server.rights import right_to
from facesim.ui.backend import CALLER_HEADER, header_for
from facesim.ui.navigation import home
from facesim.ui.workspace import BROWSER_COOKIE, note_leaving

_GOING_AWAY, POLICY_VIOLATION = 1001, 1008
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "same-origin"}
_CALLER = "facesim.caller"


def admitted(scope: Scope) -> Caller | None:
    """Who the gate took the request for."""
    caller: Caller | None = scope.get("state", {}).get(_CALLER)
    return caller


def caller_of(connection: HTTPConnection) -> Caller:
    """For a route that needs a key, and so is reached only by somebody."""
    return admitted(connection.scope) or WITHOUT_A_KEY


def came_over_https(connection: HTTPConnection) -> bool:
    """Whether cookies should be `Secure`. Any proxy is believed, because a false claim only makes a cookie stricter."""
    claims = (
        connection.headers.get("origin", ""),
        connection.headers.get("x-forwarded-proto", ""),
        connection.url.scheme,
    )
    return any(claim.startswith("https") for claim in claims)


class AuthMiddleware:
    """It is pure ASGI, because HTTP middleware would let WebSockets past."""

    def __init__(self, app: ASGIApp, access: Access, keyring: Keyring) -> None:
        self._app, self._access, self._keyring = app, access, keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-store"
                if headers.get("content-type", "").startswith("text/html") and BROWSER_COOKIE not in connection.cookies:
                    cookie = f"{BROWSER_COOKIE}={uuid4().hex}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("Set-Cookie", f"{cookie}; Secure" if came_over_https(connection) else cookie)
            await send(message)

        connection = HTTPConnection(scope)
        refusal = self._foreign(connection) or await self._admit(connection)
        if scope["type"] == "http":
            await (refusal or self._app)(scope, receive, send_with_headers)
        elif refusal:
            await send({"type": "websocket.close", "code": POLICY_VIOLATION})
        else:
            await self._while_the_key_holds(connection, receive, send)

    def _foreign(self, connection: HTTPConnection) -> Response | None:
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        if not self._access.accepts_host(host):
            return refusal_of(
                connection.scope, 403, "foreign_host", "This host name is not accepted. List it in FACESIM_HOSTS."
            )
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return refusal_of(
                connection.scope, 403, "foreign_origin", "Requests from the pages of another site are refused."
            )
        return None

    async def _admit(self, connection: HTTPConnection) -> Response | None:
        """Note who is calling, and give the refusal if there is one."""
        scope, wants_a_page = connection.scope, "text/html" in connection.headers.get("accept", "")
        if (role := right_to(scope).role) is None:
            return None
        try:
            caller = await self._keyring.caller_of(connection)
        except GalleryError as error:
            return refusal_of(
                connection.scope, 503, error.code, "The key cannot be checked, because the gallery does not answer."
            )
        if caller is None:
            if wants_a_page:
                return sign_in_page(self._access, 401, _destination(connection))
            message = "The key is missing or not valid. Send it as `Authorization: Bearer KEY`, or as `x-api-key`."
            return refusal_of(connection.scope, 401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        scope.setdefault("state", {})[_CALLER] = caller
        try:
            caller.require(role)
        except ForbiddenError as error:
            if wants_a_page and scope["path"] == "/":
                return RedirectResponse(_destination(connection, "/kiosk"), 303)
            if wants_a_page:
                return sign_in_page(self._access, 403, _destination(connection), f"{error} This page needs another.")
            return refusal_of(scope, 403, error.code, str(error))
        if wants_a_page and scope["path"] == f"/{home(caller)}":
            # Streamlit knows its default page only by the base address.
            return RedirectResponse(_destination(connection, "/"), 303)
        MutableHeaders(scope=scope)[CALLER_HEADER] = header_for(caller)
        return None

    async def _while_the_key_holds(self, connection: HTTPConnection, receive: Receive, send: Send) -> None:
        is_closed = False

        async def send_while_open(message: Message) -> None:
            nonlocal is_closed
            if not is_closed:
                is_closed = message["type"] == "websocket.close"
                await send(message)

        async def receive_until_it_leaves() -> Message:
            message = await receive()
            if message["type"] == "websocket.disconnect" and connection.scope["path"] == "/_stcore/stream":
                said_goodbye = message.get("code") in (_GOING_AWAY, POLICY_VIOLATION)
                note_leaving(connection.cookies.get(BROWSER_COOKIE, ""), said_goodbye=said_goodbye)
            return message

        async def close_when_it_ends() -> None:
            while not is_closed:
                await asyncio.sleep(FRESH_SECONDS)
                # While the gallery is away a socket can do nothing, and it is checked again when that is back.
                with suppress(GalleryError, OSError):
                    if await self._keyring.caller_of(connection, is_first_check=False) != caller_of(connection):
                        await send_while_open({"type": "websocket.close", "code": POLICY_VIOLATION})

        checking = asyncio.create_task(close_when_it_ends())
        try:
            await self._app(connection.scope, receive_until_it_leaves, send_while_open)
        finally:
            checking.cancel()


def sign_in_page(access: Access, status: int, destination: str, trouble: str | None = None) -> Response:
    is_optional = access.is_open and status == 401
    return html_page("sign_in.html", status, destination=destination, trouble=trouble, is_optional=is_optional)


def _destination(connection: HTTPConnection, path: str | None = None) -> str:
    """The query is part of the page: whose it is, or a kiosk's camera and language."""
    query = urlencode(connection.query_params.multi_items())
    return f"{path or connection.scope['path']}{'?' * bool(query)}{query}"

"""The auth middleware, which checks every request and socket before Streamlit or the API sees it."""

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
from facesim.server.access import Access, is_an_ip_address
from facesim.server.answers import html_page, refusal_of
from facesim.server.keyring import FRESH_SECONDS, Keyring
from facesim.server.rights import route_permission
from facesim.ui.backend import CALLER_HEADER, header_for
from facesim.ui.navigation import home
from facesim.ui.workspace import BROWSER_COOKIE, note_leaving

# These are WebSocket close codes.
_GOING_AWAY = 1001
POLICY_VIOLATION = 1008
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "same-origin"}
_HEALTH_PATH = "/api/v1/health"
_CALLER = "facesim.caller"


def admitted(scope: Scope) -> Caller | None:
    """Return the caller that the auth middleware identified, or None if it identified nobody."""
    caller: Caller | None = scope.get("state", {}).get(_CALLER)
    return caller


def caller_of(connection: HTTPConnection) -> Caller:
    """Return the caller of a route that needs a key, and which only an admitted request can therefore reach."""
    return admitted(connection.scope) or WITHOUT_A_KEY


def came_over_https(connection: HTTPConnection) -> bool:
    """Return whether cookies should be `Secure`.

    Any proxy is believed, because a false claim only makes a cookie stricter.
    """
    claims = (
        connection.headers.get("origin", ""),
        connection.headers.get("x-forwarded-proto", ""),
        connection.url.scheme,
    )
    return any(claim.startswith("https") for claim in claims)


class AuthMiddleware:
    """Middleware that checks host, origin and key. It is pure ASGI, as HTTP middleware would let WebSockets past."""

    def __init__(self, app: ASGIApp, access: Access, keyring: Keyring) -> None:
        self._app = app
        self._access = access
        self._keyring = keyring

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
                is_a_page = headers.get("content-type", "").startswith("text/html")
                if is_a_page and BROWSER_COOKIE not in connection.cookies:
                    headers.append("Set-Cookie", _new_browser_cookie(connection))
            await send(message)

        self._restore_the_port(scope)
        connection = HTTPConnection(scope)
        refusal = self._refuse_if_foreign(connection) or await self._admit(connection)
        if scope["type"] == "http":
            respond = refusal or self._app
            await respond(scope, receive, send_with_headers)
        elif refusal:
            await send({"type": "websocket.close", "code": POLICY_VIOLATION})
        else:
            await self._serve_socket(connection, receive, send)

    def _restore_the_port(self, scope: Scope) -> None:
        """Mend the Host header itself, because Streamlit compares it with the origin too."""
        headers = MutableHeaders(scope=scope)
        if "host" in headers and "origin" in headers:
            headers["host"] = self._access.host_with_its_port(headers["host"], headers["origin"])

    def _refuse_if_foreign(self, connection: HTTPConnection) -> Response | None:
        """Return a refusal if the host name is not accepted, or the request comes from another site's page."""
        scope = connection.scope
        host = connection.headers.get("host", "")
        origin = connection.headers.get("origin")
        # A load balancer asks each machine by its address. The check of names is against sites that point a name of
        # their own at this machine, so an address does no harm on a route that tells nothing private.
        is_a_health_check = scope["path"] == _HEALTH_PATH and is_an_ip_address(host)
        if not (self._access.accepts_host(host) or is_a_health_check):
            return refusal_of(scope, 403, "foreign_host", "This host name is not accepted. List it in FACESIM_HOSTS.")
        if origin is None or origin in (f"http://{host}", f"https://{host}"):
            return None
        message = "Requests from the pages of another site are refused."
        if origin.startswith((f"http://{host}:", f"https://{host}:")):
            message += " If this is your own proxy, list its name and port in FACESIM_HOSTS, as in name:8443."
        return refusal_of(scope, 403, "foreign_origin", message)

    async def _admit(self, connection: HTTPConnection) -> Response | None:
        """Store the caller in the scope. Return a refusal or a redirect, or None if the request may go on."""
        scope = connection.scope
        wants_a_page = "text/html" in connection.headers.get("accept", "")
        role = route_permission(scope).role
        if role is None:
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

    async def _serve_socket(self, connection: HTTPConnection, receive: Receive, send: Send) -> None:
        """Pass a WebSocket on to the app, and close it as soon as its key no longer stands for the same caller."""
        is_closed = False

        async def send_while_open(message: Message) -> None:
            nonlocal is_closed
            if not is_closed:
                is_closed = message["type"] == "websocket.close"
                await send(message)

        async def receive_and_note_leaving() -> Message:
            message = await receive()
            if message["type"] == "websocket.disconnect" and connection.scope["path"] == "/_stcore/stream":
                said_goodbye = message.get("code") in (_GOING_AWAY, POLICY_VIOLATION)
                note_leaving(connection.cookies.get(BROWSER_COOKIE, ""), said_goodbye=said_goodbye)
            return message

        async def close_when_key_ends() -> None:
            while not is_closed:
                await asyncio.sleep(FRESH_SECONDS)
                # A socket can do nothing while the gallery is unavailable, and is checked again afterwards.
                with suppress(GalleryError, OSError):
                    current_caller = await self._keyring.caller_of(connection, is_first_check=False)
                    if current_caller != caller_of(connection):
                        await send_while_open({"type": "websocket.close", "code": POLICY_VIOLATION})

        key_check = asyncio.create_task(close_when_key_ends())
        try:
            await self._app(connection.scope, receive_and_note_leaving, send_while_open)
        finally:
            key_check.cancel()


def _new_browser_cookie(connection: HTTPConnection) -> str:
    cookie = f"{BROWSER_COOKIE}={uuid4().hex}; Path=/; HttpOnly; SameSite=Lax"
    return f"{cookie}; Secure" if came_over_https(connection) else cookie


def sign_in_page(access: Access, status: int, destination: str, trouble: str | None = None) -> Response:
    is_optional = access.is_open and status == 401
    return html_page("sign_in.html", status, destination=destination, trouble=trouble, is_optional=is_optional)


def _destination(connection: HTTPConnection, path: str | None = None) -> str:
    """Return the address to go on to, with the query, which may name a person, or a kiosk's camera and language."""
    path = path or connection.scope["path"]
    query = urlencode(connection.query_params.multi_items())
    return f"{path}?{query}" if query else path

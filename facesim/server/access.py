"""Who may reach what. Every request and socket passes here before Streamlit or the API sees it."""

import hmac
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.server.answers import error_response, html_page
from facesim.ui.workspace import BROWSER_COOKIE

Role = Literal["owner", "kiosk"]
COOKIE = "facesim"
OPEN_PATHS = ("/sign-in", "/api/v1/health")
KIOSK_PATHS = ("/kiosk", "/api/v1/live")
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "same-origin"}
_POLICY_VIOLATION = 1008


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _name_in(host: str) -> str:
    try:
        address = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (address.hostname or "") if address.netloc == host and "@" not in host else ""


@dataclass(frozen=True)
class Access:
    tokens: dict[Role, str] = field(repr=False)
    hosts: frozenset[str]
    """Accepted beside loopback."""

    @classmethod
    def for_address(cls, address: str, config: Config) -> "Access":
        given: dict[Role, str] = {"owner": config.token, "kiosk": config.kiosk_token}
        tokens = {role: token for role, token in given.items() if token}
        if "owner" not in tokens and not is_loopback(address):
            raise InvalidInputError(
                f"Serving on {address} would open the gallery to the network. Set FACESIM_TOKEN first."
            )
        if len(set(tokens.values())) < len(tokens):
            raise InvalidInputError("FACESIM_KIOSK_TOKEN must differ from FACESIM_TOKEN.")
        return cls(tokens, frozenset(_name_in(host) or host for host in config.hosts))

    def role_of_token(self, token: str) -> Role | None:
        return next((role for role, own in self.tokens.items() if _equal(token.strip(), own)), None)

    def cookie_for(self, role: Role) -> str:
        """Derived from the token alone, so every machine accepts it, and a new token signs everybody out."""
        return hmac.new(self.tokens[role].encode(errors="replace"), b"facesim cookie", "sha256").hexdigest()

    def role_of(self, connection: HTTPConnection) -> Role | None:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (role := self.role_of_token(token)):
            return role
        if "owner" not in self.tokens:
            return "owner"
        cookie = connection.cookies.get(COOKIE, "")
        return next((role for role in self.tokens if _equal(cookie, self.cookie_for(role))), None)

    def refusal(self, connection: HTTPConnection, role: Role | None) -> Response | None:
        path, host, origin = (
            connection.scope["path"],
            connection.headers.get("host", ""),
            connection.headers.get("origin"),
        )
        if not is_loopback(_name_in(host)) and _name_in(host) not in self.hosts:
            return error_response(403, "foreign_host", "This host name is not accepted. List it in FACESIM_HOSTS.")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return error_response(403, "foreign_origin", "Requests from the pages of another site are refused.")
        if role == "owner" or path in OPEN_PATHS or (role == "kiosk" and path in KIOSK_PATHS):
            return None
        if "text/html" in connection.headers.get("accept", ""):
            return html_page("sign_in.html", 403 if role else 401, destination=_destination(connection), failed=False)
        if role:
            return error_response(403, "forbidden", "The kiosk token opens only the kiosk view and the live socket.")
        return error_response(
            401, "unauthorized", "Send `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
        )


def _destination(connection: HTTPConnection) -> str:
    """A kiosk must come back from the sign-in as the same camera."""
    camera = connection.query_params.get("camera")
    return f"{connection.scope['path']}?{urlencode({'camera': camera})}" if camera else connection.scope["path"]


def _equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


class Gate:
    """Checks access to every request. It is pure ASGI, because HTTP middleware would let WebSockets past."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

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
                    headers.append("Set-Cookie", f"{BROWSER_COOKIE}={uuid4().hex}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        connection = HTTPConnection(scope)
        scope["facesim.role"] = role = self._access.role_of(connection)
        refusal = self._access.refusal(connection, role)
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        else:
            await (refusal or self._app)(scope, receive, send_with_headers)

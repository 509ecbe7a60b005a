"""The weakest role that may use each route. Changes are checked once more where they are written."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from starlette.routing import compile_path
from starlette.types import Scope

from facesim.roles import Role

_ROLES: dict[str, Role | None] = {
    "GET /api/v1/health": None,
    "GET /sign-in": None,
    "POST /sign-in": None,
    "GET /sign-out": None,
    "POST /sign-out": None,
    "GET /kiosk": "kiosk",
    "SOCKET /api/v1/live": "kiosk",
    "POST /api/v1/identify": "identify",
    "POST /api/v1/verify": "identify",
    "POST /api/v1/embed": "identify",
    "GET /api/v1/docs": "identify",
    "GET /api/v1/openapi.json": "identify",
    "GET /metrics": "identify",
    "POST /api/v1/enroll": "desk",
    "GET /api/v1/people": "desk",
    "GET /api/v1/people/{id}": "desk",
    "PATCH /api/v1/people/{id}": "desk",
    "GET /api/v1/log": "desk",
    "POST /api/v1/checkin": "desk",
    "PATCH /api/v1/log/{visit_id}": "desk",
    "GET /api/v1/attendance": "desk",
    "GET /download/{token}": "desk",
    "SOCKET /capture": "desk",
    "POST /api/v1/people/{id}/withdraw": "owner",
    "DELETE /api/v1/people/{id}": "owner",
    "DELETE /api/v1/people/{id}/photos/{photo_id}": "owner",
    "DELETE /api/v1/log/{visit_id}": "owner",
    "POST /api/v1/recognition/recognize": "identify",
    "POST /api/v1/recognition/faces/{image_id}/verify": "identify",
    "POST /api/v1/detection/detect": "identify",
    "POST /api/v1/verification/verify": "identify",
    "GET /api/v1/recognition/faces": "desk",
    "POST /api/v1/recognition/faces": "desk",
    "GET /api/v1/recognition/subjects": "desk",
    "GET /api/v1/recognition/subjects/": "desk",
    "POST /api/v1/recognition/subjects": "desk",
    "PUT /api/v1/recognition/subjects/{name:path}": "desk",
    "DELETE /api/v1/recognition/faces": "owner",
    "DELETE /api/v1/recognition/faces/{image_id}": "owner",
    "DELETE /api/v1/recognition/subjects": "owner",
    "DELETE /api/v1/recognition/subjects/{name:path}": "owner",
}


def _compiled_routes() -> Iterator[tuple[str, str, re.Pattern[str], Role | None]]:
    for method_and_route, role in _ROLES.items():
        method, route = method_and_route.split()
        pattern, _, _ = compile_path(route)
        yield method, route, pattern, role


_PATTERNS = list(_compiled_routes())


def role_for(method: str, route: str) -> Role | None:
    return _ROLES[f"{method.upper()} {route}"]


class Right(NamedTuple):
    route: str | None
    """The path's pattern, if it is listed."""
    role: Role | None
    """The weakest role that may use the path, or None if the path needs no key."""


def method_of(scope: Scope) -> str:
    return "SOCKET" if scope["type"] == "websocket" else scope["method"]


def route_permission(scope: Scope) -> Right:
    """Return the request's route, and the role that it needs.

    An unlisted path under /api/ is for the owner alone. Any other is Streamlit's, whose pages have roles of their own.
    """
    method = method_of(scope)
    if method == "HEAD":
        method = "GET"
    for route_method, route, pattern, role in _PATTERNS:
        if route_method == method and pattern.fullmatch(scope["path"]):
            return Right(route, role)
    return Right(None, "owner" if scope["path"].startswith("/api/") else "desk")

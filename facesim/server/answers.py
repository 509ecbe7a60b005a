"""The server's own responses: errors as JSON, and plain HTML pages."""

from collections.abc import Mapping
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import Scope

from facesim.errors import FacesimError, NoFaceError

_STATUSES = {
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "wrong_embedder": 409,
    "gallery_unavailable": 503,
    "model_unavailable": 503,
}
_COMPREFACE_PREFIXES = ("/api/v1/recognition/", "/api/v1/detection/", "/api/v1/verification/")
_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("facesim.server"), jinja2.PackageLoader("facesim.ui", "camera")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def error_body(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message.encode(errors="replace").decode()}}


def error_response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(error_body(code, message), status, _with_retry_after(status, headers))


def status_of(error: FacesimError) -> int:
    return _STATUSES.get(error.code, 422)


def response_for(error: FacesimError) -> JSONResponse:
    status = status_of(error)
    body = error_body(error.code, str(error))
    if isinstance(error, NoFaceError):
        body["error"]["reason"] = error.reason
    return JSONResponse(body, status, _with_retry_after(status, None))


def refusal_of(
    scope: Scope, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """Return an error response that suits the request's route, which may be one of CompreFace's."""
    body = error_body(code, message)
    if scope["path"].startswith(_COMPREFACE_PREFIXES):
        # CompreFace's clients show only a top-level `message`.
        body |= {"code": 0, "message": message}
    return JSONResponse(body, status, _with_retry_after(status, headers))


def _with_retry_after(status: int, headers: Mapping[str, str] | None) -> dict[str, str]:
    retry_after = {"Retry-After": "1"} if status in (429, 503) else {}
    return {**retry_after, **(headers or {})}


def html_page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)

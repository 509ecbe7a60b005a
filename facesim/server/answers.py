"""The shapes of the server's own answers: errors as JSON, and plain HTML pages."""

from collections.abc import Mapping
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, JSONResponse

from facesim.errors import FacesimError

_STATUSES = {
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "wrong_embedder": 409,
    "gallery_unavailable": 503,
    "model_unavailable": 503,
}
_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("facesim.server"), jinja2.PackageLoader("facesim.ui", "camera")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def error_body(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message.encode(errors="replace").decode()}}


def error_response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return JSONResponse(error_body(code, message), status, {**retry, **(headers or {})})


def response_for(error: FacesimError) -> JSONResponse:
    return error_response(_STATUSES.get(error.code, 422), error.code, str(error))


def html_page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)

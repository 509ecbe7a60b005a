"""Reading a multipart form, a JSON body or a bare photo as one form, and checking the names of its fields.

If a misspelt `liveness` were ignored, that check would silently be skipped.
"""

import io
import json
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Iterable
from difflib import get_close_matches
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException

from facesim.errors import InvalidInputError
from facesim.images.encoded import decoded
from facesim.person import bare_letters
from facesim.server.limits import MAX_BODY

_LIST_FIELDS = ("groups",)
_PHOTO_FIELDS = ("photo", "document", "a", "b")
_MIN_SPELLING_SIMILARITY = 0.75
_SYNONYMS = {
    "liveness": ("live", "antispoofing", "checkliveness", "livenesscheck"),
    "document": ("card", "idcard", "passport"),
    "photo": ("selfie",),
    "expiry": ("expiration", "expirationdate", "expiresat", "expireson", "validuntil", "lastday"),
    "external_id": ("badge", "badgeid", "employeeid", "memberid"),
    "camera": ("cam", "door", "cameraname"),
    "timezone": ("tz", "zone"),
    "since": ("from",),
    "until": ("to",),
}
_MAX_WARNINGS = 20


def check_names(
    given: Iterable[str], known: Collection[str], misplaced: Collection[str] = (), home: str = ""
) -> list[str]:
    """Refuse a field name that is repeated, mistyped or misplaced, and return a warning for each other unknown name.

    The `misplaced` fields belong in another part of the request, which `home` names.
    """
    counts = Counter(given)
    for name in known:
        if counts[name] > 1 and name not in _LIST_FIELDS:
            raise InvalidInputError(f"`{name}` is given {counts[name]} times. Send it once.")
    absent = [field for field in known if field not in counts]
    unknown = [name[:60] for name in counts if name not in known]
    for name in unknown:
        if meant := _meant_by(name, misplaced):
            raise InvalidInputError(f"`{name}` is not read here. Send `{meant}` in {home}.")
        if meant := _meant_by(name, absent):
            raise InvalidInputError(f"There is no field `{name}`. Did you mean `{meant}`?")
    return [f"`{name}` is not a field of this route, and was ignored." for name in unknown[:_MAX_WARNINGS]]


def _meant_by(name: str, fields: Collection[str]) -> str | None:
    """Return the field that `name` is a synonym or a misspelling of, if there is one."""
    letters = bare_letters(name)
    for field in fields:
        if letters in _SYNONYMS.get(field, ()):
            return field
    spellings = {bare_letters(field): field for field in fields}
    close = get_close_matches(letters, spellings, n=1, cutoff=_MIN_SPELLING_SIMILARITY)
    return spellings[close[0]] if close else None


class _PhotoRequest(Request):
    """A request that reads as a form with files, whether its photo came in a form, in JSON or as the bare body."""

    def __init__(self, sent: Request) -> None:
        content_type = sent.headers.get("content-type", "").lower()
        self._is_json = content_type.startswith("application/json")
        # curl's `--data-binary` labels a bare photo as a form, so anything but JSON and multipart is the photo.
        self._is_bare = not self._is_json and not content_type.startswith("multipart/")
        self._query = sent.query_params.multi_items()
        self._fields: FormData | None = None
        # With a bare body, the query's fields count as the form's.
        scope = {**sent.scope, "query_string": b""} if self._is_bare else sent.scope
        super().__init__(scope, sent.receive)

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        if self._fields is None:
            sent_fields = await self._as_sent()
            self._fields = FormData([(name, _as_a_file(name, value)) for name, value in sent_fields])
        return self._fields

    async def _as_sent(self) -> Iterable[tuple[str, str | UploadFile]]:
        if self._is_json:
            return _fields_in_json(await self.body())
        if not self._is_bare:
            form = await super().form(max_part_size=MAX_BODY)
            return form.multi_items()
        body = await self.body()
        if not body:
            return self._query
        return [*self._query, ("photo", UploadFile(io.BytesIO(body)))]


def _as_a_file(name: str, value: str | UploadFile) -> str | UploadFile:
    if name in _PHOTO_FIELDS and value and isinstance(value, str):
        return UploadFile(io.BytesIO(decoded(value)))
    return value


def _fields_in_json(body: bytes) -> list[tuple[str, str]]:
    """Return a JSON body's fields as a form would hold them: values as text, and groups as a repeated field."""
    try:
        # With tuples, a repeated key is kept, and an object can be told from an array.
        members = json.loads(body, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        members = None
    if not isinstance(members, tuple):
        raise HTTPException(400, "The body is not a JSON object.")
    fields = []
    for name, value in members:
        values = value if name in _LIST_FIELDS and isinstance(value, list) else [value]
        for item in values:
            if item is not None:
                text = item if isinstance(item, str) else json.dumps(item)
                fields.append((name, text))
    return fields


class CheckedRoute(APIRoute):
    """A route whose query and form are checked first, and whose answer gains `warnings` about whatever was ignored."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            if "photo" in self._body_fields():
                request = _PhotoRequest(request)
            try:
                warnings = await self._check(request)
                response = await handle(request)
            finally:
                await request.close()
            if not warnings or response.media_type != "application/json":
                return response
            answer = json.loads(bytes(response.body))
            all_warnings = [*answer.get("warnings", ()), *warnings]
            return JSONResponse(answer | {"warnings": all_warnings}, response.status_code)

        return check_and_handle

    def _body_fields(self) -> list[str]:
        names: list[str] = []
        for parameter in self.dependant.body_params:
            body_type = parameter.field_info.annotation
            if isinstance(body_type, type) and issubclass(body_type, BaseModel):
                names.extend(body_type.model_fields)
        return names

    async def _check(self, request: Request) -> list[str]:
        in_the_body = self._body_fields()
        in_the_query = [parameter.alias for parameter in self.dependant.query_params]
        query = (name for name, _ in request.query_params.multi_items())
        warnings = check_names(query, in_the_query, in_the_body, "the body, not in the query")
        if "photo" not in in_the_body:
            return warnings
        try:
            form = await request.form()
        except (MultiPartException, ValueError) as error:
            raise HTTPException(400, "The body is not a valid form.") from error
        return warnings + check_names((name for name, _ in form.multi_items()), in_the_body)

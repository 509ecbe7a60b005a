"""Checking the names of a request's fields. One that is ignored in silence could leave a check off, or a day unset."""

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

_LISTS = ("groups",)
_PHOTOS = ("photo", "document", "a", "b")
_LIKENESS = 0.75
_OTHER_WORDS = {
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
_MAX_NAMED = 20


def check_names(
    given: Iterable[str], known: Collection[str], misplaced: Collection[str] = (), home: str = ""
) -> list[str]:
    """Refuse a name that is repeated, mistyped, or one of the `misplaced`, which belong in their `home`.

    Returns a warning for each other name that is not known.
    """
    counts = Counter(given)
    if repeated := [name for name in known if counts[name] > 1 and name not in _LISTS]:
        raise InvalidInputError(f"`{repeated[0]}` is given {counts[repeated[0]]} times. Send it once.")
    unknown = [name[:60] for name in counts if name not in known]
    for name in unknown:
        if meant := _meant_by(name, misplaced):
            raise InvalidInputError(f"`{name}` is not read here. Send `{meant}` in {home}.")
        if meant := _meant_by(name, [field for field in known if field not in counts]):
            raise InvalidInputError(f"There is no field `{name}`. Did you mean `{meant}`?")
    return [f"`{name}` is not a field of this route, and was ignored." for name in unknown[:_MAX_NAMED]]


def _meant_by(name: str, fields: Collection[str]) -> str | None:
    spellings = {bare_letters(field): field for field in fields}
    close = get_close_matches(bare_letters(name), spellings, 1, _LIKENESS)
    by_another_word = (field for field in fields if bare_letters(name) in _OTHER_WORDS.get(field, ()))
    return next(by_another_word, spellings[close[0]] if close else None)


class _PhotoRequest(Request):
    """It shows a request with a photo as a form with files, in whichever way the photo was sent."""

    def __init__(self, sent: Request) -> None:
        content_type = sent.headers.get("content-type", "").lower()
        self._is_json = content_type.startswith("application/json")
        # Only a multipart form can hold a file, so a body that says it is another form is curl's `--data-binary`.
        self._is_bare = not self._is_json and not content_type.startswith("multipart/")
        self._query = sent.query_params.multi_items()
        self._fields: FormData | None = None
        super().__init__({**sent.scope, "query_string": b""} if self._is_bare else sent.scope, sent.receive)

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        if self._fields is None:
            self._fields = FormData([(name, _as_a_file(name, value)) for name, value in await self._as_sent()])
        return self._fields

    async def _as_sent(self) -> Iterable[tuple[str, str | UploadFile]]:
        if self._is_json:
            return _fields_in_json(await self.body())
        if not self._is_bare:
            return (await super().form(max_part_size=MAX_BODY)).multi_items()
        body = await self.body()
        return [*self._query, ("photo", UploadFile(io.BytesIO(body)))] if body else self._query


def _as_a_file(name: str, value: str | UploadFile) -> str | UploadFile:
    if name in _PHOTOS and value and isinstance(value, str):
        return UploadFile(io.BytesIO(decoded(value)))
    return value


def _fields_in_json(body: bytes) -> list[tuple[str, str]]:
    """As a form would hold them: each value as text, and a list of groups as a repeated field."""
    try:
        members = json.loads(body, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        members = None
    if not isinstance(members, tuple):
        raise HTTPException(400, "The body is not a JSON object.")
    fields = []
    for name, value in members:
        values = value if name in _LISTS and isinstance(value, list) else [value]
        fields += [(name, item if isinstance(item, str) else json.dumps(item)) for item in values if item is not None]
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
            return JSONResponse(answer | {"warnings": [*answer.get("warnings", ()), *warnings]}, response.status_code)

        return check_and_handle

    def _body_fields(self) -> list[str]:
        bodies = (parameter.field_info.annotation for parameter in self.dependant.body_params)
        models = (body for body in bodies if isinstance(body, type) and issubclass(body, BaseModel))
        return [name for model in models for name in model.model_fields]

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

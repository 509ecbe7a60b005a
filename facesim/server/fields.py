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
from facesim.gallery.person import bare_letters

_LISTS = ("groups",)
_LIKENESS = 0.75
_OTHER_WORDS = {
    "liveness": ("live", "antispoofing", "checkliveness", "livenesscheck"),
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


def _is_a_bare_photo(request: Request) -> bool:
    """Only a multipart form can hold a file, so a body that says it is another form is curl's `--data-binary`."""
    return not request.headers.get("content-type", "").lower().startswith(("multipart/", "application/json"))


class _BarePhotoRequest(Request):
    """It shows a request whose body is the photo, and whose query has the other fields, as if it were a form."""

    def __init__(self, bare: Request) -> None:
        super().__init__({**bare.scope, "query_string": b""}, bare.receive)
        self._fields = bare.query_params.multi_items()

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        photo = [("photo", UploadFile(io.BytesIO(body)))] if (body := await self.body()) else []
        return FormData([*self._fields, *photo])


class CheckedRoute(APIRoute):
    """A route whose query and form are checked first, and whose answer gains `warnings` about whatever was ignored."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            if "photo" in self._body_fields() and _is_a_bare_photo(request):
                request = _BarePhotoRequest(request)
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

"""CompreFace's routes, for the programs that were written against it. docs/reference/api.md says what differs."""

import json
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.datastructures import UploadFile
from starlette.routing import compile_path

from facesim.errors import ConflictError, FacesimError, InvalidInputError, NoFaceError, NotFoundError
from facesim.gallery.sample import Sample
from facesim.images.encoded import decoded
from facesim.images.photos import content_hash
from facesim.person import Person
from facesim.recognition.results import Portrait
from facesim.recognition.verification import Verification
from facesim.recognizer import Recognizer
from facesim.server.answers import response_for
from facesim.server.auth import caller_of
from facesim.server.pools import WorkerPool, WorkerPools

_MIN_FOR_A_MATCH = 0.9
_MAX_FOR_NO_MATCH = 0.39
_MAX_PAGE = 1000
_CODES = {"unreadable": 21, "no_face": 28, "invalid_input": 36, "rejected": 36, "not_found": 42, "conflict": 43}
_WOULD_DELETE_EVERYBODY = {"code": 32, "message": "facesim does not delete everybody in one request. Name a subject."}


def similarity(score: float, threshold: float, *, is_a_match: bool) -> float:
    """Map a score to CompreFace's similarity, from 0 to 1.

    Clients put their own threshold anywhere from 0.4 to 0.9. No result falls in that range, so that facesim's
    decision stands.
    """
    if is_a_match:
        return _MIN_FOR_A_MATCH + (1 - _MIN_FOR_A_MATCH) * _share(score - threshold, 1 - threshold)
    return _MAX_FOR_NO_MATCH * _share(score, threshold)


def _share(part: float, whole: float) -> float:
    """Return `part / whole` clipped to the range from 0 to 1, or 0 unless `whole` is positive."""
    return min(max(part / whole, 0), 1) if whole > 0 else 0


@dataclass(frozen=True)
class _Call:
    """A request, whose photos come as parts of a form or as base64 in JSON. Other fields are ignored."""

    recognizer: Recognizer
    fields: dict[str, Any]
    """The fields of the query and of the body."""

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def number(self, name: str, default: int) -> int:
        text = self.text(name)
        return int(text) if text.isdecimal() and len(text) < 10 else default

    def photo(self, name: str = "file") -> bytes:
        given = self.fields.get(name)
        if isinstance(given, UploadFile):
            return given.file.read()
        if isinstance(given, str):
            return decoded(given)
        raise InvalidInputError(f"Send `{name}` as a file of a form, or as base64 in JSON.")

    def faces(self, name: str = "file", *, to_decide: bool = True) -> list[Portrait]:
        """Return the photo's faces, with a liveness check if the access policy of the request's camera needs one."""
        liveness = to_decide and self.recognizer.cameras.asks_for_a_live_face()
        photo = self.photo(name)
        faces = self.recognizer.all_portraits(photo, liveness=liveness)
        if not faces:
            raise NoFaceError(f"No face was found in `{name}`.", reason=self.recognizer.why_no_face(photo))
        limit = self.number("limit", 0)
        return faces[:limit] if limit else faces

    def described(self, face: Portrait) -> dict[str, Any]:
        box = dict(zip(("x_min", "y_min", "x_max", "y_max"), face.box, strict=True))
        fields: dict[str, Any] = {"box": {"probability": face.detection_score, **box}}
        plugins = self.text("face_plugins")
        if "landmarks" in plugins:
            fields["landmarks"] = [[round(x), round(y)] for x, y in face.landmarks]
        if "calculator" in plugins:
            fields["embedding"] = face.vector.tolist()
        return fields

    def compared(self, face: Portrait, result: Verification) -> dict[str, Any]:
        return self.described(face) | {
            "similarity": similarity(result.score, result.threshold, is_a_match=result.match),
            "warnings": result.warnings,
            "uncertain": result.uncertain,
            "reason": result.reason,
        }

    def example(self, image_id: str) -> tuple[int, Person]:
        """Return the id of the stored photo that `image_id` stands for, and the person in it."""
        try:
            photo = self.recognizer.gallery.photo(UUID(image_id).int)
        except (ValueError, NotFoundError):
            raise NotFoundError("There is no example with that image_id.") from None
        return photo.id, self.recognizer.gallery.person(photo.person_id)


def _example(photo_id: int, subject: str) -> dict[str, Any]:
    return {"image_id": str(UUID(int=photo_id)), "subject": subject}


def _compreface_error(error: FacesimError) -> JSONResponse:
    native = response_for(error)
    message = json.loads(bytes(native.body))["error"]["message"]
    status = 400 if native.status_code in (409, 422) else native.status_code
    return JSONResponse({"code": _CODES.get(error.code, 0), "message": message}, status)


class _Route(APIRoute):
    """A route that reports errors as CompreFace does, with status 400 for whatever is wrong with a request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except FacesimError as error:
                return _compreface_error(error)
            finally:
                await request.close()

        return handle_errors


def routes(recognizer: Recognizer, pools: WorkerPools) -> APIRouter:
    router = APIRouter(route_class=_Route)

    def add(method: str, path: str, pool: WorkerPool, work: Callable[..., object], status: int = 200) -> None:
        async def endpoint(request: Request) -> object:
            caller = caller_of(request)
            fields = await _fields_of(request)
            camera = fields.get("camera")
            if isinstance(camera, str) and camera:
                caller = replace(caller, camera=caller.at(camera))
            call = _Call(recognizer.acting_for(caller), fields)
            _, _, parameter_names = compile_path(path)
            path_values = [request.path_params[name] for name in parameter_names]
            work_in_pool = pool(work)
            return await work_in_pool(call, *path_values)

        router.add_api_route(path, endpoint, methods=[method], status_code=status, response_model=None)

    add("POST", "/recognition/recognize", pools.photos, _recognize)
    add("POST", "/detection/detect", pools.photos, _detect)
    add("POST", "/verification/verify", pools.photos, _verify)
    add("POST", "/recognition/faces/{image_id}/verify", pools.photos, _verify_example)
    add("GET", "/recognition/faces", pools.reading, _list_examples)
    add("POST", "/recognition/faces", pools.writing, _add_example, 201)
    add("DELETE", "/recognition/faces", pools.writing, _delete_examples)
    add("DELETE", "/recognition/faces/{image_id}", pools.writing, _delete_example)
    add("GET", "/recognition/subjects", pools.reading, _list_subjects)
    add("GET", "/recognition/subjects/", pools.reading, _list_subjects)
    add("POST", "/recognition/subjects", pools.writing, _add_subject, 201)
    add("DELETE", "/recognition/subjects", pools.reading, _delete_subject)
    add("PUT", "/recognition/subjects/{name:path}", pools.writing, _rename_subject)
    add("DELETE", "/recognition/subjects/{name:path}", pools.writing, _delete_subject)
    return router


async def _fields_of(request: Request) -> dict[str, Any]:
    try:
        if "json" in request.headers.get("content-type", ""):
            body = dict(json.loads(await request.body() or "{}"))
        else:
            body = dict(await request.form())
    except (ValueError, TypeError, RecursionError):
        raise InvalidInputError("The body is neither a form nor a JSON object.") from None
    return body | dict(request.query_params)


def _recognize(call: _Call) -> object:
    def recognized(portrait: Portrait) -> dict[str, Any]:
        [face] = call.recognizer.identify(portrait, top=1)
        subject = {"subject": face.name, "similarity": similarity(face.score or 0, face.threshold, is_a_match=True)}
        return call.described(portrait) | {
            "subjects": [subject] if face.name else [],
            "outcome": face.outcome,
            "warnings": face.warnings,
            "reason": face.reason,
        }

    return {"result": [recognized(portrait) for portrait in call.faces()]}


def _detect(call: _Call) -> object:
    return {"result": [call.described(face) for face in call.faces(to_decide=False)]}


def _verify(call: _Call) -> object:
    source = call.faces("source_image")[0]
    matches = [call.compared(face, call.recognizer.verify(source, face)) for face in call.faces("target_image")]
    return {"result": [{"source_image_face": call.described(source), "face_matches": matches}]}


def _verify_example(call: _Call, image_id: str) -> object:
    _, person = call.example(image_id)
    results = (call.compared(face, call.recognizer.verify_person(person.id, face)) for face in call.faces())
    return {"result": [result | {"subject": person.name} for result in results]}


def _photos_of(call: _Call, subject: str) -> list[Sample]:
    with suppress(NotFoundError):
        return call.recognizer.gallery.photos(subject)
    return []


def _list_examples(call: _Call) -> object:
    gallery = call.recognizer.gallery
    page = call.number("page", 0)
    size = min(call.number("size", 20) or 20, _MAX_PAGE)
    subject = call.text("subject")
    if subject:
        subject_photos = _photos_of(call, subject)
        start = page * size
        photos = subject_photos[start : start + size]
        total = len(subject_photos)
    else:
        photos, total = gallery.all_photos(page * size, size)
    names = {person.id: person.name for person in gallery.people_among(photo.person_id for photo in photos)}
    faces = [_example(photo.id, names[photo.person_id]) for photo in photos if photo.person_id in names]
    pages = {"page_number": page, "page_size": size, "total_pages": math.ceil(total / size), "total_elements": total}
    return {"faces": faces, **pages}


def _add_example(call: _Call) -> object:
    photo = call.photo()
    enrollment = call.recognizer.enroll(call.text("subject"), photo)
    digest = content_hash(photo)
    for stored in call.recognizer.gallery.photos(enrollment.id or 0):
        if stored.content_hash == digest:
            return _example(stored.id, enrollment.name) | {"warnings": enrollment.warnings}
    raise ConflictError("The example was deleted again meanwhile.")


def _delete_examples(call: _Call) -> object:
    """Delete a subject's photos, and keep the person.

    To remove one example, Double Take deletes all of a subject's examples and adds the rest again.
    """
    subject = call.text("subject")
    if not subject.strip():
        return JSONResponse(_WOULD_DELETE_EVERYBODY, 405)
    photos = _photos_of(call, subject)
    if photos:
        call.recognizer.gallery.remove_photos(photos[0].person_id, *(photo.id for photo in photos))
    return {"deleted": len(photos)}


def _delete_example(call: _Call, image_id: str) -> object:
    photo_id, person = call.example(image_id)
    call.recognizer.gallery.remove_photos(person.id, photo_id)
    return _example(photo_id, person.name)


def _list_subjects(call: _Call) -> object:
    unique_names = dict.fromkeys(person.name for person in call.recognizer.gallery.people())
    return {"subjects": list(unique_names)}


def _add_subject(call: _Call) -> object:
    return {"subject": call.recognizer.gallery.add(call.text("subject")).name}


def _rename_subject(call: _Call, name: str) -> object:
    call.recognizer.gallery.edit(name, name=call.text("subject"))
    return {"updated": True}


def _delete_subject(call: _Call, name: str = "") -> object:
    if not name.strip():
        return JSONResponse(_WOULD_DELETE_EVERYBODY, 405)
    return {"subject": call.recognizer.gallery.remove(name)[0].name}

"""The HTTP API: its description, its errors, and the routes that look at photos."""

import json
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from facesim.errors import FacesimError, GalleryError, InvalidInputError, ModelError, PhotoError
from facesim.images.sources import AlignedCrop, PhotoSource, WithBoxes
from facesim.person import DETAILS, ExternalId
from facesim.reasons import Reason
from facesim.recognition.results import Enrollment
from facesim.recognition.verification import Verification
from facesim.recognizer import Recognizer
from facesim.records import Record
from facesim.server import compreface, examples, schemas
from facesim.server.answers import error_body, error_response, html_page, refusal_of, response_for
from facesim.server.auth import caller_of
from facesim.server.fields import CheckedRoute
from facesim.server.gallery_api import add_log_routes, add_people_routes
from facesim.server.pools import WorkerPools
from facesim.server.schemas import schema_of
from facesim.version import VERSION
from facesim.words import counted

_HTTP_CODES = {404: "not_found", 405: "method_not_allowed", 408: "timeout", 413: "too_large", 429: "busy"}


def build(recognizer: Recognizer, lanes: WorkerPools | None = None) -> FastAPI:
    lanes = lanes or WorkerPools(recognizer.config.workers)
    # FastAPI's own docs pages load their scripts from another host.
    api = FastAPI(
        title="facesim",
        version=VERSION,
        description=examples.RAW_BODY,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    failures: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": schema_of(schemas.Failure)},
        503: {"model": schema_of(schemas.Failure)},
    }
    # The gate checks the token. This only tells the description about it.
    token = Depends(HTTPBearer(auto_error=False, description="A key, or FACESIM_TOKEN."))
    for add_routes in (_add_photo_routes, add_people_routes, add_log_routes):
        add_routes(router := APIRouter(route_class=CheckedRoute), recognizer, lanes)
        api.include_router(router, prefix="/api/v1", responses=failures, dependencies=[token])

    api.include_router(compreface.routes(recognizer, lanes), prefix="/api/v1", include_in_schema=False)

    @api.get("/api/v1/health", response_model=schema_of(schemas.Health), responses=failures)
    @lanes.health
    def health() -> Any:
        """Whether the gallery answers and the models are loaded."""
        try:
            recognizer.check_health()
        except (GalleryError, ModelError) as error:
            # Anybody may ask, so the answer names no folder or host.
            return error_response(503, error.code, "facesim is not ready.")
        return {"status": "ok"}

    @api.get("/api/v1/docs", include_in_schema=False)
    def docs(request: Request) -> Response:
        return html_page(
            "api_docs.html", api=api.openapi(), examples=examples, origin=str(request.base_url).rstrip("/")
        )

    for kind in (FacesimError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _explain)
    return api


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, FacesimError):
        return response_for(error)
    if isinstance(error, HTTPException):
        return refusal_of(
            request.scope,
            error.status_code,
            _HTTP_CODES.get(error.status_code, "invalid_input"),
            error.detail,
            error.headers,
        )
    assert isinstance(error, RequestValidationError)
    causes = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()[:5])
    return error_response(422, "invalid_input", f"{'; '.join(causes)}.")


def _add_photo_routes(router: APIRouter, recognizer: Recognizer, lanes: WorkerPools) -> None:
    @router.post("/identify", response_model=schema_of(schemas.Identification), response_model_exclude_unset=True)
    @lanes.photos
    def identify(
        request: Request, form: Annotated[schemas.IdentifyForm, Form(media_type="multipart/form-data")]
    ) -> Any:
        """Say who is in a photo."""
        own = recognizer.acting_for(caller_of(request))
        photo = _photo_of(form)
        faces = own.identify(photo, top=form.top, **_decision(form))
        return _with_faces(schemas.Identification, recognizer, form, photo, faces)

    @router.post("/embed", response_model=schema_of(schemas.Embedding))
    @lanes.photos
    def embed(form: Annotated[schemas.PhotoForm, Form(media_type="multipart/form-data")]) -> Any:
        """Give every face of a photo, with its box, landmarks, detection score, quality and vector."""
        photo = _photo_of(form)
        faces = [schemas.EmbeddedFace(**vars(portrait)) for portrait in recognizer.all_portraits(photo)]
        return _with_faces(schemas.Embedding, recognizer, form, photo, faces)

    @router.post("/verify", response_model=schema_of(Verification), response_model_exclude_unset=True)
    @lanes.photos
    def verify(request: Request, form: Annotated[schemas.VerifyForm, Form(media_type="multipart/form-data")]) -> Any:
        """Say whether two photos show one person, a selfie a document's holder, or a photo an enrolled person."""
        own = recognizer.acting_for(caller_of(request))
        people = schemas.people_named_in(form)
        options = _decision(form)
        if form.liveness is None:
            options["liveness"] = form.document is not None
        files = [file for file in (form.a, form.b, form.photo, form.document) if file is not None]
        if len(files) + len(people) == 2:
            if form.a and form.b:
                return own.verify(form.a.file.read(), form.b.file.read(), **options).as_json()
            if form.photo and form.document:
                return own.verify_document(form.photo.file.read(), form.document.file.read(), **options).as_json()
            if form.photo and people:
                return own.verify_person(people[0], form.photo.file.read(), **options).as_json()
        raise InvalidInputError(
            "Send the photos `a` and `b`, or a `photo` with one of `document`, `person`, `person_id` and `external_id`."
        )

    @router.post("/enroll", response_model=schema_of(Enrollment))
    @lanes.writing
    def enroll(request: Request, form: Annotated[schemas.EnrollForm, Form(media_type="multipart/form-data")]) -> Any:
        """Add a photo's main face to a person, who is created if need be. A refused photo gets a 422."""
        path, details = form.photo.filename, {field: getattr(form, field) for field in DETAILS}
        photo, file_name = form.photo.file.read(), path and PureWindowsPath(path).name[:255]
        if form.name is None and not details["external_id"]:
            raise InvalidInputError("name: Field required, unless `external_id` is an enrolled person's.")
        who = ExternalId(details["external_id"]) if form.name is None else form.name
        try:
            enrollment = recognizer.acting_for(caller_of(request)).enroll(
                who, photo, force=form.force, file_name=file_name, namesake=form.namesake, **details
            )
        except PhotoError as error:
            outcome = {"path": path, "name": form.name, "status": "rejected", "reason": str(error)}
            return JSONResponse(outcome | error_body(error.code, str(error)), 422)
        return enrollment.as_json()


def _photo_of(form: schemas.PhotoForm) -> PhotoSource:
    photo = form.photo.file.read()
    if form.boxes is None:
        return AlignedCrop(photo) if form.aligned else photo
    if form.aligned:
        raise InvalidInputError("Send `boxes` or `aligned`, not both.")
    try:
        return WithBoxes(photo, json.loads(form.boxes))
    except (ValueError, RecursionError):
        raise InvalidInputError("`boxes` is JSON, such as [[10, 20, 110, 150]].") from None


def _with_faces(
    answer: Callable[..., Record], recognizer: Recognizer, form: schemas.PhotoForm, photo: PhotoSource, faces: list[Any]
) -> Any:
    empty = len(photo.corners) - len(faces) if isinstance(photo, WithBoxes) else 0
    warnings = [f"No face was found in {counted(empty, 'box', 'boxes')}."] if empty else []
    if not faces and (cause := recognizer.why_no_face(photo)) is not Reason.NO_FACE:
        warnings.append(cause.message)
    return answer(form.photo.filename, "ok" if faces else "no_face", warnings, faces).as_json()


def _decision(form: schemas.DecisionOptions) -> dict[str, Any]:
    return {field: getattr(form, field) for field in schemas.DecisionOptions.model_fields}

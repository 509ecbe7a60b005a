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


def build(recognizer: Recognizer, pools: WorkerPools | None = None) -> FastAPI:
    pools = pools or WorkerPools(recognizer.config.workers)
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
    # The auth middleware checks the token. This dependency only adds it to the OpenAPI description.
    token = Depends(HTTPBearer(auto_error=False, description="A key, or FACESIM_TOKEN."))
    for add_routes in (_add_photo_routes, add_people_routes, add_log_routes):
        router = APIRouter(route_class=CheckedRoute)
        add_routes(router, recognizer, pools)
        api.include_router(router, prefix="/api/v1", responses=failures, dependencies=[token])

    api.include_router(compreface.routes(recognizer, pools), prefix="/api/v1", include_in_schema=False)

    @api.get("/api/v1/health", response_model=schema_of(schemas.Health), responses=failures)
    @pools.health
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
        origin = str(request.base_url).rstrip("/")
        return html_page("api_docs.html", api=api.openapi(), examples=examples, origin=origin)

    for error_type in (FacesimError, RequestValidationError, HTTPException):
        api.add_exception_handler(error_type, _handle_error)
    return api


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, FacesimError):
        return response_for(error)
    if isinstance(error, HTTPException):
        code = _HTTP_CODES.get(error.status_code, "invalid_input")
        return refusal_of(request.scope, error.status_code, code, error.detail, error.headers)
    assert isinstance(error, RequestValidationError)
    causes = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()[:5])
    return error_response(422, "invalid_input", f"{'; '.join(causes)}.")


def _add_photo_routes(router: APIRouter, recognizer: Recognizer, pools: WorkerPools) -> None:
    @router.post("/identify", response_model=schema_of(schemas.Identification), response_model_exclude_unset=True)
    @pools.photos
    def identify(
        request: Request, form: Annotated[schemas.IdentifyForm, Form(media_type="multipart/form-data")]
    ) -> Any:
        """Say who is in a photo."""
        as_caller = recognizer.acting_for(caller_of(request))
        photo = _photo_of(form)
        faces = as_caller.identify(photo, top=form.top, **_decision_options(form))
        return _faces_response(schemas.Identification, recognizer, form, photo, faces)

    @router.post("/embed", response_model=schema_of(schemas.Embedding))
    @pools.photos
    def embed(form: Annotated[schemas.PhotoForm, Form(media_type="multipart/form-data")]) -> Any:
        """Give every face of a photo, with its box, landmarks, detection score, quality and vector."""
        photo = _photo_of(form)
        faces = [schemas.EmbeddedFace(**vars(portrait)) for portrait in recognizer.all_portraits(photo)]
        return _faces_response(schemas.Embedding, recognizer, form, photo, faces)

    @router.post("/verify", response_model=schema_of(Verification), response_model_exclude_unset=True)
    @pools.photos
    def verify(request: Request, form: Annotated[schemas.VerifyForm, Form(media_type="multipart/form-data")]) -> Any:
        """Say whether two photos show one person, a selfie a document's holder, or a photo an enrolled person."""
        as_caller = recognizer.acting_for(caller_of(request))
        people = schemas.people_named_in(form)
        options = _decision_options(form)
        if form.liveness is None:
            options["liveness"] = form.document is not None
        files = [file for file in (form.a, form.b, form.photo, form.document) if file is not None]
        if len(files) + len(people) == 2:
            if form.a and form.b:
                result = as_caller.verify(form.a.file.read(), form.b.file.read(), **options)
                return result.as_json()
            if form.photo and form.document:
                result = as_caller.verify_document(form.photo.file.read(), form.document.file.read(), **options)
                return result.as_json()
            if form.photo and people:
                result = as_caller.verify_person(people[0], form.photo.file.read(), **options)
                return result.as_json()
        raise InvalidInputError(
            "Send the photos `a` and `b`, or a `photo` with one of `document`, `person`, `person_id` and `external_id`."
        )

    @router.post("/enroll", response_model=schema_of(Enrollment))
    @pools.writing
    def enroll(request: Request, form: Annotated[schemas.EnrollForm, Form(media_type="multipart/form-data")]) -> Any:
        """Add a photo's main face to a person, who is created if need be. A refused photo gets a 422."""
        path = form.photo.filename
        details = {field: getattr(form, field) for field in DETAILS}
        photo = form.photo.file.read()
        file_name = PureWindowsPath(path).name[:255] if path else path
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


def _faces_response(
    answer: Callable[..., Record], recognizer: Recognizer, form: schemas.PhotoForm, photo: PhotoSource, faces: list[Any]
) -> Any:
    """Return the JSON answer about an upload, with warnings about the faces that were not found."""
    warnings = []
    empty_boxes = len(photo.corners) - len(faces) if isinstance(photo, WithBoxes) else 0
    if empty_boxes:
        warnings.append(f"No face was found in {counted(empty_boxes, 'box', 'boxes')}.")
    if not faces:
        cause = recognizer.why_no_face(photo)
        if cause is not Reason.NO_FACE:
            warnings.append(cause.message)
    status = "ok" if faces else "no_face"
    return answer(form.photo.filename, status, warnings, faces).as_json()


def _decision_options(form: schemas.DecisionOptions) -> dict[str, Any]:
    return {field: getattr(form, field) for field in schemas.DecisionOptions.model_fields}

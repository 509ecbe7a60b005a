"""The API's requests, and the records that only it answers with. FastAPI checks and describes both."""

import inspect
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from types import GenericAlias, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from facesim.arrays import Floats
from facesim.frontdesk.attendance import AttendanceRow, Total
from facesim.frontdesk.misses import TrackRecord
from facesim.frontdesk.visit import Visit
from facesim.gallery.sample import Sample
from facesim.person import DETAILS, ExternalId, Person, Who
from facesim.reasons import Reason
from facesim.recognition.identifying import MAX_CANDIDATES
from facesim.recognition.results import Face, Portrait
from facesim.records import Record


class DecisionOptions(BaseModel):
    liveness: bool | None = Field(False, description="Accept only a live face.")
    fmr: float | None = Field(None, gt=0, lt=1, description="A false match rate, for this request only.")
    threshold: float | None = Field(None, ge=-1, le=1, description="A fixed cosine, in place of `fmr`.")
    camera: str | None = Field(None, description="A camera's name. Its allowed groups and its liveness then hold.")


class PhotoForm(BaseModel):
    photo: UploadFile
    boxes: str | None = Field(None, description="Your own detections, as JSON: [[x1, y1, x2, y2], ...].")
    aligned: bool = Field(False, description="The photo is a square crop, aligned to the ArcFace template.")


class IdentifyForm(DecisionOptions, PhotoForm):
    top: int = Field(3, ge=1, le=MAX_CANDIDATES, description="How many candidates to list for each face.")


class VerifyForm(DecisionOptions):
    liveness: bool | None = Field(None, description="Accept only a live face. By default, on only with `document`.")
    a: UploadFile | None = Field(None, description="With `b`: two photos.")
    b: UploadFile | None = None
    photo: UploadFile | None = Field(None, description="With `document`, a selfie. With `person`, any photo.")
    document: UploadFile | None = Field(None, description="An identity document. It is not checked for liveness.")
    person: str | None = Field(None, description="An enrolled person's name.")
    person_id: int | None = None
    external_id: str | None = Field(None, description="In place of `person`.")


_DETAIL_FIELDS: dict[str, Any] = {
    field: (detail.type | None, Field(None, description=detail.description)) for field, detail in DETAILS.items()
}
if TYPE_CHECKING:
    Details = BaseModel
else:
    Details = create_model("Details", **_DETAIL_FIELDS)


class EnrollForm(Details):
    name: str | None = Field(None, description="It may be left out for an enrolled person with an `external_id`.")
    photo: UploadFile
    force: bool = Field(False, description="Also take a poor photo or, from an owner, a face that seems another's.")
    namesake: bool = Field(False, description="A new `external_id` means a second person of this name.")


class PersonChanges(Details, extra="forbid"):
    name: str = Field("", description="Left as it is when absent.")
    namesake: bool = Field(False, description="Let the new name be one that somebody else has.")


class VisitChanges(BaseModel, extra="forbid"):
    person: str | None = Field(None, description="A name.")
    person_id: int | None = Field(None, description="In place of `person`.")
    external_id: str | None = Field(None, description="In place of `person`.")
    at: str | None = Field(None, description="Such as 08:30, or 2026-12-01T08:30. For an excused absence, a day.")
    until: str | None = Field(None, description="When they left, or the last excused day.")
    reason: str | None = Field(None, description="It is shown with the visit.")
    timezone: str | None = Field(None, description="Of times that name none. By default, the server's.")


class CheckIn(VisitChanges):
    excused: bool = Field(False, description="Excuse their absence, for whole days.")


def people_named_in(form: VerifyForm | VisitChanges) -> list[Who]:
    """Return every person that the form names, whether by name, by id or by external id."""
    external_id = None if form.external_id is None else ExternalId(form.external_id)
    return [who for who in (form.person, form.person_id, external_id) if who is not None]


class EmbeddedFace(Portrait):
    JSON_KEYS = tuple(key for key in Portrait.JSON_KEYS if key != "path")


@dataclass(frozen=True)
class _AboutAnUpload(Record):
    path: str | None
    """The upload's file name."""
    status: Literal["ok", "no_face"]
    warnings: list[str]
    """What was ignored in the request, or why no face was found. Usually empty."""

    JSON_KEYS = ("path", "status", "faces", "warnings")


@dataclass(frozen=True)
class Identification(_AboutAnUpload):
    faces: list[Face]
    """The main face first."""


@dataclass(frozen=True)
class Embedding(_AboutAnUpload):
    faces: list[EmbeddedFace]
    """The main face first, or in the order of `boxes`."""


@dataclass(frozen=True, kw_only=True)
class PersonInFull(Person):
    samples: list[Sample]
    track_record: TrackRecord

    JSON_KEYS = (*Person.JSON_KEYS, "samples", "track_record")


@dataclass(frozen=True)
class _Page(Record):
    total: int
    """On all pages."""
    offset: int
    limit: int


@dataclass(frozen=True)
class People(_Page):
    people: list[Person]

    JSON_KEYS = ("people", "total", "offset", "limit")


@dataclass(frozen=True)
class Log(_Page):
    visits: list[Visit]
    """The newest first."""

    JSON_KEYS = ("visits", "total", "offset", "limit")


@dataclass(frozen=True)
class Attendance(Record):
    rows: list[AttendanceRow]
    """One for each person and day."""
    timezone: str
    notes: list[str]
    """What was not watched, and other things to know."""
    totals: list[Total]


@dataclass(frozen=True)
class Removal(Record):
    id: int
    erasure_pending: bool
    """Whether the files are still to be scrubbed. The app does that soon."""


@dataclass(frozen=True)
class Health(Record):
    status: Literal["ok"]


@dataclass(frozen=True)
class Error(Record):
    code: str
    """Stable, for programs."""
    message: str
    """For people."""
    reason: Reason | None = None
    """With the code `no_face`, its likely cause."""

    JSON_ONLY_WITH: ClassVar = {"reason": "reason"}


@dataclass(frozen=True)
class Failure(Record):
    error: Error


@cache
def schema_of(record: Any) -> type[BaseModel]:
    """Return the model by which FastAPI checks and describes a record's JSON, from its types and docstrings."""
    described: dict[str, Any] = {}
    for key, path in record.json_paths().items():
        hint, description = _attribute(record, path)
        default = None if key in record.JSON_ONLY_WITH else ...
        described[key] = _json_type(hint), Field(default, description=description)
    # A key that is not declared is an error on our side, but clients must expect new keys in later releases.
    config = ConfigDict(extra="forbid", json_schema_extra=lambda schema: schema.__delitem__("additionalProperties"))
    name = "Photo" if record is Sample else record.__name__
    return create_model(name, __config__=config, **described)


def _attribute(record: type, path: str) -> tuple[Any, str | None]:
    """Return the type and the description of a field or a property."""
    name, _, rest = path.partition(".")
    getter = getattr(record, name, None)
    if isinstance(getter, property):
        return get_type_hints(getter.fget)["return"], getter.__doc__
    hint = get_type_hints(record)[name]
    if rest:
        return _attribute(hint, rest)
    if issubclass(record, Person) and name in DETAILS:
        return hint, DETAILS[name].description
    # Pydantic reads only a class's own source, so an inherited field is looked up in the class that declares it.
    owner = next(base for base in record.__mro__ if name in inspect.get_annotations(base))
    return hint, _field_docstrings(owner).get(name)


class _LenientJsonSchema(GenerateJsonSchema):
    """A schema generator that tolerates the fields which have no JSON form, such as arrays."""

    ignored_warning_kinds = {"non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> JsonSchemaValue:
        return {}


@cache
def _field_docstrings(record: type) -> dict[str, str | None]:
    """Return the docstring of each field of a dataclass, as Pydantic reads it."""
    config = ConfigDict(use_attribute_docstrings=True, arbitrary_types_allowed=True)
    # Pydantic takes no config for a dataclass itself, but passes that of a list on to the list's items.
    list_of_records: Any = GenericAlias(list, record)
    adapter = TypeAdapter[Any](list_of_records, config=config)
    schema = adapter.json_schema(schema_generator=_LenientJsonSchema)
    definition_name = schema["items"]["$ref"].removeprefix("#/$defs/")
    fields = schema["$defs"][definition_name]["properties"]
    return {name: field.get("description") for name, field in fields.items()}


def _json_type(hint: Any) -> Any:
    """Return the type that a value of this type has in JSON."""
    if hint == Floats:
        return list[float]
    if get_origin(hint) in (list, tuple):
        item_type = _json_type(get_args(hint)[0])
        return GenericAlias(list, item_type)
    if get_origin(hint) in (Union, UnionType):
        alternatives = [_json_type(alternative) for alternative in get_args(hint)]
        return reduce(or_, alternatives)
    return schema_of(hint) if hasattr(hint, "json_paths") else hint

"""The API's requests and answers, which FastAPI checks and describes."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

from facesim.gallery.attendance import Status
from facesim.gallery.person import DETAILS
from facesim.matching.decision import Outcome
from facesim.recognition.identifying import MAX_CANDIDATES


class DecisionOptions(BaseModel):
    liveness: bool = Field(False, description="Accept only a live face.")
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
    a: UploadFile | None = Field(None, description="With `b`: two photos.")
    b: UploadFile | None = None
    photo: UploadFile | None = Field(None, description="With `person` or `person_id`: one photo.")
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


def _allow_later_keys(schema: dict[str, Any]) -> None:
    del schema["additionalProperties"]


class Answer(BaseModel):
    """A key that is not declared here is an error on our side, but clients must expect new keys in later releases."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=_allow_later_keys)


class Candidate(Answer):
    name: str
    id: int
    external_id: str | None
    score: float


class Identity(Answer):
    name: str
    id: int
    external_id: str | None


class Face(Answer):
    box: list[int] = Field(description="x1, y1, x2, y2, in pixels of the upright photo.")
    name: str | None = Field(description="Null unless the outcome is `named`.")
    id: int | None
    external_id: str | None
    score: float | None = Field(description="A cosine. Null if nobody is enrolled.")
    threshold: float = Field(description="The score that a name takes for this face.")
    outcome: Outcome
    warnings: list[str] = Field(description="Why the outcome is `uncertain`, and what to do next.")
    candidates: list[Candidate]
    person: Identity | None = Field(description="Who it is if `expired` or `not_allowed`, or may be if `uncertain`.")
    live: bool | None = Field(None, description="Only where a live face is asked for. Null if it cannot be judged.")
    page: int | None = Field(None, description="Only for a PDF or a TIFF of several pages. Counted from 1.")


class Identification(Answer):
    path: str | None = Field(description="The upload's file name.")
    status: Literal["ok", "no_face"]
    faces: list[Face] = Field(description="The main face first.")
    warnings: list[str] = Field(description="What was ignored in the request. Usually empty.")


class EmbeddedFace(Answer):
    box: list[int] = Field(description="x1, y1, x2, y2, in pixels of the upright photo.")
    landmarks: list[list[float]] = Field(description="x and y of the eyes, the nose and the corners of the mouth.")
    detection_score: float
    quality: float = Field(description="From 0 to 1.")
    problem: str | None = Field(description="Why it would make a poor enrollment.")
    page: int | None = Field(description="Only for a PDF or a TIFF of several pages. Counted from 1.")
    vector: list[float] = Field(description="Of length one.")


class Embedding(Answer):
    path: str | None = Field(description="The upload's file name.")
    status: Literal["ok", "no_face"]
    faces: list[EmbeddedFace] = Field(description="The main face first, or in the order of `boxes`.")
    warnings: list[str] = Field(description="What was ignored in the request. Usually empty.")


class Verification(Answer):
    match: bool
    score: float
    threshold: float
    distance: float = Field(description="The Euclidean distance that equals the score.")
    warnings: list[str] = Field(description="Why the pair is `uncertain`, and what was ignored in the request.")
    uncertain: bool = Field(description="They may be one person, but that cannot be promised. `match` is then false.")
    face_counts: list[int] = Field(description="How many faces each photo shows. The main one is used.")
    live: bool | None = Field(None, description="Only with `liveness`.")


class Enrollment(Answer):
    path: str | None = Field(description="The upload's file name.")
    name: str
    status: Literal["enrolled", "already_enrolled"]
    reason: None
    id: int = Field(description="The person's.")
    warnings: list[str] = Field(description="Why somebody should look at this enrollment, although it was stored.")
    surplus: bool = Field(description="Always false here. The command line sets it for a photo that `--keep` left out.")


class Person(Answer, Details):
    id: int
    name: str
    photos: int
    expired: bool


class Photo(Answer):
    id: int
    source: str | None
    quality: float | None
    added: datetime


class PersonInFull(Person):
    samples: list[Photo]


class People(Answer):
    people: list[Person]
    total: int = Field(description="On all pages.")
    offset: int
    limit: int


class Removal(Answer):
    id: int
    erasure_pending: bool = Field(description="Whether the files are still to be scrubbed. The app does that soon.")


class Visit(Identity):
    visit_id: int
    time: datetime = Field(description="The first sighting.")
    last_seen: datetime
    camera: str | None
    score: float


class Log(Answer):
    visits: list[Visit] = Field(description="The newest first.")
    total: int = Field(description="On all pages.")
    offset: int
    limit: int


class AttendanceRow(Identity):
    date: date
    status: Status = Field(description="`not_seen` if the log covers only a part of the day, and `unknown` if none.")
    first_in: datetime | None
    last_out: datetime | None
    note: str | None


class Attendance(Answer):
    rows: list[AttendanceRow] = Field(description="One for each person and day.")
    timezone: str
    notes: list[str] = Field(description="What the log does not cover.")


class Health(Answer):
    status: Literal["ok"]


class Error(Answer):
    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="For people.")


class Failure(Answer):
    error: Error

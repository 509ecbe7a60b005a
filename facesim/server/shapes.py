"""The API's requests and answers, as its OpenAPI description gives them."""

from datetime import date, datetime
from typing import Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field

from facesim.recognizer.recognition import MOST_CANDIDATES


class Decision(BaseModel):
    liveness: bool = Field(False, description="Accept only a live face.")
    fmr: float | None = Field(None, gt=0, lt=1, description="A false match rate, for this request only.")
    threshold: float | None = Field(None, ge=-1, le=1, description="A fixed cosine, in place of `fmr`.")


class IdentifyForm(Decision):
    photo: UploadFile
    top: int = Field(3, ge=1, le=MOST_CANDIDATES, description="How many candidates to list for each face.")


class VerifyForm(Decision):
    a: UploadFile | None = Field(None, description="With `b`: two photos.")
    b: UploadFile | None = None
    photo: UploadFile | None = Field(None, description="With `person` or `person_id`: one photo.")
    person: str | None = Field(None, description="An enrolled person's name.")
    person_id: int | None = None


class Details(BaseModel):
    external_id: str | None = Field(None, description="A badge number or the like.")
    note: str | None = None
    consent: date | None = Field(None, description="The day on which they agreed to be enrolled.")
    expiry: date | None = Field(None, description="The last day on which they are matched.")


class EnrollForm(Details):
    name: str
    photo: UploadFile
    force: bool = Field(False, description="Also take a poor photo, or one without a clear main face.")


class PersonChanges(Details, extra="forbid"):
    name: str = Field("", description="Left as it is when absent.")


class Candidate(BaseModel):
    name: str
    id: int
    external_id: str | None
    score: float


class Face(BaseModel):
    box: list[int] = Field(description="x1, y1, x2, y2, in pixels of the upright photo.")
    name: str | None = Field(description="Null for a stranger.")
    id: int | None
    external_id: str | None
    score: float | None = Field(description="A cosine. Null if nobody is enrolled.")
    threshold: float
    candidates: list[Candidate]
    live: bool | None = Field(None, description="Only with `liveness`. Null if the face is too small to judge.")


class Identification(BaseModel):
    path: str | None = Field(description="The upload's file name.")
    status: Literal["ok", "no_face"]
    faces: list[Face] = Field(description="The main face first.")


class Verification(BaseModel):
    match: bool
    score: float
    threshold: float
    distance: float = Field(description="The Euclidean distance that equals the score.")
    face_counts: list[int] = Field(description="How many faces each photo shows. The main one is used.")
    live: bool | None = Field(None, description="Only with `liveness`.")


class Enrollment(BaseModel):
    path: str | None = Field(description="The upload's file name.")
    name: str
    status: Literal["enrolled", "already_enrolled"]
    reason: None
    id: int = Field(description="The person's.")


class Person(Details):
    id: int
    name: str
    photos: int
    expired: bool


class Photo(BaseModel):
    id: int
    source: str | None
    quality: float | None
    added: datetime


class PersonInFull(Person):
    samples: list[Photo]


class People(BaseModel):
    people: list[Person]
    total: int = Field(description="On all pages.")
    offset: int
    limit: int


class Removal(BaseModel):
    id: int
    erasure_pending: bool = Field(description="Whether the files are still to be scrubbed. The app does that soon.")


class Health(BaseModel):
    status: Literal["ok"]


class Error(BaseModel):
    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="For people.")


class Failure(BaseModel):
    error: Error

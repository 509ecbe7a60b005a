"""What the recognizer answers with, and turning any result into JSON or a data frame."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.errors import FacesimError, InvalidInputError, PoorPhotoError
from facesim.gallery.person import Candidate, Identity
from facesim.matching.cautions import Caution
from facesim.matching.comparisons import Liveness, Traits
from facesim.matching.decision import Outcome
from facesim.matching.measures import unit_distance
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Threshold

_CORNERS = ("x1", "y1", "x2", "y2")


@dataclass(frozen=True, eq=False)
class Face:
    """One face in a photo or a frame, and who it is. `name`, `id` and `external_id` are None unless it is `named`."""

    box: tuple[int, int, int, int]
    """x1, y1, x2, y2, in pixels of the upright photo."""
    name: str | None
    id: int | None
    external_id: str | None
    score: float | None
    """Against the named person, or else the closest one. None if there is nobody to compare with."""
    threshold: float
    """The score that a name takes. Under an error rate it differs from face to face."""
    candidates: list[Candidate]
    crop: Pixels = field(repr=False)
    liveness_checked: bool = False
    live: bool | None = None
    """None if that was not checked, or the face is too small or too grey to judge."""
    track: int | None = None
    outcome: Outcome = "unknown"
    warnings: list[str] = field(default_factory=list)
    """Why the outcome is `uncertain`, and what to do next. Any other outcome has none."""
    page: int | None = None
    """The page that `box` is on, counted from 1, if the photo is a PDF or a TIFF of several pages."""
    person: Identity | None = None
    """Who the face is if it is `expired` or `not_allowed`, and who it may be if it is `uncertain`."""

    @property
    def identity(self) -> Identity | None:
        """Who the face is or may be, whether or not they may pass."""
        return Identity(self.name, self.id, self.external_id) if self.name and self.id else self.person

    @property
    def label(self) -> str:
        return label_of(self.outcome, self.identity)

    def as_json(self) -> dict[str, Any]:
        keys = ["name", "id", "external_id", "score", "threshold", "outcome", "warnings"]
        if self.liveness_checked:
            keys.append("live")
        if self.track is not None:
            keys.append("track")
        if self.page is not None:
            keys.append("page")
        candidates = [dict(vars(candidate)) for candidate in self.candidates]
        return {
            "box": list(self.box),
            **{key: getattr(self, key) for key in keys},
            "candidates": candidates,
            "person": self.person and dict(vars(self.person)),
        }


def label_of(outcome: Outcome, identity: Identity | None) -> str:
    """A name, an outcome in words, or both."""
    words = "too small to check" if outcome == "too_small" else outcome.replace("_", " ")
    if identity is None:
        return words
    return {"named": identity.name, "uncertain": f"uncertain: may be {identity.name}"}.get(
        outcome, f"{identity.name}: {words}"
    )


def with_each_name_once(faces: list[Face], policy: Policy) -> list[Face]:
    """Nobody is in one picture twice, so of the faces that are taken for one person, only the best is sure."""
    sure = [face for face in faces if face.identity and face.outcome != "uncertain"]
    if len(sure) < 2 or policy.rule.threshold is not None:
        return faces
    best = {face.identity: face for face in sorted(sure, key=lambda face: face.score or 0)}
    nameless: dict[str, Any] = {"name": None, "id": None, "external_id": None, "outcome": "uncertain"}
    return [
        replace(face, **nameless, person=face.identity, warnings=[Caution.NAMED_TWICE.message])
        if face in sure and best[face.identity] is not face
        else face
        for face in faces
    ]


@dataclass(frozen=True)
class Identification:
    path: str | None
    status: Literal["ok", "no_face", "unreadable"]
    faces: list[Face]
    """The main face first."""
    reason: str | None = None

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"faces": [face.as_json() for face in self.faces]}


@dataclass(frozen=True, eq=False)
class Portrait:
    """One face of a photo, ready to be compared or enrolled."""

    vector: Floats = field(repr=False)
    norm: float
    """The embedding's length before it was normalised."""
    crop: Pixels = field(repr=False)
    box: tuple[int, int, int, int]
    quality: float
    """From 0 to 1."""
    problem: str | None
    """Why it would make a poor enrollment, and how to retake it."""
    faces: int
    """How many the photo shows."""
    stands_out: bool
    """Whether nobody could have meant another face of the photo."""
    path: str | None
    content_hash: str
    embedder: str = field(repr=False)
    live: bool | None = None
    obscured: bool = False
    """Whether it has a `problem`, or seems to wear a mask."""
    page: int | None = None
    """The page that `box` is on, as for a `Face`."""
    landmarks: tuple[tuple[float, float], ...] = ()
    """The eyes, the nose and the corners of the mouth, each pair from the viewer's left, in the pixels of `box`."""
    detection_score: float | None = None
    """How sure the detector is that this is a face, from 0 to 1."""
    liveness: Liveness | None = None
    """What the liveness check found, if it was made."""

    def as_json(self) -> dict[str, Any]:
        fields = {"path": self.path, "box": list(self.box), "landmarks": [list(point) for point in self.landmarks]}
        plain = {key: getattr(self, key) for key in ("detection_score", "quality", "problem", "page")}
        return fields | plain | {"vector": self.vector.tolist()}

    @property
    def refusal(self) -> PoorPhotoError | None:
        """Why it cannot be enrolled without force, whoever it shows."""
        if not self.stands_out:
            return PoorPhotoError(f"The photo shows {self.faces} faces, and none is clearly the main one. Crop it.")
        return PoorPhotoError(self.problem) if self.problem else None

    def traits(self, policy: Policy) -> Traits:
        return policy.traits(self.vector, self.norm, self.obscured)


@dataclass(frozen=True)
class Verification:
    match: bool
    score: float
    threshold: float
    portraits: tuple[Portrait, ...]
    """The main face of each photo."""
    liveness_checked: bool = False
    live: bool | None = None
    """Whether every face was live; None if that was not checked, or one could not be judged."""
    warnings: list[str] = field(default_factory=list)
    """Why the pair is `uncertain`, and what to do next."""

    @property
    def uncertain(self) -> bool:
        """Whether the two may well be one person, although that cannot be promised. `match` is then false."""
        return bool(self.warnings)

    @property
    def distance(self) -> float:
        """The Euclidean distance between unit vectors that says the same as the score."""
        return unit_distance(self.score)

    def as_json(self) -> dict[str, Any]:
        keys = ["match", "score", "threshold", "distance", "warnings", "uncertain"]
        if self.liveness_checked:
            keys.append("live")
        return {key: getattr(self, key) for key in keys} | {"face_counts": [one.faces for one in self.portraits]}


@dataclass(frozen=True)
class Enrollment:
    path: str | None
    name: str
    status: Literal["enrolled", "already_enrolled", "rejected"]
    reason: str | None = None
    id: int | None = None
    surplus: bool = False
    """Rejected only because `keep` chose other photos."""
    warnings: list[str] = field(default_factory=list)
    """Why somebody should look at this enrollment, although it was stored."""

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))


def to_json(results: object, *, indent: int | None = None) -> str:
    """With the keys that the command line and the API give. Many results make a list."""
    return json.dumps(_plain(results), indent=indent)


def to_frame(results: object) -> Any:
    """A pandas data frame, with a row for each result, or for each face where a result has several."""
    import pandas

    return pandas.json_normalize(list(_rows(_plain(results))))


def _plain(result: object) -> Any:
    if isinstance(result, FacesimError):
        return {"error": {"code": result.code, "message": str(result)}}
    if isinstance(result, np.ndarray):
        return {"vector": result.tolist()}
    if hasattr(result, "as_json"):
        return result.as_json()
    if isinstance(result, Candidate | Identity | Threshold):
        return dict(vars(result))
    if hasattr(result, "rows"):
        return _plain(result.rows)
    if isinstance(result, Iterable) and not isinstance(result, str | bytes):
        return [_plain(one) for one in result]
    raise InvalidInputError(f"A {type(result).__name__} has no form in JSON.")


def _rows(plain: Any) -> Iterator[dict[str, Any]]:
    if isinstance(plain, list):
        for one in plain:
            yield from _rows(one or {})
        return
    # A photo without a face keeps a row, so that nothing drops out of a table unseen.
    for face in plain.pop("faces", None) or [{}]:
        row = plain | face
        if "box" in row:
            row |= dict(zip(_CORNERS, row.pop("box"), strict=True))
        yield row

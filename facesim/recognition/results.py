"""What the recognizer answers with, and turning any result into JSON or a data frame."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.errors import FacesimError, InvalidInputError, PoorPhotoError
from facesim.gallery.person import Candidate, Identity
from facesim.matching.comparisons import Caution, Liveness, Traits
from facesim.matching.decision import Outcome
from facesim.matching.measures import unit_distance
from facesim.matching.policy import Policy
from facesim.records import Record

_CORNERS = ("x1", "y1", "x2", "y2")

SAME_PICTURE = (
    "This seems to be the same picture again, so it does not show that the person was there. Ask for a new photo."
)


class Wording(NamedTuple):
    label: str
    """A few words, for a table's cell."""
    message: str
    """It says what to do next, and names nobody."""


CAUTIONS = {
    Caution.ALIKE_TO_THE_MODEL: Wording(
        "faces that the model confuses",
        "The model can hardly tell faces like these apart, and this score is too low for them. Check in another way.",
    ),
    Caution.BOTH_OBSCURED: Wording(
        "both faces poor or covered",
        "Both faces are poor or covered, which makes strangers look alike. Use a clear photo.",
    ),
    Caution.WEAK_FOR_SUCH_FACES: Wording(
        "weak match for such photos", "Strangers in photos like these can score this high. Try a clearer photo."
    ),
    Caution.ANOTHER_PERSON_MATCHES: Wording(
        "another person matches too",
        "This face matches another enrolled person nearly as well. Check in another way or, if they are one person "
        "under two names, merge the two.",
    ),
    Caution.NAMED_TWICE: Wording(
        "named twice in one picture",
        "Another face in this picture matches the same person better. Try again with one face in view.",
    ),
    Caution.GREY_PICTURE: Wording(
        "no colour for the liveness check",
        "The picture is grey, as in night mode, so the liveness check cannot tell a live face from a print. "
        "Add light, or make the camera keep its colours.",
    ),
}


@dataclass(frozen=True, eq=False)
class Face(Record):
    """One face in a photo or a frame, and who it is."""

    box: tuple[int, int, int, int]
    """x1, y1, x2, y2, in pixels of the upright photo."""
    name: str | None
    """None unless the outcome is `named`, as are `id` and `external_id`."""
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
    """On video, a number that stays the same for as long as the face is in view."""
    outcome: Outcome = "unknown"
    warnings: list[str] = field(default_factory=list)
    """Why the outcome is `uncertain`, and what to do next. Any other outcome has none."""
    page: int | None = None
    """The page that `box` is on, counted from 1, if the photo is a PDF or a TIFF of several pages."""
    person: Identity | None = None
    """Who the face is if it is `expired` or `not_allowed`, and who it may be if it is `uncertain`."""

    JSON_KEYS = "box name id external_id score threshold outcome warnings live track page candidates person"
    JSON_ONLY_WITH: ClassVar = {"live": "liveness_checked", "track": "track", "page": "page"}

    @property
    def identity(self) -> Identity | None:
        """Who the face is or may be, whether or not they may pass."""
        return Identity(self.name, self.id, self.external_id) if self.name and self.id else self.person

    @property
    def label(self) -> str:
        return label_of(self.outcome, self.identity)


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
        replace(face, **nameless, person=face.identity, warnings=[CAUTIONS[Caution.NAMED_TWICE].message])
        if face in sure and best[face.identity] is not face
        else face
        for face in faces
    ]


@dataclass(frozen=True)
class Identification(Record):
    path: str | None
    status: Literal["ok", "no_face", "unreadable"]
    faces: list[Face]
    """The main face first."""
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Portrait(Record):
    """One face of a photo, ready to be compared or enrolled."""

    vector: Floats = field(repr=False)
    norm: float
    """The embedding's length before it was normalised."""
    crop: Pixels = field(repr=False)
    box: tuple[int, int, int, int]
    """x1, y1, x2, y2, in pixels of the upright photo."""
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
    recipe: str | None = None
    """How it was aligned."""
    surroundings: bytes | None = field(default=None, repr=False)
    """The crop with a margin, as a JPEG."""

    JSON_KEYS = "path box landmarks detection_score quality problem page vector"

    @property
    def refusal(self) -> PoorPhotoError | None:
        """Why it cannot be enrolled without force, whoever it shows."""
        if not self.stands_out:
            return PoorPhotoError(f"The photo shows {self.faces} faces, and none is clearly the main one. Crop it.")
        return PoorPhotoError(self.problem) if self.problem else None

    def traits(self, policy: Policy) -> Traits:
        return policy.traits(self.vector, self.norm, self.obscured)


@dataclass(frozen=True)
class Verification(Record):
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
    same_picture: bool = False
    """Whether the photo seems to be a copy of the other, or of an enrolled one. A match then proves nothing."""

    JSON_KEYS = "match score threshold distance warnings uncertain live face_counts same_picture"
    JSON_ONLY_WITH: ClassVar = {"live": "liveness_checked"}

    @property
    def uncertain(self) -> bool:
        """Whether the two may well be one person, although that cannot be promised. `match` is then false."""
        return bool(self.warnings)

    @property
    def face_counts(self) -> list[int]:
        """How many faces each photo shows. The main one is used."""
        return [one.faces for one in self.portraits]

    @property
    def distance(self) -> float:
        """The Euclidean distance between unit vectors that says the same as the score."""
        return unit_distance(self.score)


@dataclass(frozen=True)
class Enrollment(Record):
    path: str | None
    name: str
    status: Literal["enrolled", "already_enrolled", "rejected"]
    reason: str | None = None
    id: int | None = None
    surplus: bool = False
    """Rejected only because `keep` chose other photos."""
    warnings: list[str] = field(default_factory=list)
    """Why somebody should look at this enrollment, although it was stored."""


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

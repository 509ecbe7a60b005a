"""The recognizer's results."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.errors import FacesimError, PoorPhotoError
from facesim.matching.comparisons import Liveness, Traits
from facesim.matching.decision import Outcome
from facesim.matching.explanation import Explanation
from facesim.matching.policy import Policy
from facesim.person import Candidate, Identity
from facesim.reasons import Reason
from facesim.records import Record

_EXPLAINED_BY_THE_LABEL = (Reason.LOW_SCORE, Reason.NOBODY_ENROLLED, Reason.EXPIRED, Reason.NOT_ALLOWED)
_MAX_PRINTED_TEXT = 60
_MAX_PRINTED_FACES = 3


def short_repr(result: object, **values: object) -> str:
    """Format a result as `Class(key=value, ...)`, with floats rounded, long texts cut and None left out."""
    parts = [f"{key}={_printed(value)}" for key, value in values.items() if value is not None]
    return f"{type(result).__name__}({', '.join(parts)})"


def _printed(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.3f}"
    if not isinstance(value, str):
        return repr(value)
    text = str(value)  # A `Reason` becomes its code.
    if len(text) > _MAX_PRINTED_TEXT:
        # The middle is cut, because a path ends with the file's name.
        kept = _MAX_PRINTED_TEXT // 2 - 2
        text = f"{text[:kept]}...{text[-kept:]}"
    return repr(text)


@dataclass(frozen=True, eq=False)
class Face(Record):
    """One face in a photo or a frame, and who it is. It is true only if it is `named`, so `if face:` is safe."""

    box: tuple[int, int, int, int]
    """The face's position as x1, y1, x2, y2, in pixels of the upright photo."""
    name: str | None
    """The person's name. None unless the outcome is `named`."""
    id: int | None
    """The person's id in the gallery. None unless the outcome is `named`."""
    external_id: str | None
    """The person's external id, if they have one. None unless the outcome is `named`."""
    score: float | None
    """The cosine similarity to the named person, or else to the closest one. None if nobody can be compared."""
    threshold: float
    """The lowest score at which this face gets a name. With a false match rate, it differs from face to face."""
    candidates: list[Candidate]
    """The most similar enrolled people, the closest first."""
    crop: Pixels
    """The aligned face."""
    liveness_checked: bool = False
    """Whether the liveness check was made."""
    live: bool | None = None
    """Whether the face is live. None if that was not checked, or could not be judged."""
    track: int | None = None
    """On video, a number that stays the same for as long as the face is in view."""
    outcome: Outcome = "unknown"
    """The decision. Only `named` comes with a name."""
    warnings: list[str] = field(default_factory=list)
    """Why the outcome is `uncertain`, and what to do next. Any other outcome has none."""
    page: int | None = None
    """The page that `box` is on, counted from 1, if the photo is a PDF or a TIFF of several pages."""
    person: Identity | None = None
    """Who the face is if it is `expired` or `not_allowed`, and who it may be if it is `uncertain`."""
    reason: Reason | None = None
    """Why the face has no name. None if it has one."""
    score_fmr: float | None = None
    """How often a stranger would score this high against anybody enrolled. None if the pack has no estimate."""
    liveness_score: float | None = None
    """From 0 to 1. A live face scores at least 0.5. None if not checked, or if the photo is too poor to score."""
    doubts: tuple[Reason, ...] = ()
    """The reason behind each of the `warnings`."""
    explanation: Explanation | None = None
    """Where strangers score, and why the threshold is not the usual one. None if there is no score."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = (
        "box",
        "name",
        "id",
        "external_id",
        "score",
        "threshold",
        "outcome",
        "warnings",
        "live",
        "track",
        "page",
        "candidates",
        "person",
        "reason",
        "advice",
        "score_fmr",
        "liveness_score",
    )
    JSON_ONLY_WITH: ClassVar = {"live": "liveness_checked", "track": "track", "page": "page"}

    def __bool__(self) -> bool:
        return self.outcome == "named"

    def __repr__(self) -> str:
        return short_repr(
            self,
            outcome=self.outcome,
            name=self.name,
            person=self.person.name if self.person else None,
            score=self.score,
            threshold=self.threshold,
            reason=self.reason,
            live=self.live,
            box=self.box,
        )

    @property
    def explanations(self) -> list[str]:
        """For people: the `warnings`, or else what is wrong with the photo. A low score needs no explanation."""
        if self.doubts or self.reason is None or self.reason in _EXPLAINED_BY_THE_LABEL:
            return self.warnings
        return [self.reason.message]

    @property
    def advice(self) -> str | None:
        """What to do next. None for a face that has a name."""
        return self.reason.advice if self.reason else None

    @property
    def identity(self) -> Identity | None:
        """Who the face is or may be, whether or not they may pass."""
        return Identity(self.name, self.id, self.external_id) if self.name and self.id else self.person

    @property
    def label(self) -> str:
        """The text to show for the face: a name, the outcome in words, or both."""
        return label_of(self.outcome, self.identity)


def label_of(outcome: Outcome, identity: Identity | None) -> str:
    """Return the text to show for a face: a name, an outcome in words, or both."""
    words = "too small to check" if outcome == "too_small" else outcome.replace("_", " ")
    if identity is None:
        return words
    if outcome == "named":
        return identity.name
    if outcome == "uncertain":
        return f"uncertain: may be {identity.name}"
    return f"{identity.name}: {words}"


def with_each_name_once(faces: list[Face], policy: Policy) -> list[Face]:
    """Keep only the best of the faces that match one person, and make the others uncertain.

    Nobody is in one picture twice. Under a fixed threshold, the faces are left as they are.
    """
    sure = [face for face in faces if face.identity and face.outcome != "uncertain"]
    if len(sure) < 2 or policy.rule.threshold is not None:
        return faces
    best = {face.identity: face for face in sorted(sure, key=lambda face: face.score or 0)}
    return [_named_twice(face) if face in sure and best[face.identity] is not face else face for face in faces]


def _named_twice(face: Face) -> Face:
    return replace(
        face,
        name=None,
        id=None,
        external_id=None,
        outcome="uncertain",
        person=face.identity,
        warnings=[Reason.NAMED_TWICE.message],
        doubts=(Reason.NAMED_TWICE,),
        reason=Reason.NAMED_TWICE,
    )


@dataclass(frozen=True)
class Identification(Record):
    """The result of `identify_many` for one photo. It is true only if one of its faces is `named`."""

    path: str | None
    """The photo's path or file name, if it has one."""
    status: Literal["ok", "no_face", "unreadable"]
    """Whether the photo could be read and has a face."""
    faces: list[Face]
    """The photo's faces, the main one first."""
    reason: str | None = None
    """What is wrong with the photo, if the status is not `ok`."""

    def __bool__(self) -> bool:
        return any(self.faces)

    def __repr__(self) -> str:
        labels = [face.label for face in self.faces[:_MAX_PRINTED_FACES]]
        more_faces = len(self.faces) - len(labels)
        return short_repr(
            self, path=self.path, status=self.status, faces=labels, more_faces=more_faces or None, reason=self.reason
        )


class OtherFace(NamedTuple):
    """A face beside a photo's main one."""

    box: tuple[int, int, int, int]
    vector: Floats


@dataclass(frozen=True, eq=False)
class Portrait(Record):
    """A face that has been detected and embedded, but not compared with anybody."""

    vector: Floats
    """The embedding, as a unit vector."""
    norm: float
    """The embedding's length before it was normalised."""
    crop: Pixels
    """The aligned face."""
    box: tuple[int, int, int, int]
    """The face's position as x1, y1, x2, y2, in pixels of the upright photo."""
    quality: float
    """The face's quality, from 0 to 1."""
    problem: str | None
    """Why it would make a poor enrollment, and how to retake it."""
    faces: int
    """How many faces the photo shows."""
    stands_out: bool
    """Whether this is clearly the photo's main face."""
    path: str | None
    """The photo's path or file name, if it has one."""
    content_hash: str
    """A hash by which the same photo is recognised again."""
    embedder: str
    """The id of the model that made `vector`."""
    live: bool | None = None
    """Whether the face is live. None if that was not checked, or could not be judged."""
    obscured: bool = False
    """Whether it has a `problem`, or seems to wear a mask."""
    page: int | None = None
    """The page that `box` is on, as for a `Face`."""
    landmarks: tuple[tuple[float, float], ...] = ()
    """The eyes, the nose and the mouth's corners, in pixels of the photo. Each pair starts on the viewer's left."""
    detection_score: float | None = None
    """How sure the detector is that this is a face, from 0 to 1."""
    liveness: Liveness | None = None
    """What the liveness check found, if it was made."""
    recipe: str | None = None
    """How it was aligned."""
    flaw: Reason | None = None
    """The likeliest fault of the photo, should it not match."""
    other_faces: tuple[OtherFace, ...] = ()
    """A face that the caller chose from `all_portraits` has none, because it is known to be the one that is meant."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = (
        "path",
        "box",
        "landmarks",
        "detection_score",
        "quality",
        "problem",
        "page",
        "vector",
    )

    def __repr__(self) -> str:
        return short_repr(
            self, path=self.path, box=self.box, quality=self.quality, problem=self.problem, live=self.live
        )

    @property
    def refusal(self) -> PoorPhotoError | None:
        """Why it cannot be enrolled without force, whoever it shows."""
        if not self.stands_out:
            cause = f"The photo shows {self.faces} faces, and none is clearly the main one."
            return PoorPhotoError(cause, flags="Crop it to one face.")
        return PoorPhotoError(self.problem) if self.problem else None

    def traits(self, policy: Policy) -> Traits:
        return policy.traits(self.vector, self.norm, self.obscured)

    def beside(self, faces: Iterable["Portrait"]) -> "Portrait":
        """Return a copy whose `other_faces` are these faces of its photo, so that a verification considers them."""
        other_faces = tuple(OtherFace(face.box, face.vector) for face in faces if face is not self)
        return replace(self, other_faces=other_faces)

    def chosen(self, path: str | None) -> "Portrait":
        """Return a copy for a face that a human has picked from the photo at `path`, so no other face counts."""
        return replace(self, path=path, stands_out=True, other_faces=())

    def size_of(self, other_box: tuple[int, int, int, int]) -> float:
        """Return the size of another face of the photo relative to this one, as a ratio of lengths."""
        return math.sqrt(area_of(other_box) / max(area_of(self.box), 1))


def area_of(box: tuple[int, int, int, int]) -> int:
    x1, y1, x2, y2 = box
    return (x2 - x1) * (y2 - y1)


@dataclass(frozen=True)
class Enrollment(Record):
    """The result of enrolling one photo. It is false if the photo was rejected."""

    path: str | None
    """The photo's path or file name, if it has one."""
    name: str
    """The person's name."""
    status: Literal["enrolled", "already_enrolled", "rejected"]
    """Whether the photo was stored, was there already, or was rejected."""
    reason: str | None = None
    """Why the photo was rejected."""
    id: int | None = None
    """The person's id in the gallery."""
    surplus: bool = False
    """Whether it was rejected only because `keep` chose other photos."""
    warnings: list[str] = field(default_factory=list)
    """Why somebody should look at this enrollment, although it was stored."""
    error: FacesimError | None = field(default=None, compare=False)
    """For a rejected photo, the reason as an exception."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = ("path", "name", "status", "reason", "id", "surplus", "warnings")

    def __bool__(self) -> bool:
        return self.status != "rejected"

    def __repr__(self) -> str:
        return short_repr(
            self,
            name=self.name,
            status=self.status,
            id=self.id,
            path=self.path,
            reason=self.reason,
            warnings=len(self.warnings) or None,
        )

"""What the recognizer answers with."""

from dataclasses import dataclass, field
from typing import Any, Literal

from facesim.arrays import Floats, Pixels
from facesim.matching.candidates import Candidate
from facesim.matching.measures import unit_distance


@dataclass(frozen=True, eq=False)
class Face:
    """One face in a photo or a frame, and who it is. `name`, `id` and `external_id` are None for a stranger."""

    box: tuple[int, int, int, int]
    """x1, y1, x2, y2, in pixels of the upright photo."""
    name: str | None
    id: int | None
    external_id: str | None
    score: float | None
    """Against the named person, or else the closest one. None if there is nobody to compare with."""
    threshold: float
    candidates: list[Candidate]
    crop: Pixels = field(repr=False)
    liveness_checked: bool = False
    live: bool | None = None
    """None if that was not checked, or the face is too small to judge."""
    track: int | None = None

    @property
    def label(self) -> str:
        if self.liveness_checked and not self.live:
            return "too small to check" if self.live is None else "not live"
        return self.name or "unknown"

    def as_json(self) -> dict[str, Any]:
        keys = ["name", "id", "external_id", "score", "threshold"]
        keys += ["live"] * self.liveness_checked + ["track"] * (self.track is not None)
        candidates = [dict(vars(candidate)) for candidate in self.candidates]
        return {"box": list(self.box), **{key: getattr(self, key) for key in keys}, "candidates": candidates}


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


@dataclass(frozen=True)
class Verification:
    match: bool
    score: float
    threshold: float
    portraits: tuple[Portrait, ...]
    """The main face of each photo."""
    liveness_checked: bool = False
    live: bool | None = None
    """Whether every face was live; None if that was not checked, or one is too small to judge."""

    @property
    def distance(self) -> float:
        """The Euclidean distance between unit vectors that says the same as the score."""
        return unit_distance(self.score)

    def as_json(self) -> dict[str, Any]:
        keys = ["match", "score", "threshold", "distance"] + ["live"] * self.liveness_checked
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

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))

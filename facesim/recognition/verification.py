"""The result of a verification."""

from dataclasses import dataclass, field
from typing import ClassVar

from facesim.matching.explanation import Explanation
from facesim.matching.measures import unit_distance
from facesim.reasons import Reason
from facesim.recognition.results import Portrait, short_repr
from facesim.records import Record

SAME_PICTURE = (
    "This seems to be the same picture again, so it does not show that the person was there. Ask for a new photo."
)


@dataclass(frozen=True)
class PhotoReport(Record):
    """What was found in one photo of a verification."""

    box: tuple[int, int, int, int]
    """The face that was used, as x1, y1, x2, y2, in pixels of the upright photo."""
    faces: int
    """How many faces the photo shows."""
    quality: float | None
    """The face's quality, from 0 to 1. None for a bare vector."""
    problem: str | None
    """Why the face is poor, and how to retake it. A poor face may still match."""
    live: bool | None
    """Whether the face is live. None if that was not checked, or could not be judged."""
    liveness_score: float | None
    """From 0 to 1. A live face scores at least 0.5. None if not checked, or if the photo is too poor to score."""
    reason: Reason | None
    """The problem with this photo that prevents a match, if there is one."""
    other_boxes: list[tuple[int, int, int, int]]
    """With the reason `several_people`, the faces of the other people."""

    JSON_KEYS = ("*", "advice")

    def __repr__(self) -> str:
        return short_repr(
            self,
            box=self.box,
            faces=self.faces,
            quality=self.quality,
            problem=self.problem,
            live=self.live,
            reason=self.reason,
        )

    @property
    def advice(self) -> str | None:
        """What to do about `reason`."""
        return self.reason.advice if self.reason else None


@dataclass(frozen=True)
class Verification(Record):
    """Whether two faces are one person. It is true only for a match, so `if result:` is safe."""

    match: bool
    """Whether the two faces are the same person."""
    score: float
    """The cosine similarity of the two faces."""
    threshold: float
    """The lowest score at which this pair matches."""
    portraits: tuple[Portrait, ...]
    """The main face of each photo."""
    liveness_checked: bool = False
    """Whether the liveness check was made."""
    live: bool | None = None
    """Whether every face that was checked is live. None if there was no check, or a face could not be judged."""
    warnings: list[str] = field(default_factory=list)
    """Why the pair is `uncertain`, and what to do next."""
    same_picture: bool = False
    """Whether the photo seems to be a copy of the other, or of an enrolled one. A match then proves nothing."""
    reason: Reason | None = None
    """Why there is no match. None for a match."""
    score_fmr: float | None = None
    """How often a stranger would score this high. None if the pack has no estimate."""
    photos: list[PhotoReport] = field(default_factory=list)
    """What was found in each photo, in the order of the call. A selfie comes before its document."""
    doubts: tuple[Reason, ...] = ()
    """The reason behind each of the `warnings`."""
    explanation: Explanation | None = None
    """Where strangers score, and why the threshold is not the usual one."""

    JSON_KEYS = (
        "match",
        "score",
        "threshold",
        "distance",
        "warnings",
        "uncertain",
        "live",
        "face_counts",
        "same_picture",
        "reason",
        "advice",
        "score_fmr",
        "photos",
    )
    JSON_ONLY_WITH: ClassVar = {"live": "liveness_checked"}

    def __bool__(self) -> bool:
        return self.match

    def __repr__(self) -> str:
        return short_repr(
            self,
            match=self.match,
            score=self.score,
            threshold=self.threshold,
            reason=self.reason,
            uncertain=self.uncertain or None,
            live=self.live,
            same_picture=self.same_picture or None,
        )

    @property
    def uncertain(self) -> bool:
        """Whether these photos allow no reliable answer. `match` is then false."""
        return bool(self.doubts)

    @property
    def advice(self) -> str | None:
        """What to do next. None for a match."""
        return self.reason.advice if self.reason else None

    @property
    def reasons_of_the_pair(self) -> list[Reason]:
        """The reasons that are not about one of the `photos`."""
        of_the_photos = {photo.reason for photo in self.photos}
        reasons = dict.fromkeys([self.reason, *self.doubts])
        return [reason for reason in reasons if reason and reason not in of_the_photos]

    @property
    def face_counts(self) -> list[int]:
        """How many faces each photo shows. The main one is used."""
        return [photo.faces for photo in self.photos]

    @property
    def distance(self) -> float:
        """The score, expressed as the Euclidean distance between the two unit vectors."""
        return unit_distance(self.score)

"""What a gallery holds, as plain values."""

import unicodedata
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal

from facesim.arrays import Floats
from facesim.errors import InvalidInputError
from facesim.matching.thresholds import Curve, Rule

MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 2000
MAX_ID = 2**62
MAX_LOG_DAYS = 3650

FindingKind = Literal["same_person", "wrong_photo", "look_alike", "weak"]
OnConflict = Literal["stop", "skip", "merge"]


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    external_id: str | None = None
    note: str | None = None
    consent: date | None = None
    """The day on which they agreed to be enrolled."""
    expiry: date | None = None
    """The last day on which they are matched."""
    photos: int = 0

    @property
    def expired(self) -> bool:
        return self.expiry is not None and self.expiry < date.today()

    def as_json(self) -> dict[str, Any]:
        dates = {key: day.isoformat() for key, day in vars(self).items() if isinstance(day, date)}
        return vars(self) | dates | {"expired": self.expired}


@dataclass(frozen=True, eq=False)
class Sample:
    """One enrolled face. One that was imported as a bare vector has no crop, quality or hash."""

    vector: Floats = field(repr=False)
    norm: float
    crop: bytes | None = field(default=None, repr=False)
    """The aligned face, as a PNG."""
    quality: float | None = None
    source: str | None = None
    content_hash: str | None = None
    added: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: int = 0
    person_id: int = 0

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "source": self.source, "quality": self.quality, "added": self.added.isoformat()}


@dataclass(frozen=True)
class Visit:
    name: str
    id: int
    external_id: str | None
    time: datetime
    score: float

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"time": self.time.astimezone().isoformat(timespec="seconds")}


@dataclass(frozen=True)
class Finding:
    """Something that the audit wants a person to look at."""

    kind: FindingKind
    people: tuple[Person, ...]
    """The owner first. For a wrong photo, a second person is the one that it looks like."""
    score: float
    """A cosine or, for a weak enrollment, the quality of the best photo."""
    photo_id: int | None = None

    def __str__(self) -> str:
        owner, other = self.people[0].name, self.people[-1].name
        rival = f"looks like {other}" if len(self.people) > 1 else "does not look like their other photos"
        return {
            "same_person": f"{owner} and {other} seem to be one person.",
            "wrong_photo": f"Photo {self.photo_id} of {owner} {rival}.",
            "look_alike": f"{owner} and {other} look alike, and may be confused.",
            "weak": f"Even the best photo of {owner} is poor.",
        }[self.kind]

    def as_json(self) -> dict[str, Any]:
        names, ids = [person.name for person in self.people], [person.id for person in self.people]
        return {"kind": self.kind, "names": names, "ids": ids, "score": self.score, "photo_id": self.photo_id}


@dataclass(frozen=True)
class Imported:
    people: int
    photos: int
    conflicts: int
    """How many people were already there, and were skipped or merged."""


@dataclass(frozen=True)
class Binding:
    """The embedder that a gallery's vectors come from."""

    pack: str
    embedder: str
    dimension: int


@dataclass(frozen=True)
class Settings:
    fmr: float | None = None
    threshold: float | None = None
    calibration: Curve | None = None
    liveness: bool = False
    """Whether a live camera starts with the liveness check on."""
    log: bool = False
    log_days: int = 30

    def __post_init__(self) -> None:
        Rule(self.fmr, self.threshold)
        if not 1 <= self.log_days <= MAX_LOG_DAYS:
            raise InvalidInputError(f"The log is kept for 1 to {MAX_LOG_DAYS} days, not {self.log_days}.")

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        saved = fields.get("calibration")
        return cls(**{**fields, "calibration": saved and Curve.from_json(saved)})


def name_key(name: str) -> str:
    """Equal for two names that differ only in case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", storable(name)).casefold()).strip()


def storable(text: str) -> str:
    """Text that came from a file name or the command line, without what no database can hold."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def clean_name(name: str) -> str:
    cleaned = _clean_text(name, "name", MAX_NAME_LENGTH)
    if cleaned is None or all(unicodedata.category(letter) in ("Cf", "Zs") for letter in cleaned):
        raise InvalidInputError("The name is empty.")
    return cleaned


def clean_external_id(external_id: str | None) -> str | None:
    return _clean_text(external_id, "external id", MAX_NAME_LENGTH)


def clean_note(note: str | None) -> str | None:
    return _clean_text(note, "note", MAX_NOTE_LENGTH, allowed="\r\n\t")


def _clean_text(text: str | None, what: str, limit: int, allowed: str = "") -> str | None:
    if not isinstance(text, str | None):
        raise InvalidInputError(f"The {what} must be text, not {type(text).__name__}.")
    text = unicodedata.normalize("NFC", text or "").strip()
    if len(text) > limit:
        raise InvalidInputError(f"The {what} is longer than {limit} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in allowed for letter in text):
        raise InvalidInputError(f"The {what} {text!r} holds a line break or another character that is not text.")
    return text or None

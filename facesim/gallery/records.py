"""What a gallery holds, as plain values."""

import math
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime, tzinfo
from datetime import time as clock
from numbers import Integral
from typing import Any, Literal, TypedDict

from facesim.arrays import Floats
from facesim.errors import InvalidInputError
from facesim.matching.comparisons import Traits
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Curve, Rule
from facesim.matching.vectors import anchored_scores
from facesim.opening_hours import OpeningHours
from facesim.person import Person, name_key
from facesim.records import Record

MAX_ID = 2**62
MAX_LOG_DAYS = 3650
_SWITCHES = ("liveness", "log", "liveness_everywhere", "learn")
SETTING_TITLES = {
    "fmr": "the false match rate",
    "threshold": "the fixed threshold",
    "calibration": "the calibration",
    "liveness": "the liveness check",
    "log": "the log",
    "log_days": "the log's retention",
    "history_days": "the history's retention",
    "liveness_everywhere": "the liveness check for just looking",
    "learn": "learning",
    "kiosk_messages": "the kiosk's words",
    "open": "the opening hours",
}


def is_valid_id(value: int) -> bool:
    """Whether a row could have this id. 1.9 and True would pass for 1, so they are refused."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InvalidInputError(f"An id is a whole number, not a {type(value).__name__}.")
    return 0 < value < MAX_ID


Direction = Literal["in", "out"]
Area = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of a camera's picture."""
FindingKind = Literal["same_person", "wrong_photo", "look_alike", "weak"]
OnConflict = Literal["stop", "skip", "merge", "replace"]
PhotoOrigin = Literal["enrolled", "confirmed", "learned"]
MadeBy = Literal["camera", "hand"]


@dataclass(frozen=True, eq=False)
class Sample(Record):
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
    recipe: str | None = None
    """How the crop was aligned. It is None for a bare vector, and for a photo from before that was recorded."""
    surroundings: bytes | None = field(default=None, repr=False)
    """The crop with a margin, as a JPEG. Only an earlier facesim stored one."""
    origin: PhotoOrigin = "enrolled"
    """A `confirmed` photo was kept by the desk, and a `learned` one by facesim itself."""
    original_crop_hash: str | None = None
    """If the crop was aligned again, the hash of the earlier one. Review marks go by that."""

    JSON_KEYS = "id source quality added recipe origin"

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        return super().as_json(zone) | {"added": self.added.isoformat()}


@dataclass(frozen=True, eq=False)
class Reference:
    """An enrolled person as a face is compared with them."""

    template: Floats = field(repr=False)
    norm: float = math.nan
    """The mean length of their photos' raw embeddings."""
    obscured: bool = False
    """Whether every photo of theirs is too poor to be enrolled without force."""
    anchor: Floats | None = field(default=None, repr=False)
    """If some of their photos were learned, the template of the others."""

    def score(self, probe: Floats) -> float:
        return float(anchored_scores(probe, self.template, self.template if self.anchor is None else self.anchor))

    def traits(self, policy: Policy) -> Traits:
        return policy.traits(self.template, self.norm, self.obscured)


@dataclass(frozen=True)
class Visit(Record):
    name: str
    id: int
    external_id: str | None
    time: datetime
    """The first sighting."""
    score: float | None
    """None if no camera compared the face with this person."""
    camera: str | None
    last_seen: datetime
    visit_id: int
    """The row's own id. `id` is the person's."""
    key: str | None = None
    """The name of the key that made or corrected it by hand."""
    reason: str | None = None
    excused: bool = False
    """Whether it is no visit but an excused absence."""
    excused_from: date | None = None
    excused_to: date | None = None
    """The first and the last excused day. They are the same in every time zone."""

    JSON_KEYS = "name id external_id time score camera last_seen visit_id by key reason excused excused_from excused_to"

    @property
    def by(self) -> MadeBy:
        return "hand" if self.key else "camera"

    def times_in(self, zone: tzinfo | None) -> tuple[datetime, datetime]:
        """Its start and its end. An excuse covers its whole days in that zone. None is the machine's zone."""
        if self.excused_from and self.excused_to:
            start = datetime.combine(self.excused_from, clock.min, zone)
            end = datetime.combine(self.excused_to, clock(23, 59, 59), zone)
            return start.astimezone(zone), end.astimezone(zone)
        return self.time.astimezone(zone), self.last_seen.astimezone(zone)

    def as_json(self, zone: tzinfo | None = None) -> dict[str, Any]:
        start, end = self.times_in(zone)
        return Record.as_json(replace(self, time=start, last_seen=end) if self.excused else self, zone)

    def when(self, zone: tzinfo) -> str:
        start, end = self.times_in(zone)
        if self.excused:
            return f"on {start:%Y-%m-%d}" if start.date() == end.date() else f"from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
        until = f"{end:%H:%M}" if start.date() == end.date() else f"{end:%Y-%m-%d %H:%M}"
        span = f"at {start:%H:%M}" if until == f"{start:%H:%M}" else f"from {start:%H:%M} to {until}"
        return f"on {start:%Y-%m-%d} {span}"

    def summary(self, zone: tzinfo) -> str:
        return f"{self.name} is {'excused' if self.excused else 'checked in'} {self.when(zone)}"

    @property
    def mark(self) -> str:
        """For a reader: what sets it apart from a camera's visit, if anything does."""
        return mark_of(self.key, self.reason, excused=self.excused) if self.key else self.reason or ""


def mark_of(key: str, reason: str | None, *, excused: bool = False) -> str:
    whose = key if key.startswith("(") else f"({key})"
    return f"{'Excused' if excused else 'By hand'} {whose}{f': {reason}' if reason else ''}"


@dataclass(frozen=True)
class Finding:
    """Something that the audit wants a person to look at."""

    kind: FindingKind
    people: tuple[Person, ...]
    """The owner first. For a wrong photo, a second person is the one that it looks like."""
    score: float
    """A cosine or, for a weak enrollment, the quality of the best photo."""
    photo_id: int | None = None
    dismissed: bool = False

    @property
    def is_either_photo(self) -> bool:
        """Whether two photos disagree, and nothing shows which of them is the wrong one."""
        return self.kind == "wrong_photo" and len(self.people) == 1 and self.people[0].photos == 2

    def label_of(self, person: Person) -> str:
        """Namesakes who have no external id are told apart by their id in the gallery."""
        is_shared = sum(name_key(one.name) == name_key(person.name) for one in self.people) > 1
        return f"{person.name} (id {person.id})" if is_shared and not person.external_id else person.label

    def __str__(self) -> str:
        owner, other = self.label_of(self.people[0]), self.label_of(self.people[-1])
        if self.is_either_photo:
            return f"The two photos of {owner} do not look like one person. Either may be the wrong one."
        likeness = f"looks like {other}" if len(self.people) > 1 else "does not look like their other photos"
        return {
            "same_person": f"{owner} and {other} seem to be one person.",
            "wrong_photo": f"Photo {self.photo_id} of {owner} {likeness}.",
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
    """How many people were already there, and were skipped, merged or replaced."""
    lost: list[str] = field(default_factory=list, compare=False)
    """The fields of merged people that gave way to the gallery's own."""
    notes: list[str] = field(default_factory=list, compare=False)
    """What was left out, and what must be set again."""
    changes: list[str] = field(default_factory=list, compare=False)
    """A line for each person who is added, and for each change to one who was here. It ends after 1,000 lines."""
    made: datetime | None = field(default=None, compare=False)
    """When the backup was written. An .npz does not say."""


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
    liveness: bool = True
    """Whether the kiosk, the named cameras, and whatever logs a visit or sends an event ask for a live face."""
    log: bool = False
    log_days: int = 62
    """Last month is then still whole on the last day of this one."""
    history_days: int = 365
    liveness_everywhere: bool = False
    """Whether just looking at video, as with `watch` or on the Identify page, starts with the check on too."""
    learn: bool = False
    """Whether a visit that passed well may add its face to its person."""
    kiosk_messages: dict[str, str] = field(default_factory=dict)
    """The owner's own words, under keys such as `es.welcome`."""
    open: str | None = None
    """The opening hours, such as `Mon-Fri 08:00-18:00`. None means always."""

    def __post_init__(self) -> None:
        Rule(self.fmr, self.threshold)
        for key in _SWITCHES:
            if getattr(self, key) not in (True, False):
                raise InvalidInputError(f"The setting {key} is True or False, not {getattr(self, key)!r}.")
        if not isinstance(self.calibration, Curve | None):
            raise InvalidInputError("A calibration is saved with `apply`.")
        for what, days in (("log", self.log_days), ("history", self.history_days)):
            if not isinstance(days, int | float) or not 1 <= days <= MAX_LOG_DAYS:
                raise InvalidInputError(f"The {what} is kept for 1 to {MAX_LOG_DAYS} days, not {days!r}.")

        if self.open is not None:
            OpeningHours.of(self.open)

    def in_words(self, name: str) -> str:
        """What it means that this setting has got its present value."""
        value = getattr(self, name)
        if name in _SWITCHES:
            return f"turned {SETTING_TITLES[name]} {'on' if value else 'off'}"
        if not value:
            return f"cleared {SETTING_TITLES[name]}"
        shown = f" to {value:g}" if isinstance(value, int | float) else f" to {value}" if name == "open" else ""
        return f"{'set' if shown else 'changed'} {SETTING_TITLES[name]}{shown}{' days' * name.endswith('_days')}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"calibration": self.calibration and self.calibration.as_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        saved = fields.get("calibration")
        return cls(**{**fields, "calibration": saved and Curve.from_json(saved)})


class SettingChanges(TypedDict, total=False):
    """The fields of `Settings`, as keywords."""

    fmr: float | None
    threshold: float | None
    calibration: Curve | None
    liveness: bool
    log: bool
    log_days: int
    history_days: int
    liveness_everywhere: bool
    learn: bool
    kiosk_messages: dict[str, str]
    open: str | None


def settings_of_an_earlier_format(fields: dict[str, Any], *, was_liveness_turned_off: bool) -> dict[str, Any]:
    """Before gallery format 5 and archive format 4, one switch was for all video, and it was off by default."""
    # Format 1 stored a switch as it was given, even as text.
    everywhere, log = (_is_on(fields.get(key)) for key in ("liveness", "log"))
    return fields | {
        "liveness": everywhere or not was_liveness_turned_off,
        "liveness_everywhere": everywhere,
        "log": log,
    }


def _is_on(switch: object) -> bool:
    return switch.strip().lower() not in ("", "0", "false", "no", "off") if isinstance(switch, str) else bool(switch)


@dataclass(frozen=True)
class StoredCamera:
    id: int
    name: str
    source: str = field(repr=False)
    """It may hold a password."""
    allowed: tuple[str, ...]
    """The groups that may pass. With none, everybody may."""
    trouble: str | None
    frame_rate: float | None
    """Like `trouble`, it is what the app that runs the camera last noted."""
    liveness: bool
    """Whether it asks for a live face, by its own choice or else by the gallery's."""
    is_grey: bool
    """Whether the last face that had to be live came in a picture without colour."""
    certificate: str | None = field(repr=False)
    """The camera's own, in PEM, if the owner has trusted it."""
    direction: Direction | None
    needs_address: bool
    """Whether a backup brought it without the secret parts of its address."""
    aspect: str | None
    """The shape of its picture, such as `16:9`, if the owner has set one."""
    ignored: tuple[Area, ...]
    is_skipping: bool
    """Whether the app that runs it cannot decode it fast enough."""
    addressed_at: int | None
    """The revision at which its address was last saved."""


Verdict = Literal["same", "different"]


@dataclass(frozen=True)
class Mark:
    """What somebody decided after looking at two photos."""

    verdict: Verdict
    by: str
    time: datetime
    reason: str | None = None


@dataclass(frozen=True)
class AccessPolicy:
    """What is asked of a face where a request comes from, whatever the request itself says."""

    camera: StoredCamera | None = None
    liveness: bool = False

    @property
    def name(self) -> str | None:
        return self.camera.name if self.camera else None

    @property
    def allowed(self) -> tuple[str, ...]:
        return self.camera.allowed if self.camera else ()

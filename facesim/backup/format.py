"""The records of an archive, and what each may hold. docs/reference/gallery.md describes the format."""

import io
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from PIL import Image
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    create_model,
    model_validator,
)

from facesim.access_policy import Area
from facesim.database.transaction import Action
from facesim.frontdesk.stored_cameras import clean_areas, clean_aspect
from facesim.frontdesk.visit import Direction
from facesim.gallery.erased import Cause
from facesim.gallery.mark import Verdict
from facesim.gallery.sample import PhotoOrigin
from facesim.opening_hours import OpeningHours
from facesim.person import DETAILS, clean_name, storable
from facesim.roles import Role
from facesim.video.addresses import BROWSER, Source

ARCHIVE_VERSION = 7
MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
PAGE = "person.html"


def _picture(kind: str, side: int) -> AfterValidator:
    def checked(picture: bytes) -> bytes:
        try:
            with Image.open(io.BytesIO(picture), formats=[kind]) as image:
                size = image.size
                # Only a PNG can be verified without decoding it. A picture of the wrong size is refused below.
                if kind == "PNG" or size != (side, side):
                    image.verify()
                else:
                    image.load()
        except Exception as error:  # Image decoders raise nearly every built-in error on damaged data.
            raise ValueError(f"it is not a whole {kind}") from error
        if size != (side, side):
            raise ValueError(f"it is not {side} x {side} pixels")
        return picture

    return AfterValidator(checked)


def _checked_time(time: datetime) -> datetime:
    # Near the calendar's own ends, a change of zone overflows.
    if not 1 < time.year < 9999:
        raise ValueError(f"the year {time.year} is out of range")
    return time


def _checked_hours(hours: str) -> str:
    OpeningHours.of(hours)
    return hours


def _checked_source(source: str) -> str:
    if source != BROWSER and Source.of(source).kind == "file":
        raise ValueError("it is no camera's address")
    return source


_Time = Annotated[AwareDatetime, AfterValidator(_checked_time)]
# Past this, JavaScript would round an id.
_Id = Annotated[int, Field(gt=0, lt=2**53)]
_Text = Annotated[str, Field(max_length=1000), AfterValidator(storable)]
_LongText = Annotated[str, AfterValidator(storable)]
_Name = Annotated[str, AfterValidator(clean_name)]
_Uid = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class Manifest(_Record):
    format: Literal["facesim"]
    version: int
    pack: _Text | None
    embedder: _Text | None
    dimension: Annotated[int, Field(gt=0, le=16_000)] | None
    settings: dict[str, Any] | None
    people: int
    last_person_id: Annotated[int, Field(ge=0, lt=2**53)] = 0
    """The history names erased people by their ids, which a restored gallery must not give out again."""
    made: _Time | None = None


class _NamedRecord(_Record):
    type: Literal["person"] = "person"
    id: _Id
    name: _Name


# A detail that the first format had is required, which pydantic writes as `...`. Later ones default to None.
# Any other detail came with a later format, so an archive may lack it.
_IN_EVERY_ARCHIVE = ("external_id", "note", "consent", "expiry")
_DETAIL_FIELDS: dict[str, Any] = {
    field: (Annotated[detail.type | None, AfterValidator(detail.clean)], ... if field in _IN_EVERY_ARCHIVE else None)
    for field, detail in DETAILS.items()
}
if TYPE_CHECKING:
    _DetailedRecord = _NamedRecord
else:
    _DetailedRecord = create_model("_DetailedRecord", __base__=_NamedRecord, **_DETAIL_FIELDS)


class PersonRecord(_DetailedRecord):
    photos: Annotated[int, Field(ge=0)]
    namesake: bool = False
    """Whether somebody else in their gallery has the same name."""
    joined: _Time | None = None
    withdrawn: date | None = None
    declined: date | None = None
    uid: _Uid | None = None


class SampleRecord(_Record):
    type: Literal["sample"] = "sample"
    id: _Id
    vector: bytes
    norm: Annotated[float, Field(gt=0)]
    crop: Annotated[bytes, _picture("PNG", 112)] | None
    quality: Annotated[float, Field(ge=0, le=1)] | None
    source: _Text | None
    content_hash: _Text | None
    added: _Time
    recipe: _Text | None = None
    surroundings: Annotated[bytes, _picture("JPEG", 176)] | None = None
    origin: PhotoOrigin = "enrolled"
    original_crop_hash: _Text | None = None


class VisitRecord(_Record):
    type: Literal["visit"] = "visit"
    person_id: _Id
    time: _Time
    score: float | None
    camera: _Text | None = None
    last_seen: _Time | None = None
    kept_until: _Time | None = None
    """When its own gallery would have deleted it."""
    key: Annotated[_Text, Field(min_length=1)] | None = None
    reason: _Text | None = None
    excused_from: date | None = None
    excused_to: date | None = None
    direction: Direction | None = None
    photo_ids: list[_Id] = []
    """The photos that were kept from it."""

    @model_validator(mode="after")
    def _check_the_excuse(self) -> "VisitRecord":
        if (self.excused_from or self.excused_to) and not (self.excused_from and self.excused_to and self.key):
            raise ValueError("an excused absence needs its first day, its last day and a key")
        return self


class ErasedPhotoRecord(_Record):
    type: Literal["erased_photo"] = "erased_photo"
    content_hash: _Text
    cause: Cause | None = None


class ErasedPersonRecord(_Record):
    type: Literal["erased_person"] = "erased_person"
    uid: _Uid
    cause: Cause


class PastHoursRecord(_Record):
    type: Literal["past_hours"] = "past_hours"
    until: _Time
    hours: Annotated[_Text, AfterValidator(_checked_hours)] | None


class LogPeriodRecord(_Record):
    type: Literal["log_period"] = "log_period"
    start: _Time
    end: _Time


class DismissalRecord(_Record):
    type: Literal["dismissal"] = "dismissal"
    kind: _Text
    person_id: _Id
    other_id: _Id | None
    sample_id: _Id | None


class LeaverRecord(_Record):
    type: Literal["leaver"] = "leaver"
    person_id: _Id
    earlier_expiry: date | None


class RefusalRecord(_Record):
    type: Literal["refusal"] = "refusal"
    person_id: _Id
    time: _Time
    camera: _Text | None
    outcome: Literal["expired", "not_allowed"]


class PastExpiryRecord(_Record):
    type: Literal["past_expiry"] = "past_expiry"
    person_id: _Id
    until: _Time
    expiry: date | None


class WatchRecord(_Record):
    type: Literal["watch"] = "watch"
    camera: _Text | None
    start: _Time
    end: _Time
    state: Literal["ended", "assumed", "removed"]


class CameraRecord(_Record):
    type: Literal["camera"] = "camera"
    name: _Name
    source: Annotated[str, AfterValidator(_checked_source)]
    needs_address: bool
    allowed: Annotated[list[str], AfterValidator(DETAILS["groups"].clean)]
    liveness: bool | None
    direction: Direction | None
    certificate: Annotated[str, Field(max_length=100_000), AfterValidator(storable)] | None
    added: _Time | None
    aspect: Annotated[str | None, AfterValidator(clean_aspect)]
    ignored: Annotated[tuple[Area, ...], AfterValidator(clean_areas)]


class KeyRecord(_Record):
    type: Literal["key"] = "key"
    name: _Name
    role: Role
    camera: _Text | None
    created: _Time
    digest: _Digest | None
    """The hash of the key's secret, which only an encrypted backup holds."""


class SignedOutRecord(_Record):
    type: Literal["signed_out"] = "signed_out"
    digest: _Digest
    until: _Time


class HistoryRecord(_Record):
    type: Literal["history"] = "history"
    time: _Time
    key: _Text
    action: Action
    person_id: _Id | None
    detail: _LongText | None
    what: _LongText | None


class MarkRecord(_Record):
    type: Literal["mark"] = "mark"
    photos: _Text
    verdict: Verdict
    by: _LongText
    time: _Time
    reason: _LongText | None
    person_id: _Id | None


PersonalRecord = DismissalRecord | LeaverRecord | RefusalRecord | PastExpiryRecord
LocationRecord = (
    LogPeriodRecord
    | PastHoursRecord
    | WatchRecord
    | CameraRecord
    | KeyRecord
    | SignedOutRecord
    | HistoryRecord
    | MarkRecord
)
"""The records that belong to the gallery as a whole, and so are imported only into an empty one."""
AnyRecord = (
    PersonRecord | SampleRecord | VisitRecord | ErasedPhotoRecord | ErasedPersonRecord | PersonalRecord | LocationRecord
)
RECORD: TypeAdapter[AnyRecord] = TypeAdapter(Annotated[AnyRecord, Field(discriminator="type")])

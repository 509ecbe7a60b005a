"""A gallery's settings, and the embedder that it belongs to."""

import dataclasses
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

from facesim.errors import InvalidInputError
from facesim.matching.thresholds import Curve, Rule
from facesim.opening_hours import OpeningHours

MAX_LOG_DAYS = 3650

_Kind = Literal["switch", "number", "days", "text", "object"]


@dataclass(frozen=True)
class _Description:
    """Describes a field of `Settings` to its validation and to the messages that mention it."""

    kind: _Kind
    title: str


def _described(kind: _Kind, title: str) -> dict[str, _Description]:
    """Return the metadata for a field of `Settings`."""
    # Pydantic, which validates the settings of an archive, would take keys such as `title` for its own options.
    return {"setting": _Description(kind, title)}


@dataclass(frozen=True)
class Binding:
    """The embedder that a gallery's vectors come from."""

    pack: str
    embedder: str
    dimension: int


@dataclass(frozen=True)
class Settings:
    """A gallery's saved settings. Read them from `gallery.settings`, and change them with `gallery.configure`."""

    fmr: float | None = field(default=None, metadata=_described("number", "the false match rate"))
    """The false match rate to decide at. None means the default, unless `threshold` is set."""
    threshold: float | None = field(default=None, metadata=_described("number", "the fixed threshold"))
    """A fixed cosine threshold, which is used instead of a rate."""
    calibration: Curve | None = field(default=None, metadata=_described("object", "the calibration"))
    """The curve that `gallery.apply` saved, if any."""
    liveness: bool = field(default=True, metadata=_described("switch", "the liveness check"))
    """Whether the kiosk, the named cameras, and whatever logs a visit or sends an event ask for a live face."""
    log: bool = field(default=False, metadata=_described("switch", "the log"))
    """Whether the check-in log is kept."""
    log_days: int = field(default=62, metadata=_described("days", "the log's retention"))
    """How many days the log keeps a visit. The default keeps all of last month until the end of this month."""
    history_days: int = field(default=365, metadata=_described("days", "the history's retention"))
    """How many days the history keeps an entry."""
    liveness_everywhere: bool = field(
        default=False, metadata=_described("switch", "the liveness check on the pages and in watch")
    )
    """Whether `watch` and the Identify page also start with the liveness check on."""
    learn: bool = field(default=False, metadata=_described("switch", "learning"))
    """Whether a clearly recognised face from a visit may be added to the person's photos."""
    kiosk_messages: dict[str, str] = field(default_factory=dict, metadata=_described("object", "the kiosk's words"))
    """Your own texts for the kiosk, under keys such as `es.welcome`."""
    open: str | None = field(default=None, metadata=_described("text", "the opening hours"))
    """The opening hours, such as `Mon-Fri 08:00-18:00`. None means always."""

    def __post_init__(self) -> None:
        Rule(self.fmr, self.threshold)  # Raises if they are invalid.
        for key in _SWITCHES:
            if getattr(self, key) not in (True, False):
                raise InvalidInputError(f"The setting {key} is True or False, not {getattr(self, key)!r}.")
        if not isinstance(self.calibration, Curve | None):
            raise InvalidInputError("A calibration is saved with `apply`.")
        for what, days in (("log", self.log_days), ("history", self.history_days)):
            if not isinstance(days, int | float) or not 1 <= days <= MAX_LOG_DAYS:
                raise InvalidInputError(f"The {what} is kept for 1 to {MAX_LOG_DAYS} days, not {days!r}.")

        if self.open is not None:
            OpeningHours.of(self.open)  # Raises if they are invalid.

    def in_words(self, name: str) -> str:
        """Describe the change of a setting to its current value, such as "turned the log on"."""
        value = getattr(self, name)
        kind = _DESCRIPTIONS[name].kind
        title = _DESCRIPTIONS[name].title
        if kind == "switch":
            return f"turned {title} {'on' if value else 'off'}"
        if not value:
            return f"cleared {title}"
        if kind == "text":
            return f"set {title} to {value}"
        if kind == "days":
            return f"set {title} to {value:g} days"
        if isinstance(value, int | float):
            return f"set {title} to {value:g}"
        return f"changed {title}"

    def as_json(self) -> dict[str, Any]:
        calibration = self.calibration.as_json() if self.calibration else None
        return asdict(self) | {"calibration": calibration}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        calibration = fields.get("calibration")
        if calibration:
            calibration = Curve.from_json(calibration)
        # The caller may change what it gets, and `fields` may be shared with other readers.
        kiosk_messages = dict(fields.get("kiosk_messages", {}))
        return cls(**{**fields, "calibration": calibration, "kiosk_messages": kiosk_messages})


_DESCRIPTIONS: dict[str, _Description] = {
    setting.name: setting.metadata["setting"] for setting in dataclasses.fields(Settings)
}
_SWITCHES = tuple(name for name, description in _DESCRIPTIONS.items() if description.kind == "switch")
NUMERIC_SETTINGS = tuple(name for name, description in _DESCRIPTIONS.items() if description.kind in ("number", "days"))
SETTING_TITLES = {name: description.title for name, description in _DESCRIPTIONS.items()}


class SettingChanges(TypedDict, total=False):
    """The fields of `Settings`, as keywords. Type checkers need them spelled out, and a test keeps the two equal."""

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
    """Convert settings from before gallery format 5 and archive format 4.

    Those formats had one liveness switch for all video, which was off by default.
    """
    # Format 1 stored a switch as it was given, even as text.
    everywhere = _is_on(fields.get("liveness"))
    log = _is_on(fields.get("log"))
    return fields | {
        "liveness": everywhere or not was_liveness_turned_off,
        "liveness_everywhere": everywhere,
        "log": log,
    }


def _is_on(switch: object) -> bool:
    if isinstance(switch, str):
        return switch.strip().lower() not in ("", "0", "false", "no", "off")
    return bool(switch)

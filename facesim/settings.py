"""A gallery's settings, and the embedder that it belongs to."""

from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from facesim.errors import InvalidInputError
from facesim.matching.thresholds import Curve, Rule
from facesim.opening_hours import OpeningHours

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


@dataclass(frozen=True)
class Binding:
    """The embedder that a gallery's vectors come from."""

    pack: str
    embedder: str
    dimension: int


@dataclass(frozen=True)
class Settings:
    """A gallery's saved settings. Read them from `gallery.settings`, and change them with `gallery.configure`."""

    fmr: float | None = None
    threshold: float | None = None
    calibration: Curve | None = None
    liveness: bool = True
    """Whether the kiosk, the named cameras, and whatever logs a visit or sends an event ask for a live face."""
    log: bool = False
    log_days: int = 62
    """The default keeps all of last month until the last day of this month."""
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
        if name in _SWITCHES:
            return f"turned {SETTING_TITLES[name]} {'on' if value else 'off'}"
        if not value:
            return f"cleared {SETTING_TITLES[name]}"
        shown = f" to {value:g}" if isinstance(value, int | float) else f" to {value}" if name == "open" else ""
        return f"{'set' if shown else 'changed'} {SETTING_TITLES[name]}{shown}{' days' * name.endswith('_days')}"

    def as_json(self) -> dict[str, Any]:
        calibration = self.calibration.as_json() if self.calibration else None
        return asdict(self) | {"calibration": calibration}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        calibration = fields.get("calibration")
        if calibration:
            calibration = Curve.from_json(calibration)
        return cls(**{**fields, "calibration": calibration})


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

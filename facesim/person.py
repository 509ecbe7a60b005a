"""A person, and the details that can be stored about them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal, TypedDict, get_type_hints

from facesim.errors import InvalidInputError
from facesim.records import Record

_MAX_LINE_LENGTH, MAX_PARAGRAPH_LENGTH, _MAX_GROUPS_LENGTH = 200, 2000, 500
_NOT_A_LETTER = re.compile(r"[\W_\u02bb\u02bc]+")
# Unicode does not split these into a plain letter and an accent, but people type them as plain letters.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "\u0131": "i"}
)
_PLACEHOLDER = re.compile(r"[-\u2013\u2014?]*|#?n[/.]?a\.?|none|null|nan|nat|tb[ad]|#[a-z0-9/]+[!?]", re.IGNORECASE)


@dataclass(frozen=True)
class Detail:
    """Describes an optional field of `Person` to the database, the archive, the API, the commands and the pages."""

    kind: Literal["line", "paragraph", "day", "groups"]
    title: str
    description: str
    unique: bool = False
    indexed: bool = False
    since_format: int = 1
    """Archives of an earlier format lack the field."""

    @property
    def type(self) -> Any:
        return {"day": date, "groups": list[str]}.get(self.kind, str)

    def clean(self, value: Any) -> str | date | tuple[str, ...] | None:
        """Check the value, and return it in the form that is stored."""
        if self.kind == "day":
            return _clean_day(value)
        if self.kind == "groups":
            return _clean_groups(value)
        if self.kind == "paragraph":
            return _clean_text(value, self.title.lower(), MAX_PARAGRAPH_LENGTH, allowed="\r\n\t")
        return _clean_text(value, self.title.lower(), _MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Person(Record):
    """Programs may give the fields by position, so a new one goes last."""

    id: int
    name: str
    external_id: Annotated[str | None, Detail("line", "External id", "A badge number or the like.", unique=True)] = None
    note: Annotated[str | None, Detail("paragraph", "Note", "A note on the person.")] = None
    consent: Annotated[date | None, Detail("day", "Agreed on", "The day on which they agreed to be enrolled.")] = None
    expiry: Annotated[
        date | None, Detail("day", "Last day to be matched", "The last day on which they are matched.", indexed=True)
    ] = None
    photos: int = 0
    groups: Annotated[
        tuple[str, ...], Detail("groups", "Groups", "The groups that they belong to.", indexed=True, since_format=2)
    ] = ()
    withdrawn: date | None = None
    """The day on which they withdrew their consent, until they give it again."""
    declined: date | None = None
    """The day on which a roster said that they do not agree. Their photos are kept, but not matched."""

    JSON_KEYS: ClassVar[tuple[str, ...]] = (
        "id",
        "name",
        "external_id",
        "note",
        "consent",
        "expiry",
        "photos",
        "groups",
        "expired",
        "withdrawn",
        "declined",
    )

    @property
    def refuses(self) -> date | None:
        """The day since which they do not agree to be enrolled, if they do not."""
        return self.withdrawn or self.declined

    @property
    def is_matchable(self) -> bool:
        """Whether they have a face that may be compared."""
        return self.photos > 0 and self.declined is None

    @property
    def label(self) -> str:
        """The name, with the external id that tells namesakes apart."""
        return f"{self.name} ({self.external_id})" if self.external_id else self.name

    @property
    def expired(self) -> bool:
        return has_expired(self.expiry)


@dataclass(frozen=True)
class ExternalId:
    """Stands in place of a name, to mean the person with this external id."""

    value: str


Who = str | int | ExternalId
"""A person's name, their id in the gallery, or their external id."""

DETAILS: dict[str, Detail] = {
    field: hint.__metadata__[0]
    for field, hint in get_type_hints(Person, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}
TITLES = {"name": "Name"} | {field: detail.title for field, detail in DETAILS.items()}


class Details(TypedDict, total=False):
    """The optional fields of `Person`, as keywords."""

    external_id: str | None
    note: str | None
    consent: date | None
    expiry: date | None
    groups: Iterable[str] | str | None


class Changes(Details, total=False):
    name: str


def has_expired(last_day: date | None, on: date | None = None) -> bool:
    return last_day is not None and bool(expired_among(last_day, on))


def expired_among(last_days: Any, on: date | None = None) -> Any:
    """The one test of a last day, which is itself still valid. It also takes a SQL column, or an array of ordinals."""
    day = on or date.today()
    return last_days < (day.toordinal() if hasattr(last_days, "dtype") else day)


def cleaned(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Check a name and details, and return them in the form that is stored."""
    if unknown := sorted(set(changes) - {"name", *DETAILS}):
        raise InvalidInputError(f"A person has no field {unknown[0]!r}; the fields are name, {', '.join(DETAILS)}.")
    return {
        field: clean_name(_single_spaced(value)) if field == "name" else DETAILS[field].clean(value)
        for field, value in changes.items()
    }


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spacing or Unicode form."""
    return " ".join(folded(name).split())


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", storable(name)).casefold()).strip()


def sort_key(name: str) -> str:
    """It puts names in order word by word, whatever their case and accents. A leading sign puts one first."""
    return ("" if name[:1].isalnum() else " ") + " ".join(filter(None, map(bare_letters, name.split())))


def search_key(name: str, external_id: str | None) -> str:
    """The text that the list of people is sorted by, and that a search looks through."""
    # A tab sorts before a space, so a name stands before the longer ones that begin with it.
    return f"{sort_key(name)}\t{bare_letters(external_id or '')}"


def bare_letters(text: str) -> str:
    """Only the letters and digits, in lower case and without accents."""
    simple = text.lower() if text.isascii() else unicodedata.normalize("NFKD", folded(text)).translate(_PLAIN_LETTERS)
    return _NOT_A_LETTER.sub("", simple)


def is_placeholder(text: str) -> bool:
    """Whether the text is what people and spreadsheets write where there is no value."""
    return bool(_PLACEHOLDER.fullmatch(text.strip()))


def shown(value: object) -> str:
    """A field's value for a reader."""
    return ", ".join(value) if isinstance(value, tuple | list) else "" if value is None else str(value)


def _single_spaced(name: Any) -> Any:
    return re.sub(r"[ \xa0]{2,}", " ", name) if isinstance(name, str) else name


def storable(text: str) -> str:
    """Replace the characters that a file name or an argument may hold, but a database cannot."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def clean_name(name: str) -> str:
    cleaned = _clean_text(name, "name", _MAX_LINE_LENGTH)
    if cleaned is None or all(unicodedata.category(letter) in ("Cf", "Zs") for letter in cleaned):
        raise InvalidInputError("The name is empty.")
    return cleaned


def clean_reason(reason: str | None) -> str | None:
    return _clean_text(reason, "reason", _MAX_LINE_LENGTH)


def _clean_text(text: str | None, what: str, limit: int, allowed: str = "") -> str | None:
    if not isinstance(text, str | None):
        raise InvalidInputError(f"The {what} must be text, not {type(text).__name__}.")
    text = unicodedata.normalize("NFC", text or "").strip()
    if len(text) > limit:
        raise InvalidInputError(f"The {what} is longer than {limit} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in allowed for letter in text):
        raise InvalidInputError(f"The {what} {text!r} holds a line break or another character that is not text.")
    return text or None


def _clean_groups(value: object) -> tuple[str, ...]:
    """Groups come as a list, or as text that separates them with commas or semicolons."""
    items: Any = [] if value is None else value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InvalidInputError("Each group must be text.")
    names = (_clean_text(name, "group", _MAX_LINE_LENGTH) for item in items for name in re.split(r"[,;|\n]", item))
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        spellings.setdefault(name_key(name), _single_spaced(name))
    if sum(len(name) + 1 for name in spellings.values()) > _MAX_GROUPS_LENGTH:
        raise InvalidInputError(f"A person's groups are together longer than {_MAX_GROUPS_LENGTH} characters.")
    return tuple(spellings[key] for key in sorted(spellings))


def _clean_day(value: object) -> date | None:
    if value is None:
        return None
    if not isinstance(value, date):
        raise InvalidInputError(f"A person's consent, expiry or other day must be a date, not {value!r}.")
    return date(value.year, value.month, value.day)


@dataclass(frozen=True)
class Candidate(Record):
    name: str
    id: int
    external_id: str | None
    score: float
    """The cosine between the face and this person's template."""


@dataclass(frozen=True)
class Identity(Record):
    """Who somebody is, whether or not they may pass."""

    name: str
    id: int
    external_id: str | None


def uid_of(person_id: int, joined: datetime) -> str:
    """It is derived and not random, so that it can be worked out for an archive from before format 7 too."""
    return hashlib.sha256(f"{person_id} {joined.astimezone(UTC).isoformat()}".encode()).hexdigest()[:32]

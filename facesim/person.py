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

MAX_PARAGRAPH_LENGTH = 2000
_MAX_LINE_LENGTH = 200
_MAX_GROUPS_LENGTH = 500

_NOT_A_LETTER = re.compile(r"[\W_\u02bb\u02bc]+")
# Unicode does not split these into a plain letter and an accent, but people type them as plain letters.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "\u0131": "i"}
)
_PLACEHOLDER = re.compile(r"[-\u2013\u2014?]*|#?n[/.]?a\.?|none|null|nan|nat|tb[ad]|#[a-z0-9/]+[!?]", re.IGNORECASE)


@dataclass(frozen=True)
class Detail:
    """The description of an optional field of `Person`, for the database, archives, API, commands and pages."""

    kind: Literal["line", "paragraph", "day", "groups"]
    title: str
    description: str
    unique: bool = False
    indexed: bool = False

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
    """A person in the gallery.

    Programs may give the fields by position, so a new field goes last.

    Attributes:
        id: Their id in the gallery. It is never given to anybody else.
        name: Their name, which namesakes may share.
        external_id: A badge number or the like, which is unique in the gallery.
        note: A note on the person.
        consent: The day on which they agreed to be enrolled.
        expiry: The last day on which they are matched.
        photos: How many photos of them are stored.
        groups: The groups that they belong to.
        withdrawn: The day on which they withdrew their consent.
        declined: The day on which a roster said that they do not agree.
    """

    id: int
    name: str
    external_id: Annotated[str | None, Detail("line", "External id", "A badge number or the like.", unique=True)] = None
    note: Annotated[str | None, Detail("paragraph", "Note", "A note on the person.")] = None
    consent: Annotated[date | None, Detail("day", "Agreed on", "The day on which they agreed to be enrolled.")] = None
    expiry: Annotated[
        date | None, Detail("day", "Last day to be matched", "The last day on which they are matched.", indexed=True)
    ] = None
    photos: int = 0
    groups: Annotated[tuple[str, ...], Detail("groups", "Groups", "The groups that they belong to.", indexed=True)] = ()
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
        """The day on which they withdrew or declined their consent, or None if they have not."""
        return self.withdrawn or self.declined

    @property
    def is_matchable(self) -> bool:
        """Whether they have a face that may be compared."""
        return self.photos > 0 and self.declined is None

    @property
    def label(self) -> str:
        """The name, with the external id that tells namesakes apart."""
        return _label(self.name, self.external_id)

    @property
    def expired(self) -> bool:
        """Whether their expiry date has passed."""
        return has_expired(self.expiry)


@dataclass(frozen=True)
class Candidate(Record):
    """One of the enrolled people who are closest to a face.

    Attributes:
        name: The person's name.
        id: Their id in the gallery.
        external_id: Their external id, if they have one.
        score: The cosine between the face and their template.
    """

    name: str
    id: int
    external_id: str | None
    score: float
    """The cosine between the face and this person's template."""


@dataclass(frozen=True)
class Identity(Record):
    """The name and ids of a recognised person, whether or not they may pass."""

    name: str
    """The person's name."""
    id: int
    """Their id in the gallery."""
    external_id: str | None
    """Their external id, if they have one."""

    @property
    def label(self) -> str:
        """The name, with the external id that tells namesakes apart."""
        return _label(self.name, self.external_id)


def _label(name: str, external_id: str | None) -> str:
    # A bare number beside a name would look like a score.
    return f"{name} (ID {external_id})" if external_id else name


@dataclass(frozen=True)
class ExternalId:
    """A reference to a person by their external id, which is accepted in place of a name.

    Args:
        value: The external id, such as a badge number.

    Example:
        >>> person = recognizer.gallery.person(ExternalId("1001"))
    """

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


def uid_of(person_id: int, joined: datetime) -> str:
    """Return the uid that identifies a person across renames and backups.

    The uid is derived and not random, so that it can also be computed for an archive from before format 7.
    """
    return hashlib.sha256(f"{person_id} {joined.astimezone(UTC).isoformat()}".encode()).hexdigest()[:32]


def has_expired(last_day: date | None, on: date | None = None) -> bool:
    return last_day is not None and bool(expired_among(last_day, on))


def expired_among(last_days: Any, on: date | None = None) -> Any:
    """Test whether a last day has passed. The last day itself is still valid.

    This is the only place that defines the rule, so it takes a date, a SQL column, or an array of ordinals.
    """
    day = on or date.today()
    if hasattr(last_days, "dtype"):
        return last_days < day.toordinal()
    return last_days < day


def cleaned(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Check a name and details, and return them in the form that is stored."""
    unknown = sorted(set(changes) - {"name", *DETAILS})
    if unknown:
        raise InvalidInputError(f"A person has no field {unknown[0]!r}; the fields are name, {', '.join(DETAILS)}.")
    values: dict[str, Any] = {}
    for field, value in changes.items():
        if field == "name":
            values[field] = clean_name(_single_spaced(value))
        else:
            values[field] = DETAILS[field].clean(value)
    return values


def clean_name(name: str) -> str:
    text = _clean_text(name, "name", _MAX_LINE_LENGTH)
    # Format characters (Cf) and spaces (Zs) are invisible.
    if text is None or all(unicodedata.category(letter) in ("Cf", "Zs") for letter in text):
        raise InvalidInputError("The name is empty.")
    return text


def clean_reason(reason: str | None) -> str | None:
    return _clean_text(reason, "reason", _MAX_LINE_LENGTH)


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spacing or Unicode form."""
    return " ".join(folded(name).split())


def folded(name: str) -> str:
    """Return the name case-folded, and in one Unicode form."""
    normalized = unicodedata.normalize("NFKC", storable(name))
    return unicodedata.normalize("NFKC", normalized.casefold()).strip()


def sort_key(name: str) -> str:
    """Return a key that sorts names word by word, ignoring case and accents.

    A name that begins with a symbol sorts first.
    """
    prefix = "" if name[:1].isalnum() else " "
    words = map(bare_letters, name.split())
    return prefix + " ".join([word for word in words if word])


def search_key(name: str, external_id: str | None) -> str:
    """Return the text that the list of people is sorted by, and that a search looks through."""
    # A tab sorts before a space, so a name stands before the longer ones that begin with it.
    return f"{sort_key(name)}\t{bare_letters(external_id or '')}"


def bare_letters(text: str) -> str:
    """Return only the letters and digits, in lower case and without accents."""
    if text.isascii():
        return _NOT_A_LETTER.sub("", text.lower())
    decomposed = unicodedata.normalize("NFKD", folded(text))
    return _NOT_A_LETTER.sub("", decomposed.translate(_PLAIN_LETTERS))


def is_placeholder(text: str) -> bool:
    """Return whether the text is what people and spreadsheets write for a missing value, such as `n/a`."""
    return bool(_PLACEHOLDER.fullmatch(text.strip()))


def shown(value: object) -> str:
    """Format a field's value for display."""
    if isinstance(value, tuple | list):
        return ", ".join(value)
    return "" if value is None else str(value)


def storable(text: str) -> str:
    """Replace the characters that a file name or an argument may hold, but a database cannot."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def _single_spaced(name: Any) -> Any:
    return re.sub(r"[ \xa0]{2,}", " ", name) if isinstance(name, str) else name


def _clean_text(text: str | None, what: str, limit: int, allowed: str = "") -> str | None:
    if not isinstance(text, str | None):
        raise InvalidInputError(f"The {what} must be text, not {type(text).__name__}.")
    text = unicodedata.normalize("NFC", text or "").strip()
    if len(text) > limit:
        raise InvalidInputError(f"The {what} is longer than {limit} characters.")
    # Cc are control characters, and Cs are surrogates.
    if any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in allowed for letter in text):
        raise InvalidInputError(f"The {what} {text!r} holds a line break or another character that is not text.")
    return text or None


def _clean_groups(value: object) -> tuple[str, ...]:
    """Return the distinct groups, sorted. They come as a list, or as text with commas or semicolons between them."""
    if value is None:
        return ()
    items: Any = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InvalidInputError("Each group must be text.")
    spellings: dict[str, str] = {}
    for item in items:
        for part in re.split(r"[,;|\n]", item):
            name = _clean_text(part, "group", _MAX_LINE_LENGTH)
            if name:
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

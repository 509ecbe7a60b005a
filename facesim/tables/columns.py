"""Finding a table's header, and what each of its columns is for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from facesim.errors import InvalidInputError
from facesim.person import is_placeholder
from facesim.tables.reading import ROWS_ABOVE_THE_DATA, Table, looks_like_a_photo

_PHOTO = "(image|img|photo|foto|picture|pic|face|file|filename|path)"
_HOLDER = "(external|badge|emp|employee|student|staff|person|personnel|user|member|membership|card)"
_NUMBER = "(no|nr|num|number)"
_CLAIMANT = (
    "(candidate|applicant|examinee|participant|testtaker|customer|patient|seat|roll|reg(istration)?|matric(ulation)?"
    f"|enroll?ment|index|exam|passport|account)(name|id|code|{_NUMBER})?|e?mail(address)?"
)
_LAST_NAME_FIRST = "(last|family|sur)(name)?(first|given|fore)(name)?|(nach)?namevorname"
_SAYS_ACTIVE = "(is|account)?(active|enabled)(user)?|aktiv|actif"
_SAYS_LEFT = "(is|account)?(inactive|disabled|suspended|terminated|deleted|archived|blocked)|gesperrt"
# The words that may stand beside "consent" without changing what it is for, or what a yes means.
_OF_CONSENT = (
    "(biometrics?|photos?|image|face|facial|recognition|id|data|gdpr|bipa|enroll?(ment)?|has|is|to|for|of|on|date|"
    "given|signed|received|obtained|form|status|flag|yn|yesno|yesorno|jn|janein|truefalse)"
)
_MAY_BE_ABOUT_CONSENT = (
    "consent|agree[ds]|opt(ed)?(in|out)|einwillig|einverst|zustimm|toestemming|(photo|face).*permission"
)
_HEADINGS = {
    "a": f"{_PHOTO}*(a|1){_PHOTO}*|{_PHOTO}+x|(first|left){_PHOTO}+",
    "b": f"{_PHOTO}*(b|2){_PHOTO}*|{_PHOTO}+y|(second|right){_PHOTO}+",
    "label": "labels?|decision|(is)?same(person)?|(ground)?truth|expected|genuine|(is)?match(es)?",
    "name": f"(full|person|employee|student|member|display)?name|person|identity|subject|nom|nombre|{_LAST_NAME_FIRST}",
    "first_name": "(first|given|fore|christian)names?|vorname|pr[eé]nom|voornaam",
    "middle_name": "middle(names?|initial)",
    "last_name": "(last|family|sur)name|nachname|familienname|nomdefamille|apellidos?|achternaam",
    "external_id": f"{_HOLDER}(id|(id)?{_NUMBER})|badge|id{_NUMBER}?|sourcedid|(personal|mitglieds|ausweis)(nr|nummer)"
    "|matricule",
    "note": "notes?|comments?|remarks?|notiz|bemerkung",
    "consent": f"{_OF_CONSENT}*(consent(ed|s)?|agreed|agrees|optin|einwilligung|consentement|consentimiento)"
    f"{_OF_CONSENT}*",
    "expiry": "expir(y|es|ation)(date|on)?|valid(until|till|to|thru|through)|enddate|lastday(tobematched)?|gültigbis",
    "groups": "groups?|teams?|class|gruppen?|groupes?|grupos?",
    "status": f"({_HOLDER}|employment|enroll?ment|account|worker|hr|current)?status|statut|{_SAYS_ACTIVE}|{_SAYS_LEFT}",
    "leaving": "(term(ination|inated)?|exit|leav(ing|e)|left|separation|withdrawa?l?|departure)(date|on)|lastworkingday"
    "|date(of)?(termination|exit|leaving|left|withdrawal)|account(expirationdate|expires)|austritt(sdatum)?",
    "photo": f"{_PHOTO}+(name)?",
}
_FLAGS = {role: f"--{role.removeprefix('external_')}-column" for role in _HEADINGS}
_FLAGS |= dict.fromkeys(("first_name", "middle_name", "last_name"), "--name-column")
_PERHAPS_NO_NAME = ("person", "identity", "subject")
_WHOLE_OR_PART = ("name", "nom", "nombre")
_ROWS_TO_SAMPLE = 200
_WRITTEN_BOX = re.compile(r"\[(-?\d+,? ){3}-?\d+\]")
_FACE_ROLES = ("box", "cluster", "quality", "recognised_as")


@dataclass(frozen=True)
class Columns:
    """The rows under a table's header."""

    label: str
    headings: list[str]
    """A column that has no heading has empty text here."""
    rows: list[tuple[str, ...]]
    numbers: list[int]
    widths: list[int]
    named: Mapping[str, str]
    """The headings that the user gave for some roles. An empty one says that no column has that role."""

    @classmethod
    def of(cls, table: Table, named: Mapping[str, str | None], *, of_people: bool = False) -> "Columns":
        given = {role: heading for role, heading in named.items() if heading is not None}
        given_headings = {_plain(heading) for heading in given.values() if heading}
        header, start = _find_header(table, given_headings, of_people)
        rows = table.rows[start:]
        if not rows:
            raise InvalidInputError(f"{table.label} has no rows under its header.")
        width = max(len(header), max(map(len, rows)))
        headings = [cell.strip() for cell in header] + [""] * (width - len(header))
        return cls(table.label, headings, rows, table.numbers[start:], table.widths[start:], given)

    @property
    def has_header(self) -> bool:
        return any(self.headings)

    def cells(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows]

    def heading_of(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def reference_to(self, column: int) -> str:
        """Return the heading or number by which `called` finds this column."""
        heading = self.headings[column]
        return heading if heading and self.headings.count(heading) == 1 else str(column + 1)

    def called(self, heading: str) -> int:
        """Find a column by its heading, or by its number counted from 1."""
        wanted = _plain(heading)
        fitting = [column for column, text in enumerate(self.headings) if text and text == heading.strip()]
        if not fitting and wanted:
            fitting = [column for column, text in enumerate(self.headings) if _plain(text) == wanted]
        if not fitting and heading.isdecimal() and 1 <= int(heading) <= len(self.headings):
            return int(heading) - 1
        if len(fitting) != 1:
            raise self.confusion(f"has {'more than one' if fitting else 'no'} column {heading!r}")
        return fitting[0]

    def find(self, role: str, taken: tuple[int | None, ...] = ()) -> int | None:
        """Return the column that the user named for this role, or else the one with a usual heading."""
        plain = [_plain(heading) for heading in self.headings]
        fitting = self.find_all(role, taken)
        if role in self.named:
            return next(iter(fitting), None)
        if role == "label" and "score" in plain:
            # Beside a score, `match` is an earlier run's verdict and not the truth.
            fitting = [column for column in fitting if plain[column] != "match"]
        # A heading that is the role's own name is preferred, and a bare `id` is the last choice.
        fitting = [column for column in fitting if plain[column] == _plain(role)] or fitting
        if len(fitting) > 1:
            fitting = [column for column in fitting if plain[column] != "id"] or fitting
        if len(fitting) > 1:
            raise self.confusion(f"has several columns that could be `{role}`", role)
        return next(iter(fitting), None)

    def find_all(self, role: str, taken: tuple[int | None, ...] = ()) -> list[int]:
        if role in self.named:
            return [self.called(self.named[role])] if self.named[role] else []
        return [
            column
            for column, heading in enumerate(self.headings)
            if column not in taken and re.fullmatch(_HEADINGS[role], _plain(heading))
        ]

    def perhaps_about_consent(self, taken: tuple[int | None, ...]) -> list[int]:
        """Return the columns whose headings may or may not record consent to enrollment.

        For example, `Marketing consent` may be about something else, and under `Opted out` a yes means no.
        """
        if "consent" in self.named:
            return []
        others = (column for column in range(len(self.headings)) if column not in taken)
        return [column for column in others if re.search(_MAY_BE_ABOUT_CONSENT, _plain(self.headings[column]))]

    def names_one_person(self, taken: tuple[int | None, ...]) -> bool:
        """Say whether another column tells whose row it is. A bare `id` is as likely to number the rows."""
        roles = "|".join(_HEADINGS[role] for role in ("name", "last_name", "external_id"))
        others = (_plain(heading) for column, heading in enumerate(self.headings) if column not in taken)
        pattern = f"{roles}|{_HOLDER}|{_CLAIMANT}"
        return any(heading not in ("id", "index") and re.fullmatch(pattern, heading) for heading in others)

    def is_a_bare_id(self, column: int) -> bool:
        """Say whether the column is only called `id`, and the user did not name a column of external ids."""
        return "external_id" not in self.named and self.headings[column].casefold() == "id"

    def is_true_for_leavers(self, column: int) -> bool:
        """Say whether a yes in this column marks a leaver, as under the heading `Disabled`."""
        return bool(re.fullmatch(_SAYS_LEFT, _plain(self.headings[column])))

    def holding_photos(self) -> list[int]:
        """Return the columns in which at least half of the sampled, filled cells look like paths of photos."""

        def holds_photos(column: int) -> bool:
            cells = [row[column] for row in self.rows[:_ROWS_TO_SAMPLE] if column < len(row) and row[column].strip()]
            return 2 * sum(map(looks_like_a_photo, cells)) >= max(len(cells), 1)

        return [column for column in range(len(self.headings)) if holds_photos(column)]

    def confusion(self, cause: str, *roles: str) -> InvalidInputError:
        """Build an error that shows the table's header, and the options that choose the columns for `roles`."""
        shown = self.headings if self.has_header else self.rows[0]
        where = "Its header is" if self.has_header else f"Row {self.numbers[0]} is"
        flags = f"Choose with {' and '.join(_FLAGS[role] for role in roles)}." if roles else ""
        listed = ", ".join(repr(cell[:60]) for cell in shown[:12])
        return InvalidInputError(f"{self.label} {cause}. {where} {listed}.", flags=flags)


def photo_column(columns: Columns) -> int:
    photos = columns.holding_photos()
    if len(photos) == 1 and "photo" not in columns.named:
        return photos[0]
    column = columns.find("photo")
    if column is None:
        raise columns.confusion("does not show which column holds the photos", "photo")
    return column


def face_columns(columns: Columns) -> dict[str, int]:
    """Return the columns that `facesim cluster` writes about each face, or nothing for any other table.

    A damaged table of faces must not pass for a table of people, because each photo's main face would be enrolled.
    """
    headings = [_plain(heading) for heading in columns.headings]
    roles = [role for role in _FACE_ROLES if _plain(role) in headings]
    has_boxes = any(_WRITTEN_BOX.fullmatch(cell.strip()) for row in columns.rows[:_ROWS_TO_SAMPLE] for cell in row)
    # A list of staff may have columns such as `Cluster` and `Box` too, so the headings alone do not decide.
    clusters = columns.cells(headings.index("cluster")) if "cluster" in roles else []
    has_numbered_clusters = len(roles) > 1 and any(cell.strip().isdecimal() for cell in clusters)
    if not (has_boxes or has_numbered_clusters):
        return {}
    for role in ("box", "cluster"):
        if role not in roles:
            raise columns.confusion(f"lists faces, but has lost the column `{role}` that `facesim cluster` wrote")
    return {role: columns.called(role) for role in roles}


def name_columns(columns: Columns, taken: tuple[int | None, ...]) -> list[int]:
    """Return the column of whole names, or else the columns of the first, middle and last name, in that order."""
    whole = columns.find("name", taken)
    heading = "" if whole is None else _plain(columns.headings[whole])
    if whole is not None and ("name" in columns.named or heading not in (*_WHOLE_OR_PART, *_PERHAPS_NO_NAME)):
        return [whole]
    first, middle, last = (columns.find(f"{part}_name", taken) for part in ("first", "middle", "last"))
    if heading in _PERHAPS_NO_NAME and first is not None and last is not None:
        whole = None
    elif whole is not None and heading in _PERHAPS_NO_NAME:
        return [whole]
    # Beside one part of a name, a column called `Name` is the other part.
    if whole is not None and (first is None) == (last is None):
        return [whole]
    if first is None:
        first = whole
    if last is None:
        last = whole
    if first is None or last is None:
        return []
    return [first, last] if middle is None else [first, middle, last]


def names_in(columns: Columns, parts: list[int]) -> list[str]:
    """Return each row's whole name, from the columns that `name_columns` found."""

    def joined(*cells: str) -> str:
        words = [cell.strip() for cell in cells]
        for column, part in zip(parts, words, strict=True):
            # A column called `Name` may hold the whole name after all.
            padded = f" {part.replace(',', '')} "
            holds_the_rest = all(f" {other} " in padded for other in words if other not in (part, ""))
            if _plain(columns.headings[column]) in _WHOLE_OR_PART and " " in part and holds_the_rest:
                return part
        return " ".join(word for word in words if word)

    cells = [columns.cells(column) for column in parts]
    if len(parts) != 1:
        return list(map(joined, *cells))
    if re.fullmatch(_LAST_NAME_FIRST, _plain(columns.headings[parts[0]])):
        return [_first_name_first(cell) for cell in cells[0]]
    return cells[0]


def _first_name_first(name: str) -> str:
    """Turn `Lovelace, Ada` into `Ada Lovelace`."""
    return " ".join(part.strip() for part in reversed(name.split(",", 1)))


def external_id_in(cell: str) -> str | None:
    """Return a cell's external id. Spreadsheets write 1001 as 1001.0, and people write N/A where there is none."""
    return None if is_placeholder(cell) else re.sub(r"^(\d+)[.,]0$", r"\1", cell.strip())


def _plain(heading: str) -> str:
    """Reduce a heading to its lower-case letters and digits. A final `#`, as in `Badge #`, becomes `no`."""
    spelled_out = re.sub(r"(?<=\w) ?#\s*$", "no", heading.casefold())
    return re.sub(r"[\W_]", "", spelled_out)


def _find_header(table: Table, given: set[str], of_people: bool) -> tuple[tuple[str, ...], int]:
    """Return the header, which is empty if there is none, and the index of the first row of data.

    Any rows above both are taken for a title.
    """
    top = table.rows[:ROWS_ABOVE_THE_DATA]
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    data_start = _first_row_with_a_photo(top)
    # In a table of people, a cell such as `A` is a shift or a class, and not a heading.
    excluded_roles = ("a", "b", "label") if of_people else ()
    usual = re.compile("|".join(pattern for role, pattern in _HEADINGS.items() if role not in excluded_roles))

    def count_headings(row: tuple[str, ...]) -> int:
        cells = {_plain(cell) for cell in row}
        return len([cell for cell in cells if not cell.isdecimal() and (cell in given or usual.fullmatch(cell))])

    def rank(index: int) -> tuple[int, int]:
        # A tie goes to the row nearest to the data or, if no data was found, to the first row.
        return count_headings(top[index]), -index if data_start is None else index

    candidates = range(len(top) if data_start is None else data_start)
    best = max(candidates, key=rank, default=None)
    if best is not None and count_headings(top[best]) >= 2:
        return top[best], best + 1
    if data_start is None:
        # A roster may have nothing but its ids, so one known heading is enough.
        if best is not None and count_headings(top[best]):
            return top[best], best + 1
        return (), 0
    if of_people:
        # People who have no photo may come before the first who has one.
        photo = next(column for column, cell in enumerate(top[data_start]) if looks_like_a_photo(cell))
        while data_start > 0 and filled[data_start - 1] >= 2 and _is_blank(top[data_start - 1], photo):
            data_start -= 1
    if data_start > 0 and filled[data_start - 1] >= 2:
        row_above = top[data_start - 1]
        if len(row_above) >= len(top[data_start]) or count_headings(row_above):
            return row_above, data_start
    return (), data_start


def _first_row_with_a_photo(rows: list[tuple[str, ...]]) -> int | None:
    """Return the index of the first row that has a photo's path and more than one cell."""
    for index, row in enumerate(rows):
        if len(row) > 1 and any(map(looks_like_a_photo, row)):
            return index
    return None


def _is_blank(row: tuple[str, ...], column: int) -> bool:
    return column >= len(row) or not row[column].strip()

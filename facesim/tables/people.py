"""Reading a table of people, to enroll them or to follow it as a roster."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from facesim.errors import InvalidInputError
from facesim.gallery.person import DETAILS, is_placeholder, name_key
from facesim.recognizer.roster import Member
from facesim.tables.columns import Columns, external_id_in, name_columns, names_in, photo_column
from facesim.tables.dates import DateOrder, dates_in
from facesim.tables.locating import Location, Photos, locate
from facesim.tables.reading import Table

_READ_DETAILS = ("note", "consent", "expiry", "groups")
# The letters beyond ASCII of each language that Windows-1252 serves. Other code pages, read as it, mix them.
_WESTERN_ALPHABETS = ("äöüßéëï", "àâæçéèêëîïôœùûüÿ", "áéíñóúü", "àèéìòùç", "áàâãçéêíóôõú", "åäöæøéšžõü", "áðéíóúýþæö")
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[A-Z0/]+[!?])(\s|$)")
_PUNCTUATION = "\u2019\u2018\u2013\xa0"


@dataclass(frozen=True)
class PersonRow:
    number: int
    external_id: str | None
    photo: str
    """As it was typed."""
    fields: dict[str, Any]
    """The name and the details that the table has a column for. A blank cell gives None."""
    problem: str | None


@dataclass(frozen=True)
class PeopleTable:
    rows: list[PersonRow]
    notes: list[str]
    """Which columns were used and ignored, and what was assumed."""

    @classmethod
    def of(
        cls,
        table: Table,
        named: Mapping[str, str | None],
        date_order: DateOrder | None = None,
        *,
        as_roster: bool = False,
    ) -> "PeopleTable":
        """A roster needs external ids, and any other table names and photos. With no header: name, photo, id."""
        columns = Columns.of(table, named, of_people=True)
        roles = _roles(columns, as_roster)
        values: dict[str, list[Any]] = {"name": names_in(columns, roles["name"])} if "name" in roles else {}
        for field in filter(roles.__contains__, _READ_DETAILS):
            [column] = roles[field]
            where = f"{columns.label}, column {columns.heading_of(column)!r}"
            is_day = DETAILS[field].kind == "day"
            values[field] = list(
                dates_in(columns.cells(column), date_order, where) if is_day else columns.cells(column)
            )
        ids, photos = (columns.cells(roles.get(role, [len(columns.headings)])[0]) for role in ("external_id", "photo"))
        rows = [
            _row(number, ids[row], photos[row], {field: cells[row] for field, cells in values.items()})
            for row, number in enumerate(columns.numbers)
        ]
        notes = _column_notes(columns, roles)
        if table.is_encoding_assumed:
            _check_letters(table, values.get("name", []))
            notes.append(
                "The file is not Unicode, and was read as Windows-1252. If names look wrong, name its encoding."
            )
        return cls(rows, notes)

    def members(self, photos: Photos) -> list[Member]:
        """One for each external id, with the photos of all its rows."""
        by_id: dict[str | int, list[PersonRow]] = {}
        for row in self.rows:
            by_id.setdefault(row.external_id or row.number, []).append(row)
        located = locate((row.photo for row in self.rows if row.photo.strip()), photos)
        return [_member(own, photos, located) for own in by_id.values()]


def _roles(columns: Columns, as_roster: bool) -> dict[str, list[int]]:
    has_photos = not as_roster or columns.holding_photos() or columns.find("photo") is not None
    photo = photo_column(columns) if has_photos else None
    names, badge = name_columns(columns, (photo,)), columns.find("external_id", (photo,))
    if not columns.has_header and not names and photo == 1:
        names, badge = [0], 2 if badge is None and len(columns.headings) > 2 else badge
    if not names and not as_roster:
        raise columns.confusion("does not show which column holds the names", "name")
    if badge is not None and names and _numbers_the_rows(columns, badge, names):
        badge = None
    if badge is None and as_roster:
        raise columns.confusion("does not show which column holds the external ids", "external_id")
    found = {"external_id": badge, "photo": photo} | {
        field: columns.find(field, (photo, badge, *names)) for field in _READ_DETAILS
    }
    return ({"name": names} if names else {}) | {role: [column] for role, column in found.items() if column is not None}


def _numbers_the_rows(columns: Columns, column: int, name_parts: list[int]) -> bool:
    """A bare `id` that counts up while a name repeats is no badge."""
    if "external_id" in columns.named or columns.headings[column].casefold() != "id":
        return False
    ids, names = list(map(external_id_in, columns.cells(column))), names_in(columns, name_parts)
    counts_up = any(ids == [str(start + row) for row in range(len(ids))] for start in (0, 1))
    return counts_up and len(set(map(name_key, names))) < len(names)


def _row(number: int, id_cell: str, photo: str, values: dict[str, Any]) -> PersonRow:
    problems = [str(value) for value in values.values() if isinstance(value, InvalidInputError)]
    texts = {field: value.strip() for field, value in values.items() if isinstance(value, str)}
    problems += [
        f"The {field} is the spreadsheet error {text}." for field, text in texts.items() if _FORMULA_ERROR.search(text)
    ]
    if is_placeholder(texts.get("groups", "")) and "groups" in values:
        values["groups"] = None
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", id_cell.strip()):
        raise InvalidInputError(f"Row {number}: a spreadsheet has rounded the id to {id_cell}. Make the column text.")
    fields = {
        field: (value.strip() or None) if isinstance(value, str) else value
        for field, value in values.items()
        if not isinstance(value, InvalidInputError)
    }
    return PersonRow(
        number, external_id_in(id_cell), photo, fields, f"Row {number}: {problems[0]}" if problems else None
    )


def _member(rows: list[PersonRow], photos: Photos, located: dict[str, Location]) -> Member:
    problem, fields = next((row.problem for row in rows if row.problem), None), dict(rows[0].fields)
    if rows[0].external_id is None:
        problem = problem or f"Row {rows[0].number} has no external id."
    for row in rows[1:]:
        for field, value in row.fields.items():
            if value and fields.get(field) and name_key(str(value)) != name_key(str(fields[field])):
                problem = problem or f"Rows {rows[0].number} and {row.number} share an id, but differ in their {field}."
            fields[field] = fields.get(field) or value
    keys = {row.photo: located[row.photo].key for row in rows if row.photo.strip()}
    found = [(PureWindowsPath(key).name, photos.open(key)) for key in keys.values() if key]
    missing = [f"{typed} is not in {photos.place}." for typed, key in keys.items() if key is None]
    guessed = [guess_about(typed) for typed, key in keys.items() if key and located[typed].remark]
    return Member(rows[0].external_id, fields, found, problem, missing, guessed)


def guess_about(typed: str) -> str:
    return f"The folder of {typed} was not found, so a photo of that file name was taken from another."


def _column_notes(columns: Columns, roles: dict[str, list[int]]) -> list[str]:
    used = [f"{' + '.join(map(columns.heading_of, own))} as {role.replace('_', ' ')}" for role, own in roles.items()]
    taken = {column for own in roles.values() for column in own}
    rest = (column for column in range(len(columns.headings)) if column not in taken)
    ignored = [columns.heading_of(column) for column in rest if columns.headings[column] or any(columns.cells(column))]
    notes = [f"Columns used: {', '.join(used)}."]
    return [*notes, f"Columns ignored: {', '.join(ignored)}."] if ignored else notes


def _check_letters(table: Table, names: list[str]) -> None:
    for name in names:
        for word in re.split(f"[-' ,{_PUNCTUATION}]", name):
            letters = {letter for letter in word.lower() if not letter.isascii()}
            is_all_accents = len(letters) > 1 and not re.search("[A-Za-z]", word)
            if is_all_accents or not any(letters <= set(alphabet) for alphabet in _WESTERN_ALPHABETS):
                raise InvalidInputError(
                    f"{table.label} is not Unicode, and as Windows-1252 it gives the name {name!r}. Save it as UTF-8 "
                    "CSV, or name its encoding, such as cp1250, cp1251, cp1252 or shift_jis.",
                    flags="The option is --encoding.",
                )

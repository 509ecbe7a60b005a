"""Reading a table of people, to enroll them or to follow it as a roster."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PureWindowsPath
from typing import Any

from facesim.errors import InvalidInputError
from facesim.person import DETAILS, bare_letters, has_expired, is_placeholder, name_key
from facesim.recognition.roster import CUT_OFF, Member
from facesim.tables.columns import Columns, external_id_in, face_columns, name_columns, names_in, photo_column
from facesim.tables.dates import DateOrder, dates_in, seems_cut_off
from facesim.tables.locating import Location, Photos, locate
from facesim.tables.reading import Table

_READ_DETAILS = ("note", "expiry", "groups")
_DECIDING_ROLES = ("expiry", "status", "leaving")
# The letters beyond ASCII of each language that Windows-1252 serves. Other code pages, read as it, mix them.
_WESTERN_ALPHABETS = ("äöüßéëï", "àâæçéèêëîïôœùûüÿ", "áéíñóúü", "àèéìòùç", "áàâãçéêíóôõú", "åäöæøéšžõü", "áðéíóúýþæö")
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[A-Z0/]+[!?])(\s|$)")
_PUNCTUATION = "\u2019\u2018\u2013\xa0"
MAX_ASKED = 20
"""A column with more unknown words than this is hardly one of statuses."""
_YES = ("true", "yes", "y", "1", "wahr", "ja", "oui")
_NO = ("false", "no", "n", "0", "falsch", "nein", "non")
_AGREES = dict.fromkeys((*_YES, "x", "\u2713", "\u2714", "si", "agreed", "signed", "given", "granted"), True)
_AGREES |= dict.fromkeys((*_NO, "declined", "refused", "withdrawn", "revoked"), False)
_ACTIVE = "active current enrolled employed enabled valid aktiv actif activo"
_LEFT = (
    "inactive terminated withdrawn disabled left leaver resigned retired graduated dismissed deceased former alumni "
    "tobedeleted deleted archived suspended expired lapsed cancelled canceled revoked blocked banned transferredout "
    "inaktiv ausgetreten gesperrt inactif inactivo"
)
_STATUSES_OF_PEOPLE = {"active", "inactive", "terminated", "withdrawn", "resigned", "leaver"}
_IS_ACTIVE = dict.fromkeys(_ACTIVE.split(), True) | dict.fromkeys(_LEFT.split(), False)


@dataclass(frozen=True)
class PersonRow:
    number: int
    external_id: str | None
    photo: str
    """The photo's path, as it was typed."""
    fields: dict[str, Any]
    """The name and the details that the table has a column for. A blank cell gives None, and a missing one nothing."""
    problem: str | None
    has_left: bool = False
    """Whether a status says that the person has left."""
    leaves_on: date | None = None
    is_whole: bool = True
    """Whether it has the cells that say if the person may pass."""
    agreed: bool | None = None
    """What its cell of consent says, if that is a yes or no and not a day."""
    last_cell: str | None = None
    """If it ends the file without a line ending, the role of the cell that may be cut off."""
    face_cells: dict[str, str] | None = None
    """In a table of clusters, the cells that describe the row's face, by their roles."""

    @property
    def is_current(self) -> bool:
        return not self.has_left and not has_expired(self.leaves_on)

    @property
    def refusal(self) -> str | None:
        """Why the row's person cannot be enrolled."""
        if self.problem:
            return self.problem
        if not self.is_current:
            return f"Row {self.number} says that they have left."
        if self.agreed is False:
            return f"Row {self.number} says that they do not agree."
        return None

    @property
    def details(self) -> dict[str, Any]:
        """The details for an enrollment. Blank cells are left out, so that they change nothing."""
        given = {"external_id": self.external_id} | self.fields
        given.pop("name", None)
        last_days = [day for day in (given.get("expiry"), self.leaves_on) if day]
        given["expiry"] = min(last_days, default=None)
        given["agreed"] = self.agreed
        return {field: value for field, value in given.items() if value}


@dataclass(frozen=True)
class PeopleTable:
    rows: list[PersonRow]
    notes: list[str]
    """Which columns were used and ignored, and what was assumed."""
    unknown_statuses: list[str]
    """Their rows cannot be used until `of` is told what they mean."""

    @classmethod
    def of(
        cls,
        table: Table,
        named: Mapping[str, str | None],
        date_order: DateOrder | None = None,
        *,
        as_roster: bool = False,
        statuses: Mapping[str, bool] | None = None,
    ) -> "PeopleTable":
        """Read the people of a table. A roster needs external ids, and any other table needs names and photos.

        Without a header, the columns are taken to be name, photo and id. `statuses` says, for words of a status
        column, whether they let a person in.
        """
        statuses = statuses or {}
        columns = Columns.of(table, named, of_people=True)
        of_faces = face_columns(columns)
        if of_faces and as_roster:
            raise InvalidInputError(
                f"{table.label} is a table of clusters, not a roster.", flags="Give it to `facesim enroll --from`."
            )
        roles = _roles(columns, as_roster) | {role: [column] for role, column in of_faces.items()}
        face_values = {role: columns.cells(column) for role, column in of_faces.items()}
        values = _field_values(columns, roles, date_order)
        consent_answers = _answers_about_consent(columns, roles.get("consent", []))
        ids = _cells_or_blanks(columns, roles, "external_id")
        photos = _cells_or_blanks(columns, roles, "photo")
        notes = _column_notes(columns, roles)
        widths = list(columns.widths)
        if table.lacks_final_newline and widths[-1] > len(columns.rows[-1]):
            # The file may have been cut off right after a separator.
            widths[-1] -= 1
            if as_roster and widths[-1] in roles.get("expiry", ()):
                notes.append("The last row may be cut off (it has no line break), so its empty last day is ignored.")
        deciding_columns = [column for role in _DECIDING_ROLES for column in roles.get(role, ())]
        last_deciding_column = max(deciding_columns, default=0)
        status_columns = roles.get("status", [])
        # A blank status means active only if the table marks nothing but leavers.
        is_active_spelled_out = _spells_out_active(columns, status_columns, statuses)
        rows = []
        unknown_statuses: dict[str, None] = {}
        for row, (number, width) in enumerate(zip(columns.numbers, widths, strict=True)):
            written = {role: cells[row] for role, cells in values.items() if max(roles[role]) < width}
            agreed = consent_answers[row]
            # A yes or no is not a day of consent. A day from another column is kept only beside a yes.
            if agreed is not None and not (agreed and isinstance(written.get("consent"), date)):
                written.pop("consent", None)
            row_statuses = _statuses_in(columns, row, status_columns, statuses)
            for status, active in row_statuses:
                if active is None:
                    unknown_statuses[status] = None
            person_row = _row(number, ids[row], photos[row], written, row_statuses)
            lacks_a_status = not row_statuses and is_active_spelled_out
            is_whole = last_deciding_column < width and not lacks_a_status
            face_cells = {role: cells[row].strip() for role, cells in face_values.items()} or None
            rows.append(replace(person_row, is_whole=is_whole, agreed=agreed, face_cells=face_cells))
        if table.lacks_final_newline:
            rows[-1] = _as_an_open_end(rows[-1], columns, roles)
        if table.is_encoding_assumed:
            _check_letters(table, values.get("name", []))
            notes.append(
                "The file is not Unicode, and was read as Windows-1252. If names look wrong, set the encoding."
            )
        return cls(rows, notes, list(unknown_statuses))

    @property
    def lists_faces(self) -> bool:
        """Whether it is a table of clusters, whose rows are faces of group photos."""
        return self.rows[0].face_cells is not None

    def members(self, photos: Photos) -> list[Member]:
        """Return a member for each external id, with the photos of all its rows."""
        by_id: dict[str | int, list[PersonRow]] = {}
        for row in self.rows:
            by_id.setdefault(row.external_id or row.number, []).append(row)
        located = locate((row.photo for row in self.rows if row.photo.strip()), photos)
        return [_member(rows, photos, located) for rows in by_id.values()]


def _roles(columns: Columns, as_roster: bool) -> dict[str, list[int]]:
    """Return the columns of each role that the table has."""
    has_photos = not as_roster or columns.holding_photos() or columns.find("photo") is not None
    photo = photo_column(columns) if has_photos else None
    names = name_columns(columns, (photo,))
    id_column = columns.find("external_id", (photo,))
    if not columns.has_header and not names and photo == 1:
        names = [0]
        if id_column is None and len(columns.headings) > 2:
            id_column = 2
    if not names and not as_roster:
        raise columns.confusion("does not show which column holds the names", "name")
    if id_column is not None and names and _numbers_the_rows(columns, id_column, names):
        id_column = None
    if id_column is None and as_roster:
        raise columns.confusion("does not show which column holds the external ids", "external_id")
    found = {"external_id": id_column, "photo": photo}
    for field in _READ_DETAILS:
        found[field] = columns.find(field, (photo, id_column, *names))
    consent = _consent_columns(columns, (*found.values(), *names))
    found["leaving"] = columns.find("leaving", (*found.values(), *names))
    roles = {"name": names} | {role: [column] for role, column in found.items() if column is not None}
    roles["consent"] = consent
    taken = (*found.values(), *names, *consent)
    roles["status"] = columns.find_all("status", taken) or _status_by_its_words(columns, taken)
    return {role: role_columns for role, role_columns in roles.items() if role_columns}


def _field_values(columns: Columns, roles: dict[str, list[int]], date_order: DateOrder | None) -> dict[str, list[Any]]:
    """Return each row's value for every field that the table has, with the columns of days parsed."""
    values: dict[str, list[Any]] = {}
    if "name" in roles:
        values["name"] = names_in(columns, roles["name"])
    for role in ("note", "consent", "expiry", "groups", "leaving"):
        if role not in roles:
            continue
        column = roles[role][0]
        if role == "leaving" or DETAILS[role].kind == "day":
            where = f"{columns.label}, column {columns.heading_of(column)!r}"
            values[role] = dates_in(columns.cells(column), date_order, where)
        else:
            values[role] = columns.cells(column)
    return values


def _cells_or_blanks(columns: Columns, roles: dict[str, list[int]], role: str) -> list[str]:
    if role not in roles:
        return [""] * len(columns.rows)
    return columns.cells(roles[role][0])


def _spells_out_active(columns: Columns, status_columns: list[int], answers: Mapping[str, bool]) -> bool:
    """Say whether any status cell says that its person is active. Columns such as `Disabled` do not count."""
    for column in status_columns:
        if columns.is_true_for_leavers(column):
            continue
        if any(is_active(cell, answers, true_means_left=False) for cell in set(columns.cells(column))):
            return True
    return False


def _consent_columns(columns: Columns, taken: tuple[int | None, ...]) -> list[int]:
    """Return the columns of consent. A table may have one of days, which is put first, and another of yes and no."""
    found = columns.find_all("consent", taken)
    unclear = [column for column in columns.perhaps_about_consent((*taken, *found)) if any(columns.cells(column))]
    found.sort(key=lambda column: any(_key(cell) in _AGREES for cell in columns.cells(column)))
    # Only the first column's cells are read as days, so every other must hold nothing but yes and no.
    for column in found[1:]:
        if any(cell.strip() and _key(cell) not in _AGREES for cell in columns.cells(column)):
            unclear.append(column)
    if unclear:
        raise InvalidInputError(
            f"{columns.label} has the column {columns.heading_of(unclear[0])!r}, which may say who agrees to be "
            "enrolled. Choose the column in which yes means consent, or specify that there is no such column.",
            flags='Choose with --consent-column HEADING, or --consent-column "".',
        )
    return found


def _answers_about_consent(columns: Columns, among: list[int]) -> list[bool | None]:
    """Return each row's yes or no, or None if it has neither. One no outweighs any yes."""
    answers: list[bool | None] = [None] * len(columns.rows)
    for column in among:
        for row, cell in enumerate(columns.cells(column)):
            if answers[row] is not False:
                answers[row] = _AGREES.get(_key(cell), answers[row])
    return answers


def _as_an_open_end(row: PersonRow, columns: Columns, roles: dict[str, list[int]]) -> PersonRow:
    """Mark the last row of a file that has no final line ending. Most such files are whole."""
    column = columns.widths[-1] - 1
    role = next((role for role, role_columns in roles.items() if column in role_columns), None)
    if role in ("expiry", "leaving", "consent") and seems_cut_off(columns.cells(column)):
        return replace(row, problem=f"Row {row.number}: {CUT_OFF}", leaves_on=None)
    return replace(row, last_cell=role)


def _status_by_its_words(columns: Columns, taken: tuple[int | None, ...]) -> list[int]:
    """Find the status columns under headings such as `State` or `Status code`.

    Such a heading may be about something else, so the column must hold a word such as `active` or `terminated`.
    """
    if "status" in columns.named:
        return []
    found = []
    for column, heading in enumerate(columns.headings):
        if column not in taken and re.search("status|state", heading, re.IGNORECASE):
            words = {_key(cell) for cell in set(columns.cells(column))}
            if words & _STATUSES_OF_PEOPLE:
                found.append(column)
    return found


def _statuses_in(
    columns: Columns, row: int, among: list[int], answers: Mapping[str, bool]
) -> list[tuple[str, bool | None]]:
    """Return each status that a row has, with whether it lets the person in."""
    cells = {column: columns.rows[row][column].strip() for column in among if column < len(columns.rows[row])}
    return [
        (cell, is_active(cell, answers, true_means_left=columns.is_true_for_leavers(column)))
        for column, cell in cells.items()
        if cell
    ]


def _numbers_the_rows(columns: Columns, column: int, name_parts: list[int]) -> bool:
    """Say whether a bare `id` column only numbers the rows, which shows when it counts up while a name repeats."""
    if not columns.is_a_bare_id(column):
        return False
    ids = [external_id_in(cell) for cell in columns.cells(column)]
    names = names_in(columns, name_parts)
    counts_up = any(ids == [str(start + row) for row in range(len(ids))] for start in (0, 1))
    return counts_up and len(set(map(name_key, names))) < len(names)


def _row(
    number: int, id_cell: str, photo: str, values: dict[str, Any], statuses: list[tuple[str, bool | None]]
) -> PersonRow:
    problems = [str(value) for value in values.values() if isinstance(value, InvalidInputError)]
    has_left = any(active is False for _, active in statuses)
    problems += [
        f"The status {status[:60]!r} could mean a current member or somebody who has left."
        for status, active in statuses
        if active is None and not has_left
    ]
    texts = {field: value.strip() for field, value in values.items() if isinstance(value, str)}
    problems += [
        f"The {field} is the spreadsheet error {text}." for field, text in texts.items() if _FORMULA_ERROR.search(text)
    ]
    if is_placeholder(texts.get("groups", "")) and "groups" in values:
        values["groups"] = None
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", id_cell.strip()):
        raise InvalidInputError(
            f"Row {number}: a spreadsheet has rounded the id to {id_cell}. Format the column as text."
        )
    fields: dict[str, Any] = {}
    for field, value in values.items():
        if isinstance(value, str):
            fields[field] = value.strip() or None
        elif not isinstance(value, InvalidInputError):
            fields[field] = value
    leaves_on = fields.pop("leaving", None)
    problem = f"Row {number}: {problems[0]}" if problems else None
    return PersonRow(number, external_id_in(id_cell), photo, fields, problem, has_left, leaves_on)


def _member(rows: list[PersonRow], photos: Photos, located: dict[str, Location]) -> Member:
    """Merge the rows that share an external id into one member."""
    last_cell = rows[-1].last_cell
    # Whoever has left one class or post, and has a whole row for another, is still here.
    current = [row for row in rows if row.is_current]
    past = [row for row in rows if not row.is_current]
    rows = past if past and not any(row.is_whole for row in current) else current
    problem = next((row.problem for row in rows if row.problem), None)
    if rows[0].external_id is None:
        problem = problem or f"Row {rows[0].number} has no external id."
    fields = dict(rows[0].fields)
    for row in rows[1:]:
        for field, value in row.fields.items():
            earlier = fields.get(field)
            if not earlier:
                fields[field] = value
            elif value and field == "groups":
                fields[field] = f"{earlier};{value}"
            elif value and name_key(str(value)) != name_key(str(earlier)):
                problem = problem or f"Rows {rows[0].number} and {row.number} share an id, but differ in their {field}."
    keys = {row.photo: located[row.photo].key for row in rows if row.photo.strip()}
    leaving_days = [row.leaves_on for row in rows if row.leaves_on]
    consent_answers = [row.agreed for row in rows if row.agreed is not None]
    return Member(
        external_id=rows[0].external_id,
        fields=fields,
        photos=[(PureWindowsPath(key).name, photos.open(key)) for key in keys.values() if key],
        problem=problem,
        missing_photos=[f"{typed} is not in {photos.place}." for typed, key in keys.items() if key is None],
        warnings=[guessed_path_warning(typed) for typed, key in keys.items() if key and located[typed].remark],
        has_left=all(row.has_left for row in rows),
        leaves_on=max(leaving_days) if len(leaving_days) == len(rows) else None,
        is_whole=any(row.is_whole for row in rows),
        agreed=all(consent_answers) if consent_answers else None,
        last_cell=last_cell,
    )


def guessed_path_warning(typed: str) -> str:
    return f"The folder of {typed} was not found, so a photo with the same name from another folder was used."


def _column_notes(columns: Columns, roles: dict[str, list[int]]) -> list[str]:
    used = []
    taken: set[int] = set()
    for role, role_columns in roles.items():
        headings = " + ".join(columns.heading_of(column) for column in role_columns)
        used.append(f"{headings} as {role.replace('_', ' ')}")
        taken.update(role_columns)
    rest = (column for column in range(len(columns.headings)) if column not in taken)
    ignored = [columns.heading_of(column) for column in rest if columns.headings[column] or any(columns.cells(column))]
    notes = [f"Columns used: {', '.join(used)}."]
    if ignored:
        notes.append(f"Columns ignored: {', '.join(ignored)}.")
    return notes


def _check_letters(table: Table, names: list[str]) -> None:
    """Raise if a name looks like text of another code page that was decoded as Windows-1252."""
    for name in names:
        for word in re.split(f"[-' ,{_PUNCTUATION}]", name):
            letters = {letter for letter in word.lower() if not letter.isascii()}
            is_all_accents = len(letters) > 1 and not re.search("[A-Za-z]", word)
            if is_all_accents or not any(letters <= set(alphabet) for alphabet in _WESTERN_ALPHABETS):
                raise InvalidInputError(
                    f"{table.label} is not Unicode, and the name {name!r} looks garbled. Save the file as UTF-8 "
                    "CSV, or set its encoding, such as cp1250, cp1251, cp1252 or shift_jis.",
                    flags="The option is --encoding.",
                )


def is_active(status: str, answers: Mapping[str, bool], *, true_means_left: bool) -> bool | None:
    """Say whether a status lets its person in, or return None if it could mean either, as "On leave" does.

    `answers` are the user's decisions about such words.
    """
    word = _key(status)
    answered = {_key(text): answer for text, answer in answers.items()}
    if word in answered:
        return answered[word]
    if word in _YES + _NO:
        return (word in _YES) != true_means_left
    return _IS_ACTIVE.get(word)


def _key(status: str) -> str:
    return bare_letters(status) or status.strip()

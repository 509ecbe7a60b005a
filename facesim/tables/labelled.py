"""Reading a table of labelled photos, on which error rates are measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from facesim.person import is_placeholder, name_key
from facesim.tables.columns import Columns, external_id_in, name_columns, names_in, photo_column
from facesim.tables.locating import Photos, check_first_paths, locate
from facesim.tables.reading import Table

_Entry = tuple[str, Path | bytes] | tuple[str, Path | bytes, str]


@dataclass(frozen=True)
class LabelledTable:
    entries: list[_Entry]
    """A person and a photo for each usable row, with its group if the table is grouped."""
    left_out: int
    """The number of rows that name nobody, or whose photo was not found."""

    @classmethod
    def of(cls, table: Table, named: Mapping[str, str | None], photos: Photos, group_by: str | None) -> "LabelledTable":
        columns = Columns.of(table, named, of_people=True)
        photo = photo_column(columns)
        group = None if group_by is None else columns.called(group_by)
        people = _people_in(columns, (photo, group))
        paths = columns.cells(photo)
        check_first_paths(paths, photos)
        located = locate(paths, photos)
        groups = None if group is None else _spelled_alike(columns.cells(group))
        entries: list[_Entry] = []
        for row, (person, path) in enumerate(zip(people, paths, strict=True)):
            key = located[path].key
            if is_placeholder(person) or not key:
                continue
            if groups:
                entries.append((person, photos.open(key), groups[row]))
            else:
                entries.append((person, photos.open(key)))
        return cls(entries, left_out=len(paths) - len(entries))


def _people_in(columns: Columns, taken: tuple[int | None, ...]) -> list[str]:
    """Return who is in each row. Beside a name, an external id keeps namesakes apart."""
    parts = name_columns(columns, taken)
    id_column = columns.find("external_id", taken)
    # Beside a name, a column that is only called `id` is as likely to number the rows.
    if id_column is None or (parts and columns.is_a_bare_id(id_column)):
        if not parts and (columns.has_header or 0 in taken):
            raise columns.confusion("does not show which column says who is in each photo", "name")
        return names_in(columns, parts or [0])
    ids = [external_id_in(cell) or "" for cell in columns.cells(id_column)]
    if not parts:
        return ids
    names = names_in(columns, parts)
    return [
        f"{name.strip()} ({external_id})" if external_id else name for name, external_id in zip(names, ids, strict=True)
    ]


def _spelled_alike(cells: list[str]) -> list[str]:
    """Give each group the spelling that comes first, so that `North` and `north` are one group."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(name_key(cell), cell.strip()) for cell in cells]

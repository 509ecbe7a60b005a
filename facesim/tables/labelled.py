"""A table of people's photos to measure on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from facesim.person import is_placeholder, name_key
from facesim.tables.columns import Columns, external_id_in, name_columns, names_in, photo_column
from facesim.tables.locating import Photos, check_first_paths, locate
from facesim.tables.reading import Table


@dataclass(frozen=True)
class LabelledTable:
    entries: list[tuple[str, Path | bytes] | tuple[str, Path | bytes, str]]
    left_out: int
    """The rows that name nobody, or whose photo was not found."""

    @classmethod
    def of(cls, table: Table, named: Mapping[str, str | None], photos: Photos, group_by: str | None) -> "LabelledTable":
        columns = Columns.of(table, named, of_people=True)
        photo, group = photo_column(columns), None if group_by is None else columns.called(group_by)
        people, paths = _people_in(columns, (photo, group)), columns.cells(photo)
        check_first_paths(paths, photos)
        located, groups = locate(paths, photos), None if group is None else _spelled_alike(columns.cells(group))
        return cls(
            entries := [
                (person, photos.open(key), groups[row]) if groups else (person, photos.open(key))
                for row, (person, path) in enumerate(zip(people, paths, strict=True))
                if not is_placeholder(person) and (key := located[path].key)
            ],
            len(paths) - len(entries),
        )


def _people_in(columns: Columns, taken: tuple[int | None, ...]) -> list[str]:
    """Beside a name, an external id keeps namesakes apart. A bare `id` there is as likely to number the rows."""
    parts, badge = name_columns(columns, taken), columns.find("external_id", taken)
    if badge is None or (parts and "external_id" not in columns.named and columns.headings[badge].casefold() == "id"):
        if not parts and (columns.has_header or 0 in taken):
            raise columns.confusion("does not show which column says who is in each photo", "name")
        return names_in(columns, parts or [0])
    ids = [external_id_in(cell) or "" for cell in columns.cells(badge)]
    if not parts:
        return ids
    return [f"{name.strip()} ({own})" if own else name for name, own in zip(names_in(columns, parts), ids, strict=True)]


def _spelled_alike(cells: list[str]) -> list[str]:
    """`North` and `north` are one group, under the spelling that comes first."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(name_key(cell), cell.strip()) for cell in cells]

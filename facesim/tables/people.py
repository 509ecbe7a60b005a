"""Reading a table of people to enroll."""

from collections.abc import Mapping

from facesim.tables.columns import Columns, photo_column
from facesim.tables.reading import Table


def people_in_table(table: Table, named: Mapping[str, str | None]) -> list[tuple[str, str, str | None]]:
    """The name, photo and external id of each row, in that order if the table has no header."""
    columns = Columns.of(table, named)
    photo = photo_column(columns)
    name, badge = columns.find("name", (photo,)), columns.find("external_id", (photo,))
    if not columns.has_header and name is None and photo == 1:
        name, badge = 0, 2 if badge is None else badge
    if name is None:
        raise columns.confusion("does not show which column holds the names", "name")
    badges = [cell.strip() or None for cell in columns.cells(len(columns.headings) if badge is None else badge)]
    return list(zip(columns.cells(name), columns.cells(photo), badges, strict=True))

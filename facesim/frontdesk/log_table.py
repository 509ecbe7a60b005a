"""The check-in log as a table."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import PurePath
from typing import BinaryIO

from facesim.frontdesk.visit import Visit
from facesim.tables.writing import check_fits, write_table


def write_visits(file: BinaryIO, name: str | PurePath, visits: Sequence[Visit], zone: tzinfo | None = None) -> None:
    check_fits(name, len(visits))
    headings = ("time", "name", "external_id", "score", "camera", "last_seen", "by", "key", "reason", "excused")
    rows = (visit.as_json(zone) for visit in visits)
    write_table(file, name, headings, ([row[key] for key in headings] for row in rows))

"""A video's events as a table."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, BinaryIO

from facesim.tables.writing import Cell, write_table

if TYPE_CHECKING:
    from facesim.video.events import Event


def write_appearances(file: BinaryIO, name: str | PurePath, departures: Sequence[tuple["Event", bool]]) -> None:
    """Each departure comes with whether it is a recording's. Its times are then seconds from the start."""

    def row(event: "Event", of_a_recording: bool) -> list[Cell]:
        who, times = event.identity, (event.time if event.since is None else event.since, event.time)
        shown: list[Cell] = [
            round(time, 3)
            if of_a_recording
            else datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")
            for time in times
        ]
        names = [event.name, event.external_id, event.outcome, who.name if who and event.person else None]
        return [event.camera, *names, *shown, event.score and round(event.score, 6), " ".join(event.warnings)]

    headings = ("camera", "name", "external_id", "outcome", "person", "arrived", "left", "score", "warnings")
    ordered = sorted(departures, key=lambda one: (one[0].camera or "", one[0].since or 0))
    write_table(file, name, headings, (row(*one) for one in ordered))

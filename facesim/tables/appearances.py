"""A video's events as a table."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, BinaryIO

from facesim.tables.writing import Cell, write_table

if TYPE_CHECKING:
    from facesim.video.events import Event


_HEADINGS = ("camera", "name", "external_id", "outcome", "person", "arrived", "left", "score", "warnings")


def write_appearances(file: BinaryIO, name: str | PurePath, departures: Sequence[tuple["Event", bool]]) -> None:
    """Write a row for each departure, by camera and time of arrival.

    Each departure is paired with whether it comes from a recording, whose times are seconds from its start.
    """
    ordered = sorted(departures, key=_camera_and_arrival)
    rows = (_row(event, of_a_recording) for event, of_a_recording in ordered)
    write_table(file, name, _HEADINGS, rows)


def _camera_and_arrival(departure: tuple["Event", bool]) -> tuple[str, float]:
    event, _ = departure
    return event.camera or "", event.since or 0


def _row(event: "Event", of_a_recording: bool) -> list[Cell]:
    identity = event.identity
    arrived = event.time if event.since is None else event.since
    return [
        event.camera,
        event.name,
        event.external_id,
        event.outcome,
        identity.name if identity and event.person else None,
        _time_cell(arrived, of_a_recording),
        _time_cell(event.time, of_a_recording),
        None if event.score is None else round(event.score, 6),
        " ".join(event.warnings),
    ]


def _time_cell(seconds: float, of_a_recording: bool) -> Cell:
    if of_a_recording:
        return round(seconds, 3)
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")

"""The faces of many photos as a table."""

from facesim.recognition.by_person import PhotosByPerson
from facesim.recognition.results import Face, Identification
from facesim.tables.writing import Cell

HEADINGS = ("photo", "name", "score", "external_id", "outcome", "threshold", "box", "warnings", "person", "reason")
HEADINGS_BY_PERSON = ("name", "external_id", "photo")


def rows_of(result: Identification) -> list[list[Cell]]:
    """Return a table row for each face. A photo without a face gets one row too."""
    if not result.faces:
        return [[result.path, None, None, None, result.status, None, None, result.reason, None, result.status]]
    return [_row(result.path, face) for face in result.faces]


def rows_by_person(grouped: PhotosByPerson) -> list[list[Cell]]:
    """Return a row for each photo of each named person, sorted by name."""
    rows: list[list[Cell]] = []
    for person in grouped.people():
        rows += [[person.name, person.external_id, found.path] for found in grouped.named[person]]
    return rows


def _row(path: str | None, face: Face) -> list[Cell]:
    return [
        path,
        face.name,
        None if face.score is None else round(face.score, 6),
        face.external_id,
        face.outcome,
        round(face.threshold, 6),
        " ".join(map(str, face.box)),
        " ".join(face.warnings),
        face.person.name if face.person else None,
        face.reason.value if face.reason else None,
    ]

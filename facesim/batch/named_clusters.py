"""Choosing the faces to enroll from a table of clusters whose names are filled in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from facesim.errors import ConflictError, PhotoError
from facesim.person import Person, name_key
from facesim.recognition.enrollment import Entry
from facesim.recognition.results import Enrollment, Portrait
from facesim.recognizer import Recognizer
from facesim.tables.clusters import ListedFace, NamedCluster, NamedClusters

# Reading a photo again takes time, so only each person's best faces are read.
_MIN_FACES_READ = 20
_FACES_READ_FOR_EACH_KEPT = 4


@dataclass
class ChosenFaces:
    """The entries for `Recognizer.enroll_many`, and a rejection for each fault of the table."""

    entries: list[Entry] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    """The row of each entry."""
    refused: list[Enrollment] = field(default_factory=list)

    def with_row_numbers(self, outcomes: Iterable[Enrollment]) -> Iterator[Enrollment]:
        """Add the row to each reason and warning, because the path of a group photo does not say which face it is."""
        for outcome, row in zip(outcomes, self.rows, strict=True):
            reason = f"Row {row}: {outcome.reason}" if outcome.reason else None
            yield replace(outcome, reason=reason, warnings=[f"Row {row}: {text}" for text in outcome.warnings])


@dataclass(frozen=True)
class _NamedPerson:
    """One person, with the faces of all clusters that have their name."""

    name: str
    details: dict[str, Any]
    faces: list[ListedFace]
    """The best first, and each only once."""
    enrolled: Person | None


def choose_faces(
    recognizer: Recognizer,
    clusters: NamedClusters,
    keep: int,
    progress: Callable[[int, int], None],
    *,
    with_poor: bool,
    allow_namesakes: bool,
) -> ChosenFaces:
    """Find each person's best faces in the photos. The enrollment check then chooses `keep` of them."""
    chosen = ChosenFaces(refused=list(clusters.refused))
    people = _people_of(recognizer, clusters.named, chosen.refused, allow_namesakes)
    limit = max(_MIN_FACES_READ, _FACES_READ_FOR_EACH_KEPT * keep)
    places = [(face.path, face.box) for person in people for face in person.faces[:limit]]
    found = iter(recognizer.portraits_at(places, progress))
    for person in people:
        portraits = {}
        for face in person.faces[:limit]:
            portrait = next(found)
            if isinstance(portrait, PhotoError):
                reason = f"Row {face.row}: {portrait}"
                chosen.refused.append(Enrollment(str(face.path), person.name, "rejected", reason))
            else:
                portraits[face.row] = portrait
        stored = recognizer.gallery.photos(person.enrolled.id) if person.enrolled else []
        stored_hashes = {sample.content_hash for sample in stored}
        for row in _rows_to_offer(portraits, stored_hashes, keep, with_poor):
            chosen.entries.append((person.name, portraits[row], person.details))
            chosen.rows.append(row)
    return chosen


def enrolled_as(recognizer: Recognizer, name: str) -> list[Person]:
    """Return everybody in the gallery who has this name."""
    return [person for person in recognizer.gallery.people(search=name) if name_key(person.name) == name_key(name)]


def _rows_to_offer(portraits: dict[int, Portrait], stored_hashes: set[Any], keep: int, with_poor: bool) -> list[int]:
    stored = [row for row, portrait in portraits.items() if portrait.content_hash in stored_hashes]
    if len(stored) >= keep:
        # An earlier run has chosen already. Choosing again could add other faces.
        return stored
    good = [row for row, portrait in portraits.items() if with_poor or not portrait.problem]
    # If all are poor, the best one is offered, so that its refusal says why.
    return good or stored or list(portraits)[:1]


def _people_of(
    recognizer: Recognizer, clusters: list[NamedCluster], refused: list[Enrollment], allow_namesakes: bool
) -> list[_NamedPerson]:
    """Join the clusters of each person. Whoever the table is unclear about is added to `refused` instead."""
    by_name = defaultdict(list)
    rows_by_face: dict[object, dict[str, int]] = defaultdict(dict)
    for cluster in clusters:
        by_name[name_key(cluster.name)].append(cluster)
        for face in cluster.faces:
            rows_by_face[face.key].setdefault(name_key(cluster.name), face.row)

    people = []
    for same_name in by_name.values():
        name = same_name[0].name
        enrolled = enrolled_as(recognizer, name)
        try:
            by_id = _by_external_id(same_name, enrolled, allow_namesakes)
        except ConflictError as error:
            refused.append(Enrollment(None, name, "rejected", str(error)))
            continue
        for external_id, of_person in by_id.items():
            try:
                faces = _faces_of(of_person, rows_by_face)
                details = _details_of(of_person)
            except ConflictError as error:
                refused.append(Enrollment(None, name, "rejected", str(error)))
                continue
            if external_id:
                details["external_id"] = external_id
            person = next((person for person in enrolled if external_id in (None, person.external_id)), None)
            people.append(_NamedPerson(name, details, faces, person))
    return people


def _by_external_id(
    clusters: list[NamedCluster], enrolled: list[Person], allow_namesakes: bool
) -> dict[str | None, list[NamedCluster]]:
    """Split the clusters of one name by person. Those without an id get the name's id, if it has only one."""
    enrolled_ids = [person.external_id for person in enrolled if person.external_id]
    by_id: dict[str | None, list[NamedCluster]] = defaultdict(list)
    for cluster in clusters:
        external_id = cluster.external_id and _with_its_zeros(cluster.external_id, enrolled_ids)
        is_another_id = external_id and external_id not in enrolled_ids
        if is_another_id and enrolled and len(enrolled_ids) == len(enrolled) and not allow_namesakes:
            raise ConflictError(
                f"Row {cluster.name_row}: {enrolled[0].label} is enrolled, but the table has the ID {external_id}. "
                "A spreadsheet may have changed it. Correct it, or empty it.",
                flags="If this is a different person with the same name, use the namesake option.",
            )
        by_id[external_id].append(cluster)
    table_ids = [external_id for external_id in by_id if external_id]
    if None in by_id and table_ids:
        without_id = by_id.pop(None)
        if len({*table_ids, *enrolled_ids}) > 1 or len(enrolled) > 1:
            raise ConflictError(f"Row {without_id[0].name_row}: several people have this name. Add the external id.")
        by_id[table_ids[0]] += without_id
    return by_id


def _with_its_zeros(external_id: str, enrolled_ids: list[str]) -> str:
    """Return the enrolled id that is meant, where a spreadsheet has turned 007 into 7."""
    fitting = [known for known in enrolled_ids if known.isdecimal() and (known.lstrip("0") or "0") == external_id]
    return fitting[0] if len(fitting) == 1 else external_id


def _faces_of(clusters: list[NamedCluster], rows_by_face: dict[object, dict[str, int]]) -> list[ListedFace]:
    """Return one person's faces, the best first. Raises `ConflictError` if one of them must be somebody else."""
    faces = [face for cluster in clusters for face in cluster.faces]
    faces.sort(key=lambda face: (-face.quality, face.path, face.box))
    by_photo: dict[str, ListedFace] = {}
    for face in faces:
        if len(rows_by_face[face.key]) > 1:
            first, second, *_ = sorted(rows_by_face[face.key].values())
            raise ConflictError(f"Rows {first} and {second} are the same face, but have different names.")
        other = by_photo.setdefault(face.photo_key, face)
        if other.box != face.box:
            first, second = sorted((other.row, face.row))
            raise ConflictError(
                f"Rows {first} and {second} are two faces of {face.path.name}, so they cannot both be this person. "
                "Correct the name, or empty the cluster and name cells of the wrong face."
            )
    return list(by_photo.values())


def _details_of(clusters: list[NamedCluster]) -> dict[str, Any]:
    """Combine the details of one person's rows. Like a name, a detail on one row holds for all."""
    details: dict[str, Any] = {}
    first_rows: dict[str, int] = {}
    for row in (row for cluster in clusters for row in cluster.rows):
        if row.refusal:
            raise ConflictError(row.refusal)
        for detail, value in row.details.items():
            first_row = first_rows.setdefault(detail, row.number)
            if detail == "groups":
                details.setdefault(detail, set()).add(value)
            elif detail != "external_id" and details.setdefault(detail, value) != value:
                raise ConflictError(f"Rows {first_row} and {row.number} are one person, but differ in their {detail}.")
    return details

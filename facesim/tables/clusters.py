"""The table of clusters: writing a row for each face, and reading it again once names are filled in."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from facesim.errors import PhotoError
from facesim.images.photos import content_hash
from facesim.person import folded, is_placeholder, name_key
from facesim.recognition.clusters import ClusteredFace
from facesim.recognition.results import Enrollment
from facesim.tables.cells import Typed
from facesim.tables.locating import PhotosOnDisk, check_first_paths, locate
from facesim.tables.people import PersonRow, guessed_path_warning
from facesim.tables.reading import looks_like_a_photo
from facesim.tables.writing import Cell, write_table

Box = tuple[int, int, int, int]
HEADINGS = ("photo", "box", "cluster", "name", "external_id", "quality", "problem", "recognised_as")
_BOX = re.compile(r"[\[(]?\s*" + r"[\s,;]+".join([r"(-?\d{1,6})"] * 4) + r"\s*[\])]?")
_NAMES_LIKE_PLACEHOLDERS = ("Na", "Nan", "Nat")


def write_clusters(file: BinaryIO, name: Path, faces: Iterable[ClusteredFace]) -> None:
    """Write the faces by cluster, the best first. Faces that are in no cluster come last."""
    ordered = sorted(faces, key=lambda face: (face.cluster is None, face.cluster or 0, -face.quality))
    write_table(file, name, HEADINGS, map(_cells_of, ordered))


def _cells_of(face: ClusteredFace) -> list[Cell]:
    # A whole path still leads to the photo after the table has been saved in another folder.
    photo = str(Path(face.path).absolute()) if face.path else None
    # Without the brackets, a spreadsheet may read the box as one number with thousands separators.
    box = f"[{' '.join(map(str, face.box))}]"
    cluster = Typed.of(str(face.cluster), face.cluster, "0") if face.cluster else None
    quality = Typed.of(f"{face.quality:.2f}", round(face.quality, 2), "0.00")
    return [photo, box, cluster, face.name, face.external_id, quality, face.problem, face.name]


@dataclass(frozen=True)
class ListedFace:
    """A row's face, whose photo was found."""

    row: int
    path: Path
    box: Box
    quality: float
    photo_key: str
    """Equal for all copies of one photo."""

    @property
    def key(self) -> tuple[str, Box]:
        return self.photo_key, self.box


@dataclass(frozen=True)
class NamedCluster:
    """A cluster that has a name, or a single face that has one of its own."""

    name: str
    external_id: str | None
    name_row: int
    """The first row that has the name."""
    rows: list[PersonRow]
    faces: list[ListedFace]


@dataclass
class NamedClusters:
    """What a table of clusters says about who is who. The order of its rows does not matter."""

    named: list[NamedCluster] = field(default_factory=list)
    refused: list[Enrollment] = field(default_factory=list)
    """A rejection for each cluster that contradicts itself, and for each named face that cannot be found."""
    unnamed: int = 0
    """How many clusters have no name."""
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Sequence[PersonRow], photos: PhotosOnDisk) -> "NamedClusters":
        result = cls()
        by_cluster: dict[str, list[PersonRow]] = defaultdict(list)
        groups = []
        left_out = []
        for row in rows:
            if not (_cell(row, "box") or _name_in(row) or looks_like_a_photo(row.photo)):
                continue  # Such as a row of totals.
            if cluster := _cluster_in(row):
                by_cluster[cluster].append(row)
            elif typed_name_in(row):
                groups.append([row])
            else:
                left_out.append(row)
        for cluster, cluster_rows in by_cluster.items():
            result._add_to_groups(cluster, cluster_rows, groups)
        if not groups:
            return result

        faces = result._find_faces([row for group in groups for row in group], left_out, photos)
        unwanted = {faces[row.number].key for row in left_out if row.number in faces}
        for group in groups:
            group_faces = [faces[row.number] for row in group if row.number in faces]
            if _cluster_in(group[0]):
                # A face that was taken out of its cluster must not come back through a copy of its photo.
                group_faces = [face for face in group_faces if face.key not in unwanted]
            name_row = next(row for row in group if _name_in(row))
            external_id = next(filter(None, map(_id_in, group)), None)
            result.named.append(NamedCluster(_name_in(name_row), external_id, name_row.number, group, group_faces))
        return result

    def _add_to_groups(self, cluster: str, rows: list[PersonRow], groups: list[list[PersonRow]]) -> None:
        """Add a cluster's rows if they name exactly one person. Otherwise record why the cluster is not enrolled."""
        names = _first_rows((_name_in(row), row.number) for row in rows)
        ids = _first_rows((_id_in(row), row.number) for row in rows)
        if not names:
            self.unnamed += 1
            if ids:
                self.warnings.append(f"Row {ids[0][1]} has an external id, but its cluster has no name.")
        elif len(names) > 1 or len(ids) > 1:
            what, values = ("names", names) if len(names) > 1 else ("external ids", ids)
            listed = ", ".join(f"{value!r} in row {number}" for value, number in values)
            reason = (
                f"Cluster {cluster} has different {what}: {listed}. "
                "Correct them, or empty the cluster cell of each face that is somebody else."
            )
            self.refused.append(Enrollment(None, names[0][0], "rejected", reason))
        else:
            groups.append(rows)

    def _find_faces(
        self, named: list[PersonRow], left_out: list[PersonRow], photos: PhotosOnDisk
    ) -> dict[int, ListedFace]:
        """Return the faces by their row numbers. Of those left out, only possible copies of a named one are found."""
        check_first_paths([row.photo for row in named], photos)
        named_boxes = {_box_in(row) for row in named}
        rows = named + [row for row in left_out if _box_in(row) in named_boxes]
        located = locate((row.photo for row in rows), photos)
        places = {}
        for position, row in enumerate(rows):
            box = _box_in(row)
            path = located[row.photo].key
            if box and path:
                places[row.number] = Path(path), box
            elif position < len(named):
                cause = "the photo was not found." if box else _about_a_bad_box(row)
                self.refused.append(Enrollment(row.photo, _name_in(row), "rejected", f"Row {row.number}: {cause}"))
        self.warnings += [guessed_path_warning(typed) for typed, found in located.items() if found.key and found.remark]
        hashes = _hashes_of_possible_copies(places.values())
        qualities = {row.number: _quality_in(row) for row in rows}
        return {
            number: ListedFace(number, path, box, qualities[number], hashes.get(path, str(path)))
            for number, (path, box) in places.items()
        }


def typed_name_in(row: PersonRow) -> str:
    """Return the row's name, unless it is only the one that `facesim cluster` filled in."""
    name = _name_in(row)
    filled_in = _unescaped(_cell(row, "recognised_as"))
    return "" if name_key(name) == name_key(filled_in) else name


def _hashes_of_possible_copies(places: Iterable[tuple[Path, Box]]) -> dict[Path, str]:
    """Hash the photos that have a box in common with another photo. No other photo can be a copy."""
    paths_by_box = defaultdict(set)
    for path, box in places:
        paths_by_box[box].add(path)
    hashes = {}
    for path in {path for paths in paths_by_box.values() if len(paths) > 1 for path in paths}:
        with suppress(PhotoError):  # It is reported when its faces are read.
            hashes[path] = content_hash(path)
    return hashes


def _first_rows(values: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    """Return each different value, with the first row that has it. Blanks do not count."""
    first: dict[str, tuple[str, int]] = {}
    for value, number in values:
        if value:
            first.setdefault(name_key(value), (value, number))
    return list(first.values())


def _cell(row: PersonRow, role: str) -> str:
    return (row.face_cells or {}).get(role, "")


def _unescaped(text: Any) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return re.sub(r"^'(?=[=+@-])", "", text or "")


def _name_in(row: PersonRow) -> str:
    """Return the row's name. People write `?` or `unknown` beside a stranger, who must not be enrolled."""
    name = _unescaped(row.fields.get("name"))
    if name in _NAMES_LIKE_PLACEHOLDERS:
        return name
    return "" if is_placeholder(name) or name_key(name) == "unknown" else name


def _id_in(row: PersonRow) -> str:
    return _unescaped(row.external_id)


def _cluster_in(row: PersonRow) -> str:
    """Return the cluster's label. A spreadsheet may write 1 as 01 or 1.00."""
    cell = _cell(row, "cluster")
    return "" if is_placeholder(cell) else re.sub(r"^0*(\d+)([.,]0{1,2})?$", r"\1", name_key(cell))


def _box_in(row: PersonRow) -> Box | None:
    found = _BOX.fullmatch(_cell(row, "box"))
    if not found:
        return None
    x1, y1, x2, y2 = map(int, found.groups())
    return x1, y1, x2, y2


def _about_a_bad_box(row: PersonRow) -> str:
    return f"the box {_cell(row, 'box')[:60]!r} is not four numbers, such as [40 25 160 180]."


def _quality_in(row: PersonRow) -> float:
    """Return the quality. It only decides which faces are read first, so a cell that is no number counts as 0."""
    try:
        quality = float(folded(_cell(row, "quality")).replace(",", "."))
    except ValueError:
        return 0.0
    return quality if math.isfinite(quality) else 0.0

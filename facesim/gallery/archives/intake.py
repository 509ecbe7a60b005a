"""Bringing many people into a gallery at once, inside one transaction."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import people, samples
from facesim.gallery.database import schema
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Person, name_key
from facesim.gallery.records import Imported, OnConflict, Sample
from facesim.matching.vectors import template_of

_ROWS_AT_ONCE = 1000
_CONFLICTS_SHOWN = 20


@dataclass
class Intake:
    """Newcomers' ids are their old ones plus the gallery's last, so an empty gallery keeps them as they were."""

    transaction: Transaction
    on_conflict: OnConflict
    _pending: list[tuple[Person, list[Sample]]] = field(default_factory=list)
    _pending_rows: int = 0
    _conflicts: list[str] = field(default_factory=list)
    _clashed: set[int] = field(default_factory=set)
    _people: int = 0
    _photos: int = 0

    def __post_init__(self) -> None:
        if self.on_conflict not in ("stop", "skip", "merge"):
            raise InvalidInputError(f"On a conflict, an import can stop, skip or merge, not {self.on_conflict!r}.")
        self._person_offset = self.transaction.state.last_person_id
        self._sample_offset = self.transaction.state.last_sample_id

    def add(self, person: Person, faces: list[Sample]) -> None:
        self._pending.append((person, faces))
        self._pending_rows += len(faces)
        if self._pending_rows >= _ROWS_AT_ONCE:
            self.flush()

    def person_id(self, old: int) -> int | None:
        """Return the new id of an archived person, or None if they were already in the gallery."""
        return None if old in self._clashed else old + self._person_offset

    def sample_id(self, old: int) -> int:
        return old + self._sample_offset

    def flush(self) -> None:
        if not self._pending:
            return
        batch, self._pending, self._pending_rows = self._pending, [], 0
        keys = [name_key(person.name) for person, _ in batch]
        names = self._holders(schema.people.c.name_key, keys)
        badges = self._holders(schema.people.c.external_id, [one.external_id for one, _ in batch if one.external_id])
        person_rows, sample_rows = [], []
        for key, (person, faces) in zip(keys, batch, strict=True):
            if key in names or person.external_id in badges:
                self._clash(person, faces, names.get(key), badges.get(person.external_id))
                continue
            id = person.id + self._person_offset
            template = template_of(np.array([face.vector for face in faces]))
            person_rows.append(people.row_of(self.transaction, person, template) | {"id": id, "photos": len(faces)})
            sample_rows += [vars(face) | {"id": self.sample_id(face.id), "person_id": id} for face in faces]
        self._insert(person_rows, sample_rows)

    def finish(self) -> Imported:
        self.flush()
        if self._conflicts:
            more = len(self._conflicts) - _CONFLICTS_SHOWN
            raise ConflictError(
                f"Nothing was imported: {'; '.join(self._conflicts[:_CONFLICTS_SHOWN])}"
                f"{f'; and {more:,} more conflicts' if more > 0 else ''}. Rename them, or choose to skip or merge."
            )
        return Imported(self._people, self._photos, len(self._clashed))

    def _holders(self, column: sa.Column[str], values: list[str]) -> dict[str | None, Person]:
        query = sa.select(column, *people.COLUMNS).where(column.in_(values))
        return {value: Person(*fields) for value, *fields in self.transaction.execute(query)} if values else {}

    def _insert(self, person_rows: list[dict[str, Any]], sample_rows: list[dict[str, Any]]) -> None:
        state = self.transaction.state
        if person_rows:
            self.transaction.execute(schema.people.insert(), person_rows)
            state.last_person_id = max(state.last_person_id, *(row["id"] for row in person_rows))
        if sample_rows:
            self.transaction.execute(schema.samples.insert(), sample_rows)
            state.last_sample_id = max(state.last_sample_id, *(row["id"] for row in sample_rows))
        self._people += len(person_rows)
        self._photos += len(sample_rows)

    def _clash(self, person: Person, faces: list[Sample], namesake: Person | None, holder: Person | None) -> None:
        self._clashed.add(person.id)
        if self.on_conflict == "skip":
            return
        if holder and holder != namesake:
            self._conflicts.append(f"the external id of {person.name!r} belongs to {holder.name!r}")
        elif namesake and person.external_id and namesake.external_id not in (None, person.external_id):
            self._conflicts.append(f"{namesake.name!r} is already here with another external id")
        elif namesake and self.on_conflict == "merge":
            self._merge(namesake, person, faces)
        else:
            self._conflicts.append(f"{person.name!r} is already in the gallery")

    def _merge(self, target: Person, person: Person, faces: list[Sample]) -> None:
        held = samples.of_person(self.transaction, target.id)
        hashes, vectors = {one.content_hash for one in held} - {None}, {one.vector.tobytes() for one in held}
        fresh = [face for face in faces if face.content_hash not in hashes and face.vector.tobytes() not in vectors]
        rows = [vars(replace(face, id=self.sample_id(face.id), person_id=target.id)) for face in fresh]
        self._insert([], rows)
        samples.refresh_template(self.transaction, target.id)
        people.inherit(self.transaction, target, person)

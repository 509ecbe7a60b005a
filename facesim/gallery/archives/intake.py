"""Bringing many people and their visits into a gallery at once, inside one transaction."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import people, samples
from facesim.gallery.archives import VisitRecord
from facesim.gallery.database import schema
from facesim.gallery.database.schema import visits
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.merging import Merge
from facesim.gallery.person import Person, name_key
from facesim.gallery.records import Imported, OnConflict, Sample
from facesim.gallery.visits import insert
from facesim.words import counted

_ROWS_AT_ONCE = 1000
_CONFLICTS_SHOWN = 20


def _spellings(person: Person) -> list[str]:
    return people.spellings_of(person.external_id) if person.external_id else []


class _NewIds:
    """A gallery that never held anybody keeps an archive's ids. Any other gives out its next ones."""

    def __init__(self, last: int) -> None:
        self.last, self._keeps = last, last == 0
        self._given: dict[int, int] = {}

    def give(self, old: int) -> int:
        if old in self._given:
            raise KeyError(old)
        new = old if self._keeps else self.last + 1
        self.last = max(self.last, new)
        if not self._keeps:
            self._given[old] = new
        return new

    def __getitem__(self, old: int) -> int:
        return old if self._keeps else self._given[old]


@dataclass
class Intake:
    transaction: Transaction
    on_conflict: OnConflict
    merged_into: dict[int, int] = field(default_factory=dict)
    """For each archived person who was joined with somebody here, that one's id."""
    _pending: list[tuple[Person, list[Sample], bool, datetime]] = field(default_factory=list)
    _pending_rows: int = 0
    _conflicts: list[str] = field(default_factory=list)
    _lost: list[str] = field(default_factory=list)
    _clashed: set[int] = field(default_factory=set)
    _people: int = 0
    _photos: int = 0

    def __post_init__(self) -> None:
        if self.on_conflict not in ("stop", "skip", "merge"):
            raise InvalidInputError(f"On a conflict, an import can stop, skip or merge, not {self.on_conflict!r}.")
        self._last_resident = self.transaction.state.last_person_id
        self._is_a_restore = not people.count(self.transaction)
        self._person_ids = _NewIds(self._last_resident)
        self._sample_ids = _NewIds(self.transaction.state.last_sample_id)

    def add(
        self, person: Person, faces: list[Sample], *, namesake: bool = False, joined: datetime | None = None
    ) -> None:
        """`namesake` says that the person's own gallery knew somebody else of that name."""
        now = datetime.now(UTC)
        # The log of a gallery that is in use knows nothing of their earlier days, so it must not call them absent then.
        joined = (joined or min((face.added for face in faces), default=now)) if self._is_a_restore else now
        self._pending.append((person, faces, namesake, joined))
        self._pending_rows += len(faces) or 1
        if self._pending_rows >= _ROWS_AT_ONCE:
            self.flush()

    def person_id(self, old: int) -> int | None:
        """Return the new id of an archived person, or None if they were already in the gallery."""
        return None if old in self._clashed else self._person_ids[old]

    def id_if_known(self, old: int) -> int | None:
        with suppress(KeyError):
            return self.person_id(old)
        return None

    def sample_id(self, old: int) -> int:
        return self._sample_ids[old]

    def flush(self) -> None:
        if not self._pending:
            return
        batch, self._pending, self._pending_rows = self._pending, [], 0
        keys = [name_key(person.name) for person, *_ in batch]
        names = self._residents(schema.people.c.name_key, keys)
        badges = self._residents(
            schema.people.c.external_id, [spelling for one, *_ in batch for spelling in _spellings(one)]
        )
        person_rows, sample_rows = [], []
        for key, (person, faces, namesake, joined) in zip(keys, batch, strict=True):
            same_name, holder = (
                names.get(key, []),
                next((badges[one][0] for one in _spellings(person) if one in badges), None),
            )
            if namesake:
                # The name alone does not say who this is, so only an entry with the same external id, or none, clashes.
                same_name = [one for one in same_name if one.external_id in (person.external_id, *_spellings(person))]
            if same_name or holder:
                self._clash(person, faces, same_name, holder)
                continue
            id = self._person_ids.give(person.id)
            derived = samples.derived_from([(face.vector, face.origin) for face in faces])
            person_rows.append(people.row_of(self.transaction, person, joined) | derived | {"id": id})
            sample_rows += self._rows_of(faces, id)
        self._insert(person_rows, sample_rows)

    def finish(self) -> Imported:
        self.flush()
        if self._conflicts:
            more = len(self._conflicts) - _CONFLICTS_SHOWN
            choice = "skip them" if self.on_conflict == "merge" else "skip or merge"
            raise ConflictError(
                f"Nothing was imported: {'; '.join(self._conflicts[:_CONFLICTS_SHOWN])}"
                f"{f'; and {more:,} more conflicts' if more > 0 else ''}. Rename them, or choose to {choice}."
            )
        newcomers = f", up to id {self._person_ids.last}" if self._people else ""
        self.transaction.record("imported", detail=f"{counted(self._people, 'new person', 'new people')}{newcomers}")
        return Imported(self._people, self._photos, len(self._clashed), self._lost)

    def _residents(self, column: sa.Column[str], values: list[str]) -> dict[str | None, list[Person]]:
        """Those who were here before the import. The archive's people never clash with each other."""
        found: dict[str | None, list[Person]] = {}
        query = sa.select(column, *people.COLUMNS).where(column.in_(values))
        for value, *fields in self.transaction.execute(query) if values and self._last_resident else ():
            if (person := Person(*fields)).id <= self._last_resident:
                found.setdefault(value, []).append(person)
        return found

    def _rows_of(self, faces: list[Sample], owner: int) -> list[dict[str, Any]]:
        return [vars(face) | {"id": self._sample_ids.give(face.id), "person_id": owner} for face in faces]

    def _insert(self, person_rows: list[dict[str, Any]], sample_rows: list[dict[str, Any]]) -> None:
        for table, rows in ((schema.people, person_rows), (schema.samples, sample_rows)):
            if rows:
                self.transaction.execute(table.insert(), rows)
        state = self.transaction.state
        state.last_person_id, state.last_sample_id = self._person_ids.last, self._sample_ids.last
        self._people += len(person_rows)
        self._photos += len(sample_rows)

    def _clash(self, person: Person, faces: list[Sample], same_name: list[Person], holder: Person | None) -> None:
        self._clashed.add(person.id)
        if self.on_conflict == "skip":
            return
        target = holder or next((one for one in same_name if one.name == person.name), same_name[0])
        if holder and holder not in same_name:
            self._conflicts.append(f"the external id of {person.name!r} belongs to {holder.name!r}")
        elif person.external_id and target.external_id not in (None, *_spellings(person)):
            self._conflicts.append(f"{target.name!r} is already here with another external id")
        elif not holder and sum(one.name == target.name for one in same_name) > 1:
            self._conflicts.append(f"several people here are named {person.name!r}")
        elif self.on_conflict == "merge":
            self._merge(people.get(self.transaction, target.id), person, faces)
        else:
            self._conflicts.append(f"{person.name!r} is already in the gallery")

    def _merge(self, target: Person, person: Person, faces: list[Sample]) -> None:
        self.merged_into[person.id] = target.id
        held = samples.of_person(self.transaction, target.id)
        hashes, vectors = {one.content_hash for one in held} - {None}, {one.vector.tobytes() for one in held}
        fresh = [face for face in faces if face.content_hash not in hashes and face.vector.tobytes() not in vectors]
        fresh = [face for face in fresh if face.origin != "learned"]
        if fresh and target.withdrawn:
            self._lost.append(f"{target.name}: {counted(len(fresh), 'photo')}, because they withdrew their consent")
            fresh = []
        if person.withdrawn and not target.withdrawn and (target.consent or date.min) <= person.withdrawn:
            if target.photos:
                self._conflicts.append(f"{person.name!r} withdrew their consent in the backup, and has photos here")
            people.note_withdrawal(self.transaction, target.id, person.withdrawn)
        if fresh:
            self.transaction.record("imported", target.id, counted(len(fresh), "photo"))
        self._insert([], self._rows_of(fresh, target.id))
        samples.refresh_template(self.transaction, target.id)
        merge = Merge.of(person, target)
        people.edit(self.transaction, target.id, merge.details)
        self._lost += [f"{target.name}: {lost}" for lost in merge.lost]


class VisitIntake:
    """Each visit is kept for as long as the gallery that logged it would have kept it, if that is longer."""

    def __init__(self, intake: Intake, archived_days: int | None) -> None:
        self._intake, self._transaction = intake, intake.transaction
        self._days = self._transaction.settings.log_days
        self._archived_days = archived_days or self._days
        self._kept_longer = self._past_their_time = 0

    def add(self, record: VisitRecord) -> None:
        self._intake.flush()
        joined_to = self._intake.merged_into.get(record.person_id)
        person_id = joined_to or self._intake.person_id(record.person_id)
        if person_id is None or (joined_to and self._is_logged(person_id, record)):
            return
        last_seen, now = record.last_seen or record.time, self._transaction.trusted_time
        own_end, archived_end = (last_seen + timedelta(days) for days in (self._days, self._archived_days))
        archived_end = record.kept_until or archived_end
        if max(own_end, archived_end) < now:
            self._past_their_time += 1
            return
        self._kept_longer += own_end < now
        row = {
            "person_id": person_id,
            "last_seen": last_seen,
            "kept_until": archived_end if archived_end > own_end else None,
        }
        visit_id = insert(self._transaction, record.model_dump(exclude={"type", "photo_ids"}) | row)
        for photo_id in record.photo_ids:
            # A merge leaves some photos out.
            with suppress(KeyError):
                photo = schema.samples.c.id == self._intake.sample_id(photo_id), schema.samples.c.person_id == person_id
                self._transaction.execute(schema.samples.update().where(*photo), {"visit_id": visit_id})

    def notes(self) -> list[str]:
        notes, own = [], f"the {counted(self._days, 'day')} for which this gallery keeps its log"
        if self._kept_longer:
            notes.append(
                f"Older than {own}: {counted(self._kept_longer, 'visit')}. "
                "They stay for as long as the backup's own gallery would have kept them."
            )
        if self._past_their_time:
            notes.append(
                f"Left out, as older than {own}, and past the backup's own time too: "
                f"{counted(self._past_their_time, 'visit')}."
            )
        return notes

    def _is_logged(self, person_id: int, record: VisitRecord) -> bool:
        is_theirs = visits.c.person_id == person_id
        # A camera's visit may have been given to somebody else since.
        whose = is_theirs if record.key else is_theirs | (schema.IS_BY_HAND & visits.c.score.is_(None))
        same = whose, visits.c.time == record.time, visits.c.camera == record.camera
        return self._transaction.execute(sa.select(visits.c.id).where(*same)).first() is not None

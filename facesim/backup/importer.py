"""Bringing many people into a gallery at once, inside one transaction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from facesim.backup.erasures import Archived, Erasures, Selection
from facesim.database import schema
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import people, samples
from facesim.gallery.erased import Cause
from facesim.gallery.merging import Merge
from facesim.gallery.sample import Sample
from facesim.person import DETAILS, TITLES, ExternalId, Person, name_key, shown
from facesim.words import counted

OnConflict = Literal["stop", "skip", "merge", "replace"]


@dataclass(frozen=True)
class Imported:
    """What `gallery.import_file` did or, in a dry run, would do. `people` and `photos` count those that were added."""

    people: int
    photos: int
    conflicts: int
    """How many people were already there, and were skipped, merged or replaced."""
    lost: list[str] = field(default_factory=list, compare=False)
    """The fields of merged people that gave way to the gallery's own."""
    notes: list[str] = field(default_factory=list, compare=False)
    """What was left out, and what must be set again."""
    changes: list[str] = field(default_factory=list, compare=False)
    """A line for each person who is added, and for each change to one who was here. It ends after 1,000 lines."""
    made: datetime | None = field(default=None, compare=False)
    """When the backup was written. An .npz does not say."""


_MAX_CHANGES_LISTED = 1000
_ROWS_AT_ONCE = 1000
_NAMES_SHOWN = 20


def _spellings(person: Person) -> list[str]:
    return people.spellings_of(person.external_id) if person.external_id else []


class _NewIds:
    """Maps an archive's ids to the gallery's.

    A gallery that never held anybody keeps the archive's ids. Any other gives out its next ones.
    """

    def __init__(self, last: int) -> None:
        self.last = last
        self._keeps_ids = last == 0
        self._given: dict[int, int] = {}

    def give(self, old: int) -> int:
        if old in self._given:
            raise KeyError(old)
        new = old if self._keeps_ids else self.last + 1
        self.last = max(self.last, new)
        if not self._keeps_ids:
            self._given[old] = new
        return new

    def __getitem__(self, old: int) -> int:
        return old if self._keeps_ids else self._given[old]


@dataclass(frozen=True)
class ImportOptions:
    on_conflict: OnConflict = "stop"
    only: Sequence[str | ExternalId] = ()
    """The people to import. With none, everybody is."""
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.on_conflict not in get_args(OnConflict):
            raise InvalidInputError(
                f"On a conflict, an import can stop, skip, merge or replace, not {self.on_conflict!r}."
            )
        if not all(isinstance(who, str | ExternalId) for who in self.only):
            raise InvalidInputError("The people to import are given by their names, or as an `ExternalId`.")


class Importer:
    def __init__(self, transaction: Transaction, options: ImportOptions) -> None:
        self.transaction = transaction
        self.merged_into: dict[int, int] = {}
        """For each archived person who was merged with somebody in the gallery, the id of that somebody."""
        self._on_conflict = options.on_conflict
        self._selection = Selection(options.only)
        self._erasures = Erasures(transaction)
        self._last_existing_id = transaction.state.last_person_id
        self._is_a_restore = not people.count(transaction)
        self._person_ids = _NewIds(self._last_existing_id)
        self._sample_ids = _NewIds(transaction.state.last_sample_id)
        self._pending: list[Archived] = []
        self._pending_rows = 0
        self._not_added: set[int] = set()
        self._replacements: dict[int, dict[str, Any]] = {}
        self._people = 0
        self._photos = 0
        self._already_here = 0
        self._photos_left_out: set[int] = set()
        self._erased_people: list[str] = []
        self._conflicts: list[str] = []
        self._changes: list[str] = []
        self._lost: list[str] = []

    def add(self, archived: Archived) -> None:
        if not self._selection.takes(archived.person):
            self._not_added.add(archived.person.id)
            return
        self._pending.append(archived)
        self._pending_rows += len(archived.faces) or 1
        if self._pending_rows >= _ROWS_AT_ONCE:
            self.flush()

    def person_id(self, old: int) -> int | None:
        """Return the new id of an archived person, or None if they were already here or are left out."""
        return None if old in self._not_added else self._person_ids[old]

    def id_if_known(self, old: int) -> int | None:
        with suppress(KeyError):
            return self.person_id(old)
        return None

    def sample_id(self, old: int) -> int:
        return self._sample_ids[old]

    def sample_id_if_taken(self, old: int) -> int | None:
        return None if old in self._photos_left_out else self._sample_ids[old]

    def flush(self) -> None:
        """Write the pending people, each as a new person or into their counterpart in the gallery."""
        batch = self._pending
        if not batch:
            return
        self._pending = []
        self._pending_rows = 0
        table = schema.people
        by_uid = self._existing_people(table.c.uid, [archived.uid for archived in batch])
        by_name = self._existing_people(table.c.name_key, [name_key(archived.person.name) for archived in batch])
        external_ids = [spelling for archived in batch for spelling in _spellings(archived.person)]
        by_external_id = self._existing_people(table.c.external_id, external_ids)
        person_rows: list[dict[str, Any]] = []
        sample_rows: list[dict[str, Any]] = []
        for archived in batch:
            person = archived.person
            if archived.uid in by_uid:
                self._resolve_conflict(archived, by_uid[archived.uid][0], None)
                continue
            same_name = by_name.get(name_key(person.name), [])
            if archived.namesake:
                # The name alone does not say who this is, so only an entry with the same external id, or none, clashes.
                fitting_ids = (person.external_id, *_spellings(person))
                same_name = [existing for existing in same_name if existing.external_id in fitting_ids]
            holders = (by_external_id[spelling][0] for spelling in _spellings(person) if spelling in by_external_id)
            holder = next(holders, None)
            if self._stays_erased(archived, has_a_counterpart=bool(same_name or holder)):
                self._not_added.add(person.id)
            elif same_name or holder:
                counterpart, doubt = _counterpart(person, same_name, holder)
                self._resolve_conflict(archived, counterpart, doubt)
            else:
                person_rows.append(self._new_person_row(archived, sample_rows))
        self._insert(person_rows, sample_rows)

    def finish(self) -> Imported:
        self.flush()
        self._selection.check()
        if self._conflicts:
            choice = "skip, merge or replace" if self._on_conflict == "stop" else "skip them"
            listed = _listed(self._conflicts, "; ", "more conflicts")
            raise ConflictError(
                f"Nothing was imported: {listed}. Choose to {choice}, or import only the people whom you need.",
                flags="The options are --on-conflict and --person.",
            )
        self._replace_fields()
        # A restore also takes over the cameras, the keys and the history, which may not have been written yet.
        if self.transaction.has_changed_rows or (self._is_a_restore and not self._selection):
            detail = counted(self._people, "new person", "new people")
            if self._people:
                detail += f", up to id {self._person_ids.last}"
            self.transaction.record("imported", detail=detail)
        return Imported(self._people, self._photos, self._already_here, self._lost, self._notes(), self._changes)

    def _notes(self) -> list[str]:
        notes = []
        if self._erased_people:
            listed = _listed(self._erased_people, ", ", "more")
            notes.append(
                f"Left out, because they were erased from this gallery: {listed}. "
                "To bring somebody back, import that person by name."
            )
        if self._photos_left_out:
            photos = counted(len(self._photos_left_out), "photo")
            notes.append(f"Left out, because they were erased here or belong to somebody else now: {photos}.")
        return notes

    def _note_change(self, line: str) -> None:
        if len(self._changes) < _MAX_CHANGES_LISTED:
            self._changes.append(line)

    def _stays_erased(self, archived: Archived, *, has_a_counterpart: bool) -> bool:
        cause = self._erasures.of_person(archived, has_a_counterpart=has_a_counterpart)
        if cause == "withdrawal" and self._selection:
            raise ConflictError(
                f"Nothing was imported: {archived.person.name!r} withdrew their consent, so no backup brings them "
                "back. If they agree again, enroll them."
            )
        if cause is None or self._selection:
            return False
        self._erased_people.append(archived.person.label)
        return True

    def _photos_to_take(self, faces: list[Sample], *returning: Cause | None) -> list[Sample]:
        """Leave out erased photos. Those erased for a `returning` cause stay, if the user asked for their person."""
        taken = self._erasures.photos_to_take(faces, returning if self._selection else ())
        if len(taken) < len(faces):
            self._photos_left_out |= {face.id for face in faces} - {face.id for face in taken}
        return taken

    def _new_person_row(self, archived: Archived, sample_rows: list[dict[str, Any]]) -> dict[str, Any]:
        """Return a new person's row, and append their photos' rows to `sample_rows`."""
        # A photo that was erased on its own may have shown somebody else, so it does not return with the person.
        faces = self._photos_to_take(archived.faces, "person", None)
        person_id = self._person_ids.give(archived.person.id)
        sample_rows += self._rows_of(faces, person_id)
        # The log of a gallery that is in use knows nothing of their earlier days, so it must not call them absent then.
        is_known_to_the_log = self._is_a_restore or bool(self._selection and self._erasures.knows(archived))
        joined = archived.joined if is_known_to_the_log else datetime.now(UTC)
        self._note_change(f"{archived.person.label}: added, with {counted(len(faces), 'photo')}.")
        derived = samples.derived_from([(face.vector, face.origin) for face in faces])
        return people.row_of(self.transaction, archived.person, joined, archived.uid) | derived | {"id": person_id}

    def _existing_people(self, column: sa.Column[str], values: list[str]) -> dict[str | None, list[Person]]:
        """Find the people who have one of the `values` in `column`, keyed by that value.

        Only those who were here before the import count, because the archive's people never clash with each other.
        """
        found: dict[str | None, list[Person]] = {}
        if not values or not self._last_existing_id:
            return found
        query = sa.select(column, *people.COLUMNS).where(column.in_(values))
        for value, *fields in self.transaction.execute(query):
            person = Person(*fields)
            if person.id <= self._last_existing_id:
                found.setdefault(value, []).append(person)
        return found

    def _rows_of(self, faces: list[Sample], owner: int) -> list[dict[str, Any]]:
        return [vars(face) | {"id": self._sample_ids.give(face.id), "person_id": owner} for face in faces]

    def _insert(self, person_rows: list[dict[str, Any]], sample_rows: list[dict[str, Any]]) -> None:
        for table, rows in ((schema.people, person_rows), (schema.samples, sample_rows)):
            if rows:
                self.transaction.execute(table.insert(), rows)
        self.transaction.state.last_person_id = self._person_ids.last
        self.transaction.state.last_sample_id = self._sample_ids.last
        self._people += len(person_rows)
        self._photos += len(sample_rows)

    def _resolve_conflict(self, archived: Archived, existing: Person, doubt: str | None) -> None:
        """Handle somebody who is here already. A `doubt` says why `existing` may be somebody else."""
        person = archived.person
        self._not_added.add(person.id)
        self._already_here += 1
        if self._on_conflict == "skip":
            return
        if doubt or self._on_conflict == "stop":
            self._conflicts.append(doubt or f"{person.name!r} is already in the gallery")
            return
        target = people.get(self.transaction, existing.id)
        self.merged_into[person.id] = target.id
        self._add_photos(target, archived)
        self._follow_refusals(target, person)
        if self._on_conflict == "replace":
            names = [name for name in ("name", *DETAILS) if name in archived.known_fields]
            self._replacements[target.id] = {name: getattr(person, name) for name in names}
        else:
            merge = Merge.of(person, target)
            self._edit(target, merge.details)
            self._lost += [f"{target.name}: {lost}" for lost in merge.lost]

    def _add_photos(self, target: Person, archived: Archived) -> None:
        held = samples.of_person(self.transaction, target.id)
        hashes = {face.content_hash for face in held} - {None}
        vectors = {face.vector.tobytes() for face in held}
        fresh = [
            face
            for face in archived.faces
            if face.origin != "learned" and face.content_hash not in hashes and face.vector.tobytes() not in vectors
        ]
        if fresh and target.refuses:
            self._lost.append(f"{target.name}: {counted(len(fresh), 'photo')}, because they withdrew their consent")
            return
        if self._on_conflict == "merge":
            fresh = self._photos_to_take(fresh, "photo", "person", None)
        else:
            fresh = self._photos_to_take(fresh)
        if fresh:
            self.transaction.record("imported", target.id, counted(len(fresh), "photo"))
            self._note_change(f"{target.label}: gains {counted(len(fresh), 'photo')}.")
            self._insert([], self._rows_of(fresh, target.id))
            samples.refresh_template(self.transaction, target.id)

    def _follow_refusals(self, target: Person, person: Person) -> None:
        """Carry over a withdrawal or a refusal from the archive, unless the person has agreed since."""
        agreed_on = target.consent or date.min
        if person.withdrawn and not target.withdrawn and agreed_on <= person.withdrawn:
            if target.photos:
                self._conflicts.append(f"{person.name!r} withdrew their consent in the backup, and has photos here")
            people.note_withdrawal(self.transaction, target.id, person.withdrawn)
        elif person.declined and not target.refuses and agreed_on < person.declined:
            people.note_declining(self.transaction, target.id, person.declined)

    def _replace_fields(self) -> None:
        before = {person.id: person for person in people.among(self.transaction, self._replacements)}
        # Two people may have exchanged their external ids, so all that change are set free first.
        for person_id, fields in self._replacements.items():
            if "external_id" in fields and fields["external_id"] != before[person_id].external_id:
                people.set_external_id_free(self.transaction, before[person_id])
        for person_id, fields in self._replacements.items():
            self._edit(before[person_id], fields)

    def _edit(self, before: Person, fields: dict[str, Any]) -> None:
        after = people.edit(self.transaction, before.id, fields, namesake=True)
        changed = [field for field in fields if getattr(after, field) != getattr(before, field)]
        for name in changed:
            new = shown(getattr(after, name)) or "none"
            old = shown(getattr(before, name)) or "none"
            self._note_change(f"{after.label}: {TITLES[name]} becomes {new} (was {old}).")


def _counterpart(person: Person, same_name: list[Person], holder: Person | None) -> tuple[Person, str | None]:
    """Return who in the gallery an archived person seems to be, and why that is in doubt, if it is.

    The `holder` is whoever has their external id.
    """
    exact_name = [existing for existing in same_name if existing.name == person.name]
    target = holder or (exact_name or same_name)[0]
    if holder and holder not in same_name:
        return target, f"the external id of {person.name!r} belongs to {holder.name!r}"
    if person.external_id and target.external_id not in (None, *_spellings(person)):
        return target, f"{target.name!r} is already here with another external id"
    if not holder and sum(existing.name == target.name for existing in same_name) > 1:
        return target, f"several people here are named {person.name!r}"
    return target, None


def _listed(items: list[str], separator: str, rest: str) -> str:
    hidden = len(items) - _NAMES_SHOWN
    more = [f"and {hidden:,} {rest}"] if hidden > 0 else []
    return separator.join(items[:_NAMES_SHOWN] + more)

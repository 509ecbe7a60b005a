"""The gallery's side of a roster sync: finding members by external id, and handling leavers and their return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress
from typing import Any

import sqlalchemy as sa

from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.database.schema import leavers
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import erased, listing, people, samples
from facesim.gallery.enrollees import Enrollee, check_no_namesake_withdrew
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.gallery.turns import Turns
from facesim.person import Person, has_expired, is_placeholder, name_key

MEMBERS_AT_ONCE = 500


@dataclass(frozen=True)
class Snapshot:
    """The state of the gallery from which a sync is planned."""

    people: dict[str, Person]
    """The people who have an external id, by that id."""
    held_photos: set[tuple[int, str]]
    """The person's id and the content hash of each stored photo."""
    erased_photos: set[str]
    earlier_expiries: dict[int, date | None]
    """For each leaver, the last day that they would have, had they not left."""

    @classmethod
    def of(cls, store: Store) -> "Snapshot":
        with store.reading() as transaction:
            by_external_id = {}
            for person in listing.page(transaction, listing.Filter()):
                if person.external_id and not is_placeholder(person.external_id):
                    by_external_id[person.external_id] = person
            return cls(
                people=by_external_id,
                held_photos=samples.hashes_by_person(transaction),
                erased_photos=set(erased.photos(transaction)),
                earlier_expiries=earlier_expiries(transaction),
            )


@dataclass(frozen=True, kw_only=True)
class RosterEnrollee(Enrollee):
    """A roster's member to enroll. Only what the plan showed is saved, so that changes made since then survive."""

    as_shown: Person | None
    """The person as they were when the plan was made, or None for a new person."""
    edits: dict[str, Any]
    on_return: date | None
    """The expiry that they would have without their status and their day of leaving."""
    agreed_in_the_roster: bool | None

    def find(self, transaction: Transaction) -> Person | None:
        person = people.find_external(transaction, self.details["external_id"])
        if person is None and self.as_shown:
            raise ConflictError("They were erased, or given another id, meanwhile.")
        if person is None and not self.name:
            raise InvalidInputError("A newcomer needs a name.")
        if person is None:
            check_no_namesake_withdrew(people.named(transaction, self.name))
        return person

    @property
    def agrees_again(self) -> bool:
        """Whether the roster gives consent for somebody who had declined in a roster. It never undoes a withdrawal."""
        return bool(self.agreed_in_the_roster and self.as_shown and self.as_shown.declined)

    def renews_consent_of(self, person: Person) -> bool:
        return self.agrees_again and not person.withdrawn

    def expiry_of(self, person: Person | None) -> date | None:
        """Return the expiry to save. If it was edited since the plan was shown, it may only be shortened."""
        planned: date | None = self.details["expiry"]
        if person is None or (self.as_shown and person.expiry == self.as_shown.expiry):
            return planned
        if "expiry" not in self.edits:
            return person.expiry
        if person.expiry and planned:
            return min(person.expiry, planned)
        return person.expiry or planned

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        expiry = self.expiry_of(person)
        changes = self.changes_with(expiry, is_new=person is None)
        # Consent from a plan that was made before the refusal was recorded does not undo that refusal.
        if person and person.declined and self.agrees_again:
            people.note_declining(transaction, person.id, None)
        person = Enrollee(self.who).store(transaction, person, faces, is_forced=is_forced)
        person = people.edit(transaction, person.id, changes, namesake=True)
        if self.agreed_in_the_roster is False and not person.refuses:
            people.note_declining(transaction, person.id, date.today())
        if self.is_cut_short_by(expiry):
            _keep_for_their_return(transaction, {person.id: self.on_return})
        return person

    def changes_with(self, expiry: date | None, *, is_new: bool) -> dict[str, Any]:
        """Return the values to save, given the expiry that the member gets."""
        changes = self.edits | {"expiry": expiry}
        return {"external_id": self.details["external_id"]} | changes if is_new else changes

    def is_cut_short_by(self, expiry: date | None) -> bool:
        """Return whether this expiry comes from the member's status or day of leaving, so that a return undoes it."""
        return bool(expiry == self.details["expiry"] and expiry != self.on_return)


class RoutineRows:
    """Saves a roster's routine rows, a batch at a time. A `preview` picks the same rows, and stores nothing."""

    def __init__(self, store: Store, *, preview: bool) -> None:
        self._store = store
        self._preview = preview
        self._turns = Turns(store)

    def take(self, members: Sequence[RosterEnrollee]) -> list[bool]:
        """Say of each member, who must bring no photo, whether their row is routine and has been dealt with."""
        begin = self._store.reading if self._preview else self._turns.writing
        with begin() as transaction:
            answers = _routine_among(transaction, members)
            if not self._preview:
                _save_routine(transaction, list(compress(members, answers)))
        return answers


def _routine_among(transaction: Transaction, members: Sequence[RosterEnrollee]) -> list[bool]:
    """Say of each member whether their row can be saved without any further check.

    That holds if they are still as the plan showed them, and no refusal or doubtful namesake is involved.
    """
    table = schema.people
    spellings = [people.spellings_of(member.details["external_id"]) for member in members]
    every_spelling = [spelling for of_one_member in spellings for spelling in of_one_member]
    rows = transaction.execute(sa.select(*people.COLUMNS).where(table.c.external_id.in_(every_spelling)))
    holders = {row.external_id: Person(*row) for row in rows}

    joiners_names = [name_key(member.name) for member in members if member.as_shown is None]
    namesakes = sa.select(table.c.name_key, table.c.external_id, table.c.withdrawn, table.c.declined)
    doubtful_names = set()
    for namesake in transaction.execute(namesakes.where(table.c.name_key.in_(joiners_names))):
        if namesake.external_id is None or namesake.withdrawn or namesake.declined:
            doubtful_names.add(namesake.name_key)

    answers = []
    seen: set[str] = set()
    for member, own_spellings in zip(members, spellings, strict=True):
        person = next((holders[spelling] for spelling in own_spellings if spelling in holders), None)
        is_as_shown = person == member.as_shown and seen.isdisjoint(own_spellings)
        is_plain = member.agreed_in_the_roster is not False and "external_id" not in member.edits
        if person:
            is_beyond_doubt = not person.refuses
        else:
            is_beyond_doubt = bool(member.name) and name_key(member.name) not in doubtful_names
        answers.append(is_as_shown and is_plain and is_beyond_doubt)
        seen.update(own_spellings)
    return answers


def _save_routine(transaction: Transaction, routine: Sequence[RosterEnrollee]) -> None:
    """Save these members, with the same result as the `store` of each."""
    joiners = iter(people.add_all(transaction, [member.name for member in routine if member.as_shown is None]))
    edits = []
    on_return = {}
    for member in routine:
        person = member.as_shown or next(joiners)
        expiry = member.expiry_of(member.as_shown)
        edits.append((person, member.changes_with(expiry, is_new=member.as_shown is None)))
        if member.is_cut_short_by(expiry):
            on_return[person.id] = member.on_return
    people.save_edits(transaction, edits)
    _keep_for_their_return(transaction, on_return)


def earlier_expiries(transaction: Transaction, among: Sequence[int] | None = None) -> dict[int, date | None]:
    """Return the expiry that each leaver had before they left, by their id. `among` limits it to a batch of ids."""
    query = leavers.select()
    if among is not None:
        query = query.where(leavers.c.person_id.in_(among))
    return {row.person_id: row.earlier_expiry for row in transaction.execute(query)}


def remove_leavers(store: Store, as_shown: Iterable[Person], *, erase: bool) -> set[int]:
    """Erase these leavers, or expire them as of yesterday, and return the ids of those who have left.

    Anybody who was renewed or given another id since the plan was shown is skipped: that was not what was confirmed.
    """
    turns = Turns(store)
    gone: set[int] = set()
    for batch in in_batches(as_shown, MEMBERS_AT_ONCE):
        planned = {person.id: person for person in batch}
        with turns.writing() as transaction:
            current = people.among(transaction, planned)
            leaving = [person for person in current if not _differs(person, planned[person.id])]
            if erase:
                people.remove(transaction, [person.id for person in leaving])
            else:
                _expire(transaction, [person for person in leaving if not person.expired])
        gone.update(person.id for person in leaving)
    return gone


def _expire(transaction: Transaction, leaving: Sequence[Person]) -> None:
    on_return = {person.id: person.expiry for person in leaving}
    on_return |= earlier_expiries(transaction, list(on_return))
    yesterday = date.today() - timedelta(days=1)
    people.save_edits(transaction, [(person, {"expiry": yesterday}) for person in leaving])
    _keep_for_their_return(transaction, on_return)


def _differs(person: Person, as_shown: Person) -> bool:
    is_renewed = person.expiry != as_shown.expiry and not has_expired(person.expiry, as_shown.expiry)
    return is_renewed or person.external_id != as_shown.external_id


def _keep_for_their_return(transaction: Transaction, expiries: Mapping[int, date | None]) -> None:
    """Store the expiry that each leaver gets back if they return, by their id. Editing their expiry discards it."""
    if not expiries:
        return
    rows = [{"person_id": person_id, "earlier_expiry": expiry} for person_id, expiry in expiries.items()]
    transaction.execute(leavers.delete().where(leavers.c.person_id.in_(list(expiries))))
    transaction.execute(leavers.insert(), rows)

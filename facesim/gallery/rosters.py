"""The gallery's side of a roster sync: finding members by external id, and handling leavers and their return."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from facesim.database.schema import leavers
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import erased, listing, people, samples
from facesim.gallery.enrollees import Enrollee, check_no_namesake_withdrew
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.person import Person, has_expired, is_placeholder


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
        # Consent from a plan that was made before the refusal was recorded does not undo that refusal.
        if person and person.declined and self.agrees_again:
            people.note_declining(transaction, person.id, None)
        plain = Enrollee(self.who, self.details | {"expiry": expiry})
        person = plain.store(transaction, person, faces, is_forced=is_forced)
        person = people.edit(transaction, person.id, self.edits | {"expiry": expiry}, namesake=True)
        if self.agreed_in_the_roster is False and not person.refuses:
            people.note_declining(transaction, person.id, date.today())
        if expiry == self.details["expiry"] and expiry != self.on_return:
            _keep_for_their_return(transaction, person.id, self.on_return)
        return person


def earlier_expiries(transaction: Transaction, only: int | None = None) -> dict[int, date | None]:
    """Return the expiry that each leaver had before they left, by their id. `only` limits it to one person."""
    query = leavers.select()
    if only is not None:
        query = query.where(leavers.c.person_id == only)
    return {row.person_id: row.earlier_expiry for row in transaction.execute(query)}


def remove_leavers(store: Store, as_shown: Iterable[Person], *, erase: bool) -> set[int]:
    """Erase these leavers, or expire them as of yesterday, and return the ids of those who have left.

    Anybody who was renewed or given another id since the plan was shown is skipped: that was not what was confirmed.
    """
    planned = {person.id: person for person in as_shown}
    with store.writing() as transaction:
        current = people.among(transaction, planned)
        leaving = [person for person in current if not _differs(person, planned[person.id])]
        if erase:
            people.remove(transaction, [person.id for person in leaving])
        else:
            for person in leaving:
                if not person.expired:
                    _expire(transaction, person)
    return {person.id for person in leaving}


def _expire(transaction: Transaction, person: Person) -> None:
    earlier_expiry = earlier_expiries(transaction, person.id).get(person.id, person.expiry)
    yesterday = date.today() - timedelta(days=1)
    people.edit(transaction, person.id, {"expiry": yesterday})
    _keep_for_their_return(transaction, person.id, earlier_expiry)


def _differs(person: Person, as_shown: Person) -> bool:
    is_renewed = person.expiry != as_shown.expiry and not has_expired(person.expiry, as_shown.expiry)
    return is_renewed or person.external_id != as_shown.external_id


def _keep_for_their_return(transaction: Transaction, person_id: int, expiry: date | None) -> None:
    """Store the expiry that a leaver gets back if they return. Editing their expiry discards it."""
    transaction.execute(leavers.delete().where(leavers.c.person_id == person_id))
    transaction.execute(leavers.insert(), {"person_id": person_id, "earlier_expiry": expiry})

"""What the gallery does for a roster: its members by external id, its leavers, and their return."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from facesim.database.schema import leavers
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import erased, listing, people, samples
from facesim.gallery.enrollees import Enrollee, check_is_no_refuser
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.person import Person, has_expired, is_placeholder


@dataclass(frozen=True)
class Snapshot:
    """What a plan is made from."""

    people: dict[str, Person]
    """Those who have an external id, by that."""
    held_photos: set[tuple[int, str]]
    """Each photo's person and hash."""
    erased_photos: set[str]
    earlier_expiries: dict[int, date | None]
    """For each leaver, the last day that they would have, had they not left."""

    @classmethod
    def of(cls, store: Store) -> "Snapshot":
        with store.reading() as transaction:
            everybody = listing.page(transaction, listing.Filter())
            known = {
                one.external_id: one for one in everybody if one.external_id and not is_placeholder(one.external_id)
            }
            photos = samples.hashes_by_person(transaction), set(erased.photos(transaction))
            return cls(known, *photos, earlier_expiries(transaction))


@dataclass(frozen=True, kw_only=True)
class RosterEnrollee(Enrollee):
    """Only what the plan showed is saved, so that a change which somebody made meanwhile survives."""

    as_shown: Person | None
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
            check_is_no_refuser(people.named(transaction, self.name))
        return person

    @property
    def agrees_again(self) -> bool:
        """A roster's yes undoes a roster's no, and never a withdrawal."""
        return bool(self.agreed_in_the_roster and self.as_shown and self.as_shown.declined)

    def renews_consent_of(self, person: Person) -> bool:
        return self.agrees_again and not person.withdrawn

    def expiry_of(self, person: Person | None) -> date | None:
        """An expiry that was edited since the plan was shown may be shortened, and never lengthened."""
        planned: date | None = self.details["expiry"]
        if person is None or (self.as_shown and person.expiry == self.as_shown.expiry):
            return planned
        return min(filter(None, (person.expiry, planned)), default=None) if "expiry" in self.edits else person.expiry

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        expiry = self.expiry_of(person)
        # A yes that was read before the no was recorded does not undo it.
        if person and person.declined and self.agrees_again:
            people.note_declining(transaction, person.id, None)
        plain = Enrollee(self.who, self.details | {"expiry": expiry})
        person = plain.store(transaction, person, faces, is_forced=is_forced)
        person = people.edit(transaction, person.id, self.edits | {"expiry": expiry}, namesake=True)
        if self.agreed_in_the_roster is False and not person.refuses:
            people.note_declining(transaction, person.id, date.today())
        if expiry == self.details["expiry"] != self.on_return:
            _keep_for_their_return(transaction, person.id, self.on_return)
        return person


def let_go(store: Store, as_shown: Iterable[Person], *, erase: bool) -> set[int]:
    """Erase these leavers, or expire them as of yesterday. Returns the ids of those who have left.

    Somebody who was renewed or given another id since the plan was shown is not who was asked about.
    """
    before = {person.id: person for person in as_shown}
    with store.writing() as transaction:
        gone = [person for person in people.among(transaction, before) if not _differs(person, before[person.id])]
        if erase:
            people.remove(transaction, [person.id for person in gone])
        for person in gone:
            if not (erase or person.expired):
                earlier = earlier_expiries(transaction, person.id).get(person.id, person.expiry)
                people.edit(transaction, person.id, {"expiry": date.today() - timedelta(days=1)})
                _keep_for_their_return(transaction, person.id, earlier)
    return {person.id for person in gone}


def _differs(person: Person, as_shown: Person) -> bool:
    is_renewed = person.expiry != as_shown.expiry and not has_expired(person.expiry, as_shown.expiry)
    return is_renewed or person.external_id != as_shown.external_id


def _keep_for_their_return(transaction: Transaction, person_id: int, expiry: date | None) -> None:
    """It is forgotten when somebody edits their expiry."""
    transaction.execute(leavers.delete().where(leavers.c.person_id == person_id))
    transaction.execute(leavers.insert(), {"person_id": person_id, "earlier_expiry": expiry})


def earlier_expiries(transaction: Transaction, only: int | None = None) -> dict[int, date | None]:
    query = leavers.select() if only is None else leavers.select().where(leavers.c.person_id == only)
    return {row.person_id: row.earlier_expiry for row in transaction.execute(query)}

"""Whom an enrollment means: somebody in the gallery, or a newcomer."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal

from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import people, samples
from facesim.gallery.database.schema import leavers
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import ExternalId, Person, cleaned, name_key
from facesim.gallery.records import Sample

Namesakes = Literal["never", "if_ids_differ", "always"]
"""When a name that is taken, with a new external id, means another person."""


@dataclass(frozen=True)
class Enrollee:
    who: str | ExternalId
    details: dict[str, Any] = field(default_factory=dict)
    """Cleaned, and without the empty ones."""
    namesakes: Namesakes = "never"
    agreed: bool = False
    """Whether today is to be recorded as their day of consent, if they have none."""

    @classmethod
    def of(cls, who: str | ExternalId, details: dict[str, Any], namesakes: Namesakes, agreed: bool) -> "Enrollee":
        given = {key: value for key, value in cleaned(details).items() if value}
        if namesakes == "always" and "external_id" not in given:
            raise InvalidInputError("A namesake needs an external id, which tells the two apart.")
        return cls(who if isinstance(who, ExternalId) else cleaned({"name": who})["name"], given, namesakes, agreed)

    @property
    def name(self) -> str:
        return self.who if isinstance(self.who, str) else self.who.value

    def find(self, transaction: Transaction) -> Person | None:
        """None means a newcomer. Raises `ConflictError` if the name and the external id do not go together."""
        external_id = self.details.get("external_id")
        if isinstance(self.who, ExternalId):
            return people.get(transaction, self.who)
        if external_id is None:
            return people.find(transaction, self.who)
        holder = people.find_external(transaction, external_id)
        if holder and name_key(holder.name) == name_key(self.who):
            return holder
        people.check_external_id_is_free(transaction, None, external_id)
        same_name = [] if self.namesakes == "always" else people.named(transaction, self.who)
        without_id = next((person for person in same_name if person.external_id is None), None)
        if same_name and without_id is None and self.namesakes == "never":
            raise ConflictError(
                f"{same_name[0].name!r} is enrolled with the external id {same_name[0].external_id!r}, not "
                f"{external_id!r}. If this is another person of that name, say that they are a namesake."
            )
        return without_id

    def changes_to(self, person: Person) -> dict[str, Any]:
        """The details that would change. A photo adds groups, and takes none away."""
        wanted = {"consent": date.today()} if self.agreed and person.consent is None else {}
        wanted |= {key: value for key, value in self.details.items() if key != "external_id" or not person.external_id}
        wanted |= cleaned({"groups": person.groups + self.details.get("groups", ())})
        return {key: value for key, value in wanted.items() if value != getattr(person, key)}

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        """Create or update the person whom `find` gave, and add the faces. Forced ones do not look like the person."""
        person = person or people.add(transaction, self.name)
        for face in faces:
            samples.add(transaction, person.id, face)
        if is_forced:
            transaction.record("enrolled", person.id, "forced, although the face did not match")
        return people.edit(transaction, person.id, self.changes_to(person))


def expire(transaction: Transaction, person: Person) -> None:
    """As of yesterday."""
    if not person.expired:
        earlier = earlier_expiries(transaction, person.id).get(person.id, person.expiry)
        people.edit(transaction, person.id, {"expiry": date.today() - timedelta(days=1)})
        keep_for_their_return(transaction, person.id, earlier)


def keep_for_their_return(transaction: Transaction, person_id: int, expiry: date | None) -> None:
    """Remember the expiry that they would have, had they not left. It is forgotten when somebody edits theirs."""
    transaction.execute(leavers.delete().where(leavers.c.person_id == person_id))
    transaction.execute(leavers.insert(), {"person_id": person_id, "earlier_expiry": expiry})


def earlier_expiries(transaction: Transaction, only: int | None = None) -> dict[int, date | None]:
    query = leavers.select() if only is None else leavers.select().where(leavers.c.person_id == only)
    return {row.person_id: row.earlier_expiry for row in transaction.execute(query)}

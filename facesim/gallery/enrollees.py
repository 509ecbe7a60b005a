"""Whom an enrollment means, somebody in the gallery or a newcomer, and storing their photos."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

import numpy as np

from facesim.arrays import Floats
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery import erased, people, samples
from facesim.gallery.sample import Sample
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import ExternalId, Person, cleaned, name_key
from facesim.settings import Binding, Settings

Whom = str | ExternalId | Person
"""A name may be a newcomer's. The other two mean somebody who must be in the gallery."""
Namesakes = Literal["never", "if_ids_differ", "always"]
"""When a name that is taken, with a new external id, means another person."""


def name_of(who: Whom) -> str:
    if isinstance(who, Person):
        return who.name
    return who.value if isinstance(who, ExternalId) else who


def check_is_no_refuser(same_name: list[Person]) -> None:
    """Hold back a table's newcomer who may be somebody who withdrew, under a new external id."""
    for person in same_name:
        if person.refuses:
            raise ConflictError(
                f"{person.label} withdrew their consent on {person.refuses}, and this may be the same person. If so, "
                "give them this external id on their page. If not, add this person by hand, as a namesake."
            )


@dataclass(frozen=True)
class Enrollee:
    who: Whom
    details: dict[str, Any] = field(default_factory=dict)
    """Cleaned, and without the empty ones."""
    namesakes: Namesakes = "never"
    agreed: bool = False
    """Whether today is to be recorded as their day of consent, if they have none."""
    may_renew_consent: bool = False
    """Whether a human vouches for this one person's consent, as against a table or a tick for many."""

    @classmethod
    def of(cls, who: Whom, details: Mapping[str, Any], namesakes: Namesakes, agreed: bool) -> "Enrollee":
        given = {key: value for key, value in cleaned(details).items() if value}
        if namesakes == "always" and "external_id" not in given:
            raise InvalidInputError("A namesake needs an external id, which tells the two apart.")
        return cls(
            who if isinstance(who, ExternalId | Person) else cleaned({"name": who})["name"], given, namesakes, agreed
        )

    @property
    def name(self) -> str:
        return name_of(self.who)

    @property
    def is_known_by_name_alone(self) -> bool:
        return isinstance(self.who, str) and "external_id" not in self.details

    def find(self, transaction: Transaction) -> Person | None:
        """None means a newcomer. Raises `ConflictError` if the name and the external id do not go together."""
        external_id = self.details.get("external_id")
        if isinstance(self.who, Person):
            return people.get(transaction, self.who.id)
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
        if without_id is None:
            check_is_no_refuser(same_name)
        return without_id

    def expiry_of(self, person: Person | None) -> date | None:
        """The last day that they will have."""
        expiry: date | None = self.details.get("expiry", person and person.expiry)
        return expiry

    def changes_to(self, person: Person) -> dict[str, Any]:
        """The details that would change. A photo adds groups, and takes none away."""
        wanted = {"consent": date.today()} if self.agreed and person.consent is None else {}
        wanted |= {key: value for key, value in self.details.items() if key != "external_id" or not person.external_id}
        wanted |= cleaned({"groups": person.groups + self.details.get("groups", ())})
        return {key: value for key, value in wanted.items() if value != getattr(person, key)}

    def renews_consent_of(self, person: Person) -> bool:
        return self.may_renew_consent and people.is_new_consent(person, self.changes_to(person).get("consent"))

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        """Create or update the person whom `find` gave, and add the faces. Forced ones do not look like the person."""
        person = person or people.add(transaction, self.name)
        if faces and self.renews_consent_of(person):
            transaction.record("enrolled", person.id)
            person = people.edit(transaction, person.id, self.changes_to(person), may_renew_consent=True)
        for face in faces:
            samples.add(transaction, person.id, face)
        if is_forced:
            transaction.record("enrolled", person.id, "forced, although the face did not match")
        return people.edit(transaction, person.id, self.changes_to(person))


class GalleryEntry:
    """An enrollee's place in the gallery. Nobody else can change it between the check of a photo and its saving."""

    def __init__(self, transaction: Transaction, enrollee: Enrollee) -> None:
        self._transaction, self.enrollee = transaction, enrollee
        self.person = enrollee.find(transaction)
        """As they were before. None for a newcomer."""

    @property
    def settings(self) -> Settings:
        return self._transaction.settings

    def vectors(self) -> Floats:
        return samples.chosen_vectors(self._transaction, self.person.id) if self.person else np.empty(0, np.float32)

    def holds(self, content_hash: str) -> bool:
        return self.person is not None and samples.holds(self._transaction, self.person.id, content_hash)

    def was_erased(self, content_hash: str) -> bool:
        return erased.has_photo(self._transaction, content_hash)

    def namesakes(self) -> list[Person]:
        return people.named(self._transaction, self.enrollee.name)

    def save(self, pack: NamedEmbedder, faces: list[Sample], *, is_forced: bool) -> Person:
        if faces:
            self._transaction.bind(Binding(pack.name, pack.embedder_id, len(faces[0].vector)))
        return self.enrollee.store(self._transaction, self.person, faces, is_forced=is_forced)


@contextmanager
def entry_of(store: Store, enrollee: Enrollee, *, to_save: bool) -> Iterator[GalleryEntry]:
    with store.writing() if to_save else store.reading() as transaction:
        yield GalleryEntry(transaction, enrollee)

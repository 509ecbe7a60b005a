"""Deciding whether an enrollment is for a known person or a new one, and storing their photos."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

import numpy as np

from facesim.arrays import Floats
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError, NameTakenError
from facesim.gallery import erased, people, samples
from facesim.gallery.sample import Sample
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import ExternalId, Person, cleaned, name_key, shown
from facesim.settings import Binding, Settings
from facesim.words import counted

Whom = str | ExternalId | Person
"""Who to enroll. A name may be new, but an `ExternalId` or a `Person` must already be in the gallery."""
Namesakes = Literal["never", "if_ids_differ", "always"]
"""When a name that is already taken, given with a new external id, is treated as another person's."""


def name_of(who: Whom) -> str:
    if isinstance(who, Person):
        return who.name
    return who.value if isinstance(who, ExternalId) else who


def check_no_namesake_withdrew(same_name: list[Person]) -> None:
    """Refuse a new person from a table who may be somebody who withdrew consent, now under a new external id."""
    for person in same_name:
        if person.refuses:
            raise ConflictError(
                f"{person.label} withdrew their consent on {person.refuses}, and this may be the same person. "
                "If so, change the external id on their page. If not, add this person on the Enroll page."
            )


@dataclass(frozen=True)
class Enrollee:
    """The person to enroll, with the details that were given for them."""

    who: Whom
    details: dict[str, Any] = field(default_factory=dict)
    """The cleaned details, without the empty ones."""
    namesakes: Namesakes = "never"
    agreed: bool = False
    """Whether today is to be recorded as their day of consent, if they have none."""
    may_renew_consent: bool = False
    """Whether a human confirmed this person's consent individually, and not through a table or a checkbox for many."""

    @classmethod
    def of(cls, who: Whom, details: Mapping[str, Any], namesakes: Namesakes, agreed: bool) -> "Enrollee":
        given = {key: value for key, value in cleaned(details).items() if value}
        if namesakes == "always" and "external_id" not in given:
            raise InvalidInputError("This person needs an external id, to tell them from others with the same name.")
        if not isinstance(who, ExternalId | Person):
            who = cleaned({"name": who})["name"]
        return cls(who, given, namesakes, agreed)

    @property
    def name(self) -> str:
        return name_of(self.who)

    @property
    def is_known_by_name_alone(self) -> bool:
        return isinstance(self.who, str) and "external_id" not in self.details

    def find(self, transaction: Transaction) -> Person | None:
        """Return the enrolled person who is meant, or None for a new one.

        Raises `ConflictError` if the name and the external id do not go together.
        """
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
            raise NameTakenError(
                f"{same_name[0].name} is already enrolled with the ID {same_name[0].external_id}, not {external_id}.",
                flags="If this is a different person with the same name, use the namesake option.",
            )
        if without_id is None:
            check_no_namesake_withdrew(same_name)
        return without_id

    def expiry_of(self, person: Person | None) -> date | None:
        """Return the last day that the person will have after the enrollment."""
        current = person.expiry if person else None
        expiry: date | None = self.details.get("expiry", current)
        return expiry

    def changes_to(self, person: Person) -> dict[str, Any]:
        """Return the details that would change. An enrollment adds groups, and never removes any."""
        wanted: dict[str, Any] = {}
        if self.agreed and person.consent is None:
            wanted["consent"] = date.today()
        wanted |= self.details
        if person.external_id:
            wanted.pop("external_id", None)
        wanted |= cleaned({"groups": person.groups + self.details.get("groups", ())})
        return {key: value for key, value in wanted.items() if value != getattr(person, key)}

    def warnings_about_changes_to(self, person: Person) -> list[str]:
        """Return a sentence for each change that affects an enrolled person's access, or replaces what was stored."""
        changes = self.changes_to(person)
        warnings = []
        if "external_id" in changes:
            warnings.append(f"This gives {person.name} the ID {changes['external_id']}.")
        added_groups = [group for group in changes.get("groups", ()) if group not in person.groups]
        if added_groups:
            noun = "group" if len(added_groups) == 1 else "groups"
            warnings.append(f"This adds {person.name} to the {noun} {shown(added_groups)}.")
        if "expiry" in changes:
            before = f"it was {person.expiry}" if person.expiry else "they had none"
            warnings.append(f"This sets the last day of {person.name} to {changes['expiry']}. Until now, {before}.")
        if "note" in changes and person.note:
            warnings.append(f"This replaces the note on {person.name}, “{person.note}”, with “{changes['note']}”.")
        return warnings

    def renews_consent_of(self, person: Person) -> bool:
        return self.may_renew_consent and people.is_new_consent(person, self.changes_to(person).get("consent"))

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        """Create or update the person whom `find` returned, and add the faces.

        `is_forced` means that the faces are enrolled although they do not look like the person.
        """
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
    """An enrollee's entry in the gallery. Nobody else can change it between checking a photo and saving it."""

    def __init__(self, transaction: Transaction, enrollee: Enrollee) -> None:
        self._transaction = transaction
        self.enrollee = enrollee
        self.person = enrollee.find(transaction)
        """The person as they were before the enrollment, or None for a new person."""
        self._replaced_ids: list[int] = []

    @property
    def settings(self) -> Settings:
        return self._transaction.settings

    def vectors(self) -> Floats:
        if self.person is None:
            return np.empty(0, np.float32)
        return samples.chosen_vectors(self._transaction, self.person.id)

    def holds(self, content_hash: str) -> bool:
        return self.person is not None and samples.holds(self._transaction, self.person.id, content_hash)

    def was_erased(self, content_hash: str) -> bool:
        return erased.has_photo(self._transaction, content_hash)

    def namesakes(self) -> list[Person]:
        return people.named(self._transaction, self.enrollee.name)

    def replace_all_but(self, content_hashes: Collection[str]) -> int:
        """Have `save` erase the person's other photos. Return how many those are."""
        if self.person:
            self._replaced_ids = samples.ids_except(self._transaction, self.person.id, content_hashes)
        return len(self._replaced_ids)

    def save(self, pack: NamedEmbedder, faces: list[Sample], *, is_forced: bool) -> Person:
        transaction = self._transaction
        if faces:
            transaction.bind(Binding(pack.name, pack.embedder_id, len(faces[0].vector)))
        person = self.enrollee.store(transaction, self.person, faces, is_forced=is_forced)
        if not self._replaced_ids:
            return person
        transaction.record("erased_photo", person.id, f"replaced {counted(len(self._replaced_ids), 'earlier photo')}")
        samples.erase_by_id(transaction, person.id, self._replaced_ids)
        return people.get(transaction, person.id)


@contextmanager
def entry_of(store: Store, enrollee: Enrollee, *, to_save: bool) -> Iterator[GalleryEntry]:
    begin = store.writing if to_save else store.reading
    with begin() as transaction:
        yield GalleryEntry(transaction, enrollee)

"""The gallery's people and their photos."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from facesim.arrays import Floats
from facesim.errors import ConflictError
from facesim.frontdesk import learning
from facesim.gallery import listing, people, rosters, samples
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.records import Reference, Sample, Settings
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import Changes, Details, ExternalId, Person, Who


class Directory:
    """`who` is a person's name, their id or an `ExternalId`. Whatever removes data also erases it from the files."""

    _store: Store

    @property
    def revision(self) -> int:
        """A number that rises with every write, by any program."""
        with self._store.reading() as transaction:
            return transaction.revision

    @property
    def people_revision(self) -> int:
        """A number that rises only when somebody changes a person or a photo, or dismisses or restores a finding."""
        with self._store.reading() as transaction:
            return people.last_change(transaction)

    def count(
        self,
        search: str = "",
        *,
        expired: bool = False,
        group: str | None = None,
        only: listing.Only | None = None,
        external_id: str | None = None,
    ) -> int:
        with self._store.reading() as transaction:
            return listing.count(transaction, listing.Filter(search, expired, group, only, external_id=external_id))

    def groups(self) -> list[str]:
        """Every group that somebody belongs to."""
        with self._store.reading() as transaction:
            return listing.groups(transaction)

    def people(
        self,
        search: str = "",
        *,
        offset: int = 0,
        limit: int | None = None,
        expired: bool = False,
        group: str | None = None,
        order: listing.Order = "name",
        only: listing.Only | None = None,
        external_id: str | None = None,
    ) -> list[Person]:
        """List people. Each word of `search` is a part of a name or an external id; `expired` keeps only those."""
        with self._store.reading() as transaction:
            return list(
                listing.page(
                    transaction,
                    listing.Filter(search, expired, group, only, external_id=external_id),
                    order,
                    offset,
                    limit,
                )
            )

    def people_among(self, ids: Iterable[int]) -> list[Person]:
        """Those of the people with these ids who are still in the gallery."""
        with self._store.reading() as transaction:
            return people.among(transaction, ids)

    def leavers_among(self, ids: Iterable[int]) -> list[Person]:
        """Those of these people who have expired because a roster said that they left."""
        with self._store.reading() as transaction:
            leavers = rosters.earlier_expiries(transaction)
            return [person for person in people.among(transaction, ids) if person.id in leavers and person.expired]

    def crops(self, ids: Iterable[int]) -> dict[int, bytes]:
        """One PNG for each of the people with these ids who has a crop."""
        with self._store.reading() as transaction:
            return samples.first_crops(transaction, ids)

    def first_crop_hash(self, person_id: int) -> str | None:
        """What review marks know the person by. It stays the same when `improve` aligns that crop again."""
        with self._store.reading() as transaction:
            return samples.first_crop_hash(transaction, person_id)

    def person(self, who: Who) -> Person:
        with self._store.reading() as transaction:
            return people.get(transaction, who)

    def person_with(self, external_id: str) -> Person:
        return self.person(ExternalId(external_id))

    def photos(self, who: Who, limit: int | None = None) -> list[Sample]:
        with self._store.reading() as transaction:
            return samples.of_person(transaction, people.get(transaction, who).id, limit)

    def photo(self, photo_id: int) -> Sample:
        with self._store.reading() as transaction:
            return samples.get(transaction, photo_id)

    def all_photos(self, offset: int, limit: int) -> tuple[list[Sample], int]:
        """A page of everybody's photos, the oldest first, and how many there are in all."""
        with self._store.reading() as transaction:
            return samples.page(transaction, offset, limit), people.count_photos(transaction)

    def template(self, who: Who) -> Floats:
        with self._store.reading() as transaction:
            return people.templates(transaction, people.get(transaction, who)).template

    def reference(self, who: Who) -> Reference:
        """The template, with what a decision needs to know about the photos behind it."""
        with self._store.reading() as transaction:
            person = people.get(transaction, who)
            return samples.with_clarity(transaction, person.id, people.templates(transaction, person))

    def add(self, name: str, *, namesake: bool = False, **details: Unpack[Details]) -> Person:
        """Add a person who has no photo yet."""
        enrollee = Enrollee.of(name, details, "always" if namesake else "never", agreed=False)
        with self._store.writing() as transaction:
            if person := enrollee.find(transaction):
                raise ConflictError(f"{person.name!r} is already in the gallery.")
            return enrollee.store(transaction, None, [])

    def edit(self, who: Who, *, namesake: bool = False, **changes: Unpack[Changes]) -> Person:
        """None clears a field. With `namesake`, the new name may be one that somebody else has."""
        with self._store.writing() as transaction:
            person = people.get(transaction, who)
            return people.edit(transaction, person.id, changes, namesake=namesake, may_renew_consent=True)

    def edit_many(self, ids: Iterable[int], changes_for: Callable[[Person], dict[str, Any]]) -> list[Person]:
        """Edit those who are still here, all or none. `changes_for` gets each as they are now.

        Returns the people who changed.
        """
        with self._store.writing() as transaction:
            before = people.among(transaction, ids)
            after = [
                people.edit(transaction, person.id, changes_for(person), may_renew_consent=True) for person in before
            ]
        return [new for old, new in zip(before, after, strict=True) if new != old]

    def merge(self, source: Who, target: Who) -> Person:
        """Give the photos and visits of `source` to `target`, and remove `source`."""
        with self._store.writing() as transaction:
            return samples.merge(transaction, people.get(transaction, source), people.get(transaction, target))

    def remove(self, *who: Who) -> list[Person]:
        """Erase these people. If one of them is not in the gallery, nobody is erased."""
        with self._store.writing() as transaction:
            removed = {person.id: person for person in (people.get(transaction, one) for one in who)}
            people.remove(transaction, removed)
        return list(removed.values())

    def remove_expired(self, among: Iterable[Person]) -> list[Person]:
        """Erase those of these people who are still expired. Whoever was renewed meanwhile stays."""
        with self._store.writing() as transaction:
            as_they_are = people.among(transaction, (person.id for person in among))
            removed = {person.id: person for person in as_they_are if person.expired}
            people.remove(transaction, removed)
        return list(removed.values())

    def remove_photos(self, who: Who, *photo_ids: int) -> None:
        """The person stays, with their fields and visits. What was learned with the help of these photos goes too."""
        with self._store.writing() as transaction:
            samples.remove(transaction, people.get(transaction, who), photo_ids)

    def count_learned(self) -> int:
        with self._store.reading() as transaction:
            return learning.count(transaction)

    def remove_learned(self, who: Who | None = None) -> int:
        """Erase the learned photos of one person, or of everybody. Returns how many there were."""
        with self._store.writing() as transaction:
            return learning.forget(transaction, None if who is None else people.get(transaction, who).id)

    def withdraw(self, who: Who) -> Person:
        """Erase the face, and keep the person and their visits. No photo is stored until `edit` records new consent."""
        with self._store.writing() as transaction:
            return samples.withdraw(transaction, people.get(transaction, who))

    def move_photo(self, photo_id: int, to: Who) -> None:
        with self._store.writing() as transaction:
            samples.move(transaction, photo_id, people.get(transaction, to))


def enrolled(store: Store, who: Who, pack: NamedEmbedder) -> tuple[Person, Reference, list[Sample], Settings]:
    """What a verification needs, all as of one moment."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        person = people.get(transaction, who)
        return (
            person,
            samples.with_clarity(transaction, person.id, people.templates(transaction, person)),
            samples.of_person(transaction, person.id, None),
            transaction.settings,
        )

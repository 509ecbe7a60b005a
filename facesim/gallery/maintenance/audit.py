"""The gallery's audit: what looks wrong, worst first, and what its owner has dismissed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import sqlalchemy as sa

from facesim.database import schema
from facesim.database.schema import dismissals
from facesim.database.transaction import Transaction
from facesim.errors import InvalidInputError
from facesim.evaluation.audit import MAX_FINDINGS, AuditThresholds, mistakes
from facesim.gallery import filters, people, samples
from facesim.gallery.store import NamedEmbedder, Store
from facesim.gallery.stored_vectors import StoredVectors, load_vectors
from facesim.matching.policy import ImpostorModel
from facesim.person import Person, name_key

FindingKind = Literal["same_person", "wrong_photo", "look_alike", "weak"]
_DismissalKey = tuple[str, int, int | None, int | None]
"""A row of the `dismissals` table."""

MAX_PEOPLE = 50_000
MAX_PHOTOS = 250_000
_KINDS_WORST_FIRST: tuple[FindingKind, ...] = ("same_person", "wrong_photo", "look_alike", "weak")


class AuditedPack(NamedEmbedder, Protocol):
    """The part of a model pack that the audit needs to know."""

    @property
    def impostor_model(self) -> ImpostorModel | None: ...


@dataclass(frozen=True)
class Finding:
    """A possible mistake in the gallery that somebody should look at. `str(finding)` describes it in a sentence.

    Attributes:
        kind: `same_person`, `wrong_photo`, `look_alike` or `weak`.
        people: The one or two people concerned.
        score: A cosine or, for a weak enrollment, the quality of the best photo.
        photo_id: For a wrong photo, its id.
        dismissed: Whether the finding has been dismissed.
    """

    kind: FindingKind
    people: tuple[Person, ...]
    """The owner first. For a wrong photo, a second person is the one that it looks like."""
    score: float
    """A cosine or, for a weak enrollment, the quality of the best photo."""
    photo_id: int | None = None
    dismissed: bool = False

    @property
    def is_either_photo(self) -> bool:
        """Whether two photos disagree, and nothing shows which of them is the wrong one."""
        return self.kind == "wrong_photo" and len(self.people) == 1 and self.people[0].photos == 2

    def label_of(self, person: Person) -> str:
        """Return a label that tells the people of this finding apart.

        Args:
            person: One of `people`.

        Returns:
            The person's label or, for a namesake without an external id, their name with their id in the gallery.
        """
        same_name = [other for other in self.people if name_key(other.name) == name_key(person.name)]
        if len(same_name) > 1 and not person.external_id:
            return f"{person.name} (entry {person.id})"
        return person.label

    def __str__(self) -> str:
        owner = self.label_of(self.people[0])
        other = self.label_of(self.people[-1])
        if self.is_either_photo:
            return f"The two photos of {owner} do not look like one person. Either may be the wrong one."
        likeness = f"looks like {other}" if len(self.people) > 1 else "does not look like their other photos"
        return {
            "same_person": f"{owner} and {other} seem to be one person.",
            "wrong_photo": f"Photo {self.photo_id} of {owner} {likeness}.",
            "look_alike": f"{owner} and {other} look alike, and may be confused.",
            "weak": f"All photos of {owner} are of poor quality.",
        }[self.kind]

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "names": [person.name for person in self.people],
            "ids": [person.id for person in self.people],
            "score": self.score,
            "photo_id": self.photo_id,
        }


class _Suspicion(NamedTuple):
    """A finding whose people have not been loaded yet."""

    kind: FindingKind
    owner_id: int
    other_id: int | None
    photo_id: int | None
    score: float

    @property
    def person_ids(self) -> list[int]:
        return [self.owner_id, self.other_id] if self.other_id else [self.owner_id]


def audit(store: Store, pack: AuditedPack, thresholds_for: Callable[[int], AuditThresholds]) -> list[Finding]:
    """Audit the whole gallery. `thresholds_for` is called with the number of people."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        count = people.count(transaction)
        if count > MAX_PEOPLE or people.count_photos(transaction) > MAX_PHOTOS:
            raise InvalidInputError(
                f"This gallery is too large to audit. The audit compares every pair of people, and is limited to "
                f"{MAX_PEOPLE:,} people and {MAX_PHOTOS:,} photos."
            )
        stored = load_vectors(transaction, MAX_PEOPLE)
        return _findings_among(transaction, pack, stored, thresholds_for(count))


def audited_sample(
    store: Store, pack: AuditedPack, thresholds_for: Callable[[int], AuditThresholds], max_people: int, max_each: int
) -> tuple[StoredVectors, list[Finding], list[Person]]:
    """Return the vectors to calibrate on, the findings among them, and their people."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        stored = load_vectors(transaction, max_people, max_each)
        findings = _findings_among(transaction, pack, stored, thresholds_for(len(stored.person_ids)))
        return stored, findings, people.among(transaction, stored.person_ids.tolist())


def dismiss(transaction: Transaction, finding: Finding) -> None:
    # These look-ups raise if a person or the photo is no longer in the gallery.
    for person in finding.people:
        people.get(transaction, person.id)
    if finding.photo_id:
        samples.get(transaction, finding.photo_id)
    restore(transaction, finding)
    transaction.execute(sa.insert(dismissals).values(_key_of(finding)))


def restore(transaction: Transaction, finding: Finding) -> None:
    same = (column == value for column, value in zip(dismissals.columns, _key_of(finding), strict=True))
    transaction.execute(dismissals.delete().where(*same))
    # Whatever was worked out from these people, such as a calibration's conclusion, is now out of date.
    concerned = schema.people.c.id.in_([person.id for person in finding.people])
    transaction.execute(schema.people.update().where(concerned).values(revision=transaction.revision))


def _findings_among(
    transaction: Transaction, pack: AuditedPack, stored: StoredVectors, thresholds: AuditThresholds
) -> list[Finding]:
    """Return the open findings, the worst first, and then the dismissed ones."""
    if not len(stored.person_ids):
        return []
    dismissed_keys = {tuple(row) for row in transaction.execute(dismissals.select())}
    # The sections are keyed by whether they are dismissed and by their kind, in the order in which they are listed.
    sections: dict[tuple[bool, FindingKind], list[_Suspicion]] = {
        section: [] for section in product((False, True), _KINDS_WORST_FIRST)
    }
    with_poor_photos = sa.select(schema.people.c.id).where(filters.has_only_poor_photos(pack.impostor_model))
    weak_ids = list(transaction.execute(with_poor_photos).scalars())
    for suspicion in _suspicions(stored, thresholds, weak_ids):
        key = _dismissal_key(suspicion.kind, suspicion.owner_id, suspicion.other_id, suspicion.photo_id)
        is_dismissed = key in dismissed_keys
        sections[is_dismissed, suspicion.kind].append(suspicion)

    listed = []
    person_ids = []
    for (is_dismissed, _), suspicions in sections.items():
        for suspicion in suspicions[:MAX_FINDINGS]:
            listed.append((is_dismissed, suspicion))
            person_ids += suspicion.person_ids
    people_by_id = {person.id: person for person in people.among(transaction, person_ids)}

    findings = []
    for is_dismissed, suspicion in listed:
        concerned = tuple(people_by_id[person_id] for person_id in suspicion.person_ids)
        findings.append(Finding(suspicion.kind, concerned, suspicion.score, suspicion.photo_id, is_dismissed))
    return findings


def _suspicions(stored: StoredVectors, thresholds: AuditThresholds, weak_ids: list[int]) -> Iterator[_Suspicion]:
    known = stored.known
    ids = stored.person_ids.tolist()
    photos, pairs = mistakes(known, thresholds)
    for photo in photos:
        owner_id = ids[known.owners[photo.row]]
        other_id = None if photo.looks_like is None else ids[photo.looks_like]
        yield _Suspicion("wrong_photo", owner_id, other_id, int(stored.sample_ids[photo.row]), photo.score)
    for pair in pairs:
        kind: FindingKind = "same_person" if pair.is_one_person else "look_alike"
        yield _Suspicion(kind, ids[pair.first], ids[pair.second], None, pair.score)
    best_qualities = np.fmax.reduceat(stored.qualities, known.starts)
    weak_people = np.flatnonzero(np.isin(stored.person_ids, weak_ids))
    for person in sorted(weak_people, key=lambda index: best_qualities[index]):
        yield _Suspicion("weak", ids[person], None, None, float(best_qualities[person]))


def _key_of(finding: Finding) -> _DismissalKey:
    owner, *others = finding.people
    other_id = others[0].id if others else None
    return _dismissal_key(finding.kind, owner.id, other_id, finding.photo_id)


def _dismissal_key(kind: FindingKind, owner: int, other: int | None, photo: int | None) -> _DismissalKey:
    """Identify a finding for its dismissal. Both kinds of pair share a key, since a new photo can change the kind."""
    if kind in ("same_person", "look_alike"):
        return "pair", owner, other, None
    return kind, owner, None, photo

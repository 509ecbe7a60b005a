"""The gallery's audit: what looks wrong, worst first, and what its owner has dismissed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Doubles, Integers
from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.database.schema import dismissals
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError, InvalidInputError
from facesim.evaluation.audit import MAX_FINDINGS, AuditThresholds, mistakes
from facesim.evaluation.labelled import Labelled
from facesim.gallery import people, samples
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import Person, name_key

FindingKind = Literal["same_person", "wrong_photo", "look_alike", "weak"]


@dataclass(frozen=True)
class Finding:
    """Something that the audit wants a person to look at."""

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
        """Namesakes who have no external id are told apart by their id in the gallery."""
        is_shared = sum(name_key(one.name) == name_key(person.name) for one in self.people) > 1
        return f"{person.name} (id {person.id})" if is_shared and not person.external_id else person.label

    def __str__(self) -> str:
        owner, other = self.label_of(self.people[0]), self.label_of(self.people[-1])
        if self.is_either_photo:
            return f"The two photos of {owner} do not look like one person. Either may be the wrong one."
        likeness = f"looks like {other}" if len(self.people) > 1 else "does not look like their other photos"
        return {
            "same_person": f"{owner} and {other} seem to be one person.",
            "wrong_photo": f"Photo {self.photo_id} of {owner} {likeness}.",
            "look_alike": f"{owner} and {other} look alike, and may be confused.",
            "weak": f"Even the best photo of {owner} is poor.",
        }[self.kind]

    def as_json(self) -> dict[str, Any]:
        names, ids = [person.name for person in self.people], [person.id for person in self.people]
        return {"kind": self.kind, "names": names, "ids": ids, "score": self.score, "photo_id": self.photo_id}


MAX_PEOPLE, MAX_PHOTOS = 50_000, 250_000
_WEAK_QUALITY = 0.35
_KINDS: tuple[FindingKind, ...] = ("same_person", "wrong_photo", "look_alike", "weak")

# The kind, the owner, another person, a photo and a score.
_Suspicion = tuple[FindingKind, int, int | None, int | None, float]


@dataclass(frozen=True)
class StoredVectors:
    known: Labelled
    person_ids: Integers
    """The database id of each person in `known`."""
    sample_ids: Integers
    norms: Doubles
    qualities: Doubles
    """NaN for a bare vector."""


def _load_vectors(transaction: Transaction, max_people: int, max_each: int | None = None) -> StoredVectors:
    """Load everybody's vectors or, from a larger gallery, those of a seeded sample of people."""
    with_a_photo = sa.select(schema.people.c.id).where(schema.IS_MATCHABLE).order_by(schema.people.c.id)
    ids = np.fromiter(transaction.execute(with_a_photo).scalars(), np.int64)
    if len(ids) > max_people:
        ids = np.sort(np.random.default_rng(0).choice(ids, max_people, replace=False))
    rows = list(_rows(transaction, ids.tolist(), max_each))
    owners, sample_ids, norms, qualities, vectors = zip(*rows, strict=True) if rows else [()] * 5
    dimension = transaction.dimension
    if any(len(vector) != dimension for vector in vectors) or not np.isfinite(vectors).all():
        raise GalleryError("A vector in the gallery is damaged. Run `facesim gallery check --repair`.")
    person_ids, numbered = np.unique(np.array(owners, np.int64), return_inverse=True)
    known = Labelled(np.array(vectors, np.float32).reshape(len(rows), dimension), numbered)
    return StoredVectors(known, person_ids, np.array(sample_ids), np.array(norms), np.array(qualities, np.float64))


def _rows(
    transaction: Transaction, person_ids: list[int], max_each: int | None
) -> Iterator[sa.Row[*tuple[object, ...]]]:
    query = sa.select(
        schema.samples.c.person_id,
        schema.samples.c.id,
        schema.samples.c.norm,
        schema.samples.c.quality,
        schema.samples.c.vector,
    )
    for batch in in_batches(person_ids):
        owner, taken = None, 0
        for row in transaction.execute(
            query.where(schema.samples.c.person_id.in_(batch)).order_by(schema.samples.c.person_id, schema.samples.c.id)
        ):
            owner, taken = row.person_id, taken + 1 if row.person_id == owner else 1
            if max_each is None or taken <= max_each:
                yield row


def audit(store: Store, pack: NamedEmbedder, thresholds_for: Callable[[int], AuditThresholds]) -> list[Finding]:
    """`thresholds_for` gets the number of people."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        if (count := people.count(transaction)) > MAX_PEOPLE or people.count_photos(transaction) > MAX_PHOTOS:
            raise InvalidInputError(
                f"The audit compares everybody with everybody, so it stops at {MAX_PEOPLE:,} people "
                f"or {MAX_PHOTOS:,} photos."
            )
        return _findings_among(transaction, _load_vectors(transaction, MAX_PEOPLE), thresholds_for(count))


def audited_sample(
    store: Store, pack: NamedEmbedder, thresholds_for: Callable[[int], AuditThresholds], max_people: int, max_each: int
) -> tuple[StoredVectors, list[Finding], list[Person]]:
    """The vectors to calibrate on, what looks wrong among them, and their people."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        stored = _load_vectors(transaction, max_people, max_each)
        findings = _findings_among(transaction, stored, thresholds_for(len(stored.person_ids)))
        return stored, findings, people.among(transaction, stored.person_ids.tolist())


def _findings_among(transaction: Transaction, stored: StoredVectors, thresholds: AuditThresholds) -> list[Finding]:
    """The open findings, the worst first, and then the dismissed ones."""
    if not len(stored.person_ids):
        return []
    dismissed = {tuple(row) for row in transaction.execute(dismissals.select())}
    sorted_out: dict[tuple[bool, FindingKind], list[_Suspicion]] = {key: [] for key in product((False, True), _KINDS)}
    for suspicion in _suspicions(stored, thresholds):
        sorted_out[_key(*suspicion[:4]) in dismissed, suspicion[0]].append(suspicion)
    listed = [(is_dismissed, one) for (is_dismissed, _), own in sorted_out.items() for one in own[:MAX_FINDINGS]]
    named = {
        person.id: person for person in people.among(transaction, (id or 0 for _, one in listed for id in one[1:3]))
    }
    return [
        Finding(kind, tuple(named[id] for id in (owner, other) if id), score, photo, is_dismissed)
        for is_dismissed, (kind, owner, other, photo, score) in listed
    ]


def dismiss(transaction: Transaction, finding: Finding) -> None:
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


def _key_of(finding: Finding) -> tuple[str, int, int | None, int | None]:
    owner, *others = (person.id for person in finding.people)
    return _key(finding.kind, owner, next(iter(others), None), finding.photo_id)


def _key(
    kind: FindingKind, owner: int, other: int | None, photo: int | None
) -> tuple[str, int, int | None, int | None]:
    """Identify a finding for its dismissal. Both kinds of pair share a key, since a new photo can change the kind."""
    if kind in ("same_person", "look_alike"):
        return "pair", owner, other, None
    return kind, owner, None, photo


def _suspicions(stored: StoredVectors, thresholds: AuditThresholds) -> Iterator[_Suspicion]:
    known, ids = stored.known, stored.person_ids.tolist()
    photos, pairs = mistakes(known, thresholds)
    for photo in photos:
        other = None if photo.looks_like is None else ids[photo.looks_like]
        yield "wrong_photo", ids[known.owners[photo.row]], other, int(stored.sample_ids[photo.row]), photo.score
    for pair in pairs:
        yield "same_person" if pair.is_one_person else "look_alike", ids[pair.first], ids[pair.second], None, pair.score
    best = np.fmax.reduceat(stored.qualities, known.starts)
    for person in sorted(np.flatnonzero(best < _WEAK_QUALITY), key=best.__getitem__):
        yield "weak", ids[person], None, None, float(best[person])

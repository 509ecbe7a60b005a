"""The gallery's audit: what looks wrong, worst first, without what its owner has dismissed."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import sqlalchemy as sa

from facesim.errors import InvalidInputError
from facesim.gallery import people, samples
from facesim.gallery.database.schema import dismissals
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.records import Finding, FindingKind
from facesim.gallery.vectors import StoredVectors, load_vectors
from facesim.matching.audit import MOST_FINDINGS, AuditThresholds, close_pairs, wrong_photos
from facesim.matching.labelled import Labelled

MOST_PEOPLE, MOST_PHOTOS = 50_000, 250_000
_WEAK_QUALITY = 0.35
_KINDS: tuple[FindingKind, ...] = ("same_person", "wrong_photo", "look_alike", "weak")

# The kind, the owner, another person, a photo and a score.
_Suspicion = tuple[FindingKind, int, int | None, int | None, float]


def audit(transaction: Transaction, thresholds: AuditThresholds) -> list[Finding]:
    if people.count(transaction) > MOST_PEOPLE or people.count_photos(transaction) > MOST_PHOTOS:
        raise InvalidInputError(
            f"The audit compares everybody with everybody, so it stops at {MOST_PEOPLE:,} people "
            f"or {MOST_PHOTOS:,} photos."
        )
    stored = load_vectors(transaction, MOST_PEOPLE)
    if not len(stored.person_ids):
        return []
    dismissed = {tuple(row) for row in transaction.execute(dismissals.select())}
    open_ones = [found for found in _suspicions(stored, thresholds) if _key(*found[:4]) not in dismissed]
    return [
        Finding(kind, tuple(people.get(transaction, id) for id in (owner, other) if id), score, photo)
        for wanted in _KINDS
        for kind, owner, other, photo, score in islice((one for one in open_ones if one[0] == wanted), MOST_FINDINGS)
    ]


def dismiss(transaction: Transaction, finding: Finding) -> None:
    owner, *others = (people.get(transaction, person.id).id for person in finding.people)
    photo = finding.photo_id and samples.get(transaction, finding.photo_id).id
    transaction.execute(sa.insert(dismissals).values(_key(finding.kind, owner, next(iter(others), None), photo)))


def _key(
    kind: FindingKind, owner: int, other: int | None, photo: int | None
) -> tuple[str, int, int | None, int | None]:
    """Identify a finding for its dismissal. Both kinds of pair share a key, since a new photo can change the kind."""
    if kind in ("same_person", "look_alike"):
        return "pair", owner, other, None
    return kind, owner, None, photo


def _suspicions(stored: StoredVectors, thresholds: AuditThresholds) -> Iterator[_Suspicion]:
    known, ids = stored.known, stored.person_ids.tolist()
    sound = np.ones(len(known.owners), bool)
    for photo in wrong_photos(known, thresholds):
        sound[photo.row] = False
        other = None if photo.looks_like is None else ids[photo.looks_like]
        yield "wrong_photo", ids[known.owners[photo.row]], other, int(stored.sample_ids[photo.row]), photo.score
    # A wrong photo pulls its person's template towards somebody else's; that is the same mistake, not a second one.
    cleaned = Labelled(known.vectors[sound], known.owners[sound])
    for pair in close_pairs(cleaned, thresholds):
        yield "same_person" if pair.is_one_person else "look_alike", ids[pair.first], ids[pair.second], None, pair.score
    best = np.fmax.reduceat(stored.qualities, known.starts)
    for person in sorted(np.flatnonzero(best < _WEAK_QUALITY), key=best.__getitem__):
        yield "weak", ids[person], None, None, float(best[person])

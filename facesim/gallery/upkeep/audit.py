"""The gallery's audit: what looks wrong, worst first, and what its owner has dismissed."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import sqlalchemy as sa

from facesim.errors import InvalidInputError
from facesim.evaluation.audit import MOST_FINDINGS, AuditThresholds, mistakes
from facesim.gallery import people, samples
from facesim.gallery.database import schema
from facesim.gallery.database.schema import dismissals
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.records import Finding, FindingKind
from facesim.gallery.vectors import StoredVectors, load_vectors

MOST_PEOPLE, MOST_PHOTOS = 50_000, 250_000
_WEAK_QUALITY = 0.35
_KINDS: tuple[FindingKind, ...] = ("same_person", "wrong_photo", "look_alike", "weak")

# The kind, the owner, another person, a photo and a score.
_Suspicion = tuple[FindingKind, int, int | None, int | None, float]


def audit(transaction: Transaction, thresholds: AuditThresholds, *, with_dismissed: bool = False) -> list[Finding]:
    if people.count(transaction) > MOST_PEOPLE or people.count_photos(transaction) > MOST_PHOTOS:
        raise InvalidInputError(
            f"The audit compares everybody with everybody, so it stops at {MOST_PEOPLE:,} people "
            f"or {MOST_PHOTOS:,} photos."
        )
    findings = findings_among(transaction, load_vectors(transaction, MOST_PEOPLE), thresholds)
    return [finding for finding in findings if with_dismissed or not finding.dismissed]


def findings_among(transaction: Transaction, stored: StoredVectors, thresholds: AuditThresholds) -> list[Finding]:
    """The open findings, the worst first, and then the dismissed ones."""
    if not len(stored.person_ids):
        return []
    dismissed = {tuple(row) for row in transaction.execute(dismissals.select())}
    sorted_out: dict[tuple[bool, FindingKind], list[_Suspicion]] = {key: [] for key in product((False, True), _KINDS)}
    for suspicion in _suspicions(stored, thresholds):
        sorted_out[_key(*suspicion[:4]) in dismissed, suspicion[0]].append(suspicion)
    listed = [(is_dismissed, one) for (is_dismissed, _), own in sorted_out.items() for one in own[:MOST_FINDINGS]]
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

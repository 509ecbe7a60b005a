"""Storing and forgetting the photos that facesim learns from visits."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.database import schema
from facesim.database.schema import IS_LEARNED
from facesim.database.transaction import Transaction
from facesim.frontdesk import visits
from facesim.gallery import people, samples
from facesim.gallery.sample import Sample
from facesim.matching.diversity import choose
from facesim.matching.vectors import template_of
from facesim.words import counted

MAX_LEARNED = 5
_TABLE = schema.samples


def learn(
    transaction: Transaction, person_id: int, camera: str | None, photo: Sample, embedder: str, threshold: float
) -> None:
    """Keep a photo of a logged visit, if it reaches `threshold` against the photos that a human chose.

    The camera decided a moment ago, so everything that somebody may have changed since then is checked again.
    """
    settings = transaction.settings
    visit = visits.at_camera(transaction, person_id, camera, photo.added)
    if not (settings.learn and settings.log and visit and transaction.state.embedder == embedder):
        return
    chosen = samples.chosen_vectors(transaction, person_id)
    if not len(chosen) or template_of(chosen) @ photo.vector < threshold:
        return
    query = sa.select(*_TABLE.c["id", "vector", "quality", "added"]).where(_TABLE.c.person_id == person_id, IS_LEARNED)
    learned = transaction.execute(query.order_by(_TABLE.c.id)).all()
    day = photo.added.astimezone().date()
    if any(sample.added.astimezone().date() == day for sample in learned):
        return

    candidates: list[Any] = [*learned, photo]
    vectors = np.array([candidate.vector for candidate in candidates])
    qualities = [candidate.quality or 0 for candidate in candidates]
    kept = choose(vectors, qualities, MAX_LEARNED)
    new_photo_index = len(learned)
    if new_photo_index not in kept:
        return

    state = transaction.state
    revision = transaction.revision
    last_change = people.last_change(transaction)
    state.learned_at = revision
    state.edited_before_learning = last_change
    # The surplus is deleted without a scrub. Nobody asked to erase it, and a scrub would rewrite the whole database at
    # every visit.
    surplus = [sample.id for index, sample in enumerate(learned) if index not in kept]
    transaction.execute(_TABLE.delete().where(_TABLE.c.id.in_(surplus)))
    samples.add(transaction, person_id, photo, visit.id)


def count(transaction: Transaction) -> int:
    query = sa.select(sa.func.count()).where(_TABLE.c.person_id.in_(_with_learned_photos()), IS_LEARNED)
    return int(transaction.execute(query).scalar_one())


def forget(transaction: Transaction, person_id: int | None) -> int:
    """Erase the learned photos of one person, or of everybody, and return how many there were."""
    transaction.caller.require("owner")
    total = 0
    person_ids = [person_id] if person_id else transaction.execute(_with_learned_photos()).scalars().all()
    for affected_id in person_ids:
        erased = samples.erase(transaction, affected_id, IS_LEARNED)
        if erased:
            transaction.record("erased_photo", affected_id, counted(erased, "learned photo"))
        total += erased
    return total


def _with_learned_photos() -> sa.Select[int]:
    # In the samples table, the origin is stored after the picture, so a search by origin would read every picture.
    return sa.select(schema.people.c.id).where(schema.people.c.anchor.is_not(None))

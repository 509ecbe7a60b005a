"""Storing and forgetting the photos that facesim learns from visits."""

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

    The camera decided a moment ago, so all that somebody may have changed since then is looked at again.
    """
    settings, visit = transaction.settings, visits.at_camera(transaction, person_id, camera, photo.added)
    if not (settings.learn and settings.log and visit and transaction.state.embedder == embedder):
        return
    chosen = samples.chosen_vectors(transaction, person_id)
    if not len(chosen) or template_of(chosen) @ photo.vector < threshold:
        return
    query = sa.select(*_TABLE.c["id", "vector", "quality", "added"]).where(_TABLE.c.person_id == person_id, IS_LEARNED)
    learned = transaction.execute(query.order_by(_TABLE.c.id)).all()
    if photo.added.astimezone().date() in (one.added.astimezone().date() for one in learned):
        return
    vectors = np.array([*(one.vector for one in learned), photo.vector])
    kept = choose(vectors, [*(one.quality or 0 for one in learned), photo.quality or 0], MAX_LEARNED)
    if len(learned) in kept:
        state = transaction.state
        state.learned_at, state.edited_before_learning = transaction.revision, people.last_change(transaction)
        # This is nobody's erasure, and a scrub would rewrite the whole database at every visit.
        surplus = [one.id for row, one in enumerate(learned) if row not in kept]
        transaction.execute(_TABLE.delete().where(_TABLE.c.id.in_(surplus)))
        samples.add(transaction, person_id, photo, visit.id)


def count(transaction: Transaction) -> int:
    query = sa.select(sa.func.count()).where(_TABLE.c.person_id.in_(_with_learned_photos()), IS_LEARNED)
    return int(transaction.execute(query).scalar_one())


def forget(transaction: Transaction, person_id: int | None) -> int:
    """Erase what was learned of one person, or of everybody. Returns how many photos that was."""
    transaction.caller.require("owner")
    total = 0
    for id in [person_id] if person_id else transaction.execute(_with_learned_photos()).scalars().all():
        if erased := samples.erase(transaction, id, IS_LEARNED):
            transaction.record("erased_photo", id, counted(erased, "learned photo"))
        total += erased
    return total


def _with_learned_photos() -> sa.Select[int]:
    # The samples' own column lies behind their pictures, so a search of it would read them all.
    return sa.select(schema.people.c.id).where(schema.people.c.anchor.is_not(None))

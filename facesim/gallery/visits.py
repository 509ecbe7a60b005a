"""The check-in log: one row a visit, and never an image or a stranger."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from facesim.gallery.database.schema import people, visits
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.records import Visit

VISIT_GAP = timedelta(minutes=1)
"""Somebody who is seen again within this time is still on the same visit."""


def record(
    transaction: Transaction, person_id: int, score: float, time: datetime, last_left: datetime | None = None
) -> None:
    """Log an arrival, unless it belongs to a visit that began, or was last seen, within `VISIT_GAP` of it."""
    if last_left and abs(time - last_left) < VISIT_GAP:
        return
    same_visit = sa.exists().where(
        visits.c.person_id == person_id, visits.c.time.between(time - VISIT_GAP, time + VISIT_GAP)
    )
    is_new = sa.select(people.c.id).where(people.c.id == person_id, ~same_visit)
    if transaction.settings.log and transaction.execute(is_new).first():
        transaction.execute(visits.insert(), {"person_id": person_id, "time": time, "score": score})
    prune(transaction)


def oldest_kept(transaction: Transaction) -> datetime:
    return datetime.now(UTC) - timedelta(days=transaction.settings.log_days)


def has_outdated(transaction: Transaction) -> bool:
    return (
        transaction.execute(visits.select().where(visits.c.time < oldest_kept(transaction)).limit(1)).first()
        is not None
    )


def prune(transaction: Transaction) -> None:
    transaction.execute(visits.delete().where(visits.c.time < oldest_kept(transaction)))


def since(transaction: Transaction, start: datetime | None) -> Iterator[Visit]:
    """List the visits since a time, oldest first."""
    query = sa.select(people.c.name, people.c.id, people.c.external_id, visits.c.time, visits.c.score)
    query = query.join_from(visits, people).where(visits.c.time >= oldest_kept(transaction)).order_by(visits.c.time)
    return (Visit(*row) for row in transaction.stream(query.where(visits.c.time >= start) if start else query))

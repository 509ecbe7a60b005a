"""The check-in log: one row a visit, and never an image or a stranger."""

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


def count(transaction: Transaction, since: datetime | None, until: datetime | None) -> int:
    query = sa.select(sa.func.count()).select_from(visits).where(*_within(transaction, since, until))
    return int(transaction.execute(query).scalar_one())


def between(
    transaction: Transaction, since: datetime | None, until: datetime | None, latest: int | None = None
) -> list[Visit]:
    """The visits from `since` up to `until`, or only the `latest` of them. The oldest comes first."""
    query = sa.select(people.c.name, people.c.id, people.c.external_id, visits.c.time, visits.c.score)
    query = query.join_from(visits, people).where(*_within(transaction, since, until))
    return [Visit(*row) for row in transaction.stream(query.order_by(visits.c.time.desc()).limit(latest))][::-1]


def _within(transaction: Transaction, since: datetime | None, until: datetime | None) -> list[sa.ColumnElement[bool]]:
    conditions = [visits.c.time >= start for start in (oldest_kept(transaction), since) if start]
    return [*conditions, visits.c.time < until] if until else conditions

"""The record of who changed or exported what. It holds people's ids, and never a name or another detail of theirs."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from facesim.gallery.database.schema import history, people
from facesim.gallery.database.transaction import Action, Transaction
from facesim.gallery.records import MAX_ID
from facesim.gallery.spans import Span
from facesim.records import Record


@dataclass(frozen=True)
class HistoryEntry(Record):
    time: datetime
    key: str
    action: Action
    id: int | None
    """The person's, if it is about one."""
    name: str | None
    """Looked up now, so it is None for somebody who has been erased."""
    detail: str | None

    @property
    def person(self) -> str:
        """For a reader."""
        return "" if self.id is None else f"{self.name or 'No longer here'} (id {self.id})"


def within(transaction: Transaction, span: Span, person_id: int | None, latest: int | None) -> list[HistoryEntry]:
    """The oldest first."""
    query = sa.select(*history.c["time", "key", "action", "person_id"], people.c.name, history.c.detail)
    query = query.outerjoin_from(history, people, people.c.id == history.c.person_id)
    query = query.where(~_is_outdated(transaction, datetime.now(UTC)), *span.conditions_on(history.c.time))
    if person_id is not None:
        query = query.where(history.c.person_id == (person_id if 0 < person_id < MAX_ID else 0))
    return [HistoryEntry(*row) for row in transaction.stream(query.order_by(history.c.id.desc()).limit(latest))][::-1]


def has_outdated(transaction: Transaction, now: datetime) -> bool:
    return transaction.execute(history.select().where(_is_outdated(transaction, now)).limit(1)).first() is not None


def prune(transaction: Transaction, now: datetime) -> None:
    transaction.execute(history.delete().where(_is_outdated(transaction, now)))


def _is_outdated(transaction: Transaction, now: datetime) -> sa.ColumnElement[bool]:
    return history.c.time < now - timedelta(days=transaction.settings.history_days)

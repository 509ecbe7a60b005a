"""The events that wait for a receiver, and how each receiver fares."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from facesim.gallery.database.schema import outbox, people, receivers
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import Identity
from facesim.gallery.store import Store

LIFE = timedelta(days=1)


@dataclass(frozen=True)
class Queued:
    row: int
    event_id: str
    """The same at every try, and for every receiver."""
    fields: dict[str, Any]
    person: Identity | None


@dataclass(frozen=True)
class ReceiverStatus:
    channel: str
    waiting: int
    last_delivery: datetime | None = None
    trouble: str | None = None
    """Why the last try failed, if it did."""
    given_up: int = 0
    """How many events were dropped at the end of their life."""


class Outbox:
    """The queue of one receiver."""

    def __init__(self, store: Store, channel: str) -> None:
        self._store, self._channel = store, channel

    def status(self) -> ReceiverStatus:
        with self._store.reading() as transaction:
            return _status(transaction, self._channel)

    def add_test(self) -> None:
        with self._store.writing() as transaction:
            add(transaction, [self._channel], new_event_id(), None, {"type": "test", "time": time.time()})

    def first_from(self, lowest_row: int) -> Queued | None:
        query = sa.select(*outbox.c["id", "event_id", "fields"], *people.c["name", "id", "external_id"])
        query = query.outerjoin_from(outbox, people).where(outbox.c.channel == self._channel, outbox.c.id >= lowest_row)
        with self._store.reading() as transaction:
            current = query.where(~_is_outdated(datetime.now(UTC)))
            row = transaction.execute(current.order_by(outbox.c.id).limit(1)).first()
        return Queued(row[0], row[1], row[2], Identity(*row[3:]) if row[4] else None) if row else None

    def note_delivery(self, queued: Queued) -> None:
        with self._store.writing() as transaction:
            transaction.execute(outbox.delete().where(outbox.c.id == queued.row))
            _note(transaction, self._channel, last_delivery=datetime.now(UTC), trouble=None)

    def note_trouble(self, trouble: str | None) -> None:
        with self._store.writing() as transaction:
            _note(transaction, self._channel, trouble=trouble)


def new_event_id() -> str:
    return f"msg_{uuid4().hex}"


def add(
    transaction: Transaction, channels: Iterable[str], event_id: str, person_id: int | None, fields: dict[str, Any]
) -> None:
    """Nothing is queued about somebody who has been erased meanwhile."""
    if person_id is None or transaction.execute(sa.select(people.c.id).where(people.c.id == person_id)).first():
        row = {"event_id": event_id, "person_id": person_id, "fields": fields, "queued": datetime.now(UTC)}
        for channel in channels:
            transaction.execute(outbox.insert(), row | {"channel": channel})


def _status(transaction: Transaction, channel: str) -> ReceiverStatus:
    waiting = transaction.execute(sa.select(sa.func.count()).where(outbox.c.channel == channel)).scalar_one()
    query = sa.select(*receivers.c["last_delivery", "trouble", "given_up"]).where(receivers.c.channel == channel)
    return ReceiverStatus(channel, waiting, *(transaction.execute(query).first() or ()))


def has_outdated(transaction: Transaction, now: datetime) -> bool:
    return transaction.execute(outbox.select().where(_is_outdated(now)).limit(1)).first() is not None


def prune(transaction: Transaction, now: datetime) -> None:
    outdated = _is_outdated(now)
    counts = sa.select(outbox.c.channel, sa.func.count()).where(outdated).group_by(outbox.c.channel)
    for channel, count in transaction.execute(counts).all():
        _note(transaction, channel, given_up=_status(transaction, channel).given_up + count)
    transaction.execute(outbox.delete().where(outdated))


def _is_outdated(now: datetime) -> sa.ColumnElement[bool]:
    return outbox.c.queued < now - LIFE


def _note(transaction: Transaction, channel: str, **values: Any) -> None:
    if not transaction.execute(receivers.update().where(receivers.c.channel == channel), values).rowcount:
        transaction.execute(receivers.insert(), {"channel": channel, "given_up": 0} | values)

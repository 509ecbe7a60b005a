"""The events that wait for a receiver, and how each receiver fares."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from facesim.database.batches import in_batches
from facesim.database.schema import outbox, owed_departures, people, receivers
from facesim.database.transaction import Transaction
from facesim.errors import GalleryError
from facesim.frontdesk.pending import Announcement, Pending, new_event_id
from facesim.gallery.store import Store
from facesim.person import Identity

LIFE = timedelta(days=1)
# An event is normally stored, with its visit, well within this time.
_STORED_WITHIN_SECONDS = 0.15
_BRIEFLY_SECONDS = 0.02
_IDENTITY = people.c["name", "id", "external_id"]
_AS_NEW = {"last_delivery": None, "trouble": None, "given_up": 0, "is_disabled": False}


@dataclass(frozen=True)
class Queued:
    row: int | None
    """The event's id in the outbox table, or None while it is not stored."""
    event_id: str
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
    is_disabled: bool = False
    """Whether it has asked for no more events. They wait until a test is sent, or its address changes."""


class Outbox:
    """The queue of one receiver. Whoever sends from it never waits for another writer of the gallery."""

    def __init__(self, store: Store, channel: str, address: str | None) -> None:
        """Open a channel's queue. `address` is a hash, and a status that was stored for another one is ignored."""
        self._store = store
        self._channel = channel
        self._address = address
        self._pending = store.gallery.shared(Pending)
        self._delivered: set[str] = set()
        self._unsaved: dict[str, Any] = {}

    def status(self) -> ReceiverStatus:
        with self._store.reading() as transaction:
            waiting = transaction.execute(sa.select(sa.func.count()).where(outbox.c.channel == self._channel))
            return ReceiverStatus(self._channel, waiting.scalar_one(), **self._stored_status(transaction))

    def add_test(self) -> None:
        with self._store.writing() as transaction:
            test_event = Announcement(new_event_id(), (self._channel,), None, {"type": "test", "time": time.time()})
            add(transaction, test_event)
            if self._stored_status(transaction)["is_disabled"]:
                self._store_status(transaction, is_disabled=False, trouble=None)

    def is_disabled(self) -> bool:
        with self._store.reading() as transaction:
            return bool((self._stored_status(transaction) | self._unsaved)["is_disabled"])

    def first_from(self, lowest_row: int) -> Queued | None:
        """Return the first undelivered event from this row on, or else one whose storing is overdue."""
        # The unstored events are read first, so that one that is stored meanwhile is found in one place or the other.
        unstored = list(self._pending.unstored.values())
        query = sa.select(*outbox.c["id", "event_id", "fields"], *_IDENTITY).outerjoin_from(outbox, people)
        query = query.where(
            outbox.c.channel == self._channel, outbox.c.id >= lowest_row, ~_is_outdated(datetime.now(UTC))
        )
        with self._store.reading() as transaction:
            rows = transaction.execute(query.order_by(outbox.c.id).limit(len(self._delivered) + 1)).all()
            for row_id, event_id, fields, name, person_id, external_id in rows:
                if event_id not in self._delivered:
                    identity = Identity(name, person_id, external_id) if person_id else None
                    return Queued(row_id, event_id, fields, identity)
            for event in unstored:
                is_late = time.monotonic() - event.made_at > _STORED_WITHIN_SECONDS
                if is_late and self._channel in event.channels and event.event_id not in self._delivered:
                    person = transaction.execute(sa.select(*_IDENTITY).where(people.c.id == event.person_id)).first()
                    if person or event.person_id is None:
                        return Queued(None, event.event_id, event.fields, Identity(*person) if person else None)
        return None

    def note_delivery(self, queued: Queued) -> None:
        self._delivered.add(queued.event_id)
        self.note(last_delivery=datetime.now(UTC))

    def note(self, **values: Any) -> None:
        """Change the receiver's status. The values are stored by the next `save` that finds the gallery free."""
        self._unsaved |= values

    def save(self, timeout: float = _BRIEFLY_SECONDS) -> None:
        """Delete the delivered events and store the status. If the gallery is busy, leave both for the next call."""
        stored = {event_id for event_id in self._delivered if event_id not in self._pending.unstored}
        if stored or self._unsaved:
            with suppress(GalleryError):
                with self._store.writing(timeout) as transaction:
                    self._delete(transaction, stored)
                    self._store_status(transaction, **self._unsaved)
                self._delivered = self._delivered - stored
                self._unsaved = {}

    def _delete(self, transaction: Transaction, event_ids: Collection[str]) -> None:
        for batch in in_batches(event_ids):
            transaction.execute(outbox.delete().where(outbox.c.channel == self._channel, outbox.c.event_id.in_(batch)))

    def _stored_status(self, transaction: Transaction) -> dict[str, Any]:
        row = transaction.execute(receivers.select().filter_by(channel=self._channel)).mappings().first()
        if not row:
            return _AS_NEW
        is_same_receiver = row["address"] is None or self._address is None or row["address"] == self._address
        return {column: row[column] for column in _AS_NEW} if is_same_receiver else _AS_NEW

    def _store_status(self, transaction: Transaction, **values: Any) -> None:
        _upsert(transaction, self._channel, self._stored_status(transaction) | values | {"address": self._address})


def add(transaction: Transaction, event: Announcement) -> None:
    if may_be_stored(transaction, event):
        row = {"event_id": event.event_id, "person_id": event.person_id, "fields": event.fields}
        for channel in event.channels:
            transaction.execute(outbox.insert(), row | {"channel": channel, "queued": datetime.now(UTC)})
    transaction.execute(owed_departures.delete().filter_by(event_id=event.event_id))


def may_be_stored(transaction: Transaction, event: Announcement) -> bool:
    """Return False if the event is about somebody who has been erased meanwhile."""
    person = sa.select(people.c.id).where(people.c.id == event.person_id)
    return event.person_id is None or transaction.execute(person).first() is not None


def has_outdated(transaction: Transaction, now: datetime) -> bool:
    outdated = (
        outbox.select().where(_is_outdated(now)).exists()
        | owed_departures.select().where(owed_departures.c.noted < now - LIFE).exists()
    )
    return bool(transaction.execute(sa.select(outdated)).scalar())


def prune(transaction: Transaction, now: datetime) -> None:
    outdated = _is_outdated(now)
    counts = sa.select(outbox.c.channel, sa.func.count()).where(outdated).group_by(outbox.c.channel)
    for channel, count in transaction.execute(counts).all():
        before = transaction.execute(sa.select(receivers.c.given_up).filter_by(channel=channel)).scalar()
        _upsert(transaction, channel, {"given_up": (before or 0) + count})
    transaction.execute(outbox.delete().where(outdated))
    transaction.execute(owed_departures.delete().where(owed_departures.c.noted < now - LIFE))


def _is_outdated(now: datetime) -> sa.ColumnElement[bool]:
    return outbox.c.queued < now - LIFE


def _upsert(transaction: Transaction, channel: str, values: dict[str, Any]) -> None:
    updated = transaction.execute(receivers.update().where(receivers.c.channel == channel), values)
    if not updated.rowcount:
        transaction.execute(receivers.insert(), {"channel": channel} | values)

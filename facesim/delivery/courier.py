"""Taking events from the gallery's queue to one receiver, in order, until each is acknowledged or too old."""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from facesim.delivery import DeliveryError, Receiver, RefusedError
from facesim.engine.store import Store
from facesim.errors import GalleryError
from facesim.gallery import cameras, outbox
from facesim.gallery.database.locks import Locks
from facesim.gallery.outbox import Queued
from facesim.live.events import Event

_LOOK_EVERY_SECONDS, _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.1, 0.5, 8.0
# An event that the receiver keeps refusing steps aside for a while, so that it cannot hold up all later ones.
_REFUSALS_TO_STEP_ASIDE, _ASIDE_SECONDS = 6, 120

logger = logging.getLogger(__name__)


def message_of(queued: Queued) -> dict[str, Any]:
    fields, person = queued.fields, queued.person
    if fields["type"] == "test":
        sent = datetime.fromtimestamp(fields["time"], UTC).astimezone().isoformat(timespec="milliseconds")
        return {"event_id": queued.event_id, "type": "test", "time": sent}
    is_named = fields["outcome"] == "named"
    who = vars(person) if person and is_named else dict.fromkeys(("name", "id", "external_id"))
    return {"event_id": queued.event_id} | Event(**fields, **who, person=None if is_named else person).as_json()


class Courier:
    """Of several apps on one gallery, only the one that holds the receiver's lock sends."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store, self._receiver = store, receiver
        self._refusals, self._aside_until = Counter[int](), dict[int, float]()
        self._noted: str | None = ""
        """The trouble that the gallery was last told of. It is empty until that has been told anything."""
        self._locks: Locks | None = None

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        while not stopping.wait(pause):
            try:
                pause = 0 if self._deliver_one() else _LOOK_EVERY_SECONDS
            except Exception as error:  # The thread must go on. A library's message might quote the address.
                known = isinstance(error, DeliveryError | GalleryError)
                self._note(str(error) if known else f"Unexpected {type(error).__name__}.")
                pause = min(max(2 * pause, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
        self._receiver.close()
        if self._locks:
            self._locks.close()

    def _deliver_one(self) -> bool:
        database, channel = self._store.database, self._receiver.channel
        self._locks = self._locks or database.backend.locks()
        if not self._locks.hold(channel):
            self._receiver.close()
            return False
        self._aside_until = {row: until for row, until in self._aside_until.items() if until > time.monotonic()}
        with database.reading() as transaction:
            states = {camera.name: camera.trouble is None for camera in cameras.every(transaction)}
        self._receiver.keep_up(states)
        # The event is read last, so that as little time as possible lies between an erasure and the sending.
        with database.reading() as transaction:
            queued = outbox.oldest(transaction, channel, list(self._aside_until))
        if queued is None:
            if not self._aside_until:
                self._refusals.clear()
                self._note(None)
            return False
        self._send(queued)
        with database.writing() as transaction:
            outbox.note_delivery(transaction, channel, queued)
        self._noted = None
        return True

    def _send(self, queued: Queued) -> None:
        try:
            self._receiver.deliver(message_of(queued))
        except RefusedError:
            self._refusals[queued.row] += 1
            if self._refusals[queued.row] >= _REFUSALS_TO_STEP_ASIDE:
                self._aside_until[queued.row] = time.monotonic() + _ASIDE_SECONDS
            raise
        del self._refusals[queued.row]

    def _note(self, trouble: str | None) -> None:
        if trouble == self._noted:
            return
        if trouble:
            logger.warning("Events for the %s receiver are waiting. %s", self._receiver.channel, trouble)
        self._noted = trouble
        with suppress(GalleryError), self._store.database.writing() as transaction:
            outbox.note_trouble(transaction, self._receiver.channel, trouble)

"""Taking events from the gallery's queue to the receivers, in order, until each is acknowledged or too old."""

import hashlib
import logging
import math
import threading
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from facesim.errors import GalleryError, InvalidInputError
from facesim.frontdesk import departures
from facesim.frontdesk.delivery import (
    BusyError,
    DeliveryError,
    GoneError,
    Receiver,
    RefusedError,
    TooSlowError,
    UnwantedError,
)
from facesim.frontdesk.outbox import Outbox, Queued, ReceiverStatus
from facesim.frontdesk.stored_cameras import StoredCameras
from facesim.gallery.store import Store
from facesim.recognition.context import Context
from facesim.video.events import Event

if TYPE_CHECKING:
    from facesim.database.locks import Locks

_LOOK_EVERY_SECONDS, _FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.1, 0.5, 8.0
# An event that the receiver keeps refusing steps aside, and is then tried only while no other waits.
_REFUSALS_TO_STEP_ASIDE, _ASIDE_SECONDS, _MAX_ASIDE_SECONDS = 6, 120, 3600
_WEIGHTS = {UnwantedError: _REFUSALS_TO_STEP_ASIDE, TooSlowError: _REFUSALS_TO_STEP_ASIDE // 2}
# After a crash, the cameras get this long to find that their visitors are still there.
_CAMERAS_START_SECONDS = 10

logger = logging.getLogger(__name__)


def message_of(queued: Queued) -> dict[str, Any]:
    fields, person = queued.fields, queued.person
    if fields["type"] == "test":
        sent = datetime.fromtimestamp(fields["time"], UTC).astimezone().isoformat(timespec="milliseconds")
        return {"event_id": queued.event_id, "type": "test", "time": sent}
    is_named = fields["outcome"] == "named"
    who = vars(person) if person and is_named else dict.fromkeys(("name", "id", "external_id"))
    return {"event_id": queued.event_id} | Event(**fields, **who, person=None if is_named else person).as_json()


def _outbox_of(store: Store, receiver: Receiver) -> Outbox:
    return Outbox(store, receiver.channel, hashlib.sha256(receiver.address.encode(errors="replace")).hexdigest()[:16])


class _Aside(NamedTuple):
    until: float
    seconds: float


class Dispatcher:
    """Of several apps on one gallery, only the one that holds the receiver's lock sends."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store, self._receiver, self._outbox = store, receiver, _outbox_of(store, receiver)
        self._refusals, self._last_aside, self._aside = 0, 0, dict[int, _Aside]()
        self._noted: str | None = ""
        """The trouble that the gallery was last told of. It is empty until that has been told anything."""
        self._locks: Locks | None = None
        self._sending_since, self._lapses_seen_at = time.monotonic(), -math.inf

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        while not stopping.wait(pause):
            try:
                pause = 0 if self._deliver_one() else _LOOK_EVERY_SECONDS
            except Exception as error:  # The thread must go on. A library's message might quote the address.
                known = isinstance(error, DeliveryError | GalleryError)
                self._note(str(error) if known else f"Unexpected {type(error).__name__}.")
                pause = min(max(2 * pause, _FIRST_RETRY_SECONDS), _MAX_RETRY_SECONDS)
                pause = max(pause, error.seconds) if isinstance(error, BusyError) else pause
                if isinstance(error, GoneError):
                    self._outbox.note(is_disabled=True)
            self._outbox.save()
        self._outbox.save(timeout=1)
        self._receiver.close()
        if self._locks:
            self._locks.close()

    def _deliver_one(self) -> bool:
        self._locks = self._locks or self._store.locks()
        if not self._locks.hold(self._receiver.channel):
            self._receiver.close()
            self._sending_since = time.monotonic()
            return False
        self._queue_lapsed_departures()
        if self._outbox.is_disabled():
            self._noted = ""
            return False
        amiss = self._receiver.keep_up({one.name: one.trouble is None for one in StoredCameras(self._store).all()})
        # The event is read last, so that as little time as possible lies between an erasure and the sending.
        queued = self._outbox.first_from(self._last_aside + 1) or self._due_again()
        if queued is None:
            if not self._aside:
                self._refusals = self._last_aside = 0
                self._note(amiss)
            return False
        if self._is_taken(queued):
            self._outbox.note_delivery(queued)
            self._note(amiss)
        return True

    def _queue_lapsed_departures(self) -> None:
        if (now := time.monotonic()) - self._lapses_seen_at >= 1:
            self._lapses_seen_at, has_settled = now, now - self._sending_since >= _CAMERAS_START_SECONDS
            departures.queue_lapsed(self._store, departures.LAPSES_AFTER if has_settled else departures.RESUMED_WITHIN)

    def _due_again(self) -> Queued | None:
        row = min(self._aside, key=self._aside.__getitem__, default=None)
        if row is None or self._aside[row].until > time.monotonic():
            return None
        if (queued := self._outbox.first_from(row)) and queued.row == row:
            return queued
        del self._aside[row]
        return None

    def _is_taken(self, queued: Queued) -> bool:
        """False if the event has stepped aside. A failure that holds up the queue is raised."""
        try:
            self._receiver.deliver(message_of(queued))
        except RefusedError as error:
            self._refusals += next((weight for kind, weight in _WEIGHTS.items() if isinstance(error, kind)), 1)
            if queued.row is None or (queued.row not in self._aside and self._refusals < _REFUSALS_TO_STEP_ASIDE):
                raise
            earlier = self._aside.get(queued.row)
            seconds = min(2 * earlier.seconds, _MAX_ASIDE_SECONDS) if earlier else _ASIDE_SECONDS
            self._aside[queued.row] = _Aside(time.monotonic() + seconds, seconds)
            self._refusals, self._last_aside = 0, max(self._last_aside, queued.row)
            self._note(str(error))
            return False
        self._refusals = 0
        self._aside.pop(queued.row or 0, None)
        return True

    def _note(self, trouble: str | None) -> None:
        if trouble != self._noted:
            if trouble:
                logger.warning("The %s receiver has trouble. %s", self._receiver.channel, trouble)
            self._noted = trouble
            self._outbox.note(trouble=trouble)


class Receivers:
    """Those that the environment names. A wrong address or secret is refused here, before anything is sent."""

    def __init__(self, context: Context) -> None:
        self._store, config = context.store, context.config
        self._receivers: dict[str, Receiver] = {}
        if config.webhook_url:
            from facesim.frontdesk.delivery.webhook import WebhookReceiver

            self._receivers["webhook"] = WebhookReceiver(config.webhook_url, config.webhook_secret)
        if config.mqtt_url:
            from facesim.frontdesk.delivery.mqtt import MqttReceiver

            self._receivers["mqtt"] = MqttReceiver(config.mqtt_url)

    @property
    def addresses(self) -> dict[str, str]:
        """By channel, `webhook` or `mqtt`, and without any secret."""
        return {channel: receiver.shown for channel, receiver in self._receivers.items()}

    def status(self, channel: str) -> ReceiverStatus:
        own = self._receivers.get(channel)
        return (_outbox_of(self._store, own) if own else Outbox(self._store, channel, None)).status()

    def send_test(self, channel: str) -> None:
        """Queue an event of the type `test`, which goes the same way as any other."""
        if channel not in self._receivers:
            raise InvalidInputError(f"No {channel} receiver is set up.")
        _outbox_of(self._store, self._receivers[channel]).add_test()

    def run(self, channel: str, stopping: threading.Event) -> None:
        """Deliver the channel's queue until `stopping` is set. The app calls it on a thread."""
        Dispatcher(self._store, self._receivers[channel]).run(stopping)

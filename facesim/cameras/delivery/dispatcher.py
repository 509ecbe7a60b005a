"""Taking events from the gallery's queue to the receivers, in order, until each is acknowledged or too old."""

import logging
import math
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from facesim.cameras.delivery import DeliveryError, Receiver, RefusedError, UnwantedError
from facesim.cameras.events import Event
from facesim.errors import GalleryError, InvalidInputError
from facesim.gallery.cameras import StoredCameras
from facesim.gallery.outbox import Outbox, Queued, ReceiverStatus
from facesim.gallery.store import Store
from facesim.recognition.context import Context

if TYPE_CHECKING:
    from facesim.gallery.database.locks import Locks

_LOOK_EVERY_SECONDS, _FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.1, 0.5, 8.0
# An event that the receiver keeps refusing steps aside, and is then tried only while no other waits.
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


class Dispatcher:
    """Of several apps on one gallery, only the one that holds the receiver's lock sends."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store, self._receiver, self._outbox = store, receiver, Outbox(store, receiver.channel)
        self._refusals, self._last_aside = 0, 0
        self._aside_until: dict[int, float] = {}
        """By row, the soonest first."""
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
                pause = min(max(2 * pause, _FIRST_RETRY_SECONDS), _MAX_RETRY_SECONDS)
        self._receiver.close()
        if self._locks:
            self._locks.close()

    def _deliver_one(self) -> bool:
        self._locks = self._locks or self._store.locks()
        if not self._locks.hold(self._receiver.channel):
            self._receiver.close()
            return False
        self._receiver.keep_up({camera.name: camera.trouble is None for camera in StoredCameras(self._store).all()})
        # The event is read last, so that as little time as possible lies between an erasure and the sending.
        queued = self._outbox.first_from(self._last_aside + 1) or self._due_again()
        if queued is None:
            if not self._aside_until:
                self._refusals = self._last_aside = 0
                self._note(None)
            return False
        if self._is_taken(queued):
            self._outbox.note_delivery(queued)
            self._noted = None
        return True

    def _due_again(self) -> Queued | None:
        row, until = next(iter(self._aside_until.items()), (0, math.inf))
        if until > time.monotonic():
            return None
        del self._aside_until[row]
        queued = self._outbox.first_from(row)
        return queued if queued and queued.row == row else None

    def _is_taken(self, queued: Queued) -> bool:
        """False if the event has stepped aside. A failure that holds up the queue is raised."""
        try:
            self._receiver.deliver(message_of(queued))
        except DeliveryError as error:
            self._refusals += isinstance(error, RefusedError)
            is_in_turn = queued.row > self._last_aside
            if is_in_turn and not isinstance(error, UnwantedError) and self._refusals < _REFUSALS_TO_STEP_ASIDE:
                raise
            self._aside_until[queued.row] = time.monotonic() + _ASIDE_SECONDS
            self._refusals, self._last_aside = 0, max(self._last_aside, queued.row)
            self._note(str(error))
            return False
        self._refusals = 0
        return True

    def _note(self, trouble: str | None) -> None:
        if trouble == self._noted:
            return
        if trouble:
            logger.warning("Events for the %s receiver are waiting. %s", self._receiver.channel, trouble)
        self._noted = trouble
        with suppress(GalleryError):
            self._outbox.note_trouble(trouble)


class Receivers:
    """Those that the environment names. A wrong address or secret is refused here, before anything is sent."""

    def __init__(self, context: Context) -> None:
        self._store, config = context.store, context.config
        self._receivers: list[Receiver] = []
        if config.webhook_url:
            from facesim.cameras.delivery.webhook import WebhookReceiver

            self._receivers.append(WebhookReceiver(config.webhook_url, config.webhook_secret))
        if config.mqtt_url:
            from facesim.cameras.delivery.mqtt import MqttReceiver

            self._receivers.append(MqttReceiver(config.mqtt_url))

    @property
    def addresses(self) -> dict[str, str]:
        """By channel, `webhook` or `mqtt`, and without any secret."""
        return {receiver.channel: receiver.shown for receiver in self._receivers}

    def status(self, channel: str) -> ReceiverStatus:
        return Outbox(self._store, channel).status()

    def send_test(self, channel: str) -> None:
        """Queue an event of the type `test`, which goes the same way as any other."""
        if channel not in self.addresses:
            raise InvalidInputError(f"No {channel} receiver is set up.")
        Outbox(self._store, channel).add_test()

    def run(self, channel: str, stopping: threading.Event) -> None:
        """Deliver the channel's queue until `stopping` is set. The app calls it on a thread."""
        Dispatcher(self._store, next(one for one in self._receivers if one.channel == channel)).run(stopping)

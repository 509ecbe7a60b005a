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

_LOOK_EVERY_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 0.5
_MAX_RETRY_SECONDS = 8.0
# An event that the receiver keeps refusing is set aside, and is then retried only while no other event waits.
_REFUSALS_TO_STEP_ASIDE = 6
_ASIDE_SECONDS = 120
_MAX_ASIDE_SECONDS = 3600
# After a crash, the cameras get this long to find that their visitors are still there.
_CAMERAS_START_SECONDS = 10

logger = logging.getLogger(__name__)


def message_of(queued: Queued) -> dict[str, Any]:
    """Return the JSON message that a receiver gets for a queued event."""
    fields = queued.fields
    person = queued.person
    if fields["type"] == "test":
        sent = datetime.fromtimestamp(fields["time"], UTC).astimezone().isoformat(timespec="milliseconds")
        return {"event_id": queued.event_id, "type": "test", "time": sent}
    is_named = fields["outcome"] == "named"
    identity: dict[str, Any] = {"name": None, "id": None, "external_id": None}
    if person and is_named:
        identity = {"name": person.name, "id": person.id, "external_id": person.external_id}
    event = Event(**fields, **identity, person=None if is_named else person)
    return {"event_id": queued.event_id} | event.as_json()


def _outbox_of(store: Store, receiver: Receiver) -> Outbox:
    address_hash = hashlib.sha256(receiver.address.encode(errors="replace")).hexdigest()[:16]
    return Outbox(store, receiver.channel, address_hash)


def _weight_of(error: RefusedError) -> int:
    """Return how many refusals this error counts as."""
    if isinstance(error, UnwantedError):
        return _REFUSALS_TO_STEP_ASIDE
    if isinstance(error, TooSlowError):
        return _REFUSALS_TO_STEP_ASIDE // 2
    return 1


class _Aside(NamedTuple):
    """Until when, by the monotonic clock, an event is set aside, and how long that wait is."""

    until: float
    seconds: float


class Dispatcher:
    """Sends one receiver's queue. Of several apps on one gallery, only the holder of the receiver's lock sends."""

    def __init__(self, store: Store, receiver: Receiver) -> None:
        self._store = store
        self._receiver = receiver
        self._outbox = _outbox_of(store, receiver)
        self._refusals = 0
        self._last_row_aside = 0
        self._aside: dict[int, _Aside] = {}
        """The events that are set aside, by their row in the outbox."""
        self._noted: str | None = ""
        """The trouble that was last noted in the gallery. It is the empty string before the first note."""
        self._locks: Locks | None = None
        self._sending_since = time.monotonic()
        self._lapses_seen_at = -math.inf

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        while not stopping.wait(pause):
            try:
                pause = 0 if self._deliver_one() else _LOOK_EVERY_SECONDS
            except Exception as error:
                # The thread must keep running. A library's message is left out, because it might quote the address.
                known = isinstance(error, DeliveryError | GalleryError)
                self._note(str(error) if known else f"Unexpected {type(error).__name__}.")
                pause = min(max(2 * pause, _FIRST_RETRY_SECONDS), _MAX_RETRY_SECONDS)
                if isinstance(error, BusyError):
                    pause = max(pause, error.seconds)
                if isinstance(error, GoneError):
                    self._outbox.note(is_disabled=True)
            self._outbox.save()
        self._outbox.save(timeout=1)
        self._receiver.close()
        if self._locks:
            self._locks.close()

    def _deliver_one(self) -> bool:
        """Try to deliver the next event, and return whether there was one to try."""
        self._locks = self._locks or self._store.locks()
        if not self._locks.hold(self._receiver.channel):
            self._receiver.close()
            self._sending_since = time.monotonic()
            return False
        self._queue_lapsed_departures()
        if self._outbox.is_disabled():
            self._noted = ""
            return False
        cameras = {camera.name: camera.trouble is None for camera in StoredCameras(self._store).all()}
        warning = self._receiver.keep_alive(cameras)
        # The event is read last, so that as little time as possible lies between an erasure and the sending.
        queued = self._outbox.first_from(self._last_row_aside + 1) or self._due_again()
        if queued is None:
            if not self._aside:
                self._refusals = 0
                self._last_row_aside = 0
                self._note(warning)
            return False
        if self._try_delivery(queued):
            self._outbox.note_delivery(queued)
            self._note(warning)
        return True

    def _queue_lapsed_departures(self) -> None:
        now = time.monotonic()
        if now - self._lapses_seen_at < 1:
            return
        self._lapses_seen_at = now
        has_settled = now - self._sending_since >= _CAMERAS_START_SECONDS
        older_than = departures.LAPSES_AFTER if has_settled else departures.RESUMED_WITHIN
        departures.queue_lapsed(self._store, older_than)

    def _due_again(self) -> Queued | None:
        """Return an event that was set aside and whose wait is over, if there is one."""
        row = min(self._aside, key=self._aside.__getitem__, default=None)
        if row is None or self._aside[row].until > time.monotonic():
            return None
        queued = self._outbox.first_from(row)
        if queued and queued.row == row:
            return queued
        del self._aside[row]
        return None

    def _try_delivery(self, queued: Queued) -> bool:
        """Send the event. Return False if it was set aside, and raise any failure that holds up the queue."""
        try:
            self._receiver.deliver(message_of(queued))
        except RefusedError as error:
            self._refusals += _weight_of(error)
            if queued.row is None or (queued.row not in self._aside and self._refusals < _REFUSALS_TO_STEP_ASIDE):
                raise
            earlier = self._aside.get(queued.row)
            seconds = min(2 * earlier.seconds, _MAX_ASIDE_SECONDS) if earlier else _ASIDE_SECONDS
            self._aside[queued.row] = _Aside(time.monotonic() + seconds, seconds)
            self._refusals = 0
            self._last_row_aside = max(self._last_row_aside, queued.row)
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
    """The event receivers that the environment names, available as `recognizer.receivers`.

    Raises:
        InvalidInputError: An address or a secret is malformed. This is checked before anything is sent.

    Example:
        >>> recognizer.receivers.send_test("webhook")
        >>> recognizer.receivers.status("webhook").waiting
        1
    """

    def __init__(self, context: Context) -> None:
        config = context.config
        self._store = context.store
        self._receivers: dict[str, Receiver] = {}
        if config.webhook_url:
            from facesim.frontdesk.delivery.webhook import WebhookReceiver

            self._receivers["webhook"] = WebhookReceiver(config.webhook_url, config.webhook_secret)
        if config.mqtt_url:
            from facesim.frontdesk.delivery.mqtt import MqttReceiver

            self._receivers["mqtt"] = MqttReceiver(config.mqtt_url)

    @property
    def addresses(self) -> dict[str, str]:
        """The receivers' addresses without any secret, by channel: `webhook` or `mqtt`."""
        return {channel: receiver.shown for channel, receiver in self._receivers.items()}

    def status(self, channel: str) -> ReceiverStatus:
        """Return how deliveries to a receiver are going.

        Args:
            channel: `webhook` or `mqtt`.

        Returns:
            The number of waiting events, the time of the last delivery, and any trouble.
        """
        receiver = self._receivers.get(channel)
        outbox = _outbox_of(self._store, receiver) if receiver else Outbox(self._store, channel, None)
        return outbox.status()

    def send_test(self, channel: str) -> None:
        """Queue an event of the type `test`, which is delivered like any other.

        Args:
            channel: `webhook` or `mqtt`.

        Raises:
            InvalidInputError: No receiver is set up for that channel.
        """
        if channel not in self._receivers:
            raise InvalidInputError(f"No {channel} receiver is set up.")
        _outbox_of(self._store, self._receivers[channel]).add_test()

    def run(self, channel: str, stopping: threading.Event) -> None:
        """Deliver the channel's queue until `stopping` is set. The app calls it on a thread."""
        Dispatcher(self._store, self._receivers[channel]).run(stopping)

"""Where the app sends its events: `recognizer.receivers`."""

import threading
import time

from facesim.cameras.delivery import Receiver
from facesim.cameras.delivery.dispatcher import Dispatcher
from facesim.errors import InvalidInputError
from facesim.gallery import outbox
from facesim.gallery.outbox import ReceiverStatus
from facesim.recognition.context import Engine


class Receivers:
    """Those that the environment names. A wrong address or secret is refused here, before anything is sent."""

    def __init__(self, engine: Engine) -> None:
        self._store, config = engine.store, engine.config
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
        with self._store.database.reading() as transaction:
            return outbox.status(transaction, channel)

    def send_test(self, channel: str) -> None:
        """Queue an event of the type `test`, which goes the same way as any other."""
        if channel not in self.addresses:
            raise InvalidInputError(f"No {channel} receiver is set up.")
        with self._store.database.writing() as transaction:
            outbox.add(transaction, [channel], outbox.new_event_id(), None, {"type": "test", "time": time.time()})

    def run(self, channel: str, stopping: threading.Event) -> None:
        """Deliver the channel's queue until `stopping` is set. The app calls it on a thread."""
        Dispatcher(self._store, next(one for one in self._receivers if one.channel == channel)).run(stopping)

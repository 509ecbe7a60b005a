"""Events as MQTT messages. Only the cameras' names and states are retained, and nothing about a person."""

import hashlib
import json
import re
import secrets
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from facesim.errors import InvalidInputError
from facesim.frontdesk.delivery import DeliveryError, UnwantedError
from facesim.version import VERSION

STATUS_TOPIC = "homeassistant/status"
_WITHOUT_A_CAMERA = "_browser"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ANSWER_SECONDS = 5
_KEEPALIVE_SECONDS = 30


def slug_of(name: str) -> str:
    """Return the name as one level of a topic. If that loses more than case, a hash keeps similar names apart."""
    slug = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60]
    if slug == name.lower().replace(" ", "_") and "_" not in name:
        return slug
    return f"{slug or 'camera'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def app_status(self) -> str:
        return f"{self.prefix}/status"

    @property
    def test(self) -> str:
        return f"{self.prefix}/test"

    def events(self, camera: str | None) -> str:
        return f"{self.prefix}/{slug_of(camera) if camera else _WITHOUT_A_CAMERA}/event"

    def camera_status(self, slug: str) -> str:
        return f"{self.prefix}/{slug}/status"

    def discovery(self, slug: str) -> str:
        return f"homeassistant/event/{slug_of(self.prefix)}/{slug}/config"

    def entity(self, camera: str) -> dict[str, Any]:
        """Return the Home Assistant discovery message for a camera."""
        slug = slug_of(camera)
        unique_id = f"{slug_of(self.prefix)}_{slug}"
        return {
            "name": "Face",
            "unique_id": unique_id,
            "state_topic": self.events(camera),
            "event_types": ["arrival", "departure"],
            "qos": 1,
            "availability": [{"topic": self.app_status}, {"topic": self.camera_status(slug)}],
            "availability_mode": "all",
            "device": {"identifiers": [unique_id], "name": camera, "manufacturer": "facesim"},
            "origin": {"name": "facesim", "sw_version": VERSION},
        }


class MqttReceiver:
    """Publishes events to an MQTT broker.

    Each connection gets a new client. An old client would resend its unacknowledged messages by itself, even those
    about a person who has been erased since.
    """

    channel = "mqtt"

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._address = parts
            self._host = parts.hostname or ""
            self._port = parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            self._host = ""
        if not self._host or parts.query or parts.fragment or not re.fullmatch(r"(/[\w.-]+)*/?", parts.path):
            raise InvalidInputError(
                "FACESIM_MQTT_URL should look like mqtt://USER:PASSWORD@HOST:PORT/PREFIX. "
                "In the password, write # as %23, / as %2F and ? as %3F."
            )
        self._topics = Topics(parts.path.strip("/") or "facesim")
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/{self._topics.prefix}"
        self.address = self.shown
        # Under the same id, a new connection ends one that the broker still believes in, and with it its last will.
        self._client_id = f"facesim{secrets.token_hex(8)}"
        self._client: Client | None = None
        self._is_online = False
        self._denied: set[str] = set()
        self._announced: dict[str, bool] = {}
        self._discovered: set[str] = set()
        """The slugs of the cameras that the broker holds a discovery message for."""

    def keep_alive(self, cameras: dict[str, bool]) -> str | None:
        # One turn of the network loop connects if necessary, and handles incoming messages.
        self._wait_until(lambda: True)
        if not self._is_online:
            self._is_online = True
            self._retain(self._topics.app_status, "online")
        for name, is_up in cameras.items():
            if self._announced.get(name) != is_up:
                self._announced[name] = is_up
                self._retain(self._topics.discovery(slug_of(name)), json.dumps(self._topics.entity(name)))
                self._retain(self._topics.camera_status(slug_of(name)), "online" if is_up else "offline")
        self._announced = {name: is_up for name, is_up in self._announced.items() if name in cameras}
        for slug in self._discovered - set(map(slug_of, cameras)):
            self._discovered.remove(slug)
            for topic in (self._topics.discovery(slug), self._topics.camera_status(slug)):
                self._retain(topic, "")
        return f"The broker denies {min(self._denied)}, which Home Assistant needs." if self._denied else None

    def deliver(self, message: dict[str, Any]) -> None:
        topic = self._topics.test if message["type"] == "test" else self._topics.events(message["camera"])
        payload = json.dumps(message | {"event_type": message["type"]})
        reason = self._publish(topic, payload, retain=False)
        if reason.is_failure:
            raise UnwantedError(f"The broker did not take {topic}: {reason}. Check its access list.")

    def close(self) -> None:
        """Close the socket without a DISCONNECT packet, so that the broker publishes the last will."""
        client = self._client
        self._client = None
        if client and (socket := client.socket()):
            socket.close()

    def _retain(self, topic: str, payload: str) -> None:
        if self._publish(topic, payload, retain=True).is_failure:
            self._denied.add(topic)
        else:
            self._denied.discard(topic)

    def _publish(self, topic: str, payload: str, *, retain: bool) -> ReasonCode:
        client = self._connected()
        answers: dict[int, ReasonCode] = {}
        client.on_publish = lambda client, data, number, reason, properties: answers.update({number: reason})
        sent = client.publish(topic, payload, qos=1, retain=retain)
        self._wait_until(lambda: sent.mid in answers)
        return answers[sent.mid]

    def _wait_until(self, condition: Callable[[], object]) -> None:
        """Run the client's network loop until the condition holds. On a failure or a timeout, close and raise."""
        client = self._connected()
        deadline = time.monotonic() + _ANSWER_SECONDS
        pause = 0.0
        while not client.loop(pause) and time.monotonic() < deadline:
            if condition():
                return
            pause = 0.05
        self.close()
        raise DeliveryError("The broker closed the connection, or does not answer.")

    def _connected(self, protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv5) -> Client:
        if self._client:
            return self._client
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, protocol=protocol, reconnect_on_failure=False)
        answers: list[ReasonCode] = []
        client.on_connect = lambda client, data, flags, reason, properties: answers.append(reason)
        client.on_message = lambda client, data, message: self._on_message(message)
        client.connect_timeout = _ANSWER_SECONDS
        client.will_set(self._topics.app_status, "offline", qos=1, retain=True)
        if self._address.username:
            client.username_pw_set(unquote(self._address.username), unquote(self._address.password or ""))
        if self._address.scheme == "mqtts":
            client.tls_set()
        try:
            client.connect(self._host, self._port, _KEEPALIVE_SECONDS)
        except (OSError, UnicodeError) as error:
            if isinstance(error, ssl.SSLCertVerificationError):
                raise DeliveryError("The broker's certificate is not trusted.") from None
            raise DeliveryError("The broker cannot be reached.") from None
        self._client = client
        self._announced = {}
        self._discovered = set()
        self._is_online = False
        self._denied = set()
        try:
            self._wait_until(client.is_connected)
        except DeliveryError:
            # Only version 5 says whether a message was denied. An older broker refuses it, or just hangs up.
            if protocol == MQTTProtocolVersion.MQTTv5 and (not answers or answers[0] == "Unsupported protocol version"):
                return self._connected(MQTTProtocolVersion.MQTTv311)
            if answers:
                raise DeliveryError(f"The broker refused the connection: {answers[0]}.") from None
            raise
        client.subscribe([(topic, 0) for topic in (STATUS_TOPIC, self._topics.discovery("+"), self._topics.app_status)])
        return client

    def _on_message(self, message: MQTTMessage) -> None:
        if message.topic == STATUS_TOPIC:
            if message.payload == b"online":
                self._announced = {}
        elif message.topic == self._topics.app_status:
            # The last will of an app that ran before this one may come late.
            if message.payload != b"online" and not message.retain:
                self._is_online = False
        elif message.payload:
            self._discovered.add(message.topic.split("/")[-2])

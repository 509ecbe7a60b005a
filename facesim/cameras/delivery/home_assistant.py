"""The MQTT topics, and the messages by which Home Assistant discovers each camera."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from facesim.version import VERSION

STATUS_TOPIC = "homeassistant/status"
_WITHOUT_A_CAMERA = "_browser"


def slug_of(name: str) -> str:
    """A name as one level of a topic. Where that loses anything but case, a hash keeps two names apart."""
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

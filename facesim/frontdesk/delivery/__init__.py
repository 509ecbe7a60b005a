"""Sending the app's events to the receivers that its owner has set up."""

from typing import Any, Protocol


class DeliveryError(Exception):
    """A failed delivery. The message says why, and never quotes an address, which may hold a secret."""


class RefusedError(DeliveryError):
    """The receiver is there, but did not take this event."""


class UnwantedError(RefusedError):
    """The receiver objects to this very event, and may well take the next."""


class TooSlowError(RefusedError):
    """The receiver got the event, and did not answer in time."""


class BusyError(DeliveryError):
    """The receiver asks for a pause."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class GoneError(DeliveryError):
    """The receiver asks for no more events."""


class Receiver(Protocol):
    """A destination for events, such as a webhook or an MQTT broker."""

    channel: str
    shown: str
    """The address for display, without any secret."""
    address: str
    """The address that identifies this receiver. It may hold a secret."""

    def keep_alive(self, cameras: dict[str, bool]) -> str | None:
        """Keep the connection alive. The dispatcher calls this several times a second.

        `cameras` says, by name, whether each camera works. Return a description of any problem that does not stop
        events from being sent.
        """

    def deliver(self, message: dict[str, Any]) -> None:
        """Send the message and wait for its acknowledgement. Return or raise within a bounded time."""

    def close(self) -> None: ...

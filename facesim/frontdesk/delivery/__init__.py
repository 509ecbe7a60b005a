"""Sending the app's events to the receivers that its owner has set up."""

from typing import Any, Protocol


class DeliveryError(Exception):
    """Its message says why, and never quotes an address, which may hold a secret."""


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
    channel: str
    shown: str
    """Where it is, without any secret."""
    address: str
    """What tells it from another receiver. It may hold a secret."""

    def keep_up(self, cameras: dict[str, bool]) -> str | None:
        """It is called several times a second, with each camera's name and whether it works.

        It returns what is amiss, if events can be sent all the same.
        """

    def deliver(self, message: dict[str, Any]) -> None:
        """It returns once the receiver has acknowledged the message, and within a bounded time."""

    def close(self) -> None: ...

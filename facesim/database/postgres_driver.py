"""Connecting to PostgreSQL so that a server that has stopped answering gives an error, and not a hang.

A statement may rightly take minutes, such as one that waits for an import. So silence alone ends nothing: the server is
then asked for a new connection, and is given up only if that gets no answer either.
"""

import threading
import time
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen

_SILENCE_SECONDS = 2
_CONNECT_SECONDS = 3
# For this long after a timeout, whatever has queued up meanwhile fails at once.
_GIVEN_UP_SECONDS = 2
_FIXED_PARAMETERS: dict[str, Any] = {
    "connect_timeout": _CONNECT_SECONDS,
    "tcp_user_timeout": 10_000,
    "client_encoding": "utf8",
}
_NO_ANSWER = "its server does not answer"


class Connector:
    """A source of connections that detect a server that has stopped answering."""

    def __init__(self) -> None:
        self._parameters: dict[str, Any] = {}
        self._timed_out_at = -float("inf")
        self._answered_at = -float("inf")
        self._probe_lock = threading.Lock()

    def connect(self, parameters: dict[str, Any]) -> "_WatchedConnection":
        self._parameters = parameters
        if time.monotonic() - self._timed_out_at < _GIVEN_UP_SECONDS:
            raise psycopg.errors.ConnectionTimeout(_NO_ANSWER)
        try:
            connection = _WatchedConnection.connect(**(parameters | _FIXED_PARAMETERS))
        except psycopg.errors.ConnectionTimeout:
            self._timed_out_at = time.monotonic()
            raise psycopg.errors.ConnectionTimeout(_NO_ANSWER) from None
        connection.connector = self
        return connection

    def is_dead_after(self, silence: float) -> bool:
        """Return whether the server is dead after `silence` seconds without a reply. A new connection tests it."""
        if silence < _SILENCE_SECONDS:
            return False
        with self._probe_lock:
            if time.monotonic() - self._answered_at >= _SILENCE_SECONDS:
                try:
                    self.connect(self._parameters).close()
                except psycopg.errors.ConnectionTimeout:
                    return True
                except psycopg.Error:
                    pass  # A refusal, such as for too many clients, is an answer.
                self._answered_at = time.monotonic()
        return False


class _WatchedConnection(psycopg.Connection[Any]):
    connector: Connector

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: PQGen[RV]) -> PQGen[RV]:
        """Relay an exchange with the server, and abort it if the server is dead.

        psycopg resumes this generator ten times a second, with nothing ready if the server is silent.
        """
        try:
            awaited = next(exchange)
            heard_at = time.monotonic()
            while True:
                ready = yield awaited
                if ready:
                    heard_at = time.monotonic()
                elif self.connector.is_dead_after(time.monotonic() - heard_at):
                    self.pgconn.finish()
                    raise psycopg.OperationalError(_NO_ANSWER)
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: RV = end.value
            return result

"""The limits that have to hold before a request or a message reaches the app. They extend uvicorn's own protocols."""

import asyncio
import math
import sys
from typing import Any, ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from facesim.server.auth import admitted
from facesim.server.sockets import MAX_FRAME

IDLE_SECONDS = 20
# These connections, and three rounds of the backlog, which are accepted before any is counted, must together fit in
# 1,024 file descriptors.
_MAX_UNPROVEN = 256
# The server uses asyncio's selector loop everywhere. On Windows the default loop stops accepting for good when a client
# drops during an accept. The selector loop there fails beyond 512 sockets, so fewer are let in.
EVENT_LOOP = "asyncio:SelectorEventLoop"
BACKLOG = 16 if sys.platform == "win32" else 128
MAX_CONNECTIONS = 440 if sys.platform == "win32" else math.inf
MAX_PAGE_MESSAGE = 16 * 2**20


class HttpProtocol(H11Protocol):
    """An HTTP connection that is closed when it has been idle for too long.

    A connection is idle unless the auth middleware has admitted its request. Sending headers byte by byte does not
    count as activity.
    """

    _unproven: ClassVar[dict["HttpProtocol", None]] = {}
    """The connections that have not shown a key yet, oldest first. The oldest is closed when there are too many."""
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._begin_idling(is_proven=False)
        if len(self.connections) > MAX_CONNECTIONS:
            oldest = next(iter(self._unproven))
            oldest.give_up()

    def on_response_complete(self) -> None:
        # This comes first, because uvicorn may go straight on to a next request, and that may be a socket.
        self._begin_idling(is_proven=admitted(dict(self.scope)) is not None)
        super().on_response_complete()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._end_idling()
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_idling()
        super().connection_lost(exc)

    def give_up(self) -> None:
        self._end_idling()
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
        elif not admitted(dict(self.scope)):
            self.transport.abort()

    def _begin_idling(self, *, is_proven: bool) -> None:
        self._end_idling()
        self._deadline = self.loop.call_later(IDLE_SECONDS, self.give_up)
        if not is_proven:
            self._unproven[self] = None
        if len(self._unproven) > _MAX_UNPROVEN:
            oldest = next(iter(self._unproven))
            oldest.give_up()

    def _end_idling(self) -> None:
        self._unproven.pop(self, None)
        if self._deadline:
            self._deadline.cancel()


class SocketProtocol(WebSocketsSansIOProtocol):
    """A WebSocket that is closed as soon as a camera announces a message that is far too large."""

    def data_received(self, data: bytes) -> None:
        if not self.handshake_initiated and not data.startswith(b"GET /_stcore/stream "):
            self.conn.max_message_size = 2 * MAX_FRAME
        super().data_received(data)

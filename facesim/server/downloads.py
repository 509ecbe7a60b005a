"""Sending a page's download while it is written. If the browser goes away, the writer gets an error."""

import errno
import io
import mimetypes
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, cast
from urllib.parse import quote

import anyio
from starlette.requests import HTTPConnection
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from facesim.errors import FacesimError
from facesim.server.answers import html_page, status_of
from facesim.server.auth import caller_of
from facesim.ui import downloads

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BUFFER_SIZE = 256 * 1024
# A backup reads the gallery while it is sent, and an erasure cannot finish before that ends.
_MAX_STALL_SECONDS = 60
_GONE = "This download is no longer offered. Reload its page, and click again."


def route() -> Route:
    return Route(downloads.ROUTE, _Endpoint(), methods=["GET"])


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        download = downloads.find(scope["path_params"]["token"], caller_of(HTTPConnection(scope)))
        if download is None:
            await html_page("no_download.html", 404, cause=_GONE)(scope, receive, send)
            return
        body = _Body(download.name, send)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(body.notice_a_disconnect, receive)
            try:
                if scope["method"] == "GET":
                    await anyio.to_thread.run_sync(_write, download, body)
                await body.finish()
            except (FacesimError, ConnectionError) as error:
                # A response that has begun is left unfinished, which the browser shows as a failed download.
                if isinstance(error, FacesimError) and not body.has_begun:
                    await html_page("no_download.html", status_of(error), cause=str(error))(scope, receive, send)
            tasks.cancel_scope.cancel()


def _write(download: downloads.Download, body: "_Body") -> None:
    file = io.BufferedWriter(body, _BUFFER_SIZE)
    try:
        download.write(cast(BinaryIO, file))
        file.flush()
    finally:
        # What is still buffered after an error must not be sent.
        body.close()


class _Body(io.RawIOBase):
    """The response as a file, for a worker thread to write to. Its headers go out with the first bytes."""

    def __init__(self, name: str, send: Send) -> None:
        self.has_begun = False
        self._name = name
        self._send = send
        self._is_disconnected = False

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        content = bytes(data)
        anyio.from_thread.run(self._send_part, content, True)
        return len(content)

    async def finish(self) -> None:
        await self._send_part(b"", has_more=False)

    async def notice_a_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._is_disconnected = True

    async def _send_part(self, content: bytes, has_more: bool) -> None:
        with suppress(TimeoutError), anyio.fail_after(_MAX_STALL_SECONDS):
            if not self.has_begun:
                self.has_begun = True
                await self._send(self._start_message())
            if not self._is_disconnected:
                await self._send({"type": "http.response.body", "body": content, "more_body": has_more})
                return
        self._is_disconnected = True
        raise ConnectionResetError(errno.ECONNRESET, "the download was broken off")

    def _start_message(self) -> Message:
        content_type = mimetypes.guess_type(self._name)[0] or "application/octet-stream"
        disposition = f"attachment; filename*=UTF-8''{quote(self._name, safe='')}"
        headers = [(b"content-type", content_type.encode()), (b"content-disposition", disposition.encode())]
        return {"type": "http.response.start", "status": 200, "headers": headers}

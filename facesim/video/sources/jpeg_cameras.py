"""Cameras that answer an HTTP request with one JPEG, or with one after another.

FFmpeg would connect and log in anew for each snapshot, knows only MD5 for a digest login, and is strict about the
boundaries of MJPEG, which cheap cameras put anywhere.
"""

import re
import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import BadStatusLine
from itertools import chain
from typing import cast
from urllib.parse import unquote, urlsplit

import av
import requests
import urllib3
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from facesim.errors import VideoError
from facesim.video import sources
from facesim.video.addresses import Source
from facesim.video.certificates import CHANGED, NO_ENCRYPTION, UNTRUSTED, Certificate, authorities
from facesim.video.http import new_session
from facesim.video.sources import OPEN_SECONDS, SILENCE_SECONDS, LoginRefusedError

# A name takes three frames, and somebody who walks past is in view for about a second.
_POLL_EVERY_SECONDS = 0.1
_FAILING_SECONDS = 1.5
# Some servers take only one request, so an address that clearly holds no JPEGs is not asked for them.
_VIDEO_SUFFIXES = (".ts", ".flv", ".mp4", ".mkv", ".mov", ".webm", ".avi", ".m3u8", ".h264", ".h265")
_MAX_JPEG_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**16
_START = b"\xff\xd8\xff"
_END = 0xD9
# In the picture's data, FF is followed only by 00 or by a restart marker.
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd8-\xfe])")


def jpeg_camera_at(source: Source) -> "JpegCamera | None":
    """Return a connected camera, or None if the address answers with anything but JPEGs."""
    if urlsplit(source.address).path.lower().endswith(_VIDEO_SUFFIXES):
        return None
    with ExitStack() as opened:
        camera = JpegCamera(source)
        opened.callback(camera.close)
        if camera.connect():
            opened.pop_all()
            return camera
    return None


class JpegCamera:
    """A `Demuxer` for a camera that sends MJPEG, or that is polled for snapshots."""

    is_recording = False
    comes_in_bursts = False
    is_rate_guessed = False
    is_damaged = False
    duration: float | None = None
    usual_step = _POLL_EVERY_SECONDS
    pixel_aspect = 1.0

    def __init__(self, source: Source) -> None:
        self.codec = av.CodecContext.create("mjpeg", "r")
        self._source = source
        self._parts = urlsplit(source.address)
        self._address = self._parts._replace(netloc=self._parts.netloc.rpartition("@")[2]).geturl()
        fingerprint = Certificate(source.certificate).fingerprint if source.certificate else None
        self._session = new_session(fingerprint)
        self._session.trust_env = False
        # A pinned certificate is checked by its fingerprint, and not against the authorities.
        self._session.verify = False if source.certificate else authorities()
        self._answer: requests.Response | None = None
        self._body: Iterator[bytes] = iter(())
        self._asked_at = 0.0

    def connect(self) -> bool:
        """Ask for the address, and say whether the answer is of JPEGs."""
        with self._explaining(sources.NO_ANSWER, "It cannot be reached."):
            self._asked_at = time.monotonic()
            answer = self._get()
            # A redirection may bring a login of its own.
            login = self._parts if self._parts.username else urlsplit(answer.url)
            if answer.status_code == 401 and login.username and not self._session.auth:
                user = unquote(login.username)
                password = unquote(login.password or "")
                if login is not self._parts:
                    self._address = answer.url
                if "digest " in answer.headers.get("www-authenticate", "").lower():
                    self._session.auth = HTTPDigestAuth(user, password)
                else:
                    self._session.auth = HTTPBasicAuth(user.encode(), password.encode())
                answer = self._get()
            if answer.status_code in (401, 403):
                raise LoginRefusedError
            if not answer.ok:
                status = answer.status_code
                raise VideoError(sources.NO_SUCH_PATH if status == 404 else f"It answered with the status {status}.")
            chunks = iter(lambda: answer.raw.read1(_CHUNK_BYTES, decode_content=True), b"")
            first = next(chunks, b"")
        self._body = chain([first], chunks)
        return first.startswith(_START) or answer.headers.get("content-type", "").lower().startswith("multipart/")

    def packets(self) -> Iterator["av.Packet[av.VideoStream] | None"]:
        while True:
            with self._explaining(sources.FROZEN, sources.BROKE_OFF):
                for jpeg in jpegs_in(self._body):
                    yield None if jpeg is None else _packet_of(jpeg)
            self._connect_again()

    def _connect_again(self) -> None:
        """Ask again, with retries. A busy camera turns a request down now and then, which must not end a visit."""
        deadline = time.monotonic() + _FAILING_SECONDS
        refusals = 0
        while True:
            time.sleep(max(self._asked_at + _POLL_EVERY_SECONDS - time.monotonic(), 0))
            try:
                if self.connect():
                    return
                raise VideoError(sources.NOT_VIDEO)
            except VideoError as error:
                if isinstance(error, LoginRefusedError):
                    refusals += 1
                if refusals > 1 or time.monotonic() > deadline:
                    raise

    def close(self) -> None:
        if self._answer is not None:
            self._answer.close()
        self._session.close()

    def _get(self) -> requests.Response:
        if self._answer is not None:
            self._answer.close()
        self._answer = self._session.get(self._address, stream=True, timeout=(OPEN_SECONDS, SILENCE_SECONDS))
        return self._answer

    @contextmanager
    def _explaining(self, silence: str, otherwise: str) -> Iterator[None]:
        """Turn a network error into a `VideoError`. `silence` is the message for a timeout."""
        try:
            yield
            return
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            chained = list(_chain_of(error))
        causes: dict[type[BaseException], str] = {
            TimeoutError: silence,
            ConnectionRefusedError: sources.NO_CONNECTION,
            socket.gaierror: "Its name is not known on this network.",
            ConnectionError: otherwise,
            BadStatusLine: sources.NOT_VIDEO,
            ssl.SSLCertVerificationError: UNTRUSTED,
            ssl.SSLError: NO_ENCRYPTION,
            requests.exceptions.SSLError: CHANGED if self._source.certificate else UNTRUSTED,
        }
        known = (cause for kind, cause in causes.items() if any(isinstance(link, kind) for link in chained))
        # The library's own error quotes the query with any password, so it must not be attached to this one.
        raise VideoError(next(known, otherwise)) from None


def _chain_of(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _packet_of(jpeg: bytes) -> "av.Packet[av.VideoStream]":
    packet = cast("av.Packet[av.VideoStream]", av.Packet(jpeg))
    packet.is_keyframe = True
    return packet


def jpegs_in(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """Yield each JPEG as soon as it is whole, whatever stands between them, and None after each chunk."""
    buffer = bytearray()
    position = 0  # How far the current JPEG is parsed. It is 0 until the start of one is found.
    for chunk in chunks:
        buffer += chunk
        while True:
            if not position:
                start = buffer.find(_START)
                if start < 0:
                    # The last bytes are kept, because they may be the first of a start marker.
                    del buffer[: 1 - len(_START)]
                    break
                del buffer[:start]
                position = 2
            marker = _MARKER.search(buffer, position)
            if not marker:
                position = max(position, len(buffer) - 1)
                break
            kind = marker[1][0]
            end = marker.end()
            if kind in (_END, _START[1]):
                # Some cameras leave out the end, and the next start then stands for it.
                length = end if kind == _END else end - 2
                yield bytes(buffer[:length])
                del buffer[:length]
                position = 0
            elif end + 2 <= len(buffer):
                # A segment is passed over by its length, because it may hold a thumbnail with an end of its own.
                position = end + int.from_bytes(buffer[end : end + 2])
            else:
                break
        if len(buffer) > _MAX_JPEG_BYTES:
            raise VideoError(sources.NOT_VIDEO)
        yield None

"""The files and streams that FFmpeg opens."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import urlsplit

import av

from facesim.errors import VideoError
from facesim.video import sources
from facesim.video.addresses import Source
from facesim.video.certificates import NO_ENCRYPTION, unverified_context, verifying_options
from facesim.video.sources import OPEN_SECONDS, SILENCE_SECONDS, LoginRefusedError

# Playlists and the like name further files or addresses, so only formats that hold the video themselves are opened.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,dv,dhav,yuv4mpegpipe"
_WITHOUT_TIMES = "h264,hevc,mjpeg,jpeg_pipe"
_FILE_OPTIONS = {"format_whitelist": f"{_CONTAINERS},{_WITHOUT_TIMES}", "protocol_whitelist": "none"}
_STREAM_OPTIONS = {
    "format_whitelist": f"{_CONTAINERS},{_WITHOUT_TIMES},rtsp,mpjpeg",
    "protocol_whitelist": "rtp,tcp,tls,http,https,crypto",
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
    # A camera's password must not go to the machine's proxy.
    "http_proxy": "",
}
# UDP loses parts of pictures, so it is only for a camera that has nothing else. A key frame must fit into the buffer.
_ALSO_OVER_UDP = {
    "protocol_whitelist": "rtp,tcp,udp",
    "rtsp_transport": "tcp+udp",
    "rtsp_flags": "prefer_tcp",
    "buffer_size": str(4 * 2**20),
}
_CAUSES = {
    av.HTTPNotFoundError: sources.NO_SUCH_PATH,
    ConnectionRefusedError: sources.NO_CONNECTION,
    av.ExitError: sources.NO_ANSWER,
    TimeoutError: sources.NO_ANSWER,
    av.InvalidDataError: sources.NOT_VIDEO,
    ssl.SSLError: NO_ENCRYPTION,
}


class Container:
    """A `Demuxer` for a file or a stream that FFmpeg reads."""

    def __init__(self, source: Source | BinaryIO) -> None:
        self._is_stream = isinstance(source, Source) and source.kind == "stream"
        with ExitStack() as opened:
            self._container = opened.enter_context(self._open(source, opened))
            # The cover picture of a sound file is a video stream too.
            cover = av.stream.Disposition.attached_pic
            streams = [
                stream
                for stream in self._container.streams.video
                if stream.codec_context and not stream.disposition & cover
            ]
            if not streams:
                raise VideoError("It has no video.")
            self._stream = streams[0]
            self._opened = opened.pop_all()
        self.codec = self._stream.codec_context
        kind = self._container.format.name
        self.duration = self._stated_duration()
        is_of_jpegs = kind in ("jpeg_pipe", "mjpeg")
        self.is_recording = not self._is_stream or (self.duration is not None and not is_of_jpegs)
        self.comes_in_bursts = self.is_recording or kind == "hls"
        self.usual_step = 1 / float(self._stream.guessed_rate or 25)
        self.is_rate_guessed = is_of_jpegs or (kind in _WITHOUT_TIMES.split(",") and not self.codec.framerate)
        self.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        self.is_damaged = False

    def _stated_duration(self) -> float | None:
        """Return the video stream's length in seconds or, failing that, the container's."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        if self._container.duration:
            return float(self._container.duration / av.time_base)
        return None

    def _open(self, source: Source | BinaryIO, opened: ExitStack) -> av.container.InputContainer:
        try:
            if isinstance(source, Source) and self._is_stream:
                options = _STREAM_OPTIONS | opened.enter_context(verifying_options(source))
                if source.address.startswith("rtsp:"):
                    options |= _ALSO_OVER_UDP
                if not source.is_encrypted:
                    # FFmpeg checks no certificate for the parts of a playlist, so an encrypted one cannot be safe.
                    options["format_whitelist"] += ",hls"
                timeout = OPEN_SECONDS, SILENCE_SECONDS
                return av.open(source.address, options=options, timeout=timeout, metadata_errors="replace")
            # FFmpeg would take a path such as `concat:a|b` for a command, so it gets an open file.
            file = opened.enter_context(_opened_file(Path(source.address))) if isinstance(source, Source) else source
            return av.open(file, "r", options=_FILE_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            failure = VideoError("It is not a video, or is cut off before its index.")
            if isinstance(source, Source) and self._is_stream:
                failure = _explained(error, source)
        # The library's own error quotes the address with its password, so it must not be attached to this one.
        raise failure

    def packets(self) -> Iterator["av.Packet[av.VideoStream] | None"]:
        try:
            for packet in self._container.demux():
                yield cast("av.Packet[av.VideoStream]", packet) if packet.stream is self._stream else None
            return
        except (av.FFmpegError, OSError) as error:
            if not self._is_stream:
                self.is_damaged = True
                return
            cause = sources.FROZEN if isinstance(error, av.ExitError | TimeoutError) else sources.BROKE_OFF
        raise VideoError(cause)

    def close(self) -> None:
        self._opened.close()


def _opened_file(path: Path) -> BinaryIO:
    try:
        if path.is_file():
            return path.open("rb")
    except (OSError, ValueError):
        raise VideoError("It cannot be read.") from None
    raise VideoError("There is no such file.")


def _explained(error: OSError | av.FFmpegError, source: Source) -> VideoError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return _refusal_by(source)
    if source.is_encrypted and isinstance(error, av.ArgumentError):
        return VideoError(
            "It answers with a playlist, such as HLS, whose parts cannot be checked. Use its rtsps:// address."
        )
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return VideoError(cause)
    return VideoError(f"It cannot be reached: {error.strerror}.")


def _refusal_by(source: Source) -> LoginRefusedError:
    # FFmpeg answers only the last digest that is offered, and only with MD5.
    digests = re.findall(r"^www-authenticate: *digest (.*)", _answer_without_a_login(source), re.I | re.M)
    algorithm = re.search(r'algorithm="?(SHA-[\d-]*\d)', digests[-1], re.I) if digests else None
    if algorithm:
        return LoginRefusedError(
            f"It asks for a {algorithm[1].upper()} digest login, which facesim has only for MJPEG and snapshots. "
            "Set its digest algorithm to MD5, or use such an address."
        )
    if "#" in source.address:
        return LoginRefusedError("It refused the login. If the # in its address belongs to the password, write it %23.")
    return LoginRefusedError()


def _answer_without_a_login(source: Source) -> str:
    """Return the start of the camera's answer to a request without a login.

    The query may hold a password, so it is left out.
    """
    parts = urlsplit(source.address)
    host = parts.netloc.rpartition("@")[2]
    if source.is_http:
        request = f"GET {parts.path or '/'} HTTP/1.0\r\nHost: {host}"
    else:
        request = f"DESCRIBE {parts.scheme}://{host}{parts.path} RTSP/1.0\r\nCSeq: 1"
    with suppress(OSError), ExitStack() as opened:
        connection = opened.enter_context(socket.create_connection(source.host_and_port, OPEN_SECONDS))
        if source.is_encrypted:
            # The path may hold a password too, and this connection's certificate is not checked.
            request = request.replace(f"{parts.path} ", "/ ", 1) if parts.path else request
            connection = opened.enter_context(unverified_context().wrap_socket(connection))
        connection.sendall(f"{request}\r\n\r\n".encode())
        return connection.recv(8192).decode("latin-1")
    return ""

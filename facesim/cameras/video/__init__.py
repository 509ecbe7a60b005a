"""Decoding and encoding video. PyAV does that: OpenCV opens one source at a time, and never says why one failed."""

import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from facesim.arrays import Pixels
from facesim.cameras.certificates import verifying_options
from facesim.errors import VideoError
from facesim.video_sources import Source

THUMBNAIL_SIZE = (96, 54)
OPEN_SECONDS, SILENCE_SECONDS = 10, 8
_MAX_PIXELS = 36_000_000
# Playlists and the like name further files or addresses, so only formats that hold the video themselves are opened.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,dv,dhav,yuv4mpegpipe,h264,hevc,mjpeg,jpeg_pipe"
_FILE_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
_STREAM_OPTIONS = {
    "format_whitelist": f"{_CONTAINERS},rtsp,mpjpeg",
    "protocol_whitelist": "rtp,tcp,tls,http,https,crypto",
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
    # A camera's password must not go to the machine's proxy.
    "http_proxy": "",
}
_CAUSES = {
    av.HTTPUnauthorizedError: "It refused the user name or the password.",
    av.HTTPForbiddenError: "It refused the user name or the password.",
    av.HTTPNotFoundError: "It answers, but has no stream at that path.",
    ConnectionRefusedError: "It refused the connection. Check the address and the port, and that it is on.",
    av.ExitError: "It does not answer.",
    TimeoutError: "It does not answer.",
    av.InvalidDataError: "It does not answer with video.",
}
_BEGIN_WITH_BRIGHTNESS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12")
_FROZEN = "It stopped sending pictures."
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_TICK = Fraction(1, 1000)


class Frame(Protocol):
    """Most frames are never looked at, so each is converted only when it is asked for."""

    time: float
    """In seconds. A `Feed` gives them since 1970, and a video from its start."""

    def pixels(self) -> Pixels: ...

    def thumbnail(self) -> Pixels:
        """In grey, of `THUMBNAIL_SIZE`."""


class Video(Protocol):
    is_recording: bool
    comes_in_bursts: bool
    duration: float | None
    usual_step: float
    """The seconds from one frame to the next."""
    damaged_packets: int

    def frames(self) -> Iterator[Frame]: ...

    def close(self) -> None: ...


def open_video(source: Source | BinaryIO) -> Video:
    return (
        _LocalCamera(int(source.address)) if isinstance(source, Source) and source.kind == "local" else _Decoder(source)
    )


def _thumbnail_of(picture: Pixels) -> Pixels:
    """Each cell is the mean of 64 samples, which is far cheaper than the mean of all its pixels."""
    samples = cv2.resize(picture, (4 * THUMBNAIL_SIZE[0], 4 * THUMBNAIL_SIZE[1]), interpolation=cv2.INTER_LINEAR)
    return cast(Pixels, cv2.resize(samples, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))


class _DecodedFrame:
    def __init__(
        self, frame: av.VideoFrame, time: float, converters: tuple[VideoReformatter, VideoReformatter]
    ) -> None:
        self._frame, self.time, self._converters = frame, time, converters

    def pixels(self) -> Pixels:
        pixels = self._converters[0].reformat(self._frame, format="bgr24").to_ndarray()
        turn = _TURNS.get(self._frame.rotation % 360)
        return cast(Pixels, np.ascontiguousarray(pixels) if turn is None else cv2.rotate(pixels, turn))

    def thumbnail(self) -> Pixels:
        frame = self._frame
        if frame.format.name not in _BEGIN_WITH_BRIGHTNESS:
            frame = self._converters[1].reformat(frame, format="gray")
        brightness = np.frombuffer(cast(bytes, frame.planes[0]), np.uint8)
        return _thumbnail_of(brightness.reshape(frame.height, -1)[:, : frame.width])


class _Clock:
    """Seconds from the first frame. Joined recordings start their stamps again, and bare pictures have none."""

    def __init__(self, usual_step: float) -> None:
        self._usual_step, self._seconds = usual_step, -usual_step
        self._last_stamp: float | None = None

    def seconds_at(self, stamp: float | None) -> float:
        step = 0 if stamp is None or self._last_stamp is None else stamp - self._last_stamp
        self._seconds, self._last_stamp = self._seconds + (step if step > 0 else self._usual_step), stamp
        return self._seconds


class _Decoder:
    def __init__(self, source: Source | BinaryIO) -> None:
        self._is_stream = isinstance(source, Source) and source.kind == "stream"
        with ExitStack() as opened:
            self._container = opened.enter_context(self._open(source, opened))
            # The cover picture of a sound file is a video stream too.
            cover = av.stream.Disposition.attached_pic
            streams = [
                one for one in self._container.streams.video if one.codec_context and not one.disposition & cover
            ]
            if not streams:
                raise VideoError("It has no video.")
            self._stream, self._opened = streams[0], opened.pop_all()
        self._stream.codec_context.options = {"max_pixels": str(_MAX_PIXELS)}
        self._stream.codec_context.thread_count = 1
        stated = self._stream.duration and self._stream.time_base and self._stream.duration * self._stream.time_base
        self.duration = float(stated or (self._container.duration or 0) / av.time_base) or None
        is_a_snapshot = self._container.format.name in ("jpeg_pipe", "mjpeg")
        self.is_recording = not self._is_stream or (self.duration is not None and not is_a_snapshot)
        self.comes_in_bursts = self.is_recording or self._container.format.name == "hls"
        self.usual_step, self.damaged_packets = 1 / float(self._stream.guessed_rate or 25), 0

    def _open(self, source: Source | BinaryIO, opened: ExitStack) -> av.container.InputContainer:
        try:
            if isinstance(source, Source) and self._is_stream:
                options = _STREAM_OPTIONS | opened.enter_context(verifying_options(source))
                if not source.is_encrypted:
                    # FFmpeg checks no certificate for the parts of a playlist, so an encrypted one cannot be safe.
                    options["format_whitelist"] += ",hls"
                return av.open(source.address, options=options, timeout=(OPEN_SECONDS, SILENCE_SECONDS))
            # FFmpeg would take a path such as `concat:a|b` for a command, so it gets an open file.
            file = opened.enter_context(_opened_file(Path(source.address))) if isinstance(source, Source) else source
            return av.open(file, "r", options=_FILE_OPTIONS)
        except (av.FFmpegError, OSError) as error:
            cause = "It is not a video, or is cut off before its index."
            if isinstance(source, Source) and self._is_stream:
                cause = _cause_of(error, source)
        # The library's own error quotes the address with its password, so it must not be attached to this one.
        raise VideoError(cause)

    def frames(self) -> Iterator[Frame]:
        converters, last_at = (VideoReformatter(), VideoReformatter()), time.monotonic()
        clock = _Clock(self.usual_step)
        for frame in self._decoded():
            if frame is not None:
                yield _DecodedFrame(frame, clock.seconds_at(frame.time), converters)
                last_at = time.monotonic()
            elif self._is_stream and time.monotonic() - last_at > SILENCE_SECONDS:
                raise VideoError(_FROZEN)

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        """None stands for a packet that gave no picture, such as one of sound."""
        try:
            for packet in self._container.demux():
                yield None
                if packet.stream is self._stream:
                    yield from self._pictures_in(packet)
            return
        except (av.FFmpegError, OSError) as error:
            if not self._is_stream:
                self.damaged_packets += 1
                return
            cause = _FROZEN if isinstance(error, av.ExitError | TimeoutError) else "The connection broke off."
        raise VideoError(cause)

    def _pictures_in(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged_packets += 1
            return []

    def close(self) -> None:
        self._opened.close()


def _opened_file(path: Path) -> BinaryIO:
    try:
        if path.is_file():
            return path.open("rb")
    except (OSError, ValueError):
        raise VideoError("It cannot be read.") from None
    raise VideoError("There is no such file.")


def _cause_of(error: OSError | av.FFmpegError, source: Source) -> str:
    if source.is_encrypted and isinstance(error, av.ArgumentError):
        return "It answers with a playlist, such as HLS, whose parts cannot be checked. Use its rtsps:// address."
    if isinstance(error, ssl.SSLError):
        return "It does not answer with encryption. Check the address and the port."
    known = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    return next(known, f"It cannot be reached: {error.strerror}.")


class _CapturedFrame:
    def __init__(self, pixels: Pixels) -> None:
        self._pixels, self.time = pixels, time.time()

    def pixels(self) -> Pixels:
        return self._pixels

    def thumbnail(self) -> Pixels:
        return cast(Pixels, cv2.cvtColor(_thumbnail_of(self._pixels), cv2.COLOR_BGR2GRAY))


class _LocalCamera:
    """OpenCV knows each system's cameras by number."""

    is_recording = comes_in_bursts = False
    duration: float | None = None
    usual_step, damaged_packets = 1 / 30, 0

    def __init__(self, number: int) -> None:
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise VideoError("This machine has no such camera, or another program is using it.")

    def frames(self) -> Iterator[Frame]:
        while (read := self._capture.read())[0]:
            yield _CapturedFrame(cast(Pixels, read[1]))
        raise VideoError(_FROZEN)

    def close(self) -> None:
        self._capture.release()


class VideoWriter:
    """Each frame keeps its time, and is brought to the size of the first."""

    def __init__(self, file: BinaryIO) -> None:
        self._container = av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"})
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._last_tick = -1

    def write(self, pixels: Pixels, seconds: float) -> None:
        if self._last_tick < 0:
            # The codec takes only even sizes.
            self._stream.height, self._stream.width = (side + side % 2 for side in pixels.shape[:2])
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
        frame.time_base = _TICK
        frame.pts = self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()

"""Reading video. PyAV decodes it, because OpenCV opens one source at a time and never says why one failed."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, BinaryIO, Protocol

from facesim.arrays import Pixels
from facesim.errors import VideoError
from facesim.video.addresses import Source

if TYPE_CHECKING:
    import av

OPEN_SECONDS = 10
SILENCE_SECONDS = 8
FROZEN = "It stopped sending pictures."
BROKE_OFF = "The connection broke off."
NO_ANSWER = "It does not answer."
NOT_VIDEO = "It does not answer with video."
NO_SUCH_PATH = "It answers, but has no stream at that path."
NO_CONNECTION = "It refused the connection. Check the address and the port, and that it is on."


class LoginRefusedError(VideoError):
    """A camera refused the login. It may lock out the whole machine after a few of these."""

    def __init__(self, message: str = "It refused the user name or the password.") -> None:
        super().__init__(message)


class Frame(Protocol):
    """One frame of a video. Most frames are never looked at, so each is converted only when it is asked for."""

    time: float
    """In seconds: since 1970 if it is live, and otherwise from the start."""

    def pixels(self) -> Pixels:
        """Return the pixels as a player shows them: upright, unsqueezed and deinterlaced."""

    def thumbnail(self) -> Pixels:
        """Return a thumbnail like those of `movement.thumbnail_of`."""


class Video(Protocol):
    is_recording: bool
    duration: float | None
    usual_step: float
    """The seconds from one frame to the next."""
    is_rate_guessed: bool
    damaged_packets: int
    skipped_at: float
    """When a live frame was last left out because decoding was behind, by the monotonic clock."""

    def frames(self) -> Iterator[Frame]:
        """Yield every frame of a recording, as fast as they are asked for."""

    def live_frames(self) -> Generator[Frame, None, None]:
        """Yield live frames, each with the time at which it arrived. Close the iterator before the video."""

    def close(self) -> None: ...


class Demuxer(Protocol):
    """A source of packets that are still to be decoded."""

    codec: "av.VideoCodecContext"
    is_recording: bool
    comes_in_bursts: bool
    duration: float | None
    usual_step: float
    is_rate_guessed: bool
    pixel_aspect: float
    """The width of a pixel over its height."""
    is_damaged: bool

    def packets(self) -> Iterator["av.Packet[av.VideoStream] | None"]:
        """Yield the video packets, and None for anything else that comes, such as sound."""

    def close(self) -> None: ...


def open_video(source: Source | BinaryIO, aspect: float | None = None) -> Video:
    """Open a source. `aspect` is the width over the height to show it at, and defaults to what the video states."""
    from facesim.video.sources.containers import Container
    from facesim.video.sources.decoding import Decoder
    from facesim.video.sources.jpeg_cameras import jpeg_camera_at
    from facesim.video.sources.local import LocalCamera

    if not isinstance(source, Source):
        return Decoder(Container(source), aspect)
    if source.kind == "local":
        return LocalCamera(int(source.address), aspect)
    jpeg_camera = jpeg_camera_at(source) if source.is_http else None
    return Decoder(jpeg_camera or Container(source), aspect)

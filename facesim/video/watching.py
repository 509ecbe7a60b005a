"""Watching one source of video: its frames in, arrivals and departures out."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Self

from facesim.arrays import Pixels
from facesim.disk import replacing
from facesim.errors import InvalidInputError, VideoError
from facesim.recognition.drawing import draw_faces
from facesim.recognition.results import Face
from facesim.video.addresses import Source, aspect_of
from facesim.video.certificates import UNTRUSTED, Certificate
from facesim.video.events import Event
from facesim.video.feed import SKIPPING, Feed
from facesim.video.movement import changed_cells
from facesim.video.session import LiveSession
from facesim.video.sources import Frame, open_video
from facesim.video.sources.writing import VideoWriter

# The pauses between frames. Each is a little under a whole number of frames at the usual rates.
_WHILE_DECIDING_SECONDS = 0.06
_OTHERWISE_SECONDS = 0.23
# A face that came too slowly, or too faintly, to count as a change is still found within this time.
_STILL_SCENE_SECONDS = 10
_TIMEOUT_SECONDS = 0.25
# A recording's sound may outlast its pictures a little.
_CUT_OFF_FROM_SECONDS = 1.5


class Pacer:
    """Chooses which frames to process.

    That is many while a face is earning its name, four a second otherwise, and hardly any of a still, empty scene.
    """

    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._considered_at = -math.inf
        self._taken_at = -math.inf
        self._taken: Pixels | None = None

    def takes(self, frame: Frame) -> bool:
        pause = _WHILE_DECIDING_SECONDS if self._session.is_deciding else _OTHERWISE_SECONDS
        if abs(frame.time - self._considered_at) < pause:
            return False
        self._considered_at = frame.time
        if self._session.has_visitors:
            self._taken = None
            return True
        thumbnail = frame.thumbnail()
        if self._is_as_before(thumbnail) and abs(frame.time - self._taken_at) < _STILL_SCENE_SECONDS:
            return False
        self._taken = thumbnail
        self._taken_at = frame.time
        return True

    def _is_as_before(self, thumbnail: Pixels) -> bool:
        return self._taken is not None and not changed_cells(thumbnail, self._taken, self._session.ignored).any()


@dataclass(frozen=True)
class ProcessedFrame:
    """The last frame that was looked at, with its faces."""

    pixels: Pixels
    faces: list[Face]


class FrameProcessor:
    """Passes the frames that the pacer chooses to a session."""

    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._pacer = Pacer(session)
        self.sight: ProcessedFrame | None = None

    def process_frame(self, frame: Frame) -> None:
        if self._pacer.takes(frame):
            pixels = frame.pixels()
            self.sight = ProcessedFrame(pixels, self._session.process(pixels, frame.time))

    def process_next(self, feed: Feed) -> None:
        """Wait briefly for the feed's next frame. When the feed goes down, whoever was in view has left."""
        frame = feed.next_frame(_TIMEOUT_SECONDS)
        if frame:
            self.process_frame(frame)
        elif feed.trouble and (self.sight or self._session.has_visitors):
            self.sight = None
            self._pacer = Pacer(self._session)
            self._session.close()


class Watch:
    """The arrivals and departures in one source of video. Get one from `Recognizer.watch`, and iterate over it.

    A recording ends by itself. A live source is reconnected until `stop` is called.

    Example:
        ```python
        with recognizer.watch("door.mp4") as watch:
            for event in watch:
                print(event.type, event.name, event.time)
        ```
    """

    def __init__(
        self,
        session: LiveSession,
        source: str | int | os.PathLike[str] | BinaryIO,
        annotate: str | os.PathLike[str] | None,
        progress: Callable[[int, int], None],
        certificate: Certificate | None,
        aspect: str | None,
    ) -> None:
        self._aspect = aspect_of(aspect)
        self._source = Source.of(source) if isinstance(source, str | int | os.PathLike) else source
        if certificate and isinstance(self._source, Source):
            self._source = replace(self._source, certificate=certificate.pem)
        self.name = self._source.shown if isinstance(self._source, Source) else "the video"
        """The source, without any password."""
        try:
            self._video = open_video(self._source, self._aspect)
        except VideoError as error:
            flags = "If it is the camera's own, add --trust-certificate." if str(error) == UNTRUSTED else ""
            raise VideoError(f"Cannot watch {self.name}. {error}", flags=flags) from None
        self.is_recording = self._video.is_recording
        self._is_started = False
        self._session = session
        self._annotate = annotate
        self._progress = progress
        self._stopping = threading.Event()
        self._events: list[Event] = []
        self._feed: Feed | None = None
        self._damage: str | None = None
        session.subscribe(lambda event: self._events.append(replace(event, camera=self.name)))
        if annotate and not self.is_recording:
            self.close()
            raise InvalidInputError("Only a recording can be annotated.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        """Yield each event as it happens. A watch can be iterated over only once.

        Raises:
            VideoError: A recording has no picture that can be read, or is a single picture.
        """
        if self._is_started or self._stopping.is_set():
            return
        self._is_started = True
        steps = self._through_the_recording if self.is_recording else self._live
        for _ in steps():
            yield from self._new_events()
        self._session.close()
        yield from self._new_events()

    @property
    def trouble(self) -> str | None:
        """Why a live source is down now, or what was wrong with a recording that was read as far as it went."""
        return self._feed.trouble if self._feed else self._damage

    @property
    def notice(self) -> str | None:
        """A remark for the viewer, such as that frames are skipped or that their times are guessed."""
        if self.is_recording and self._video.is_rate_guessed:
            rate = 1 / self._video.usual_step
            return f"It does not say its frame rate, so its times are a guess, at {rate:g} frames a second."
        return SKIPPING if self._feed and self._feed.is_skipping else None

    def stop(self) -> None:
        """End the iteration, with the departures of whoever is in view. Any thread may call it."""
        self._stopping.set()

    def close(self) -> None:
        """Stop watching, and release the source."""
        self.stop()
        if self._feed:
            self._feed.stop()
        elif not self._is_started:
            self._video.close()

    def _new_events(self) -> Iterator[Event]:
        events = self._events
        self._events = []
        yield from events

    def _live(self) -> Iterator[None]:
        """Process a live source, and yield after each step so that its events can be handed out."""
        assert isinstance(self._source, Source)
        self._feed = Feed(self._source, self._aspect, self._video)
        processor = FrameProcessor(self._session)
        try:
            while not self._stopping.is_set():
                processor.process_next(self._feed)
                yield
        finally:
            self._feed.stop()

    def _through_the_recording(self) -> Iterator[None]:
        """Process a recording, and yield after each frame so that its events can be handed out."""
        processor = FrameProcessor(self._session)
        total = round(self._video.duration or 0)
        reached = None
        with closing(self._video), ExitStack() as outputs:
            file = outputs.enter_context(replacing(Path(self._annotate))) if self._annotate else None
            writer = outputs.enter_context(closing(VideoWriter(file))) if file else None
            frames = 0
            for frame in self._frames_as_far_as_they_go():
                if self._stopping.is_set():
                    return
                processor.process_frame(frame)
                if writer:
                    faces = processor.sight.faces if processor.sight else []
                    writer.write(draw_faces(frame.pixels(), faces), frame.time)
                if reached is None or int(frame.time) > int(reached):
                    self._progress(min(int(frame.time), total), total)
                reached = frame.time
                frames += 1
                yield
            if reached is None:
                raise VideoError(f"Cannot watch {self.name}. It has no picture that can be read.")
            if frames == 1 and not self._damage and (self._video.duration or 0) < _CUT_OFF_FROM_SECONDS:
                message = f"Cannot watch {self.name}. It is a single picture, so give it as a photo."
                raise VideoError(message, flags="`facesim identify` takes those.")
        self._progress(total, total)
        duration = self._video.duration
        if duration and duration - reached > _CUT_OFF_FROM_SECONDS + self._video.usual_step:
            self._damage = f"It is cut off after {reached:.1f} of its {duration:.1f} seconds."
        elif self._video.damaged_packets:
            self._damage = "Parts of it are damaged, and were skipped."

    def _frames_as_far_as_they_go(self) -> Iterator[Frame]:
        try:
            yield from self._video.frames()
        except VideoError as error:
            self._damage = str(error)

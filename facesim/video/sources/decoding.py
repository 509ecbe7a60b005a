"""Packets to frames: all of a recording, and of a live source only those that are still fresh."""

import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import av

from facesim.errors import VideoError
from facesim.images.photos import MAX_FRAME_PIXELS
from facesim.video.sources import FROZEN, SILENCE_SECONDS, Demuxer, Frame
from facesim.video.sources.pictures import Converter, DecodedFrame

# Decoding can restart only at a key frame, so a decoder that is behind skips to the next one. Until that comes, it
# tries to catch up, and drops the frames that are stale.
_BEHIND_SECONDS = 0.5
_STALE_SECONDS = 1.5
_HOPELESS_SECONDS = 60
# Some streams come in bursts. Within this lead they are played at their own speed, so that no part is skipped.
_MAX_LEAD_SECONDS = 10


class Decoder:
    """A `Video` that decodes the packets of a `Demuxer`."""

    def __init__(self, demuxer: Demuxer, aspect: float | None) -> None:
        self._demuxer = demuxer
        self._converter = Converter(demuxer.pixel_aspect, aspect)
        demuxer.codec.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        demuxer.codec.thread_count = 1
        self.is_recording = demuxer.is_recording
        self.duration = demuxer.duration
        self.usual_step = demuxer.usual_step
        self.is_rate_guessed = demuxer.is_rate_guessed
        self.damaged_packets = 0
        self.skipped_at = -math.inf

    def frames(self) -> Iterator[Frame]:
        clock = _Clock(self.usual_step)
        for packet in self._demuxer.packets():
            if packet is None:
                continue
            for frame in self._pictures_in(packet):
                yield DecodedFrame(frame, clock.seconds_at(frame.time), self._converter)
        if self._demuxer.is_damaged:
            self.damaged_packets += 1

    def live_frames(self) -> Generator[Frame, None, None]:
        with closing(_Backlog(self._demuxer)) as backlog:
            decoded_at = time.monotonic()
            while arrival := backlog.next_before(decoded_at + SILENCE_SECONDS):
                if arrival.follows_a_gap:
                    self._demuxer.codec.flush_buffers()
                    self.skipped_at = time.monotonic()
                for frame in self._pictures_in(arrival.packet):
                    decoded_at = time.monotonic()
                    age = backlog.age_of(arrival)
                    if age < _STALE_SECONDS:
                        yield DecodedFrame(frame, time.time() - age, self._converter)
                    elif decoded_at - arrival.time >= _STALE_SECONDS:
                        self.skipped_at = decoded_at

    def _pictures_in(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        try:
            return self._demuxer.codec.decode(packet)
        except av.FFmpegError:
            self.damaged_packets += 1
            return []

    def close(self) -> None:
        self._demuxer.close()


class _Clock:
    """Counts seconds from the first frame. Joined recordings restart their timestamps, and bare pictures have none."""

    def __init__(self, usual_step: float) -> None:
        self._usual_step = usual_step
        self._seconds = -usual_step
        self._last_stamp: float | None = None

    def seconds_at(self, stamp: float | None) -> float:
        step = 0 if stamp is None or self._last_stamp is None else stamp - self._last_stamp
        self._seconds += step if step > 0 else self._usual_step
        self._last_stamp = stamp
        return self._seconds


class _Arrival(NamedTuple):
    packet: "av.Packet[Any]"
    time: float
    """When the packet arrived, by the monotonic clock."""
    seconds: float | None
    """The packet's time by the stream's own clock, if it has one."""
    follows_a_gap: bool


class _Backlog:
    """Takes packets off the network as they come. If they waited there, their age could not be told."""

    def __init__(self, demuxer: Demuxer) -> None:
        self._demuxer = demuxer
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._waiting: deque[_Arrival] = deque()
        self._has_ended = False
        self._failure: Exception | None = None
        self._newest: _Arrival | None = None
        self._thread = threading.Thread(target=self._read, name="facesim-demuxer", daemon=True)
        self._thread.start()

    def next_before(self, deadline: float) -> _Arrival | None:
        """Return the next packet, or None at the end of the stream. Raise `VideoError` if none comes in time."""
        with self._changed:
            timeout = deadline - time.monotonic()
            if timeout < 0 or not self._changed.wait_for(lambda: self._waiting or self._has_ended, timeout):
                raise VideoError(FROZEN)
            if self._waiting:
                return self._waiting.popleft()
        if self._failure:
            raise self._failure
        return None

    def age_of(self, arrival: _Arrival) -> float:
        """Return a packet's age in seconds.

        Packets that were held up on their way come all at once, and then only their timestamps tell them apart.
        """
        now = time.monotonic()
        newest = self._newest or arrival
        if newest.seconds is None or arrival.seconds is None:
            return now - arrival.time
        return max(now - arrival.time, now - newest.time + newest.seconds - arrival.seconds)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _read(self) -> None:
        clock = _Clock(self._demuxer.usual_step)
        began = time.monotonic()
        try:
            for packet in self._demuxer.packets():
                if self._stopping.is_set():
                    return
                if packet is None:
                    continue
                is_timed = packet.dts is not None and not self._demuxer.is_rate_guessed
                stamp = float((packet.dts or 0) * packet.time_base) if is_timed else None
                seconds = clock.seconds_at(stamp)
                lead = began + seconds - time.monotonic()
                if not 0 <= lead < _MAX_LEAD_SECONDS:
                    began = time.monotonic() - seconds
                    lead = 0
                if self._demuxer.comes_in_bursts:
                    self._stopping.wait(lead)
                self._add(packet, seconds if is_timed else None)
        except Exception as error:  # It is raised again in the thread that decodes.
            self._failure = error
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify()

    def _add(self, packet: "av.Packet[Any]", seconds: float | None) -> None:
        with self._changed:
            now = time.monotonic()
            behind = now - self._waiting[0].time if self._waiting else 0
            if behind > _HOPELESS_SECONDS:
                self._waiting.clear()
                raise VideoError("This machine cannot decode it as fast as it comes. Use its sub stream.")
            skips = behind > _BEHIND_SECONDS and packet.is_keyframe
            if skips:
                self._waiting.clear()
            self._newest = _Arrival(packet, now, seconds, skips)
            self._waiting.append(self._newest)
            self._changed.notify()

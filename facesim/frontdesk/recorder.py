"""Writing what a camera saw to the gallery: visits to the check-in log, and events to the queue for the receivers."""

import logging
import threading
import time as clock
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial

from facesim.errors import GalleryError
from facesim.frontdesk import outbox, stored_cameras, visits
from facesim.frontdesk.announcer import Announcer
from facesim.frontdesk.pending import Announcement, Pending
from facesim.frontdesk.writes import Write, save_together
from facesim.gallery.store import Store
from facesim.video.events import Event

# The gallery may have to wait for another writer, which a camera must not.
_MAX_WAIT_SECONDS = 0.1
# This is well within the gap that ends a visit, so a restart of the app does not begin a second one.
_PROLONG_EVERY_SECONDS = 20
_RETRY_SECONDS, _TRIES = 2, 300
_MAX_WAITING = 10_000

logger = logging.getLogger(__name__)


class Recorder:
    """A frame's visits and events are stored in one transaction, so that no logged arrival goes unsent."""

    def __init__(self, store: Store, *, logs: bool, channels: tuple[str, ...], with_strangers: bool) -> None:
        self._store, self._logs, self._channels = store, logs, channels
        self._announcer = Announcer(store, channels, with_strangers=with_strangers)
        self._unstored = store.gallery.shared(Pending).unstored
        self._logged_until: dict[int, float] = {}
        self._waiting = deque[tuple[list[Announcement], list[Write]]]()
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None

    def is_wanted(self, *, log_is_on: bool) -> bool:
        return bool(self._channels) or (self._logs and log_is_on)

    def take(self, events: list[Event], in_view: list[Event], more: Iterable[Write], *, log_is_on: bool) -> None:
        """`in_view` has the latest sighting of everybody who has arrived and not left."""
        announcements, writes = self._announcer.take(events, in_view)
        departures = [event for event in events if event.type == "departure"]
        refused = [event for event in events if event.type == "arrival" and event.outcome in ("expired", "not_allowed")]
        if not (self._logs and log_is_on):
            self._logged_until.clear()
            departures, in_view, refused = [], [], []
        writes += filter(None, map(self._log_write, [*departures, *in_view]))
        writes += [*map(_refusal_write, refused), *more]
        if announcements or writes:
            self._submit(announcements, writes)

    def note_greyness(self, camera_id: int, is_grey: bool) -> None:
        self._submit([], [lambda transaction: stored_cameras.update(transaction, camera_id, is_grey=is_grey)])

    def _log_write(self, sighting: Event) -> Write | None:
        if (person := sighting.id) is None or sighting.score is None:
            return None
        before, camera, score, time = self._logged_until.get(person), sighting.camera, sighting.score, sighting.time
        if sighting.type == "departure":
            self._logged_until.pop(person, None)
        elif before is None or abs(time - before) >= _PROLONG_EVERY_SECONDS:
            self._logged_until[person] = time
        else:
            return None
        if before is None:
            return lambda transaction: visits.record(transaction, person, camera, score, _moment(time))
        return lambda transaction: visits.prolong(transaction, person, camera, _moment(before), _moment(time))

    def _submit(self, announcements: list[Announcement], writes: list[Write]) -> None:
        with self._lock:
            if len(self._waiting) >= _MAX_WAITING:
                return
            self._waiting.append((announcements, writes))
            self._unstored.update({one.event_id: one for one in announcements})
            if self._writer is None or not self._writer.is_alive():
                self._writer = threading.Thread(target=self._write_all, name="facesim-recorder")
                self._writer.start()
            writer = self._writer
        writer.join(_MAX_WAIT_SECONDS)

    def _write_all(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._writer = None
                    return
                frames = [self._waiting.popleft() for _ in range(len(self._waiting))]
            announcements = [one for of_a_frame, _ in frames for one in of_a_frame]
            try:
                # A departure deletes what was noted of its stay, so it comes last.
                queueing = (partial(outbox.add, event=one) for one in announcements)
                self._write([*(write for _, writes in frames for write in writes), *queueing])
            finally:
                for one in announcements:
                    self._unstored.pop(one.event_id, None)

    def _write(self, writes: list[Write]) -> None:
        for attempt in range(_TRIES):
            try:
                save_together(self._store, writes)
                return
            except GalleryError as error:
                if not attempt:
                    logger.warning("A visit or an event could not be stored yet. %s", error)
                if not threading.main_thread().is_alive():
                    break
                clock.sleep(_RETRY_SECONDS)
        logger.warning("A visit or an event was not stored.")


def _refusal_write(event: Event) -> Write:
    person, time = event.person.id if event.person else 0, _moment(event.time)
    return lambda transaction: visits.record_refusal(transaction, person, event.camera, event.outcome, time)


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)

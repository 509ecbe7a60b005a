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
_RETRY_SECONDS = 2
_MAX_ATTEMPTS = 300
_MAX_WAITING = 10_000

logger = logging.getLogger(__name__)


class Recorder:
    """Stores each frame's visits and events in one transaction, so that no logged arrival goes unsent."""

    def __init__(self, store: Store, *, logs: bool, channels: tuple[str, ...], with_strangers: bool) -> None:
        self._store = store
        self._logs = logs
        self._channels = channels
        self._announcer = Announcer(store, channels, with_strangers=with_strangers)
        self._unstored = store.gallery.shared(Pending).unstored
        self._logged_until: dict[int, float] = {}
        self._waiting: deque[tuple[list[Announcement], list[Write]]] = deque()
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None

    def is_wanted(self, *, log_is_on: bool) -> bool:
        return bool(self._channels) or (self._logs and log_is_on)

    def take(self, events: list[Event], in_view: list[Event], more: Iterable[Write], *, log_is_on: bool) -> None:
        """Store one frame's results. `in_view` has the latest sighting of everybody who has arrived and not left."""
        announcements, writes = self._announcer.take(events, in_view)
        if self._logs and log_is_on:
            departures = [event for event in events if event.type == "departure"]
            for sighting in departures + in_view:
                if write := self._log_write(sighting):
                    writes.append(write)
            for event in events:
                if event.type == "arrival" and event.outcome in ("expired", "not_allowed"):
                    writes.append(_refusal_write(event))
        else:
            self._logged_until.clear()
        writes.extend(more)
        if announcements or writes:
            self._submit(announcements, writes)

    def note_greyness(self, camera_id: int, is_grey: bool) -> None:
        self._submit([], [lambda transaction: stored_cameras.update(transaction, camera_id, is_grey=is_grey)])

    def _log_write(self, sighting: Event) -> Write | None:
        """Return the write that starts or prolongs the sighting's visit, or None if no write is due."""
        person_id = sighting.id
        score = sighting.score
        if person_id is None or score is None:
            return None
        camera = sighting.camera
        time = sighting.time
        logged_until = self._logged_until.get(person_id)
        if sighting.type == "departure":
            self._logged_until.pop(person_id, None)
        elif logged_until is None or abs(time - logged_until) >= _PROLONG_EVERY_SECONDS:
            self._logged_until[person_id] = time
        else:
            return None
        if logged_until is None:
            return lambda transaction: visits.record(transaction, person_id, camera, score, _moment(time))
        return lambda transaction: visits.prolong(transaction, person_id, camera, _moment(logged_until), _moment(time))

    def _submit(self, announcements: list[Announcement], writes: list[Write]) -> None:
        """Hand the work to the writer thread, and wait briefly for it to finish."""
        with self._lock:
            if len(self._waiting) >= _MAX_WAITING:
                return
            self._waiting.append((announcements, writes))
            if len(self._waiting) == _MAX_WAITING:
                logger.warning("Too much is waiting for the gallery, so further visits and events are not stored.")
            self._unstored.update({announcement.event_id: announcement for announcement in announcements})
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
            announcements: list[Announcement] = []
            writes: list[Write] = []
            for frame_announcements, frame_writes in frames:
                announcements += frame_announcements
                writes += frame_writes
            # Queueing a departure deletes what was noted of its stay, so the announcements come last.
            writes += [partial(outbox.add, event=announcement) for announcement in announcements]
            try:
                self._write(writes)
            finally:
                for announcement in announcements:
                    self._unstored.pop(announcement.event_id, None)

    def _write(self, writes: list[Write]) -> None:
        for attempt in range(_MAX_ATTEMPTS):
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
    person_id = event.person.id if event.person else 0
    time = _moment(event.time)
    return lambda transaction: visits.record_refusal(transaction, person_id, event.camera, event.outcome, time)


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)

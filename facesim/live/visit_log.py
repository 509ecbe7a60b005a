"""The subscriber that writes a session's arrivals to the gallery's check-in log."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

from facesim.engine.store import Store
from facesim.errors import GalleryError
from facesim.gallery import visits
from facesim.live.events import Event

# The log may have to wait for another writer, which a camera must not.
_LONGEST_WAIT_SECONDS = 0.1

logger = logging.getLogger(__name__)


class VisitLog:
    def __init__(self, store: Store) -> None:
        self._store, self._writer = store, ThreadPoolExecutor(1, "facesim-log")
        # The log stores only when a visit began, so when each person last left is remembered here.
        self._departures: dict[int, datetime] = {}

    def __call__(self, event: Event) -> None:
        if event.id is None or event.score is None:
            return
        time = datetime.fromtimestamp(event.time, UTC)
        if event.type == "departure":
            self._departures[event.id] = time
        else:
            writing = self._writer.submit(self._record, event.id, event.score, time, self._departures.get(event.id))
            wait([writing], timeout=_LONGEST_WAIT_SECONDS)

    def _record(self, person_id: int, score: float, time: datetime, last_left: datetime | None) -> None:
        try:
            with self._store.database.writing() as transaction:
                visits.record(transaction, person_id, score, time, last_left)
        except GalleryError as error:
            logger.warning("A visit was not logged. %s", error)

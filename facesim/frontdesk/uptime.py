"""Keeping track of when a camera is watching. Attendance calls nobody absent for any other time."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from facesim.frontdesk import visits
from facesim.frontdesk.attendance.coverage import NOTED_EVERY_SECONDS
from facesim.frontdesk.writes import Write

# A still scene is looked at every ten seconds, and a slow camera's frames may be half a minute apart.
_MAX_GAP_SECONDS = 60.0


class Uptime:
    """Records when a camera was running, from its frames' timestamps."""

    def __init__(self) -> None:
        self._camera: str | None = None
        self._start: float | None = None
        self._latest = 0.0
        self._noted = 0.0

    def look(self, camera: str | None, time: float) -> Iterator[Write]:
        """Count a frame in which a member would have been logged, and yield the writes that are due."""
        if camera != self._camera or not 0 <= time - self._latest <= _MAX_GAP_SECONDS:
            yield from self.end()
        self._camera = camera
        self._latest = time
        if self._start is None or time - self._noted >= NOTED_EVERY_SECONDS:
            if self._start is None:
                self._start = time
            self._noted = time
            yield self._write(self._start, "running")

    def end(self) -> Iterator[Write]:
        """End the current period of uptime, if there is one, and yield its write."""
        start = self._start
        if start is not None:
            self._start = None
            yield self._write(start, "ended")

    def _write(self, start: float, state: str) -> Write:
        first = datetime.fromtimestamp(start, UTC)
        last = datetime.fromtimestamp(self._latest, UTC)
        return partial(visits.record_uptime, camera=self._camera, start=first, end=last, state=state)

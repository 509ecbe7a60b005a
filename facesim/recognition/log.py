"""The calls of `recognizer.gallery` that are about the past: the check-in log, and the history of changes."""

from datetime import tzinfo

from facesim.gallery import attendance, history, visits
from facesim.gallery.attendance import Attendance
from facesim.gallery.database import Database
from facesim.gallery.history import HistoryEntry
from facesim.gallery.records import Visit
from facesim.gallery.search import SearchIndex
from facesim.gallery.spans import Moment, Span
from facesim.gallery.upkeep.erasure import finish_erasure


class LogCalls:
    """`since` and `until` are days or moments, also as text. A day that is given for `until` is included whole."""

    _database: Database
    _index: SearchIndex

    def visits(
        self, since: Moment | None = None, until: Moment | None = None, *, latest: int | None = None, skip: int = 0
    ) -> list[Visit]:
        """The check-in log, oldest first. `latest` keeps only that many, after `skip` of the very latest."""
        span = Span.of(since, until)
        with self._database.reading() as transaction:
            return visits.between(transaction, span.start, span.end, latest, skip)

    def count_visits(self, since: Moment | None = None, until: Moment | None = None) -> int:
        span = Span.of(since, until)
        with self._database.reading() as transaction:
            return visits.count(transaction, span.start, span.end)

    def visit(self, visit_id: int) -> Visit:
        with self._database.reading() as transaction:
            return visits.get(transaction, visit_id)

    def remove_visit(self, visit_id: int) -> Visit:
        with self._database.writing() as transaction:
            removed = visits.remove(transaction, visit_id)
        finish_erasure(self._database, self._index)
        return removed

    def attendance(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        group: str | None = None,
        zone: str | tzinfo | None = None,
    ) -> Attendance:
        """Who came on each day, and who did not. By default it is today's, in the machine's time zone."""
        span = Span.of(since, until, zone)
        with self._database.reading() as transaction:
            return attendance.attendance(transaction, span, group)

    def history(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        person_id: int | None = None,
        latest: int | None = None,
    ) -> list[HistoryEntry]:
        """Which key enrolled, changed, merged, erased or exported whom, oldest first."""
        span = Span.of(since, until)
        with self._database.reading() as transaction:
            return history.within(transaction, span, person_id, latest)

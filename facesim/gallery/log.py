"""The gallery's past: the check-in log and the history of changes."""

from collections.abc import Callable, Iterable
from datetime import time, tzinfo

from facesim.access import history
from facesim.access.history import HistoryEntry
from facesim.database.transaction import Transaction
from facesim.errors import ForbiddenError
from facesim.frontdesk import misses, retention, visits
from facesim.frontdesk.attendance import Attendance, sheet
from facesim.frontdesk.misses import TrackRecord
from facesim.gallery import people
from facesim.gallery.records import Visit
from facesim.gallery.store import Store
from facesim.opening_hours import time_of_day
from facesim.person import Who
from facesim.spans import Moment, Span

Write = Callable[[Transaction], object]
"""One thing that a camera has to store, such as `visits.record` with its arguments."""


class Log:
    """`since` and `until` are days or moments, also as text. A day that is given for `until` is included whole."""

    _store: Store

    def visits(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        latest: int | None = None,
        skip: int = 0,
        zone: str | tzinfo | None = None,
    ) -> list[Visit]:
        """The check-in log, oldest first. `latest` keeps only that many, after `skip` of the very latest."""
        with self._store.reading() as transaction:
            return visits.within(transaction, Span.of(since, until, zone), latest, skip)

    def count_visits(
        self, since: Moment | None = None, until: Moment | None = None, *, zone: str | tzinfo | None = None
    ) -> int:
        with self._store.reading() as transaction:
            return visits.count(transaction, Span.of(since, until, zone))

    def count_visits_lost(self, log_days: int) -> int:
        """How many visits this retention would delete at once."""
        with self._store.reading() as transaction:
            return visits.count_lost(transaction, log_days)

    def visit(self, visit_id: int) -> Visit:
        with self._store.reading() as transaction:
            return visits.get(transaction, visit_id)

    def track_record(self, who: Who) -> TrackRecord:
        with self._store.reading() as transaction:
            return misses.track_record(transaction, people.get(transaction, who).id)

    def may_remove_visit(self, visit: Visit) -> bool:
        """An owner may remove any, and a desk key one that it has just made."""
        with self._store.reading() as transaction:
            return transaction.caller.has("owner") or visits.is_their_own_slip(transaction, visit)

    def remove_visit(self, visit_id: int) -> Visit:
        """Any photo that was kept from it goes too."""
        with self._store.writing() as transaction:
            return visits.remove(transaction, visit_id)

    def attendance(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        group: str | None = None,
        zone: str | tzinfo | None = None,
        person: Who | None = None,
        day_starts: str | time | None = None,
    ) -> Attendance:
        """Who came on each day, and who did not. By default it is today's, in the machine's time zone."""
        if camera := self._store.caller.camera:
            raise ForbiddenError(f"This key works only at the camera {camera!r}, and attendance covers all cameras.")
        starts = time_of_day(day_starts or time())
        with self._store.reading() as transaction:
            only = None if person is None else people.get(transaction, person)
            return sheet.attendance(transaction, Span.of(since, until, zone, starts), group, only, starts)

    def history(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        person_id: int | None = None,
        latest: int | None = None,
        key: str | None = None,
    ) -> list[HistoryEntry]:
        """Which key enrolled, changed, merged, erased or exported whom, oldest first."""
        with self._store.reading() as transaction:
            return history.within(transaction, Span.of(since, until), person_id, key, latest)

    def count_history(self, since: Moment | None = None, until: Moment | None = None) -> int:
        with self._store.reading() as transaction:
            return history.count(transaction, Span.of(since, until))

    def keys_in_history(self) -> list[str]:
        with self._store.reading() as transaction:
            return history.keys(transaction)

    def visits_of(self, who: Who, since: Moment, until: Moment, *, zone: str | tzinfo | None = None) -> list[Visit]:
        """One person's visits and excused absences that reach into the span, oldest first."""
        with self._store.reading() as transaction:
            return visits.of_person(transaction, people.get(transaction, who).id, Span.of(since, until, zone))


def save_together(store: Store, writes: Iterable[Write]) -> None:
    """All or none, so that no logged arrival goes unsent."""
    with store.writing() as transaction:
        for write in writes:
            write(transaction)
        if retention.is_due(transaction):
            retention.prune(transaction)

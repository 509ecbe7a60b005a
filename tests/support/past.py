"""A gallery's past, written as if its cameras and its desk had been running for weeks."""

from datetime import UTC, datetime, timedelta

from facesim.database import schema
from facesim.frontdesk import visits
from tests.support.inside import database_of


class Past:
    def __init__(self, recognizer, since):
        """The log has been on `since` then."""
        self.gallery, self._database, self._since = recognizer.gallery, database_of(recognizer), since
        self.gallery.configure(log=True, log_days=3650, liveness=False)
        self._write(schema.log_periods.update().values(start=since))

    def _write(self, statement):
        with self._database.writing() as transaction:
            transaction.execute(statement)

    def joined(self, name, when=None, **fields):
        """For somebody who is enrolled already, or else without a photo."""
        id = (self.gallery.people(name) or [self.gallery.add(name)])[0].id
        self._write(schema.people.update().where(schema.people.c.id == id).values(joined=when or self._since, **fields))
        return id

    def added_camera(self, recognizer, name):
        recognizer.cameras.add(name, "browser")
        self._write(schema.cameras.update().where(schema.cameras.c.name == name).values(added=self._since))

    def watched(self, start, end=None, camera=None):
        with self._database.writing() as transaction:
            visits.record_uptime(transaction, camera, start, end or datetime.now(UTC) + timedelta(hours=1), "ended")

    def seen(self, id, start, end=None, camera=None):
        with self._database.writing() as transaction:
            row = {"person_id": id, "time": start, "last_seen": end or start, "camera": camera, "score": 0.8}
            visits.insert(transaction, row)

    def hours_were_set(self, hours, when=None):
        before = datetime.now(UTC)
        self.gallery.configure(open=hours)
        changed = schema.past_hours.update().where(schema.past_hours.c.until >= before)
        self._write(changed.values(until=when or self._since))

    def expiry_was_set(self, id, expiry, when):
        before = datetime.now(UTC)
        self.gallery.edit(id, expiry=expiry)
        self._write(schema.past_expiries.update().where(schema.past_expiries.c.until >= before).values(until=when))

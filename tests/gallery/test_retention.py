"""What is deleted by itself, and what must not be."""

import io
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from facesim import Recognizer
from facesim.database import schema
from tests.support.inside import database_of
from tests.support.made_up import portrait


@contextmanager
def clock_ahead(**by):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + timedelta(**by)

    with pytest.MonkeyPatch.context() as patched:
        for name, module in list(sys.modules.items()):
            if name.startswith("facesim.") and getattr(module, "datetime", None) is datetime and "schema" not in name:
                patched.setattr(module, "datetime", Ahead)
        yield


def with_visits(recognizer, *days_ago, log_days=30):
    person = recognizer.enroll("Ada", portrait(1)).id
    recognizer.gallery.configure(log=True, log_days=log_days)
    times = [datetime.now(UTC) - timedelta(days) for days in days_ago]
    with database_of(recognizer).writing() as transaction:
        rows = [{"person_id": person, "time": time, "last_seen": time, "score": 0.8} for time in times]
        transaction.execute(schema.visits.insert(), rows)
    return recognizer.gallery


def watch_since(recognizer, start):
    with database_of(recognizer).writing() as transaction:
        watch = {"start": start, "end": datetime.now(UTC) + timedelta(hours=1), "state": "ended"}
        transaction.execute(schema.watches.insert(), watch)


def rows_in(recognizer):
    with database_of(recognizer).reading() as transaction:
        return len(transaction.execute(schema.visits.select()).all())


@pytest.mark.parametrize("days", [400, 25, -400])
def test_a_clock_that_is_wrong_for_an_hour_deletes_nothing(store, days):
    gallery = with_visits(store, 1, 20)
    before, midnight = (gallery.visits(), gallery.history()), datetime.now(UTC)
    watch_since(store, midnight)
    for minutes in range(0, 61, 10):
        with clock_ahead(days=days, minutes=minutes):
            gallery.tidy()
    for hours in (0, 3, 6):
        with clock_ahead(hours=hours):
            gallery.tidy()
    assert (gallery.visits(), gallery.history()) == before
    assert gallery.attendance(midnight).counts == {"absent": 1}


def test_time_that_really_passes_deletes_what_is_outdated(store):
    gallery = with_visits(store, 1, 29)
    for hours in (48, 51, 54):
        with clock_ahead(hours=hours):
            gallery.tidy()
            assert len(gallery.visits()) == 1
    assert rows_in(store) == 1


def test_a_year_of_visits_survives_an_import_into_a_gallery_in_use(store):
    with_visits(Recognizer(), 2, 100, 300, log_days=365).export_file(archive := io.BytesIO())
    store.enroll("Bob", portrait(2))
    imported = store.gallery.import_file(archive)
    for hours in (0, 3, 6):
        with clock_ahead(hours=hours):
            store.gallery.tidy()
    assert (len(store.gallery.visits()), store.gallery.settings.log_days) == (3, 62)
    assert "2 visits" in imported.notes[0]
    store.gallery.configure(log_days=10)
    assert rows_in(store) == 1


def test_somebody_imported_is_not_absent_for_the_days_before(store):
    with_visits(other := Recognizer(), 2)
    long_ago = datetime.now(UTC) - timedelta(20)
    for recognizer, table, values in (
        (other, schema.samples, {"added": long_ago}),
        (store, schema.log_periods, {"start": long_ago}),
    ):
        store.gallery.configure(log=True)
        with database_of(recognizer).writing() as transaction:
            transaction.execute(table.update().values(values))
    other.gallery.export_file(archive := io.BytesIO())
    store.enroll("Bob", portrait(2))
    store.gallery.import_file(archive)
    watch_since(store, long_ago)
    assert "absent" not in store.gallery.attendance(long_ago).counts

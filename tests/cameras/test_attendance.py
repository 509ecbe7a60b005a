"""Attendance and the log, in the library, the command line and the API."""

import io
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import Recognizer
from facesim.database import schema
from facesim.frontdesk.attendance.days import days_between
from facesim.spans import Span
from tests.support.inside import database_of
from tests.support.made_up import portrait
from tests.support.running import eventually, facesim, running_app
from tests.support.videos import EMPTY

PARIS = ZoneInfo("Europe/Paris")
TODAY = datetime.now(PARIS).date()


def at(days_ago, hour, minute=0):
    return datetime(*(TODAY - timedelta(days_ago)).timetuple()[:3], hour, minute, tzinfo=PARIS)


def day(days_ago):
    return str(TODAY - timedelta(days_ago))


def prepare(recognizer):
    """The log was on from six days ago until noon three days ago. Ada came five days ago, and Bob stayed a night."""
    for seed, name in enumerate(("Ada", "Bob", "=Cyd")):
        recognizer.enroll(name, portrait(seed), groups=[] if name == "Bob" else ["Staff"])
    rows = [(1, at(5, 8, 5), at(5, 8, 6)), (1, at(5, 17), at(5, 17, 30)), (2, at(5, 23, 50), at(4, 0, 10))]
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.people.update().values(joined=at(20, 0)))
        transaction.execute(schema.log_periods.insert(), {"start": at(6, 0), "end": at(3, 12)})
        transaction.execute(schema.watches.insert(), {"start": at(6, 0), "end": at(3, 12), "state": "ended"})
        visits = [{"person_id": id, "time": first, "last_seen": last, "score": 0.8} for id, first, last in rows]
        transaction.execute(schema.visits.insert(), visits)
    return recognizer.gallery


def statuses(gallery, name, **options):
    rows = gallery.attendance(day(7), day(2), zone="europe/paris", **options).rows
    return [row.status for row in rows if row.person.name == name]


def test_nobody_is_absent_for_a_time_when_the_log_was_off(store):
    gallery = prepare(store)
    assert statuses(gallery, "Ada") == ["unknown", "absent", "present", "absent", "not_seen", "unknown"]
    assert statuses(gallery, "Bob") == ["unknown", "absent", "present", "present", "not_seen", "unknown"]
    assert statuses(gallery, "Bob", group="staff") == []
    ada = gallery.attendance(day(5), day(5), zone=PARIS).rows[1]
    assert (ada.first_in, ada.last_out) == (at(5, 8, 5), at(5, 17, 30))
    assert gallery.attendance(at(3, 8), at(3, 11), zone=PARIS).counts == {"absent": 3}


def test_nobody_is_absent_for_days_that_were_dropped_even_after_a_longer_retention(store):
    gallery = prepare(store)
    gallery.configure(log_days=1)
    gallery.configure(log_days=30)
    assert set(statuses(gallery, "Ada")) == {"unknown"}


def test_a_row_says_when_nobody_at_all_was_logged(store):
    assert "Nobody at all" in prepare(store).attendance(day(6), day(6), zone=PARIS).rows[0].note


def test_a_visit_is_kept_for_as_long_as_its_end_is(store):
    gallery, now = prepare(store), datetime.now(UTC)
    with database_of(store).writing() as transaction:
        stay = {"time": now - timedelta(hours=25), "last_seen": now - timedelta(hours=23)}
        transaction.execute(schema.visits.insert(), {"person_id": 3, "score": 0.8} | stay)
    gallery.configure(log_days=1)
    assert [visit.name for visit in gallery.visits()] == ["=Cyd"]


def test_somebody_counts_from_their_enrollment_to_their_last_day(store):
    gallery = prepare(store)
    with database_of(store).writing() as transaction:
        cyd = schema.people.update().where(schema.people.c.id == 3)
        transaction.execute(cyd.values(joined=at(6, 15), expiry=TODAY - timedelta(5)))
    assert statuses(gallery, "=Cyd") == ["not_seen", "absent"]


def test_turning_the_log_on_covers_only_what_follows(store):
    store.enroll("Ada", portrait(1))
    assert store.gallery.attendance().counts == {"unknown": 1}
    store.gallery.configure(log=True)
    assert store.gallery.attendance().counts == {"not_seen": 1}
    since = datetime.now(UTC)
    assert store.gallery.attendance(since).counts == {"unknown": 1}
    store.gallery.configure(liveness=False)
    store.live().process(EMPTY, since.timestamp())
    eventually(lambda: store.gallery.attendance(since).counts == {"absent": 1})


def test_a_restored_backup_knows_when_its_log_was_on(store):
    archive, copy = io.BytesIO(), Recognizer().gallery
    prepare(store).export_file(archive)
    copy.import_file(archive)
    assert (statuses(copy, "Bob"), copy.visits()) == (statuses(store.gallery, "Bob"), store.gallery.visits())


@given(
    st.sampled_from(["Europe/Paris", "Australia/Lord_Howe", "America/Havana", "UTC"]),
    st.dates(date(2020, 1, 1), date(2025, 1, 1)),
)
def test_the_days_of_a_span_join_without_a_gap_in_any_zone(zone, first):
    span = Span.of(first, first + timedelta(200), zone)
    windows = [(one.start, one.end) for one in days_between(span.start, span.end, span.zone, time())]
    assert (len(windows), windows[0][0].timestamp(), windows[-1][1].timestamp()) == (
        201,
        span.start.timestamp(),
        span.end.timestamp(),
    )
    assert all(earlier[1] == later[0] for earlier, later in pairwise(windows))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "01/02/2026"], "not a date"),
        (["--since", day(1), "--until", day(3)], "ends before"),
        (["--since", day(-3)], "in the future"),
        (["--since", "0001-01-01"], "366 days"),
        (["--timezone", "../etc"], "no time zone"),
        (["--group", "Staf"], "Nobody is in the group"),
    ],
)
def test_a_wrong_question_gets_its_cause(recognizer, folder, options, cause):
    prepare(recognizer)
    done = facesim("attendance", *options, "--gallery", folder)
    assert (done.code, cause in done.err) == (2, True), done.err


@pytest.mark.slow
def test_the_command_line_and_the_api_agree(recognizer, folder, tmp_path):
    prepare(recognizer)
    asked = {"since": day(5), "until": day(5), "timezone": "Europe/Paris"}
    options = [*(word for key, value in asked.items() for word in (f"--{key}", value)), "--gallery", folder]
    facesim("attendance", *options, "--out", tmp_path / "days.xlsx")
    _, cyd, ada, _ = openpyxl.load_workbook(tmp_path / "days.xlsx").active.values
    assert (cyd[1], cyd[3], str(ada[4]), str(ada[5]), ada[6]) == (
        "=Cyd",
        "absent",
        "08:05:00",
        "17:30:00",
        "Europe/Paris",
    )
    with running_app(folder, TZ="Europe/Paris") as app:
        assert (
            app.http.get("/api/v1/attendance", params=asked).json()["rows"]
            == facesim("attendance", *options, "--json").lines
        )
        assert ",'=Cyd,,absent," in app.http.get("/api/v1/attendance", params=asked | {"format": "csv"}).text
        until = {"until": f"{day(5)}T18:00"}
        logged = facesim("log", "--until", until["until"], "--json", "--gallery", folder, TZ="Europe/Paris").lines
        assert [line["last_seen"][11:16] for line in logged] == ["08:06", "17:30"]
        assert app.http.get("/api/v1/log", params=until).json()["visits"] == logged[::-1]
        assert [app.http.delete(f"/api/v1/log/{logged[0]['visit_id']}").status_code for _ in range(2)] == [200, 404]
    assert facesim("log", "--remove", logged[1]["visit_id"], "--gallery", folder, typed="n\n").code == 2
    facesim("log", "--remove", logged[1]["visit_id"], "--yes", "--gallery", folder)
    assert [visit.name for visit in recognizer.gallery.visits(until=day(4))] == ["Bob"]

"""Attendance that can be signed: the past does not change, and nobody is absent unwatched."""

import io
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim import InvalidInputError, Member, ModelError, Recognizer
from facesim.database import schema
from facesim.frontdesk.attendance_tables import status_of, times_of, write_attendance
from facesim.opening_hours import OpeningHours
from tests.gallery.test_formats import FIXTURES
from tests.support import assets
from tests.support.door import walk_up
from tests.support.made_up import at_cosine, portrait
from tests.support.past import Past
from tests.support.running import eventually, facesim
from tests.support.videos import EMPTY

PARIS = ZoneInfo("Europe/Paris")
MONDAY = date(2025, 10, 20)
"""The clocks go back in the night to the Sunday of this week."""
COLOURED = np.full((240, 320, 3), (40, 120, 200), np.uint8)


def at(day, clock="00:00"):
    return datetime.combine(MONDAY + timedelta(day), time.fromisoformat(clock), PARIS)


@pytest.fixture
def past(store):
    return Past(store, at(-30))


def sheet(past, first=0, last=None, **options):
    return past.gallery.attendance(at(first).date(), at(first if last is None else last).date(), zone=PARIS, **options)


def row_of(past, who, day=0, **options):
    [row] = sheet(past, day, person=who, **options).rows
    return row


def watch(recognizer, frame, start, minutes, **options):
    with recognizer.live(**options) as session:
        for seconds in range(0, minutes * 60 + 1, 30):
            session.process(frame, start.timestamp() + seconds)
    eventually(lambda: all(subscriber._recorder._writer is None for subscriber in session._frame_subscribers))


def test_nobody_is_absent_while_the_only_camera_is_down_or_no_app_runs(past, store):
    past.joined("Ada")
    past.hours_were_set("08:00-08:10")
    store.cameras.add("Door", "browser")
    watch(store, EMPTY, at(0, "07:59"), 12, camera="Door")
    watch(store, EMPTY, at(1, "07:59"), 3, camera="Door")
    watch(store, EMPTY, at(1, "08:07"), 4, camera="Door")
    watch(store, EMPTY, at(2, "07:59"), 12, log=False)
    assert [(row.status, row.note[:46]) for row in sheet(past, 0, 2).rows] == [
        ("absent", "Nobody at all was logged. Check whether you we"),
        ("not_seen", "No camera was watching from 08:02 to 08:07."),
        ("unknown", "No camera was watching from 08:00 to 08:10."),
    ]


@pytest.mark.shared
def test_a_camera_that_could_not_judge_a_face_was_not_watching(recognizer, folder, tmp_path):
    past = Past(recognizer, at(-30))
    past.joined("Ada")
    past.hours_were_set("08:00-08:02")
    past.gallery.configure(liveness=True, liveness_everywhere=False)
    watch(recognizer, COLOURED, at(0, "08:00"), 2)
    watch(recognizer, EMPTY, at(1, "08:00"), 2)
    shutil.copytree(assets.models() / "sface", tmp_path / "models" / "sface")
    recognizer.cameras.add("Door", "browser")
    with Recognizer(folder, models=tmp_path / "models", download=False) as lacking:
        watch(lacking, COLOURED, at(2, "08:00"), 2)
        with pytest.raises(ModelError):
            watch(lacking, COLOURED, at(3, "08:00"), 2, camera="Door")
    assert [row.status for row in sheet(past, 0, 3).rows] == ["absent", "unknown", "unknown", "unknown"]


def test_an_app_that_is_killed_has_watched_only_until_then(past, store):
    past.joined("Ada")
    past.hours_were_set("08:00-08:10")
    session = store.live()
    for seconds in range(0, 241, 30):
        session.process(EMPTY, at(0, "08:00").timestamp() + seconds)
    eventually(lambda: row_of(past, "Ada").note == "No camera was watching from 08:04 to 08:10.")


def test_whoever_uses_a_camera_that_is_down_is_not_absent_while_another_watches(past, store):
    front, back, earlier, came = (past.joined(name) for name in ("Front user", "Back user", "Long ago", "Came"))
    for name in ("Front", "Back"):
        past.added_camera(store, name)
    past.watched(at(-20), camera="Back")
    past.watched(at(-20), at(0, "09:00"), "Front")
    past.seen(front, at(-2, "08:00"), camera="Front")
    past.seen(back, at(-2, "08:00"), camera="Back")
    past.seen(earlier, at(-9, "08:00"), camera="Front")
    for day in (0, 20):
        past.seen(came, at(day, "08:00"))
    for _ in range(2):
        for rows in (sheet(past).rows, sheet(past, -1, 0).rows[4:], sheet(past, 20).rows):
            assert [row.status for row in rows] == ["absent", "present", "not_seen", "absent"]
        assert sheet(past).notes == ["2025-10-20: Their usual camera, Front, was not watching from 09:00 to 24:00."]
        store.cameras.remove("Front")
        store.cameras.add("Front", "browser")


def test_a_broken_camera_that_is_replaced_does_not_turn_its_outage_into_absences(past, store):
    past.joined("Ada"), past.joined("Bob"), past.added_camera(store, "Door")
    past.gallery.check_in("Ada", at=at(0, "09:00"))
    store.cameras.remove("Door")
    assert row_of(past, "Bob").status == "unknown"


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_keeps_the_days_on_which_either_entry_was_a_member_and_no_others(past, order):
    old, new = past.joined("Old", expiry=at(0).date()), past.joined("New", at(6))
    past.watched(at(-1))
    past.expiry_was_set(old, at(3).date(), at(3))
    days = [row.day for row in sheet(past, 0, 7).rows]
    past.gallery.merge(*(old, new)[::order])
    assert [row.day for row in sheet(past, 0, 7).rows] == days == [at(day).date() for day in (0, 3, 6, 7)]


def test_a_corrected_entry_still_lacks_its_exit_and_a_backup_does_not_undo_the_correction(past, store):
    ada, bob = past.joined("Ada"), past.joined("Bob")
    store.cameras.add("Door", "browser")
    store.cameras.edit("Door", direction="in")
    past.seen(ada, at(0, "08:00"), at(0, "08:00:20"), "Door")
    past.gallery.export_file(backup := io.BytesIO())
    past.gallery.correct_visit(1, who=bob)
    past.gallery.import_file(backup, on_conflict="merge")
    assert (row_of(past, bob).hours, row_of(past, bob).incomplete, past.gallery.count_visits()) == (None, True, 1)


def test_replacing_the_oldest_photo_or_any_expiry_leaves_past_days_as_they_are(past, store):
    store.enroll("Ada", portrait(1), external_id="1")
    ada = past.joined("Ada")
    past.watched(at(-1))
    before = sheet(past, 0, 6)
    store.enroll("Ada", portrait(2, at_cosine(portrait(1).vector, 0.8)))
    past.gallery.remove_photos(ada, past.gallery.photos(ada)[0].id)
    past.gallery.edit(ada, expiry=at(-5).date())
    list(store.plan_sync([Member("1", {"expiry": at(2).date()})]).apply())
    assert [(row.day, row.status) for row in sheet(past, 0, 6).rows] == [(row.day, "absent") for row in before.rows]
    assert len(before.rows) == 7


def test_nobody_is_listed_for_a_lapse_or_for_the_days_before_they_were_imported(past, new_place):
    ada = past.joined("Ada", expiry=at(1).date())
    past.watched(at(-1))
    past.expiry_was_set(ada, None, at(4, "15:00"))
    with Recognizer(new_place()) as other:
        Past(other, at(-30)).joined("Bob")
        other.gallery.export_file(archive := io.BytesIO())
    past.gallery.import_file(archive)
    listed = [(row.person.name, (row.day - MONDAY).days, row.status) for row in sheet(past, 0, 5).rows]
    assert listed == [("Ada", 0, "absent"), ("Ada", 1, "absent"), ("Ada", 4, "not_seen"), ("Ada", 5, "absent")]


@pytest.mark.parametrize(("fields", "why"), [({"expiry": date(2020, 1, 1)}, "expired"), ({}, "not allowed there")])
def test_the_row_says_that_somebody_was_refused(past, store, photos, fields, why):
    store.enroll("Ada", photos.ada)
    past.joined("Ada", **fields)
    past.watched(at(-1))
    store.cameras.add("Lab", "browser", ["Staff"])
    walk_up(store, cv2.imread(photos.ada2), camera="Lab", days_ago=(datetime.now(UTC) - at(0, "09:31")) / timedelta(1))
    row = row_of(past, "Ada")
    assert (status_of(row), row.refused, row.note) == ("Refused at the door", True, f"Refused at Lab at 09:30: {why}.")
    assert (row.status, past.gallery.visits()) == ("not_seen", [])
    past.gallery.configure(log_days=1)
    past.gallery.configure(log_days=3650)
    assert not any(row.refused for row in sheet(past).rows)


def test_two_night_shifts_are_two_days_of_eight_hours_or_get_a_hint(past):
    ada = past.joined("Ada")
    past.watched(at(-1))
    for day, clock in ((0, "22:00"), (1, "06:00"), (1, "22:00"), (2, "06:00")):
        past.seen(ada, at(day, clock))
    assert all("night shifts" in sheet(past, *days).notes[0] for days in ((0, 2), (1, 1)))
    shifts = sheet(past, 0, 2, day_starts="18:00")
    assert [(row.day, row.status, row.hours) for row in shifts.rows] == [
        (MONDAY, "present", 8),
        (at(1).date(), "present", 8),
        (at(2).date(), "absent", None),
    ]
    assert (times_of(shifts, shifts.rows[0]), shifts.totals[0].hours) == (("22:00", "06:00, next day"), 16)
    assert not any("night shifts" in note for note in shifts.notes + sheet(past, 3, 5).notes)


def test_the_night_on_which_the_clocks_go_back(past):
    ada = past.joined("Ada")
    past.seen(ada, at(6, "02:40"))
    past.seen(ada, at(6, "02:10").replace(fold=1))
    result = sheet(past, 6)
    [row] = result.rows
    assert (row.hours, row.last_out - row.first_in) == (0.5, timedelta(minutes=30))
    assert times_of(result, row) == ("02:40+02:00", "02:10+01:00")
    assert [row.as_json()[key] for key in ("first_in", "last_out")] == [
        "2025-10-26T02:40:00+02:00",
        "2025-10-26T02:10:00+01:00",
    ]
    write_attendance(file := io.BytesIO(), "days.csv", result)
    assert b",02:40:00+02:00,02:10:00+01:00," in file.getvalue()


def test_a_kiosk_that_is_off_at_night_and_a_place_that_is_closed_at_the_weekend(past):
    ada, _ = past.joined("Ada"), past.joined("Bob")
    for day in range(5):
        past.watched(at(day, "07:50"), at(day, "18:05"))
        past.seen(ada, at(day, "09:00"))
    past.seen(ada, at(5, "10:00"))
    assert "No opening hours are set" in sheet(past).notes[0]
    assert row_of(past, "Bob").note == "No camera was watching from 00:00 to 07:50 and 18:05 to 24:00."
    past.hours_were_set("Mon-Fri 8:00-18:00")
    week = sheet(past, 0, 6)
    assert [(one.present, one.absent, one.not_known) for one in week.totals] == [(6, 0, 0), (0, 5, 0)]
    assert (week.notes, sheet(past, 6).notes) == ([], ["2025-10-26: Outside the opening hours, so nobody is absent."])


def test_a_holiday_on_which_the_camera_ran_makes_nobody_absent(past):
    ids = [past.joined(f"Member {number}") for number in range(10)]
    past.watched(at(-1))
    past.seen(ids[0], at(1, "09:00"))
    assert (sheet(past, 0).counts, sheet(past, 1).counts) == ({"not_seen": 10}, {"present": 1, "absent": 9})
    assert row_of(past, ids[5]).status == "not_seen"


def test_a_desk_without_a_camera_gives_a_sheet_and_a_later_camera_does_not_change_it(past, store):
    past.joined("Ada"), past.joined("Bob")
    past.gallery.check_in("Ada", at=at(0, "09:00"), until=at(0, "12:00"))
    store.cameras.add("Door", "browser")
    assert [(row.status, row.hours) for row in sheet(past, 0, 1).rows] == [
        ("present", 3),
        ("absent", None),
        *[("unknown", None)] * 2,
    ]
    assert row_of(past, "Bob").status == "absent"
    past.watched(at(-2, "08:00"), at(-2, "18:00"))
    assert row_of(past, "Bob").status == "unknown"


def test_a_visit_makes_its_person_present_before_the_log_began_and_before_they_joined(past):
    past.joined("Ada", at(3))
    past.gallery.check_in("Ada", at=at(-40, "09:00"))
    assert row_of(past, "Ada", -40).status == "present"


def test_what_was_stored_before_cameras_were_tracked_keeps_its_meaning(folder):
    folder.mkdir()
    shutil.copy(FIXTURES / "gallery-4.sqlite", folder / "gallery.db")
    with Recognizer(folder) as migrated, Recognizer() as imported:
        imported.gallery.import_file(FIXTURES / "archive-5.zip")
        for recognizer in (migrated, imported):
            recognizer.gallery.export_file(archive := io.BytesIO())
            with Recognizer() as restored:
                restored.gallery.import_file(archive)
                with restored._context.store.reading() as transaction:
                    start, end = transaction.execute(schema.log_periods.select().order_by("start")).first()
                last_moment = (end or datetime.now(UTC)) - timedelta(seconds=1)
                span = max(start, last_moment - timedelta(hours=1)), last_moment
                assert "unknown" not in restored.gallery.attendance(*span).counts
                assert not any("watching" in note for note in restored.gallery.attendance(*span).notes)


@pytest.mark.parametrize(
    ("events", "hours", "times", "note"),
    [
        ("in 08:00, out 12:00, in 13:00, out 17:30", 8.5, ("08:00", "17:30"), None),
        ("in 08:00, in 08:04, lab 10:00, out 12:00, out 12:06", 4.1, ("08:00", "12:06"), None),
        ("in 08:00", None, ("08:00", None), "No exit after the entry at 08:00."),
        ("in 08:00, lab 16:00", None, ("08:00", None), "No exit after the entry at 08:00."),
        ("in 08:00, in 13:00, out 17:00", 4, ("08:00", "17:00"), "No exit after the entry at 08:00."),
        ("in 08:00, out 12:00, in 13:00", 4, ("08:00", None), "No exit after the entry at 13:00."),
        ("out 17:00", None, (None, "17:00"), "No entry before the exit at 17:00."),
        ("hand 08:00, out 17:00", 9, ("08:00", "17:00"), "By hand (command line or library)"),
        ("in 08:00, hand 08:00-16:00", 8, ("08:00", "16:00"), "By hand (command line or library)"),
        ("hand 08:00-12:00, in 11:00, out 14:00", 6, ("08:00", "14:00"), "By hand (command line or library)"),
        ("in 08:00, out 12:00, lab 16:00", 4, ("08:00", None), "No entry before the sighting at 16:00."),
        (
            "hand 08:00-12:00, in 12:08",
            4,
            ("08:00", None),
            "No exit after the entry at 12:08. By hand (command line or library)",
        ),
        ("lab 09:00, lab 15:00", 6, ("09:00", "15:00"), None),
    ],
)
def test_with_directions_the_hours_are_the_sum_of_the_stays(recognizer, events, hours, times, note):
    past = Past(recognizer, at(-30))
    ada = past.joined("Ada")
    past.watched(at(-1))
    for name in ("in", "out", "lab"):
        recognizer.cameras.add(name, "browser")
        recognizer.cameras.edit(name, direction=name.replace("lab", "none"))
    for where, clocks in map(str.split, events.split(", ")):
        start, *end = (at(0, clock) for clock in clocks.split("-"))
        past.gallery.check_in(ada, at=start, until=next(iter(end), None)) if where == "hand" else past.seen(
            ada, start, camera=where
        )
    recognizer.cameras.edit("in", direction="out")
    [row] = (result := sheet(past)).rows
    assert (row.hours, times_of(result, row), row.note) == (hours, times, note)
    assert row.incomplete == (note or "").startswith("No ")


@pytest.mark.parametrize(
    ("typed", "hours_a_week"),
    [
        ("08:00-18:00", 70),
        (" 8 - 18 ", 70),
        ("Mon\u2013Fri 8.30\u201312.30, 13:00-17:00; Saturday: 9:00 to 13:00", 44),
        ("mo,we,fr 22:00-06:00", 24),
        ("9-17, closed 2025-10-14, 2025-10-15", 40),
        ("Closed on 2025-10-14", 144),
        ("Sat-Mon 00:00-24:00", 72),
    ],
)
def test_opening_hours_are_read_as_people_write_them(typed, hours_a_week):
    periods = {one for day in range(-9, 0) for one in OpeningHours.of(typed).around(at(day).date(), PARIS)}
    assert sum((end - start) / timedelta(hours=1) for start, end in periods if at(-7) <= start < at(0)) == hours_a_week


@pytest.mark.parametrize(
    "typed",
    [
        "always",
        "Mon-Fri 9-5",
        "closed 2025-02-30",
        "8:00",
        "08:00-25:00",
        "Moon 8-9",
        "T 8-9",
        "8-9 pm",
        "8-9," * 600,
        8,
    ],
)
def test_wrong_opening_hours_are_refused(recognizer, typed):
    with pytest.raises(InvalidInputError, match=r"opening hours|time of day|day of the week"):
        recognizer.gallery.configure(open=typed)


_QUARTERS = st.integers(0, 4 * 24 * 9)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    zone=st.sampled_from(["Europe/Paris", "Australia/Lord_Howe", "America/Havana", "Asia/Kathmandu", "UTC"]),
    first=st.sampled_from(
        [date(2025, 3, 5), date(2025, 3, 26), date(2025, 10, 1), date(2025, 10, 24), date(2025, 10, 29)]
    ),
    starts=st.sampled_from([0, 4, 18]),
    hours=st.sampled_from([None, (8, 18), (22, 6)]),
    seen=st.lists(st.tuples(st.integers(0, 2), _QUARTERS, st.sampled_from([0, 0, 1, 30, 120])), max_size=25),
    outages=st.lists(st.tuples(_QUARTERS, st.integers(1, 120)), max_size=3),
    renewals=st.lists(
        st.tuples(_QUARTERS, st.integers(0, 2), st.none() | st.integers(-2, 9)),
        max_size=5,
        unique_by=lambda one: one[0],
    ),
    later=st.none() | st.integers(-5, 12),
)
def test_attendance_is_what_a_plain_count_gives(zone, first, starts, hours, seen, outages, renewals, later):
    """The count walks through the days a quarter of an hour at a time."""
    zone, quarter = ZoneInfo(zone), timedelta(minutes=15)
    origin = datetime.combine(first, time(), UTC) - timedelta(1)
    down = {start + step for start, length in outages for step in range(length)}
    with Recognizer() as recognizer:
        past = Past(recognizer, origin - timedelta(9))
        recognizer.enroll("Person 0", portrait(1))
        ids = [past.joined(f"Person {number}") for number in range(3)]
        past.hours_were_set(hours and "{}:00-{}:00".format(*hours))
        up = set(range(-200, 1200)) - down
        edges = sorted(one for one in up if one - 1 not in up), sorted(one + 1 for one in up if one + 1 not in up)
        for start, end in zip(*edges, strict=True):
            past.watched(origin + start * quarter, origin + end * quarter)
        for who, start, length in seen:
            past.seen(ids[who], origin + start * quarter, origin + (start + length) * quarter)
        renewals = [
            (step, who, None if days is None else first + timedelta(days)) for step, who, days in sorted(renewals)
        ]
        for step, who, expiry in renewals:
            past.expiry_was_set(ids[who], expiry, origin + step * quarter + quarter / 2)

        def is_valid(who, day, step):
            expiry = [None, *(expiry for when, whose, expiry in renewals if whose == who and when < step)][-1]
            return expiry is None or day <= expiry

        expected, steps_of = [], {}
        for step in range(-100, 1100):
            clock = (origin + step * quarter).astimezone(zone).replace(tzinfo=None)
            steps_of.setdefault((clock - timedelta(hours=starts)).date(), []).append((step, clock.hour))
        for day in (first + timedelta(days) for days in range(7)):
            begins, ends = steps_of[day][0][0], steps_of[day][-1][0] + 1
            opened = [
                s for s, hour in steps_of[day] if not hours or (hour - hours[0]) % 24 < (hours[1] - hours[0]) % 24
            ]
            for who in range(3):
                own = [
                    (max(s, begins), min(s + n, ends)) for w, s, n in seen if w == who and s < ends and s + n >= begins
                ]
                if own:
                    expected.append((day, ids[who], "present", (max(e for _, e in own) - min(s for s, _ in own)) / 4))
                elif is_valid(who, day, ends):
                    is_sure = down.isdisjoint(opened) and is_valid(who, day, opened[0])
                    status = "absent" if is_sure else "unknown" if down.issuperset(opened) else "not_seen"
                    expected.append((day, ids[who], status, None))

        def counted():
            result = past.gallery.attendance(first, first + timedelta(6), zone=zone, day_starts=time(starts))
            return [(row.day, row.person.id, row.status, row.hours) for row in result.rows]

        assert counted() == expected
        recognizer.enroll("Person 0", portrait(2, at_cosine(portrait(1).vector, 0.8)))
        past.gallery.remove_photos(ids[0], past.gallery.photos(ids[0])[0].id)
        past.gallery.edit_many(ids, lambda person: {"expiry": None if later is None else first + timedelta(later)})
        assert counted() == expected


def test_the_workbook_opens_at_a_grid_with_totals_and_the_command_gives_a_summary(recognizer, folder, tmp_path):
    past = Past(recognizer, at(-30))
    ada, _ = past.joined("Ada"), past.joined("=Bob")
    past.watched(at(-1))
    past.seen(ada, at(0, "08:00"), at(0, "16:30"))
    past.gallery.check_in(ada, at=at(1, "09:00"), until=at(1, "11:00"))
    past.gallery.check_in("=Bob", at=at(1).date(), excused=True, zone=PARIS)
    asked = [
        "attendance",
        "--since",
        MONDAY,
        "--until",
        at(1).date(),
        "--timezone",
        "Europe/Paris",
        "--gallery",
        folder,
    ]
    facesim(*asked, "--out", tmp_path / "week.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "week.xlsx")
    assert list(workbook.active.values)[:4] == [
        (
            "Name",
            "External id",
            datetime(2025, 10, 20),
            datetime(2025, 10, 21),
            "Came",
            "Absent",
            "Excused",
            "Not known",
            "Hours",
            "Incomplete",
        ),
        ("=Bob", None, "A", "E", 0, 1, 1, 0, 0, 0),
        ("Ada", None, 8.5, 2, 2, 0, 0, 0, 10.5, 0),
        ("Came, in all", None, 1, 1, 2, 1, 1, 0, 10.5, 0),
    ]
    assert (workbook.active["D3"].number_format, workbook.active["A2"].data_type) == ('0.0"*"', "s")
    assert workbook.worksheets[0].max_row == 5
    [total] = facesim(*asked, "--summary", "--person", "ada", "--json").lines
    assert total.items() >= {"name": "Ada", "present": 2, "hours": 10.5}.items()
    facesim(*asked, "--summary", "--out", tmp_path / "week.csv")
    assert (tmp_path / "week.csv").read_text("utf-8-sig").splitlines()[1:] == [
        "'=Bob,,A,E,0,1,1,0,0.00,0",
        "Ada,,8.5,2.0*,2,0,0,0,10.50,0",
    ]
    assert "time of day" in facesim(*asked, "--day-starts", "dusk").err


def test_a_new_gallery_keeps_two_months_and_one_in_use_keeps_what_it_had(recognizer, tmp_path):
    assert recognizer.gallery.settings.log_days == 62
    (old := tmp_path / "old").mkdir()
    with closing(sqlite3.connect(shutil.copy(FIXTURES / "gallery-4.sqlite", old / "gallery.db"))) as database, database:
        database.execute("UPDATE gallery SET settings = '{}'")
    assert Recognizer(old).gallery.settings.log_days == 30

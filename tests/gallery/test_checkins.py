"""Visits that are made and corrected by hand, and who keeps being missed."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from facesim import Caller, ConflictError, ForbiddenError, InvalidInputError, NotFoundError, Recognizer
from facesim.frontdesk.attendance_tables import write_attendance
from facesim.frontdesk.log_table import write_visits
from facesim.server import api
from tests.support.door import offer
from tests.support.made_up import bytes_in, portrait
from tests.support.running import facesim

TODAY = date.today()
YESTERDAY, TOMORROW = TODAY - timedelta(1), TODAY + timedelta(1)


def members(recognizer):
    recognizer.gallery.configure(log=True)
    recognizer.enroll("Ada", portrait(1), external_id="7")
    recognizer.enroll("Bob", portrait(2))
    return recognizer.acting_for(Caller("Reception", "desk")).gallery


@pytest.fixture
def desk(store):
    return members(store)


def camera_sees(recognizer, who, days_ago):
    person = recognizer.gallery.person(who)
    offer(recognizer, person.id, portrait(1).vector, datetime.now(UTC) - timedelta(days_ago))


def test_a_visit_by_hand_is_marked_in_the_log_attendance_their_files_and_the_history(desk):
    visit = desk.check_in(
        "Ada", at=f"{YESTERDAY} 8:30", until="17:00", reason="=The camera was down", zone="Asia/Tokyo"
    )
    assert (visit.by, visit.key, visit.score, visit.last_seen - visit.time) == (
        "hand",
        "Reception",
        None,
        timedelta(hours=8.5),
    )
    assert desk.visits() == [visit]
    sheet = desk.attendance(YESTERDAY, YESTERDAY, zone="Asia/Tokyo")
    [row] = sheet.rows
    assert (row.status, row.by, f"{row.first_in:%H:%M}", f"{row.last_out:%H:%M}") == (
        "present",
        "hand",
        "08:30",
        "17:00",
    )
    assert row.note == "By hand (Reception): =The camera was down"
    write_visits(log := io.BytesIO(), "log.csv", desk.visits())
    write_attendance(days := io.BytesIO(), "days.csv", sheet)
    assert b",hand,Reception,'=The camera" in log.getvalue()
    assert days.getvalue().strip().endswith(b",hand,8.50")
    entry = desk.history()[-1]
    assert (entry.key, entry.action, entry.name, entry.detail) == ("Reception", "checked_in", "Ada", "visit 1")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "UTC", "Pacific/Pago_Pago"])
def test_an_excuse_is_for_its_own_days_in_every_zone_and_a_visit_comes_before_it(desk, zone):
    first, second, third = (TODAY - timedelta(days) for days in (6, 5, 4))
    desk.check_in("Ada", at=first, until=third, excused=True, reason="Ill", zone="Europe/Paris")
    desk.check_in("Ada", at=f"{second}T12:00", zone=zone)
    rows = desk.attendance(TODAY - timedelta(8), TODAY - timedelta(2), zone=zone).rows
    assert [(row.day, row.status) for row in rows] == [(first, "excused"), (second, "present"), (third, "excused")]
    assert (rows[0].note, rows[0].first_in) == ("Excused (Reception): Ill", None)


def test_an_excuse_may_run_on_and_hides_no_visit_of_a_camera(desk, store):
    desk.check_in("Ada", excused=True, until=TODAY + timedelta(3))
    camera_sees(store, "Ada", 0)
    assert [visit.by for visit in desk.visits()] == ["hand", "camera"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"at": f"{TOMORROW}T23:00"}, "future"),
        ({"at": f"{YESTERDAY}T08:00", "until": f"{TOMORROW}T23:00"}, "future"),
        ({"at": TOMORROW, "excused": True}, "future"),
        ({"at": f"{YESTERDAY}T08:00", "until": "07:00"}, "ends before it starts"),
        ({"at": TODAY, "until": YESTERDAY, "excused": True}, "ends before it starts"),
        ({"until": "00:00"}, "needs a start"),
        ({"at": str(YESTERDAY)}, "time of day"),
        ({"at": f"{YESTERDAY} 8.5"}, "not a date"),
        ({"at": "25:00"}, "not a date"),
        ({"at": "last Tuesday"}, "not a date"),
        ({"at": 5}, "not int"),
        ({"at": "2020-01-01T08:00"}, "longer ago than"),
        ({"until": "9000-12-31", "excused": True}, "up to 366 days"),
        ({"until": "9999-12-31", "excused": True}, "year 9999"),
        ({"reason": "x" * 201}, "longer than 200"),
        ({"zone": "Mars"}, "no time zone"),
    ],
)
def test_bad_input_gets_its_cause_and_stores_nothing(recognizer, given, words):
    desk = members(recognizer)
    with pytest.raises(InvalidInputError, match=words):
        desk.check_in("Ada", **given)
    assert desk.visits() == []


@pytest.mark.parametrize(
    ("typed", "meant"), [("8.30", "08:30"), ("8:30 PM", "20:30"), ("12 a.m.", "00:00"), (" 17:05:59 ", "17:05")]
)
def test_a_time_is_read_as_people_type_it(recognizer, typed, meant):
    desk = members(recognizer)
    visit = desk.check_in("Ada", at=f"{YESTERDAY} 0:00", until=typed)
    assert f"{visit.last_seen.astimezone():%F %R}" == f"{YESTERDAY} {meant}"
    assert desk.check_in("Bob", at=f"{YESTERDAY} {typed.strip()}").time == visit.last_seen


def test_who_cannot_be_checked_in(desk, store):
    desk.edit("Ada", expiry=TODAY - timedelta(2))
    with pytest.raises(ConflictError, match="expired"):
        desk.check_in("Ada")
    assert desk.check_in("Ada", at=f"{TODAY - timedelta(2)}T09:00")
    with pytest.raises(NotFoundError):
        desk.check_in(99)
    with pytest.raises(ForbiddenError):
        store.acting_for(Caller("Bell", "identify")).gallery.check_in("Bob")
    store.cameras.add("Lab", "browser", ["Staff"])
    with pytest.raises(ConflictError, match="may not pass at the camera 'Lab'"):
        store.acting_for(Caller("Lab desk", "desk", "Lab")).gallery.check_in("Bob")
    store.gallery.configure(log=False)
    with pytest.raises(ConflictError, match="log is off"):
        desk.check_in("Bob")


@pytest.mark.parametrize("excused", [False, True])
def test_many_clicks_at_once_make_one_visit(desk, place, excused):
    def click(_):
        with Recognizer(place) as own:
            try:
                return own.gallery.check_in("Ada", excused=excused).name
            except ConflictError as error:
                return str(error)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(click, range(4)))
    assert (answers.count("Ada"), sum("is already" in one for one in answers), desk.count_visits()) == (1, 3, 1)


def test_a_visit_is_corrected_and_given_to_the_right_person(desk, store):
    camera_sees(store, "Ada", 2)
    [seen] = desk.visits()
    assert desk.correct_visit(seen.visit_id, who="Ada", reason="") == seen
    assert desk.correct_visit(seen.visit_id, reason="With a guest").by == "camera"
    moved = desk.correct_visit(seen.visit_id, at="00:10")
    assert (f"{moved.time.astimezone():%F %R}", moved.last_seen) == (f"{seen.time.astimezone():%F} 00:10", moved.time)
    longer = desk.correct_visit(seen.visit_id, until="00:50")
    assert (longer.last_seen - longer.time, longer.by, longer.score) == (timedelta(minutes=40), "hand", 0.8)
    with pytest.raises(InvalidInputError, match="ends before"):
        desk.correct_visit(seen.visit_id, at="01:00")
    given = desk.correct_visit(seen.visit_id, who="Bob", reason="They swapped coats")
    assert (given.name, given.score, given.time, desk.visits()) == ("Bob", None, longer.time, [given])
    assert [(one.action, one.name) for one in desk.history()[-2:]] == [
        ("corrected_visit", "Ada"),
        ("corrected_visit", "Bob"),
    ]
    desk.edit("Ada", expiry=date(2020, 1, 1))
    with pytest.raises(ConflictError, match="expired"):
        desk.correct_visit(seen.visit_id, who="Ada")


def test_a_desk_takes_back_only_what_it_has_just_checked_in_itself(desk, store):
    camera_sees(store, "Ada", 2)
    corrected, others, own = desk.correct_visit(1, who="Bob"), store.gallery.check_in("Bob"), desk.check_in("Ada")
    assert list(map(desk.may_remove_visit, (corrected, others, own))) == [False, False, True]
    for visit in (corrected, others):
        with pytest.raises(ForbiddenError):
            desk.remove_visit(visit.visit_id)
    desk.remove_visit(own.visit_id)
    assert (desk.visits(), desk.history()[-1].what) == ([corrected, others], "took back a check-in")


def test_a_reason_that_is_replaced_is_erased(recognizer, folder):
    desk = members(recognizer)
    desk.correct_visit(desk.check_in("Ada", reason="At the oncologist").visit_id, reason="Private")
    assert b"oncologist" not in bytes_in(folder)


def test_who_keeps_being_missed_follows_the_latest_visits(desk, store):
    def listed(only):
        people = desk.people(only=only)
        assert desk.count(only=only) == len(people)
        return [person.name for person in people]

    desk.add("Faceless")
    store.enroll("Gone", portrait(3), expiry=date(2020, 1, 1))
    for who in ("Ada", "Faceless"):
        for days in (20, 19):
            desk.check_in(who, at=f"{TODAY - timedelta(days)}T09:00")
    for days in (3, 4):
        desk.check_in("Bob", at=TODAY - timedelta(days), excused=True)
    assert list(map(listed, ("without_face", "never_recognised", "often_by_hand"))) == [
        ["Faceless"],
        ["Ada", "Bob"],
        ["Ada"],
    ]
    assert "by hand on 2 of their last 2 visits" in desk.advice("Ada")[0]
    assert "One photo works" in desk.advice("Bob")[0]
    for days in (9, 8, 7, 6):
        camera_sees(store, "Ada", days)
    assert (listed("never_recognised"), listed("often_by_hand"), desk.advice("Ada")) == (["Bob"], [], [])
    assert desk.track_record("Ada").last_recognised == max(one.time for one in desk.visits() if one.by == "camera")
    with pytest.raises(InvalidInputError, match="limited to"):
        desk.people(only="tall")


def test_the_command_and_the_api_check_in_and_correct(recognizer, folder):
    members(recognizer)

    def run(*words):
        return facesim(*words, "--gallery", folder)

    made = run(
        "checkin", "7", "--by-external-id", "--at", f"{YESTERDAY} 8:30", "--until", "12:00", "--reason", "Why not"
    )
    assert (made.code, made.out) == (0, f"Visit 1: Ada is checked in on {YESTERDAY} from 08:30 to 12:00\n")
    again = run("checkin", "Ada", "--at", f"{YESTERDAY}T09:00")
    assert (again.code, "already checked in" in again.err) == (2, True)
    assert run("checkin", "Bob", "--correct", "1", "--json").lines[0]["name"] == "Bob"
    assert "By hand (command line or library): Why not" in run("log").out
    assert "Came, by hand" in run("attendance", "--since", YESTERDAY).out
    client = TestClient(api.build(recognizer))
    answers = [client.post("/api/v1/checkin", json={"external_id": "7", "reason": "Hat"}) for _ in range(2)]
    assert [one.status_code for one in answers] == [200, 409]
    assert answers[0].json().items() >= {"name": "Ada", "by": "hand", "key": "(no key)", "score": None}.items()
    assert client.patch("/api/v1/log/2", json={"person": "Bob"}).json()["name"] == "Bob"
    for body in (
        {},
        {"person": "Ada", "person_id": 1},
        {"person": "Ada", "when": "8:00"},
        {"person": "Ada", "at": "soon"},
    ):
        assert client.post("/api/v1/checkin", json=body).status_code == 422
    assert client.post("/api/v1/checkin", data={"person": "Ada"}).status_code == 422
    assert client.get("/api/v1/people?only=never_recognised").json()["total"] == 2

"""The log and attendance say what happened, in any time zone and after any change of the settings."""

import csv
import io
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from facesim import Caller, ForbiddenError, InvalidInputError, NotFoundError, Recognizer
from facesim.frontdesk.log_table import write_visits
from tests.support.past import Past
from tests.support.running import bearing, eventually, facesim, running_app

TOKYO, DENVER = ZoneInfo("Asia/Tokyo"), ZoneInfo("America/Denver")


def day(ago):
    return datetime.now(UTC).date() - timedelta(ago)


def at(ago, hour):
    return datetime.combine(day(ago), time(hour), UTC)


@pytest.fixture
def past(store):
    return Past(store, at(40, 0))


def test_a_shorter_retention_asks_before_it_deletes(recognizer, folder):
    past = Past(recognizer, at(40, 0))
    past.seen(past.joined("Ada"), at(30, 9))
    typo = ("gallery", "settings", "--gallery", folder, "--log-days", 6)
    refused = facesim(*typo, typed="n\n")
    assert (refused.code, "deletes 1 visit" in refused.err, len(recognizer.gallery.visits())) == (2, True, 1)
    assert facesim(*typo[:-1], 60).code == 0
    assert (facesim(*typo, "--yes").code, recognizer.gallery.visits()) == (0, [])


def test_new_opening_hours_leave_past_days_as_they_were(past, store, new_place):
    def statuses(gallery):
        return [(row.day, row.status) for row in gallery.attendance(day(9), day(1), zone=UTC).rows]

    past.joined("Ada")
    past.hours_were_set("08:00-18:00")
    for ago in range(1, 10):
        past.watched(at(ago, 8), at(ago, 18))
    past.gallery.check_in("Ada", at=day(8), until=day(5), excused=True, zone=UTC)
    before = statuses(past.gallery)
    assert {status for _, status in before} == {"absent", "excused"}
    past.gallery.configure(open="Mon 06:00-22:00")
    assert statuses(past.gallery) == before
    past.gallery.export_file(backup := io.BytesIO())
    with Recognizer(new_place()) as restored:
        restored.gallery.import_file(backup)
        assert statuses(restored.gallery) == before
    past.gallery.configure(open=f"Mon 06:00-22:00, closed {day(1)}")
    assert statuses(past.gallery) == before[:-1]


def test_two_spans_by_hand_are_two_stays_where_cameras_have_directions(past, store):
    past.joined("Ada")
    store.cameras.add("Entrance", "browser")
    store.cameras.edit("Entrance", direction="in")
    for start, end in ((8, 10), (16, 18)):
        past.gallery.check_in("Ada", at=at(1, start), until=at(1, end))
    assert past.gallery.attendance(day(1), day(1), zone=UTC).rows[0].hours == 4


def test_a_mistyped_date_is_refused(past):
    past.joined("Ada")
    visit = past.gallery.check_in("Ada", at=at(2, 8), until=at(1, 9))
    for start, words in ((at(31, 8), "hours"), ("1926-12-01T08:00", "year 1926")):
        with pytest.raises(InvalidInputError, match=words):
            past.gallery.check_in("Ada", at=start, until=at(1, 17))
        with pytest.raises(InvalidInputError, match=words):
            past.gallery.correct_visit(visit.visit_id, at=start)
    assert past.gallery.visits() == [visit]


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Europe/Paris", "America/Asuncion", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_a_time_is_stored_in_the_machines_real_zone(recognizer, folder, zone):
    Past(recognizer, datetime(2024, 1, 1, tzinfo=UTC)).joined("Ada")
    times = ["2024-07-15T08:30", "2025-01-15T08:30"]
    for typed in times:
        assert facesim("checkin", "Ada", "--at", typed, "--gallery", folder, TZ=zone).code == 0
    real = ZoneInfo("Europe/Paris" if zone.startswith("CET") else zone)
    assert [visit.time for visit in recognizer.gallery.visits()] == [
        datetime.fromisoformat(typed).replace(tzinfo=real) for typed in times
    ]


def test_an_excuse_has_the_same_days_in_every_time_zone(past):
    past.joined("Ada")
    gallery = past.gallery
    excuse = gallery.check_in("Ada", at=day(9), until=day(7), excused=True, zone=TOKYO)
    assert excuse.when(DENVER) == f"from {day(9)} to {day(7)}"
    found = [ago for ago in range(12) if gallery.visits(day(ago), day(ago), zone=DENVER)]
    assert found == [7, 8, 9]
    write_visits(file := io.BytesIO(), "log.csv", [excuse], DENVER)
    [row] = csv.DictReader(file.getvalue().decode("utf-8-sig").splitlines())
    assert (row["excused"], row["time"][:10], row["last_seen"][:10]) == ("true", str(day(9)), str(day(7)))
    longer = gallery.correct_visit(excuse.visit_id, until=day(6), zone=DENVER)
    assert (longer.excused_from, longer.excused_to) == (day(9), day(6))


def test_a_tied_key_sees_only_its_camera(past, store):
    ada = past.joined("Ada")
    for camera in ("Porch", "Vault"):
        store.cameras.add(camera, "browser")
        past.seen(ada, at(1, 9), camera=camera)
    porch = store.acting_for(Caller("Porch desk", "desk", "Porch")).gallery
    assert [visit.camera for visit in porch.visits() + porch.visits_of(ada, day(1), day(1))] == ["Porch"] * 2
    assert (porch.count_visits(day(1)), porch.track_record(ada).latest_visits) == (1, 1)
    with pytest.raises(NotFoundError):
        porch.correct_visit(past.gallery.visits()[1].visit_id, reason="Mine now")
    with pytest.raises(ForbiddenError):
        porch.attendance()


@pytest.mark.slow
def test_the_keys_of_a_removed_camera_are_revoked(recognizer, folder):
    past = Past(recognizer, at(40, 0))
    for camera in ("Porch", "Vault"):
        recognizer.cameras.add(camera, "browser")
        past.seen(past.joined("Ada"), at(1, 9), camera=camera)
    key = bearing(recognizer.keys.add("Porch desk", "desk", "Porch")[1])
    with running_app(folder, FACESIM_TOKEN="t" * 32) as app:
        assert [visit["camera"] for visit in app.http.get("/api/v1/log", headers=key).json()["visits"]] == ["Porch"]
        assert app.http.get("/api/v1/attendance", headers=key).status_code == 403
        recognizer.cameras.remove("Porch")
        recognizer.cameras.add("Porch", "browser")
        eventually(lambda: app.http.get("/api/v1/people", headers=key).status_code == 401, 10)

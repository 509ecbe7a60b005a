"""What a live session tells its subscribers, and what the log makes of that."""

import time
from datetime import UTC, datetime

import cv2
import pytest

from facesim import InvalidInputError
from tests.support import assets


@pytest.fixture
def show(recognizer, photos):
    """Shows a session the same photo at each of several times. Ada is enrolled."""
    recognizer.enroll("Ada", photos.ada, external_id="7")

    def show(session, name, times):
        frame = cv2.imread(str(getattr(photos, name)))
        return [session.process(frame, moment) for moment in times][-1]

    return show


def told(events):
    return [(event.type, event.outcome, event.name, event.time) for event in events]


def test_a_person_arrives_once_and_departs_at_their_last_frame(recognizer, show):
    session, events = recognizer.live(), []
    session.subscribe(events.append)
    show(session, "ada2", [10, 10.5, 11, 11.5, 12])
    assert told(events) == [("arrival", "named", "Ada", 11)]
    show(session, "blank", [13])
    assert len(events) == 1
    show(session, "blank", [14])
    assert told(events[1:]) == [("departure", "named", "Ada", 12)]
    assert {event.external_id for event in events} == {"7"}


def test_a_stranger_gives_events_without_a_name_and_a_passing_face_gives_none(recognizer, show):
    events = []
    with recognizer.live() as session:
        session.subscribe(events.append)
        show(session, "bob", [0, 0.1])
        show(session, "cyd", [5, 5.1, 5.2, 5.3])
    assert told(events) == [("arrival", "unknown", None, 5.2), ("departure", "unknown", None, 5.3)]


def test_a_late_subscriber_is_told_who_is_in_view_and_closing_twice_adds_nothing(recognizer, show):
    session, events = recognizer.live(), []
    show(session, "ada2", [0, 0.1, 0.2, 0.3])
    session.subscribe(events.append)
    session.close()
    session.close()
    assert [event.type for event in events] == ["arrival", "departure"]


def test_the_frames_times_decide_and_not_the_clock(recognizer, show):
    session = recognizer.live()
    first = show(session, "ada2", [0, 0.1, 0.2])[0]
    after_a_gap = show(session, "ada2", [60])[0]
    assert (first.name, after_a_gap.name, after_a_gap.track) == ("Ada", None, first.track + 1)
    with pytest.raises(InvalidInputError, match="number of seconds"):
        show(session, "ada2", [float("nan")])


def test_a_visit_has_the_time_of_its_frame_and_a_session_can_leave_the_log_out(recognizer, show):
    recognizer.gallery.configure(log=True, liveness=False)
    start = round(time.time()) - 3600
    show(recognizer.live(log=False), "ada2", [start, start + 1, start + 2])
    assert recognizer.gallery.visits() == []
    show(recognizer.live(), "ada2", [start, start + 1, start + 2])
    assert [visit.time for visit in recognizer.gallery.visits()] == [datetime.fromtimestamp(start + 2, UTC)]


def test_somebody_in_view_is_logged_when_the_log_is_turned_on(recognizer, show):
    session = recognizer.live()
    show(session, "ada2", [None] * 4)
    recognizer.gallery.configure(log=True, liveness=False)
    show(session, "ada2", [None])
    assert [visit.name for visit in recognizer.gallery.visits()] == ["Ada"]


def test_stepping_out_during_a_long_visit_adds_no_row_but_a_return_does(recognizer, show):
    recognizer.gallery.configure(log=True, liveness=False)
    session, start = recognizer.live(), round(time.time()) - 3600
    show(session, "ada2", [*range(start, start + 90), *range(start + 100, start + 104)])
    assert len(recognizer.gallery.visits()) == 1
    show(session, "ada2", range(start + 200, start + 204))
    assert len(recognizer.gallery.visits()) == 2


def test_a_session_that_is_less_strict_than_the_gallery_logs_no_stranger(recognizer, show):
    recognizer.gallery.configure(log=True, liveness=False)
    session = recognizer.live(threshold=-1)
    assert show(session, "bob", [None] * 6)[0].name == "Ada"
    assert recognizer.gallery.visits() == []
    show(session, "ada2", [None] * 4)
    assert [visit.score > 0.6 for visit in recognizer.gallery.visits()] == [True]


def test_a_session_that_is_stricter_than_the_gallery_logs_only_whom_it_names(recognizer, show):
    recognizer.gallery.configure(log=True, liveness=False)
    show(recognizer.live(threshold=1), "ada2", [None] * 6)
    assert recognizer.gallery.visits() == []


@pytest.mark.shared
def test_a_session_without_the_gallerys_liveness_check_logs_no_printed_photo(recognizer):
    printed = cv2.imread(str(assets.DATA / "liveness" / "image_F1.jpg"))
    recognizer.enroll("Printed", printed, force=True)
    recognizer.gallery.configure(log=True, liveness=True)
    session = recognizer.live(liveness=False)
    assert [session.process(printed) for _ in range(5)][-1][0].name == "Printed"
    assert recognizer.gallery.visits() == []

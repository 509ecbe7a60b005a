"""Identifying first and deciding then, and the visits that come of it."""

import time
from datetime import date

import cv2
import pytest

from facesim import InvalidInputError, NotFoundError
from tests.support.inside import pipeline_of
from tests.support.made_up import at_cosine, fill, portrait
from tests.support.running import eventually


@pytest.fixture
def door(store, photos):
    store.enroll("Ada", photos.ada, external_id="7", groups=["Staff"])
    store.cameras.add("Lab", "browser", ["staff"])
    store.gallery.configure(log=True, liveness=False)
    return store


def show(session, photo, times):
    frame = cv2.imread(str(photo))
    return [session.process(frame, moment) for moment in times][-1]


def test_a_door_tells_the_allowed_the_expired_and_the_others_apart_at_once(door, photos):
    session, events = door.live(camera="lab"), []
    session.subscribe(events.append)
    changes = [{}, {"groups": ["Visitors"]}, {"expiry": date(2020, 1, 1)}, {"expiry": None, "groups": ["Staff"]}]
    answers = []
    for change in changes:
        door.gallery.edit("Ada", **change)
        answers.append(show(session, photos.ada2, [None] * 3)[0].as_json())
    ada = {"name": "Ada", "id": 1, "external_id": "7"}
    assert [(one["outcome"], one["name"], one["id"], one["external_id"], one["person"]) for one in answers] == [
        ("named", "Ada", 1, "7", None),
        ("not_allowed", None, None, None, ada),
        ("expired", None, None, None, ada),
        ("named", "Ada", 1, "7", None),
    ]
    assert answers[2]["candidates"] == []
    arrived = [(event.outcome, event.camera) for event in events if event.type == "arrival"]
    assert arrived[:3] == [("named", "Lab"), ("not_allowed", "Lab"), ("expired", "Lab")]
    assert show(session, photos.cyd, [None] * 3)[0].outcome == "unknown"


def test_whoever_may_not_pass_is_not_checked_in_and_an_unknown_camera_is_refused(door, photos):
    door.cameras.allow("Lab", ["Night"])
    show(door.live(camera="Lab"), photos.ada2, [None] * 4)
    assert door.gallery.visits() == []
    with pytest.raises(NotFoundError, match="no camera named 'Labb'"):
        show(door.live(camera="Labb"), photos.ada2, [None])


def test_an_expired_person_is_not_taken_for_a_current_look_alike_in_a_photo(store, photos):
    vector = store.embed(photos.ada2)
    store.enroll("Ada", photos.ada, expiry=date(2020, 1, 1))
    store.enroll("Sister", portrait(1, at_cosine(vector, 0.55)), force=True)
    [face] = store.identify(photos.ada2)
    assert (face.outcome, face.person.name, [one.name for one in face.candidates]) == ("expired", "Ada", ["Sister"])
    assert store.identify(photos.bob)[0].outcome == "unknown"


def test_a_face_that_is_closer_to_somebody_expired_is_never_named_as_the_runner_up(store, photos):
    vector = store.embed(photos.ada2)
    fill(store, 500)
    store.gallery.edit_many(range(1, 500), lambda person: {"expiry": date(2020, 1, 1)})
    for enough in (step / 100 for step in range(30, 60)):
        store.enroll("Sister", portrait(1, at_cosine(vector, enough)), force=True)
        if store.identify(photos.ada2)[0].name == "Sister":
            break
        store.gallery.remove("Sister")
    store.enroll("Ada", portrait(2, at_cosine(vector, enough + 0.01)), force=True, expiry=date(2020, 1, 1))
    assert store.identify(photos.ada2)[0].outcome == "unknown"


def test_an_empty_group_does_not_open_a_door_to_everybody(door):
    with pytest.raises(InvalidInputError, match="group is empty"):
        door.cameras.allow("Lab", [""])


def test_the_expired_are_found_in_a_gallery_that_has_a_compact_index(store, photos, monkeypatch):
    monkeypatch.setattr("facesim.gallery.search.memory_index.COMPACT_FROM", 50)
    fill(store, 200)
    store.enroll("Ada", photos.ada)
    store.gallery.edit_many(range(150, 202), lambda person: {"expiry": date(2020, 1, 1)})
    assert store.identify(photos.ada2)[0].person.name == "Ada"
    store.gallery.remove("Ada")
    assert store.identify(photos.ada2)[0].outcome == "unknown"


def test_frames_that_are_far_apart_earn_a_name(door, photos):
    events, session = [], door.live(log=False)
    session.subscribe(events.append)
    assert show(session, photos.ada2, range(0, 40, 5))[0].name == "Ada"
    assert [(event.type, event.time) for event in events] == [("arrival", 10)]


def test_a_visit_has_its_camera_and_its_end_and_outlasts_a_reopened_page(door, photos):
    start = round(time.time()) - 3600
    show(door.live(camera="Lab"), photos.ada2, range(start, start + 200, 4))
    with door.live(camera="Lab") as reopened:
        show(reopened, photos.ada2, range(start + 205, start + 215))
    show(door.live(), photos.ada2, range(start + 220, start + 223))
    eventually(lambda: door.gallery.count_visits() == 2)
    logged = [
        (one.camera, one.time.timestamp() - start, one.last_seen.timestamp() - start) for one in door.gallery.visits()
    ]
    assert logged == [("Lab", 8, 214), (None, 222, 222)]


def test_a_removed_visit_does_not_come_back_and_its_number_is_not_used_again(door, photos):
    session, start = door.live(), round(time.time()) - 3600
    show(session, photos.ada2, range(start, start + 4))
    [visit] = eventually(door.gallery.visits)
    door.gallery.remove_visit(visit.visit_id)
    show(session, photos.ada2, range(start + 4, start + 60, 4))
    assert door.gallery.visits() == []
    show(door.live(), photos.ada2, range(start + 900, start + 904))
    with pytest.raises(NotFoundError):
        door.gallery.remove_visit(visit.visit_id)
    assert len(eventually(door.gallery.visits)) == 1


def test_a_match_that_one_photo_barely_earns_is_not_enough_on_video(store, photos):
    frame = cv2.imread(str(photos.ada2))
    [face] = store.live().process(frame)
    vector = pipeline_of(store).embed_crops([face.crop])[0][0]
    store.enroll("Near", portrait(1, at_cosine(vector, 0.2)))
    for_a_photo, for_a_visit = store.identify(frame)[0].threshold, store.live().process(frame)[0].threshold
    store.gallery.remove("Near")
    store.enroll("Near", portrait(1, at_cosine(vector, (for_a_photo + for_a_visit) / 2)))
    assert for_a_visit > for_a_photo + 0.02
    assert show(store.live(), photos.ada2, range(9))[0].name is None
    assert show(store.live(threshold=for_a_photo), photos.ada2, range(3))[0].name == "Near"

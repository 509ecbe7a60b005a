"""From a camera's miss to the desk, and from a good visit to a learned photo, with real faces."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import cv2
import numpy as np
import pytest

from facesim import Caller, ConflictError, FacesimError, ForbiddenError, NotFoundError, Recognizer, WrongPersonError
from facesim.frontdesk import review_queue
from facesim.images.photos import encode
from tests.support import assets
from tests.support.door import enroll_unlike, origins, walk_up
from tests.support.inside import wider_picture_of
from tests.support.made_up import at_cosine, bytes_in, fill, portrait
from tests.support.running import eventually

RECEPTION = Caller("Reception", "desk")


def gym(recognizer, photos):
    """Among so many people, Ada's old photo is not enough for a name."""
    fill(recognizer, 1000)
    enroll_unlike(recognizer, "Ada", photos.ada2, 0.47, groups=["Staff"])
    recognizer.enroll("Bob", photos.bob)
    recognizer.gallery.configure(log=True, liveness=False)
    recognizer.cameras.add("Door", "browser")
    return recognizer.acting_for(RECEPTION).desk


@pytest.fixture
def recognizer(folder):
    with Recognizer(folder, pack="sface") as recognizer:
        yield recognizer


@pytest.fixture
def desk(recognizer, photos):
    return gym(recognizer, photos)


def missed(recognizer, desk, photo):
    assert walk_up(recognizer, photo, camera="Door").name is None
    [sighting] = desk.sightings()
    return sighting


def test_a_missed_member_is_confirmed_without_an_event_and_named_the_next_time(place, photos):
    with Recognizer(place, pack="sface") as recognizer:
        desk = gym(recognizer, photos)
        sighting = missed(recognizer, desk, photos.ada2)
        assert ([one.name for one in sighting.candidates], sighting.camera, desk.arrivals()) == (["Ada"], "Door", [])
        with pytest.raises(ConflictError, match="Confirm"):
            desk.keep_photo(sighting.id)
        visit = desk.confirm(sighting.id, "Ada")
        assert (visit.by, visit.key, visit.camera, visit.time) == ("hand", "Reception", "Door", sighting.time)
        assert ([one.visit for one in desk.arrivals()], origins(recognizer, "Ada")) == ([visit], ["enrolled"])
        assert desk.keep_photo(sighting.id, preview=True).warnings == []
        desk.keep_photo(sighting.id)
        with pytest.raises(ConflictError, match="dealt with"):
            desk.keep_photo(sighting.id)
        assert (origins(recognizer, "Ada"), desk.sightings()) == (["enrolled", "confirmed"], [])
        assert walk_up(recognizer, photos.ada2, camera="Door").name == "Ada"
        recognizer.gallery.remove_visit(visit.visit_id)
        assert origins(recognizer, "Ada") == ["enrolled"]


def test_a_confirmation_queues_nothing_for_a_receiver(folder, photos, monkeypatch):
    monkeypatch.setenv("FACESIM_MQTT_URL", "mqtt://127.0.0.1:9")
    with Recognizer(folder, pack="sface") as recognizer:
        desk = gym(recognizer, photos)
        walk_up(recognizer, photos.ada2, camera="Door", send=True)
        desk.confirm(desk.sightings()[0].id, "Ada")
        recognizer.gallery.check_in("person 0000001")
        assert recognizer.receivers.status("mqtt").waiting == 0
        walk_up(recognizer, photos.bob2, camera="Door", send=True)
        assert recognizer.receivers.status("mqtt").waiting == 2


def test_a_sighting_is_in_no_file_and_leaves_the_memory_on_time(recognizer, desk, photos, folder, monkeypatch):
    monkeypatch.setattr(review_queue, "LIFE_SECONDS", 4)
    sighting = missed(recognizer, desk, photos.ada2)
    id, face = sighting.id, recognizer._context.gallery.shared(review_queue.ReviewQueue).held()[0].likeness.portrait
    desk.confirm(id, "Ada")
    secrets = [face.vector.tobytes()[:32], encode(face.crop, ".png")[2000:2048]]
    assert [secret for secret in secrets if secret in bytes_in(folder)] == []
    face = weakref.ref(face)
    eventually(lambda: gc.collect() is None or face() is None)
    for late in (lambda: desk.confirm(id, "Ada"), lambda: desk.keep_photo(id)):
        with pytest.raises(NotFoundError, match="five minutes"):
            late()
    # The same search does find a photo that was kept.
    desk.confirm((sighting := missed(recognizer, desk, photos.ada2)).id, "Ada")
    desk.keep_photo(sighting.id)
    assert (secrets[0] in bytes_in(folder), recognizer.gallery.count_visits()) == (True, 1)


def test_a_face_that_resembles_nobody_is_not_held_and_neither_is_a_recording(recognizer, desk, photos):
    walk_up(recognizer, photos.cyd, camera="Door")
    walk_up(recognizer, photos.ada2, log=False)
    assert recognizer._context.gallery.shared(review_queue.ReviewQueue).held() == []
    assert [(one.outcome, one.person, one.camera) for one in desk.arrivals()] == [("unknown", None, "Door")]


def test_two_desks_that_confirm_at_once_make_one_visit(recognizer, desk, photos):
    sighting = missed(recognizer, desk, photos.ada2)

    def confirm(who):
        try:
            return recognizer.desk.confirm(sighting.id, who).by
        except FacesimError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(confirm, ["Ada", "Bob", "Ada", "Bob"]))
    assert (answers.count("hand"), sum("already confirmed" in one for one in answers)) == (1, 3)
    assert recognizer.gallery.count_visits() == 1


def test_the_cameras_rules_the_keys_and_the_enrollment_check_hold(recognizer, desk, photos):
    sighting = missed(recognizer, desk, photos.ada2)
    recognizer.cameras.add("Lab", "browser")
    elsewhere = recognizer.acting_for(Caller("Lab desk", "desk", "Lab")).desk
    assert elsewhere.sightings() == []
    with pytest.raises(NotFoundError):
        elsewhere.confirm(sighting.id, "Ada")
    with pytest.raises(ForbiddenError):
        recognizer.acting_for(Caller("Tablet", "kiosk")).desk.sightings()
    recognizer.cameras.allow("Door", ["Night"])
    with pytest.raises(ConflictError, match="may not pass at the camera 'Door'"):
        desk.confirm(sighting.id, "Ada")
    recognizer.cameras.allow("Door", [])
    recognizer.gallery.edit("Ada", expiry=date(2020, 1, 1))
    with pytest.raises(ConflictError, match="expired"):
        desk.confirm(sighting.id, "Ada")
    desk.confirm(sighting.id, "Bob")
    with pytest.raises(WrongPersonError):
        desk.keep_photo(sighting.id)
    assert origins(recognizer, "Bob") == ["enrolled"]


def test_a_photo_is_not_kept_for_a_visit_that_was_given_away(recognizer, desk, photos):
    visit = desk.confirm((sighting := missed(recognizer, desk, photos.ada2)).id, "Ada")
    recognizer.gallery.correct_visit(visit.visit_id, who="Bob")
    with pytest.raises(ConflictError, match="Confirm who"):
        desk.keep_photo(sighting.id)
    assert desk.sightings()[0].visit is None
    recognizer.cameras.allow("Door", ["Staff"])
    with pytest.raises(ConflictError, match="may not pass"):
        recognizer.gallery.correct_visit(visit.visit_id, who="person 0000001")


def test_a_member_who_was_checked_in_by_name_meanwhile_gets_no_second_visit(recognizer, desk, photos):
    walk_up(recognizer, photos.ada2, camera="Door", days_ago=1 / 720)
    by_name = recognizer.gallery.check_in("Ada")
    assert (desk.confirm(desk.sightings()[0].id, "Ada"), recognizer.gallery.count_visits()) == (by_name, 1)


@pytest.mark.parametrize("erase", ["remove", "withdraw"])
def test_the_sighting_goes_with_the_face_that_it_resembles(recognizer, desk, photos, erase):
    sighting = missed(recognizer, desk, photos.ada2)
    getattr(recognizer.gallery, erase)("Ada")
    assert [held.likeness for held in recognizer._context.gallery.shared(review_queue.ReviewQueue).held()] in (
        [None],
        [],
    )
    assert desk.sightings() == []
    with pytest.raises(FacesimError):
        desk.confirm(sighting.id, "Ada")


def test_one_visitor_is_asked_about_once_and_not_after_they_got_their_name(recognizer, desk, photos):
    first = missed(recognizer, desk, photos.ada2)
    assert missed(recognizer, desk, photos.ada2).id == first.id
    recognizer.enroll("Ada", photos.ada)
    assert walk_up(recognizer, photos.ada2, camera="Door").name == "Ada"
    assert (desk.sightings(), [one.outcome for one in desk.arrivals()]) == ([], ["named"])


def test_a_dismissed_face_that_stays_in_view_is_not_asked_about_again(recognizer, desk, photos):
    with recognizer.live(camera="Door") as session:
        for _ in range(2):
            for _ in range(4):
                session.process(photos.ada2)
            asked = desk.sightings()
            for sighting in asked:
                desk.dismiss(sighting.id)
    assert (asked, len(recognizer._context.gallery.shared(review_queue.ReviewQueue).held())) == ([], 1)


def test_twins_are_both_offered(recognizer, desk, photos):
    face = recognizer.embed(photos.cyd)
    for seed, name in enumerate(("Cyd", "Cyd's twin")):
        recognizer.enroll(name, portrait(seed, at_cosine(face, 0.75 - seed / 50, seed)))
    assert [one.name for one in missed(recognizer, desk, photos.cyd).candidates] == ["Cyd", "Cyd's twin"]


@pytest.mark.parametrize("log", [True, False])
def test_the_desk_sees_who_was_turned_away_until_they_have_come(recognizer, desk, photos, log):
    def seen():
        walk_up(recognizer, photos.bob2, camera="Door")
        return [(one.outcome, one.person.name) for one in desk.arrivals()]

    recognizer.gallery.configure(log=log)
    recognizer.gallery.edit("Bob", expiry=date(2020, 1, 1))
    assert seen() == [("expired", "Bob")]
    recognizer.gallery.edit("Bob", expiry=None)
    assert seen() == [("named", "Bob")]
    recognizer.gallery.remove("Bob")
    assert desk.arrivals() == []


def test_learning_is_off_at_first_and_then_takes_one_photo_a_day_by_the_frames_time(recognizer, desk, photos):
    walk_up(recognizer, photos.bob2, days_ago=20)
    assert origins(recognizer, "Bob") == ["enrolled"]
    recognizer.gallery.configure(learn=True)
    for days_ago in (9, 9, 8):
        walk_up(recognizer.acting_for(Caller("Tablet", "kiosk", "Door")), photos.bob2, days_ago=days_ago)
    walk_up(recognizer, photos.bob2, days_ago=7, log=False)
    learned = recognizer.gallery.photos("Bob")[1:]
    assert [(date.today() - photo.added.astimezone().date()).days for photo in learned] in ([9, 8], [10, 9])
    assert {(photo.origin, photo.recipe) for photo in learned} == {("learned", "yunet+mesh")}
    recognizer.gallery.remove(*(person.id for person in recognizer.gallery.people("person")))
    recognizer.gallery.use_pack(assets.SECOND_PACK)
    assert Recognizer(recognizer.gallery.place).gallery.check() == []


def test_a_poor_face_a_refused_one_and_one_that_only_a_loose_rule_names_teach_nothing(recognizer, desk, photos):
    recognizer.gallery.configure(learn=True, threshold=0.3)
    assert walk_up(recognizer, photos.ada2).name == "Ada"
    assert walk_up(recognizer, cv2.GaussianBlur(cv2.imread(photos.bob2), (0, 0), 5)).name == "Bob"
    recognizer.cameras.allow("Door", ["Night"])
    assert walk_up(recognizer, photos.bob2, camera="Door", days_ago=1).outcome == "not_allowed"
    assert (recognizer.gallery.count_visits(), recognizer.gallery.count_learned()) == (2, 0)


@pytest.mark.shared
def test_a_print_is_neither_held_nor_learned_and_a_live_face_is(recognizer):
    recognizer.gallery.configure(log=True, learn=True)
    recognizer.cameras.add("Door", "browser")
    for name, photo, is_live in (("Print", assets.PRINTED_FACE, False), ("Live", assets.LIVE_FACE, True)):
        enroll_unlike(recognizer, name, cv2.imread(photo), 0.39, force=True)
        walk_up(recognizer, photo, camera="Door")
        assert len(recognizer.desk.sightings()) == is_live
        recognizer.gallery.remove(name)
        recognizer.enroll(name, replace(recognizer.portrait(cv2.imread(photo)), problem=None))
        walk_up(recognizer, photo, camera="Door")
        assert recognizer.gallery.count_learned() == is_live


def test_a_face_that_fades_into_another_over_a_hundred_visits_does_not_move_the_name(recognizer, vision, photos):
    ada, bob = (cv2.imdecode(np.frombuffer(wider_picture_of(vision, one), "u1"), 1) for one in (photos.ada, photos.bob))
    recognizer.gallery.configure(log=True, log_days=365, learn=True, liveness=False)
    recognizer.enroll("Ada", photos.ada)
    for day, share in enumerate(np.linspace(0, 1, 100)):
        last = walk_up(recognizer, cv2.addWeighted(ada, 1 - share, bob, share, 0), days_ago=100 - day, frames=3)
    assert origins(recognizer, "Ada") == ["enrolled"] + ["learned"] * 5
    assert [last.name, *(recognizer.identify(one)[0].name for one in (photos.bob, photos.ada2))] == [None, None, "Ada"]

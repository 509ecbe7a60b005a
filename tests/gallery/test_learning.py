"""The limits on learned photos, with made-up vectors."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim import Caller, ForbiddenError, Recognizer, WrongPersonError
from facesim.batch.pairs import Pairs
from facesim.batch.scoring import score_pairs
from facesim.frontdesk.learning import MAX_LEARNED
from facesim.matching.vectors import MAX_LEARNED_GAIN, normalise, template_of
from facesim.tables.locating import PhotosOnDisk
from tests.support.door import offer, origins
from tests.support.made_up import at_cosine, bytes_in, portrait, search, units

ADA = portrait(1).vector
START = datetime.now(UTC) - timedelta(days=200)


def with_ada(recognizer):
    recognizer.gallery.configure(log=True, log_days=365, learn=True)
    return recognizer.enroll("Ada", portrait(1)).id


def learn_some(recognizer, id, days, cosine=0.7, like=ADA):
    for day in days:
        offer(recognizer, id, at_cosine(like, cosine, day), START + timedelta(day))


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 240), st.floats(0.2, 0.99), st.floats(0.3, 1)), max_size=25))
def test_whatever_is_offered_and_in_whatever_order_the_limits_hold(offers):
    with Recognizer() as recognizer:
        id, gallery, stored_on = with_ada(recognizer), recognizer.gallery, []
        recognizer.enroll("Ada", portrait(2, at_cosine(ADA, 0.8, 999)))
        chosen = [(photo.id, photo.vector.tobytes()) for photo in gallery.photos(id)]
        anchor, revision = gallery.template(id), gallery.people_revision
        for seed, (hours, cosine, quality) in enumerate(offers):
            offer(recognizer, id, at_cosine(anchor, cosine, seed), START + timedelta(hours=hours), 0.5, quality)
            photos = gallery.photos(id)
            learned, stored_on = photos[2:], [photo.added.astimezone().date() for photo in photos[2:]]
            assert [(photo.id, photo.vector.tobytes()) for photo in photos[:2]] == chosen
            assert len(set(stored_on)) == len(learned) <= MAX_LEARNED
            assert all(photo.origin == "learned" and photo.vector @ anchor > 0.4999 for photo in learned)
            assert gallery.template(id) == pytest.approx(template_of(np.array([photo.vector for photo in photos])))
        good_days = {
            (START + timedelta(hours=hours)).astimezone().date() for hours, cosine, _ in offers if cosine > 0.501
        }
        assert len(stored_on) >= min(len(good_days), MAX_LEARNED)
        for probe in units(3):
            assert -1e-5 <= search(recognizer, probe)[0].score - probe @ anchor <= MAX_LEARNED_GAIN + 1e-5
        assert (gallery.check(), gallery.erasure_pending, gallery.people_revision) == ([], False, revision)


def test_a_near_copy_gives_way_to_a_new_look_and_not_the_other_way_round(store):
    id, usual = with_ada(store), at_cosine(ADA, 0.8, 99)
    learn_some(store, id, range(5), 0.99, usual)
    learn_some(store, id, [10])
    with_the_new_look = [photo.id for photo in store.gallery.photos(id)]
    assert store.gallery.photos(id)[-1].added == START + timedelta(10)
    offer(store, id, usual, START + timedelta(11))
    assert [photo.id for photo in store.gallery.photos(id)] == with_the_new_look


@pytest.mark.parametrize("is_enrolled_too", [False, True])
def test_a_slow_drift_to_somebody_else_does_not_move_the_name(store, photos, is_enrolled_too):
    eve = store.portrait(photos.cyd)
    ada = at_cosine(eve.vector, 0.15).astype("f4")
    store.gallery.configure(log=True, log_days=365, learn=True)
    id = store.enroll("Ada", portrait(1, ada)).id
    if is_enrolled_too:
        store.enroll("Eve", portrait(2, at_cosine(eve.vector, 0.6, 5)))
    for day, share in enumerate(np.linspace(0.4, 1, 100)):
        offer(store, id, normalise((1 - share) * ada + share * eve.vector), START + timedelta(day), 0.45)
    # The template alone has gone over to her.
    assert store.gallery.template(id) @ eve.vector > store.identify(eve)[0].threshold + 0.05
    for top in (1, 3):
        assert store.identify(eve, top=top)[0].name == ("Eve" if is_enrolled_too else None)
    assert not store.verify_person("Ada", eve).match
    pairs = Pairs(["Ada"], ["cyd.jpg"], np.array([0], np.int8), a_holds="name")
    assert not score_pairs(store, pairs, PhotosOnDisk(photos.folder), lambda *_: None).matches.any()
    assert store.identify(at_cosine(ada, 0.65, 7))[0].name == "Ada"
    with pytest.raises(WrongPersonError):
        store.enroll("Ada", eve)


@pytest.mark.parametrize("setting", ["learn", "log"])
def test_nothing_is_learned_once_a_switch_is_off(store, setting):
    id = with_ada(store)
    store.gallery.configure(**{setting: False})
    learn_some(store, id, [1])
    assert origins(store, id) == ["enrolled"]


def test_a_wrong_visit_takes_its_photo_along_also_after_a_backup(store, new_place):
    id = with_ada(store)
    store.enroll("Bob", portrait(2))
    learn_some(store, id, range(4))
    store.gallery.remove_visit(store.gallery.visits()[0].visit_id)
    store.gallery.export_file(archive := io.BytesIO())
    with Recognizer(new_place()) as restored:
        restored.gallery.import_file(archive)
        for own in (store, restored):
            second, third, fourth = own.gallery.visits()
            own.gallery.remove_visit(second.visit_id)
            own.acting_for(Caller("Reception", "desk")).gallery.correct_visit(fourth.visit_id, who="Bob")
            assert [photo.added for photo in own.gallery.photos(id)[1:]] == [third.time]
            assert (origins(own, "Bob"), own.gallery.check()) == (["enrolled"], [])


def test_learned_photos_are_removed_singly_at_once_or_with_the_photo_that_vouched_for_them(recognizer, folder):
    id, gallery = with_ada(recognizer), recognizer.gallery
    bob = recognizer.enroll("Bob", portrait(2)).id
    learn_some(recognizer, id, range(3))
    learn_some(recognizer, bob, range(2), like=portrait(2).vector)
    gone = [photo.vector.tobytes()[:32] for who in (id, bob) for photo in gallery.photos(who)[1:]]
    gallery.remove_photos(id, gallery.photos(id)[1].id)
    with pytest.raises(ForbiddenError):
        recognizer.acting_for(Caller("Reception", "desk")).gallery.remove_learned()
    assert (gallery.count_learned(), gallery.remove_learned("Bob"), gallery.remove_learned()) == (4, 2, 2)
    assert [trace for trace in gone if trace in bytes_in(folder)] == []
    learn_some(recognizer, id, [20])
    recognizer.enroll("Ada", portrait(3, at_cosine(ADA, 0.8, 77)))
    learn_some(recognizer, id, [21])
    gallery.remove_photos(id, gallery.photos(id)[2].id)
    assert origins(recognizer, id) == ["enrolled", "learned"]
    gallery.remove_photos(id, *(photo.id for photo in gallery.photos(id)))
    assert (gallery.person(id).photos, gallery.check()) == (0, [])


def test_a_merge_and_an_import_do_not_add_up_learned_photos(store):
    id, twice = with_ada(store), store.enroll("Ada L.", portrait(2, at_cosine(ADA, 0.95, 50))).id
    learn_some(store, twice, range(10, 15))
    learn_some(store, id, range(5))
    store.gallery.export_file(archive := io.BytesIO(), id)
    store.gallery.remove_learned(id)
    learn_some(store, id, range(20, 25))
    store.gallery.import_file(archive, on_conflict="merge")
    store.gallery.merge(twice, id)
    assert (sorted(origins(store, id)), store.gallery.check()) == (["enrolled"] * 2 + ["learned"] * 5, [])

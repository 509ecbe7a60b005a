"""Recipes, and bringing the photos of an earlier facesim up to today's."""

import io
import json

import numpy as np
import pytest

from facesim import AlignedCrop, ForbiddenError, GalleryError, Recognizer
from facesim.database import schema
from facesim.gallery.maintenance import improving
from facesim.roles import Caller
from tests.gallery.test_bystanders import enroll_as_earlier
from tests.support import assets
from tests.support.assets import SECOND_PACK
from tests.support.inside import as_stored_earlier, database_of, pipeline_of
from tests.support.made_up import bytes_in, contents, npz, traces, units
from tests.support.running import facesim

NAMES = ("Ada", "Bob", "Cyd")


@pytest.fixture
def earlier(store, photos):
    for name in NAMES:
        store.enroll(name, as_stored_earlier(store, getattr(photos, name.lower())))
    return store


def recipes(gallery):
    return [photo.recipe for person in gallery.people() for photo in gallery.photos(person.id)]


def follows_from_its_crop(recognizer, name):
    [photo] = recognizer.gallery.photos(name)
    return pipeline_of(recognizer).embed_stored(photo.crop)[0] @ photo.vector > 0.9999


def test_a_photo_keeps_its_recipe_also_in_an_archive(store, new_place, photos):
    store.enroll("Ada", photos.ada)
    store.enroll("Bob", AlignedCrop(store.portrait(photos.bob).crop))
    store.gallery.import_file(npz(["Bare"], units(1)))
    assert (recipes(store.gallery), store.gallery.improvable()) == (["yunet+mesh", None, "given"], 0)
    store.gallery.export_file(archive := io.BytesIO())
    with Recognizer(new_place()) as restored:
        restored.gallery.import_file(archive)
        assert contents(restored.gallery) == contents(store.gallery)


def test_the_surroundings_are_erased_with_their_person(recognizer, folder, photos):
    enroll_as_earlier(recognizer, "Ada", photos.ada)
    piece = recognizer.gallery.photos("Ada")[0].surroundings[1000:1048]
    assert piece in bytes_in(folder)
    recognizer.gallery.remove("Ada")
    assert piece not in bytes_in(folder)


def test_the_crop_that_was_replaced_is_erased_with_its_person_too(recognizer, folder, photos):
    recognizer.enroll("Ada Lovelace", as_stored_earlier(recognizer, photos.ada))
    before = traces(recognizer.gallery, "Ada Lovelace")
    recognizer.gallery.improve()
    recognizer.gallery.remove("Ada Lovelace")
    assert not any(trace in bytes_in(folder) for trace in before)


def test_improving_reaches_a_running_recognizer_and_is_done_once(earlier, place, photos):
    before, ids = earlier.identify(photos.ada)[0].score, [one.id for one in earlier.gallery.photos("Ada")]
    with Recognizer(place) as other:
        assert (other.gallery.improvable(), other.gallery.improve()) == (3, 3)
    assert earlier.identify(photos.ada)[0].score > before
    assert (recipes(earlier.gallery), earlier.gallery.check()) == (["yunet+mesh, from a crop"] * 3, [])
    assert follows_from_its_crop(earlier, "Ada")
    assert [one.id for one in earlier.gallery.photos("Ada")] == ids
    assert earlier.enroll("Ada", photos.ada).status == "already_enrolled"
    improved = contents(earlier.gallery)
    assert (earlier.gallery.improve(), contents(earlier.gallery)) == (0, improved)
    assert [entry.detail for entry in earlier.gallery.history()].count("improved the stored photos") == 1


def test_improving_that_is_cut_off_keeps_what_it_did_and_can_go_on(earlier, photos, monkeypatch):
    def stop_after_the_first(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(improving, "_AT_ONCE", 2)
    with pytest.raises(KeyboardInterrupt):
        earlier.gallery.improve(stop_after_the_first)
    assert (earlier.gallery.improvable(), earlier.gallery.check()) == (1, [])
    assert [earlier.identify(photo)[0].name for photo in (photos.ada2, photos.cyd2)] == ["Ada", "Cyd"]
    assert earlier.gallery.improve() == 1


def test_photos_that_are_erased_or_merged_meanwhile_do_not_come_back(earlier):
    def meanwhile(done, total):
        if not done:
            earlier.gallery.remove("Bob")
            earlier.gallery.merge("Cyd", "Ada")

    assert earlier.gallery.improve(meanwhile) == 2
    assert [(one.name, one.photos) for one in earlier.gallery.people()] == [("Ada", 2)]
    assert earlier.gallery.check() == []


def test_improving_and_a_switch_of_the_pack_can_overtake_each_other(earlier, place, photos):
    with Recognizer(place) as other:
        other.gallery.use_pack(SECOND_PACK, lambda done, total: earlier.gallery.improve())
        assert all(follows_from_its_crop(other, name) for name in NAMES)
        other.enroll("Dan", as_stored_earlier(other, photos.ada2))
        assert other.gallery.improve(lambda done, total: earlier.gallery.use_pack("sface")) == 1
        assert (follows_from_its_crop(other, "Dan"), other.gallery.check()) == (True, [])


def test_a_damaged_crop_is_named_and_does_not_hold_up_the_others(earlier, monkeypatch):
    monkeypatch.setattr(improving, "_AT_ONCE", 2)
    with database_of(earlier).writing() as transaction:
        transaction.execute(schema.samples.update().where(schema.samples.c.id == 1).values(crop=b"half"))
    with pytest.raises(GalleryError, match="photo 1 of 'Ada'"):
        earlier.gallery.improve()
    assert earlier.gallery.improvable() == 1


def test_only_an_owner_improves(earlier):
    with pytest.raises(ForbiddenError):
        earlier.acting_for(Caller("Desk", "desk")).gallery.improve()


def test_the_command_improves_a_gallery(recognizer, folder, photos):
    recognizer.enroll("Ada", as_stored_earlier(recognizer, photos.ada))
    assert facesim("gallery", "improve", "--gallery", folder).out.strip() == "Improved 1 photo."
    assert json.loads(facesim("gallery", "improve", "--gallery", folder, "--json").out) == {"improved": 0}


@pytest.mark.slow
@pytest.mark.shared
def test_earlier_photos_match_todays_as_well_as_they_did_and_better_once_improved(recognizer):
    people = dict(list(assets.lfw_people(2).items())[::16])
    for name, own in people.items():
        recognizer.enroll(name, as_stored_earlier(recognizer, own[0]), force=True)

    def mean_score(probes):
        return np.mean([recognizer.gallery.template(name) @ probe for name, probe in zip(people, probes, strict=True)])

    then = mean_score([as_stored_earlier(recognizer, own[1]).vector for own in people.values()])
    today = list(recognizer.embed_many(own[1] for own in people.values()))
    unimproved = mean_score(today)
    recognizer.gallery.improve()
    assert then <= unimproved < mean_score(today) - 0.003

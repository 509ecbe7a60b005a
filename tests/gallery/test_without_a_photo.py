"""A person may have no photo."""

import io
from datetime import date

import pytest

from facesim import ConflictError, Recognizer
from tests.support.made_up import fill, portrait, search


def test_the_last_photo_goes_and_the_person_stays(store):
    store.enroll("Ada", portrait(1), external_id="7", groups=["Staff"], expiry=date(2099, 1, 1))
    store.enroll("Bob", portrait(2))
    assert search(store, portrait(1).vector)[0].name == "Ada"
    store.gallery.remove_photos("Ada", store.gallery.photos("Ada")[0].id)
    ada = store.gallery.person("Ada")
    assert (ada.photos, ada.groups, ada.expiry) == (0, ("Staff",), date(2099, 1, 1))
    assert ([one.name for one in search(store, portrait(1).vector, 5)], store.threshold().people) == (["Bob"], 1)
    assert (store.gallery.check(repair=True), store.gallery.audit()) == ([], [])
    with pytest.raises(ConflictError, match="no photo"):
        store.verify_person("Ada", portrait(1))
    store.gallery.export_file(archive := io.BytesIO())
    (restored := Recognizer()).gallery.import_file(archive)
    assert restored.gallery.people() == store.gallery.people()
    assert store.enroll("Ada", portrait(1)).id == search(store, portrait(1).vector)[0].id == ada.id


def test_a_large_gallery_searches_past_them(store, monkeypatch):
    monkeypatch.setattr("facesim.gallery.search.memory_index.COMPACT_FROM", 50)
    monkeypatch.setattr("facesim.gallery.search.postgres_index.APPROXIMATE_FROM", 50)
    store.gallery.add("Nobody's face")
    vectors = fill(store, 400)
    person = search(store, vectors[7])[0]
    store.gallery.remove_photos(person.id, store.gallery.photos(person.id)[0].id)
    assert (person.id in [one.id for one in search(store, vectors[7], 5)], store.gallery.check()) == (False, [])
    assert store.threshold().people == 399


def test_a_current_member_who_is_merged_into_their_expired_entry_still_passes(store):
    store.enroll("Ada, old", portrait(1), expiry=date(2020, 1, 1))
    store.enroll("Ada", portrait(1), expiry=date(2099, 1, 1))
    summary = store.gallery.preview_merge("Ada", "Ada, old").summary()
    assert store.gallery.merge("Ada", "Ada, old").expiry == date(2099, 1, 1)
    assert any("becomes valid again until 2099-01-01" in line for line in summary)

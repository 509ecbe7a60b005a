from datetime import date

import numpy as np
import pytest

from facesim.batch.album import Album
from facesim.images.photos import encode, load_photo
from facesim.vision.pipeline import Pipeline


def go_on(done, total):
    pass


def test_a_change_of_the_gallery_needs_no_new_embedding(recognizer, photos, monkeypatch):
    album = Album([("ada.jpg", photos.ada2.read_bytes())])
    album.embed(recognizer, False, go_on)
    recognizer.enroll("Ada", photos.ada)
    monkeypatch.setattr(Pipeline, "detect", lambda *_, **__: pytest.fail("A photo was searched again."))
    result = album.identify(recognizer, album.embed(recognizer, False, go_on), {}, go_on)
    assert [person.name for person in result.by_person.people()] == ["Ada"]


def test_a_person_is_named_once_in_a_photo_and_never_after_expiry(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    twice = encode(np.hstack([load_photo(photo).pixels for photo in (photos.ada, photos.ada2)]), ".jpg")
    album = Album([("twice.jpg", twice)])
    embedded = album.embed(recognizer, False, go_on)
    grouped = album.identify(recognizer, embedded, {}, go_on).by_person
    assert ([len(faces) for faces in grouped.named.values()], len(grouped.uncertain)) == ([1], 1)
    fixed = album.identify(recognizer, embedded, {"threshold": 0.4}, go_on).by_person
    assert [len(faces) for faces in fixed.named.values()] == [1]
    recognizer.gallery.edit("Ada", expiry=date(2020, 1, 1))
    result = album.identify(recognizer, embedded, {}, go_on)
    assert (result.by_person.named, len(result.by_person.refused), result.in_no_photo) == ({}, 1, [])

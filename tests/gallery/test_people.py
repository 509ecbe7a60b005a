import unicodedata
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import ConflictError, InvalidInputError, NotFoundError, Recognizer, WrongEmbedderError
from facesim import person as person_module
from facesim.gallery.search import memory_index, postgres_index
from facesim.person import name_key
from facesim.settings import Binding
from tests.support import made_up
from tests.support.inside import database_of
from tests.support.made_up import fill, portrait


def test_names_that_differ_in_case_spaces_or_unicode_form_are_one_person(store):
    for seed, name in enumerate(["Zoë Straße", "  ZOË STRASSE ", unicodedata.normalize("NFD", "zoë straße")]):
        store.enroll(name, portrait(seed), force=True)
    assert [(person.name, person.photos) for person in store.gallery.people()] == [("Zoë Straße", 3)]


def test_any_text_is_a_name_or_is_refused_and_stores_nothing(store):
    @given(st.text(max_size=12))
    def enroll(name):
        before = store.gallery.count()
        try:
            store.enroll(name, portrait(1))
        except InvalidInputError:
            assert store.gallery.count() == before
        else:
            assert name_key(store.gallery.person(name).name) == name_key(name)

    enroll()


@pytest.mark.parametrize("name", ["", "  ", "\u200b", "a\nb", "x" * 201])
def test_an_unusable_name_is_refused(recognizer, name):
    with pytest.raises(InvalidInputError):
        recognizer.enroll(name, portrait(1))


def test_searching_takes_wildcards_as_text_and_finds_external_ids(store):
    store.enroll("100% Ada", portrait(1))
    store.enroll("Bob", portrait(2), external_id="007")
    found = {text: [person.name for person in store.gallery.people(text)] for text in ("%", "_", "007", "7", "\0")}
    assert found == {"%": ["100% Ada"], "_": [], "007": ["Bob"], "7": ["Bob"], "\0": []}


def test_pages_follow_the_order_of_names(store):
    fill(store, 30)
    assert [person.name[-2:] for person in store.gallery.people(offset=27, limit=5)] == ["27", "28", "29"]


def test_an_external_id_belongs_to_one_person(store):
    store.enroll("Ada", portrait(1), external_id="007")
    for name, badge in (("Bob", "007"), ("Ada", "008")):
        with pytest.raises(ConflictError):
            store.enroll(name, portrait(2), external_id=badge)
    assert [(person.name, person.photos) for person in store.gallery.people()] == [("Ada", 1)]


def test_removing_many_is_all_or_nothing_and_ids_are_not_used_again(store):
    first = store.enroll("Ada", portrait(1)).id
    with pytest.raises(NotFoundError, match="Bob"):
        store.gallery.remove("Ada", "Bob")
    store.gallery.remove(first)
    assert store.enroll("Cyd", portrait(2)).id > first


def test_a_gallery_refuses_another_embedder(place, store):
    with database_of(store).writing() as transaction:
        transaction.bind(Binding("buffalo_l", "another checksum", 512))
    with pytest.raises(WrongEmbedderError, match="facesim models use sface"):
        store.enroll("Ada", portrait(1))
    with Recognizer(place) as follower:
        assert follower.pack == "buffalo_l"


def test_a_face_from_another_embedder_is_not_stored(store):
    with pytest.raises(WrongEmbedderError):
        store.enroll("Ada", replace(portrait(1), embedder="another checksum"))


def test_expiry_takes_effect_overnight_in_a_running_recognizer(store, monkeypatch):
    class Tomorrow(date):
        @classmethod
        def today(cls):
            return date.today() + timedelta(1)

    store.enroll("Ada", ada := portrait(1), expiry=date.today())
    assert made_up.search(store, ada.vector)[0].name == "Ada"
    for module in (memory_index, person_module, postgres_index):
        monkeypatch.setattr(module, "date", Tomorrow)
    assert made_up.search(store, ada.vector) == []
    assert store.threshold().people == 0
    assert [person.name for person in store.gallery.people(expired=True)] == ["Ada"]

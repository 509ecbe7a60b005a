"""Finding people, and working on many at once."""

import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError, Recognizer
from facesim.person import bare_letters, search_key
from tests.support.made_up import contents, fill, portrait
from tests.support.running import facesim

BADGES = {"Pete_Sampras": None, "Pétros": "B-1042", "Siobhán O’Brien": "B-9", "Łukasz Sørensen": "7", "王 芳": None}


@pytest.fixture
def members(store):
    for seed, (name, badge) in enumerate(BADGES.items()):
        store.enroll(name, portrait(seed), external_id=badge)
    return store.gallery


def names(people):
    return [person.name for person in people]


def test_a_search_forgives_case_accents_punctuation_and_order(members):
    expected = {
        "pete sampras": ["Pete_Sampras"],
        "Sampras, Pete": ["Pete_Sampras"],
        "petros": ["Pétros"],
        "PÉT": ["Pete_Sampras", "Pétros"],
        "b-10": ["Pétros"],
        "b1042": ["Pétros"],
        "o'brien": ["Siobhán O’Brien"],
        "lukasz sorensen": ["Łukasz Sørensen"],
        "王芳": ["王 芳"],
        "pete b-10": [],
    }
    assert {text: names(members.people(text)) for text in expected} == expected
    assert members.count("pet") == 2


def test_a_search_follows_a_new_name_and_a_new_id(members):
    members.edit("Pétros", name="Zoë", external_id="C-5")
    assert [names(members.people(text)) for text in ("petros", "b-10", "zoe c5")] == [[], [], ["Zoë"]]
    assert members.check() == []


def test_the_command_line_searches_alike(recognizer, folder):
    recognizer.enroll("Pétros", portrait(1), external_id="B-1042")
    assert facesim("gallery", "list", "--search", "petros b-10", "--json", "--gallery", folder).lines[0]["id"] == 1


@given(st.text(st.characters(exclude_categories=["Cs"])), st.text("aAéÉøß0-_ '"), st.text("aAéÉøß0-_ '"))
def test_every_part_of_a_name_is_in_its_search_key(badge, start, rest):
    key = search_key(start + rest, badge).replace(" ", "")
    assert bare_letters(start) in key
    assert bare_letters(rest.upper()) in key


def test_people_are_sorted_with_those_who_lack_the_field_last(members):
    members.edit("王 芳", expiry=date(2030, 1, 1))
    assert [person.external_id for person in members.people(order="external_id")] == ["7", "B-9", "B-1042", None, None]
    assert names(members.people(order="newest", offset=1, limit=2)) == ["Łukasz Sørensen", "Siobhán O’Brien"]
    assert names(members.people(order="expiry"))[:2] == ["王 芳", "Łukasz Sørensen"]
    with pytest.raises(InvalidInputError, match="sorted by"):
        members.people(order="height")


def test_many_are_edited_all_or_none_and_only_those_who_changed_come_back(members):
    def join(person):
        return {"groups": (*person.groups, "Staff")}

    members.edit(1, groups=["Staff", "Night"])
    assert [person.id for person in members.edit_many([1, 2, 99], join)] == [2]
    assert members.edit_many([1, 2], join) == []
    with pytest.raises(InvalidInputError):
        members.edit_many([1, 2], lambda person: {"note": "x" * (1999 + person.id)})
    assert members.person(1).note is None


def test_the_peoples_revision_ignores_settings_and_follows_people(members):
    seen = [members.people_revision]
    for change in (lambda: members.configure(log=True), lambda: members.edit(1, note="n"), lambda: members.remove(1)):
        change()
        seen.append(members.people_revision)
    assert seen[0] == seen[1] < seen[2] < seen[3] <= members.revision


def test_a_selection_is_exported_without_anybody_else(store):
    fill(store, 2500)
    archive, copy = io.BytesIO(), Recognizer().gallery
    assert store.gallery.export_file(archive, list(range(2400, 100, -1))) == 2300
    copy.import_file(archive)
    assert [entry[0] for entry in contents(copy)[0]] == store.gallery.people(offset=100, limit=2300)


def test_names_sort_word_by_word_whatever_their_accents_and_are_found_without_their_spaces(store):
    names = ["Ada", "Ada Smith", "Adam Jones", "Ängela", "anna", "Łukasz", "Mary Ann", "Zoe"]
    for seed, name in enumerate(reversed(names)):
        store.enroll(name, portrait(seed), external_id=f"z{seed}")
    assert [person.name for person in store.gallery.people()] == names
    assert [person.name for person in store.gallery.people("maryann")] == ["Mary Ann"]


def test_an_external_id_narrows_the_other_filters(members):
    members.edit("Pétros", groups=["Staff"])
    assert [members.count(group="Staff", external_id=one) for one in ("B-1042", "B-9", "none")] == [1, 0, 0]

"""Replacing a person's photos."""

import shutil
from dataclasses import replace

import pytest

from facesim import Caller, ExternalId, ForbiddenError, WrongPersonError
from facesim.gallery import samples
from facesim.recognition.vetting import sample_of
from tests.support.made_up import at_cosine, bytes_in, contents, portrait, units
from tests.support.running import facesim

ADA = units(1, 5000)[0]


def photo(seed):
    return replace(portrait(seed, at_cosine(ADA, 0.85, seed)), path=str(seed))


def entries(*seeds):
    return [("Ada", photo(seed)) for seed in seeds]


def stored(recognizer, name="Ada"):
    return [sample.source for sample in recognizer.gallery.photos(name)]


@pytest.fixture
def ada(recognizer):
    list(recognizer.enroll_many(entries(1, 2), external_id="7"))
    return recognizer


def test_a_photo_that_is_given_again_stays_and_a_second_run_changes_nothing(store):
    list(store.enroll_many(entries(1, 2)))
    kept_id = store.gallery.photos("Ada")[1].id
    outcomes = list(store.enroll_many(entries(2, 3), replace=True))
    assert [outcome.status for outcome in outcomes] == ["already_enrolled", "enrolled"]
    assert outcomes[1].warnings == ["This erases 1 earlier photo of Ada for good."]
    assert stored(store) == ["2", "3"]
    assert store.gallery.photos("Ada")[0].id == kept_id
    before = contents(store.gallery), store.gallery.history()
    assert not any(outcome.warnings for outcome in store.enroll_many(entries(2, 3), replace=True))
    assert (contents(store.gallery), store.gallery.history()) == before


@pytest.mark.parametrize("many", [False, True])
def test_no_byte_of_an_earlier_or_a_learned_photo_is_left(ada, folder, many):
    with ada._context.store.writing() as transaction:
        learned = replace(sample_of(photo(9)), origin="learned", content_hash=None)
        samples.add(transaction, ada.gallery.person("Ada").id, learned)
    earlier = ada.gallery.photos("Ada")
    if many:
        list(ada.enroll_many(entries(3), replace=True))
    else:
        ada.enroll("Ada", photo(3), replace=True)
    assert stored(ada) == ["3"]
    assert ada.gallery.template("Ada") == pytest.approx(photo(3).vector, abs=1e-6)
    files = bytes_in(folder)
    assert [sample.vector.tobytes()[:32] in files or sample.crop[200:248] in files for sample in earlier] == [False] * 3
    assert "enrolled: replaced 3 earlier photos" in [entry.what for entry in ada.gallery.history()]


def test_another_face_replaces_nothing_unless_it_is_forced(ada):
    stranger = replace(portrait(50), path="stranger")
    with pytest.raises(WrongPersonError):
        ada.enroll("Ada", stranger, replace=True)
    assert stored(ada) == ["1", "2"]
    ada.enroll("Ada", stranger, replace=True, force=True)
    assert stored(ada) == ["stranger"]


@pytest.mark.parametrize("refused", [portrait(50), b"not a photo"], ids=["stranger", "unreadable"])
def test_an_old_photo_beside_a_refused_one_erases_nothing(ada, refused):
    list(ada.enroll_many([*entries(1), ("Ada", refused)], replace=True))
    assert stored(ada) == ["1", "2"]


def test_a_preview_says_what_would_be_erased(ada):
    [outcome] = ada.enroll_many(entries(3), replace=True, preview=True)
    assert outcome.warnings == ["This erases 2 earlier photos of Ada for good."]
    assert stored(ada) == ["1", "2"]


def test_a_failure_while_erasing_stores_nothing(ada, monkeypatch):
    monkeypatch.setattr(samples, "erase", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ada.enroll("Ada", photo(3), replace=True)
    assert stored(ada) == ["1", "2"]


def test_the_desk_cannot_replace(ada):
    desk = ada.acting_for(Caller("Reception", "desk"))
    with pytest.raises(ForbiddenError):
        desk.enroll("Ada", photo(3), replace=True)
    with pytest.raises(ForbiddenError):
        desk.enroll_many(entries(3), replace=True)
    assert stored(ada) == ["1", "2"]


def test_photos_that_come_apart_or_under_an_id_do_not_replace_each_other(ada):
    kept_id = ada.gallery.photos("Ada")[1].id
    given = [("Ada", photo(3)), ("Bob", portrait(60)), (ExternalId("7"), photo(4)), ("ada", photo(2), "7")]
    assert all(ada.enroll_many(iter(given), replace=True))
    assert stored(ada) == ["2", "3", "4"]
    assert ada.gallery.photos("Ada")[0].id == kept_id


def test_a_newcomers_photos_with_and_without_an_id_do_not_replace_each_other(recognizer):
    assert all(recognizer.enroll_many([("Ada", photo(1)), ("Ada", photo(2), "7")], replace=True))
    assert stored(recognizer) == ["1", "2"]


@pytest.mark.slow
def test_more_photos_than_one_batch_holds_all_stay(ada):
    assert all(ada.enroll_many(iter(entries(*range(10, 215))), replace=True))
    assert stored(ada) == [str(seed) for seed in range(10, 215)]


@pytest.mark.slow
def test_the_command_asks_first_and_takes_a_folder(photos, recognizer, folder, tmp_path):
    list(recognizer.enroll_many([("Ada", photos.ada), ("Bob", photos.bob), ("Cyd", photos.cyd)]))
    for name, file in (("Ada", photos.ada2), ("Bob", photos.blank)):
        (tmp_path / "people" / name).mkdir(parents=True)
        shutil.copy(file, tmp_path / "people" / name)
    command = ("enroll", "--from", "people", "--replace", "--gallery", folder)
    facesim(*command, cwd=tmp_path, typed="n\n")
    assert stored(recognizer) == ["ada.jpg"]
    for _ in range(2):
        facesim(*command, "--yes", cwd=tmp_path)
        assert [stored(recognizer, name) for name in ("Ada", "Bob", "Cyd")] == [["ada2.jpg"], ["bob.jpg"], ["cyd.jpg"]]

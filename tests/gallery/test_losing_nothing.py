import io
import shutil
import subprocess
from datetime import date
from subprocess import PIPE

import pytest

from facesim import InvalidInputError, Recognizer, WrongEmbedderError
from facesim.settings import Settings
from tests.support import assets
from tests.support.inside import database_of
from tests.support.made_up import bytes_in, portrait
from tests.support.running import FACESIM, environment, facesim

PAST = date(2020, 1, 1)


def archive_of(recognizer):
    recognizer.gallery.export_file(file := io.BytesIO())
    return file


@pytest.mark.parametrize("expiry", [None, date(2099, 1, 1)])
@pytest.mark.parametrize("way", ["merge", "import"])
def test_an_expired_duplicate_does_not_expire_the_person_who_is_kept(store, expiry, way):
    store.enroll("Ada", portrait(1), note="kept", expiry=expiry, groups=["A"])
    other = store if way == "merge" else Recognizer()
    other.enroll(
        "Old" if way == "merge" else "Ada", portrait(2), external_id="7", note="old", expiry=PAST, groups=["B"]
    )
    if way == "merge":
        lost = store.gallery.preview_merge("Old", "Ada").lost
        store.gallery.merge("Old", "Ada")
    else:
        lost = store.gallery.import_file(archive_of(other), on_conflict="merge").lost
        store.gallery.import_file(archive_of(other), on_conflict="merge")
    ada = store.gallery.person("Ada")
    assert (ada.expiry, ada.external_id, ada.note, ada.groups, ada.photos) == (expiry, "7", "kept\nold", ("A", "B"), 2)
    assert ["2020-01-01" in line for line in lost] == [True]


def test_somebody_who_was_renewed_while_the_question_was_open_is_not_erased(recognizer, folder):
    for seed, name in enumerate(("Ada", "Bob")):
        recognizer.enroll(name, portrait(seed), expiry=PAST)
    words = [*FACESIM, "gallery", "remove", "--expired", "--gallery", folder]
    with subprocess.Popen(words, env=environment(), stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as command:
        assert command.stderr.read(5) == "Erase"
        recognizer.gallery.edit("Ada", expiry=None)
        assert "renewed" in command.communicate("y\n")[0]
    assert [person.name for person in recognizer.gallery.people()] == ["Ada"]


def test_ids_do_not_grow_when_two_galleries_swap_archives_daily():
    galleries = Recognizer(), Recognizer()
    for day in range(12):
        for side, recognizer in enumerate(galleries):
            recognizer.enroll(f"{day} {side}", portrait(2 * day + side))
        for recognizer, archive in zip(galleries, list(map(archive_of, galleries))[::-1], strict=True):
            recognizer.gallery.import_file(archive, on_conflict="skip")
    people = galleries[0].gallery.people()
    assert max(person.id for person in people) == 24
    assert max(galleries[0].gallery.photos(person.id)[0].id for person in people) == 24


def test_an_archive_whose_ids_have_grown_imports(store):
    grown = Recognizer()
    with database_of(grown).writing() as transaction:
        transaction.state.last_person_id = transaction.state.last_sample_id = 2**42
    grown.enroll("Ada", portrait(1))
    store.enroll("Bob", portrait(2))
    for recognizer, id in ((store, 2), (Recognizer(), 2**42 + 1)):
        recognizer.gallery.import_file(archive_of(grown))
        assert recognizer.gallery.person("Ada").id == id


@pytest.mark.parametrize("edit", ["mean = 127.5\nstd = 127.5", 'channels = "bgr"'])
def test_edited_preprocessing_is_noticed_and_the_gallery_can_be_embedded_again(tmp_path, folder, photos, edit):
    models = tmp_path / "models"
    for pack in ("sface", assets.SECOND_PACK):
        shutil.copytree(assets.models() / pack, models / pack)
    with Recognizer(folder, pack=assets.SECOND_PACK, models=models) as before:
        before.enroll("Ada", photos.ada)
    with (models / assets.SECOND_PACK / "pack.toml").open("a") as description:
        description.write(edit)
    with Recognizer(folder, models=models) as after:
        for use in (lambda: after.identify(photos.ada), lambda: after.enroll("Bob", photos.bob)):
            with pytest.raises(WrongEmbedderError, match="models use"):
                use()
        assert facesim("models", "use", assets.SECOND_PACK, "--yes", "--models", models, cwd=tmp_path).code == 0
        assert after.identify(photos.ada)[0].score == pytest.approx(1, abs=0.01)


def test_a_cleared_note_and_an_old_name_leave_the_open_gallerys_files(recognizer, folder):
    recognizer.enroll("Maiden Name", portrait(1), note="a secret")
    assert b"a secret" in bytes_in(folder)
    recognizer.gallery.edit(1, note=None)
    assert b"a secret" not in bytes_in(folder)
    recognizer.gallery.edit(1, name="Married Name")
    assert b"maiden" not in bytes_in(folder).lower()


@pytest.mark.parametrize("setting", [{"log": "false"}, {"liveness": "no"}, {"log_days": "7"}, {"fmr": "0.1"}])
def test_a_setting_that_is_text_is_refused(recognizer, setting):
    with pytest.raises(InvalidInputError):
        recognizer.gallery.configure(**setting)
    assert recognizer.gallery.settings == Settings()

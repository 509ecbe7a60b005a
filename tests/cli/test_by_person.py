import errno
import os
import shutil

import pytest

from facesim import disk
from facesim.person import Identity
from facesim.tables.person_folders import folder_names
from tests.support.assets import GROUP_PHOTO
from tests.support.running import facesim


@pytest.fixture
def run(recognizer, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    return lambda *arguments: facesim("identify", *arguments, cwd=tmp_path)


def put(folder, files):
    for name, photo in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder / name)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_photo_is_copied_unchanged_for_each_person_named_in_it(run, photos, tmp_path):
    put(tmp_path / "in", {"group.jpg": GROUP_PHOTO, "cyd.jpg": photos.cyd, "blank.jpg": photos.blank})
    os.utime(tmp_path / "in/group.jpg", (10**9, 10**9))
    assert run("in", "--by-person", "out").code == 0
    group = (tmp_path / "in/group.jpg").read_bytes()
    assert files_in(tmp_path / "out") == {"Ada/group.jpg": group, "Bob/group.jpg": group}
    assert (tmp_path / "out/Ada/group.jpg").stat().st_mtime == 10**9


def test_a_second_run_adds_nothing_and_does_not_read_the_copies(run, photos, tmp_path):
    put(tmp_path / "in", {"a/1.jpg": photos.ada, "b/1.jpg": photos.ada2, "b/again.jpg": photos.ada2})
    put(tmp_path / "in/out", {"Ada/1.jpg": photos.blank})
    expected = {"Ada/1.jpg": photos.blank, "Ada/1-2.jpg": photos.ada, "Ada/1-3.jpg": photos.ada2}
    for paths, copies in ((["in"], 2), (["in"], 0), (["in/a", "in/b", "in/out"], 0)):
        outcome = run(*paths, "--by-person", "in/out", "--json")
        assert (outcome.code, len(outcome.lines)) == (0, 3)
        assert f"Made {copies} copies" in outcome.err
        assert "In no photo: Bob." in outcome.err
        assert files_in(tmp_path / "in/out") == {name: photo.read_bytes() for name, photo in expected.items()}


def test_an_uncertain_face_is_not_copied(run, recognizer, photos, tmp_path):
    recognizer.enroll("Twin", photos.ada, force=True)
    outcome = run(photos.ada2, "--by-person", "out", "--json")
    assert outcome.lines[0]["faces"][0]["outcome"] == "uncertain"
    assert list((tmp_path / "out").iterdir()) == []


def test_an_unusable_folder_is_refused_before_any_work(run, photos, tmp_path):
    put(tmp_path, {"in/1.jpg": photos.ada2})
    for folder, message in (("in", "Choose another folder"), ("in/1.jpg", "is not a folder")):
        outcome = run("in", "--by-person", folder)
        assert (outcome.code, outcome.out, message in outcome.err) == (2, "", True)
    assert list(files_in(tmp_path / "in")) == ["1.jpg"]


def test_a_changed_name_is_reported(run, recognizer, photos, tmp_path):
    recognizer.gallery.edit("Ada", name="../Ada")
    assert 'The folder of ../Ada is "___Ada"' in run(photos.ada2, "--by-person", "out").err
    assert list(files_in(tmp_path / "out")) == ["___Ada/ada2.jpg"]


def test_an_interrupted_copy_leaves_no_file(run, photos, tmp_path, monkeypatch):
    def interrupted(source, target):
        target.write(source.read(100))
        raise KeyboardInterrupt

    monkeypatch.setattr(shutil, "copyfileobj", interrupted)
    assert run(photos.ada2, "--by-person", "out").code == 130
    assert files_in(tmp_path / "out") == {}


@pytest.mark.parametrize("has_links", [True, False])
def test_a_copy_never_replaces_a_file(tmp_path, photos, monkeypatch, has_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "No links here")

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    target = tmp_path / f"{'語' * 82}.jpg"
    disk.copy_to_new_file(photos.ada, target)
    with pytest.raises(FileExistsError):
        disk.copy_to_new_file(photos.bob, target)
    assert files_in(tmp_path) == {target.name: photos.ada.read_bytes()}


def test_every_name_gets_a_valid_folder_of_its_own(tmp_path):
    expected = [
        ("Zoë", None, "Zoë"),
        ("AC/DC", None, "AC_DC (person 2)"),
        ("AC\\DC", None, "AC_DC (person 3)"),
        ("..", None, "__"),
        ("CON", None, "CON_"),
        ("Ada Jr.", None, "Ada Jr"),
        ("語" * 200, None, "語" * 40),
        ("Bob", "a/1", "Bob (ID a_1)"),
        ("BOB", "A_1", "BOB (person 9)"),
        ("Taken", None, "Taken (person 10)"),
    ]
    (tmp_path / "taken").write_text("A file")
    people = [Identity(name, number, external_id) for number, (name, external_id, _) in enumerate(expected, 1)]
    assert list(folder_names(people, tmp_path).values()) == [folder for *_, folder in expected]


def test_a_person_keeps_their_folder_when_namesakes_come_and_go(tmp_path):
    first, second, third = (Identity("Ada", number, None) for number in (1, 2, 3))
    (tmp_path / "Ada").mkdir()
    assert folder_names([second, first], tmp_path) == {1: "Ada", 2: "Ada (person 2)"}
    (tmp_path / "Ada (person 2)").mkdir()
    assert folder_names([second], tmp_path) == {2: "Ada (person 2)"}
    assert folder_names([second, third], tmp_path) == {2: "Ada (person 2)", 3: "Ada (person 3)"}


def test_annotate_keeps_subfolders_and_replaces_only_its_own_copies(run, photos, tmp_path):
    put(tmp_path / "in", {"a/1.jpg": photos.ada2, "b/c/1.jpg": photos.bob2})
    for _ in range(2):
        assert len(run("in", "--annotate", "in/out", "--json").lines) == 2
        assert sorted(files_in(tmp_path / "in/out")) == ["a/1.jpg", "b/c/1.jpg"]
    run("in/a", "in/b", "--annotate", "both")
    assert sorted(files_in(tmp_path / "both")) == ["a/1.jpg", "b/c/1.jpg"]


def test_annotate_spares_an_original_that_is_not_part_of_the_run(run, photos, tmp_path):
    put(tmp_path, {"a/1.jpg": photos.ada2, "b/1.jpg": photos.bob2})
    run("a", "--annotate", "b")
    assert (tmp_path / "b/1.jpg").read_bytes() == photos.bob2.read_bytes()
    assert sorted(files_in(tmp_path / "b")) == ["1-2.jpg", "1.jpg"]

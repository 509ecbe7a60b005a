"""What a folder holds besides photos."""

import io
import shutil

import pytest
from streamlit.testing.v1 import AppTest

from facesim import InvalidInputError
from facesim.tables.folders import SkippedFiles, photo_files
from tests.support import faces
from tests.support.running import facesim


@pytest.fixture
def people(tmp_path, photos):
    for name in faces.NAMES:
        (tmp_path / "people" / name).mkdir(parents=True)
        for photo in photos.folder.glob(f"{name}*"):
            shutil.copy(photo, tmp_path / "people" / name)
    for other in ("ada/a.mp4", "bob/b.MP4", "ada/.DS_Store", "Thumbs.db"):
        (tmp_path / "people" / other).write_bytes(b"not a photo")
    faces.head("ada").save(tmp_path / "people" / "ada" / "scan.pdf")
    return tmp_path / "people"


@pytest.mark.parametrize(
    "command",
    ["identify people", "embed people --out v.npz", "enroll --from people", "batch people", "calibrate people"],
)
def test_every_command_counts_what_it_skipped_and_succeeds(people, recognizer, photos, command):
    recognizer.enroll("ada", photos.ada)
    done = facesim(*command.split(), cwd=people.parent)
    assert done.code == 0
    assert "Skipped 3 files that are not read as photos: 2 .mp4, 1 .pdf." in done.err


def test_enrolling_one_persons_folder_counts_too(people):
    assert "Skipped 1 file " in facesim("enroll", "Bob", "people/bob", cwd=people.parent).err


def test_a_pdf_is_read_only_when_it_is_named_whatever_its_extension(people):
    disguised, skipped = shutil.copy(people / "ada" / "scan.pdf", people / "cyd" / "scan.jpg"), SkippedFiles()
    assert disguised not in photo_files([people / "cyd"], skipped)
    assert "Skipped 1 file " in str(skipped)
    assert photo_files([disguised]) == [disguised]


def test_a_folder_of_videos_says_what_it_holds(tmp_path):
    (tmp_path / "a.mov").write_bytes(b"video")
    with pytest.raises(InvalidInputError, match=r"no photos.*1 \.mov"):
        photo_files([tmp_path])


def test_a_folder_upload_counts_what_it_skipped(people, monkeypatch):
    def uploaded(path):
        file = io.BytesIO(path.read_bytes())
        file.name = path.relative_to(people.parent).as_posix()
        return file

    def page():
        import streamlit as st

        from facesim.ui.uploads import photos

        st.text(len(photos("Photos", "photos", folder=True)))

    files = [uploaded(path) for path in people.rglob("*") if path.is_file()]
    monkeypatch.setattr("streamlit.file_uploader", lambda *_, **__: files)
    shown = AppTest.from_function(page, default_timeout=60).run()
    assert shown.text[0].value == "6"
    assert "Skipped 3 files" in shown.caption[0].value

import csv
import io
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.assets import GROUP_PHOTO
from tests.support.browser import choose, downloaded, fix_the_threshold, open_page, press, shows, upload, visit
from tests.support.running import facesim

pytestmark = pytest.mark.browser


def upload_folder(page, folder):
    visit(page, "/?source=many")
    choose(page, "A folder")
    upload(page, folder)


def table_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_photos_are_listed_by_person_and_follow_the_gallery(page, two, recognizer, photos, tmp_path):
    two.add("Dee")
    (tmp_path / "in" / "more").mkdir(parents=True)
    files = {"group.jpg": GROUP_PHOTO, "more/<b>ada.jpg": photos.ada2, "more/twice.jpg": photos.ada2}
    for name, photo in (files | {"cyd.jpg": photos.cyd2, "blank.jpg": photos.blank}).items():
        shutil.copy(photo, tmp_path / "in" / name)
    (tmp_path / "in" / "broken.jpg").write_bytes(b"nothing")
    upload_folder(page, tmp_path / "in")
    for text in ("2 members are in these photos", "Ada 2 photos", "Bob 1 photo", "Dee (no face enrolled)"):
        expect(page.get_by_test_id("stMain")).to_contain_text(text, use_inner_text=True)
    for title in ("Photos with only unknown faces", "Photos without a face", "Unreadable files", "counted once"):
        shows(page, f"{title} (1)")
    shows(page, "more/<b>ada.jpg", exact=True)

    facesim("identify", ".", "--out", "../faces.csv", "--gallery", recognizer.config.gallery, cwd=tmp_path / "in")
    of_the_command = table_of((tmp_path / "faces.csv").read_bytes())
    of_the_page = table_of(downloaded(page, "Download table"))
    assert list(of_the_page[0]) == list(of_the_command[0])
    for column in ("photo", "name", "outcome", "box", "threshold", "reason"):
        assert [row[column] for row in of_the_page] == [row[column] for row in of_the_command]

    recognizer.enroll("Cyd", photos.cyd)
    shows(page, "3 members are in these photos")
    page.reload()
    shows(page, "3 members are in these photos")
    open_page(page, "Gallery")
    open_page(page, "Identify")
    shows(page, "3 members are in these photos")
    fix_the_threshold(page, "End")
    shows(page, "0 members are in these photos")
    press(page, "Choose other photos")
    shows(page, "Nothing is saved")
    choose(page, "Upload")
    assert "source" not in page.url


def test_a_run_can_be_stopped_and_continued(page, two, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(60):
        (tmp_path / "in" / f"{number}.jpg").write_bytes(GROUP_PHOTO.read_bytes() + bytes(number))
    upload_folder(page, tmp_path / "in")
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    shows(page, "Stopped.")
    press(page, "Continue")
    shows(page, "2 members are in these photos")


def test_a_folder_without_photos_says_so(page, tmp_path):
    (tmp_path / "notes.txt").write_text("No photo")
    upload_folder(page, tmp_path)
    shows(page, "There are no photos in this folder.")

"""Finding the people who need better photos, and replacing them."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import choose, pick, press, shows, toasts, upload, visit
from tests.support.made_up import portrait

pytestmark = pytest.mark.browser


def test_the_gallery_lists_the_people_with_poor_photos(recognizer, page):
    recognizer.enroll("Small", portrait(1, quality=0.45))
    recognizer.enroll("Sharp", portrait(2))
    visit(page, "/gallery")
    pick(page, "Show", "Poor photos")
    shows(page, "Every photo of these people")
    shows(page, "1 person")
    expect(page.get_by_text("Sharp", exact=True)).to_have_count(0)


def test_replacing_photos_takes_a_second_click(recognizer, page, photos):
    person_id = recognizer.enroll("Ada", photos.ada).id
    visit(page, f"/add-photos?person={person_id}")
    choose(page, "Photos")
    upload(page, photos.ada2)
    choose(page, "Replace their earlier photos")
    choose(page, "This person agreed to be enrolled")
    press(page, "Enroll")
    shows(page, "This erases 1 earlier photo of Ada for good.")
    assert [photo.source for photo in recognizer.gallery.photos("Ada")] == ["ada.jpg"]
    press(page, "Replace for good")
    toasts(page, "Ada now has only the 1 photo")
    assert [photo.source for photo in recognizer.gallery.photos("Ada")] == ["ada2.jpg"]


def test_a_folder_of_group_photos_is_not_offered_as_a_person(page, photos, tmp_path):
    trip = tmp_path / "people" / "trip"
    trip.mkdir(parents=True)
    shutil.copy(photos.ada, trip)
    for number in range(4):
        # Bytes after the end of a JPEG make it another file with the same picture.
        (trip / f"group{number}.jpg").write_bytes(assets.GROUP_PHOTO.read_bytes() + bytes(number))
    visit(page, "/enroll")
    choose(page, "Many people")
    upload(page, trip.parent)
    shows(page, "0 photos to enroll")
    shows(page, "Some folders show more than one person")

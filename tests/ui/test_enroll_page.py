"""The Enroll page: its modes, what it remembers, and whether its messages fit its controls."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import browsing, choose, press, shows, toasts, type_into, unfold, upload, visit
from tests.support.faces import clip
from tests.support.running import eventually

pytestmark = pytest.mark.browser
CONSENT = "This person agreed to be enrolled"
DETAILS = "ID, groups, last day and note"
SAME_NAME = "This is a different person with the same name"


def fill_in(page, photo, name):
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, photo)
    type_into(page, "Name", name)
    choose(page, CONSENT)
    unfold(page, DETAILS)


def test_unticked_frames_stay_unticked(recognizer, app):
    with browsing(clip("ada"), base_url=app.url) as page:
        visit(page, "/enroll")
        press(page, "Start capture")
        shows(page, "These are the best")
        choose(page, "Keep")
        boxes = page.get_by_role("checkbox", name="Keep")
        frames = boxes.count()
        choose(page, "Photos")
        choose(page, "Webcam")
        expect(boxes.first).not_to_be_checked()
        type_into(page, "Name", "Ada")
        choose(page, CONSENT)
        press(page, "Enroll")
        toasts(page, "Enrolled Ada")
    assert recognizer.gallery.person("Ada").photos == frames - 1


def test_an_added_group_and_id_are_announced_before_they_are_saved(two, page, photos):
    fill_in(page, photos.ada2, "Ada")
    type_into(page, "External id", "1001")
    type_into(page, "A new group", "Vault")
    press(page, "Enroll")
    assert two.person("Ada").groups == ()
    shows(page, "This gives Ada the ID 1001.")
    shows(page, "This adds Ada to the group Vault.")
    press(page, "Enroll anyway")
    shows(page, "Ada (ID 1001) can be recognised now")
    assert two.person("Ada").groups == ("Vault",)


def test_many_people_offers_only_what_the_page_can_do(recognizer, page, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.add("Bob", external_id="7")
    for external_id in "12":
        recognizer.gallery.add("Cyd", external_id=external_id, namesake=True)
    (tmp_path / "staff").mkdir()
    for name, photo in {"Ada": photos.cyd, "Bob": photos.bob, "Cyd": photos.cyd2, "Dee": assets.GROUP_PHOTO}.items():
        shutil.copy(photo, tmp_path / "staff" / f"{name}.jpg")
    visit(page, "/enroll")
    choose(page, "Many people")
    upload(page, tmp_path / "staff")
    shows(page, "4 photos of 4 people")
    main = page.get_by_test_id("stMain")
    for cause in ("not the same person", "already a member", "2 people are named", "none is clearly the main one"):
        expect(main).to_contain_text(cause)
    assert re.findall("force|crop|namesake|choose one by", main.text_content(), re.IGNORECASE) == []
    shows(page, "enroll that person under “Photos”")


def test_a_taken_name_points_to_the_box_that_the_form_has(recognizer, page, photos):
    recognizer.enroll("Ada", photos.ada, external_id="1")
    fill_in(page, photos.bob, "Ada")
    type_into(page, "External id", "2")
    expect(page.get_by_test_id("stAlert")).not_to_contain_text("namesake", timeout=3000)
    expect(page.get_by_test_id("stAlert")).to_contain_text(f"tick “{SAME_NAME}”")
    choose(page, SAME_NAME)
    press(page, "Enroll")
    shows(page, "Ada (ID 2) can be recognised now")


def test_the_owner_is_offered_a_box_for_a_refused_face(two, page, photos):
    fill_in(page, photos.cyd, "Ada")
    press(page, "Enroll")
    expect(page.get_by_test_id("stAlert")).to_contain_text("not the same person")
    expect(page.get_by_test_id("stAlert")).not_to_contain_text("force")
    choose(page, "I am sure that this is the right person")
    press(page, "Enroll anyway")
    toasts(page, "Added 1 new photo to Ada")


def test_there_are_three_modes_and_the_other_ways_are_inside_them(recognizer, app, photos, tmp_path):
    (tmp_path / "ada").mkdir()
    shutil.copy(photos.ada2, tmp_path / "ada")
    with browsing(clip("ada")[:5], base_url=app.url) as page:
        visit(page, "/enroll")
        modes = page.get_by_test_id("stButtonGroup").locator("button")
        expect(modes).to_have_text(["Webcam", "Photos", "Many people"])
        press(page, "Take a single snapshot")
        preview = page.get_by_test_id("stCameraInput").locator("video")
        eventually(lambda: preview.evaluate("video => video.currentTime") > 0.5)
        press(page, "Take Photo")
        shows(page, "Snapshot", exact=True)
        type_into(page, "Name", "Ada")
        choose(page, CONSENT)
        press(page, "Enroll")
        press(page, "Enroll somebody else")
        choose(page, "Photos")
        press(page, "Upload a folder")
        upload(page, tmp_path / "ada")
        type_into(page, "Name", "Ada")
        choose(page, CONSENT)
        press(page, "Enroll")
        press(page, "Enroll somebody else")
        press(page, "Add a member without a photo")
        type_into(page, "Name", "Dee")
        press(page, "Add the member")
        shows(page, "is a member now")
    assert {person.name: person.photos for person in recognizer.gallery.people()} == {"Ada": 2, "Dee": 0}


def test_somebody_without_a_webcam_is_sent_to_photos(app):
    with browsing(flags=["--use-fake-device-for-media-stream=device-count=0"], base_url=app.url) as page:
        visit(page, "/enroll")
        expect(page.locator(".trouble")).to_contain_text("choose “Photos”")
        expect(page.get_by_role("button", name="Start capture")).to_be_hidden()

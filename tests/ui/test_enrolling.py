"""The Enroll, Identify and Verify pages with uploads, and setting up."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import (
    browsing,
    choose,
    click_face,
    press,
    shows,
    toasts,
    type_into,
    unfold,
    upload,
    visit,
)
from tests.support.made_up import SFACE
from tests.support.running import eventually, running_app

pytestmark = pytest.mark.browser


@pytest.mark.main_job
def test_one_photo_is_enrolled_and_tried_and_a_stranger_is_unknown(page, photos):
    visit(page, "/enroll")
    for message in ("Enrolled Ada with 1 new photo", "Ada already has these photos"):
        choose(page, "Photos")
        upload(page, photos.ada)
        type_into(page, "Name", "Ada")
        choose(page, "This person agreed to be enrolled")
        press(page, "Enroll")
        toasts(page, message)
        press(page, "Try it" if "already" in message else "Enroll somebody else")
    choose(page, "Upload")
    upload(page, photos.ada2)
    shows(page, "Ada", exact=True)
    upload(page, photos.bob)
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Unknown")
    expect(page.get_by_text("Ada", exact=True)).to_have_count(0)


def test_a_face_is_clicked_in_a_group_with_a_warning_if_it_is_taken(two, page):
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, assets.GROUP_PHOTO)
    expect(page.get_by_role("button", name="Enroll").last).to_be_disabled()
    press(page, "Face 1")
    shows(page, "This face already belongs to Bob.")


def test_a_folder_of_people_is_enrolled_and_the_outcome_outlasts_a_reload(recognizer, page, photos, tmp_path):
    (tmp_path / "staff" / "Ada").mkdir(parents=True)
    shutil.copy(photos.ada, tmp_path / "staff" / "Ada")
    shutil.copy(photos.bob, tmp_path / "staff" / "Bob.jpg")
    visit(page, "/enroll")
    choose(page, "Many people")
    upload(page, tmp_path / "staff")
    shows(page, "2 photos of 2 people")
    choose(page, "All of them agreed to be enrolled")
    press(page, "Enroll all")
    visit(page, "/enroll")
    choose(page, "Many people")
    shows(page, "2 photos enrolled")
    assert [person.name for person in recognizer.gallery.people()] == ["Ada", "Bob"]
    press(page, "Enroll another folder")
    upload(page, tmp_path / "staff")
    shows(page, "0 photos to enroll, 2 already enrolled")


def test_a_rosters_preview_holds_only_for_the_gallery_that_it_saw(recognizer, page, photos, tmp_path):
    (tmp_path / "roster.csv").write_text("badge,name,photo\n1,Ada,ada.jpg\n")
    visit(page, "/gallery?tab=Roster")
    upload(page, tmp_path / "roster.csv")
    upload(page, photos.folder, 1)
    press(page, "Preview")
    shows(page, "1 added")
    recognizer.enroll("Bob", photos.bob, external_id="2")
    shows(page, "changed after the preview")
    choose(page, "Are erased")
    press(page, "Preview")
    choose(page, "The new people agreed to be enrolled")
    press(page, "Apply, and erase 1 person for good")
    shows(page, "Done: 1 erased, 1 added")
    assert [person.name for person in recognizer.gallery.people()] == ["Ada"]


def test_verify_leads_with_the_verdict_and_names_the_side_of_a_problem(two, page, photos):
    visit(page, "/verify")
    upload(page, photos.ada)
    upload(page, photos.blank, 1)
    shows(page, "Second photo: No face was found")
    upload(page, photos.bob2, 1)
    verdict = page.get_by_role("heading", name="No match")
    assert verdict.bounding_box()["y"] < page.get_by_alt_text("The photo").first.bounding_box()["y"]
    choose(page, "An enrolled person")
    click_face(page, "Bob")
    expect(page.get_by_role("heading", name="Match", exact=True)).to_be_visible()


def test_a_closed_tabs_faces_leave_their_address_and_the_memory(two, app, page, photos):
    def uploaded_bytes():
        return sum(map(int, re.findall(r"UploadedFileManager.*} (\d+)", app.http.get("/_stcore/metrics").text)))

    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.cyd)
    address = page.locator("img[src*='/media/']").first.get_attribute("src")
    assert (app.http.get(address).status_code, uploaded_bytes() > 0) == (200, True)
    page.close()
    eventually(lambda: (app.http.get(address).status_code, uploaded_bytes()) == (404, 0))


def test_set_up_says_what_is_still_needed_and_drops_an_old_complaint(folder, tmp_path, photos):
    (tmp_path / "sface").mkdir()
    for file in SFACE.files:
        (tmp_path / "sface" / file.name).write_bytes(b"half")
    label = "Or a folder on the machine that runs facesim"
    with running_app(folder, "--models", str(tmp_path)) as app, browsing() as page:
        visit(page, app.url)
        unfold(page, "Or add the files yourself")
        upload(page, photos.ada)
        shows(page, "not one of the files above")
        upload(page, assets.models() / "sface" / SFACE.detector.name)
        shows(page, "is here")
        expect(page.get_by_test_id("stAlert")).to_have_count(0)
        expect(page.get_by_role("link", name=SFACE.embedder.name)).to_be_visible()
        type_into(page, label, str(tmp_path / "mistyped"))
        shows(page, "no such folder")
        type_into(page, label, str(assets.models()))
        expect(page.get_by_role("heading", level=1)).to_have_text("Identify")


def test_after_an_upgrade_set_up_asks_only_for_the_face_mesh(folder, tmp_path):
    (tmp_path / "sface").mkdir()
    for file in (SFACE.detector, SFACE.embedder):
        shutil.copy(assets.models() / "sface" / file.name, tmp_path / "sface")
    (tmp_path / "sface" / SFACE.mesh.name).write_bytes(b"half")
    with running_app(folder, "--models", str(tmp_path)) as app, browsing() as page:
        visit(page, app.url)
        shows(page, "Get this file on any computer")
        expect(page.get_by_role("link", name=SFACE.mesh.name)).to_have_attribute("href", SFACE.mesh.urls[0])
        upload(page, assets.models() / "sface" / SFACE.mesh.name)
        expect(page.get_by_role("heading", level=1)).to_have_text("Identify")


def test_a_half_typed_last_day_enrolls_nobody_and_a_typed_group_is_kept(recognizer, page, photos):
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, photos.ada)
    type_into(page, "Name", "Ada")
    choose(page, "This person agreed to be enrolled")
    unfold(page, "ID, groups, last day and note")
    page.get_by_label("Last day").press_sequentially("0131")
    press(page, "Enroll")
    shows(page, "is half typed")
    assert recognizer.gallery.count() == 0
    page.get_by_label("Last day").fill("2099-01-31")
    page.get_by_label("A new group").fill("Visitors")
    press(page, "Enroll")
    toasts(page, "Enrolled Ada")
    ada = recognizer.gallery.person("Ada")
    assert (ada.expiry.isoformat(), ada.groups) == ("2099-01-31", ("Visitors",))


def test_set_up_says_why_a_download_failed_also_when_some_files_are_here(folder, tmp_path):
    (tmp_path / "sface").mkdir()
    shutil.copy(assets.models() / "sface" / SFACE.detector.name, tmp_path / "sface")
    with running_app(folder, "--models", str(tmp_path)) as app, browsing() as page:
        visit(page, app.url)
        expect(page.get_by_test_id("stAlert")).to_contain_text("Could not download")

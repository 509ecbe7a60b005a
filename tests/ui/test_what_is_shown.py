"""A page stores what it shows, and shows what is true."""

import signal
from datetime import date

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    after_runs,
    browsing,
    choose,
    press,
    settle,
    shows,
    toasts,
    type_into,
    unfold,
    upload,
    visit,
)
from tests.support.faces import clip
from tests.support.made_up import portrait

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("dialog", ["Edit", "Renew"])
def test_what_is_typed_in_a_dialog_outlasts_a_change_from_elsewhere(two, recognizer, page, dialog):
    ada = two.edit("Ada", expiry=date(2090, 1, 1))
    visit(page, f"/person?id={ada.id}")
    press(page, dialog)
    (day := page.get_by_role("dialog").locator("input[type=date]").last).fill("2099-05-06")
    settle(page)
    if dialog == "Edit":
        (note := page.get_by_role("textbox", name="Note")).press_sequentially("half a senten")
    recognizer.enroll("Cyd", portrait(3), groups=["New"])
    after_runs(page, 2)
    expect(day).to_have_value("2099-05-06", timeout=1000)
    if dialog == "Edit":
        expect(note).to_have_value("half a senten", timeout=1000)
    press(page, "Save" if dialog == "Edit" else "Renew")
    toasts(page, "2099-05-06")
    assert two.person("Ada").expiry == date(2099, 5, 6)


def test_enrolling_more_photos_asks_before_it_replaces_a_note_or_a_last_day(two, page, photos):
    two.edit("Ada", note="Has the lab key", expiry=date(2090, 1, 1))
    visit(page, f"/enroll?person={two.person('Ada').id}")
    choose(page, "Photos")
    upload(page, photos.ada2)
    unfold(page, "Id, groups, last day and note")
    type_into(page, "Note", "New glasses")
    page.locator("input[type=date]").fill("2099-05-06")
    choose(page, "This person agreed to be enrolled")
    press(page, "Enroll")
    assert (two.person("Ada").note, two.person("Ada").photos) == ("Has the lab key", 1)
    shows(page, "Has the lab key")
    shows(page, "2090-01-01")
    press(page, "Enroll anyway")
    toasts(page, "1 new photo")
    assert (two.person("Ada").note, two.person("Ada").expiry) == ("New glasses", date(2099, 5, 6))


@pytest.mark.parametrize("path", ["/kiosk", "/"])
def test_a_name_does_not_stay_while_the_server_stalls(two, app, path):
    two.configure(liveness=False)
    with browsing(clip("ada")) as page:
        page.goto(app.url + path)
        expect(page.locator(".label")).to_have_text("Ada")
        app.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator(".label")).to_have_count(0, timeout=5000)
            expect(page.get_by_text("Welcome")).to_have_count(0, timeout=1000)
        finally:
            app.process.send_signal(signal.SIGCONT)
        expect(page.locator(".label")).to_have_text("Ada")


def test_the_kiosk_does_not_welcome_a_stranger_beside_a_member(two, app):
    two.configure(liveness=False)
    frames = [
        np.hstack([own[:, 160:480], other[:, 160:480]]) for own, other in zip(clip("ada"), clip("cyd"), strict=True)
    ]
    with browsing(frames[:2]) as page:
        page.goto(f"{app.url}/kiosk")
        expect(page.locator("#greeting")).to_contain_text("Only Ada was recognised")


def test_an_error_rate_is_saved_over_a_fixed_threshold(two, page):
    two.configure(threshold=0.5)
    visit(page, "/")
    unfold(page, "Strictness")
    unfold(page, "Details")
    page.get_by_text("Error rate", exact=True).click()
    settle(page)
    page.keyboard.press("Escape")
    press(page, "Save for everybody")
    toasts(page, "Saved for everybody: 1 in 1,000")
    assert (two.settings.fmr, two.settings.threshold) == (0.001, None)


def test_a_roster_with_an_unknown_status_asks_and_then_counts_who_gets_back_in(two, page, tmp_path):
    two.edit("Ada", external_id="1", expiry=date(2020, 1, 1))
    (roster := tmp_path / "roster.csv").write_text("Id,Name,Valid until,Status\n1,Ada,2099-01-01,On leave\n")
    visit(page, "/gallery")
    choose(page, "Roster")
    upload(page, roster)
    press(page, "Preview")
    shows(page, "What does the status “On leave” mean?")
    choose(page, "They are still members")
    shows(page, "Regaining access: 1.")
    press(page, "Apply")
    shows(page, "Done: 1 updated")
    assert not two.person("Ada").expired


def test_the_cameras_page_turns_the_check_off_for_one_camera(recognizer, page):
    recognizer.cameras.add("Lab", "browser")
    visit(page, "/cameras")
    choose(page, "Require a live face")
    toasts(page, "A printed photo now passes at Lab.")
    assert (recognizer.cameras.get("Lab").liveness, recognizer.gallery.settings.liveness) == (False, True)

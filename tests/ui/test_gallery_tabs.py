"""The Gallery page's tabs do not disturb each other, and each shows what its buttons will act on."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from tests.support.browser import choose, press, search_for, settle, shows, toasts, unfold, upload, visit
from tests.support.made_up import at_cosine, fill, portrait

pytestmark = pytest.mark.browser


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def preview(page, folder, text):
    (folder / "roster.csv").write_text(text)
    upload(page, folder / "roster.csv")
    press(page, "Preview")


def test_a_failed_roster_preview_leaves_the_other_tabs_working(two, page, tmp_path):
    visit(page, "/gallery?tab=Roster")
    preview(page, tmp_path, "name\nAda\n")
    shows(page, "which column holds")
    open_tab(page, "Backup")
    expect(page.get_by_role("button", name="Export encrypted")).to_be_visible(timeout=5000)
    expect(page.get_by_text("which column holds").filter(visible=True)).to_have_count(0)
    open_tab(page, "Audit")
    shows(page, "0 findings")


def test_an_uploaded_backup_and_its_options_outlast_another_tab(two, page, tmp_path):
    two.export_file(tmp_path / "backup.zip")
    two.remove("Ada")
    visit(page, "/gallery?tab=Backup")
    upload(page, tmp_path / "backup.zip")
    page.get_by_role("textbox", name="Only these people").fill("Ada")
    for tab in ("People", "Audit", "Backup"):
        open_tab(page, tab)
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_enabled(timeout=5000)
    press(page, re.compile("^Import$"))
    shows(page, "Imported 1 person")


def test_a_new_search_clears_the_selection(recognizer, page):
    fill(recognizer, 25)
    visit(page, "/gallery")
    press(page, "Select all 25")
    search_for(page, "0000007")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0, timeout=5000)
    page.get_by_label("Select person 0000007").click()
    shows(page, "1 selected")
    press(page, "Delete")
    press(page, "Delete for good")
    toasts(page, "Deleted person 0000007.")
    assert recognizer.gallery.count() == 24


def test_whoever_drops_out_of_the_filter_drops_out_of_the_selection(recognizer, page):
    for seed, name in enumerate(("Ada", "Bob", "Cyd")):
        recognizer.enroll(name, portrait(seed), expiry=date(2020, 1, 1))
    visit(page, "/gallery?show=Expired")
    press(page, "Select all 3")
    recognizer.gallery.edit("Ada", expiry=None)
    expect(page.locator(".people .name")).to_have_text(["Bob", "Cyd"])
    expect(page.get_by_text("2 selected")).to_be_visible(timeout=5000)


def test_a_card_marks_an_external_id_as_one(recognizer, page):
    recognizer.enroll("Ada", portrait(1), external_id="1001")
    visit(page, "/gallery")
    expect(page.locator(".people li .external-id")).to_have_text("ID 1001", timeout=5000)


def test_a_preview_leads_with_the_erased_and_folds_the_unchanged_away(recognizer, page, tmp_path):
    for seed, name in enumerate(("Ada", "Bob", "Cyd")):
        recognizer.enroll(name, portrait(seed), external_id=str(1001 + seed))
    visit(page, "/gallery?tab=Roster")
    choose(page, "Are erased")
    preview(page, tmp_path, "badge,name,photo\n1001,Ada,ada.jpg\n1002,Robert,bob.jpg\n")
    rows = page.get_by_test_id("stDataFrame").first.locator("tbody tr")
    expect(rows).to_have_text([re.compile("erased.*Cyd"), re.compile("updated.*Robert")], timeout=5000)
    unfold(page, "1 unchanged person with a note")
    expect(page.get_by_test_id("stDataFrame").last).to_contain_text("ada.jpg")


def test_the_answer_about_a_status_stays_and_can_be_changed(recognizer, page, tmp_path):
    recognizer.enroll("Ada", portrait(1), external_id="1")
    visit(page, "/gallery?tab=Roster")
    preview(page, tmp_path, "badge,name,status\n1,Ada,On leave\n")
    choose(page, "They have left")
    expect(page.get_by_role("radio", name="They have left")).to_be_checked(timeout=5000)
    shows(page, "1 expired")
    choose(page, "They are still members")
    shows(page, "Nothing to change")
    expect(page.get_by_role("radio", name="They are still members")).to_be_checked()


def test_a_member_whose_only_photo_shows_another_loses_it_and_stays(recognizer, page):
    recognizer.enroll("Ada", portrait(1))
    recognizer.enroll("Bob", portrait(2, at_cosine(portrait(1).vector, 0.9)), external_id="1002", force=True)
    visit(page, "/gallery?tab=Audit")
    expect(page.get_by_role("button", name="Remove")).to_have_count(2, timeout=5000)
    press(page, "Remove")
    press(page, "Remove for good")
    toasts(page, "Bob has 0 photos now.")
    assert [(person.name, person.photos) for person in recognizer.gallery.people()] == [("Ada", 1), ("Bob", 0)]
    shows(page, "0 findings")

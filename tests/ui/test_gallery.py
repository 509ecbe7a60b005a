"""The list of people, and one person's page."""

import io
import json
import re
import zipfile
from datetime import date

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    click_face,
    downloaded,
    pick,
    press,
    search_for,
    settle,
    shows,
    toasts,
    type_into,
    visit,
)
from tests.support.made_up import fill, portrait

pytestmark = pytest.mark.browser


def cards(page):
    return expect(page.locator(".people .name"))


def open_person(page, gallery, name):
    visit(page, f"/person?id={gallery.person(name).id}")


def type_day(page, label, digits):
    """The month comes first, as in the browser's language."""
    page.get_by_label(label).click(position={"x": 20, "y": 20})
    page.keyboard.type(digits)


@pytest.mark.parametrize("name", ["![x](y) <b>../a", "**x** :red[y] :smile: $z$ www.a.test a@b.test -> `q`"])
def test_a_name_shows_as_typed(recognizer, page, name):
    recognizer.enroll(name, portrait(1), note=name)
    visit(page, "/gallery")
    cards(page).to_have_text([name])
    click_face(page, name)
    title = page.get_by_role("heading", level=1)
    expect(title).to_contain_text("x")
    assert title.inner_text().replace("\u2060", "").strip() == name
    expect(title.locator("a, img, b, code")).to_have_count(0)


def test_the_search_forgives(recognizer, page):
    for seed, (name, badge) in enumerate((("Pete_Sampras", None), ("Pétros", None), ("Cyd", "B-1042"))):
        recognizer.enroll(name, portrait(seed), external_id=badge)
    visit(page, "/gallery")
    for typed, name in (("pete sampras", "Pete_Sampras"), ("petros", "Pétros"), ("b-10", "Cyd")):
        search_for(page, typed)
        cards(page).to_have_text([name])


def test_filters_and_the_page_number_outlast_a_visit_to_a_person_and_a_reload(recognizer, page):
    fill(recognizer, 300)
    visit(page, "/gallery")
    search_for(page, "00001")
    pick(page, "Sort", "Newest first")
    page.get_by_role("button", name="Page 2").click()
    expect(page.locator(".people .name").first).to_have_text("person 0000151")
    for come_back in (lambda: press(page, "All people"), page.go_back):
        click_face(page, "person 0000150")
        expect(page).to_have_url(re.compile(rf"/person\?id={recognizer.gallery.person('person 0000150').id}$"))
        come_back()
        expect(page.locator(".people .name").first).to_have_text("person 0000151")
    page.reload()
    expect(page.locator(".people .name").first).to_have_text("person 0000151")
    visit(page, f"/gallery?person={recognizer.gallery.person('person 0000007').id}")
    expect(page.get_by_role("heading", level=1)).to_have_text("person 0000007")


@pytest.mark.main_job
def test_many_are_selected_grouped_renewed_exported_and_deleted(recognizer, page):
    fill(recognizer, 6)
    gallery = recognizer.gallery
    visit(page, "/gallery")
    page.get_by_label("Select person 0000001").click()
    page.get_by_label("Select person 0000004").click(modifiers=["Shift"])
    shows(page, "4 selected")
    for message in ("Added to Night: 4 people.", "Nothing was changed. Already in it: 4."):
        press(page, "Group")
        page.get_by_label("A new group").fill("Night")
        press(page, "Save")
        toasts(page, message)
    press(page, "Renew")
    type_day(page, "Last day", "12312099")
    press(page, "Renew")
    toasts(page, "Renewed until 2099-12-31: 4 people.")
    assert [(one.groups, one.expiry) for one in gallery.people(group="night")] == [(("Night",), date(2099, 12, 31))] * 4
    assert json.loads(zipfile.ZipFile(io.BytesIO(downloaded(page, "Export"))).read("manifest.json"))["people"] == 4
    press(page, "Delete")
    gallery.edit("person 0000001", note="renewed at the other desk")
    gallery.remove("person 0000002")
    press(page, "Delete for good")
    toasts(page, "Deleted 2 people. Kept, because somebody changed them meanwhile: 1. Already deleted: 1.")
    cards(page).to_have_text(["person 0000000", "person 0000001", "person 0000005"])


@pytest.mark.parametrize("leave", ["Close", "Cancel"])
def test_an_abandoned_edit_is_not_saved_with_a_later_one(two, page, leave):
    open_person(page, two, "Ada")
    press(page, "Edit")
    type_into(page, "Name", "Abandoned")
    type_day(page, "Last day", "01012030")
    page.get_by_role("dialog").get_by_role("button", name=leave, exact=True).click()
    settle(page)
    press(page, "Edit")
    type_into(page, "Note", "Kept")
    press(page, "Save")
    toasts(page, "Saved. Note: Kept.")
    assert (two.person("Ada").note, two.person("Ada").expiry) == ("Kept", None)
    press(page, "Edit")
    press(page, "Save")
    toasts(page, "Nothing was changed.")


def test_an_emptied_date_is_saved_as_none(two, page):
    two.edit("Ada", consent=date(2026, 1, 2), expiry=date(2099, 3, 4))
    open_person(page, two, "Ada")
    press(page, "Edit")
    for label in ("Agreed on", "Last day"):
        type_day(page, label, "")
        page.keyboard.press("Backspace")
        press(page, "Save")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(f"{label}.* is half typed"))
        page.locator(".day").filter(has_text=label).get_by_role("button", name="Clear").click()
    press(page, "Save")
    toasts(page, "Saved. Agreed on: none. Last day to be matched: none.")
    assert (two.person("Ada").consent, two.person("Ada").expiry) == (None, None)


def test_an_edit_keeps_another_tabs_change_and_asks_before_it_overwrites_one(two, page):
    open_person(page, two, "Ada")
    press(page, "Edit")
    type_into(page, "Note", "Mine")
    two.edit("Ada", note="Theirs", external_id="7")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Note: Theirs")
    assert two.person("Ada").note == "Theirs"
    press(page, "Save")
    toasts(page, "Saved. Note: Mine.")
    assert two.person("Ada").external_id == "7"


def test_a_person_is_merged_into_one_far_down_the_list_and_then_deleted(two, recognizer, page):
    fill(recognizer, 300)
    open_person(page, two, "Bob")
    press(page, "Merge")
    search_for(page, "0000299")
    click_face(page, "person 0000299")
    expect(page.get_by_role("dialog")).to_contain_text("do not look like the same person")
    press(page, "Merge for good")
    toasts(page, "Merged into person 0000299, who has 2 photos now.")
    press(page, "Remove")
    press(page, "Remove for good")
    toasts(page, "has 1 photo now")
    press(page, "Delete")
    assert two.count() == 301
    press(page, "Delete for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Gallery")
    toasts(page, "Deleted person 0000299.")
    assert two.count() == 300


def test_a_person_who_is_deleted_elsewhere_leaves_their_page(two, page):
    open_person(page, two, "Ada")
    two.remove("Ada")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not in the gallery")

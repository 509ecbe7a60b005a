"""The pages lose nothing in silence, and ask before they give somebody access."""

import io
import re
import zipfile
from datetime import date

import openpyxl
import pytest
from playwright.sync_api import expect

from facesim import Member
from facesim.roles import WITHOUT_A_KEY
from tests.support.browser import choose, downloaded, press, second_tab, settle, shows, toasts, type_into, upload, visit
from tests.support.made_up import portrait
from tests.support.running import eventually
from tests.ui.test_batch import FRAUDS, load, table  # noqa: F401

pytestmark = pytest.mark.browser


def exports(gallery):
    return sum(entry.action == "exported" for entry in gallery.history())


def test_a_download_outlasts_the_runs_of_other_tabs_and_is_recorded_once_it_is_fetched(two, page, app):
    visit(page, "/gallery?tab=Backup")
    before = exports(two)
    address = page.get_by_role("link", name="Export the gallery").get_attribute("href")
    other = second_tab(page, "/verify")
    for path in ("/enroll", "/gallery", "/log"):
        visit(other, path)
    assert (app.http.head(address).status_code, exports(two)) == (200, before)
    assert zipfile.ZipFile(io.BytesIO(app.http.get(address).content)).testzip() is None
    assert exports(two) == before + 1
    shows(page, "less than an hour ago")
    gone = app.http.get("/download/unknown")
    assert (gone.status_code, "no longer offered" in gone.text) == (404, True)


def test_a_deleted_member_is_previewed_and_brought_back(two, page, tmp_path):
    two.export_file(backup := tmp_path / "backup.zip")
    two.remove("Ada")
    visit(page, "/gallery?tab=Backup")
    upload(page, backup)
    choose(page, "Skip them")
    press(page, "Preview")
    shows(page, "erased from this gallery: Ada")
    page.get_by_role("textbox", name="Only these people").fill("Ada")
    press(page, "Preview")
    shows(page, "would add 1 person and 1 photo")
    assert two.count() == 1
    press(page, re.compile("^Import$"))
    shows(page, "Imported 1 person")
    assert two.person("Ada").photos == 1


def test_the_page_of_somebody_who_said_no_offers_the_erasure(recognizer, page):
    ada = recognizer.enroll("Ada", portrait(1), external_id="1").id
    list(recognizer.plan_sync([Member("1", agreed=False)]).apply())
    visit(page, f"/person?id={ada}")
    shows(page, "their photos are still stored")
    press(page, "Withdraw consent")
    press(page, "Erase the face for good")
    assert eventually(lambda: recognizer.gallery.person(ada).withdrawn)


def test_enrolling_under_the_name_of_a_member_without_a_photo_asks_first(recognizer, page, photos):
    recognizer.gallery.add("Ada", external_id="1", groups=["Vault"])
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, photos.bob)
    type_into(page, "Name", "Ada")
    choose(page, "This person agreed to be enrolled")
    press(page, re.compile("Enroll$"))
    shows(page, "already a member, in Vault")
    assert recognizer.gallery.person("Ada").photos == 0
    press(page, "Enroll anyway")
    assert eventually(lambda: recognizer.gallery.person("Ada").photos)


def test_adding_photos_never_makes_a_new_person(two, page, photos):
    visit(page, f"/add-photos?person={two.person('Ada').id}")
    choose(page, "Photos")
    upload(page, photos.ada2)
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_count(0)
    choose(page, "This person agreed to be enrolled")
    two.remove("Ada")
    shows(page, "was deleted or merged")
    expect(page.get_by_role("button", name=re.compile("Enroll$"))).to_have_count(0)
    assert [person.name for person in two.people()] == ["Bob"]


def test_renewing_everybody_leaves_out_those_whom_the_roster_let_go(recognizer, page):
    gallery = recognizer.gallery
    gallery.add("Ada", external_id="1", expiry=date(2020, 1, 1))
    gallery.add("Bob", external_id="2")
    list(recognizer.plan_sync([Member("1"), Member("2", has_left=True)]).apply())
    visit(page, "/gallery")
    press(page, "Select all")
    press(page, "Renew")
    expect(page.get_by_role("dialog")).to_contain_text("The roster says that Bob left")
    press(page, "Renew")
    toasts(page, "Renewed")
    assert [person.expired for person in gallery.people()] == [False, True]


def test_somebody_elses_mark_stays_theirs(recognizer, page, photos, table):  # noqa: F811
    gallery = recognizer.gallery
    load(page, table(FRAUDS), [photos.ada, photos.bob, photos.cyd])
    press(page, "Run")
    press(page, "Same person")
    [hashes] = gallery.marks()
    gallery.unmark(hashes)
    # Without keys, every browser has the same caller.
    theirs = recognizer.acting_for(WITHOUT_A_KEY).gallery
    theirs.mark(hashes, "same", reason="Twins")
    before = gallery.marks()
    press(page, "Previous")
    shows(page, "Twins")
    type_into(page, "Your name", "Kim")
    press(page, "Same person")
    settle(page)
    assert gallery.marks() == before


def test_the_mismatches_of_a_sheet_with_two_columns_are_to_be_reviewed(page, photos, table):  # noqa: F811
    load(page, table("a,b\nada.jpg,ada2.jpg\nada.jpg,bob.jpg\n"), [photos.ada, photos.ada2, photos.bob])
    press(page, "Run")
    sheet = openpyxl.load_workbook(io.BytesIO(downloaded(page, "to-review.xlsx"))).active
    assert ("ada.jpg", "bob.jpg") in [row[:2] for row in sheet.values]

"""Correcting a batch on its page: more photos, another sheet, and pairs that cannot be scored."""

import csv
import shutil

import pytest
from playwright.sync_api import expect

from tests.batch.test_tables import workbook
from tests.support.browser import choose, downloaded, pick, press, shows, type_into, unfold, upload, visit
from tests.ui.test_batch import load, metric

pytestmark = pytest.mark.browser


def file_at(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def results_of(page):
    return list(csv.DictReader(downloaded(page, "results.csv").decode("utf-8-sig").splitlines()))


def test_a_corrected_photo_replaces_its_namesake_once_that_is_confirmed(page, photos, tmp_path):
    load(page, file_at(tmp_path / "pairs.csv", b"a,b\nada.jpg,bob.jpg\n"), [photos.ada, photos.bob])
    corrected = file_at(tmp_path / "bob.jpg", photos.ada2.read_bytes())
    press(page, "Run")
    for answer, matches in (("Keep the old photo", "0"), ("Replace", "1")):
        unfold(page, "and 2 photos")
        upload(page, corrected)
        shows(page, "already uploaded")
        expect(page.get_by_role("button", name="Run")).to_be_disabled()
        press(page, answer)
        press(page, "Run")
        metric(page, "Match").to_contain_text(matches)


def test_a_corrected_photo_asks_which_of_two_namesakes_it_replaces(page, photos, tmp_path):
    file_at(tmp_path / "all/old/1.jpg", photos.ada.read_bytes())
    file_at(tmp_path / "all/new/1.jpg", photos.bob.read_bytes())
    visit(page, "/batch")
    upload(page, file_at(tmp_path / "pairs.csv", b"a,b\nold/1.jpg,new/1.jpg\n"))
    choose(page, "A folder")
    upload(page, tmp_path / "all")
    choose(page, "Files")
    upload(page, file_at(tmp_path / "1.jpg", photos.ada2.read_bytes()))
    pick(page, "Photo to replace", "all/new/1.jpg")
    press(page, "Replace")
    press(page, "Run")
    metric(page, "Match").to_contain_text("1")


def test_a_second_folder_with_the_same_files_changes_no_result(page, photos, tmp_path):
    visit(page, "/batch")
    upload(page, file_at(tmp_path / "pairs.csv", b"a,b\nada.jpg,ada2.jpg\n"))
    choose(page, "A folder")
    for name in ("monday", "tuesday"):
        upload(page, shutil.copytree(photos.folder, tmp_path / name))
    press(page, "Run")
    metric(page, "Match").to_contain_text("1")


def test_a_workbooks_sheets_are_offered(page, photos, tmp_path):
    content = workbook(March=[["ada.jpg", "bob.jpg"]], April=[["ada.jpg", "ada2.jpg"]], Empty=[])
    load(page, file_at(tmp_path / "pairs.xlsx", content), [photos.ada, photos.ada2, photos.bob])
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
    pick(page, "Sheet", "Empty")
    shows(page, "is empty")
    pick(page, "Sheet", "April")
    press(page, "Run")
    metric(page, "Match").to_contain_text("1")


def test_pairs_without_a_score_can_be_dismissed_and_brought_back(page, photos, tmp_path):
    table = file_at(tmp_path / "pairs.csv", b"a,b\nada.jpg,broken.jpg\nada.jpg,gone.jpg\nada.jpg,blank.jpg\n")
    load(page, table, [photos.ada, photos.blank, file_at(tmp_path / "broken.jpg", b"oops")])
    press(page, "Run")
    press(page, "Dismiss this pair")
    metric(page, "To review").to_contain_text("2")
    visit(page, "/batch")
    shows(page, "2 of 3")
    assert [row["dismissed"] for row in results_of(page)] == ["true", "", ""]
    press(page, "Dismiss all 2")
    metric(page, "To review").to_contain_text("0")
    assert b"<h2>Dismissed (3)</h2>" in downloaded(page, "report.html")
    # The page ignores a click that could be the second half of a double click.
    page.wait_for_timeout(500)
    press(page, "Undo")
    metric(page, "To review").to_contain_text("1")


def test_a_reviewer_without_a_key_is_shown_by_their_own_name_or_by_none(recognizer, page, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada, external_id="1001")
    load(page, file_at(tmp_path / "pairs.csv", b"external_id,photo\n1001,bob.jpg\n"), [photos.bob, photos.cyd])
    press(page, "Run")
    press(page, "Different people")
    assert [row["marked_by"] for row in results_of(page)] == [""]
    type_into(page, "Your name", "Kim")
    shows(page, "Marked as different people by Kim")
    shows(page, "Ada · ID 1001")
    assert [row["marked_by"] for row in results_of(page)] == ["Kim"]
    assert "no key" not in page.get_by_test_id("stMain").inner_text()
    assert b"no key" not in downloaded(page, "report.html")

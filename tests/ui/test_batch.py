"""The Batch page."""

import io
import re
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import (
    choose,
    downloaded,
    fix_the_threshold,
    open_page,
    pick,
    press,
    second_tab,
    settle,
    shows,
    slide,
    upload,
    visit,
)

pytestmark = pytest.mark.browser


@pytest.fixture
def table(tmp_path):
    def table(text, name="pairs.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return table


def load(page, table, photos):
    visit(page, "/batch")
    upload(page, table)
    upload(page, photos)
    shows(page, f"{len(photos)} photos")


def metric(page, title):
    return expect(page.get_by_test_id("stMetric").filter(has=page.get_by_text(title, exact=True)))


def test_a_batch_is_run_reviewed_and_downloaded_with_its_marks(page, photos, table):
    rows = "photos\\ada.jpg;ada2.jpg;;=1+1\nada2.jpg;<script>.jpg;;\nada2.jpg;bob.jpg;yes;\n"
    load(page, table(f"a;b;label;note\n{rows}"), [photos.ada, photos.ada2, photos.bob])
    press(page, "Run")
    shows(page, "disagrees with its label")
    expect(page.get_by_alt_text("The photo")).to_have_count(2)
    press(page, "Different people")
    shows(page, "<script>.jpg", exact=True)
    shows(page, "Photo not found", exact=True)
    visit(page, "/batch")
    shows(page, "2 of 3. 1 marked")
    assert b",true,ok,folder not found (a),,'=1+1" in downloaded(page, "results.csv")
    sheet = openpyxl.load_workbook(io.BytesIO(downloaded(page, "to-review.xlsx"))).active
    assert [row[-2] for row in sheet.values] == ["marked", None, None, "different"]
    assert b"&lt;script&gt;.jpg" in downloaded(page, "report.html")
    page.get_by_role("radio", name="Not scored").click()
    shows(page, "Pair 2")


def test_the_sample_sheet_is_recognised_and_a_column_can_be_corrected(page, photos, table, tmp_path):
    visit(page, "/batch")
    (tmp_path / "sample.xlsx").write_bytes(downloaded(page, "Sample sheet"))
    upload(page, tmp_path / "sample.xlsx")
    expect(page.get_by_role("combobox", name="Known answer")).to_have_value("Same person")
    press(page, "Remove")
    upload(page, table("old,new,desk\nada.jpg,bob.jpg,ada2.jpg\n"))
    shows(page, "Choose the columns here")
    assert "--" not in page.get_by_test_id("stMain").inner_text()
    pick(page, "First photo", "old")
    pick(page, "Second photo", "desk")
    upload(page, [photos.ada, photos.ada2])
    press(page, "Run")
    metric(page, "Match").to_contain_text("1")


def test_results_follow_the_threshold_and_the_gallery_and_go_with_their_table(two, page, photos, table):
    load(page, table("name,photo\nAda,ada2.jpg\nBob,bob2.jpg\n"), [photos.ada2, photos.bob2])
    press(page, "Run")
    metric(page, "Match").to_contain_text("2")
    two.remove("Bob")
    metric(page, "Not scored").to_contain_text("1")
    fix_the_threshold(page, "End")
    metric(page, "Match").to_contain_text("0")
    page.get_by_text("and 2 photos").click()
    page.get_by_role("button", name="Remove").first.click()
    shows(page, "changed since the last run")
    expect(page.get_by_test_id("stMetric")).to_have_count(0)


def test_faces_stay_out_of_the_report_after_a_failed_run(page, photos, table):
    good = table("a,b,label\nada.jpg,bob.jpg,yes\n")
    load(page, good, [photos.ada, photos.bob])
    press(page, "Run")
    assert b"data:image/jpeg" in downloaded(page, "report.html")
    choose(page, "Faces in the report")
    page.get_by_text("and 2 photos").click()
    for file, outcome in ((table("a,b\nx.jpg,y.jpg\n", "bad.csv"), "are not in the uploaded"), (good, "Results")):
        page.get_by_role("button", name="Remove").first.click()
        settle(page)
        upload(page, file)
        press(page, "Run")
        shows(page, outcome)
    assert b"data:image/jpeg" not in downloaded(page, "report.html")


@pytest.fixture
def many(photos, tmp_path):
    """Photos of six faces each, which take long enough to be interrupted."""
    (tmp_path / "many").mkdir()
    return [shutil.copy(assets.GROUP_PHOTO, tmp_path / "many" / f"{number}.jpg") for number in range(200)]


def test_a_run_outlasts_a_control_another_page_and_a_reload(page, many, table):
    load(page, table("a,b\n" + "".join(f"{number}.jpg,{number + 1}.jpg\n" for number in range(59))), many[:60])
    press(page, "Run")
    expect(page.get_by_role("button", name="Stop", exact=True).last).to_be_visible()
    slide(page, "ArrowRight")
    open_page(page, "Log")
    page.reload()
    open_page(page, "Batch")
    metric(page, "Pairs").to_contain_text("59", timeout=120_000)
    expect(page.get_by_role("button", name="Strictness")).to_contain_text("1 in 10,000")
    press(page, "Start over")
    press(page, "Forget them")
    visit(page, "/batch")
    shows(page, "What to check")


@pytest.mark.parametrize("path", ["/batch", "/gallery?tab=Roster"])
def test_200_uploads_leave_the_page_short(page, many, path):
    visit(page, path)
    upload(page, many if path == "/batch" else many[0].parent, 1)
    shows(page, re.compile("200 photos|199.jpg|0.jpg"))
    heights = page.locator("html, [data-testid=stApp], [data-testid=stMain]").evaluate_all(
        "all => all.map(one => one.scrollHeight)"
    )
    assert max(heights) < 1200


def test_correcting_another_column_keeps_a_name_that_is_joined_from_two(recognizer, page, photos, table):
    recognizer.enroll("Ada Lovelace", photos.ada)
    load(page, table("First name,Last name,Photo,ok\nAda,Lovelace,ada2.jpg,yes\n"), [photos.ada2, photos.bob])
    pick(page, "Known answer", "ok")
    shows(page, "Names are joined from First name and Last name")
    press(page, "Run")
    metric(page, "Match").to_contain_text("1")
    other = second_tab(page, "/batch")
    choose(other, "Faces in the report")
    for is_checked, count in ((False, 1), (True, 0)):
        expect(page.get_by_role("switch", name="Faces in the report", checked=is_checked)).to_have_count(count)

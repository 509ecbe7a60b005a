"""The Batch page."""

import io
import re
import shutil
import socket
import sys
from contextlib import suppress

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import (
    browsing,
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
    strictness,
    type_into,
    unfold,
    upload,
    visit,
)
from tests.support.loopback import Relay
from tests.support.running import running_app

pytestmark = pytest.mark.browser


@pytest.fixture
def table(tmp_path):
    def table(text, name="pairs.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return table


def upload_table(page, table):
    """The table's field goes once the table is taken. Until then it is the first field, and would get the photos."""
    upload(page, table)
    expect(page.locator("input[type=file]:not([multiple])")).to_have_count(0)


def load(page, table, photos):
    visit(page, "/batch")
    upload_table(page, table)
    upload(page, photos)
    shows(page, f"{len(photos)} photos")


def metric(page, title):
    return expect(page.get_by_test_id("stMetric").filter(has=page.get_by_text(title, exact=True)))


@pytest.mark.main_job
def test_a_batch_is_run_reviewed_and_downloaded_with_its_marks(page, photos, table):
    rows = "photos\\ada.jpg;ada2.jpg;;=1+1\nada2.jpg;<script>.jpg;;\nada2.jpg;bob.jpg;yes;\n"
    load(page, table(f"a;b;label;note\n{rows}"), [photos.ada, photos.ada2, photos.bob])
    press(page, "Run")
    shows(page, "The result differs from the known answer.")
    shows(page, "Missed matches: 1 of 1 pair of the same person did not match.")
    expect(page.get_by_alt_text("The photo")).to_have_count(2)
    press(page, "Different people")
    shows(page, "Second photo: <script>.jpg", exact=True)
    shows(page, "Photo not found", exact=True)
    visit(page, "/batch")
    shows(page, "2 of 3. 1 reviewed")
    assert b",true,ok,folder not found (a),,'=1+1" in downloaded(page, "results.csv")
    sheet = openpyxl.load_workbook(io.BytesIO(downloaded(page, "to-review.xlsx"))).active
    assert [row[-7] for row in sheet.values] == ["marked", None, None, "different"]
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
    unfold(page, "and 2 photos")
    page.get_by_role("button", name="Remove").first.click()
    shows(page, "changed since the last run")
    expect(page.get_by_test_id("stMetric").filter(visible=True)).to_have_count(0)


def test_faces_stay_out_of_the_report_after_a_failed_run(page, photos, table):
    good = table("a,b,label\nada.jpg,bob.jpg,yes\n")
    load(page, good, [photos.ada, photos.bob])
    press(page, "Run")
    assert b"data:image/jpeg" in downloaded(page, "report.html")
    choose(page, "Show faces in the report")
    unfold(page, "and 2 photos")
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
    open_page(page, "Log", "Front desk")
    page.reload()
    open_page(page, "Batch")
    metric(page, "Pairs").to_contain_text("59", timeout=120_000)
    expect(strictness(page)).to_contain_text("1 in 10,000")
    press(page, "Start over")
    press(page, "Clear the batch")
    visit(page, "/batch")
    shows(page, "Table and photos")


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
    choose(other, "Show faces in the report")
    for is_checked, count in ((False, 1), (True, 0)):
        expect(page.get_by_role("switch", name="Show faces in the report", checked=is_checked)).to_have_count(count)


FRAUDS = "Badge,On file,Selfie\n17,ada.jpg,bob.jpg\n18,ada.jpg,cyd.jpg\n19,bob.jpg,cyd.jpg\n"


@pytest.mark.parametrize("pause", [0, 150, 400])
def test_a_double_click_makes_one_mark(page, photos, table, recognizer, pause):
    load(page, table(FRAUDS), [photos.ada, photos.bob, photos.cyd])
    press(page, "Run")
    page.get_by_role("button", name="Same person").hover()
    # The page itself times the clicks, because a busy machine would stretch the test's own pause.
    page.evaluate(
        """async (pause) => {
          const click = () => document.querySelector(".st-key-batch-marks .stButton button").click();
          const began = performance.now();
          click();
          await new Promise((go) => setTimeout(go, pause));
          if (performance.now() - began < 490) click();
        }""",
        pause,
    )
    shows(page, "2 of 3. 1 reviewed")
    settle(page)
    assert [mark.verdict for mark in recognizer.gallery.marks().values()] == ["same"]


def test_marks_by_keyboard_say_who_and_why_count_in_the_report_and_outlast_a_restart(folder, photos, table):
    three = [photos.ada, photos.bob, photos.cyd]
    with running_app(folder) as app, browsing(base_url=app.url) as page:
        load(page, table(FRAUDS), three)
        press(page, "Run")
        shows(page, re.compile("Badge: 1[789]"))
        shows(page, re.compile("On file: .*jpg"))
        type_into(page, "Your name", "Kim")
        type_into(page, "Reason", "Dad's *old* photo")
        page.get_by_text("Marks are saved").click()
        page.keyboard.press("s")
        shows(page, "2 of 3. 1 reviewed")
        page.keyboard.press("ArrowLeft")
        shows(page, re.compile(r"Marked as the same person by Kim at .*Dad's \*old\* photo"))
        assert b"1 mark overrules" in downloaded(page, "report.html")
        address = page.url.removeprefix(app.url)
    with running_app(folder) as app, browsing(base_url=app.url) as page:
        visit(page, address)
        shows(page, "no longer here")
        load(page, table(f"{FRAUDS}20,ada2.jpg,bob.jpg\n"), [*three, photos.ada2])
        press(page, "Run")
        metric(page, "To review").to_contain_text("3")
        assert downloaded(page, "results.csv").count(b"Dad's *old* photo") == 1


def test_a_mark_counts_in_who_appears_twice_and_no_repeat_gives_no_warning(page, photos, recognizer):
    visit(page, "/batch")
    upload(page, [photos.ada, photos.bob], 1)
    press(page, "Run")
    shows(page, "0 people appear")
    assert "Check the columns" not in page.get_by_test_id("stMain").inner_text()
    unfold(page, "2 photos")
    upload(page, [photos.ada2], 1)
    press(page, "Run")
    shows(page, "1 person appears")
    page.get_by_role("radio", name="Match", exact=True).click()
    settle(page)
    press(page, "Different people")
    shows(page, "0 people appear")
    type_into(page, "Reason", "Sisters")
    shows(page, re.compile("Marked as different people.*Sisters"))
    press(page, "Remove the mark")
    shows(page, "1 person appears")


def test_the_page_says_which_job_it_guessed_and_leads_with_what_does_not_match(page, photos, table, tmp_path):
    for number, photo in enumerate((photos.ada, photos.ada2, photos.bob)):
        (tmp_path / "DCIM" / f"10{number}APPLE").mkdir(parents=True)
        shutil.copy(photo, tmp_path / "DCIM" / f"10{number}APPLE")
    visit(page, "/batch")
    page.get_by_role("radio", name="A folder").click()
    settle(page)
    upload(page, tmp_path / "DCIM", 1)
    press(page, "Run")
    shows(page, re.compile("That is a guess.*1 person appears"))
    unfold(page, "3 photos")
    choose(page, "Treat each subfolder as one person, and count the errors")
    press(page, "Run")
    metric(page, "Pairs").to_contain_text("3")
    unfold(page, "3 photos")
    upload(page, table("Card,Selfie\nada.jpg,ada2.jpg\nada.jpg,bob.jpg\nTotal,2\n"))
    press(page, "Run")
    shows(page, "Selfie: bob.jpg")
    shows(page, "Skipped 1 row of totals")


def test_a_browser_that_falls_silent_keeps_its_batch_and_one_that_is_closed_does_not(folder, photos, table):
    hasty = "from facesim.ui import workspace; workspace.KEPT_SECONDS = 1; from facesim.cli import main; main()"
    with (
        running_app(folder, command=[sys.executable, "-c", hasty, "app", "--port"]) as app,
        Relay(int(app.url.rpartition(":")[2])) as relay,
        browsing(base_url=f"http://127.0.0.1:{relay.port}") as page,
    ):
        load(page, table(FRAUDS), [photos.ada, photos.bob, photos.cyd])
        press(page, "Run")
        metric(page, "Pairs").to_contain_text("3")
        relay.admits = lambda first_bytes: False
        for end in (end for pair in relay.pairs for end in pair):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        page.wait_for_timeout(5000)
        relay.admits = lambda first_bytes: True
        visit(page, "/batch")
        metric(page, "Pairs").to_contain_text("3")
        later = page.context.new_page()
        page.close()
        later.wait_for_timeout(5000)
        visit(later, "/batch")
        shows(later, "Table and photos")


def test_verify_takes_the_face_that_is_clicked_and_notices_a_copy(page, photos):
    visit(page, "/verify")
    upload(page, photos.bob2)
    upload(page, assets.GROUP_PHOTO, 1)
    verdicts = []
    for face in range(1, 7):
        page.get_by_label(f"Face {face}").click()
        expect(page.get_by_label(f"Face {face}")).to_have_attribute("aria-pressed", "true")
        settle(page)
        verdicts.append(page.get_by_test_id("stAlert").first.inner_text().split("\n")[0])
    assert sorted(verdicts) == ["Match", *["No match"] * 5]
    upload(page, photos.bob)
    page.get_by_label(f"Face {verdicts.index('Match') + 1}").click()
    shows(page, "Match, but the same picture")

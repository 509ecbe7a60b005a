"""The Attendance page, the encrypted backup and the History page, in a real browser."""

import io
import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from playwright.sync_api import expect

from facesim import Caller, Recognizer
from facesim.database import schema
from tests.support.browser import (
    browsing,
    choose,
    download,
    downloaded,
    pick,
    press,
    search_for,
    settle,
    shows,
    toasts,
    type_into,
    upload,
    visit,
)
from tests.support.inside import database_of
from tests.support.past import Past
from tests.support.running import FACESIM, running_app

pytestmark = pytest.mark.browser
TOKYO = ZoneInfo("Asia/Tokyo")
# The app, with a clock that the test moves on through a file.
WITH_A_CLOCK = """
import datetime, pathlib, sys
from facesim.ui.pages import attendance
class Clock(datetime.datetime):
    @classmethod
    def now(cls, zone=None):
        return datetime.datetime.now(zone) - datetime.timedelta(int(pathlib.Path(DAYS_BEHIND).read_text() or 0))
attendance.datetime = Clock
from facesim.cli import main
main()
"""


@pytest.fixture
def past(recognizer):
    past = Past(recognizer, datetime.now(UTC) - timedelta(70))
    past.watched(datetime.now(UTC) - timedelta(70))
    yield past
    with database_of(recognizer).writing() as transaction:
        for table in (schema.watches, schema.log_periods):
            transaction.execute(table.delete())


def click_cell(page, x, y=52):
    table = page.get_by_test_id("stDataFrame").last
    table.hover(position=(place := {"x": x, "y": y}))
    table.click(position=place, delay=100)
    settle(page)


def test_a_download_holds_what_is_shown_and_is_named_for_it(past, page):
    ada, _, _ = (past.joined(name, groups=groups) for name, groups in (("Ada", ["A/B"]), ("Bob", ["A/B"]), ("Cyd", [])))
    past.seen(ada, yesterday := datetime.now(TOKYO) - timedelta(1))
    visit(page, "/attendance")
    pick(page, "Days", "Yesterday")
    pick(page, "Group", "A/B")
    pick(page, "Show", "Did not come")
    file = download(page, "Download .csv")
    assert file.suggested_filename == f"attendance-A-B-did-not-come-{yesterday.date()}.csv"
    assert [line.split(",")[1] for line in file.path().read_text().splitlines()[1:]] == ["Bob"]


def test_a_month_opens_as_a_grid_whose_cells_excuse_and_add_a_visit(past, page):
    past.joined("Ada")
    visit(page, "/attendance")
    pick(page, "Days", "Last month")
    for label, remark in (("Excuse this day", "Ada is excused on"), ("Add a visit", "Ada is checked in on")):
        click_cell(page, 900)
        expect(page.get_by_role("dialog")).to_contain_text("Did not come" if label.startswith("Excuse") else "Excused")
        press(page, label)
        if label == "Add a visit":
            type_into(page, "Came at", "9:00")
            type_into(page, "Left at", "11:30")
        press(page, re.compile("^(Excuse|Check in)$"))
        toasts(page, remark)
    excuse, came = past.gallery.visits()
    assert (excuse.excused, came.time - excuse.time) == (True, timedelta(hours=9))
    grid = list(openpyxl.load_workbook(io.BytesIO(downloaded(page, "Download .xlsx"))).active.values)
    assert (grid[1][0], grid[1][1 + came.time.astimezone(TOKYO).day]) == ("Ada", 2.5)
    visit(page, f"/person?id={came.id}")
    choose(page, "Last month")
    shows(page, re.compile(r"Came: 1, Absent: \d+, Hours: 2.5"))


def test_a_page_that_is_left_open_past_midnight_shows_the_new_day(folder, tmp_path):
    with Recognizer(folder) as stored:
        Past(stored, datetime.now(UTC) - timedelta(9)).joined("Ada")
    (behind := tmp_path / "days").write_text("1")
    command = [FACESIM[0], "-c", f"DAYS_BEHIND = {str(behind)!r}{WITH_A_CLOCK}", "app", "--port"]
    with running_app(folder, command=command) as app, browsing(base_url=app.url, timezone_id="UTC") as page:
        visit(page, "/attendance")
        shows(page, f"{datetime.now(UTC).date() - timedelta(1)}: No camera")
        behind.write_text("0")
        shows(page, f"{datetime.now(UTC).date()}: No camera")
        press(page, "Opening hours: not set")
        type_into(page, "Opening hours", "0:00-23:59")
        press(page, "Save")
        toasts(page, re.compile("Opening hours.+ 0"))


def test_a_backup_is_encrypted_and_restored_on_the_page(two, recognizer, page, tmp_path):
    recognizer.cameras.add("Lab", "rtsp://admin:hunter2@127.0.0.1:9/stream")
    visit(page, "/gallery?tab=Backup")
    shows(page, "must be set again after a restore")
    press(page, "Export encrypted")
    for again, words in (("another one", "The two passphrases do not match"), ("a long phrase", "nobody can open it")):
        page.get_by_label("Passphrase", exact=True).fill("a long phrase")
        page.get_by_label("Repeat the passphrase", exact=True).fill(again)
        press(page, "Continue")
        expect(page.get_by_role("dialog")).to_contain_text(words)
    (backup := tmp_path / "backup.zip.age").write_bytes(downloaded(page, "Download the backup"))
    two.remove("Ada", "Bob")
    visit(page, "/gallery?tab=Backup")
    upload(page, backup)
    page.get_by_role("textbox", name="Only these people").fill("Ada\nBob")
    for phrase, words in (("a wrong phrase", "the passphrase is wrong"), ("a long phrase", "Imported 2 people")):
        page.get_by_label("Passphrase of the backup", exact=True).fill(phrase)
        press(page, re.compile("^Import$"))
        shows(page, words)
    assert [person.photos for person in two.people()] == [1, 1]


def test_the_history_is_filtered_and_counts_what_a_shorter_retention_deletes(two, recognizer, page):
    key = f"Desk {time.time()}"
    recognizer.acting_for(Caller(key, "desk")).gallery.edit("Ada", note="Hat")
    visit(page, "/history")
    pick(page, "Changed by", key)
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("Set the note")
    search_for(page, "bob")
    shows(page, "No entries match")
    with database_of(recognizer).writing() as transaction:
        entry = schema.history.update().where(schema.history.c.key == key)
        transaction.execute(entry.values(time=datetime.now(UTC) - timedelta(200)))
    press(page, "Kept for 365 days")
    page.get_by_label("Days to keep an entry", exact=True).fill("100")
    press(page, "Save")
    assert two.settings.history_days == 365
    press(page, "Delete 1 entry")
    toasts(page, "kept for 100 days")

"""How long each click takes, here and in the last release, with 5,000 people of three photos and 100,000 visits."""

import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page

from benchmarks import release
from benchmarks.measuring import table
from facesim import Recognizer
from tests.support import assets
from tests.support.browser import browsing, entries_of, settle, visit
from tests.support.faces import another_photo, head
from tests.support.made_up import npz, units
from tests.support.running import environment, running_app

PEOPLE = 5000
VISITS = 100_000
_TURNS = 4
_QUIET_SECONDS = 0.35
_ADD_VISITS = f"""
WITH RECURSIVE counter(number) AS (SELECT 0 UNION ALL SELECT number + 1 FROM counter WHERE number < {VISITS - 1})
INSERT INTO visits (person_id, time, last_seen, score)
SELECT 1 + number % {PEOPLE}, time, time, 0.7
FROM (SELECT number, datetime('now', (-20 * number) || ' seconds') || '.000000' AS time FROM counter)
"""


def _fill_with_the_release(code: Path, gallery: Path) -> None:
    vectors = units(PEOPLE).repeat(3, axis=0) + 0.6 * units(3 * PEOPLE, 1)
    names = np.repeat([f"person {number}" for number in range(PEOPLE)], 3)
    (code / "people.npz").write_bytes(npz(names, vectors).read())
    for words in (["import", "people.npz", "--pack", "sface"], ["settings", "--log"]):
        command = [sys.executable, "-m", "facesim", "gallery", *words, "--gallery", gallery]
        subprocess.run(command, cwd=code, env=environment(), check=True, capture_output=True)
    crop = cv2.imencode(".png", Recognizer().portrait(head("ada")).crop)[1].tobytes()
    with closing(sqlite3.connect(gallery / "gallery.db")) as database, database:
        database.execute("UPDATE samples SET crop = ?, quality = 0.9", [crop])
        database.execute(_ADD_VISITS)


def _steps(page: Page, photos: list[Path]) -> Iterator[tuple[str, Callable[[], object]]]:
    def click(selector: str) -> Callable[[], None]:
        return page.locator(selector).first.click

    def upload(number: int) -> Callable[[], None]:
        return lambda: page.locator("input[type=file]").nth(number).set_input_files(photos[number])

    yield "Gallery", click("header a:has-text('Gallery')")
    yield "A person", click(".people a")
    yield "Back to the list", click("text=All people")
    for tab in ("Audit", "Roster", "Backup"):
        yield tab, click(f"role=tab[name='{tab}']")
    sections = dict.fromkeys(("Desk", "Log", "Attendance", "Cameras"), "Front desk")
    for title, section in (sections | dict.fromkeys(("Calibrate", "History"), "Settings")).items():
        entries_of(page, section)
        yield title, click(f"[role=menuitem]:has-text('{title}')")
    for title in ("Batch", "Enroll", "Identify"):
        yield title, click(f"header a:has-text('{title}')")
    yield "Identify: choose Upload", click("text=/^Upload$/")
    yield "Identify: a photo", upload(0)
    yield "Verify", click("header a:has-text('Verify')")
    yield "Verify: the first photo", upload(0)
    yield "Verify: the second photo", upload(1)


def _seconds_to_answer(page: Page, action: Callable[[], object]) -> float:
    """The time until the last run has ended. One click may lead to several, so it waits until no more follow."""
    traffic = page.traffic
    start = time.perf_counter()
    asked = traffic.runs_asked
    action()

    def is_answered() -> bool:
        is_quiet = time.perf_counter() > traffic.answered_at + _QUIET_SECONDS
        return traffic.runs_asked > asked and not traffic.is_run_awaited and is_quiet

    while not is_answered():
        assert time.perf_counter() - start < 60
        page.wait_for_timeout(10)
    return traffic.answered_at - start


def run(scratch: Path) -> None:
    code = release.unpacked(scratch)
    models = shutil.copytree(assets.models(), scratch / "models")
    _fill_with_the_release(code, scratch / "released")
    shutil.copytree(scratch / "released", scratch / "now")
    photos = [scratch / "first.jpg", scratch / "second.jpg"]
    head("ada").save(photos[0])
    another_photo("ada").save(photos[1])
    seconds: dict[str, tuple[list[float], list[float]]] = {}
    with ExitStack() as stack:
        now = stack.enter_context(running_app(scratch / "now"))
        released = stack.enter_context(running_app(scratch / "released", "--models", str(models), cwd=code))
        # They take turns, because a shared machine's speed drifts.
        for _ in range(_TURNS):
            for column, app in enumerate((now, released)):
                with browsing() as page:
                    visit(page, f"{app.url}/verify")
                    for title, action in _steps(page, photos):
                        seconds.setdefault(title, ([], []))[column].append(_seconds_to_answer(page, action))
                    settle(page)
    rows = []
    for title, ((first, *later), (first_released, *later_released)) in seconds.items():
        times = first, first_released, statistics.median(later), statistics.median(later_released)
        rows.append([title, *(f"{value:.2f}" for value in times)])
    table(["Seconds", "First after a start", "In the release", "Later", "In the release"], rows)

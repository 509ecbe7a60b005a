"""How long each page takes to show, with 5,000 people of three photos each and a log of 100,000 visits."""

import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import table
from facesim import Recognizer
from facesim.database import schema
from tests.support.browser import browsing, entries_of, settle, visit
from tests.support.faces import clip
from tests.support.inside import database_of
from tests.support.made_up import npz, units
from tests.support.running import running_app

PEOPLE, VISITS = 5000, 100_000
# What is clicked, and what shows that the page is there.
_STEPS = {
    "Gallery": ("header a:has-text('Gallery')", ".people .name >> nth=47"),
    "A person": (".people a >> nth=0", "text=Quality >> nth=2"),
    "Back to the list": ("text=All people", ".people .name >> nth=47"),
    "Audit": ("role=tab[name='Audit']", "text=the worst first"),
    "Roster": ("role=tab[name='Roster']", "text=Preview"),
    "Backup": ("role=tab[name='Backup']", "text=Export the gallery"),
    "Log": ("[role=menuitem]:has-text('Log')", "[data-testid=stDataFrame] canvas >> nth=0"),
    "Attendance": ("[role=menuitem]:has-text('Attendance')", "text=Download .csv"),
    "Cameras": ("[role=menuitem]:has-text('Cameras')", "text=Where arrivals are sent"),
    "Calibrate": ("[role=menuitem]:has-text('Calibrate')", "text=Now in use"),
    "Batch": ("header a:has-text('Batch')", "text=2. The photos"),
    "Verify": ("header a:has-text('Verify')", "text=Second photo"),
    "Enroll": ("header a:has-text('Enroll')", "text=Start capture >> nth=0"),
    "Identify": ("header a:has-text('Identify')", "text=Just seen"),
}
_SECTIONS = {"Log": "Front desk", "Attendance": "Front desk", "Cameras": "Front desk", "Calibrate": "Settings"}


def _fill(recognizer: Recognizer) -> None:
    vectors = units(PEOPLE).repeat(3, axis=0) + 0.6 * units(3 * PEOPLE, 1)
    recognizer.gallery.import_file(npz(np.repeat([f"person {number}" for number in range(PEOPLE)], 3), vectors))
    recognizer.gallery.configure(log=True)
    crop, now = cv2.imencode(".png", recognizer.portrait(clip("ada")[0]).crop)[1].tobytes(), datetime.now(UTC)
    times = (now - timedelta(seconds=20 * number) for number in range(VISITS))
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.samples.update().values(crop=crop, quality=0.9))
        rows = [
            {"person_id": 1 + row % PEOPLE, "time": time, "last_seen": time, "score": 0.7}
            for row, time in enumerate(times)
        ]
        transaction.execute(schema.visits.insert(), rows)


def run(scratch: Path) -> None:
    with Recognizer(scratch / "gallery", pack="sface") as recognizer:
        _fill(recognizer)
    seconds: dict[str, list[float]] = {title: [] for title in _STEPS}
    with running_app(scratch / "gallery") as app, browsing() as page:
        for _ in range(4):
            visit(page, f"{app.url}/verify")
            for title, (control, sign) in _STEPS.items():
                if title in _SECTIONS:
                    entries_of(page, _SECTIONS[title])
                start = time.perf_counter()
                page.click(control)
                while not page.is_visible(sign):
                    assert time.perf_counter() - start < 30, title
                    time.sleep(0.02)
                seconds[title].append(time.perf_counter() - start)
                settle(page)
    rows = (
        [title, f"{first:.2f} s", f"{statistics.median(later):.2f} s"] for title, (first, *later) in seconds.items()
    )
    table(["Page", "First after a start", "Later"], rows)

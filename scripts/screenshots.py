"""Take the manual's screenshots from the running app: `python -m scripts.screenshots`.

Only faces that may be published appear: NASA's portrait of Eileen Collins, and Intel's sample videos.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page, expect
from skimage import data

from facesim import Recognizer
from tests.support import assets
from tests.support.browser import browsing, choose, pick, press, settle, unfold, upload, visit
from tests.support.past import Past
from tests.support.running import facesim, running_app

IMAGES = assets.ROOT / "docs" / "images"
_CLIPS = ("book.mkv", "walk.mkv", "head-pose-face-detection-female-and-male.gif")
_DAYS = 12


def _save(page: Page, name: str, height: int) -> None:
    page.set_viewport_size({"width": 1100, "height": height})
    page.mouse.move(0, 0)
    page.wait_for_timeout(800)
    page.screenshot(path=IMAGES / name)


def _astronaut() -> np.ndarray:
    return cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)


def _before_a_webcam() -> list[np.ndarray]:
    turned = cv2.warpAffine(_astronaut(), cv2.getRotationMatrix2D((225, 120), 6, 1.1), (512, 512))
    return [cv2.resize(cv2.flip(turned[20:320, 40:440], 1), (640, 480))] * 2


def _of_an_empty_gallery(url: str, folder: Path) -> None:
    for clip in _CLIPS:
        frames = assets.frames(clip)
        for number, frame in enumerate(frames[:: len(frames) // 4][:4]):
            cv2.imwrite(folder / f"{clip[:4]}-{number}.jpg", frame)
    with browsing(base_url=url) as page:
        visit(page, "/verify?example=1")
        for _ in range(8):
            page.get_by_role("slider", name="Blur").press("ArrowRight")
            settle(page)
        page.get_by_role("heading", level=1).click()
        _save(page, "example.png", 880)
        visit(page, "/enroll")
        choose(page, "Many people")
        choose(page, "Unsorted photos")
        upload(page, folder, 1)
        press(page, "Find the people in")
        expect(page.get_by_role("group", name="Cluster 1", exact=True)).to_be_visible()
        _save(page, "clusters.png", 900)


def _of_a_member(url: str, folder: Path) -> None:
    cv2.imwrite(folder / "today.jpg", cv2.GaussianBlur(_before_a_webcam()[0], (0, 0), 3))
    with browsing(_before_a_webcam(), base_url=url) as page:
        visit(page, "/")
        expect(page.locator(".who bdi")).to_have_text("Eileen Collins")
        page.locator(".controls select").evaluate("box => box.options[0].text = 'Webcam'")
        _save(page, "live.jpg", 760)
        choose(page, "Upload")
        upload(page, folder / "today.jpg")
        unfold(page, "Strictness")
        _save(page, "strictness.png", 1060)
        page.goto("/kiosk")
        expect(page.locator("#greeting")).to_contain_text("Eileen Collins")
        _save(page, "kiosk.jpg", 700)


def _of_a_report(folder: Path) -> None:
    cv2.imwrite(folder / "portrait.jpg", _astronaut())
    rows = ["Badge,on file,new", "1001,portrait.jpg,today.jpg", "1002,book-0.jpg,portrait.jpg"]
    (folder / "badges.csv").write_text("\n".join([*rows, "1003,book-1.jpg,walk-0.jpg"]))
    facesim("batch", "badges.csv", "--report", "report.html", cwd=folder)
    with browsing() as page:
        page.set_content((folder / "report.html").read_text())
        _save(page, "report.png", 760)


def _of_attendance(url: str, recognizer: Recognizer) -> None:
    start = datetime.now(UTC).replace(hour=9, minute=0) - timedelta(_DAYS)
    past = Past(recognizer, start - timedelta(1))
    past.watched(start - timedelta(1))
    chance = np.random.default_rng(0)
    for name in ("Eileen Collins", "Member 2", "Member 3", "Member 4", "Member 5"):
        person_id = past.joined(name)
        for day in np.flatnonzero(chance.random(_DAYS) < 0.8).tolist():
            came = start + timedelta(day)
            past.seen(person_id, came, came + timedelta(hours=chance.uniform(2, 8)))
    with browsing(base_url=url) as page:
        visit(page, "/attendance")
        pick(page, "Days", "Last month" if start.month != datetime.now(UTC).month else "This month")
        _save(page, "attendance.png", 700)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        photos = Path(scratch, "photos")
        photos.mkdir()
        gallery = Path(scratch, "gallery")
        with running_app(gallery) as app, Recognizer(gallery) as recognizer:
            _of_an_empty_gallery(app.url, photos)
            recognizer.enroll("Eileen Collins", _astronaut())
            recognizer.gallery.configure(liveness=False)
            _of_a_member(app.url, photos)
            _of_a_report(photos)
            _of_attendance(app.url, recognizer)


if __name__ == "__main__":
    main()

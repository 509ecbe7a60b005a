"""Take the manual's screenshots from the running app: `python -m scripts.screenshots`.

Only faces that may be published appear. Both come with scikit-image: NASA's portrait of Eileen Collins, and
Lav Varshney's CC0 photo of a cameraman.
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


def _save(page: Page, name: str, height: int) -> None:
    page.set_viewport_size({"width": 1100, "height": height})
    page.mouse.move(0, 0)
    page.wait_for_timeout(800)
    page.screenshot(path=IMAGES / name)


def _name_the_camera(page: Page) -> None:
    """Chromium names its simulated camera after a temporary file."""
    page.locator(".controls select").evaluate("box => box.options[0].text = 'Webcam'")


def _astronaut() -> np.ndarray:
    return cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)


def _cameraman() -> np.ndarray:
    head = cv2.resize(data.camera()[50:250, 120:320], (512, 512), interpolation=cv2.INTER_CUBIC)
    return cv2.cvtColor(head, cv2.COLOR_GRAY2BGR)


def _turned(photo: np.ndarray, degrees: float) -> np.ndarray:
    rotation = cv2.getRotationMatrix2D((225, 120), degrees, 1.1)
    return cv2.warpAffine(photo, rotation, (512, 512), borderMode=cv2.BORDER_REPLICATE)


def _before_a_webcam() -> list[np.ndarray]:
    mirrored = cv2.flip(_turned(_astronaut(), 6)[20:320, 40:440], 1)
    return [cv2.resize(mirrored, (640, 480))] * 2


def _of_an_empty_gallery(url: str, folder: Path) -> None:
    for number, degrees in enumerate((0, -12, 12, 24)):
        brightness = 1 - number / 8
        for name, photo in (("astronaut", _astronaut()), ("cameraman", _cameraman())):
            cv2.imwrite(folder / f"{name}-{number}.jpg", cv2.convertScaleAbs(_turned(photo, degrees), alpha=brightness))
    with browsing(base_url=url) as page:
        visit(page, "/verify?example=1")
        for _ in range(8):
            page.get_by_role("slider", name="Blur").press("ArrowRight")
            settle(page)
        page.get_by_role("heading", level=1).click()
        _save(page, "example.png", 800)
        visit(page, "/enroll")
        choose(page, "Many people")
        choose(page, "Unsorted photos")
        upload(page, folder, 1)
        press(page, "Find the people in")
        expect(page.get_by_role("group", name="Cluster 1", exact=True)).to_be_visible()
        _save(page, "clusters.png", 720)


def _of_a_member(url: str, folder: Path) -> None:
    cv2.imwrite(folder / "today.jpg", cv2.GaussianBlur(_before_a_webcam()[0], (0, 0), 3))
    with browsing(_before_a_webcam(), base_url=url) as page:
        visit(page, "/")
        expect(page.locator(".who bdi")).to_have_text("Eileen Collins")
        _name_the_camera(page)
        _save(page, "live.jpg", 720)
        choose(page, "Upload")
        upload(page, folder / "today.jpg")
        unfold(page, "Strictness")
        _save(page, "strictness.png", 1060)
        page.goto("/kiosk")
        expect(page.locator("#greeting")).to_contain_text("Eileen Collins")
        _name_the_camera(page)
        _save(page, "kiosk.jpg", 700)


def _of_a_report(folder: Path) -> None:
    cv2.imwrite(folder / "portrait.jpg", _astronaut())
    rows = ["Badge,on file,new", "1001,portrait.jpg,today.jpg", "1002,cameraman-0.jpg,portrait.jpg"]
    (folder / "badges.csv").write_text("\n".join(rows))
    facesim("batch", "badges.csv", "--report", "report.html", cwd=folder)
    with browsing() as page:
        page.set_content((folder / "report.html").read_text())
        _save(page, "report.png", 680)


def _of_attendance(url: str, recognizer: Recognizer) -> None:
    last_month = datetime.now(UTC).replace(day=1, hour=9, minute=0) - timedelta(1)
    start = last_month.replace(day=1)
    past = Past(recognizer, start - timedelta(1))
    past.watched(start - timedelta(1))
    chance = np.random.default_rng(0)
    for name in ("Eileen Collins", "Member 2", "Member 3", "Member 4", "Member 5"):
        person_id = past.joined(name)
        for day in np.flatnonzero(chance.random(last_month.day) < 0.8).tolist():
            came = start + timedelta(day)
            past.seen(person_id, came, came + timedelta(hours=chance.uniform(2, 8)))
    with browsing(base_url=url) as page:
        visit(page, "/attendance")
        pick(page, "Days", "Last month")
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

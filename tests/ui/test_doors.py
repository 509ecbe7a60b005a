"""The Cameras and Attendance pages, videos on Identify, and a kiosk that is left alone."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support import assets
from tests.support.browser import (
    browsing,
    choose,
    downloaded,
    pick,
    press,
    shows,
    sign_in,
    toasts,
    type_into,
    upload,
    visit,
)
from tests.support.cameras import PASSWORD, Publisher, RtspServer
from tests.support.faces import clip
from tests.support.loopback import serving
from tests.support.receivers import WebhookReceiver
from tests.support.running import eventually, free_port, running_app
from tests.support.videos import scene, write_video

pytestmark = pytest.mark.browser
# It counts the wake locks, and lets a test make the camera busy.
SPY = """
window.asked = { locks: 0, cameras: [] };
Object.defineProperty(navigator, "wakeLock", { value: { request: async () => { asked.locks++; throw new Error(); } } });
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = (wish) => {
  asked.cameras.push(wish.video.deviceId?.exact);
  return window.isBusy ? Promise.reject(new DOMException("busy", "NotReadableError")) : open(wish);
};
"""


@pytest.mark.peers
def test_a_camera_is_added_shown_and_removed_and_a_test_is_sent(folder, photos, tmp_path):
    Recognizer(folder).gallery.configure(liveness=False)
    with (
        RtspServer(tmp_path) as server,
        WebhookReceiver() as hook,
        running_app(folder, **hook.variables) as app,
        browsing(base_url=app.url) as page,
    ):
        visit(page, "/cameras")
        for attempt in range(2):
            press(page, "Add a camera")
            type_into(page, "Name", "**Door**")
            type_into(page, "Address", f"rtsp://127.0.0.1:{server.port}/door")
            type_into(page, "User name", "viewer")
            page.get_by_label("Password", exact=True).fill(PASSWORD)
            press(page, "Add")
            if attempt:
                expect(page.get_by_role("dialog")).to_contain_text("already a camera")
                press(page, "Cancel")
        shows(page, "no stream at that path")
        with Publisher(server):
            shows(page, re.compile(r"Up, at \d+ frames a second"))
            expect(page.locator("img[src*='/media/']")).to_be_visible()
        assert "s3cret" not in page.content()
        press(page, "Send a test")
        shows(page, re.compile("Last delivery: 2"))
        assert [event["type"] for event in hook.events] == ["test"]
        press(page, "Remove")
        press(page, "Remove the camera")
        toasts(page, "Removed **Door**.")
        shows(page, "no camera yet")


def test_a_camera_is_tested_edited_and_given_areas_to_ignore(two, recognizer, page):
    jpeg = assets.jpeg(clip("ada")[0])
    with serving(lambda request: request.reply(*((200, jpeg) if "snap" in request.path else (404, b"")))) as host:
        recognizer.cameras.add("Door", f"http://{host}/wrong", "Nobody's", liveness=False)
        recognizer.keys.add("Tablet", "kiosk", "Door")
        visit(page, "/cameras")
        shows(page, "Nobody can pass")
        press(page, "Edit")
        press(page, "Test it")
        expect(page.get_by_role("dialog")).to_contain_text("no stream at that path")
        type_into(page, "Address", f"http://{host}/snap.jpg")
        type_into(page, "Name", "Hall")
        press(page, "Test it")
        expect(page.get_by_role("dialog")).to_contain_text("It works, at 640 x 480")
        assert recognizer.cameras.names() == ["Door"]
        press(page, "Save")
        expect(page.locator("img[src*='/media/']")).to_be_visible()
        for drags in ([(0.9, 0.9, 0.5, 0.5), (0.1, 0.1, 0.1, 0.1), (0.1, 0.2, 0.3, 0.4)], []):
            press(page, "Areas to ignore")
            expect(page.locator(".board img")).to_be_visible()
            box = page.locator(".board").bounding_box()
            for x1, y1, x2, y2 in drags:
                page.mouse.move(box["x"] + x1 * box["width"], box["y"] + y1 * box["height"])
                page.mouse.down()
                page.mouse.move(box["x"] + x2 * box["width"], box["y"] + y2 * box["height"], steps=3)
                page.mouse.up()
            if not drags:
                page.get_by_label("Remove area 2").click()
            press(page, "Save")
            toasts(page, "Hall ignores 2 areas." if drags else "Hall ignores 1 area.")
        assert recognizer.cameras.get("Hall").ignored == (pytest.approx((0.5, 0.5, 0.9, 0.9), abs=0.01),)
        press(page, "Remove")
        expect(page.get_by_role("dialog")).to_contain_text("Tablet")


def test_a_tab_checks_in_at_a_named_camera_and_attendance_and_the_log_show_it(two, recognizer, app):
    two.configure(log=True, liveness=False)
    recognizer.cameras.add("Desk", "browser")
    with browsing(clip("ada"), base_url=app.url) as page:
        visit(page, "/")
        pick(page, "This camera is", "Camera: Desk")
        eventually(lambda: "Desk" in [visit.camera for visit in two.visits()])
        expect(page).to_have_url(re.compile("camera=Desk"))
        visit(page, "/attendance")
        shows(page, "The log covers only")
        rows = downloaded(page, "Download .csv").decode().splitlines()[1:]
        assert [row.split(",")[1:4:2] for row in rows] == [["Ada", "present"], ["Bob", "not_seen"]]
        visit(page, "/log")
        before, table = two.count_visits(), page.get_by_test_id("stDataFrame")
        table.hover(position=(first_button := {"x": table.bounding_box()["width"] - 90, "y": 52}))
        table.click(position=first_button, delay=100)
        press(page, "Remove for good")
        toasts(page, "Removed the visit of Ada")
        assert two.count_visits() == before - 1


def test_identify_takes_a_video(two, page, tmp_path, photos):
    visit(page, "/")
    choose(page, "Video")
    upload(page, write_video(tmp_path / "door.mp4", scene((None, 1), ("ada", 1), (None, 3), ("cyd", 1))))
    shows(page, "1 enrolled person appeared. A face without a name appeared 1 time.")
    (tmp_path / "notes.mp4").write_text("no video")
    upload(page, tmp_path / "notes.mp4")
    shows(page, "It is not a video")


def test_the_kiosk_shows_each_outcome(two, recognizer, app):
    recognizer.cameras.add("Lab door", "browser", liveness=False)
    with browsing(clip("ada")) as page:
        page.goto(f"{app.url}/kiosk?camera=Lab+door")
        for change, words in (
            (lambda: None, "Welcome, Ada"),
            (lambda: recognizer.cameras.allow("Lab door", ["Staff"]), "Ada, you do not have access here"),
            (lambda: two.edit("Ada", expiry=date(2020, 1, 1)), "Ada, your access has expired"),
            (lambda: two.remove("Ada"), "we do not recognise you"),
            (lambda: recognizer.cameras.remove("Lab door"), "Out of order"),
        ):
            change()
            expect(page.locator("#greeting")).to_contain_text(words)
        expect(page.locator(".trouble")).to_contain_text("is not set up")


def test_a_kiosk_waits_for_its_own_camera_and_asks_for_the_wake_lock_on_a_tap(two, app):
    two.configure(liveness=False)
    with browsing(clip("ada")) as page:
        page.add_init_script(SPY)
        page.goto(f"{app.url}/kiosk")
        greeting = expect(page.locator("#greeting"))
        greeting.to_have_text("Welcome, Ada")
        chosen = page.locator("select").input_value()
        page.evaluate("id => { localStorage.setItem('facesim.camera', id); window.isBusy = true; }", chosen)
        page.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")
        greeting.to_contain_text("Out of order")
        expect(page.locator(".trouble")).to_contain_text("Another program")
        page.evaluate("window.isBusy = false")
        greeting.to_have_text("Welcome, Ada")
        assert set(page.evaluate("asked.cameras.slice(1)")) == {chosen}
        locks = page.evaluate("asked.locks")
        page.locator("#greeting").click()
        assert page.evaluate("asked.locks") == locks + 1


def test_after_a_new_token_the_kiosk_asks_for_it_and_keeps_its_camera(folder, photos):
    port = free_port()
    with Recognizer(folder) as stored, browsing(clip("ada")) as page:
        stored.enroll("Ada", photos.ada)
        stored.cameras.add("Lab door", "browser", ["Staff"], liveness=False)
        with running_app(folder, port=port, FACESIM_TOKEN="owner", FACESIM_KIOSK_TOKEN="old") as app:
            sign_in(page, f"{app.url}/kiosk?camera=Lab%20door", "old")
            expect(page.locator("#greeting")).to_contain_text("do not have access")
        with running_app(folder, port=port, FACESIM_TOKEN="owner", FACESIM_KIOSK_TOKEN="new"):
            page.get_by_label("Access token").fill("new")
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator("#greeting")).to_contain_text("do not have access")

"""The pages that use a camera, in Chromium, with made-up clips of real faces as that camera."""

import re

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support.browser import (
    after_frames,
    browsing,
    choose,
    entries_of,
    fix_the_threshold,
    press,
    sign_in,
    strictness,
    type_into,
    visit,
)
from tests.support.faces import clip
from tests.support.running import bearing, eventually, facesim, free_port, running_app

pytestmark = pytest.mark.browser
NAME = "![x](y) <b>../a"


@pytest.fixture
def walker(folder):
    with Recognizer(folder) as recognizer:
        recognizer.enroll("Walker", clip("ada")[0])
        recognizer.gallery.configure(liveness=False)
    return folder


def test_a_newcomer_enrolls_is_named_and_is_forgotten(folder):
    with running_app(folder) as app:
        with browsing(clip("ada")) as page:
            visit(page, app.url)
            press(page, "Enroll the first person")
            press(page, "Start capture")
            press(page, "Cancel")
            expect(page.locator(".prompt")).to_be_hidden()
            press(page, "Start capture")
            expect(page.locator(".prompt")).to_contain_text("Turn your head")
            expect(page.get_by_text("These are the best")).to_be_visible()
            type_into(page, "Name", NAME)
            press(page, "Enroll")
            expect(page.get_by_text("Confirm that this person agreed")).to_be_visible()
            choose(page, "This person agreed to be enrolled")
            press(page, "Enroll")
            expect(page.get_by_test_id("stToast")).to_contain_text(f"Enrolled {NAME} with")
        assert app.http.get("/api/v1/people").json()["people"][0]["consent"]
        with browsing(clip("cyd")) as page:
            visit(page, app.url)
            expect(page.locator(".label")).to_have_text("unknown")
            after_frames(page, 30)
            expect(page.locator(".seen li")).to_have_count(0)
        with browsing(clip("ada", mirrored=True), viewport={"width": 1280, "height": 800}) as page:
            visit(page, app.url)
            label = page.locator(".label")
            expect(label).to_have_text(NAME)
            stream = page.locator("video").evaluate("video => video.srcObject.id")
            expect(page.locator(".seen bdi")).to_have_text(NAME)
            assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")
            fix_the_threshold(page, "End")
            expect(strictness(page)).to_contain_text("Strictness: fixed at 1")
            after_frames(page, 2)
            assert {after_frames(page, 1) or label.first.text_content() for _ in range(10)} == {"unknown"}
            press(page, "Undo")
            expect(label).to_have_text(NAME)
            facesim("gallery", "rename", NAME, "Renamed", "--gallery", folder)
            expect(label).to_have_text("Renamed")
            facesim("gallery", "remove", "Renamed", "--yes", "--gallery", folder)
            after_frames(page, 2)
            assert {after_frames(page, 1) or label.first.text_content() for _ in range(10)} == {"unknown"}
            assert page.locator("video").evaluate("video => video.srcObject.id") == stream


def test_the_camera_says_when_the_app_is_gone_and_reconnects(walker):
    port = free_port()
    with browsing(clip("ada")) as page:
        with running_app(walker, port=port) as app:
            visit(page, app.url)
            expect(page.locator(".label")).to_have_text("Walker")
        expect(page.locator(".trouble")).to_contain_text("Reconnecting")
        with running_app(walker, port=port):
            expect(page.locator(".label")).to_have_text("Walker")


@pytest.mark.parametrize(
    ("host", "has_camera", "allowed", "advice"),
    [
        ("127.0.0.1", True, False, "is blocked"),
        ("127.0.0.1", False, True, "No camera"),
        ("door.test", True, True, "HTTPS"),
    ],
)
def test_a_camera_that_cannot_start_says_what_to_do(folder, host, has_camera, allowed, advice):
    camera = clip("ada")[:2] if has_camera else None
    flags = ["--host-resolver-rules=MAP door.test 127.0.0.1", "--no-proxy-server"]
    flags += [] if has_camera else ["--use-fake-device-for-media-stream=device-count=0"]
    with (
        running_app(folder, FACESIM_HOSTS="door.test") as app,
        browsing(camera, allowed=allowed, flags=flags, hosts=[host]) as page,
    ):
        visit(page, app.url.replace("127.0.0.1", host))
        expect(page.locator(".trouble")).to_contain_text(advice)


def test_a_snapshot_is_identified(walker):
    with running_app(walker) as app, browsing(clip("ada")[:5]) as page:
        visit(page, app.url)
        choose(page, "Snapshot")
        preview = page.get_by_test_id("stCameraInput").locator("video")
        eventually(lambda: preview.evaluate("video => video.currentTime") > 0.5)
        press(page, "Take Photo")
        expect(page.get_by_text("Walker", exact=True)).to_be_visible()


@pytest.mark.main_job
def test_the_kiosk_greets_and_the_log_page_shows_the_visit(walker):
    with running_app(walker, FACESIM_TOKEN="owner", FACESIM_KIOSK_TOKEN="kiosk") as app, browsing() as page:
        sign_in(page, f"{app.url}/log", "owner")
        choose(page, "Keep a log")
        press(page, "Save")
        expect(entries_of(page, "Front desk").filter(has_text="Kiosk")).to_have_attribute("href", f"{app.url}/kiosk")
        with browsing(clip("ada")) as kiosk:
            sign_in(kiosk, f"{app.url}/kiosk", "kiosk")
            expect(kiosk.locator("#greeting")).to_have_text("Welcome, Walker")
        # The greeting does not wait for a busy gallery to store the visit.
        eventually(lambda: app.http.get("/api/v1/log", headers=bearing("owner")).json()["visits"])
        visit(page, f"{app.url}/log")
        expect(page.get_by_text(re.compile("^1 visit\\."))).to_be_visible()


def test_just_seen_forgets_whoever_is_erased(walker):
    with running_app(walker) as app, browsing(clip("ada")) as page:
        visit(page, app.url)
        expect(page.locator(".seen bdi")).to_have_text("Walker")
        app.http.delete("/api/v1/people/1").raise_for_status()
        expect(page.locator(".seen li")).to_have_count(0)

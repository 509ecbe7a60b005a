"""The pages under each role, and the Keys, History and Sign out pages."""

import httpx
import pytest
from playwright.sync_api import expect

from facesim import Recognizer, ui
from tests.support.browser import (
    browsing,
    downloaded,
    new_visitor,
    press,
    second_tab,
    settle,
    shows,
    sign_in,
    toasts,
    type_into,
    visit,
)
from tests.support.running import bearing, eventually, running_app

pytestmark = pytest.mark.browser
# A new page fails the walk until it is listed here.
OF_THE_DESK = ["desk", "identify", "enroll", "verify", "batch", "gallery", "person", "attendance", "log", "account"]
OF_THE_DESK += ["add-photos"]
OF_THE_OWNER = ["cameras", "calibrate", "models", "keys", "history"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, photos):
    place = tmp_path_factory.mktemp("guarded")
    with Recognizer(place) as stored, running_app(place, FACESIM_TOKEN="secret") as app:
        stored.enroll("Ada", photos.ada)
        yield app, stored


def test_every_page_with_every_role(guarded):
    app, stored = guarded
    assert sorted(page.path for page in ui._PAGES) == sorted(OF_THE_DESK + OF_THE_OWNER)
    paths = [f"/{page.path}" for page in ui._PAGES]
    for headers in [{}, *(bearing(stored.keys.add(role, role)[1]) for role in ("kiosk", "identify"))]:
        assert {app.http.get(path, headers=headers).status_code for path in paths} == {403 if headers else 401}
    for role, refused in (("desk", OF_THE_OWNER), ("owner", [])):
        with browsing(
            base_url=app.url, extra_http_headers={"X-Facesim-Caller": '{"name": "x", "role": "owner"}'}
        ) as page:
            sign_in(page, "/verify", stored.keys.add(role, role)[1])
            headings = {}
            for path in paths:
                visit(page, path)
                headings[path[1:]] = page.get_by_role("heading", level=1).inner_text()
                expect(page.get_by_test_id("stException")).to_have_count(0)
            assert [path for path, heading in headings.items() if heading == "No access"] == refused
            for path, button in (("/person?id=1", "Delete"), ("/person?id=1", "Export"), ("/log", "Save")):
                visit(page, path)
                expect(page.get_by_role("link" if button == "Export" else "button", name=button)).to_have_count(
                    int(role == "owner")
                )


def test_a_key_is_made_used_and_revoked_and_its_open_page_goes(guarded):
    app, stored = guarded
    with browsing(base_url=app.url) as page:
        sign_in(page, "/keys", "secret")
        press(page, "Make a key")
        type_into(page, "Name", "**Night** desk")
        press(page, "Make the key")
        toasts(page, "Made the desk key **Night** desk.")
        secret = page.get_by_test_id("stCode").inner_text().strip()
        visit(page, "/keys")
        assert secret not in page.content()
        desk = new_visitor(page.context.browser, base_url=app.url)
        sign_in(desk, "/gallery", secret)
        visit(desk, "/person?id=1")
        press(desk, "Edit")
        type_into(desk, "External id", "7")
        press(desk, "Save")
        toasts(desk, "Saved.")
        page.get_by_role("button", name="Revoke").first.click()
        settle(page)
        press(page, "Revoke for good")
        expect(desk.get_by_label("Access token")).to_be_visible(timeout=5000)
        visit(page, "/person?id=1")
        assert downloaded(page, "Export")
        visit(page, "/history")
        press(page, "Kept for 365 days")
        page.get_by_role("spinbutton", name="Days to keep an entry").fill("30")
        press(page, "Save")
        toasts(page, "kept for 30 days")
    about_ada = [(one.key, one.action) for one in stored.gallery.history(person_id=1)]
    assert about_ada[-2:] == [("**Night** desk", "changed"), ("FACESIM_TOKEN", "exported")]


def test_signing_out_ends_the_other_tabs_and_a_copy_of_the_cookie(guarded):
    app = guarded[0]
    with browsing(base_url=app.url) as page:
        sign_in(page, "/account", "secret")
        other, copy = second_tab(page, "/gallery"), {one["name"]: one["value"] for one in page.context.cookies()}
        page.get_by_role("button", name="Sign out").click()
        for tab in (page, other):
            expect(tab.get_by_label("Access token")).to_be_visible()
    eventually(lambda: httpx.get(f"{app.url}/api/v1/people", cookies=copy, trust_env=False).status_code == 401, 2)


def test_the_keys_page_says_when_the_app_is_open(page):
    visit(page, "/keys")
    shows(page, "so it is open")

"""The menu, addresses, and work that must outlast a click elsewhere."""

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support.browser import browsing, open_page, press, settle, shows, sign_in, upload, visit
from tests.support.running import running_app

pytestmark = pytest.mark.browser


def test_the_menu_has_the_three_jobs_in_front_and_the_rest_in_two_sections(two, page):
    visit(page, "/")
    in_front = page.get_by_test_id("stHeader").get_by_role("link").filter(visible=True)
    assert [text.split()[-1] for text in in_front.all_inner_texts()] == [
        "Identify",
        "Enroll",
        "Gallery",
        "Batch",
        "Verify",
    ]
    for title, section in (("Attendance", "Front desk"), ("History", "Settings")):
        open_page(page, title, section)
        expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_signing_in_leads_to_the_whole_address(folder, photos):
    with Recognizer(folder) as recognizer:
        recognizer.enroll("Ada", photos.ada)
    with running_app(folder, FACESIM_TOKEN="owner") as app, browsing() as page:
        sign_in(page, f"{app.url}/person?id=1", "owner")
        expect(page.get_by_role("heading", level=1)).to_have_text("Ada")


def test_enroll_in_the_menu_is_for_somebody_new(two, page):
    visit(page, f"/person?id={two.person('Ada').id}")
    press(page, "Add photos")
    shows(page, "More photos of Ada")
    open_page(page, "Enroll")
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_be_visible()
    expect(page.get_by_text("More photos of")).to_have_count(0)


def test_a_rosters_preview_outlasts_another_tab_and_its_warnings_fit_a_phone(two, app, tmp_path):
    (tmp_path / "roster.csv").write_text("badge,name,last day\n1,Cyd,2020-01-31\n")
    with browsing(base_url=app.url, viewport={"width": 390, "height": 800}) as page:
        visit(page, "/gallery?tab=Roster")
        upload(page, tmp_path / "roster.csv")
        press(page, "Preview")
        shows(page, "1 added")
        for tab, content in (("People", "Select all 2"), ("Roster", "roster.csv")):
            page.get_by_role("tab", name=tab).click()
            shows(page, content)
            settle(page)
        warning = page.get_by_test_id("stText").filter(has_text="Their last day has passed")
        expect(warning).to_contain_text("2020-01-31")
        assert warning.bounding_box()["x"] + warning.bounding_box()["width"] <= 390


def test_on_a_phone_the_menu_closes_when_a_page_is_chosen(two, app):
    with browsing(base_url=app.url, viewport={"width": 390, "height": 800}) as page:
        visit(page, "/verify")
        for title in ("Gallery", "Batch"):
            page.get_by_test_id("stExpandSidebarButton").click()
            page.get_by_test_id("stSidebarNavLink").filter(has_text=title).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(title)
            expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
            settle(page)


def test_the_desk_says_who_is_checked_in_already_and_identify_that_it_checks_people_in(two, page):
    two.configure(log=True)
    two.check_in("Ada")
    visit(page, "/desk")
    page.get_by_placeholder("Find a member").fill("ada")
    shows(page, "Checked in today at")
    page.get_by_placeholder("Find a member").fill("bob")
    expect(page.get_by_text("Checked in today at")).to_have_count(0)
    open_page(page, "Identify")
    shows(page, "the live camera checks members in")

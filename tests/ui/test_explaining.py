"""The example, the score chart, and correcting an unknown face."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    browsing,
    choose,
    click_face,
    press,
    settle,
    shows,
    toasts,
    type_into,
    upload,
    visit,
)
from tests.support.faces import clip

pytestmark = pytest.mark.browser


def numbers_in(chart):
    """The score and the threshold, as the chart's sentence gives them."""
    return [float(number) for number in re.findall(r"-?\d\.\d+", chart.locator(".summary").inner_text())]


@pytest.mark.parametrize("path", [pytest.param("/", marks=pytest.mark.main_job), "/verify", "/batch"])
def test_one_click_in_an_empty_app_shows_a_chart_and_stores_nothing(recognizer, page, path):
    revision = recognizer.gallery.revision
    visit(page, path)
    press(page, "Try an example")
    expect(page.locator(".score-chart").first).to_contain_text("Nearly all strangers score from")
    shows(page, "only one photo of each person")
    expect(page.get_by_role("button", name="Same person", exact=True)).to_have_count(0)
    press(page, "Leave the example")
    expect(page.locator(".score-chart")).to_have_count(0)
    assert (recognizer.gallery.people(), recognizer.gallery.revision) == ([], revision)


def test_the_example_follows_its_sliders_and_outlasts_a_reload(recognizer, page):
    visit(page, "/verify?example=1")
    score, threshold = numbers_in(page.locator(".score-chart"))
    assert score > threshold
    page.get_by_role("slider", name="Blur").press("End")
    settle(page)
    score, threshold = numbers_in(page.locator(".score-chart"))
    assert score < threshold
    expect(page.get_by_role("heading", name="Match", exact=True)).to_have_count(0)


def test_a_gallery_with_people_offers_no_example(two, page):
    for path in ("/", "/verify", "/batch"):
        visit(page, path)
        expect(page.get_by_role("button", name="Try an example")).to_have_count(0)


def test_a_match_stands_beside_the_enrolled_face_with_the_numbers_of_the_library(two, recognizer, page, photos):
    two.edit("Ada", external_id="87")
    [face] = recognizer.identify(photos.ada2)
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.ada2)
    shows(page, "Ada (ID 87)")
    shows(page, "Enrolled", exact=True)
    assert numbers_in(page.locator(".score-chart")) == [round(face.score, 2), round(face.threshold, 2)]
    expect(page.get_by_role("button", name="This is")).to_have_count(0)


def test_an_unknown_face_becomes_a_new_person_only_with_consent(two, page, photos):
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.cyd)
    shows(page, "Closest:")
    press(page, "This is")
    page.get_by_text("A new person").click()
    settle(page)
    type_into(page, "Name", "Cyd")
    press(page, "Enroll")
    assert two.count() == 2
    page.get_by_text("This person agreed to be enrolled").click()
    settle(page)
    press(page, "Enroll")
    toasts(page, "Cyd")
    assert two.person("Cyd").consent
    assert [photo.source for photo in two.photos("Cyd")] == ["cyd.jpg"]
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Match")


def test_a_strangers_face_is_not_added_to_a_member_unchecked(two, page, photos):
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.cyd)
    press(page, "This is")
    click_face(page, "Ada")
    page.get_by_text("This person agreed to be enrolled").click()
    settle(page)
    page.get_by_role("dialog").get_by_role("button", name="Enroll").click()
    expect(page.get_by_role("dialog")).to_contain_text("not the same person")
    assert two.person("Ada").photos == 1


def test_the_live_camera_explains_a_name_and_the_kiosk_does_not(two, app):
    two.configure(liveness=False)
    with browsing(clip("ada"), base_url=app.url) as page:
        visit(page, "/")
        expect(page.locator(".who bdi")).to_have_text("Ada")
        expect(page.locator(".who img")).to_have_js_property("naturalWidth", 112)
        expect(page.locator(".score-chart")).to_contain_text("A match needs at least")
        page.goto("/kiosk")
        expect(page.locator("#greeting")).to_contain_text("Ada")
        expect(page.locator(".score-chart")).to_have_count(0)
        expect(page.locator(".why")).to_be_hidden()

"""The strictness control: what a tab shows is what it decides by, and a save says what it did."""

import re

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support.browser import (
    after_frames,
    browsing,
    choose,
    fix_the_threshold,
    press,
    second_tab,
    shows,
    slide,
    toasts,
    upload,
    visit,
)
from tests.support.faces import clip
from tests.support.running import running_app

pytestmark = pytest.mark.browser


def strictness(page):
    return expect(page.get_by_role("button", name="Strictness"))


def test_saving_one_rate_and_then_the_first_again_leaves_the_first(two, page):
    visit(page, "/")
    for key, rate, words in (("ArrowLeft", 0.1, "1 in 10"), ("ArrowRight", 0.001, "1 in 1,000")) * 2:
        slide(page, key, key)
        press(page, "Save for everybody")
        toasts(page, f"Saved for everybody: {words}")
        assert two.settings.fmr == rate
        strictness(page).to_contain_text(re.compile(f"{words}(?![,0])"))
        expect(page.get_by_role("button", name="Save for everybody")).to_have_count(0)
    visit(page, "/")
    strictness(page).to_contain_text("1 in 1,000")


def test_a_threshold_saved_in_another_tab_is_shown_and_decided_by(two, page, photos):
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.ada2)
    shows(page, "Ada", exact=True)
    other = second_tab(page, "/verify")
    fix_the_threshold(other, "End")
    press(other, "Save for everybody")
    strictness(page).to_contain_text("fixed at 1")
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Unknown")


def test_a_tabs_own_choice_outlasts_anothers_save_and_says_so(two, page):
    visit(page, "/verify")
    slide(page, "ArrowLeft")
    two.configure(fmr=1e-4)
    shows(page, "Everybody else has 1 in 10,000")
    strictness(page).to_contain_text("1 in 100")
    press(page, "Undo")
    strictness(page).to_contain_text("1 in 10,000")


def test_a_save_that_a_starting_flag_overrules_says_so(folder):
    with running_app(folder, "--threshold", "0.5") as app, browsing() as page, Recognizer(folder) as stored:
        visit(page, f"{app.url}/verify")
        slide(page, "ArrowRight")
        shows(page, "--threshold 0.5")
        press(page, "Save for everybody")
        toasts(page, re.compile("holds a fixed threshold of 0.51. This app keeps to .*-threshold 0.5"))
        assert stored.gallery.settings.threshold == 0.51
        shows(page, "Changed for this tab only")


def test_a_lowered_threshold_checks_no_stranger_in(two, app):
    two.configure(log=True, liveness=False)
    with browsing(clip("cyd")) as page:
        visit(page, app.url)
        fix_the_threshold(page, "Home")
        expect(page.locator(".label")).to_have_text(re.compile("Ada|Bob"))
        after_frames(page, 30)
    assert two.visits() == []

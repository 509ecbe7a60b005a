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
    settle,
    shows,
    slide,
    strictness,
    toasts,
    unfold,
    upload,
    visit,
)
from tests.support.faces import clip
from tests.support.made_up import at_cosine, npz, units
from tests.support.running import free_port, running_app

pytestmark = pytest.mark.browser


def test_saving_one_rate_and_then_the_first_again_leaves_the_first(two, page):
    visit(page, "/")
    for key, rate, words in (("ArrowLeft", 0.1, "1 in 10"), ("ArrowRight", 0.001, "1 in 1,000")) * 2:
        slide(page, key, key)
        press(page, "Save for everybody")
        toasts(page, f"Saved for everybody: {words}")
        assert two.settings.fmr == rate
        expect(strictness(page)).to_contain_text(re.compile(f"{words}(?![,0])"))
        expect(page.get_by_role("button", name="Save for everybody")).to_have_count(0)
    visit(page, "/")
    expect(strictness(page)).to_contain_text("1 in 1,000")


def test_a_threshold_saved_in_another_tab_is_shown_and_decided_by(two, page, photos):
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.ada2)
    shows(page, "Ada", exact=True)
    other = second_tab(page, "/verify")
    fix_the_threshold(other, "End")
    press(other, "Save for everybody")
    expect(strictness(page)).to_contain_text("fixed at 1")
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Unknown")


def test_a_tabs_own_choice_outlasts_anothers_save_and_says_so(two, page):
    visit(page, "/verify")
    slide(page, "ArrowLeft")
    two.configure(fmr=1e-4)
    shows(page, "Everybody else has 1 in 10,000")
    expect(strictness(page)).to_contain_text("1 in 100")
    press(page, "Undo")
    expect(strictness(page)).to_contain_text("1 in 10,000")


def test_a_save_that_a_starting_flag_overrules_says_so(folder):
    with running_app(folder, "--threshold", "0.5") as app, browsing() as page, Recognizer(folder) as stored:
        visit(page, f"{app.url}/verify")
        slide(page, "ArrowRight")
        shows(page, "--threshold 0.5")
        press(page, "Save for everybody")
        toasts(page, re.compile("holds a fixed threshold of 0.51. This app was started with .*-threshold 0.5"))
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


def test_after_a_restart_the_liveness_switch_shows_what_is_in_force(folder):
    port = free_port()
    with browsing() as page:
        with running_app(folder, port=port) as app:
            visit(page, f"{app.url}/verify")
            unfold(page, "Strictness")
            choose(page, "Liveness check")
            expect(strictness(page)).to_contain_text("Liveness check on")
            # An open panel asks for a second run after the restart, which would put a wrong switch right.
            unfold(page, "Strictness")
        with running_app(folder, port=port):
            expect(strictness(page)).to_contain_text("Liveness check off")
            # The replaced switch stays beside the new one until the run has ended.
            settle(page)
            expect(page.get_by_role("switch", name="Liveness check", include_hidden=True)).not_to_be_checked()


def test_the_panel_shows_both_errors_and_whose_they_are_beside_the_faces(two, page, photos):
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.ada2)
    unfold(page, "Strictness")
    shows(page, "That figure is not from your gallery, but from public photos of adults (LFW)")
    shows(page, re.compile(r"That accepts 1 in 10,000 strangers, and misses \d\.\d % of members"))
    page.get_by_role("slider").press("ArrowRight")
    shows(page, "That accepts 1 in 100,000 strangers")
    expect(page.get_by_role("slider")).to_be_focused()
    panel = page.locator(".st-key-strictness").bounding_box()
    assert panel["y"] + panel["height"] <= page.locator(".score-chart").bounding_box()["y"]

    firsts = units(40)
    seconds = [at_cosine(vector, 0.2 if row < 10 else 0.8, row) for row, vector in enumerate(firsts)]
    two.import_file(npz([f"person {row}" for row in range(40)] * 2, [*firsts, *seconds]))
    shows(page, "measured on your 40 people")
    expect(page.get_by_test_id("stMetric").filter(has_text="Members missed")).to_contain_text("25 %")


def test_the_panel_of_verify_says_nothing_of_the_kiosk(two, page):
    visit(page, "/verify")
    unfold(page, "Strictness")
    shows(page, "It is not certified")
    expect(page.locator(".st-key-strictness")).not_to_contain_text("kiosk")

"""The attendance grid and the desk's lists, in a real browser."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import pick, press, search_for, settle, shows, toasts, visit
from tests.ui.test_sheets import click_cell, past  # noqa: F401

pytestmark = pytest.mark.browser


def test_the_grid_keeps_its_order_and_its_scroll_position_through_clicks_and_changes(past, page):  # noqa: F811
    for number in range(40):
        past.joined(f"Member {number:02}")
    visit(page, "/attendance")
    pick(page, "Days", "Last month")
    for _ in range(2):
        click_cell(page, 40, 18)
    scroller = page.locator(".dvn-scroller")
    scroller.evaluate("grid => grid.scrollTo(200, 350)")
    settle(page)
    dialog = page.get_by_role("dialog")
    click_cell(page, 600)
    expect(dialog).to_contain_text("Member 29: Not seen")
    page.keyboard.press("Escape")
    settle(page)
    assert scroller.evaluate("grid => [grid.scrollLeft, grid.scrollTop]") == [200, 350]
    click_cell(page, 600)
    press(page, "Excuse this day")
    press(page, "Excuse")
    toasts(page, "Member 29 is excused")
    click_cell(page, 600)
    expect(dialog).to_contain_text("Member 29: Excused")


def test_the_desk_says_when_it_lists_only_the_latest_and_warns_of_an_excuse_beside_a_visit(recognizer, page):
    recognizer.gallery.configure(log=True)
    for number in range(9):
        person = recognizer.gallery.add(f"Member {number}")
        recognizer.gallery.check_in(person.id, at=datetime.now(UTC) - timedelta(seconds=number))
    visit(page, "/desk")
    shows(page, "Only the latest 8 are shown.")
    search_for(page, "Member 0")
    press(page, "Other time or excuse")
    page.get_by_text("Excused absence").click()
    expect(page.get_by_role("dialog")).to_contain_text("Member 0 has a visit on")

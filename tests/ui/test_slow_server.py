"""No click is lost while the server is paused or slow, whatever the browser asks for next."""

import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, settle, shows, slide, toasts, type_into, unfold, upload, visit, wait_until

pytestmark = pytest.mark.browser

# While `window.isSlow` is set, the page gets what a run draws, but not the message that the run has ended.
HOLDS_BACK_THE_END_OF_A_RUN = """
const SCRIPT_FINISHED = 0x30, listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (type, listener) {
    const isAnEnd = (data) => data.byteLength < 200 && new Uint8Array(data).at(-2) === SCRIPT_FINISHED;
    const isHeld = ({ data }) => window.isSlow && isAnEnd(data);
    listen.call(this, type, type === "message" ? (event) => isHeld(event) || listener(event) : listener);
};
"""
PAIRS = 6


@contextmanager
def paused(app):
    """The browser's requests wait in the socket, and the app then gets them all at once."""
    app.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        app.process.send_signal(signal.SIGCONT)


def ask_for_a_run(page, action):
    asked = page.traffic.runs_asked
    action()
    wait_until(page, lambda: page.traffic.runs_asked > asked)


def click(page, label):
    ask_for_a_run(page, page.get_by_role("button", name=label).last.click)


def redraw(page):
    """Streamlit's key R asks for a run, as any other control does."""
    ask_for_a_run(page, lambda: page.keyboard.press("r"))


def open_the_review(page, photos, tmp_path):
    table = tmp_path / "pairs.csv"
    rows = [f"{a}.jpg,{b}.jpg,yes" for a in ("ada", "ada2") for b in ("bob", "bob2", "cyd")]
    table.write_text("\n".join(["a,b,label", *rows]))
    visit(page, "/batch")
    upload(page, table)
    upload(page, [photos.ada, photos.ada2, photos.bob, photos.bob2, photos.cyd])
    press(page, "Run")
    shows(page, f"1 of {PAIRS}")


def test_save_for_everybody_counts_although_another_request_follows_it(two, app, page):
    visit(page, "/verify")
    slide(page, "ArrowLeft")
    with paused(app):
        click(page, "Save for everybody")
        redraw(page)
    toasts(page, "Saved for everybody: 1 in 100")
    assert two.settings.fmr == 0.01


def test_a_control_that_has_just_gone_does_not_undo_the_choice_that_is_saved(two, page):
    two.configure(threshold=0.5)
    page.add_init_script(HOLDS_BACK_THE_END_OF_A_RUN)
    visit(page, "/verify")
    unfold(page, "Strictness")
    unfold(page, "Details")
    page.evaluate("window.isSlow = true")
    page.get_by_text("Error rate", exact=True).click()
    expect(page.get_by_role("button", name="Save for everybody")).to_be_visible()
    wait_until(page, lambda: not page.traffic.is_run_awaited)
    page.keyboard.press("Escape")
    click(page, "Save for everybody")
    page.evaluate("window.isSlow = false")
    toasts(page, "Saved for everybody: 1 in 1,000")
    assert (two.settings.fmr, two.settings.threshold) == (0.001, None)


def test_a_mark_that_is_followed_by_next_is_stored_and_no_pair_is_skipped(recognizer, app, page, photos, tmp_path):
    open_the_review(page, photos, tmp_path)
    for marked in range(1, PAIRS):
        # The page ignores the second half of a double click.
        page.wait_for_timeout(500)
        with paused(app):
            click(page, "Different people")
            click(page, "Next")
        shows(page, f"{marked} reviewed")
        settle(page)
        shows(page, f"{marked + 1} of {PAIRS}")
        assert len(recognizer.gallery.marks()) == marked


def test_a_reason_that_is_followed_by_next_is_stored(recognizer, app, page, photos, tmp_path):
    open_the_review(page, photos, tmp_path)
    press(page, "Different people")
    press(page, "Previous")
    with paused(app):
        reason = page.get_by_role("textbox", name="Reason")
        reason.fill("Another nose")
        ask_for_a_run(page, lambda: reason.press("Enter"))
        click(page, "Next")
    shows(page, f"2 of {PAIRS}")
    assert [mark.reason for mark in recognizer.gallery.marks().values()] == ["Another nose"]


def test_a_dialogs_button_counts_although_another_request_follows_it(recognizer, app, page):
    visit(page, "/keys")
    press(page, "Make a key")
    type_into(page, "Name", "Reception")
    with paused(app):
        click(page, "Make the key")
        ask_for_a_run(page, lambda: page.keyboard.press("Escape"))
    shows(page, "New key for Reception")
    recognizer.keys.revoke("Reception")

"""The system's Chromium, with frames of our choice as its camera."""

import atexit
import os
import shutil
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support.assets import jpeg

CHROMIUM = shutil.which(os.environ.get("CHROMIUM", "chromium"))
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Without a graphics card, Chromium would emulate one on the cores that the app needs.
_QUIET += ["--disable-gpu"]

_TIMEOUT_SECONDS = 30
# Streamlit's widgets hold input back for up to this long before they send it, and the page does not show that.
_HELD_BACK_MS = 250
_ARE_FOLDS_STILL = "[...document.querySelectorAll('details')].every((fold) => !fold.getAnimations().length)"

expect.set_options(timeout=1000 * _TIMEOUT_SECONDS)


class Traffic:
    """What passes over a page's sockets, so that a test can wait for the app's work and not for a while."""

    def __init__(self, page):
        self.runs_asked, self.is_run_awaited, self.runs_finished, self.frames_answered = 0, False, 0, 0
        self.answered_at = 0
        page.on("websocket", self._listen)

    def _listen(self, socket):
        if socket.url.endswith("/_stcore/stream"):
            socket.on("framesent", self._asked)
            socket.on("framereceived", self._answered)
            socket.on("close", lambda _: setattr(self, "is_run_awaited", False))
        else:
            socket.on("framereceived", lambda _: setattr(self, "frames_answered", self.frames_answered + 1))

    def _asked(self, payload):
        message = BackMsg.FromString(payload)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.runs_asked, self.is_run_awaited = self.runs_asked + 1, True

    def _answered(self, payload):
        message = ForwardMsg.FromString(payload)
        if message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            if self.is_run_awaited:
                self.answered_at = time.perf_counter()
            self.runs_finished, self.is_run_awaited = self.runs_finished + 1, False


def new_visitor(browser, **context):
    """A page with cookies of its own."""
    tabs = browser.new_context(**{"viewport": {"width": 1280, "height": 860}} | context)
    tabs.on("page", lambda tab: setattr(tab, "traffic", Traffic(tab)))
    return tabs.new_page()


@cache
def _driver():
    """Playwright, and a folder for the cameras' clips. Both last as long as the process."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(sync_playwright()), Path(stack.enter_context(tempfile.TemporaryDirectory()))


@cache
def _browser(flags):
    """Tests share it, because its start costs more than most of them. Each has cookies and storage of its own."""
    return _driver()[0].chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def browsing(camera=None, *, allowed=True, flags=(), hosts=("127.0.0.1", "localhost"), **context):
    """A page. Asking anything of a host that is not in `hosts`, or an error in a script, fails the caller."""
    flags = [*_QUIET, *flags, "--use-fake-ui-for-media-stream" if allowed else "--deny-permission-prompts"]
    if camera:
        # Chromium reads the clip whenever a page opens the camera, but remembers the size of its pictures.
        clip = _driver()[1] / f"{camera[0].shape[1]}x{camera[0].shape[0]}.mjpeg"
        clip.unlink(missing_ok=True)
        clip.write_bytes(b"".join(map(jpeg, camera)))
        flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"]
    browser = _browser(tuple(flags))
    others, page = browser.contexts, new_visitor(browser, **context)
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url))
    page.on("pageerror", errors.append)
    try:
        yield page
    finally:
        for visitor in set(browser.contexts) - set(others):
            visitor.close()
    assert [url for url in asked if urlsplit(url).hostname not in (None, *hosts)] == []
    assert errors == []


def wait_until(page, condition):
    """Playwright hears of the page only while one of its own calls runs, so `eventually` would wait in vain."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Still false after {_TIMEOUT_SECONDS} s"
        page.wait_for_timeout(20)


def after_frames(page, count):
    """Wait until the app has answered so many more frames of the camera."""
    wanted = page.traffic.frames_answered + count
    wait_until(page, lambda: page.traffic.frames_answered >= wanted)


def after_runs(page, count):
    """Wait until so many more runs have finished, such as those with which a page looks for changes."""
    wanted = page.traffic.runs_finished + count
    wait_until(page, lambda: page.traffic.runs_finished >= wanted)


def settle(page):
    """Wait until Streamlit has finished drawing."""
    page.wait_for_timeout(_HELD_BACK_MS)
    wait_until(page, lambda: not page.traffic.is_run_awaited)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    # What is in a fold shifts until that has opened, so a click could begin on one option and end on the next.
    wait_until(page, lambda: page.evaluate(_ARE_FOLDS_STILL))


def visit(page, url):
    page.goto(url)
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    settle(page)


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Access token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def press(page, label):
    page.get_by_role("button", name=label).last.click()
    settle(page)


def choose(page, label):
    """An option of a segmented control, a checkbox or a toggle."""
    page.get_by_test_id("stMain").get_by_text(label, exact=True).first.click()
    settle(page)


def unfold(page, title):
    """The last of that title, since a dialog or a popover comes after the page."""
    page.locator("summary").filter(has_text=title, visible=True).last.click()
    settle(page)


def type_into(page, label, text):
    field = page.get_by_role("textbox", name=label, exact=True)
    field.fill(text)
    field.press("Tab")
    settle(page)


def upload(page, files, nth=0):
    asked = page.traffic.runs_asked
    # The browser draws each field when it is ready, so a folder's may be there before the file's that stands above it.
    is_a_folder = isinstance(files, Path) and files.is_dir()
    kind = "" if nth or is_a_folder else ":not([webkitdirectory])"
    if not nth and isinstance(files, list) and len(files) > 1:
        # A field for one file may still stand before it, until the page has taken that file.
        kind += "[multiple]"
    page.locator(f"input[type=file]{kind}").nth(nth).set_input_files(files)
    wait_until(page, lambda: page.traffic.runs_asked > asked)
    settle(page)


def shows(page, text, **options):
    expect(page.get_by_test_id("stMain").get_by_text(text, **options).filter(visible=True).first).to_be_visible()


def toasts(page, text):
    """Also closes the messages, so that a later one with the same words is a new one."""
    expect(page.get_by_test_id("stToast").filter(has_text=text).first).to_be_visible()
    page.get_by_test_id("stToast").get_by_role("button", name="Close").evaluate_all(
        "all => all.forEach(b => b.click())"
    )
    settle(page)


def downloaded(page, label):
    return download(page, label).path().read_bytes()


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).last.click()
    started.value.path()
    settle(page)
    return started.value


def open_page(page, title, section=None):
    """By the menu, which keeps the tab's session, as `visit` does not."""
    if section:
        entries_of(page, section).filter(has_text=title).click()
    else:
        page.get_by_test_id("stHeader").get_by_role("link", name=title).click()
    settle(page)


def entries_of(page, section):
    page.get_by_test_id("stHeader").get_by_text(section).filter(visible=True).click()
    return page.get_by_role("menuitem")


def second_tab(page, path):
    visit(tab := page.context.new_page(), path)
    return tab


def search_for(page, text):
    asked = page.traffic.runs_asked
    page.get_by_role("searchbox").last.fill(text)
    wait_until(page, lambda: page.traffic.runs_asked > asked)
    settle(page)


def click_face(page, name):
    page.get_by_test_id("stBidiComponentIsolated").get_by_role("link", name=name).last.click()
    settle(page)


def pick(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def strictness(page):
    """The title of the strictness panel. A click opens or closes it."""
    return page.locator("summary").filter(has_text="Strictness")


def slide(page, *keys):
    """Move the strictness slider."""
    unfold(page, "Strictness")
    for key in keys:
        page.get_by_role("slider").first.press(key)
        settle(page)
    unfold(page, "Strictness")


def fix_the_threshold(page, key):
    unfold(page, "Strictness")
    page.locator(".st-key-strictness summary").filter(has_text="Details").click()
    settle(page)
    page.get_by_text("Fixed cosine").click()
    settle(page)
    page.get_by_role("slider", name="Lowest score").press(key)
    settle(page)
    unfold(page, "Strictness")

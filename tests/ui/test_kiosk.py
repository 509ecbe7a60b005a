"""The kiosk gives one steady verdict."""

import re
from importlib.resources import files
from itertools import groupby

import pytest
from playwright.sync_api import expect

from tests.support.browser import browsing, shows, visit
from tests.support.faces import clip

pytestmark = pytest.mark.browser

PLAYS_FRAMES = """
(frames) => {
    const greeter = new Greeter();
    return frames.map((faces, number) => {
        greeter.take(faces, false, 100 * number);
        return [greeter.shown.key, ...greeter.shown.names].join(" ");
    });
}
"""
# Each answer of the live socket reaches the page two seconds late.
SLOWS_THE_ANSWERS = """
const { set } = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage");
Object.defineProperty(WebSocket.prototype, "onmessage", {
    set(listener) { set.call(this, listener && ((event) => setTimeout(() => listener(event), 2000))); },
});
"""
RECORDS_THE_GREETINGS = """
window.greetings = [];
const greeting = document.getElementById("greeting");
new MutationObserver(() => greetings.push(greeting.textContent)).observe(greeting, { childList: true });
"""


def face(track, outcome, width=200, reason=None):
    name = f"Member{track}" if outcome == "named" else None
    return {"track": track, "outcome": outcome, "name": name, "person": None, "reason": reason, "box": [0, 0, width, 0]}


MEMBER, STRANGER = face(1, "named"), face(2, "unknown", reason="low_score")
SPOOF, TOO_CLOSE = face(1, "not_live", reason="not_live"), face(1, "uncertain", reason="too_close")
# The faces of frames that are a tenth of a second apart, and the messages that a visitor reads.
SCENES = {
    "a passer-by far behind": ([[MEMBER], *[[MEMBER, face(2, "unknown", 60)]] * 9] * 6, ["welcome Member1"]),
    "a companion who is seen now and then": (
        [[MEMBER]] + ([[MEMBER, STRANGER]] * 9 + [[MEMBER]] * 9) * 5,
        ["welcome Member1", "only Member1"],
    ),
    "a companion from the start": ([[MEMBER, STRANGER]] * 30, ["invitation", "only Member1"]),
    "a member after a stranger": (
        [[STRANGER]] * 30 + [[face(1, "unknown")]] * 5 + [[MEMBER]] * 5,
        ["invitation", "unknown", "invitation", "welcome Member1"],
    ),
    "a stranger after a member": ([[MEMBER]] * 5 + [[STRANGER]] * 5, ["welcome Member1", "invitation"]),
    "a member who fails a few frames": ([[MEMBER], *[[SPOOF]] * 8] * 5, ["welcome Member1"]),
    "a member who is too close": ([[TOO_CLOSE], [TOO_CLOSE], [SPOOF]] * 20, ["invitation", "step_back"]),
    "a print": ([[SPOOF]] * 30, ["invitation", "not_live"]),
    "a member who walks on at once": ([[MEMBER]] + [[]] * 20, ["welcome Member1"]),
    "a member who has gone": ([[MEMBER]] + [[]] * 30, ["welcome Member1", "invitation"]),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_messages_of_a_scene(scene):
    frames, expected = SCENES[scene]
    with browsing() as page:
        page.add_script_tag(content=files("facesim.ui.camera").joinpath("greeter.js").read_text())
        shown = page.evaluate(PLAYS_FRAMES, frames)
    assert [message for message, _ in groupby(shown)] == expected


def test_a_slow_server_still_welcomes_and_does_not_waver(two, app):
    two.configure(liveness=False)
    with browsing(clip("ada")) as page:
        page.add_init_script(SLOWS_THE_ANSWERS)
        page.goto(f"{app.url}/kiosk")
        expect(page.locator("#greeting")).to_have_text("Welcome, Ada")
        page.evaluate(RECORDS_THE_GREETINGS)
        page.wait_for_timeout(5000)
        assert page.evaluate("greetings") == []


def test_an_exit_says_goodbye_and_the_desk_lists_who_left(two, recognizer, app):
    two.configure(liveness=False, log=True)
    two.check_in("Ada")
    recognizer.cameras.add("Way out", "browser")
    recognizer.cameras.edit("Way out", direction="out")
    with browsing(clip("ada"), base_url=app.url) as page:
        page.goto("/kiosk?camera=Way+out")
        expect(page.locator("#greeting")).to_have_text("Goodbye, Ada")
        visit(page, "/desk")
        shows(page, "Just left")
        lists = re.compile(r"Just arrived\s*Nobody.*Just left\s*Ada", re.S)
        expect(page.get_by_test_id("stMain")).to_contain_text(lists)

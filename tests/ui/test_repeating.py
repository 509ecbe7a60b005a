"""Two tabs do the same thing. The second says that it was done already, and a reload shows what was stored."""

from datetime import date, timedelta

import pytest

from tests.support.browser import press, second_tab, shows, toasts, visit
from tests.support.made_up import at_cosine, portrait

pytestmark = pytest.mark.browser

# The page, the buttons, the first tab's message, the second's, and what the page says after a reload.
ACTIONS = {
    "delete": (
        "/person?id={ada}",
        ["Delete", "Delete for good"],
        "Deleted Ada",
        "Already deleted: 1",
        "Not in the gallery",
    ),
    "remove": ("/person?id={ada}", ["Remove", "Remove for good"], "has 3 photos", "Somebody else has just", "3 photos"),
    "renew": (
        "/person?id={ada}",
        ["Renew", "Renew"],
        "Renewed until",
        "Already had that last day: 1",
        str(date.today() + timedelta(365)),
    ),
    "move": (
        "/gallery?tab=Audit",
        ["Move it to", "Move the photo"],
        "Bob has 2 photos",
        "Somebody else has just",
        "No duplicates",
    ),
    "reset": ("/calibrate", ["Reset", "Forget it"], "calibration is gone", "somebody has just reset", "no calibration"),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_the_second_of_two_tabs_is_told_that_it_came_too_late(recognizer, page, action):
    path, (opener, confirmation), first_message, second_message, afterwards = ACTIONS[action]
    ada, bob = portrait(1).vector, portrait(2).vector
    recognizer.enroll("Bob", portrait(2))
    for seed, like in enumerate((ada, ada, ada, bob), 10):
        id = recognizer.enroll("Ada", portrait(seed, at_cosine(like, 0.9, seed)), force=True, expiry=date.today()).id
    recognizer.gallery.apply(recognizer.calibrate())
    visit(page, path := path.format(ada=id))
    other = second_tab(page, path)
    for tab in (page, other):
        press(tab, opener)
    for tab, message in ((page, first_message), (other, second_message)):
        press(tab, confirmation)
        toasts(tab, message)
    visit(page, path)
    shows(page, afterwards)

"""The history records only real changes, in words that a reader can follow."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from facesim import Caller, ForbiddenError
from facesim.roles import WITHOUT_A_KEY
from tests.support.made_up import portrait
from tests.support.running import facesim

EARLIER = datetime.now(UTC) - timedelta(hours=2)
EDITS = {
    "person": lambda stored: stored.gallery.edit("Ada", note="Hat", groups="B, A", expiry=date(2099, 1, 1)),
    "consent": lambda stored: stored.gallery.withdraw("Ada"),
    "settings": lambda stored: stored.gallery.configure(log_days=90, fmr=0.001, open="Mon-Fri 8:00-18:00"),
    "no hours": lambda stored: stored.gallery.configure(open="", learn=True),
    "kiosk": lambda stored: stored.gallery.reword_kiosk({}) and stored.gallery.configure(learn=True),
    "visit": lambda stored: stored.gallery.correct_visit(1, who="Ada", at=EARLIER, reason="Late"),
    "groups": lambda stored: stored.cameras.allow("Lab", ["Staff"]),
    "liveness": lambda stored: stored.cameras.edit("Lab", liveness=False),
    "direction": lambda stored: stored.cameras.edit("Lab", direction="in"),
    "address": lambda stored: stored.cameras.edit("Lab", source="rtsp://127.0.0.1:9/b"),
    "aspect": lambda stored: stored.cameras.edit("Lab", aspect="16:9"),
    "areas": lambda stored: stored.cameras.edit("Lab", ignore=[(0, 0, 0.5, 0.5)]),
}


@pytest.fixture
def stored(recognizer):
    recognizer.gallery.configure(log=True)
    recognizer.enroll("Ada", portrait(1))
    recognizer.cameras.add("Lab", "rtsp://127.0.0.1:9/a")
    recognizer.acting_for(WITHOUT_A_KEY).gallery.check_in("Ada")
    return recognizer


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_is_recorded_only_the_first_time(stored, edit):
    before = stored.gallery.count_history()
    edit(stored)
    edit(stored)
    assert stored.gallery.count_history() == before + 1


def test_a_camera_edit_that_changes_nothing_is_not_recorded_and_still_needs_an_owner(stored):
    before = stored.gallery.history()
    stored.cameras.edit("Lab", direction="none", aspect="auto", ignore=[], new_name="Lab")
    stored.cameras.allow("Lab", [])
    assert stored.gallery.history() == before
    with pytest.raises(ForbiddenError):
        stored.acting_for(Caller("Reception", "desk")).cameras.edit("Lab", source="rtsp://127.0.0.1:9/a")


def test_an_entry_cites_no_number_of_a_visit_or_a_photo(stored):
    gallery = stored.gallery
    gallery.correct_visit(1, at=EARLIER, reason="Late")
    gallery.remove_visit(1)
    for seed in (2, 3):
        stored.enroll("Ada", portrait(seed), force=True)
    gallery.add("Bob")
    gallery.remove_photos("Ada", 1, 2)
    gallery.move_photo(3, "Bob")
    assert [entry.what for entry in gallery.history() if re.search("visit|photo|checked", entry.action)] == [
        "checked in by hand",
        "corrected a visit: time, reason",
        "erased a visit",
        "erased 2 photos",
        "moved a photo to person 2",
        "moved a photo from person 1",
    ]


def test_a_change_without_a_key_is_shown_as_the_owners_and_found_by_that_name(stored, folder):
    assert stored.gallery.visit(1).mark == "By hand (owner, not signed in)"
    table = facesim("history", "--key", "owner, not signed in", "--gallery", folder).out
    assert ("owner, not signed in" in table, "(no key)" in table) == (True, False)

"""What an enrollment says about the details that it changes, and about its refusals."""

from datetime import date

import pytest

from facesim import Caller, ForbiddenError, WrongPersonError
from tests.support.made_up import at_cosine, portrait


def another_photo(seed):
    return portrait(seed, at_cosine(portrait(1).vector, 0.8, seed))


@pytest.mark.parametrize("is_the_same_photo", [False, True])
def test_changes_to_an_enrolled_person_are_announced_once(recognizer, is_the_same_photo):
    assert recognizer.enroll("Ada", portrait(1), groups="Staff", note="Old").warnings == []
    details = {"external_id": "1001", "groups": "staff, Vault", "note": "New", "expiry": date(2099, 1, 2)}
    photo = portrait(1) if is_the_same_photo else another_photo(2)
    assert recognizer.enroll("Ada", photo, **details).warnings == [
        "This gives Ada the ID 1001.",
        "This adds Ada to the group Vault.",
        "This sets the last day of Ada to 2099-01-02. Until now, they had none.",
        "This replaces the note on Ada, “Old”, with “New”.",
    ]
    assert recognizer.enroll("Ada", another_photo(3), **details).warnings == []


def test_a_refusal_keeps_its_advice_for_programs_apart(recognizer):
    recognizer.enroll("Ada", portrait(1))
    [outcome] = recognizer.enroll_many([("Ada", portrait(2))])
    assert isinstance(outcome.error, WrongPersonError)
    assert ("force" in outcome.reason, "force" in outcome.error.without_flags) == (True, False)
    assert "error" not in outcome.as_json()


def test_a_desk_key_learns_in_the_preview_that_it_cannot_renew_consent(recognizer):
    ada = recognizer.enroll("Ada", portrait(1))
    recognizer.gallery.withdraw(ada.id)
    desk = recognizer.acting_for(Caller("Reception", "desk"))
    with pytest.raises(ForbiddenError, match="Only an owner can record"):
        list(desk.enroll_many([("Ada", another_photo(2))], agreed=True, may_renew_consent=True, preview=True))

"""The liveness check in any light, and what it says when it cannot judge."""

import cv2
import numpy as np
import pytest

from tests.support import assets, documents, webcams

pytestmark = pytest.mark.shared
CASES = assets.CASES / "photos"


def checked(vision, photo):
    return vision.identify(photo, liveness=True)[0]


def frames_under(vision, condition, is_live):
    """One frame of each held-out recording."""
    paths = [one.frames[2] for one in webcams.recordings() if one.is_held_out and one.is_live == is_live]
    chance = np.random.default_rng(0)
    return [webcams.CONDITIONS[condition](cv2.imread(str(path)), vision.portrait(path).box, chance) for path in paths]


@pytest.mark.parametrize(
    ("case", "live", "outcome", "reason", "advice"),
    [
        ("warm_print/print_plain.jpg", False, "not_live", "not_live", "in person"),
        ("warm_print/print_warm.jpg", False, "not_live", "not_live", "in person"),
        ("dim_live/dim.jpg", None, "uncertain", "too_dark", "Add light"),
        ("close_live/close.jpg", None, "uncertain", "too_close", "Step back"),
    ],
)
def test_a_face_that_does_not_pass_says_why_and_what_to_do(vision, case, live, outcome, reason, advice):
    face = checked(vision, CASES / case)
    assert (face.live, face.outcome, face.reason) == (live, outcome, reason)
    assert advice in face.advice
    result = vision.verify_document(CASES / case, CASES / case)
    assert (result.match, result.live, result.uncertain, result.reason) == (False, live, live is None, reason)


@pytest.mark.parametrize("case", ["black_bars/bars.jpg", "black_bars/no_bars.jpg", "close_live/plain.jpg"])
def test_a_live_face_passes(vision, case):
    face = checked(vision, CASES / case)
    assert (face.live, face.liveness_score > 0.5) == (True, True)


def test_a_blurred_live_face_is_asked_to_hold_still(vision):
    face = checked(vision, cv2.GaussianBlur(cv2.imread(str(CASES / "dim_live/plain.jpg")), (0, 0), 5))
    assert (face.live, face.outcome) == (None, "uncertain")
    assert "Hold still" in face.advice


@pytest.mark.slow
@pytest.mark.parametrize("condition", ["Warm light", "Blue wall", "Orange wall", "Cropped to the face"])
def test_no_print_passes(vision, condition):
    assert [frame for frame in frames_under(vision, condition, False) if checked(vision, frame).live] == []


@pytest.mark.parametrize("condition", ["Bars above and below", "Bars at the sides", "Green light", "Dim", "Blurred"])
def test_no_live_face_is_called_a_spoof(vision, condition):
    assert False not in [checked(vision, frame).live for frame in frames_under(vision, condition, True)]


def test_pale_prints_that_the_model_alone_passes_in_warm_light_do_not_pass(vision):
    chance = np.random.default_rng(0)
    photos = [own[0] for own in list(assets.lfw_people().values())[::150]]
    frames = [webcams.WARM(webcams.pale_print(cv2.imread(str(photo)), chance), None, chance) for photo in photos]
    assert np.mean([checked(vision, frame).live is True for frame in frames]) < 0.15


def test_a_print_in_warm_light_is_not_logged_and_its_owner_is(recognizer):
    recognizer.enroll("Owner", CASES / "warm_print/owner.jpg")
    recognizer.gallery.configure(log=True)
    recognizer.cameras.add("Door", "browser")
    for case, visits in (("warm_print/print_warm.jpg", 0), ("black_bars/bars.jpg", 1)):
        with recognizer.live(camera="Door") as session:
            names = [session.process(CASES / case)[0].name for _ in range(6)]
        assert names[-1] == ("Owner" if visits else None)
    assert len(recognizer.gallery.visits()) == 1


def test_a_member_in_the_dark_is_told_to_add_light_and_not_shown_to_the_desk(recognizer):
    recognizer.enroll("Owner", CASES / "dim_live/owner.jpg")
    recognizer.gallery.configure(log=True)
    recognizer.cameras.add("Door", "browser")
    with recognizer.live(camera="Door") as session:
        face = [session.process(CASES / "dim_live/dim.jpg")[0] for _ in range(6)][-1]
    assert (face.outcome, face.reason, face.live) == ("uncertain", "too_dark", None)
    assert (recognizer.gallery.visits(), recognizer.desk.sightings()) == ([], [])


def test_only_the_selfie_is_checked(vision):
    card = documents.dithered(documents.plain_card(cv2.imread(str(CASES / "black_bars/owner.jpg"))))
    result = vision.verify_document(CASES / "black_bars/no_bars.jpg", card)
    assert (result.match, result.live, [photo.live for photo in result.photos]) == (True, True, [True, None])
    assert not vision.verify(CASES / "black_bars/no_bars.jpg", card, liveness=True)
    assert vision.verify_document(CASES / "warm_print/print_warm.jpg", card, liveness=False)

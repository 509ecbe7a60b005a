"""Verification as a login uses it: what is true, who is in the photo, and why there is no match."""

import cv2
import numpy as np
import pytest

import facesim
from facesim import NoFaceError, Recognizer
from facesim.recognition import main_face
from tests.support import assets, documents
from tests.support.lenses import through_a_fisheye
from tests.support.made_up import portrait

CASES = assets.CASES / "photos"


@pytest.fixture(scope="module")
def pixels(photos):
    return {name: cv2.imread(str(getattr(photos, name))) for name in ("ada", "ada2", "bob", "bob2")}


@pytest.fixture(scope="module")
def card(pixels):
    return documents.plain_card(pixels["ada2"])


def test_a_result_is_true_only_if_it_admits_somebody(recognizer, photos):
    assert recognizer.enroll("Ada", photos.ada)
    assert recognizer.verify(photos.ada, photos.ada2)
    assert not recognizer.verify(photos.ada, photos.bob)
    assert not recognizer.verify_person("Ada", photos.bob)
    assert [any(recognizer.identify(photo)) for photo in (photos.ada2, photos.bob)] == [True, False]
    many = recognizer.identify_many([photos.ada2, photos.bob, photos.blank, b"no photo"])
    assert list(map(bool, many)) == [True, False, False, False]
    assert list(map(bool, recognizer.enroll_many([("Bob", photos.bob), ("Cyd", photos.blank)]))) == [True, False]


def test_a_match_has_no_reason_and_any_other_result_has_one_with_advice(recognizer, photos):
    [nobody] = recognizer.identify(photos.ada)
    recognizer.enroll("Ada", photos.ada)
    [named], [unknown] = recognizer.identify(photos.ada2), recognizer.identify(photos.bob)
    results = (recognizer.verify(photos.ada, photos.ada2), named, recognizer.verify(photos.ada, photos.bob), unknown)
    assert [result.as_json()["reason"] for result in (*results, nobody)] == [
        None,
        None,
        "low_score",
        "low_score",
        "nobody_enrolled",
    ]
    assert [bool(result.advice) for result in results] == [False, False, True, True]
    assert [result.score_fmr < 0.001 for result in results] == [True, True, False, False]
    assert nobody.score_fmr is None


def test_a_bare_vector_gives_valid_json(vision):
    answer = facesim.to_json(vision.verify(portrait(1).vector, portrait(2).vector))
    assert "NaN" not in answer


def test_a_stranger_who_holds_up_the_owners_card_is_uncertain(recognizer, pixels, card):
    recognizer.enroll("Ada", pixels["ada"])
    photo = documents.holding(pixels["bob"], card)
    for result in (
        recognizer.verify(photo, pixels["ada"]),
        recognizer.verify(pixels["ada"], photo),
        recognizer.verify(photo, pixels["ada"], threshold=0.4),
        recognizer.verify(recognizer.portrait(photo), pixels["ada"]),
        recognizer.verify(recognizer.all_portraits(photo)[0], pixels["ada"]),
        recognizer.verify_person("Ada", photo),
        recognizer.verify_document(photo, card, liveness=False),
    ):
        assert (result.match, result.uncertain, result.reason) == (False, True, "several_people")
        assert [len(report.other_boxes) for report in result.photos if report.reason] == [1]


def test_an_owner_who_holds_up_their_own_card_matches_by_their_face(vision, pixels, card):
    photo = documents.holding(pixels["ada"], card)
    for result in (vision.verify(photo, pixels["ada2"]), vision.verify_document(photo, card, liveness=False)):
        assert result.match
        assert result.photos[0].box[2] < 500


def test_a_face_that_the_caller_chose_is_compared_whoever_stands_beside_it(vision, pixels):
    _, smaller = vision.all_portraits(documents.side_by_side(pixels["bob"], pixels["ada"]))
    assert vision.verify(smaller, pixels["ada2"]).match


def test_a_selfie_must_show_one_person_but_a_passer_by_far_behind_does_not_count(vision, pixels, card):
    near, far = (documents.side_by_side(pixels["ada"], pixels["bob"], height) for height in (380, 130))
    assert vision.verify(near, card).match
    assert vision.verify_document(near, card, liveness=False).reason == "several_people"
    result = vision.verify_document(far, card, liveness=False)
    assert (result.match, result.photos[0].faces) == (True, 2)


@pytest.mark.parametrize("selfie", ["ada", "bob"])
def test_a_document_with_two_people_is_uncertain_and_gives_both_boxes(vision, pixels, selfie):
    result = vision.verify_document(
        pixels[selfie],
        documents.pasted(documents.plain_card(pixels["ada2"]), pixels["bob2"], 700, 300, 240),
        liveness=False,
    )
    of_the_selfie, of_the_document = result.photos
    assert (result.uncertain, of_the_selfie.reason, of_the_document.reason) == (True, None, "several_people")
    assert sorted(box[0] > 600 for box in (of_the_document.box, *of_the_document.other_boxes)) == [False, True]


def test_the_clearer_of_a_cards_two_portraits_is_used_and_enrolled(recognizer, pixels):
    card = documents.card_with_a_ghost(pixels["ada2"])
    [from_many] = recognizer.portrait_many([card])
    for face in (recognizer.portrait(card), recognizer.all_portraits(card)[0], from_many):
        assert face.box[2] < 400
        assert face.stands_out
        assert [other.box[2] > 400 for other in face.other_faces] == [True]
    assert recognizer.embed(card) @ from_many.vector > 0.999
    assert recognizer.verify_document(pixels["ada"], card, liveness=False).match
    assert recognizer.enroll("Ada", card).status == "enrolled"


def test_faces_are_compared_for_copies_only_where_a_portrait_needs_that(recognizer, pixels, monkeypatch):
    compared = []
    monkeypatch.setattr(main_face, "is_a_copy", lambda *arguments: compared.append(arguments))
    card = documents.card_with_a_ghost(pixels["ada2"])
    recognizer.identify(card)
    recognizer.embed(card)
    assert not compared
    assert not recognizer.portrait(card).stands_out
    assert compared


def test_two_photos_of_one_face_side_by_side_are_still_refused_for_enrollment(recognizer, pixels):
    """They could be twins."""
    with pytest.raises(facesim.PoorPhotoError, match="2 faces"):
        recognizer.enroll("Ada", np.hstack([pixels["ada"], pixels["ada2"]]))


@pytest.mark.parametrize("scan", [documents.dithered, documents.halftoned])
def test_a_black_and_white_scan_matches_its_owner_and_asks_a_stranger_for_a_better_one(vision, pixels, card, scan):
    assert vision.verify(pixels["ada"], scan(card)).match
    result = vision.verify(pixels["bob"], scan(card))
    assert (result.match, result.photos[1].reason) == (False, "photocopy")
    assert "grey or colour" in result.advice


def test_a_scan_that_destroyed_the_face_asks_for_a_better_one(vision, pixels, card):
    with pytest.raises(NoFaceError, match="grey or colour") as raised:
        vision.verify_document(pixels["ada"], documents.thresholded(card, 215), liveness=False)
    assert raised.value.reason == "photocopy"


def test_a_grey_portrait_on_a_white_page_is_no_photocopy(vision, pixels):
    page = documents.pasted(np.full((2000, 1400, 3), 255, np.uint8), pixels["ada"], 100, 100, 330)
    page[1000:1010] = 0
    assert vision.portrait(page).flaw is None


@pytest.mark.parametrize("has_a_lamp", [False, True])
def test_a_face_in_the_dark_is_found_and_still_called_too_dark(recognizer, pixels, has_a_lamp):
    recognizer.enroll("Ada", pixels["ada"])
    dark = (pixels["ada2"] * 0.06).astype(np.uint8)
    dark[:40, :60] = 255 * has_a_lamp
    assert "too dark" in recognizer.portrait(dark).problem
    assert recognizer.verify(dark, pixels["ada"]).score > 0.5
    result = recognizer.verify(dark, pixels["bob"])
    assert (result.reason, [photo.reason for photo in result.photos]) == ("too_dark", ["too_dark", None])
    assert "Add light" in result.advice


def test_a_camera_finds_a_face_in_the_dark(recognizer, pixels):
    recognizer.enroll("Ada", pixels["ada"])
    session, dark = recognizer.live(), (pixels["ada2"] * 0.06).astype(np.uint8)
    assert [face.identity.name for face in [session.process(dark) for _ in range(4)][-1]] == ["Ada"]


def test_a_photo_that_is_too_dark_for_any_face_says_so(vision, photos):
    night = np.random.default_rng(0).integers(0, 6, (240, 320, 3), np.uint8)
    [error], [identification, blank] = vision.embed_many([night]), vision.identify_many([night, photos.blank])
    assert (error.reason, str(error).count("too dark")) == ("too_dark", 1)
    assert (identification.status, "too dark" in identification.reason, blank.reason) == ("no_face", True, None)


@pytest.mark.shared
def test_the_reported_cases(recognizer):
    def verified(first, second):
        return recognizer.verify(CASES / first, CASES / second)

    assert verified("held_card/stranger_holds_card.jpg", "held_card/owner.jpg").reason == "several_people"
    assert verified("fisheye/a.jpg", "fisheye/b.jpg").reason == "both_distorted"
    assert verified("photocopy/dither.png", "photocopy/dither_owner.jpg").match
    assert verified("photocopy/halftone.png", "photocopy/halftone_owner.jpg").match
    assert verified("dark/dim.jpg", "dark/plain.jpg").match
    assert verified("ghost/card.jpg", "ghost/owner.jpg").photos[0].box[2] < 400
    assert recognizer.enroll("Owner", CASES / "ghost/card.jpg")


@pytest.mark.slow
@pytest.mark.shared
def test_strangers_through_a_fisheye_lens_match_no_more_often_than_was_asked():
    recognizer = Recognizer(fmr=0.01)
    people = list(assets.lfw_people().values())[::40]
    faces = list(recognizer.portrait_many(through_a_fisheye(cv2.imread(str(own[0]))) for own in people))
    pairs = [(first, second) for row, first in enumerate(faces) for second in faces[:row]]
    assert np.mean([recognizer.verify(*pair).match for pair in pairs]) < 0.0125


def test_a_face_is_found_in_a_dark_photo_that_is_very_large(vision, photos):
    face = cv2.resize(cv2.imread(str(photos.ada2)), None, fx=3, fy=3)
    large = np.zeros((4000, 4000, 3), np.uint8)
    large[1000 : 1000 + face.shape[0], 1000 : 1000 + face.shape[1]] = face // 14
    assert vision.verify(large, photos.ada).match

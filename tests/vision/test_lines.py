"""Photos of identity cards, with thin lines across the face."""

import cv2
import numpy as np
import pytest

from facesim import Portrait
from facesim.vision.lines import seems_lined
from tests.support import assets
from tests.support.documents import identity_card
from tests.support.inside import as_stored_earlier, pipeline_of


def hatched(photo, ink, spacing):
    pixels = cv2.resize(cv2.imread(photo), (480, 480))
    for start in range(-480, 480, spacing):
        cv2.line(pixels, (start, 0), (start + 480, 480), ink, 2)
    return pixels


@pytest.mark.parametrize("ink", [(20, 20, 20), (245, 245, 245)])
def test_dark_and_light_lines_are_taken_off_a_face(recognizer, photos, ink):
    card, clean = hatched(photos.ada, ink, 22), recognizer.embed(photos.ada)
    assert recognizer.embed(card) @ clean > as_stored_earlier(recognizer, card).vector @ clean + 0.1
    recognizer.enroll("Ada", card, force=True)
    [stored] = recognizer.gallery.photos("Ada")
    assert pipeline_of(recognizer).embed_stored(stored.crop)[0] == pytest.approx(stored.vector, abs=1e-5)


def test_a_face_that_its_lines_hide_from_the_detector_is_found(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    card = hatched(photos.ada, (0, 0, 0), 8)
    assert [face.name for face in recognizer.identify(card)] == ["Ada"]
    assert recognizer.verify(photos.ada, card).match


@pytest.mark.shared
def test_most_cards_match_and_ordinary_photos_are_left_alone(vision):
    pairs = [own[:2] for own in list(assets.lfw_people(2).values())[1::26]]
    on_file = list(vision.portrait_many(first for first, _ in pairs))
    cards = vision.portrait_many(identity_card(cv2.imread(second), seed) for seed, (_, second) in enumerate(pairs))
    matched = [
        isinstance(card, Portrait) and vision.verify(photo, card).match
        for photo, card in zip(on_file, cards, strict=True)
    ]
    assert np.mean(matched) >= 0.82
    assert sum(seems_lined(photo.crop) for photo in on_file) <= 1

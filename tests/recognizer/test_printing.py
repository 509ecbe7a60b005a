"""What a library user sees at the prompt: short results from `repr`, and docstrings from `help`."""

import inspect
import re
from dataclasses import replace

import pytest

from facesim import Enrollment, Identification, Recognizer

TWO_LINES = 240


def printed(result):
    text = repr(result)
    assert text.startswith(f"{type(result).__name__}(")
    assert len(text) <= TWO_LINES
    assert "\n" not in text
    assert "np." not in text
    return text


def test_a_verification_prints_its_decision(vision, photos):
    match = vision.verify(photos.ada, photos.ada2)
    assert printed(match).startswith(
        f"Verification(match=True, score={match.score:.3f}, threshold={match.threshold:.3f}"
    )
    assert "reason" not in printed(match)

    mismatch = vision.verify(photos.ada, photos.bob)
    assert "match=False" in printed(mismatch)
    assert f"reason='{mismatch.reason.value}'" in printed(mismatch)


def test_a_verification_prints_that_both_photos_are_the_same_picture(vision, photos):
    assert "same_picture=True" in printed(vision.verify(photos.ada, photos.ada))


def test_a_photo_report_prints_what_was_found(vision, photos):
    report = vision.verify(photos.ada, photos.ada2).photos[0]
    assert f"box={report.box}, faces=1, quality={report.quality:.3f}" in printed(report)


def test_a_portrait_prints_its_box_and_quality_without_arrays(vision, photos):
    portrait = vision.portrait(photos.ada)
    assert f"ada.jpg', box={portrait.box}, quality={portrait.quality:.3f}" in printed(portrait)
    assert "array" not in printed(portrait)


def test_a_face_prints_its_name_or_why_it_has_none(recognizer, photos):
    [nobody] = recognizer.identify(photos.ada)
    assert "reason='nobody_enrolled'" in printed(nobody)

    recognizer.enroll("Ada", photos.ada)
    [named] = recognizer.identify(photos.ada2)
    assert f"outcome='named', name='Ada', score={named.score:.3f}" in printed(named)

    [stranger] = recognizer.identify(photos.bob)
    assert "outcome='unknown'" in printed(stranger)
    assert "Ada" not in printed(stranger)


def test_an_identification_prints_its_first_faces(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    found, blank, unreadable = recognizer.identify_many([photos.ada2, photos.blank, b"no photo"])
    assert "status='ok', faces=['Ada'])" in printed(found)
    assert "status='no_face', faces=[]" in printed(blank)
    assert "status='unreadable', faces=[], reason=" in printed(unreadable)

    crowd = replace(found, faces=found.faces * 200)
    assert "faces=['Ada', 'Ada', 'Ada'], more_faces=197" in printed(crowd)


def test_an_enrollment_prints_its_status(recognizer, photos):
    enrolled, rejected = recognizer.enroll_many([("Ada", photos.ada), ("Bob", photos.blank)])
    assert f"name='Ada', status='enrolled', id={enrolled.id}" in printed(enrolled)
    assert re.search("name='Bob', status='rejected', .*reason=", printed(rejected))


def test_long_texts_are_shortened_and_a_path_keeps_its_file_name():
    path = "folder/" * 100 + "ada.jpg"
    sentences = "Something is wrong. " * 100
    assert "/ada.jpg'" in printed(Identification(path, "unreadable", [], sentences))
    assert "warnings=2" in printed(Enrollment(path, "Ada", "enrolled", id=1, warnings=[sentences] * 2))


@pytest.mark.parametrize("of_the_gallery", [False, True], ids=["Recognizer", "Gallery"])
def test_every_public_method_has_a_docstring(recognizer, of_the_gallery):
    owner = type(recognizer.gallery) if of_the_gallery else Recognizer
    public = {name: member for name, member in inspect.getmembers(owner) if not name.startswith("_")}
    assert public
    assert [name for name, member in public.items() if not member.__doc__] == []

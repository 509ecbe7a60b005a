"""Where the error rate cannot be promised, every front end says so. These are real faces, spoiled."""

import csv

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from facesim.matching.cautions import Caution
from tests.support import conditions
from tests.support.browser import browsing, choose, press, upload, visit
from tests.support.running import exchange, facesim, running_app

OBSCURED = Caution.BOTH_OBSCURED.message


@pytest.fixture
def blurred(vision, photos, tmp_path, recognizer):
    """Two blurred photos of Ada, who is enrolled by force with the first."""
    paths = [tmp_path / "first.png", tmp_path / "second.png"]
    for photo, path in zip((photos.ada, photos.ada2), paths, strict=True):
        cv2.imwrite(path, conditions.spoiled(vision, photo, conditions.blur))
    recognizer.enroll("Ada", paths[0], force=True)
    return paths


@pytest.mark.parametrize("condition", [conditions.blur, conditions.dark_glasses, conditions.any_mask])
def test_a_pair_is_warned_of_when_both_faces_share_the_condition(vision, photos, condition):
    ada, bob = (conditions.spoiled(vision, photo, condition, seed=1) for photo in (photos.ada, photos.bob))
    assert vision.verify(ada, bob).warnings == [OBSCURED]
    assert vision.verify(photos.ada, bob).warnings == vision.verify(photos.ada, photos.ada2).warnings == []


def test_the_commands_warn_instead_of_promising(blurred, photos, tmp_path):
    assert "about 1 in 1,000" in facesim("verify", photos.ada, photos.ada2).err
    for command in (["verify", *blurred], ["verify", "--person", "Ada", blurred[1]], ["identify", blurred[1]]):
        said = facesim(*command, cwd=tmp_path).err
        assert OBSCURED in said
        assert "1 in 1,000" not in said
    (tmp_path / "pairs.csv").write_text(
        f"a,b,threshold_used\nfirst.png,second.png,mine\n{photos.ada},{photos.ada2},\nx,y,\n"
    )
    assert "not promised for the 1 pair with a warning" in facesim("batch", "pairs.csv", cwd=tmp_path).out
    header, warned, clear, missing = csv.reader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert header[5:] == ["review", "input_threshold_used", "threshold_used"]
    assert (Caution.BOTH_OBSCURED.label in warned[5], warned[6], clear[5], missing[7]) == (True, "mine", "", "")
    assert 0.38 < float(clear[7]) < 0.6


def test_the_api_the_socket_and_events_carry_the_warning(blurred, folder, recognizer):
    photo, events = blurred[0].read_bytes(), []
    with running_app(folder) as app, app.socket() as socket:
        assert app.post("verify", photo, person="Ada").json()["warnings"] == [OBSCURED]
        assert app.post("identify", photo).json()["faces"][0]["warnings"] == [OBSCURED]
        assert [exchange(socket, photo) for _ in range(4)][-1]["faces"][0]["warnings"] == [OBSCURED]
    session = recognizer.live()
    session.subscribe(events.append)
    for _ in range(3):
        session.process(photo)
    assert events[0].warnings == (OBSCURED,)


def test_on_video_one_clear_frame_ends_the_warning(blurred, recognizer, photos):
    # A frame is held to a fifth of the rate, and the clear photo matches the blurred one only at a photo's threshold.
    session, frames = recognizer.live(fmr=0.005), [blurred[0]] * 3 + [photos.ada] + [blurred[0]] * 3
    faces = [session.process(frame)[0] for frame in frames][2:]
    assert [(face.name, bool(face.warnings)) for face in faces] == [("Ada", True)] + [("Ada", False)] * 4


@pytest.mark.browser
def test_the_pages_and_the_kiosk_warn_instead_of_promising(blurred, folder):
    with running_app(folder) as app, browsing([cv2.imread(blurred[0])]) as page:
        visit(page, app.url)
        expect(page.locator(".label")).to_have_text("Ada?")
        expect(page.locator(".warnings")).to_contain_text(OBSCURED)
        choose(page, "Upload")
        press(page, "Strictness")
        expect(page.get_by_text("unless the result carries a warning")).to_be_visible()
        page.keyboard.press("Escape")
        for path, files in (("", blurred[1:]), ("/verify", blurred)):
            if path:
                visit(page, app.url + path)
            for place, file in enumerate(files):
                upload(page, file, place)
            expect(page.get_by_text(OBSCURED)).to_be_visible()
            expect(page.get_by_text("about 1 in 1,000").filter(visible=True)).to_have_count(0)
        visit(page, f"{app.url}/gallery?person=1")
        expect(page.get_by_text("will often be missed")).to_be_visible()
        page.goto(f"{app.url}/kiosk")
        expect(page.locator("#greeting")).to_contain_text("Ada? Not sure")


def test_of_two_faces_with_one_name_the_weaker_is_warned_of(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    picture, session = np.hstack([cv2.imread(photos.ada2), cv2.imread(photos.ada)]), recognizer.live()
    for faces in (recognizer.identify(picture), [session.process(picture) for _ in range(3)][-1]):
        left_to_right = [(face.name, face.warnings) for face in sorted(faces, key=lambda face: face.box)]
        assert left_to_right == [("Ada", [Caution.NAMED_TWICE.message]), ("Ada", [])]

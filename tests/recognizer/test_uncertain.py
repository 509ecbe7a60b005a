"""A name that cannot be promised is not given, in any front end. These are real faces, spoiled."""

import csv

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from facesim.reasons import Reason
from tests.support import conditions
from tests.support.browser import browsing, choose, upload, visit
from tests.support.made_up import at_cosine, portrait
from tests.support.receivers import WebhookReceiver
from tests.support.running import eventually, exchange, facesim, running_app

OBSCURED = Reason.BOTH_OBSCURED.message


@pytest.fixture
def blurred(vision, photos, tmp_path, recognizer):
    """Two poor photos of Ada that are not alike enough to settle the doubt. She is enrolled with the first."""
    paths = [tmp_path / "first.png", tmp_path / "second.png"]
    dark = cv2.imread(photos.ada) // 6
    # Scores differ a little between processors, so the blur is chosen that lands in the middle of the doubt.
    blurs = [cv2.GaussianBlur(cv2.imread(photos.ada2), (0, 0), sigma) for sigma in np.arange(6, 8, 0.2)]
    cv2.imwrite(paths[0], min(blurs, key=lambda blur: abs(vision.verify(blur, dark).score - 0.52)))
    cv2.imwrite(paths[1], dark)
    recognizer.enroll("Ada", paths[0], force=True)
    recognizer.gallery.configure(log=True, liveness=False)
    return paths


@pytest.mark.parametrize("condition", [conditions.blur, conditions.dark_glasses, conditions.any_mask])
def test_a_high_score_settles_the_doubt_about_two_poor_photos(vision, photos, condition):
    ada, bob = (conditions.spoiled(vision, photo, condition, seed=1) for photo in (photos.ada, photos.bob))
    same, different = vision.verify(ada, np.roll(ada, 1, axis=1)), vision.verify(ada, bob)
    assert (same.match, same.warnings, different.match) == (True, [], False)
    assert different.threshold > vision.verify(photos.ada, photos.bob).threshold + 0.1


def test_the_commands_give_no_match(blurred, photos, tmp_path):
    for command in (["verify", *blurred], ["verify", "--person", "Ada", blurred[1]]):
        done = facesim(*command, "--json", cwd=tmp_path)
        assert (done.code, done.lines[0]["match"], done.lines[0]["uncertain"]) == (1, False, True)
        assert OBSCURED in facesim(*command, cwd=tmp_path).err
    assert "uncertain: may be Ada" in facesim("identify", blurred[1], cwd=tmp_path).out
    (tmp_path / "pairs.csv").write_text(
        f"a,b,threshold_used\nfirst.png,second.png,mine\n{photos.ada},{photos.ada2},\nx,y,\n"
    )
    assert facesim("batch", "pairs.csv", "--json", cwd=tmp_path).lines[0]["uncertain"] == 1
    header, doubted, clear, missing = csv.reader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert header[5:9] == ["review", "input_threshold_used", "threshold_used", "uncertain"]
    assert header[9:] == ["marked", "marked_by", "marked_at", "marked_reason", "photo_hashes", "reason", "dismissed"]
    assert (doubted[3], Reason.BOTH_OBSCURED.label in doubted[5], doubted[6], doubted[8]) == (
        "false",
        True,
        "mine",
        "true",
    )
    assert (clear[3], clear[5], clear[8], missing[7]) == ("true", "", "false", "")


@pytest.mark.slow
def test_no_route_names_logs_or_announces_an_uncertain_face(blurred, folder, recognizer):
    photo = blurred[1].read_bytes()
    with WebhookReceiver() as hook, running_app(folder, **hook.variables) as app, app.socket() as socket:
        assert app.post("verify", photo, person="Ada").json()["match"] is False
        for [face] in (
            app.post("identify", photo).json()["faces"],
            [exchange(socket, photo) for _ in range(4)][-1]["faces"],
        ):
            assert (face["outcome"], face["name"], face["id"], face["warnings"]) == (
                "uncertain",
                None,
                None,
                [OBSCURED],
            )
            assert face["person"]["name"] == "Ada"
        with app.socket("/api/v1/live?kiosk") as kiosk:
            [face] = [exchange(kiosk, photo) for _ in range(4)][-1]["faces"]
            assert (face["outcome"], face["person"], face["candidates"]) == ("uncertain", None, [])
        [face] = app.http.post("/api/v1/recognition/recognize", files={"file": photo}).json()["result"]
        assert (face["subjects"], face["outcome"]) == ([], "uncertain")
        assert {(event["outcome"], event["name"]) for event in eventually(lambda: hook.events)} == {("uncertain", None)}
    assert recognizer.gallery.visits() == []


def test_a_fixed_threshold_is_used_as_given(blurred, recognizer):
    [face] = recognizer.identify(blurred[1], threshold=0.3)
    assert (face.name, face.warnings) == ("Ada", [])


def test_on_video_one_clear_frame_settles_it(blurred, recognizer):
    session, frames = recognizer.live(), [blurred[1]] * 3 + [blurred[0]] + [blurred[1]] * 3
    assert [session.process(frame)[0].outcome for frame in frames][2:] == ["uncertain"] + ["named"] * 4
    assert [visit.name for visit in eventually(recognizer.gallery.visits)] == ["Ada"]


@pytest.mark.parametrize(("second", "outcome"), [(0.6, "named"), (0.85, "uncertain")])
def test_a_clear_first_place_is_not_lost_to_a_second(recognizer, photos, second, outcome):
    vector = recognizer.embed(photos.ada2)
    recognizer.enroll("Ada", portrait(1, at_cosine(vector, 0.9)))
    recognizer.enroll("Sister", portrait(2, at_cosine(vector, second, 1)))
    [face] = recognizer.identify(photos.ada2)
    assert (face.outcome, bool(face.warnings)) == (outcome, outcome == "uncertain")


@pytest.mark.browser
def test_the_pages_and_the_kiosk_say_that_it_is_uncertain(blurred, folder):
    with running_app(folder) as app, browsing([cv2.imread(blurred[1])]) as page:
        visit(page, app.url)
        expect(page.locator(".label")).to_have_text("uncertain: may be Ada")
        expect(page.locator(".warnings")).to_contain_text(OBSCURED)
        choose(page, "Upload")
        for path, files in (("", blurred[1:]), ("/verify", blurred)):
            if path:
                visit(page, app.url + path)
            for place, file in enumerate(files):
                upload(page, file, place)
            expect(page.get_by_text(OBSCURED)).to_be_visible()
            expect(page.locator("h3" if path else ".stMarkdownBadge").first).to_contain_text("Uncertain")
        visit(page, f"{app.url}/gallery?person=1")
        expect(page.get_by_text("will often be missed")).to_be_visible()
        page.goto(f"{app.url}/kiosk")
        expect(page.locator("#greeting")).to_contain_text("not sure")
        assert "Ada" not in page.content()


def test_of_two_faces_with_one_name_the_weaker_is_uncertain(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    picture, session = np.hstack([cv2.imread(photos.ada2), cv2.imread(photos.ada)]), recognizer.live()
    for faces in (recognizer.identify(picture), [session.process(picture) for _ in range(3)][-1]):
        left_to_right = [(face.name, face.warnings) for face in sorted(faces, key=lambda face: face.box)]
        assert left_to_right == [(None, [Reason.NAMED_TWICE.message]), ("Ada", [])]

"""Every face with its details, a caller's own boxes, crops and vectors, and results as JSON or a data frame."""

import io
import json
import os
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from insightface.utils.face_align import norm_crop
from PIL import Image, ImageOps

from facesim import (
    AlignedCrop,
    InvalidInputError,
    NoFaceError,
    Rgb,
    UnreadablePhotoError,
    WithBoxes,
    WrongEmbedderError,
    to_frame,
    to_json,
)
from tests.support import assets
from tests.support.running import facesim, running_app
from tests.support.scrfd import named_with_own_and_given_faces


@pytest.fixture
def ada(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    return recognizer


def test_a_photo_may_be_a_file_a_pipe_or_an_rgb_array(ada, photos):
    expected, content = ada.embed(photos.ada2), photos.ada2.read_bytes()
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with photos.ada2.open("rb") as file, os.fdopen(reading, "rb") as pipe:
        for photo in (file, io.BytesIO(content), Rgb(np.asarray(Image.open(photos.ada2)))):
            assert np.array_equal(ada.portrait(photo).vector, expected)
            assert ada.identify(photo)[0].name == "Ada"
        assert [ada.enroll("Ada", one).status for one in (pipe, photos.ada2)] == ["enrolled", "already_enrolled"]
    frames = iter([content, photos.bob.read_bytes()])
    camera = SimpleNamespace(read=lambda: next(frames))
    assert [ada.identify(camera)[0].name for _ in range(2)] == ["Ada", None]
    with photos.ada2.open() as text, pytest.raises(UnreadablePhotoError, match="'rb'"):
        ada.identify(text)


def test_landmarks_are_in_the_pixels_of_the_original_although_it_is_decoded_reduced(vision, photos):
    small = Image.open(photos.ada)
    small.resize((small.width * 12, small.height * 12)).save(large := io.BytesIO(), "JPEG")
    first, second = vision.portrait(photos.ada), vision.portrait(large)
    assert np.abs(np.array(second.landmarks) / 12 - first.landmarks).max() < (first.box[2] - first.box[0]) / 10
    assert 0.8 < second.detection_score <= 1


def test_a_portrait_or_a_vector_is_decided_as_its_photo_is(ada, photos):
    portrait, [face] = ada.portrait(photos.ada2), ada.identify(photos.ada2)
    for probe in (portrait, portrait.vector, (7 * portrait.vector).tolist()):
        [again] = ada.identify(probe)
        assert (again.name, again.score, again.threshold) == (
            "Ada",
            pytest.approx(face.score),
            pytest.approx(face.threshold),
        )
        assert ada.verify_person("Ada", probe).match
        assert [ada.verify(probe, other).match for other in (photos.ada, ada.embed(photos.bob))] == [True, False]
    for vector in ([0.1] * 512, [0] * 128, [np.nan] * 128, [], ["a"] * 128):
        with pytest.raises(InvalidInputError, match="128 finite numbers"):
            ada.identify(vector)
    with pytest.raises(WrongEmbedderError):
        ada.identify(replace(portrait, embedder="another"))


def test_a_callers_boxes_keep_their_order_and_one_without_a_face_gives_none(vision):
    own = vision.all_portraits(assets.GROUP_PHOTO)[::-1]
    boxes = [tuple(edge + shift for edge, shift in zip(face.box, (-9, 6, 7, 9), strict=True)) for face in own]
    given = vision.all_portraits(WithBoxes(assets.GROUP_PHOTO, [(0, 0, 40, 40), *boxes, (9000, 9000, 9100, 9100)]))
    assert [face.box for face in given] == boxes
    assert min(one.vector @ other.vector for one, other in zip(own, given, strict=True)) > 0.8
    assert vision.all_portraits(WithBoxes(assets.GROUP_PHOTO, [])) == []
    for boxes in (
        [(50, 200, 200, 50)],
        [(1, 2, 3)],
        "face",
        [(0, 0, np.inf, 9)],
        [(0, 0, 9, 9)] * 201,
        [(0, 0, 1200, 800)] * 20,
    ):
        with pytest.raises(InvalidInputError, match=r"(?i)box"):
            vision.all_portraits(WithBoxes(assets.GROUP_PHOTO, boxes))


def test_two_faces_of_one_photo_are_two_photos_to_the_gallery(recognizer):
    faces = [WithBoxes(assets.GROUP_PHOTO, face.box) for face in recognizer.all_portraits(assets.GROUP_PHOTO)[:2]]
    assert [recognizer.enroll("Both", face, force=True).status for face in faces * 2] == ["enrolled"] * 2 + [
        "already_enrolled"
    ] * 2


def test_an_aligned_crop_is_embedded_as_it_is_and_a_blank_one_matches_nothing(ada, photos):
    portrait = ada.portrait(photos.ada2)
    assert ada.embed(AlignedCrop(portrait.crop)) @ portrait.vector > 0.9999
    larger = norm_crop(cv2.imread(photos.ada2), np.float32(portrait.landmarks), 224)
    assert ada.identify(AlignedCrop(larger))[0].name == "Ada"
    with pytest.raises(NoFaceError):
        ada.verify(*[AlignedCrop(np.zeros((112, 112, 3), np.uint8))] * 2)
    with pytest.raises(UnreadablePhotoError, match="square"):
        ada.embed(AlignedCrop(photos.ada))


def test_a_square_that_is_not_really_aligned_is_aligned_like_any_photo(vision, photos):
    for photo in (photos.ada, photos.bob):
        for square in (
            ImageOps.pad(Image.open(photo), (330, 330)),
            Image.open(photo).crop(vision.portrait(photo).box).resize((112, 112)),
        ):
            assert vision.embed(AlignedCrop(square)) @ vision.embed(square) > 0.999


@pytest.mark.shared
@pytest.mark.slow
def test_insightfaces_boxes_and_crops_are_named_within_two_points_of_our_own():
    named = named_with_own_and_given_faces(200)
    assert min(named.values()) >= named["facesim's own"] - 0.02 > 0.8


def test_results_become_json_and_a_data_frame(ada, photos):
    results = list(ada.identify_many([assets.GROUP_PHOTO, photos.blank, "missing.jpg"]))
    assert json.loads(to_json(results)) == [result.as_json() for result in results]
    frame = to_frame(results)
    assert (list(frame.status), list(frame.name.dropna())) == (["ok"] * 6 + ["no_face", "unreadable"], ["Ada"])
    assert tuple(frame.loc[0, ["x1", "y1", "x2", "y2"]]) == results[0].faces[0].box
    assert to_frame(ada.verify(photos.ada, photos.bob)).match.tolist() == [False]
    assert to_frame(ada.embed_many([photos.ada, photos.blank]))["error.code"].tolist()[1] == "no_face"
    assert len(to_frame(ada.all_portraits_many([photos.ada, photos.blank, "missing.jpg"]))) == 3
    assert json.loads(to_json([ada.threshold(), results[0].faces[0].candidates[0]]))[1]["name"] == "Ada"
    assert to_frame(ada.gallery.attendance()).status.tolist() == ["unknown"]
    assert (len(to_frame(ada.gallery.people())), len(to_frame([]))) == (1, 0)


@pytest.mark.slow
def test_the_command_line_and_the_api_give_the_same_faces(ada, folder, photos, tmp_path):
    group = assets.GROUP_PHOTO
    expected = [face.as_json() for face in ada.all_portraits(group)]
    done = facesim("embed", group, photos.blank, "--all-faces", "--json", "--out", tmp_path / "faces.npz")
    assert (done.code, done.lines) == (1, expected)
    with np.load(tmp_path / "faces.npz") as saved:
        assert (saved["boxes"].tolist(), saved["landmarks"].shape) == ([one["box"] for one in expected], (6, 5, 2))
        assert {len(array) for array in saved.values()} == {6}
    box = expected[2]["box"]
    done = facesim("embed", group, "--json", "--box", ",".join(map(str, box)), "--box", "0,0,40,40")
    assert (done.code, [face["box"] for face in done.lines], "in 1 box" in done.err) == (1, [box], True)
    cv2.imwrite(tmp_path / "crop.png", ada.portrait(photos.ada2).crop)
    [crop] = facesim("embed", tmp_path / "crop.png", "--aligned", "--all-faces", "--json").lines
    assert crop["vector"] @ ada.embed(photos.ada2) > 0.9999
    with running_app(folder) as app:
        assert [
            face | {"path": str(group)} for face in app.post("embed", group.read_bytes()).json()["faces"]
        ] == expected
        answer = app.post("embed", group.read_bytes(), boxes=json.dumps([box, [0, 0, 40, 40]])).json()
        assert ([face["box"] for face in answer["faces"]], answer["warnings"]) == (
            [box],
            ["No face was found in 1 box."],
        )
        assert (
            app.post("identify", (tmp_path / "crop.png").read_bytes(), aligned="true").json()["faces"][0]["name"]
            == "Ada"
        )
        assert {app.post("embed", group.read_bytes(), boxes=text).status_code for text in ("[", "7", "{}", "null")} == {
            422
        }


@pytest.mark.shared
def test_a_portrait_or_a_vector_cannot_pass_for_a_live_face(ada, photos):
    portrait = ada.portrait(photos.ada2)
    for probe in (portrait, portrait.vector, portrait.vector.tolist()):
        with pytest.raises(InvalidInputError, match="needs the whole photo"):
            ada.verify(probe, photos.ada, liveness=True)

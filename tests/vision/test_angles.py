"""Heads that lean or lie, in photos and on video."""

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

from tests.support import assets, faces


def turned(picture, degrees):
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="gray")


def frame_with(*pictures, size=(640, 480)):
    """The pictures side by side, each in the middle of its share of the width."""
    frame = Image.new("RGB", size, "gray")
    for place, picture in enumerate(pictures):
        middle = size[0] * (2 * place + 1) // (2 * len(pictures))
        frame.paste(picture, (middle - picture.width // 2, (size[1] - picture.height) // 2))
    return frame


@pytest.fixture
def three(recognizer, photos):
    for name in faces.NAMES:
        recognizer.enroll(name, getattr(photos, name))
    return recognizer


@pytest.mark.parametrize("name", faces.NAMES)
def test_a_head_gives_the_same_vector_at_any_angle(vision, name):
    head = faces.head(name)
    upright = vision.embed(head)
    likeness = {degrees: vision.embed(turned(head, degrees)) @ upright for degrees in range(15, 360, 15)}
    assert {degrees: score for degrees, score in likeness.items() if score < 0.8} == {}


@pytest.mark.parametrize("degrees", [30, -45, 60, 90, -90, 135, 180])
def test_a_turned_head_is_named_on_video_and_stays_named(three, degrees):
    frame, live = frame_with(turned(faces.head("ada"), degrees)), three.live()
    seen = [live.process(frame, number / 30) for number in range(14)]
    assert [[face.name for face in found] for found in seen[3:]] == [["ada"]] * 11
    assert min(found[0].score for found in seen) > 0.8


def test_a_head_keeps_its_name_while_the_camera_turns_full_circle(three):
    live, head = three.live(), faces.head("bob")
    seen = [live.process(frame_with(turned(head, 5 * number)), number / 30) for number in range(72)]
    assert [[face.name for face in found] for found in seen[3:]] == [["bob"]] * 69


@pytest.mark.parametrize("size", [(700, 400), (2400, 1600)])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_face_is_found_beside_an_upright_one(three, degrees, size):
    photo = frame_with(faces.head("ada"), turned(ImageOps.scale(faces.head("bob"), 0.7), degrees), size=size)
    assert sorted(face.name for face in three.identify(photo)) == ["ada", "bob"]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_face_is_found_beside_an_upright_one_on_video(three, degrees):
    frame, live = frame_with(faces.head("ada"), turned(ImageOps.scale(faces.head("bob"), 0.8), degrees)), three.live()
    seen = [live.process(frame, number / 30) for number in range(4)]
    assert sorted(face.name for face in seen[-1]) == ["ada", "bob"]


def test_a_large_turned_face_is_the_main_one_beside_a_small_upright_one(vision):
    photo = frame_with(turned(faces.head("ada"), 90), ImageOps.scale(faces.head("bob"), 0.5))
    assert vision.embed(photo) @ vision.embed(faces.head("ada")) > 0.8


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_group_photo_on_its_side_gives_all_its_faces(vision, degrees):
    photo = frame_with(ImageOps.scale(Image.open(assets.GROUP_PHOTO), 0.5), size=(2000, 1500))
    assert len(vision.all_portraits(turned(photo, degrees))) == 6


@pytest.mark.parametrize("zoom", [0.5, 1])
def test_a_face_cut_to_its_own_box_is_aligned_the_right_way_up(vision, zoom):
    group = ImageOps.scale(Image.open(assets.GROUP_PHOTO), zoom)
    for whole in vision.all_portraits(group):
        for degrees in (0, 180):
            assert vision.embed(group.crop(whole.box).rotate(degrees)) @ whole.vector > 0.6


@pytest.mark.shared
@pytest.mark.slow
def test_lfw_photos_cut_to_their_own_box_match_the_whole_photo(vision):
    for photo in [assets.LFW / "Roy_Moore" / "Roy_Moore_0002.jpg", *sorted(assets.LFW.rglob("*.jpg"))[::40]]:
        assert vision.verify(photo, Image.open(photo).crop(vision.portrait(photo).box)).match, photo.name


@pytest.mark.shared
@pytest.mark.parametrize("degrees", [30, 45, -60, 135])
@pytest.mark.slow
def test_turned_lfw_photos_match_as_upright_ones_do(vision, degrees):
    pairs = [photos[:2] for photos in assets.lfw_people(at_least=2).values()][:200]
    upright = [vision.verify(first, second) for first, second in pairs]
    leaning = [vision.verify(one, turned(Image.open(other), degrees)) for one, other in pairs]
    assert sum(one.match or one.uncertain for one in leaning) >= 0.97 * sum(
        one.match or one.uncertain for one in upright
    )
    assert sum(one.match for one in leaning) >= 0.95 * sum(one.match for one in upright)


@pytest.mark.shared
def test_two_people_who_lean_their_heads_are_named_in_stills(recognizer):
    with Image.open(assets.VIDEO / "head-pose-face-detection-female-and-male.gif") as clip:
        stills = [frame.convert("RGB") for frame in ImageSequence.Iterator(clip)][::2]
    for name, portrait in zip("AB", sorted(recognizer.all_portraits(stills[0]), key=lambda one: one.box), strict=True):
        recognizer.enroll(name, portrait, force=True)
    faces = [sorted(recognizer.identify(still), key=lambda one: one.box) for still in stills]
    # A head that is turned far away is found and told from the other one, but may be too unclear for a name.
    names = [[face.identity and face.identity.name for face in both] for both in faces]
    assert (np.array(names) == ["A", "B"]).sum() >= 54

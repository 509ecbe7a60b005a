"""Patterns must not pass for faces, and hard faces must not be dropped with them."""

from importlib.resources import files

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from facesim import NoFaceError
from tests.support import assets, faces


def views(picture):
    """The picture, its middle and its quarters, each at two sizes and mirrored too."""
    width, height = picture.size
    corners = [(width * x // 4, height * y // 4) for x, y in ((0, 0), (2, 0), (1, 1), (0, 2), (2, 2))]
    for part in [picture, *(picture.crop((x, y, x + width // 2, y + height // 2)) for x, y in corners)]:
        for side in (320, 480):
            view = ImageOps.contain(part, (side, side))
            yield from (view, ImageOps.mirror(view))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chelsea.png", "hubble_deep_field.jpg", "clock_motion.png", "coffee.png"])
def test_pictures_without_people_have_no_face(vision, name):
    found = vision.embed_many(views(Image.open(files("skimage") / "data" / name).convert("RGB")))
    assert [number for number, one in enumerate(found) if not isinstance(one, NoFaceError)] == []


def covered(head, box, start, end, colour):
    """The head with a patch over its face, from `start` to `end` of the face's height."""
    left, top, right, bottom = box
    patch = (left, top + start * (bottom - top), right, top + end * (bottom - top))
    ImageDraw.Draw(head).rounded_rectangle(patch, 20, colour)
    return head


@pytest.mark.parametrize("name", faces.NAMES)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda head, box: head.filter(ImageFilter.GaussianBlur(9)),
        lambda head, box: covered(head, box, 0.55, 1, "lightblue"),
        lambda head, box: covered(head, box, 0.3, 0.5, "black"),
    ],
    ids=["blurred", "masked", "dark glasses"],
)
def test_a_hard_face_is_still_found(vision, name, spoil):
    head = spoil(faces.head(name), vision.portrait(faces.head(name)).box)
    assert len(vision.all_portraits(head)) == len(vision.all_portraits(ImageOps.expand(head, 300, "gray"))) == 1


@pytest.mark.shared
@pytest.mark.slow
def test_the_tight_crops_of_fairface_and_orl_are_found(vision):
    crops = [*sorted((assets.DATA / "fairface").iterdir())[::10], *assets.ORL.rglob("*.pgm")]
    assert sum(isinstance(found, NoFaceError) for found in vision.embed_many(crops)) <= 2

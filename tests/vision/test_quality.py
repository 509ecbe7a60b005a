import cv2
import pytest

from facesim import PhotoError, PoorPhotoError
from tests.support import conditions, faces


@pytest.mark.parametrize("name", faces.NAMES)
@pytest.mark.parametrize("cover", [conditions.dark_glasses, conditions.any_dark_glasses])
def test_covered_eyes_are_refused_with_advice_unless_forced(recognizer, photos, name, cover):
    photo = conditions.spoiled(recognizer, getattr(photos, name), cover)
    with pytest.raises(PoorPhotoError, match="Take off dark glasses"):
        recognizer.enroll("Somebody", photo)
    assert recognizer.enroll("Somebody", photo, force=True).status == "enrolled"


@pytest.mark.parametrize("name", faces.NAMES)
def test_a_face_that_movement_has_smeared_is_refused(recognizer, photos, name):
    with pytest.raises(PoorPhotoError, match="Hold still"):
        recognizer.enroll("Somebody", conditions.spoiled(recognizer, getattr(photos, name), conditions.motion_blur))


@pytest.mark.parametrize("name", faces.NAMES)
@pytest.mark.parametrize("lost", ["left", "right", "top", "bottom"])
def test_a_face_that_is_half_outside_the_photo_is_refused(recognizer, photos, name, lost):
    pixels = cv2.imread(getattr(photos, name))
    x1, y1, x2, y2 = recognizer.portrait(pixels).box
    across, down = round(0.45 * (x2 - x1)), round(0.45 * (y2 - y1))
    kept = {
        "left": pixels[:, x1 + across :],
        "right": pixels[:, : x2 - across],
        "top": pixels[y1 + down :],
        "bottom": pixels[: y2 - down],
    }
    with pytest.raises(PhotoError, match=r"outside the photo|No face"):
        recognizer.enroll("Somebody", kept[lost])


@pytest.mark.parametrize("name", faces.NAMES)
def test_a_tight_crop_darker_skin_and_a_mask_are_no_reason_to_refuse(vision, photos, name):
    pixels = cv2.imread(getattr(photos, name))
    x1, y1, x2, y2 = vision.portrait(pixels).box
    darker = (255 * (pixels / 255) ** 1.6).astype("uint8")
    for photo in (pixels[y1:y2, x1:x2], darker, conditions.spoiled(vision, pixels, conditions.any_mask, seed=1)):
        assert vision.portrait(photo).problem is None

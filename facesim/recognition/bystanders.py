"""Blanking other people's faces in the padded crops that an earlier version of facesim stored."""

import numpy as np

from facesim.errors import PhotoError
from facesim.images.photos import encode, load_photo
from facesim.vision.alignment import PADDED_LANDMARKS
from facesim.vision.pipeline import Pipeline

_GREY = 128
# A bystander is often cut by the picture's edge, and the detector finds such a face only with room around it.
_BORDER = 48
_WIDENING = 0.15
# The owner's face is aligned, so it always fills this part: left, top, right and bottom.
_OWNER_BOX = (48, 40, 128, 144)
_NOSE = PADDED_LANDMARKS[2]
_MAX_OWNER_NOSE_OFFSET = 25


def without_bystanders(pipeline: Pipeline, picture: bytes) -> bytes:
    """Paint every face but the owner's grey. A picture that shows nobody else, or is damaged, is returned as it is."""
    try:
        pixels = load_photo(picture).pixels
    except PhotoError:
        return picture
    padded = np.pad(pixels, ((_BORDER, _BORDER), (_BORDER, _BORDER), (0, 0)), constant_values=_GREY)
    scene = pipeline.detect(padded, "all")
    bystanders = [
        face for face in scene.faces if np.linalg.norm(face.landmarks[2] - _BORDER - _NOSE) > _MAX_OWNER_NOSE_OFFSET
    ]
    if not bystanders:
        return picture
    blanked = pixels.copy()
    for face in bystanders:
        margin = _WIDENING * face.size
        widened = face.box - _BORDER + np.array([-margin, -margin, margin, margin])
        left, top, right, bottom = widened.clip(0).round().astype(int)
        blanked[top:bottom, left:right] = _GREY
    left, top, right, bottom = _OWNER_BOX
    blanked[top:bottom, left:right] = pixels[top:bottom, left:right]
    return encode(blanked, ".jpg")

"""Choosing a photo's main face when a card shows its holder twice, or somebody holds up their own card."""

from dataclasses import replace

import cv2

from facesim.matching.pairs import resemble
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import Pack
from facesim.vision.copies import is_a_copy, thumbnail_of_crop
from facesim.vision.faces import EmbeddedFace


def with_the_main_face_first(faces: list[EmbeddedFace], pack: Pack, *, liveness: bool) -> list[EmbeddedFace]:
    """Move the main face to the front.

    The detector puts the largest and most central face first. A better picture of the same person takes its place.
    """
    rivals = [face for face in faces if face.is_rival]
    if not rivals:
        return faces
    first = faces[0]
    policy = pack.policy(Rule())
    same_person = [first, *(face for face in rivals if resemble(policy, face.vector, first.vector))]
    # The live face is larger than the portrait on a card in its hand, although it may be less clear.
    main = max(same_person, key=_size if liveness else _clarity)
    if main is first:
        return faces
    others = [face for face in faces[1:] if face is not main]
    return [replace(main, is_rival=False), replace(first, is_rival=True), *others]


def main_face_stands_out(faces: list[EmbeddedFace], pack: Pack) -> bool:
    """Return whether no other face could have been meant in place of the first.

    Twins resemble each other too, so only a copy of the very same picture is no rival for enrollment.
    """
    main = faces[0]
    rivals = [face for face in faces if face.is_rival]
    if not rivals:
        return main.stands_out
    reach = pack.policy(Rule()).reach
    return all(_is_the_same_picture(rival, main, reach) for rival in rivals)


def _size(face: EmbeddedFace) -> float:
    return face.size


def _clarity(face: EmbeddedFace) -> float:
    """Score a face by size and contrast. A card's second portrait is paler than the first, and usually smaller."""
    contrast = cv2.cvtColor(face.crop, cv2.COLOR_BGR2GRAY).std()
    return face.size * float(contrast)


def _is_the_same_picture(first: EmbeddedFace, second: EmbeddedFace, reach: float) -> bool:
    score = float(first.vector @ second.vector)
    return is_a_copy(thumbnail_of_crop(first.crop), thumbnail_of_crop(second.crop), score, reach)

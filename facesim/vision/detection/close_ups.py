"""Detecting one face again, in a small window that shows it level and at the detector's best size."""

import math

import numpy as np

from facesim.arrays import Doubles, Pixels
from facesim.vision.alignment import REFERENCE_LANDMARKS, composed, inverted, rotation, similarity_transform, warp
from facesim.vision.detection import Detection, Detector

# The landmarks that align a photo's face come from the larger window. The smaller one is enough to tell whether there
# is a face at all, and also serves for video, where every frame needs a close-up.
PHOTO_SIDE = 128
GLIMPSE_SIDE = 96
_LANDMARKS = (REFERENCE_LANDMARKS - [56, 62]) * 0.75
# The size of a face's box when its landmarks lie there.
_FACE_SIZE = 69
_DISTANT_FACE_SIZE = 45
_MIRROR = np.array([[-1.0, 0, GLIMPSE_SIDE - 1], [0, 1, 0]])
_MAX_LEVELLINGS = 6
_LEVEL_WITHIN_DEGREES = 3
_STEEP_DEGREES = 30
_MAX_TURN_DEGREES = 30
_SIMILAR_SCALE_RATIO = 1.25
_MAX_SCORE_DROP = 0.03
_PROFILE_EYE_SPACING = 0.75


class CloseUps:
    """Takes close-ups of the faces of one picture. `side` is the size of the window in which faces are levelled."""

    def __init__(self, detector: Detector, pixels: Pixels, side: int) -> None:
        self._detector = detector
        self._pixels = pixels
        self._side = side

    def levelled(self, face: Detection, within_degrees: float = _LEVEL_WITHIN_DEGREES) -> Detection | None:
        """Turn the window with the head until the landmarks lie level in it. Return None if it shows no face.

        The landmarks decide how well a face matches, and the detector places them more upright than the head is.
        """
        centre = (self._side / 2, self._side / 2)
        target_landmarks = _LANDMARKS + self._side / 2
        found = None
        window = similarity_transform(face.landmarks, target_landmarks)
        window_roll = face.roll
        turn = 0.0
        for _ in range(_MAX_LEVELLINGS):
            seen = self._detect_in_window(window, face, self._side)
            # On a covered face the landmarks can lead the window astray.
            if seen is None or (found and seen.score < found.score - _MAX_SCORE_DROP):
                break
            found = seen
            remaining = angle_between(seen.roll, window_roll)
            fitted = similarity_transform(seen.landmarks, target_landmarks)
            # The window stops short of a steep roll unless it is held to a closer limit.
            is_steep = abs(window_roll) >= _STEEP_DEGREES
            tolerance = within_degrees / 2 if is_steep else within_degrees
            # After a turn that went slightly too far, the head lies between the two windows and is level enough.
            has_overshot = not is_steep and turn * remaining < 0 and abs(remaining) < 2 * within_degrees
            is_level = abs(remaining) < tolerance or has_overshot
            # A profile's landmarks follow the window wherever it turns, so turning it again would only add noise.
            if (is_level or _is_profile(seen)) and _have_similar_scales(window, fitted):
                break
            turn = min(max(remaining * self._detector.roll_gain, -_MAX_TURN_DEGREES), _MAX_TURN_DEGREES)
            window = composed(fitted, rotation(centre, turn - remaining))
            window_roll = angle_between(window_roll + turn, 0)
        return found

    def at_roll(self, face: Detection, roll: float) -> Detection | None:
        """Detect the face again in its box, assuming that the head has this roll, whatever its landmarks say."""
        return self._detect_in_window(_window_on_box(face, roll, _FACE_SIZE), face)

    def from_afar(self, face: Detection) -> list[Detection | None]:
        """Detect the face in two wider views, one mirrored. They show the whole head, which reveals a covered face."""
        window = _window_on_box(face, face.roll, _DISTANT_FACE_SIZE)
        return [self._detect_in_window(window, face), self._detect_in_window(composed(window, _MIRROR), face)]

    def _detect_in_window(self, window: Doubles, face: Detection, side: int = GLIMPSE_SIDE) -> Detection | None:
        to_photo = inverted(window)
        view = warp(self._pixels, window, side)
        seen = (found.moved(to_photo) for found in self._detector(view, self._detector.faint))
        return max(filter(face.is_same_face, seen), key=lambda found: found.score, default=None)


def _window_on_box(face: Detection, roll: float, size: float) -> Doubles:
    x, y = face.centre.tolist()
    window = rotation((x, y), roll, size / max(face.size, 1))
    window[:, 2] += GLIMPSE_SIDE / 2 - x, GLIMPSE_SIDE / 2 - y
    return window


def _is_profile(face: Detection) -> bool:
    """Return whether the eyes lie close together for their distance from the mouth."""
    left_eye, right_eye, _, *mouth = (complex(x, y) for x, y in face.landmarks.tolist())
    return abs(right_eye - left_eye) < _PROFILE_EYE_SPACING * abs(sum(mouth) - left_eye - right_eye) / 2


def _have_similar_scales(window: Doubles, other: Doubles) -> bool:
    smaller, larger = sorted(math.hypot(matrix[0, 0], matrix[0, 1]) for matrix in (window, other))
    return larger < _SIMILAR_SCALE_RATIO * smaller


def angle_between(roll: float, other: float) -> float:
    """Return how far `roll` is clockwise of `other`, from -180 to 180 degrees."""
    return (roll - other + 180) % 360 - 180

"""Finding faces of any size and orientation with a detector that knows only a range of sizes, upright."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, cast

import cv2
import numpy as np

from facesim.arrays import Doubles, Pixels
from facesim.vision.alignment import REFERENCE_LANDMARKS, inverted, similarity_transform, transformed, warp
from facesim.vision.detectors import SIZE_STEP, Detection, Detector
from facesim.vision.tiles import detect_in_tiles

Wanted = Literal["main", "all"]

# The long sides at which the detector runs, coarse to fine. Each pass finds faces down to about 12 of its pixels.
_COARSE, _MEDIUM, FINEST = 128, 640, 2048
_COARSE_SHORT_SIDE = _SMALLEST_PHOTO = 96
_SOUND_LANDMARKS_SIZE = 32
_CLOSE_UP_SIDE = 128
_CLOSE_UP_LANDMARKS = (REFERENCE_LANDMARKS - [56, 62]) * 0.75 + _CLOSE_UP_SIDE / 2
_SAME_FACE_OVERLAP = 0.6
_RIVAL_SHARE = 0.75


class FaceFinder:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def in_photo(self, pixels: Pixels, wanted: Wanted) -> list[Detection]:
        """The faces, the main one first. With "main", the search stops short of faces too small to rival it."""
        faces = self._scan(pixels, wanted, FINEST)
        if _best_score(faces) < self._detector.sure:
            # A photo may lie on its side with no EXIF tag to say so; the detector then gives nothing or nonsense.
            finest = _COARSE if faces and self._shows_at_the_coarsest(faces[0], pixels) else _MEDIUM
            scores = {turns: _best_score(self._scan(_turned(pixels, turns), "main", finest)) for turns in (1, 3, 2)}
            turns = max(scores, key=scores.__getitem__)
            if scores[turns] > max(_best_score(faces), self._detector.plausible):
                back = _turning_back(pixels, turns)
                faces = [_moved(face, back) for face in self._scan(_turned(pixels, turns), wanted, FINEST)]
        return faces

    def in_frame(self, pixels: Pixels) -> list[Detection]:
        """The faces of a video frame, which is upright."""
        return self._scan(pixels, "all", _MEDIUM)

    def _scan(self, pixels: Pixels, wanted: Wanted, finest: int) -> list[Detection]:
        found: list[Detection] = []
        for step, zoom in enumerate(_zooms(pixels, finest)):
            self._merge(found, self._detect_at(pixels, zoom))
            if step == 0 and not any(map(self._is_reliable, found)):
                # A face that fills the frame is easier to detect with some room around it.
                self._merge(found, self._detect_at(pixels, _SMALLEST_PHOTO / max(pixels.shape), margin=SIZE_STEP))
            if wanted == "main" and any(map(self._is_reliable, found)):
                break
        found.sort(key=lambda face: -_prominence(face, pixels, reach=0.3))
        faces: list[Detection] = []
        for rough in found:
            only_counted = wanted == "main" and faces
            refined = rough if only_counted else self._refined(pixels, rough)
            if refined is not None or rough.score >= self._detector.plausible or not faces:
                faces.append(refined or rough)
        return faces

    def follow(self, pixels: Pixels, known: list[Detection]) -> list[Detection] | None:
        """Where the last frame's faces are now, for a fraction of a search's cost. None if one has gone."""
        faces: list[Detection] = []
        for old in known:
            face = self._detect_around(pixels, old)
            if face is None or any(face.overlap(other) > _SAME_FACE_OVERLAP for other in faces):
                return None
            faces.append(face)
        return sorted(faces, key=lambda face: -_prominence(face, pixels, reach=0.3))

    def _shows_at_the_coarsest(self, face: Detection, pixels: Pixels) -> bool:
        return self._is_reliable(replace(face, zoom=next(_zooms(pixels, _COARSE))))

    def _is_reliable(self, face: Detection) -> bool:
        """Whether the detector saw the face clearly enough for a finer pass to add nothing."""
        return face.size * face.zoom >= _SOUND_LANDMARKS_SIZE and face.score >= self._detector.plausible

    def _merge(self, found: list[Detection], fresh: list[Detection]) -> None:
        for face in fresh:
            twin = next((i for i, old in enumerate(found) if old.overlap(face) > _SAME_FACE_OVERLAP), None)
            if twin is None:
                found.append(face)
            elif not self._is_reliable(found[twin]) and face.score > found[twin].score:
                found[twin] = face

    def _detect_at(self, pixels: Pixels, zoom: float, margin: int = 0) -> list[Detection]:
        small, to_photo = _resized(pixels, zoom)
        bottom, right = (margin + -side % SIZE_STEP for side in small.shape[:2])
        padded = cast(Pixels, cv2.copyMakeBorder(small, margin, bottom, margin, right, cv2.BORDER_CONSTANT))
        to_photo[:, 2] -= margin * to_photo.diagonal()
        return [replace(_moved(face, to_photo), zoom=zoom) for face in detect_in_tiles(self._detector, padded)]

    def _refined(self, pixels: Pixels, face: Detection) -> Detection | None:
        """Detect the face again, level and at the detector's best size: its landmarks decide how well it matches."""
        again = self._detect_around(pixels, face)
        return again and (face if again.score < face.score - 0.05 else replace(again, box=face.box))

    def _detect_around(self, pixels: Pixels, face: Detection) -> Detection | None:
        to_window = similarity_transform(face.landmarks, _CLOSE_UP_LANDMARKS)
        to_photo = inverted(to_window)
        again = [_moved(found, to_photo) for found in self._detector(warp(pixels, to_window, _CLOSE_UP_SIDE))]
        best = max(again, key=face.overlap, default=None)
        return best if best and face.overlap(best) >= _SAME_FACE_OVERLAP else None


def has_clear_main_face(faces: list[Detection], pixels: Pixels) -> bool:
    """Whether the first face stands out so far that nobody could have meant another."""
    main, *others = (_prominence(face, pixels, reach=0.55) for face in faces)
    return max(others, default=0) < _RIVAL_SHARE * main


def _prominence(face: Detection, pixels: Pixels, reach: float) -> float:
    """The face's size, halved at `reach` (a share of the photo's sides) from the centre."""
    x, y = face.centre.tolist()
    return face.size / (1 + (math.hypot(x / pixels.shape[1] - 0.5, y / pixels.shape[0] - 0.5) / reach) ** 2)


def _best_score(faces: list[Detection]) -> float:
    return max((face.score for face in faces), default=0)


def _zooms(pixels: Pixels, finest: int) -> Iterator[float]:
    short_side, long_side = sorted(pixels.shape[:2])
    for side in (min(_COARSE, _COARSE_SHORT_SIDE * long_side / short_side), _MEDIUM, FINEST):
        if side <= finest:
            yield min(side, max(long_side, _SMALLEST_PHOTO)) / long_side
        if side >= long_side:
            return


def _resized(pixels: Pixels, zoom: float) -> tuple[Pixels, Doubles]:
    """The photo at another size, and the transform from that back to the photo."""
    height, width = pixels.shape[:2]
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    small = pixels
    # Halving first gives what INTER_AREA would, several times faster.
    while small.shape[1] >= 2 * size[0] and small.shape[0] >= 2 * size[1]:
        small = cast(Pixels, cv2.resize(small, (small.shape[1] // 2, small.shape[0] // 2)))
    x, y = width / size[0], height / size[1]
    return cast(Pixels, cv2.resize(small, size)), np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])


def _turned(pixels: Pixels, turns: int) -> Pixels:
    how = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}[turns]
    return cast(Pixels, cv2.rotate(pixels, how))


def _turning_back(pixels: Pixels, turns: int) -> Doubles:
    right, bottom = pixels.shape[1] - 1, pixels.shape[0] - 1
    matrices = {1: [[0, -1, right], [1, 0, 0]], 2: [[-1, 0, right], [0, -1, bottom]], 3: [[0, 1, 0], [-1, 0, bottom]]}
    return np.array(matrices[turns], dtype=np.float64)


def _moved(face: Detection, matrix: Doubles) -> Detection:
    (x1, y1, x2, y2), rows = face.box.tolist(), matrix.tolist()
    x, y = (a * (x1 + x2) / 2 + b * (y1 + y2) / 2 + shift for a, b, shift in rows)
    along, across, _ = rows[0]
    # A box stays parallel to the photo's edges, so only whole quarter turns change its shape.
    sides = (x2 - x1, y2 - y1) if abs(along) >= abs(across) else (y2 - y1, x2 - x1)
    right, down = (side / 2 * math.hypot(along, across) for side in sides)
    box = np.array([x - right, y - down, x + right, y + down], np.float32)
    return Detection(box, transformed(face.landmarks, matrix), face.score)

"""Finding faces of any size and at any angle with a detector that knows only a range of sizes, upright."""

import math
from dataclasses import replace

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.vision.alignment import REFERENCE_LANDMARKS, similarity_transform, transformed
from facesim.vision.detection import Detection, Detector, prominence
from facesim.vision.detection.close_ups import GLIMPSE_SIDE, PHOTO_SIDE, CloseUps
from facesim.vision.detection.confirming import is_near
from facesim.vision.detection.scans import COARSE, MEDIUM, Region, scan_sides
from facesim.vision.detection.search import Search, Wanted
from facesim.vision.lines import without_lines

_CROSSWISE, _QUARTER_TURNS, _DIAGONALS = (90,), (90, 270, 180), (45, -45, 135, -135)
_SMALL_PORTRAIT_SIDE = 256
_CROSSWISE_FRAME_SIDE, _TURNED_FRAME_SIDE = 168, 256
_TURNED_SHARE = 0.4
# At this zoom the detector finds the smallest face that can be named, of 40 pixels.
_FINE_ZOOM, _FINER_BY, _MAX_FINE_PIXELS = 0.5, 1.2, 2_100_000
# Up to 1080p the whole frame's scan shows a face of 50 pixels, so a finer one may add only this share to its cost.
_ALWAYS_FINER_BELOW, _FINE_SHARE = 0.3, 0.25
_THOROUGH_ENLARGEMENT = 2
_LARGE_FACE_SHARE = 0.15
# Two detectors place the landmarks of one face about this many pixels of a crop apart, at most.
_ALIGNED_WITHIN = 5
_MIN_SURROUNDINGS, _CLEAR_FACE_SIZE = 8, 40
_BOX_IN_A_CROP = np.array([16, 8, 96, 112], np.float32)
# A face that was levelled before needs no more than this. Further turns would only let a profile drift.
_STEADY_WITHIN_DEGREES = 7
_WIDEST_LINE = 5


class FaceFinder:
    """Decides which scans a picture gets. Each one beyond the upright ones needs a reason."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def in_photo(self, pixels: Pixels, wanted: Wanted) -> list[Detection]:
        """The faces, the main one first. With "main", the search stops short of faces too small to rival it."""
        search, sides = Search(self._detector, pixels, wanted, PHOTO_SIDE), scan_sides(pixels)
        if wanted == "main":
            search.scan_upright(_with_a_step_for_portraits(sides))
        else:
            search.scan_for_everybody(sides)
        # A portrait has no room for a rival, and a small one has little for any other face.
        has_room = not search.is_of_a_portrait() or (wanted == "all" and sides[-1] > _SMALL_PORTRAIT_SIDE)
        if has_room:
            only_rivals = wanted == "main" and search.has_a_plausible_face()
            main_share = max((face.size for face in search.faces()[:1]), default=0) / max(pixels.shape[:2])
            search.scan_turned(sides[:1] if only_rivals else _turned_sides(sides, main_share), _QUARTER_TURNS)
        for side, rolls in ((MEDIUM, _QUARTER_TURNS), (MEDIUM / 2, _DIAGONALS)):
            if not search.has_a_plausible_face():
                search.scan_turned([min(side, sides[-1])], rolls)
        faces = search.faces()
        if faces and not any(is_near(face.roll, 0) for face in faces):
            # The whole photo lies on its side or its head, with no EXIF tag to say so.
            search.scan_upright(sides, upright=90 * round(faces[0].roll / 90) % 360)
        return search.faces() or self._behind_lines(pixels, wanted)

    def _behind_lines(self, pixels: Pixels, wanted: Wanted) -> list[Detection]:
        """The lines across an identity card's photo can hide it from the detector."""
        for cleaned in without_lines(pixels, _WIDEST_LINE):
            search = Search(self._detector, cleaned, wanted, PHOTO_SIDE)
            search.scan_upright(scan_sides(pixels)[:2])
            if search.has_a_plausible_face():
                return [face for face in search.faces() if face.score >= self._detector.plausible]
        return []

    def in_frame(self, pixels: Pixels, moving: list[Region] | None, known: list[Detection]) -> list[Detection]:
        """The faces of a video frame. Small and turned ones are looked for where it is `moving`, or with None anywhere.

        Those that are `known` from the last frame are kept when they have come to rest.
        """
        search, (height, width) = Search(self._detector, pixels, "all", GLIMPSE_SIDE), pixels.shape[:2]
        search.scan_upright(sides := scan_sides(pixels)[:2])
        regions, zoom = moving or [(0, 0, width, height)], sides[-1] / max(height, width)
        area = sum((right - left) * (bottom - top) for left, top, right, bottom in regions)
        is_affordable = zoom < _ALWAYS_FINER_BELOW or area * _FINE_ZOOM**2 <= _FINE_SHARE * zoom**2 * height * width
        finest = min(_FINE_ZOOM, math.sqrt(_MAX_FINE_PIXELS / area))
        if (moving is None or (moving and is_affordable)) and finest > _FINER_BY * zoom:
            for region in regions:
                search.scan_region(region, finest, [0])
        # A face on its head shows faintly in a scan too, so one across the upright one covers all four sides.
        has_a_face = search.has_a_plausible_face()
        side, rolls = (_CROSSWISE_FRAME_SIDE, _CROSSWISE) if has_a_face else (_TURNED_FRAME_SIDE, _QUARTER_TURNS)
        # The regions together get as many pixels as the whole frame would at that side.
        enlarged = _THOROUGH_ENLARGEMENT if moving is None and not has_a_face else math.sqrt(height * width / area)
        for region in regions:
            search.scan_region(region, min(enlarged * side / max(height, width), max(zoom, _FINE_ZOOM)), rolls)
        faces = list(search.faces())
        for old in known:
            if not any(map(old.is_same_face, faces)):
                faces += [face for face in self.follow(pixels, [old]) or () if not any(map(face.is_same_face, faces))]
        return faces

    def is_clear(self, faces: list[Detection]) -> bool:
        """Whether the main face was seen so well that a search of more pixels would only find it again."""
        return any(face.score >= self._detector.plausible and face.size >= _CLEAR_FACE_SIZE for face in faces[:1])

    def in_box(self, pixels: Pixels, box: Floats) -> Detection | None:
        """The face that another detector has put this box around, with our own landmarks."""
        given, margin = Detection(box, REFERENCE_LANDMARKS.astype(np.float32), 0), (box[2:] - box[:2]).max() / 2
        (left, top), (right, bottom) = ((box[:2] - margin).clip(0).astype(int), (box[2:] + margin).clip(0).astype(int))
        surroundings = np.ascontiguousarray(pixels[top:bottom, left:right])
        if min(surroundings.shape[:2]) < _MIN_SURROUNDINGS:
            return None
        to_photo = np.array([[1.0, 0, left], [0, 1, top]])
        seen = filter(given.is_same_face, (face.moved(to_photo) for face in self.in_photo(surroundings, "all")))
        face = max(
            seen,
            key=lambda face: face.overlap(given) * min(face.size / given.size, given.size / face.size),
            default=None,
        )
        return face and replace(face, box=box)

    def in_crop(self, crop: Pixels) -> Detection | None:
        """The face of a crop, if it has one where the alignment puts it."""
        expected = Detection(_BOX_IN_A_CROP, REFERENCE_LANDMARKS.astype(np.float32), 0)
        face = CloseUps(self._detector, crop, PHOTO_SIDE).levelled(expected, _STEADY_WITHIN_DEGREES)
        if face is None:
            return None
        realigned = transformed(REFERENCE_LANDMARKS, similarity_transform(face.landmarks, REFERENCE_LANDMARKS))
        return face if np.linalg.norm(realigned - REFERENCE_LANDMARKS, axis=1).mean() <= _ALIGNED_WITHIN else None

    def sharpened(self, pixels: Pixels, faces: list[Detection]) -> list[Detection]:
        """The faces that a reduced copy showed, with the landmarks that these pixels give them."""
        close_ups = CloseUps(self._detector, pixels, PHOTO_SIDE)
        seen = (close_ups.levelled(face, _STEADY_WITHIN_DEGREES) for face in faces)
        return [
            replace(face, landmarks=again.landmarks) if again and again.score >= self._detector.floor else face
            for face, again in zip(faces, seen, strict=True)
        ]

    def follow(self, pixels: Pixels, known: list[Detection]) -> list[Detection] | None:
        """Where the last frame's faces are now, for a fraction of a search's cost. None if one has gone."""
        close_ups, faces = CloseUps(self._detector, pixels, GLIMPSE_SIDE), list[Detection]()
        for old in known:
            face = close_ups.levelled(old, _STEADY_WITHIN_DEGREES)
            if face is None or face.score < self._detector.floor or any(map(face.is_same_face, faces)):
                return None
            faces.append(face)
        return sorted(faces, key=lambda face: -prominence(face, pixels))


def _with_a_step_for_portraits(sides: list[float]) -> list[float]:
    """A face of a third of the height is just too small for the first scan, and the second costs six times this."""
    return [sides[0], _SMALL_PORTRAIT_SIDE, *sides[1:]] if sides[-1] >= MEDIUM else sides


def _turned_sides(sides: list[float], main_share: float) -> list[float]:
    """Few faces are turned, so each other orientation gets a quarter of the upright one's pixels or fewer."""
    # Beside a large face, the fine scans would only find turned faces of a fraction of its size.
    finer = sides[1:2] if main_share >= _LARGE_FACE_SHARE else sides[1:]
    turned = [max(side * _TURNED_SHARE, min(side, MEDIUM) / 2, COARSE) for side in finer]
    # The second has no seams, so it leaves only the largest faces to the first.
    return [COARSE, *turned[1:]] if len(turned) > 1 else turned or sides

"""Finding faces of any size and at any angle with a detector that knows only a range of sizes, upright."""

import math
from dataclasses import replace

import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.idle_cores import idle, spread
from facesim.vision.alignment import REFERENCE_LANDMARKS, similarity_transform, transformed
from facesim.vision.detection import Detection, Detector, prominence
from facesim.vision.detection.close_ups import GLIMPSE_SIDE, PHOTO_SIDE, CloseUps
from facesim.vision.detection.confirming import is_near
from facesim.vision.detection.scans import COARSE, MEDIUM, Region, scan_sides
from facesim.vision.detection.search import Search, Wanted
from facesim.vision.lines import without_lines

_CROSSWISE = (90,)
_QUARTER_TURNS = (90, 270, 180)
_DIAGONALS = (45, -45, 135, -135)
_SMALL_PORTRAIT_SIDE = 256
_CROSSWISE_FRAME_SIDE = 168
_TURNED_FRAME_SIDE = 256
_TURNED_SHARE = 0.4
# At this zoom the detector finds the smallest face that can be named, of 40 pixels.
_FINE_ZOOM = 0.5
_FINER_BY = 1.2
_MAX_FINE_PIXELS = 2_100_000
# Up to 1080p the whole frame's scan shows a face of 50 pixels, so a finer one may add only this share to its cost.
_ALWAYS_FINER_BELOW = 0.3
_FINE_SHARE = 0.25
_THOROUGH_ENLARGEMENT = 2
_LARGE_FACE_SHARE = 0.15
# Two detectors place the landmarks of one face about this many pixels of a crop apart, at most.
_ALIGNED_WITHIN = 5
_MIN_PADDED_SIDE = 8
_CLEAR_FACE_SIZE = 40
_BOX_IN_A_CROP = np.array([16, 8, 96, 112], np.float32)
# A face that was levelled before needs no more than this. Further turns would only let a profile drift.
_STEADY_WITHIN_DEGREES = 7
_WIDEST_LINE = 5


class FaceFinder:
    """Decides which scans a picture gets. Scans beyond the upright ones run only where they may find something."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def in_photo(self, pixels: Pixels, wanted: Wanted) -> list[Detection]:
        """Return the faces, the main one first. With "main", the search skips faces too small to rival it."""
        search = Search(self._detector, pixels, wanted, PHOTO_SIDE)
        sides = scan_sides(pixels)
        if wanted == "main":
            search.scan_upright(_with_a_step_for_portraits(sides))
        elif sides[-1] > _SMALL_PORTRAIT_SIDE and idle():
            _scan_for_everybody_on_two_cores(search, pixels, sides)
        else:
            search.scan_for_everybody(sides)
        # A portrait has no room for a rival, and a small one has little for any other face.
        has_room = not search.is_of_a_portrait() or (wanted == "all" and sides[-1] > _SMALL_PORTRAIT_SIDE)
        if has_room:
            only_rivals = wanted == "main" and search.has_a_plausible_face()
            turned_sides = sides[:1] if only_rivals else _turned_sides(sides, search.faces(), pixels)
            search.scan_turned(turned_sides, _QUARTER_TURNS)
        for side, rolls in ((MEDIUM, _QUARTER_TURNS), (MEDIUM / 2, _DIAGONALS)):
            if not search.has_a_plausible_face():
                search.scan_turned([min(side, sides[-1])], rolls)
        faces = search.faces()
        if faces and not any(is_near(face.roll, 0) for face in faces):
            # The whole photo lies on its side or its head, with no EXIF tag to say so.
            search.scan_upright(sides, upright=90 * round(faces[0].roll / 90) % 360)
        return search.faces() or self._behind_lines(pixels, wanted)

    def _behind_lines(self, pixels: Pixels, wanted: Wanted) -> list[Detection]:
        """Search again with thin lines removed. Those across an identity card's photo can hide it from the detector."""
        for cleaned in without_lines(pixels, _WIDEST_LINE):
            search = Search(self._detector, cleaned, wanted, PHOTO_SIDE)
            search.scan_upright(scan_sides(pixels)[:2])
            if search.has_a_plausible_face():
                return [face for face in search.faces() if face.score >= self._detector.plausible]
        return []

    def in_frame(self, pixels: Pixels, moving: list[Region] | None, known: list[Detection]) -> list[Detection]:
        """Return the faces of a video frame.

        Small and turned faces are looked for in the `moving` regions, or everywhere if that is None. Faces that are
        `known` from the last frame are kept when they have come to rest.
        """
        search = Search(self._detector, pixels, "all", GLIMPSE_SIDE)
        height, width = pixels.shape[:2]
        sides = scan_sides(pixels)[:2]
        search.scan_upright(sides)

        # Look for small faces.
        is_thorough = moving is None
        regions = moving or [(0, 0, width, height)]
        zoom = sides[-1] / max(height, width)
        area = sum((right - left) * (bottom - top) for left, top, right, bottom in regions)
        is_affordable = zoom < _ALWAYS_FINER_BELOW or area * _FINE_ZOOM**2 <= _FINE_SHARE * zoom**2 * height * width
        fine_zoom = min(_FINE_ZOOM, math.sqrt(_MAX_FINE_PIXELS / area))
        if (is_thorough or (moving and is_affordable)) and fine_zoom > _FINER_BY * zoom:
            search.scan_regions(regions, fine_zoom, [0])

        # Look for turned faces. An upside-down face shows faintly in a scan too, so a single scan at right angles to
        # the upright one covers all four orientations.
        has_a_face = search.has_a_plausible_face()
        side = _CROSSWISE_FRAME_SIDE if has_a_face else _TURNED_FRAME_SIDE
        rolls = _CROSSWISE if has_a_face else _QUARTER_TURNS
        # The regions together get as many pixels as the whole frame would at that side.
        enlargement = _THOROUGH_ENLARGEMENT if is_thorough and not has_a_face else math.sqrt(height * width / area)
        turned_zoom = min(enlargement * side / max(height, width), max(zoom, _FINE_ZOOM))
        search.scan_regions(regions, turned_zoom, rolls)

        faces = list(search.faces())
        for old in known:
            if any(map(old.is_same_face, faces)):
                continue
            for face in self.follow(pixels, [old]) or ():
                if not any(map(face.is_same_face, faces)):
                    faces.append(face)
        return faces

    def is_clear(self, faces: list[Detection]) -> bool:
        """Return whether the main face was seen so well that a search of more pixels would only find it again."""
        return any(face.score >= self._detector.plausible and face.size >= _CLEAR_FACE_SIZE for face in faces[:1])

    def in_box(self, pixels: Pixels, box: Floats) -> Detection | None:
        """Return the face that another detector has put this box around, with our own landmarks."""
        given = Detection(box, REFERENCE_LANDMARKS.astype(np.float32), 0)
        margin = (box[2:] - box[:2]).max() / 2
        left, top = (box[:2] - margin).clip(0).astype(int)
        right, bottom = (box[2:] + margin).clip(0).astype(int)
        padded_crop = np.ascontiguousarray(pixels[top:bottom, left:right])
        if min(padded_crop.shape[:2]) < _MIN_PADDED_SIDE:
            return None

        def fit_to_box(face: Detection) -> float:
            return face.overlap(given) * min(face.size / given.size, given.size / face.size)

        to_photo = np.array([[1.0, 0, left], [0, 1, top]])
        found = (face.moved(to_photo) for face in self.in_photo(padded_crop, "all"))
        best = max(filter(given.is_same_face, found), key=fit_to_box, default=None)
        if best is None:
            return None
        return replace(best, box=box)

    def in_crop(self, crop: Pixels) -> Detection | None:
        """Return the face of a crop, if it has one where the alignment puts it."""
        expected = Detection(_BOX_IN_A_CROP, REFERENCE_LANDMARKS.astype(np.float32), 0)
        face = CloseUps(self._detector, crop, PHOTO_SIDE).levelled(expected, _STEADY_WITHIN_DEGREES)
        if face is None:
            return None
        realigned = transformed(REFERENCE_LANDMARKS, similarity_transform(face.landmarks, REFERENCE_LANDMARKS))
        mean_offset = np.linalg.norm(realigned - REFERENCE_LANDMARKS, axis=1).mean()
        return face if mean_offset <= _ALIGNED_WITHIN else None

    def sharpened(self, pixels: Pixels, faces: list[Detection]) -> list[Detection]:
        """Return the faces that were found in a reduced copy, with landmarks from these sharper pixels."""
        close_ups = CloseUps(self._detector, pixels, PHOTO_SIDE)
        sharpened = []
        for face in faces:
            close_up = close_ups.levelled(face, _STEADY_WITHIN_DEGREES)
            if close_up and close_up.score >= self._detector.floor:
                sharpened.append(replace(face, landmarks=close_up.landmarks))
            else:
                sharpened.append(face)
        return sharpened

    def follow(self, pixels: Pixels, known: list[Detection]) -> list[Detection] | None:
        """Find the last frame's faces again, for a fraction of a search's cost. Return None if any has gone."""
        close_ups = CloseUps(self._detector, pixels, GLIMPSE_SIDE)
        faces = list[Detection]()
        for face in spread(lambda old: close_ups.levelled(old, _STEADY_WITHIN_DEGREES), known):
            if face is None or face.score < self._detector.floor or any(map(face.is_same_face, faces)):
                return None
            faces.append(face)
        return sorted(faces, key=lambda face: -prominence(face, pixels))


def _with_a_step_for_portraits(sides: list[float]) -> list[float]:
    """Insert a scan between the first two.

    A face of a third of the height is just too small for the first scan, and the second costs six times the new one.
    """
    return [sides[0], _SMALL_PORTRAIT_SIDE, *sides[1:]] if sides[-1] >= MEDIUM else sides


def _scan_for_everybody_on_two_cores(search: Search, pixels: Pixels, sides: list[float]) -> None:
    """Scan for upright faces, while an idle core runs the turned scans that will probably follow."""
    # The coarsest scan shows whether there is a large face, on which the turned scans depend.
    search.scan_upright(sides[:1])
    likely_sides = _turned_sides(sides, search.sightings(), pixels)

    def find_upright_faces() -> None:
        search.scan_for_everybody(sides)
        # This takes the close-ups now, while the other core is still scanning.
        search.faces()

    def scan_ahead() -> None:
        search.scan_turned_ahead(likely_sides, _QUARTER_TURNS)

    spread(lambda step: step(), [find_upright_faces, scan_ahead])


def _turned_sides(sides: list[float], faces: list[Detection], pixels: Pixels) -> list[float]:
    """Return the sides of the turned scans. Few faces are turned, so each gets at most a quarter of the pixels."""
    main_share = faces[0].size / max(pixels.shape[:2]) if faces else 0
    # Beside a large face, the fine scans would only find turned faces of a fraction of its size.
    finer = sides[1:2] if main_share >= _LARGE_FACE_SHARE else sides[1:]
    turned = [max(side * _TURNED_SHARE, min(side, MEDIUM) / 2, COARSE) for side in finer]
    if len(turned) > 1:
        # The second scan has no seams, so it leaves only the largest faces to the first.
        return [COARSE, *turned[1:]]
    return turned or sides

"""Gathering what the scans of one picture find into one list of faces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from facesim.arrays import Pixels
from facesim.vision.detection import SIZE_STEP, Detection, Detector, is_portrait_of, prominence
from facesim.vision.detection.confirming import Confirmer, is_near
from facesim.vision.detection.scans import MEDIUM, MIN_PHOTO_SIZE, Region, Scan, Scanner

Wanted = Literal["main", "all"]

_SOUND_LANDMARKS_SIZE = 32


@dataclass
class _Candidate:
    sighting: Detection
    is_judged: bool = False
    face: Detection | None = None
    """What the close-ups made of the sighting, or of an earlier one that showed the face better."""


class Search:
    """No scan is run twice, and no candidate gets a close-up before it is asked for."""

    def __init__(self, detector: Detector, pixels: Pixels, wanted: Wanted, close_up_side: int) -> None:
        self._detector, self._pixels, self._wanted = detector, pixels, wanted
        self._scanner, self._confirmer = Scanner(detector, pixels), Confirmer(detector, pixels, close_up_side)
        self._scans: set[Scan] = set()
        self._candidates: list[_Candidate] = []
        self._faces: list[Detection] | None = None
        self._upright = 0.0

    def scan_upright(self, sides: Sequence[float], upright: float = 0) -> None:
        """Scan coarse to fine for faces that roll by `upright`. For the main face, stop once one is seen clearly."""
        self._upright = upright
        for step, side in enumerate(sides):
            self._run(Scan(side, upright))
            if step == 0 and not any(self._is_reliable(candidate.sighting) for candidate in self._candidates):
                # A face that fills the frame is easier to detect with some room around it.
                self._run(Scan(MIN_PHOTO_SIZE, upright, margin=SIZE_STEP))
            # A face may be known from a coarser scan, which says nothing of how large this one has shown it.
            zoom = side / max(self._pixels.shape[:2])
            if self._wanted == "main" and any(self._is_reliable(one, zoom) for one in self.faces()):
                return

    def scan_turned(self, sides: Sequence[float], rolls: Sequence[float]) -> None:
        for side, roll in product(sides, rolls):
            self._run(Scan(side, roll))

    def scan_region(self, region: Region, zoom: float, rolls: Sequence[float]) -> None:
        left, top, right, bottom = region
        for roll in rolls:
            self._run(Scan(zoom * max(right - left, bottom - top), roll, region=region))

    def faces(self) -> list[Detection]:
        """The main one first. If only that is wanted, the others are only counted, and get no close-up."""
        if self._faces is None:
            self._faces = []
            for candidate in sorted(self._candidates, key=lambda one: -prominence(one.sighting, self._pixels)):
                face = self._face_of(candidate, is_main=not self._faces)
                if face and not any(map(face.is_same_face, self._faces)):
                    self._faces.append(face)
        return self._faces

    def has_a_plausible_face(self) -> bool:
        return any(face.score >= self._detector.plausible for face in self.faces())

    def is_of_a_portrait(self) -> bool:
        return any(self._is_reliable(main) and is_portrait_of(main, self._pixels) for main in self.faces()[:1])

    def _face_of(self, candidate: _Candidate, is_main: bool) -> Detection | None:
        sighting = candidate.sighting
        if not candidate.is_judged:
            if self._wanted == "main" and not is_main:
                return sighting if sighting.score >= self._detector.plausible or self._is_expected(sighting) else None
            face = self._confirmer(sighting, self._upright, thorough=is_main)
            candidate.is_judged, candidate.face = True, _clearest([face, candidate.face])
        return candidate.face

    def _run(self, scan: Scan) -> None:
        if scan not in self._scans:
            self._scans.add(scan)
            for sighting in self._scanner(scan):
                # Small faint sightings are many. They are worth their close-ups only next to the cost of a fine scan.
                if sighting.score >= self._detector.floor or _is_detailed(sighting) or scan.side > MEDIUM:
                    self._add(sighting)

    def _add(self, sighting: Detection) -> None:
        twins = [old for old in self._candidates if old.sighting.is_same_face(sighting)]
        if all(self._is_better(sighting, twin) for twin in twins):
            others = [old for old in self._candidates if not old.sighting.is_same_face(sighting)]
            self._candidates = [*others, _Candidate(sighting, face=_clearest(twin.face for twin in twins))]
            self._faces = None

    def _is_better(self, sighting: Detection, twin: _Candidate) -> bool:
        known = twin.face or twin.sighting
        if is_near(sighting.roll, known.roll):
            return sighting.score > twin.sighting.score and not self._is_reliable(known)
        # A doubtful upright face must not give way to a doubtful turned one, which would then be dropped.
        must_be_plausible = twin.face is not None or self._is_expected(known)
        return sighting.score > max(known.score, self._detector.plausible if must_be_plausible else 0)

    def _is_expected(self, sighting: Detection) -> bool:
        return sighting.score >= self._detector.floor and is_near(sighting.roll, self._upright)

    def _is_reliable(self, face: Detection, zoom: float = 0) -> bool:
        """Whether the detector saw the face clearly enough, also at `zoom`, for a finer scan to add nothing."""
        return (
            _is_detailed(face) or face.size * zoom >= _SOUND_LANDMARKS_SIZE
        ) and face.score >= self._detector.plausible


def _clearest(faces: Iterable[Detection | None]) -> Detection | None:
    return max(filter(None, faces), key=lambda face: face.score, default=None)


def _is_detailed(face: Detection) -> bool:
    return face.size * face.zoom >= _SOUND_LANDMARKS_SIZE

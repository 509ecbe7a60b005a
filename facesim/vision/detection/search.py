"""Gathering what the scans of one picture find into one list of faces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from facesim.arrays import Pixels
from facesim.vision.detection import SIZE_STEP, Detection, Detector, is_portrait_of, is_rival, prominence
from facesim.vision.detection.confirming import Confirmer, is_near
from facesim.vision.detection.scans import LARGEST_UNTILED, MEDIUM, MIN_PHOTO_SIZE, Region, Scan, Scanner, spots_within

Wanted = Literal["main", "all"]

_SOUND_LANDMARKS_SIZE = 32
# A scan finds a face reliably from this size on. Where there are this many smaller ones, there are likely more.
_RELIABLE_SIZE, _CROWD = 18, 2
# At half the finest side, one in ten of the smallest faces would leave no trace.
_SCOUT_SHARE = 0.6
_DEAREST_MOSAIC_SHARE = 0.6
# A larger pattern is worth a second look from this share of the detector's faint score.
_LARGE_SPOT_SHARE = 0.2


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

    def scan_for_everybody(self, sides: Sequence[float]) -> None:
        """Scan coarse to fine. The finest costs the most, so beside a clear face it looks only where another may be."""
        *coarser, finest = sides
        if finest <= MEDIUM:
            self.scan_upright(sides)
        elif self._scanner.is_mostly_plain:
            self.scan_upright(coarser)
            self._run(Scan(finest, skips_plain_parts=self._has_a_clear_sighting()))
        else:
            self._scan_with_a_scout(coarser, finest)

    def scan_turned(self, sides: Sequence[float], rolls: Sequence[float]) -> None:
        for side, roll in product(sides, rolls):
            self._run(Scan(side, roll))

    def scan_region(self, region: Region, zoom: float, rolls: Sequence[float]) -> None:
        left, top, right, bottom = region
        for roll in rolls:
            self._run(Scan(zoom * max(right - left, bottom - top), roll, region=region))

    def faces(self) -> list[Detection]:
        """The main one first. If only that is wanted, only its rivals get a close-up, and the others are counted."""
        if self._faces is None:
            self._faces = []
            for candidate in sorted(self._candidates, key=lambda one: -prominence(one.sighting, self._pixels)):
                face = self._face_of(candidate, next(iter(self._faces), None))
                if face and not any(map(face.is_same_face, self._faces)):
                    self._faces.append(face)
        return self._faces

    def has_a_plausible_face(self) -> bool:
        return any(face.score >= self._detector.plausible for face in self.faces())

    def is_of_a_portrait(self) -> bool:
        return any(self._is_reliable(main) and is_portrait_of(main, self._pixels) for main in self.faces()[:1])

    def _face_of(self, candidate: _Candidate, main: Detection | None) -> Detection | None:
        """`main` is None while the main face is still sought."""
        sighting = candidate.sighting
        if not candidate.is_judged:
            if self._wanted == "main" and main is not None:
                if sighting.score < self._detector.plausible and not self._is_expected(sighting):
                    return None
                if not is_rival(sighting, main, self._pixels):
                    return sighting
            face = self._confirmer(sighting, self._upright, thorough=main is None)
            candidate.is_judged, candidate.face = True, _clearest([face, candidate.face])
        return candidate.face

    def _run(self, scan: Scan, floor: float | None = None) -> list[Detection]:
        """Keep the scan's sightings. Returns all that it detected down to `floor`, unless it was run before."""
        if scan in self._scans:
            return []
        self._scans.add(scan)
        faintest = self._floor_of(scan)
        detections = self._scanner(scan, floor or faintest)
        for one in detections:
            # Small faint sightings are many. They are worth their close-ups only next to the cost of a fine scan.
            if one.score >= (faintest if _is_detailed(one) or scan.side > MEDIUM else self._detector.floor):
                self._add(one)
        return detections

    def _scan_with_a_scout(self, coarser: Sequence[float], finest: float) -> None:
        """A face that is too small for a scan still leaves a trace in it, which says where the finest should look."""
        scout = Scan(max(coarser[-1], finest * _SCOUT_SHARE))
        # A scan without seams also sees the large faces of the one before it.
        is_seamless = scout.side <= LARGEST_UNTILED
        self.scan_upright(coarser[:1] if is_seamless else [side for side in coarser if side < scout.side])
        is_worth_scouting = is_seamless or scout.side in coarser or self._has_a_clear_sighting()
        if not (is_worth_scouting and self._is_settled_by_spots(scout, Scan(finest))):
            self._run(Scan(finest))

    def _is_settled_by_spots(self, scout: Scan, finest: Scan) -> bool:
        """Run the scout, and the finest scan on its spots. False if the whole picture needs that scan after all."""
        spots = list(filter(self._is_spot, self._run(scout, self._detector.trace)))
        affordable = spots_within(_DEAREST_MOSAIC_SHARE, finest.side, self._pixels)
        if not self._has_a_clear_sighting() or len(spots) > affordable:
            return False
        for sighting in self._scanner.at_spots(finest.side, spots, self._floor_of(finest)):
            self._add(sighting)
        return not self._has_a_crowd(scout.side / max(self._pixels.shape[:2]))

    def _is_spot(self, trace: Detection) -> bool:
        is_doubtful = _LARGE_SPOT_SHARE * self._detector.faint <= trace.score < self._detector.plausible
        return is_doubtful or not _is_detailed(trace)

    def _floor_of(self, scan: Scan) -> float:
        return self._detector.faint * scan.floor_share

    def _has_a_clear_sighting(self) -> bool:
        return any(one.sighting.score >= self._detector.plausible for one in self._candidates)

    def _has_a_crowd(self, zoom: float) -> bool:
        """Whether several faces are too small for a scan at this zoom."""
        sightings = (one.sighting for one in self._candidates if one.sighting.score >= self._detector.floor)
        return sum(one.size * zoom < _RELIABLE_SIZE for one in sightings) >= _CROWD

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

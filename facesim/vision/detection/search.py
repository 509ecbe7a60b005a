"""Gathering what the scans of one picture find into one list of faces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

from facesim.arrays import Pixels
from facesim.idle_cores import spread
from facesim.vision.detection import SIZE_STEP, Detection, Detector, is_portrait_of, is_rival, prominence
from facesim.vision.detection.confirming import Confirmer, is_near
from facesim.vision.detection.scans import LARGEST_UNTILED, MEDIUM, MIN_PHOTO_SIZE, Region, Scan, Scanner, spots_within

Wanted = Literal["main", "all"]

_SOUND_LANDMARKS_SIZE = 32
# A scan finds a face reliably from this size on. Where there are this many smaller ones, there are likely more.
_RELIABLE_SIZE = 18
_CROWD = 2
# A scout is a cheaper scan at this share of the finest side. At half, one in ten of the smallest faces would leave no
# trace in it.
_SCOUT_SHARE = 0.6
_MAX_MOSAIC_COST_SHARE = 0.6
# A larger pattern is worth a second look from this share of the detector's faint score.
_LARGE_SPOT_SHARE = 0.2


@dataclass
class _Candidate:
    sighting: Detection
    is_judged: bool = False
    face: Detection | None = None
    """What the close-ups made of the sighting, or of an earlier one that showed the face better."""


class Search:
    """The search of one picture. No scan is run twice, and no candidate gets a close-up before it is asked for."""

    def __init__(self, detector: Detector, pixels: Pixels, wanted: Wanted, close_up_side: int) -> None:
        self._detector = detector
        self._pixels = pixels
        self._wanted = wanted
        self._scanner = Scanner(detector, pixels)
        self._confirmer = Confirmer(detector, pixels, close_up_side)
        self._scans: set[Scan] = set()
        self._scanned_ahead: dict[Scan, list[Detection]] = {}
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
            if self._wanted == "main" and any(self._is_reliable(face, zoom) for face in self.faces()):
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
        self._run_all([Scan(side, roll) for side, roll in product(sides, rolls)])

    def scan_turned_ahead(self, sides: Sequence[float], rolls: Sequence[float]) -> None:
        """Do the work of `scan_turned` early, in another thread. What it finds counts only once that is called."""
        for side, roll in product(sides, rolls):
            scan = Scan(side, roll)
            self._scanned_ahead[scan] = self._scanner(scan, self._floor_of(scan))

    def scan_regions(self, regions: Sequence[Region], zoom: float, rolls: Sequence[float]) -> None:
        scans = []
        for region, roll in product(regions, rolls):
            left, top, right, bottom = region
            scans.append(Scan(zoom * max(right - left, bottom - top), roll, region=region))
        self._run_all(scans)

    def faces(self) -> list[Detection]:
        """Return the faces, the main one first.

        If only the main face is wanted, only its rivals get a close-up, and the others are merely counted.
        """
        if self._faces is None:
            self._faces = []
            by_prominence = sorted(self._candidates, key=lambda found: -prominence(found.sighting, self._pixels))
            for position, candidate in enumerate(by_prominence):
                main = self._faces[0] if self._faces else None
                if main and self._wanted == "all" and not candidate.is_judged:
                    # Beside the main face, no candidate's close-ups depend on another's.
                    spread(partial(self._face_of, main=main), by_prominence[position:])
                face = self._face_of(candidate, main)
                if face and not any(map(face.is_same_face, self._faces)):
                    self._faces.append(face)
        return self._faces

    def sightings(self) -> list[Detection]:
        """Return what the scans have found so far, without any close-up, the most prominent first."""
        found = (candidate.sighting for candidate in self._candidates if self._is_expected(candidate.sighting))
        return sorted(found, key=lambda sighting: -prominence(sighting, self._pixels))

    def has_a_plausible_face(self) -> bool:
        return any(face.score >= self._detector.plausible for face in self.faces())

    def is_of_a_portrait(self) -> bool:
        faces = self.faces()
        return bool(faces) and self._is_reliable(faces[0]) and is_portrait_of(faces[0], self._pixels)

    def _face_of(self, candidate: _Candidate, main: Detection | None) -> Detection | None:
        """Return the candidate's face, confirming it if needed. `main` is None while the main face is still sought."""
        sighting = candidate.sighting
        if not candidate.is_judged:
            if self._wanted == "main" and main is not None:
                if sighting.score < self._detector.plausible and not self._is_expected(sighting):
                    return None
                if not is_rival(sighting, main, self._pixels):
                    return sighting
            face = self._confirmer(sighting, self._upright, thorough=main is None)
            candidate.is_judged = True
            candidate.face = _clearest([face, candidate.face])
        return candidate.face

    def _run(self, scan: Scan, floor: float | None = None) -> list[Detection]:
        """Run a scan and keep its sightings. Return all that it detected down to `floor`, or nothing for a repeat."""
        if scan in self._scans:
            return []
        detections = self._scanner(scan, floor or self._floor_of(scan))
        self._keep(scan, detections)
        return detections

    def _run_all(self, scans: Sequence[Scan]) -> None:
        """Run scans that do not depend on each other. Their sightings are kept in this order, whichever ends first."""
        new_scans = [scan for scan in dict.fromkeys(scans) if scan not in self._scans]
        to_run = [scan for scan in new_scans if scan not in self._scanned_ahead]
        results = spread(lambda scan: self._scanner(scan, self._floor_of(scan)), to_run)
        detections = self._scanned_ahead | dict(zip(to_run, results, strict=True))
        for scan in new_scans:
            self._keep(scan, detections[scan])

    def _keep(self, scan: Scan, detections: list[Detection]) -> None:
        self._scans.add(scan)
        faintest = self._floor_of(scan)
        for detection in detections:
            # Small faint sightings are many. Their close-ups are worth it only beside the cost of a fine scan.
            may_be_faint = _is_detailed(detection) or scan.side > MEDIUM
            if detection.score >= (faintest if may_be_faint else self._detector.floor):
                self._add(detection)

    def _scan_with_a_scout(self, coarser: Sequence[float], finest: float) -> None:
        """Use a cheaper scan to choose where the finest looks. A face too small for a scan still leaves a trace."""
        scout = Scan(max(coarser[-1], finest * _SCOUT_SHARE))
        # A scan without seams also sees the large faces of the one before it.
        is_seamless = scout.side <= LARGEST_UNTILED
        self.scan_upright(coarser[:1] if is_seamless else [side for side in coarser if side < scout.side])
        is_worth_scouting = is_seamless or scout.side in coarser or self._has_a_clear_sighting()
        if not (is_worth_scouting and self._is_settled_by_spots(scout, Scan(finest))):
            self._run(Scan(finest))

    def _is_settled_by_spots(self, scout: Scan, finest: Scan) -> bool:
        """Run the scout, then the finest scan on its spots. Return False if the whole picture needs that scan."""
        spots = [trace for trace in self._run(scout, self._detector.trace) if self._is_spot(trace)]
        affordable = spots_within(_MAX_MOSAIC_COST_SHARE, finest.side, self._pixels)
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
        return any(candidate.sighting.score >= self._detector.plausible for candidate in self._candidates)

    def _has_a_crowd(self, zoom: float) -> bool:
        """Return whether several faces are too small for a scan at this zoom."""
        sightings = (candidate.sighting for candidate in self._candidates)
        small = [face for face in sightings if face.score >= self._detector.floor and face.size * zoom < _RELIABLE_SIZE]
        return len(small) >= _CROWD

    def _add(self, sighting: Detection) -> None:
        duplicates = [old for old in self._candidates if old.sighting.is_same_face(sighting)]
        if all(self._is_better(sighting, duplicate) for duplicate in duplicates):
            others = [old for old in self._candidates if not old.sighting.is_same_face(sighting)]
            best_so_far = _clearest(duplicate.face for duplicate in duplicates)
            self._candidates = [*others, _Candidate(sighting, face=best_so_far)]
            self._faces = None

    def _is_better(self, sighting: Detection, duplicate: _Candidate) -> bool:
        known = duplicate.face or duplicate.sighting
        if is_near(sighting.roll, known.roll):
            return sighting.score > duplicate.sighting.score and not self._is_reliable(known)
        # A doubtful upright face must not give way to a doubtful turned one, which would then be dropped.
        must_be_plausible = duplicate.face is not None or self._is_expected(known)
        return sighting.score > max(known.score, self._detector.plausible if must_be_plausible else 0)

    def _is_expected(self, sighting: Detection) -> bool:
        return sighting.score >= self._detector.floor and is_near(sighting.roll, self._upright)

    def _is_reliable(self, face: Detection, zoom: float = 0) -> bool:
        """Return whether the detector saw the face clearly enough, also at `zoom`, for a finer scan to add nothing."""
        is_large_enough = _is_detailed(face) or face.size * zoom >= _SOUND_LANDMARKS_SIZE
        return is_large_enough and face.score >= self._detector.plausible


def _clearest(faces: Iterable[Detection | None]) -> Detection | None:
    found = (face for face in faces if face is not None)
    return max(found, key=lambda face: face.score, default=None)


def _is_detailed(face: Detection) -> bool:
    return face.size * face.zoom >= _SOUND_LANDMARKS_SIZE

"""Deciding from close-ups whether what a scan found is a face, and which way up it is."""

from dataclasses import replace
from statistics import fmean

from facesim.arrays import Pixels
from facesim.vision.detection import Detection, Detector, is_portrait_of
from facesim.vision.detection.close_ups import CloseUps, angle_between

_SLIGHT_DEGREES = 15
_UPRIGHT_WITHIN_DEGREES = 45
# Closer than this, two scores say nothing about which view is the better one.
_SCORE_NOISE = 0.02
_WORSE_VIEW = 0.05
_TIGHT_CROP_SHARE = 0.7
_WIDEST_TIGHT_CROP = 1.2
# The mean score that a doubtful face needs over all its views, as a share of the detector's floor.
_EVIDENCE_FOR_A_PORTRAIT = 0.5
_EVIDENCE_ELSEWHERE = 0.8


class Confirmer:
    """Judges the candidates of one picture. A face that is plainly upright costs one close-up."""

    def __init__(self, detector: Detector, pixels: Pixels, side: int) -> None:
        self._detector = detector
        self._pixels = pixels
        self._close_ups = CloseUps(detector, pixels, side)

    def __call__(self, candidate: Detection, upright: float, *, thorough: bool) -> Detection | None:
        """Return the face with its best landmarks, or None if the candidate is not a face.

        `upright` is the roll that the picture's faces should have. `thorough` also tries the unlikely angles.
        """
        close_up = self._close_ups.levelled(candidate)
        is_worth_turning = max(candidate.score, _score(close_up)) >= self._detector.faint
        turned = self._better_turned(candidate, close_up, thorough) if is_worth_turning else None
        if turned and not is_near(turned.roll, candidate.roll):
            return replace(turned, zoom=candidate.zoom)
        close_up = turned or close_up
        if not self._is_face(candidate, close_up, upright):
            return None
        # A plausible close-up has the better landmarks even if it scores less, as it does when a head rolls.
        if close_up is None or close_up.score < min(self._detector.plausible, candidate.score - _WORSE_VIEW):
            return candidate
        # The scan's box is the better one, unless the head rolled too far for it.
        is_sound = (
            candidate.score >= self._detector.floor
            and abs(angle_between(close_up.roll, candidate.roll)) < _SLIGHT_DEGREES
        )
        return replace(close_up, box=candidate.box if is_sound else close_up.box, zoom=candidate.zoom)

    def _better_turned(self, candidate: Detection, close_up: Detection | None, thorough: bool) -> Detection | None:
        """Return the face at another angle, if it is plausible there and clearer than in `close_up`.

        In a face that is not upright the detector invents upright landmarks, and only a lower score gives that away.
        """
        best = None
        best_score = _score(close_up)
        roll = (close_up or candidate).roll
        for turns, ruled_out_from in self._turns_to_try(thorough):
            if max(best_score, candidate.score) >= ruled_out_from:
                continue
            glimpse = max((self._close_ups.at_roll(candidate, roll + turn) for turn in turns), key=_score)
            if glimpse and glimpse.score >= max(self._detector.floor, best_score - _SCORE_NOISE):
                levelled = self._close_ups.levelled(glimpse)
                if _score(levelled) > max(best_score, self._detector.plausible):
                    best = levelled
                    best_score = _score(levelled)
        return best

    def _turns_to_try(self, thorough: bool) -> list[tuple[tuple[int, ...], float]]:
        """Return each set of turns to try, with the score that a face hardly reaches if it needs one of them."""
        sure = self._detector.sure
        # An upside-down face scores nearly as much as an upright one, and a face on its side scores the least.
        upside_down = ((180,), sure + _SCORE_NOISE / 2)
        if thorough:
            # A slight turn is tried too, because the landmarks of a half profile can hide its roll altogether.
            either_way = [((turn, -turn), sure) for turn in (22, 45, 135, 90)]
            return [upside_down, *either_way]
        return [upside_down, ((45, -45, 90, -90), (self._detector.floor + sure) / 2)]

    def _is_face(self, candidate: Detection, close_up: Detection | None, upright: float) -> bool:
        if _score(close_up) >= self._detector.plausible:
            return True
        # Every further angle gives a pattern another chance to look like a face, so only upright ones may be doubtful.
        if not is_near(candidate.roll, upright):
            return False
        if self._is_tight_crop_of(candidate):
            # A close-up shows no more than the scan did, and its black surroundings hide a profile from the detector.
            return max(candidate.score, _score(close_up)) >= self._detector.floor
        # A blurred or covered face scores low in every view. A pattern that only chance made a face vanishes in some.
        if max(candidate.score, _score(close_up)) < self._detector.floor:
            return False
        views = [candidate, close_up, *self._close_ups.from_afar(candidate)]
        evidence = fmean(map(_score, views))
        if candidate.score < self._detector.floor:
            return evidence >= self._detector.floor
        # A small false detection can arise in thousands of places, but a large central one in only one.
        share = _EVIDENCE_FOR_A_PORTRAIT if is_portrait_of(candidate, self._pixels) else _EVIDENCE_ELSEWHERE
        return evidence >= share * self._detector.floor

    def _is_tight_crop_of(self, face: Detection) -> bool:
        height, width = self._pixels.shape[:2]
        is_face_shaped = width <= _WIDEST_TIGHT_CROP * height
        return bool(is_face_shaped and face.size >= _TIGHT_CROP_SHARE * max(height, width))


def is_near(roll: float, other: float) -> bool:
    return abs(angle_between(roll, other)) <= _UPRIGHT_WITHIN_DEGREES


def _score(face: Detection | None) -> float:
    return face.score if face else 0.0

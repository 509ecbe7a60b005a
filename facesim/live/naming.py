"""Giving the faces of consecutive frames their tracks and their names, under one policy."""

from dataclasses import dataclass, replace
from itertools import count

from facesim.live.tracks import FORGET_AFTER_SECONDS, Track, TrackThresholds
from facesim.matching.candidates import Candidate
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import decide
from facesim.matching.policy import Policy
from facesim.results import Face, with_double_names_flagged
from facesim.vision.faces import EmbeddedFace

CANDIDATES = 3


@dataclass(frozen=True)
class SearchedFace:
    face: EmbeddedFace
    ranking: list[Candidate]
    comparison: Comparisons
    """With the closest person."""


class Naming:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._track_numbers = count(1)

    @property
    def acquiring(self) -> set[int | None]:
        """The numbers of the tracks that are about to get a name."""
        return {track.number for track in self.tracks if track.is_acquiring}

    def forget_old_tracks(self, time: float) -> None:
        self.tracks = [track for track in self.tracks if abs(time - track.seen_at) < FORGET_AFTER_SECONDS]

    def name(
        self, searched: list[SearchedFace], policy: Policy, liveness: bool, thresholds: TrackThresholds, time: float
    ) -> list[Face]:
        faces, unclaimed = [], list(self.tracks)
        for one in searched:
            comparison = one.comparison if liveness else replace(one.comparison, liveness_checked=False, live=None)
            decision = decide(policy, comparison)[0]
            passed_as = one.ranking[0].id if decision.passed else None
            track = self._track_of(one.face, passed_as, thresholds, unclaimed, time)
            named = track.advance(one.ranking, comparison, decision, policy, thresholds)
            answer = Face.decided(one.face, one.ranking[:CANDIDATES], comparison, decision, named, track.warnings)
            faces.append(replace(answer, track=track.number))
        return with_double_names_flagged(faces)

    def _track_of(
        self,
        face: EmbeddedFace,
        passed_as: int | None,
        thresholds: TrackThresholds,
        unclaimed: list[Track],
        time: float,
    ) -> Track:
        """The nearest track that this face can be the next frame of, or a new one."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, passed_as, thresholds)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._track_numbers), face.detection, face.vector, time)
            self.tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection, track.vector, track.seen_at = face.detection, face.vector, time
        return track

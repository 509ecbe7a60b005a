"""Giving the faces of consecutive frames their tracks and their names, under one policy."""

import math
from dataclasses import dataclass, replace
from itertools import count

from facesim.cameras.tracking import Track, TrackThresholds, is_gone
from facesim.matching.policy import Policy
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.results import Face, with_each_name_once
from facesim.vision.faces import EmbeddedFace

CANDIDATES = 3


@dataclass(frozen=True)
class Terms:
    """What one frame's faces are decided by."""

    policy: Policy
    liveness: bool
    allowed: tuple[str, ...]
    thresholds: TrackThresholds


class Naming:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._track_numbers, self._last_frame_at = count(1), math.nan

    @property
    def acquiring(self) -> set[int | None]:
        """The numbers of the tracks that are about to get a name."""
        return {track.number for track in self.tracks if track.is_acquiring}

    def announceable(self, faces: list[Face]) -> list[Face]:
        """A face that is about to get a name is not announced as a stranger first."""
        acquiring = self.acquiring
        return [face for face in faces if face.identity or face.track not in acquiring]

    def forget_old_tracks(self, time: float) -> None:
        self.tracks = [
            track
            for track in self.tracks
            if not is_gone(track.seen_at, time, was_missed=track.seen_at != self._last_frame_at)
        ]
        self._last_frame_at = time

    def name(self, searched: list[SearchedFace[EmbeddedFace]], terms: Terms, time: float) -> list[Face]:
        faces, unclaimed = [], list(self.tracks)
        for one in searched:
            closest = one.closest(terms.policy, liveness=terms.liveness)
            resembled = closest.ranking[0].id if closest.decision.resembles else None
            track = self._track_of(one.face, resembled, terms.thresholds, unclaimed, time)
            identified = track.advance(closest, terms.policy, terms.thresholds)
            answer = one.answer(closest, identified, track.cautions, CANDIDATES, terms.allowed)
            faces.append(replace(answer, track=track.number))
        return with_each_name_once(faces, terms.policy)

    def _track_of(
        self,
        face: EmbeddedFace,
        resembled: int | None,
        thresholds: TrackThresholds,
        unclaimed: list[Track],
        time: float,
    ) -> Track:
        """The nearest track that this face can be the next frame of, or a new one."""
        fitting = [track for track in unclaimed if track.continues_with(face.vector, resembled, thresholds)]
        track = max(fitting, key=lambda track: track.detection.overlap(face.detection), default=None)
        if track is None:
            track = Track(next(self._track_numbers), face.detection, face.vector, time, time)
            self.tracks.append(track)
        unclaimed[:] = [other for other in unclaimed if other is not track]
        track.detection, track.vector, track.seen_at = face.detection, face.vector, time
        return track

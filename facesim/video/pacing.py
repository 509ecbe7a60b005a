"""Answering a camera at its own rate, when the embedder is too slow for that.

The session decides on one frame in a thread of its own. Meanwhile the next frames are answered with the faces of the
last decision, at their new places. That is done only while every face is unchanged from each frame to the next.
Otherwise the frame waits for a decision of its own, so no face is ever shown with another's name.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from facesim.errors import FacesimError
from facesim.images.photos import Photo, load_frame
from facesim.recognition.models import Models
from facesim.recognition.results import Face
from facesim.video.scheduler import MAX_FACES
from facesim.video.session import FRAME_SIDE, LiveSession
from facesim.video.vector_cache import SAME_PLACE_OVERLAP, UNCHANGED_FROM, Appearance, roughly_aligned
from facesim.vision.detection import Detection
from facesim.vision.faces import Box

# With an embedder that takes longer for a face, the boxes would visibly lag behind a camera of 30 frames a second.
SLOW_FROM_SECONDS = 0.04


@dataclass(frozen=True)
class _Followed:
    """One face in the latest frame."""

    appearance: Appearance
    box: Box


class PacedSession:
    """Passes a camera's frames to a session. With a quick embedder, it does nothing else."""

    def __init__(self, session: LiveSession, models: Models) -> None:
        self._session = session
        self._models = models
        self._thread = ThreadPoolExecutor(1, "facesim-naming")
        # These three lists hold the same faces in the same order.
        self._decided: list[Face] = []
        self._followed: list[_Followed] = []
        self._being_decided: list[_Followed] = []
        self._decision: Future[list[Face]] | None = None

    def process(self, frame: bytes) -> list[Face]:
        if self._decided and self._is_embedder_slow:
            photo = load_frame(frame, enough=FRAME_SIDE)
            if self._follow(photo) and self._take_a_finished_decision():
                self._begin_a_decision(frame)
                pairs = zip(self._decided, self._followed, strict=True)
                return [replace(face, box=followed.box) for face, followed in pairs]
        self.finish()
        faces = self._session.process(frame)
        # An arrival takes several decided frames, so none of a new face's first frames is skipped.
        if faces and self._is_embedder_slow and not self._session.awaits_an_arrival:
            self._followed = self._found_again(load_frame(frame, enough=FRAME_SIDE), self._session.last_detections)
            self._decided = faces if self._followed else []
        return faces

    def finish(self) -> None:
        """Wait until the session is free. The next frame then gets a decision of its own."""
        self._decided = []
        decision = self._decision
        self._decision = None
        if decision:
            # An error that lasts is raised again by the next frame.
            with suppress(FacesimError):
                decision.result()

    def close(self) -> None:
        """Close the session, which can go on afterwards."""
        self.finish()
        self._session.close()

    @property
    def _is_embedder_slow(self) -> bool:
        return self._models.pipeline().seconds_a_face >= SLOW_FROM_SECONDS

    def _begin_a_decision(self, frame: bytes) -> None:
        if self._decision is None:
            self._being_decided = self._followed
            self._decision = self._thread.submit(self._session.process, frame)

    def _follow(self, photo: Photo) -> bool:
        """Find the faces in this frame, and return whether they are all there and unchanged."""
        earlier = [face.appearance for face in self._followed]
        self._followed = self._found_again(photo, [appearance.detection for appearance in earlier])
        if not self._followed:
            return False
        pairs = zip(earlier, self._followed, strict=True)
        return all(old.likeness_of(new.appearance, photo.pixels) >= UNCHANGED_FROM for old, new in pairs)

    def _take_a_finished_decision(self) -> bool:
        """Return False if a decision has ended with an error, or with other faces than those that are followed."""
        if self._decision is None or not self._decision.done():
            return True
        if self._decision.exception():
            return False
        faces = self._decision.result()
        self._decision = None
        places = [face.appearance.detection for face in self._being_decided]
        rows = _rows_at(places, self._session.last_detections)
        if rows is None:
            return False
        self._decided = [faces[row] for row in rows]
        return True

    def _found_again(self, photo: Photo, known: list[Detection]) -> list[_Followed]:
        """Return the known faces in the same order, or an empty list if any has gone."""
        scene = self._models.pipeline().follow_in_frame(photo, known)
        rows = _rows_at(known, scene.faces) if scene else None
        if scene is None or rows is None:
            return []
        faces = roughly_aligned(scene, MAX_FACES)
        return [_Followed(Appearance.of(faces[row]), faces[row].box) for row in rows]


def _rows_at(places: list[Detection], detections: list[Detection]) -> list[int] | None:
    """Return the row of the detection at each place, or None unless places and detections pair off."""
    rows = []
    for place in places:
        nearby = [row for row, found in enumerate(detections) if found.overlap(place) >= SAME_PLACE_OVERLAP]
        if len(nearby) != 1:
            return None
        rows += nearby
    return rows if sorted(rows) == list(range(len(detections))) else None

"""What a live session tells an application that is built on it about each frame."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from facesim.access_policy import AccessPolicy
from facesim.matching.policy import Policy
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.portraits import portrait_in_frame
from facesim.recognition.results import Face, Portrait
from facesim.settings import Settings
from facesim.vision.faces import EmbeddedFace
from facesim.vision.pipeline import Pipeline, Scene


@dataclass(frozen=True)
class DecidedFrame:
    pipeline: Pipeline
    scene: Scene
    faces: dict[Face, SearchedFace[EmbeddedFace]]
    """The faces as the gallery's own rule decides them, each with the search behind it. Empty unless `is_decided`."""
    is_decided: bool
    """False if no subscriber wanted decisions, or if the liveness model that they need is missing."""
    policy: Policy
    """The gallery's own policy, or the session's if the frame is not decided."""
    settings: Settings
    access: AccessPolicy
    time: float
    tracks: set[int]
    """The numbers of all tracks that the session still follows."""
    needs_liveness: bool
    """Whether a face must pass the liveness check to be shown, or to be recorded."""
    was_checked: bool
    """Whether a face in it was checked for liveness."""

    @property
    def camera(self) -> str | None:
        return self.access.camera

    @property
    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.time, UTC)

    def portrait_of(self, face: Face) -> Portrait:
        return portrait_in_frame(self.pipeline, self.scene, self.faces[face].face)


class FrameSubscriber(Protocol):
    def wants_decisions(self, settings: Settings, access: AccessPolicy) -> bool:
        """Say whether the next frame must also be decided by the gallery's own rule, which may be the stricter one."""

    def take(self, frame: DecidedFrame) -> None:
        """Handle a frame. The session waits for this."""

    def end(self) -> None:
        """Handle the end of the video: everybody has left."""


def counts_as_live(face: Face) -> bool:
    return bool(face.live) or not face.liveness_checked

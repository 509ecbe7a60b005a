"""A decided frame, as learning and the desk get it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from facesim.gallery.records import Settings
from facesim.matching.policy import Policy
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.portraits import portrait_in_frame
from facesim.recognition.results import Face, Portrait
from facesim.vision.faces import EmbeddedFace
from facesim.vision.pipeline import Pipeline, Scene


@dataclass(frozen=True)
class DecidedFrame:
    pipeline: Pipeline
    scene: Scene
    faces: dict[Face, SearchedFace[EmbeddedFace]]
    """As the rule for everybody decides, each with the search behind it."""
    policy: Policy
    settings: Settings
    camera: str | None
    time: float

    @property
    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.time, UTC)

    def portrait_of(self, face: Face) -> Portrait:
        return portrait_in_frame(self.pipeline, self.scene, self.faces[face].face)


def counts_as_live(face: Face) -> bool:
    return bool(face.live) or not face.liveness_checked

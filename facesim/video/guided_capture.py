"""Leading a person through a few head poses, and telling which frames to keep."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from facesim.arrays import Floats
from facesim.images.photos import load_frame
from facesim.reasons import Reason
from facesim.recognition.context import Context
from facesim.vision.quality import Assessment

_FRAMES_FOR_EACH_POSE = 2
_SECONDS_BETWEEN_FRAMES = 0.3
# Not everybody can turn their head, so a pose that does not come is passed over.
_TIMEOUT_SECONDS = 3.5

# Each test gets the face now and the face as it was when looking straight. Yaw and pitch are those of an
# `Assessment`: the yaw rises as the person turns to their left, and the pitch falls as they lift their chin.
_POSES: tuple[tuple[str, Callable[[Assessment, Assessment], bool]], ...] = (
    ("Look straight at the camera", lambda now, straight: abs(now.yaw) < 0.2),
    ("Turn your head a little to your left", lambda now, straight: now.yaw > straight.yaw + 0.1),
    ("Turn your head a little to your right", lambda now, straight: now.yaw < straight.yaw - 0.1),
    ("Lift your chin a little", lambda now, straight: now.pitch < straight.pitch - 0.05),
)


@dataclass(frozen=True)
class Guidance:
    """The answer to one frame: what to tell the person, and which of the poses they have reached."""

    prompt: str
    """What to tell the person."""
    step: int
    steps: int
    box: tuple[int, int, int, int] | None = None
    take: bool = False
    """Whether to keep the frame that this answers."""


class GuidedCapture:
    """Leads one person through the head poses for an enrollment. Get one from `Recognizer.guided_capture`.

    No frame is kept here: the browser keeps them, and shows them before anything is saved.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._step = 0
        self._taken = 0
        self._step_began = 0.0
        self._taken_at = 0.0
        self._straight: tuple[Assessment, Floats] | None = None
        """The assessment and the vector of the first frame that was taken."""

    def process(self, frame: bytes) -> Guidance:
        """Judge the camera's next frame.

        Args:
            frame: The frame as an encoded image, such as a JPEG.

        Returns:
            The prompt to show, and whether to keep this frame.

        Raises:
            UnreadablePhotoError: The frame cannot be decoded.
            ModelError: A model is missing or cannot run.
        """
        now = time.monotonic()
        pipeline = self._context.models.pipeline()
        scene = pipeline.detect_in_frame(load_frame(frame), moving=[], known=[])
        if self._straight and self._step < len(_POSES) and now - self._step_began > _TIMEOUT_SECONDS:
            self._next_step(now)
        if self._step == len(_POSES):
            return self._guidance("Done")
        if not scene.faces:
            return self._guidance("Move in front of the camera")
        if not scene.has_clear_main_face:
            return self._guidance("One person at a time, please")
        [face] = pipeline.embed([scene.main_face()])
        quality = face.assessment
        straight, first_vector = self._straight or (quality, face.vector)
        prompt, is_in_pose = _POSES[self._step]
        take = (
            quality.problem is None
            and is_in_pose(quality, straight)
            and now - self._taken_at > _SECONDS_BETWEEN_FRAMES
            # The gallery may have moved to another pack during the capture.
            and first_vector.shape == face.vector.shape
            and float(first_vector @ face.vector) >= pipeline.pack.threshold
        )
        if quality.flaw is Reason.TOO_SMALL:
            # The usual advice includes a larger photo, which a capture cannot take.
            prompt = "Move closer to the camera"
        elif quality.problem:
            prompt = quality.problem
        guidance = self._guidance(prompt, face.box, take)
        if take:
            if self._straight is None:
                self._straight = (quality, face.vector)
                self._step_began = now
            self._taken += 1
            self._taken_at = now
            if self._taken == _FRAMES_FOR_EACH_POSE:
                self._next_step(now)
        return guidance

    def _next_step(self, now: float) -> None:
        self._step += 1
        self._taken = 0
        self._step_began = now

    def _guidance(self, prompt: str, box: tuple[int, int, int, int] | None = None, take: bool = False) -> Guidance:
        return Guidance(prompt, self._step, len(_POSES), box, take)

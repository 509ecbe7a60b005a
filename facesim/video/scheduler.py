"""Finding the faces of consecutive frames without a full search of each."""

import math
from collections.abc import Sequence
from dataclasses import replace

from facesim.access_policy import Area
from facesim.images.photos import Photo
from facesim.video.movement import Movement
from facesim.vision.detection import Detection
from facesim.vision.pipeline import Pipeline, Scene

MAX_FACES = 30
# Detecting around known faces costs a tenth of searching the whole frame. The frame is searched for new faces
# after so many frames or seconds, whichever comes first.
_SEARCH_EVERY_FRAMES = 10
_SEARCH_EVERY_SECONDS = 0.2
# A small or turned face that came too slowly to count as movement is found within this time.
_THOROUGH_EVERY_SECONDS = 60


class DetectionScheduler:
    """Decides for each frame whether to follow the known faces, to search where it moves, or to search everywhere."""

    def __init__(self) -> None:
        self._movement = Movement()
        self._known: list[Detection] = []
        self._shape: tuple[int, ...] = ()
        self._frames_followed = 0
        self._searched_at = 0.0
        self._thorough_at = -math.inf

    def scene_in(self, pipeline: Pipeline, photo: Photo, ignored: Sequence[Area], time: float) -> Scene:
        if photo.pixels.shape != self._shape:
            self._shape = photo.pixels.shape
            self._known = []
        self._frames_followed += 1
        # The time may also jump back, as when a clock is set.
        is_search_due = (
            self._frames_followed >= _SEARCH_EVERY_FRAMES or abs(time - self._searched_at) > _SEARCH_EVERY_SECONDS
        )
        scene = None
        if self._known and not is_search_due:
            scene = pipeline.follow_in_frame(photo, self._known)
        if scene is None:
            scene = self._search(pipeline, photo, ignored, time)
        scene = replace(scene, faces=[face for face in scene.faces if not self._lies_in(ignored, face)])
        self._known = scene.faces[:MAX_FACES]
        return scene

    def _search(self, pipeline: Pipeline, photo: Photo, ignored: Sequence[Area], time: float) -> Scene:
        self._frames_followed = 0
        self._searched_at = time
        moving = self._movement.regions(photo.pixels, ignored, time)
        is_thorough = abs(time - self._thorough_at) >= _THOROUGH_EVERY_SECONDS
        if is_thorough:
            self._thorough_at = time
        return pipeline.detect_in_frame(photo, None if is_thorough else moving, self._known)

    def _lies_in(self, areas: Sequence[Area], face: Detection) -> bool:
        x, y = (face.centre / self._shape[1::-1]).clip(0, 1).tolist()
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in areas)

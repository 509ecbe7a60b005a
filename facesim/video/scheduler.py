"""Finding the faces of consecutive frames for less than a search of each."""

import math
from collections.abc import Sequence
from dataclasses import replace

from facesim.access_policy import Area
from facesim.images.photos import Photo
from facesim.video.movement import Movement
from facesim.vision.detection import Detection
from facesim.vision.pipeline import Pipeline, Scene

MAX_FACES = 30
# Detecting around known faces costs a tenth of searching the whole frame. Newcomers wait at most this long for that.
_SEARCH_EVERY_FRAMES, _SEARCH_EVERY_SECONDS = 10, 0.2
# A small or turned face that came too slowly to count as movement is found within this time.
_THOROUGH_EVERY_SECONDS = 60


class DetectionScheduler:
    def __init__(self) -> None:
        self._movement, self._known = Movement(), list[Detection]()
        self._shape: tuple[int, ...] = ()
        self._frames_followed, self._searched_at, self._thorough_at = 0, 0.0, -math.inf

    def scene_in(self, pipeline: Pipeline, photo: Photo, ignored: Sequence[Area], time: float) -> Scene:
        if photo.pixels.shape != self._shape:
            self._shape, self._known = photo.pixels.shape, []
        self._frames_followed += 1
        due = self._frames_followed >= _SEARCH_EVERY_FRAMES or abs(time - self._searched_at) > _SEARCH_EVERY_SECONDS
        scene = None if due or not self._known else pipeline.follow_in_frame(photo, self._known)
        scene = scene or self._search(pipeline, photo, ignored, time)
        scene = replace(scene, faces=[face for face in scene.faces if not self._lies_in(ignored, face)])
        self._known = scene.faces[:MAX_FACES]
        return scene

    def _search(self, pipeline: Pipeline, photo: Photo, ignored: Sequence[Area], time: float) -> Scene:
        self._frames_followed, self._searched_at = 0, time
        moving = self._movement.regions(photo.pixels, ignored, time)
        if is_thorough := abs(time - self._thorough_at) >= _THOROUGH_EVERY_SECONDS:
            self._thorough_at = time
        return pipeline.detect_in_frame(photo, None if is_thorough else moving, self._known)

    def _lies_in(self, areas: Sequence[Area], face: Detection) -> bool:
        x, y = (face.centre / self._shape[1::-1]).clip(0, 1).tolist()
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in areas)

"""What the search gives up by cutting its finest scan short beside a clear face."""

from pathlib import Path

import cv2
import numpy as np
from skimage import data

from benchmarks.everyday_photos import WEBCAM
from benchmarks.faces import lfw_photos
from benchmarks.measuring import table
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent

_FACES, _SIZES = 200, (14, 18, 22, 30)


def _found(recognizer: Recognizer, faces: list[Portrait], size: int, large: np.ndarray | None) -> str:
    scenes = [
        cv2.resize(one[:, :, ::-1], WEBCAM) for one in (data.coffee(), data.rocket(), data.stereo_motorcycle()[0])
    ]
    chance, found = np.random.default_rng(size), []
    for number, face in enumerate(faces):
        picture, box = scenes[number % len(scenes)].copy(), np.reshape(face.box, (2, 2))
        zoom, corner = size / np.sqrt(np.prod(box[1] - box[0])), chance.integers((500, 0), (1100, 550))
        small = cv2.resize(cv2.imread(face.path), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        picture[corner[1] :, corner[0] :][: small.shape[0], : small.shape[1]] = small
        if large is not None:
            picture[200:, 100:][: large.shape[0], : large.shape[1]] = large
        centres = (np.reshape(one.box, (2, 2)).mean(axis=0) for one in recognizer.all_portraits(picture))
        found.append(any(np.abs(centre - corner - zoom * box.mean(axis=0)).max() < size / 2 for centre in centres))
    return percent(float(np.mean(found)))


def run(scratch: Path) -> None:
    recognizer, photos = Recognizer(), lfw_photos()
    faces = list(recognizer.portrait_many(photos[:: len(photos) // _FACES][:_FACES]))
    rows = (
        [title, *(_found(recognizer, faces, size, large) for size in _SIZES)]
        for title, large in (("Alone", None), ("Beside a large face", cv2.imread(str(photos[5]))))
    )
    table(["Found", *(f"{size} pixels" for size in _SIZES)], rows, published_as="small-faces")

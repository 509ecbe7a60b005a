"""The peer: OpenCV's own detector and recognizer, single-threaded, as a program of its own.

python -m benchmarks.with_opencv DETECTOR EMBEDDER FOLDER REDUCTION main|all
"""

import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np


class OpenCv:
    def __init__(self, detector: str, embedder: str, threads: int = 1) -> None:
        cv2.setNumThreads(threads)
        self._detector = cv2.FaceDetectorYN.create(detector, "", (250, 250), 0.7)
        self._recognizer = cv2.FaceRecognizerSF.create(embedder, "")

    def _detect(self, pixels: np.ndarray) -> np.ndarray:
        self._detector.setInputSize(pixels.shape[1::-1])
        faces = self._detector.detect(pixels)[1]
        return np.empty((0, 15), np.float32) if faces is None else faces

    def _vector(self, pixels: np.ndarray, face: np.ndarray) -> np.ndarray:
        return self._recognizer.feature(self._recognizer.alignCrop(pixels, face))

    def embed(self, pixels: np.ndarray) -> np.ndarray | None:
        """The most central face only, as `facesim embed` does one."""
        faces = self._detect(pixels)
        off_centre = np.abs(faces[:, :2] + faces[:, 2:4] / 2 - np.array(pixels.shape[1::-1]) / 2).sum(axis=1)
        return self._vector(pixels, faces[off_centre.argmin()]) if len(faces) else None

    def embed_all(self, pixels: np.ndarray) -> list[np.ndarray] | None:
        """Without any search of a gallery, which `facesim identify` does on top."""
        return [self._vector(pixels, face) for face in self._detect(pixels)] or None


def _photos_with_a_face(photos: list[Path]) -> int:
    peer = OpenCv(*sys.argv[1:3])
    work = peer.embed if sys.argv[5] == "main" else peer.embed_all
    flag = {"1": cv2.IMREAD_COLOR, "2": cv2.IMREAD_REDUCED_COLOR_2, "4": cv2.IMREAD_REDUCED_COLOR_4}[sys.argv[4]]
    return sum(work(cv2.imread(str(photo), flag)) is not None for photo in photos)


if __name__ == "__main__":
    photos, cores = sorted(Path(sys.argv[3]).iterdir()), len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        print(sum(pool.map(_photos_with_a_face, [photos[core::cores] for core in range(cores)])))

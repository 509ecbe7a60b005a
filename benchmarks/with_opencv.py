"""The peer: OpenCV's own detector and recognizer, single-threaded, as a program of its own.

python -m benchmarks.with_opencv DETECTOR EMBEDDER FOLDER
"""

import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np


class OpenCv:
    def __init__(self, detector: str, embedder: str) -> None:
        cv2.setNumThreads(1)
        self._detector = cv2.FaceDetectorYN.create(detector, "", (250, 250), 0.7)
        self._recognizer = cv2.FaceRecognizerSF.create(embedder, "")

    def embed(self, pixels: np.ndarray) -> np.ndarray | None:
        """The most central face only, as `facesim embed` does one."""
        self._detector.setInputSize(pixels.shape[1::-1])
        faces = self._detector.detect(pixels)[1]
        if faces is None:
            return None
        off_centre = np.abs(faces[:, :2] + faces[:, 2:4] / 2 - np.array(pixels.shape[1::-1]) / 2).sum(axis=1)
        return self._recognizer.feature(self._recognizer.alignCrop(pixels, faces[off_centre.argmin()]))


def _embed_all(photos: list[Path]) -> int:
    peer = OpenCv(*sys.argv[1:3])
    return sum(peer.embed(cv2.imread(str(photo))) is not None for photo in photos)


if __name__ == "__main__":
    photos, cores = sorted(Path(sys.argv[3]).iterdir()), len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        assert sum(pool.map(_embed_all, [photos[core::cores] for core in range(cores)])) > 0.99 * len(photos)

"""The peer: insightface's FaceAnalysis with its defaults, as a program of its own.

python -m benchmarks.with_insightface MODELS_FOLDER FOLDER
"""

import sys
from pathlib import Path

import cv2
from insightface.app import FaceAnalysis

if __name__ == "__main__":
    analysis = FaceAnalysis(sys.argv[1], providers=["CPUExecutionProvider"])
    analysis.prepare(ctx_id=-1)
    photos = sorted(Path(sys.argv[2]).iterdir())
    found = (analysis.get(cv2.imread(str(photo)), max_num=1) for photo in photos)
    assert sum(face.embedding is not None for faces in found for face in faces) > 0.99 * len(photos)

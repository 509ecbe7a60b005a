"""Better landmarks than the detector's, from a face mesh. They decide how well two photos of one person match."""

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.packs.sessions import Session
from facesim.vision.alignment import CROP_SIZE, REFERENCE_LANDMARKS, inverted, similarity_transform, transformed, warp

_SIDE = 192
# The mesh sees a tenth more than the crop does.
_WINDOW_LANDMARKS = (REFERENCE_LANDMARKS - CROP_SIZE / 2) * _SIDE / (1.1 * CROP_SIZE) + _SIDE / 2
# The mesh and the detector err in different ways, so a mix of the two matches better than either.
_MESH_WEIGHT = 0.65
# Embedders were trained on detectors' landmarks, which lie a little further from the top of the head than the mesh's.
_TOP_OF_THE_HEAD = np.array([_SIDE / 2, 24])
_STRETCH = 1.04
# On a profile, a mask or a blurred face the mesh is worse than the detector, and its logit is low. The mesh's weight
# fades in between these two logits, so that no face jumps from one alignment to the other.
_USELESS_BELOW = 12
_SURE_FROM = 18


class FaceMesh:
    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, pixels: Pixels, landmarks: Floats) -> Floats:
        window = similarity_transform(landmarks, _WINDOW_LANDMARKS)
        view = warp(pixels, window, _SIDE, cv2.BORDER_REPLICATE)
        points, logit = self._session.run(None, {"pixels": cv2.dnn.blobFromImage(view, 1 / 255, swapRB=True)})
        confidence = min(max((logit.item() - _USELESS_BELOW) / (_SURE_FROM - _USELESS_BELOW), 0), 1)
        stretched = _TOP_OF_THE_HEAD + _STRETCH * (points.reshape(5, 2) - _TOP_OF_THE_HEAD)
        mesh_landmarks = transformed(stretched, inverted(window))
        return np.asarray(landmarks + _MESH_WEIGHT * confidence * (mesh_landmarks - landmarks), np.float32)

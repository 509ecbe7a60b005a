"""Better landmarks than the detector's, from a face mesh. They decide how well two photos of one person match."""

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.packs.sessions import Session
from facesim.vision.alignment import CROP_SIZE, REFERENCE_LANDMARKS, inverted, similarity_transform, transformed, warp

_SIDE = 192
# The mesh sees a tenth more than the crop does.
_IN_THE_WINDOW = (REFERENCE_LANDMARKS - CROP_SIZE / 2) * _SIDE / (1.1 * CROP_SIZE) + _SIDE / 2
# The mesh and the detector err in different ways, so a mix of the two matches better than either.
_SHARE_OF_THE_MESH = 0.65
# Embedders were trained on detectors' landmarks, which lie a little further from the top of the head than the mesh's.
_TOP_OF_THE_HEAD, _STRETCH = np.array([_SIDE / 2, 24]), 1.04
# On a profile, a mask or a blurred face the mesh is worse than the detector, and its logit is low. The share fades in
# between these two logits, so that no face jumps from one alignment to the other.
_USELESS_BELOW, _SURE_FROM = 12, 18


class FaceMesh:
    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, pixels: Pixels, landmarks: Floats) -> Floats:
        window = similarity_transform(landmarks, _IN_THE_WINDOW)
        view = warp(pixels, window, _SIDE, cv2.BORDER_REPLICATE)
        points, logit = self._session.run(None, {"pixels": cv2.dnn.blobFromImage(view, 1 / 255, swapRB=True)})
        sureness = min(max((logit.item() - _USELESS_BELOW) / (_SURE_FROM - _USELESS_BELOW), 0), 1)
        stretched = _TOP_OF_THE_HEAD + _STRETCH * (points.reshape(5, 2) - _TOP_OF_THE_HEAD)
        of_the_mesh = transformed(stretched, inverted(window))
        return np.asarray(landmarks + _SHARE_OF_THE_MESH * sureness * (of_the_mesh - landmarks), np.float32)

"""insightface's own detector and alignment, as a program that moves to facesim would have them."""

import cv2
from insightface.model_zoo import get_model
from insightface.utils.face_align import norm_crop

from facesim import AlignedCrop, Recognizer, WithBoxes
from tests.support import assets


def named_with_own_and_given_faces(people):
    """The share of second photos that get the right name, with each LFW person enrolled from their first."""
    detector = get_model(str(assets.EXTRA_MODELS / "det_500m.onnx"), providers=["CPUExecutionProvider"])
    detector.prepare(-1, input_size=(256, 256))
    chosen, recognizer = list(assets.lfw_people(2).items())[::5][:people], Recognizer()
    list(recognizer.enroll_many([(name, photos[0]) for name, photos in chosen], force=True))
    right = dict.fromkeys(("facesim's own", "SCRFD's box", "`norm_crop`"), 0)
    for name, photos in chosen:
        pixels = cv2.imread(photos[1])
        boxes, landmarks = detector.detect(pixels, max_num=1)
        probes = pixels, WithBoxes(pixels, boxes), AlignedCrop(norm_crop(pixels, landmarks[0]))
        for way, probe in zip(right, probes, strict=True):
            right[way] += [face.name for face in recognizer.identify(probe)[:1]] == [name]
    return {way: count / len(chosen) for way, count in right.items()}
